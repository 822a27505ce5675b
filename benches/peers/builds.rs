//! Builds, each timed in a process of its own.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use cladding::info::DeviceInfo;

use crate::contender::{Contender, SOURCE, Then};
use crate::field::{Times, medians};
use crate::with_c::PlainC;
use crate::with_cladding::Cladding;
use crate::with_ocl::Ocl;
use crate::with_opencl3::Opencl3;
use crate::work::{Work, input};

pub(crate) type Environment = Vec<(OsString, OsString)>;

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}

/// A source that no cache has seen unless it has seen this number. Comments would not do: some
/// drivers look up the preprocessed text.
fn salted(salt: u64) -> String {
    SOURCE.replace("amount", &format!("amount_{salt}"))
}

/// The child process: builds the source of each salt, and runs it. Prints its device, when it began, how long
/// opening the context took, and how long each build did.
pub(crate) fn child(device: &DeviceInfo, contender: usize, salts: &[u64], saves: bool) {
    fn run<C: Contender>(device: &DeviceInfo, salts: &[u64], built: impl Fn(&C, &str)) {
        let opening = Instant::now();
        let mut host = C::open(device);
        let opened = opening.elapsed();
        let mut report = vec![now(), opened];
        for &salt in salts {
            let (source, start) = (salted(salt), Instant::now());
            host.build(&source);
            report.push(start.elapsed());
            Work::Launch(Then::Finish).prepare(&mut host, &input(16))(1, true);
            built(&host, &source);
        }
        report.iter().for_each(|time| println!("{}", time.as_secs_f64()));
    }

    println!("{}", device.name);
    match contender {
        0 => run::<Cladding>(device, salts, |_, _| ()),
        1 => run::<Opencl3>(device, salts, |_, _| ()),
        2 => run::<Ocl>(device, salts, |_, _| ()),
        _ => run::<PlainC>(device, salts, |host, source| {
            if saves {
                host.save(source);
            }
        }),
    }
}

/// What a child took, in seconds.
struct Report {
    open: f64,
    builds: Vec<f64>,
    /// From the start of its first build until the process was gone.
    until_exit: f64,
}

fn spawn(
    environment: &Environment,
    device: &DeviceInfo,
    contender: usize,
    salts: &[u64],
    saves: bool,
) -> Report {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--child", &contender.to_string()]).args(saves.then_some("--saves"));
    command.args(salts.iter().map(|salt| format!("--salt={salt}")));
    command.envs(environment.iter().cloned());
    let output = command.output().unwrap();
    let ended = now().as_secs_f64();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8_lossy(&output.stdout);
    let mut lines = text.lines();
    assert_eq!(lines.next(), Some(&*device.name));
    let numbers: Vec<f64> = lines.map(|line| line.parse().unwrap()).collect();
    Report { until_exit: ended - numbers[0], open: numbers[1], builds: numbers[2..].into() }
}

/// The rows about builds.
pub(crate) fn time(
    environment: &Environment,
    device: &DeviceInfo,
    rounds: usize,
) -> Vec<(&'static str, Times)> {
    let spawn =
        |contender, salts: &[u64], saves| spawn(environment, device, contender, salts, saves);
    let mut salts = now().as_micros() as u64..;
    let mut known = [const { Vec::new() }; 4];
    let [first, first_until_exit, second] = medians(rounds, Duration::ZERO, |contender| {
        let salt = salts.next().unwrap();
        let first = spawn(contender, &[salt], false);
        known[contender].push(salt);
        [first.builds[0], first.until_exit, spawn(contender, &[salt], true).builds[0]]
    });
    let [warm, later, open] = medians(rounds, Duration::ZERO, |contender| {
        let salts = &known[contender];
        let report = spawn(contender, &[salts[0], salts[salts.len() - 1]], false);
        [report.builds[0], report.builds[1], report.open]
    });
    vec![
        ("first build", first),
        ("first build, launch and exit", first_until_exit),
        ("second build, new process", second),
        ("warm build, new process", warm),
        ("warm build, after another", later),
        ("open a context", open),
    ]
}
