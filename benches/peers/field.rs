//! The four contenders side by side, and how a case is timed on them.

use std::time::{Duration, Instant};

use cladding::info::DeviceInfo;
use cpu_time::ProcessTime;

use crate::contender::{Contender, SOURCE};
use crate::with_c::PlainC;
use crate::with_cladding::Cladding;
use crate::with_ocl::Ocl;
use crate::with_opencl3::Opencl3;
use crate::work::{Runner, Work};

pub(crate) const NAMES: [&str; 4] = ["cladding", "opencl3", "ocl", "plain C"];

/// Seconds for each contender, in the order of [`NAMES`].
pub(crate) type Times = [f64; 4];

/// A sample repeats its work for about this long.
const SAMPLE: Duration = Duration::from_millis(4);
const MAX_ROUNDS: usize = 61;

pub(crate) struct Field(Cladding, Opencl3, Ocl, PlainC);

pub(crate) struct Timing {
    pub(crate) wall: Times,
    /// Of the whole process, the driver's threads too.
    pub(crate) cpu: Times,
}

fn ready<C: Contender>(device: &DeviceInfo) -> C {
    let mut contender = C::open(device);
    contender.build(SOURCE);
    contender
}

impl Field {
    pub(crate) fn open(device: &DeviceInfo) -> Self {
        Self(ready(device), ready(device), ready(device), ready(device))
    }

    pub(crate) fn fork(&self) -> Self {
        Self(self.0.fork(), self.1.fork(), self.2.fork(), self.3.fork())
    }

    pub(crate) fn prepare<'a>(&'a mut self, work: Work, data: &'a [u32]) -> [Runner<'a>; 4] {
        [
            work.prepare(&mut self.0, data),
            work.prepare(&mut self.1, data),
            work.prepare(&mut self.2, data),
            work.prepare(&mut self.3, data),
        ]
    }
}

/// Runners that do the work of all these fields at once, each on a thread.
pub(crate) fn in_parallel<'a>(
    fields: &'a mut [Field],
    work: Work,
    data: &'a [u32],
) -> [Runner<'a>; 4] {
    let mut teams: [Vec<Runner<'a>>; 4] = Default::default();
    for field in fields {
        for (team, runner) in teams.iter_mut().zip(field.prepare(work, data)) {
            team.push(runner);
        }
    }
    teams.map(|mut team| -> Runner<'a> {
        Box::new(move |times, checked| {
            std::thread::scope(|scope| {
                for runner in &mut team {
                    scope.spawn(move || runner(times, checked));
                }
            });
        })
    })
}

/// The medians of rounds in which the contenders take turns, until `budget` is spent.
pub(crate) fn medians<const N: usize>(
    min_rounds: usize,
    budget: Duration,
    mut sample: impl FnMut(usize) -> [f64; N],
) -> [Times; N] {
    let (start, mut samples) = (Instant::now(), <[Vec<[f64; N]>; 4]>::default());
    for round in (0..MAX_ROUNDS).take_while(|&round| round < min_rounds || start.elapsed() < budget)
    {
        // Over four rounds, each goes first once and follows each other one once.
        for contender in [0, 1, 3, 2].map(|turn| (round + turn) % 4) {
            samples[contender].push(sample(contender));
        }
    }
    std::array::from_fn(|measure| {
        samples.each_mut().map(|samples| {
            samples.sort_by(|a, b| a[measure].total_cmp(&b[measure]));
            samples[samples.len() / 2][measure]
        })
    })
}

fn clock(runner: &mut Runner<'_>, times: usize) -> [f64; 2] {
    let (cpu, wall) = (ProcessTime::now(), Instant::now());
    runner(times, false);
    [wall.elapsed(), cpu.elapsed()].map(|spent| spent.as_secs_f64() / times as f64)
}

/// The time of doing the work once. Results are checked before and after.
pub(crate) fn time(mut runners: [Runner<'_>; 4], budget: Duration) -> Timing {
    runners.iter_mut().for_each(|runner| runner(1, true));
    let repeats = runners.each_mut().map(|runner| {
        let is_enough =
            |times: &usize| clock(runner, *times)[0] * *times as f64 >= SAMPLE.as_secs_f64();
        (0..20).map(|power| 1 << power).find(is_enough).unwrap_or(1)
    });
    let [wall, cpu] = medians(3, budget, |contender| {
        // A GPU takes a while to switch from one context to another.
        if repeats[contender] > 1 {
            runners[contender](1, false);
        }
        clock(&mut runners[contender], repeats[contender])
    });
    runners.iter_mut().for_each(|runner| runner(1, true));
    Timing { wall, cpu }
}

/// The time of doing the work so many times, with no warming up.
pub(crate) fn time_job(mut runners: [Runner<'_>; 4], times: usize, budget: Duration) -> Times {
    let [wall] =
        medians(1, budget, |contender| [clock(&mut runners[contender], times)[0] * times as f64]);
    runners.iter_mut().for_each(|runner| runner(2, true));
    wall
}
