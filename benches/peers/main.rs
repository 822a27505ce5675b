//! The same work through cladding's default stack, opencl3, ocl and plain C, results checked.
//!
//! `cargo bench --all-features --bench peers -- --help` lists the options.

mod builds;
mod contender;
mod field;
mod report;
mod with_c;
mod with_cladding;
mod with_ocl;
mod with_opencl3;
mod work;

use std::error::Error;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cladding::Startup;
use cladding::info::DeviceInfo;
use clap::Parser;

use contender::Then;
use field::{Field, Times};
use report::{Row, size};
use work::{FRAMES, Work, input};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// Two odd numbers of elements among the round ones.
const ALL_SIZES: &[usize] = &[64, 4 * 16_387, MIB, 8 * MIB, 4 * 10_000_019, 256 * MIB, 1024 * MIB];
const FEW_SIZES: &[usize] = &[4 * KIB, MIB, 16 * MIB, 256 * MIB];
const TINY: &[usize] = &[256];

const CASES: &[(&str, Work, &[usize])] = &[
    ("tiny launch", Work::Launch(Then::Continue), TINY),
    ("tiny launch, never a repeat", Work::Rotation, TINY),
    ("launch and finish", Work::Launch(Then::Finish), TINY),
    ("launch and wait for its event", Work::Launch(Then::WaitForEvent), TINY),
    ("launch and read", Work::LaunchAndRead, TINY),
    ("upload from a slice", Work::Write, ALL_SIZES),
    ("download into a slice", Work::Read, ALL_SIZES),
    ("download into a new Vec", Work::ReadNew, ALL_SIZES),
    ("non-blocking up and down", Work::RoundTrip, &[4 * KIB, 64 * MIB]),
    ("pinned upload", Work::PinnedWrite, &[MIB, 256 * MIB]),
    ("pinned download", Work::PinnedRead, &[MIB, 256 * MIB]),
    ("kernel on a new upload", Work::Upload, FEW_SIZES),
    ("kernel with a temporary", Work::Temporary(Then::Finish), FEW_SIZES),
    ("temporaries with no wait", Work::Temporary(Then::Continue), &[MIB, 16 * MIB]),
    ("fill and copy", Work::FillAndCopy, &[4 * KIB, 16 * MIB]),
    ("map and unmap", Work::Map, &[4 * KIB, 16 * MIB]),
    ("image up and down", Work::Image, &[4 * KIB, 64 * MIB]),
];

const THREADS: usize = 4;

/// Each thread has a queue and buffers of its own. The time is for all to do the work once.
const THREADED_CASES: &[(&str, Work, &[usize])] = &[
    ("tiny launch", Work::Launch(Then::Continue), TINY),
    ("launch and finish", Work::Launch(Then::Finish), TINY),
    ("upload", Work::Write, &[MIB, 64 * MIB]),
    ("download", Work::Read, &[MIB, 64 * MIB]),
    ("temporary", Work::Temporary(Then::Finish), &[16 * MIB]),
];

/// Compares cladding with its peers on the device that CLADDING_DEVICE names.
#[derive(Parser)]
struct Options {
    /// Runs only the cases whose names contain one of these
    filters: Vec<String>,
    /// Leaves out larger cases
    #[arg(long, default_value_t = 1024)]
    max_mib: usize,
    /// About how long to sample each case
    #[arg(long, default_value_t = 0.6)]
    seconds: f64,
    /// Writes a plot there, as SVG
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Cargo passes this to a benchmark, and not to a test. A test only tries the small cases.
    #[arg(long, hide = true)]
    bench: bool,
    #[arg(long, hide = true)]
    child: Option<usize>,
    #[arg(long, hide = true)]
    salt: Vec<u64>,
    #[arg(long, hide = true)]
    saves: bool,
}

struct Session {
    options: Options,
    environment: builds::Environment,
    budget: Duration,
    rows: Vec<Row>,
}

impl Session {
    fn wants(&self, name: &str, bytes: usize) -> bool {
        let Options { filters, max_mib, .. } = &self.options;
        bytes.div_ceil(MIB) <= *max_mib
            && (filters.is_empty() || filters.iter().any(|part| name.contains(part)))
    }

    fn record(&mut self, name: impl Into<String>, times: Times) {
        let name = name.into();
        eprintln!("{name}: {}", times.map(report::duration).join(", "));
        self.rows.push(Row { name, times });
    }

    fn cases(
        &mut self,
        cases: &[(&str, Work, &[usize])],
        prefix: &str,
        mut time: impl FnMut(Work, &[u32]) -> Times,
    ) {
        for &(name, work, sizes) in cases {
            for &bytes in sizes {
                let name = match sizes {
                    TINY => format!("{prefix}{name}"),
                    _ => format!("{prefix}{name}, {}", size(bytes)),
                };
                if self.wants(&name, bytes) {
                    self.record(name, time(work, &input(bytes / 4)));
                }
            }
        }
    }

    /// Callbacks come last, since a driver's thread may go on spinning after them.
    fn waits(&mut self, field: &mut Field) {
        const WAITS: [(&str, f64, Then); 3] = [
            ("waiting 200 ms", 0.2, Then::Finish),
            ("awaiting 200 ms", 0.2, Then::WaitForCallback),
            ("awaiting 1 ms", 0.001, Then::WaitForCallback),
        ];
        let (data, trial) = (input(16), 4_000_000);
        for (name, seconds, then) in WAITS {
            if !self.wants(name, 0) || !self.options.bench {
                continue;
            }
            let [.., mut floor] = field.prepare(Work::Wait(trial, Then::Finish), &data);
            floor(1, false);
            let start = Instant::now();
            floor(1, false);
            let rounds = f64::from(trial) * seconds / start.elapsed().as_secs_f64();
            drop(floor);
            let work = Work::Wait(rounds as u32, then);
            let timing = field::time(field.prepare(work, &data), self.budget);
            self.record(name, timing.wall);
            if seconds >= 0.1 {
                self.record(format!("{name}, CPU time"), timing.cpu);
            }
        }
    }

    fn run(&mut self, device: &DeviceInfo) {
        let budget = self.budget;
        if self.wants("build", 0) {
            for (name, times) in
                builds::time(&self.environment, device, if self.options.bench { 5 } else { 1 })
            {
                self.record(name, times);
            }
        }
        let mut field = Field::open(device);
        let job = "job of 100 frames, 64 MiB";
        if self.wants(job, 64 * MIB) {
            let frames = input(FRAMES * 64 * MIB / 4);
            self.record(
                job,
                field::time_job(field.prepare(Work::Frame, &frames), 100, 15 * budget),
            );
        }
        self.cases(CASES, "", |work, data| field::time(field.prepare(work, data), budget).wall);
        let mut forks: Vec<_> = (0..THREADS).map(|_| field.fork()).collect();
        self.cases(THREADED_CASES, &format!("{THREADS} threads: "), |work, data| {
            field::time(field::in_parallel(&mut forks, work, data), budget).wall
        });
        self.waits(&mut field);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut options = Options::parse();
    let scratch = options.child.is_none().then(tempfile::tempdir).transpose()?;
    if let Some(scratch) = &scratch {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("CLADDING_CACHE_DIR", scratch.path()) };
    }
    // One loader cuts its list of drivers apart within the environment, which children inherit.
    let environment = std::env::vars_os().collect();
    let plan = match Startup::new().plan() {
        Err(error) if !options.bench => {
            eprintln!("skipped: {error}");
            return Ok(());
        }
        plan => plan?,
    };
    let device = plan.devices[0].info();
    if let Some(contender) = options.child {
        builds::child(device, contender, &options.salt, options.saves);
        return Ok(());
    }

    if !options.bench {
        (options.max_mib, options.seconds) = (1, 0.0);
    }
    // The four contenders have up to two buffers of a size each, and some spares.
    let room = device.max_mem_alloc_bytes.min(device.global_mem_bytes / 10);
    options.max_mib = options.max_mib.min((room >> 20) as usize);
    let budget = Duration::try_from_secs_f64(options.seconds)?;
    let mut session = Session { options, environment, budget, rows: Vec::new() };
    session.run(device);

    let title = format!("{}, driver {}", device.name.trim(), device.driver_version);
    if let Some(path) = &session.options.plot {
        std::fs::write(path, report::plot(&title, &session.rows)?)?;
    }
    print!("{title}\nLayers: {}\n\n{}", plan.stack, report::table(&session.rows));
    Ok(())
}
