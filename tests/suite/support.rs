//! What all topics share: the device that a test runs on, the listing of trials, seeded properties.

use std::error::Error;
use std::{env, slice};

use cladding::backend::Backend;
use cladding::info::DeviceInfo;
use cladding::{Context, Device, OpenCl, Result, Startup};
use libtest_mimic::{Completion, Failed, Trial};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner, contextualize_config};

/// What a test returns. `?` takes any error that prints.
pub(crate) type Outcome = std::result::Result<(), Failed>;

/// Where a test runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum On {
    Mock,
    Pocl,
    Rusticl,
    /// The real device that `CLADDING_TEST_DEVICE` names, such as a GPU. CI does without.
    Named,
}

/// The real drivers.
pub(crate) const REAL: &[On] = &[On::Pocl, On::Rusticl, On::Named];

/// The mock and the real drivers.
pub(crate) const ALL: &[On] = &[On::Mock, On::Pocl, On::Rusticl, On::Named];

/// The device that a test was given.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub(crate) on: On,
    pub(crate) device: Device,
}

impl Subject {
    /// The bare backend, with neither validation nor layers.
    pub(crate) fn backend(&self) -> Result<Box<dyn Backend>> {
        Device::open_backend(slice::from_ref(&self.device))
    }

    /// A start-up that names this device outright.
    pub(crate) fn startup(&self) -> Startup {
        Startup::new().on(slice::from_ref(&self.device))
    }

    /// A context with the layers that a program would get.
    #[track_caller]
    pub(crate) fn context(&self) -> Result<Context> {
        self.startup().open()
    }
}

impl On {
    pub(crate) fn find(self) -> std::result::Result<Subject, Box<dyn Error>> {
        let mut startup = Startup::new();
        let name = match self {
            Self::Mock => "mock".into(),
            Self::Pocl => "Portable Computing Language".into(),
            Self::Rusticl => "rusticl".into(),
            Self::Named => {
                env::var("CLADDING_TEST_DEVICE").map_err(|_| "CLADDING_TEST_DEVICE is not set")?
            }
        };
        if let Some(path) = env::var_os("CLADDING_TEST_DRIVER").filter(|_| self == Self::Named) {
            // SAFETY: whoever runs the tests vouches for the library.
            startup = startup.driver(unsafe { OpenCl::load(path) }?);
        }
        let device = startup.named(&name).candidates()?.remove(0);
        Ok(Subject { on: self, device })
    }
}

/// One trial per place, called `name::place`.
pub(crate) fn on(
    places: &[On],
    name: &str,
    test: impl Fn(&Subject) -> Outcome + Clone + Send + 'static,
) -> Vec<Trial> {
    on_if(places, name, |_| true, test)
}

/// As [`on`], but skipped on a device that the test does not suit.
pub(crate) fn on_if(
    places: &[On],
    name: &str,
    suits: impl Fn(&DeviceInfo) -> bool + Copy + Send + 'static,
    test: impl Fn(&Subject) -> Outcome + Clone + Send + 'static,
) -> Vec<Trial> {
    on_or_skip(places, name, move |subject| {
        if !suits(subject.device.info()) {
            return Ok(Completion::ignored_with(format!("it does not suit {}", subject.device)));
        }
        test(subject).map(|()| Completion::Completed)
    })
}

/// As [`on`], for a test that finds out by itself whether it is skipped.
pub(crate) fn on_or_skip(
    places: &[On],
    name: &str,
    test: impl Fn(&Subject) -> std::result::Result<Completion, Failed> + Clone + Send + 'static,
) -> Vec<Trial> {
    let trial = |&place: &On| {
        let (name, test) = (format!("{name}::{place:?}").to_lowercase(), test.clone());
        Trial::ignorable_test(name, move || match (place.find(), place) {
            (Ok(subject), _) => test(&subject),
            (Err(why), On::Pocl | On::Rusticl) => missing(&why.to_string()),
            (Err(why), On::Named) if env::var_os("CLADDING_TEST_DEVICE").is_none() => {
                Ok(Completion::ignored_with(why))
            }
            (Err(why), _) => Err(why.into()),
        })
    };
    places.iter().map(trial).collect()
}

/// The end of a test that lacks a driver or a tool: skipped, except in CI, which installs them.
pub(crate) fn missing(why: &str) -> std::result::Result<Completion, Failed> {
    match env::var_os("CI") {
        Some(_) => Err(why.into()),
        None => Ok(Completion::ignored_with(why)),
    }
}

/// Settings for `cases` inputs, which are the same in every run.
pub(crate) fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A runner with those settings. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer run, or another.
pub(crate) fn runner(cases: u32) -> TestRunner {
    TestRunner::new(contextualize_config(config(cases)))
}

/// Checks a property of the inputs that [`runner`] draws.
pub(crate) fn property<S: Strategy>(
    cases: u32,
    inputs: S,
    test: impl Fn(S::Value) -> TestCaseResult,
) -> Outcome {
    Ok(runner(cases).run(&inputs, test)?)
}

/// Lists trials by their functions: `cases![REAL => first, second; &[On::Pocl] => third]`.
macro_rules! cases {
    ($($places:expr => $($test:ident),+ $(,)?);+ $(;)?) => {{
        let topic = module_path!().trim_start_matches("suite::");
        let trials = [$($($crate::support::on($places, &format!("{topic}::{}", stringify!($test)), $test),)+)+];
        trials.into_iter().flatten().collect::<Vec<_>>()
    }};
}

/// Lists trials that need no device by their functions: `plain![first, second]`.
macro_rules! plain {
    ($($test:ident),+ $(,)?) => {{
        let topic = module_path!().trim_start_matches("suite::");
        vec![$(libtest_mimic::Trial::test(format!("{topic}::{}", stringify!($test)), || $test().map_err(Into::into))),+]
    }};
}

pub(crate) use {cases, plain};

/// Makes rusticl list its software device, and keeps the developer's settings and cache out of the tests.
///
/// # Safety
///
/// No other thread may be running.
pub(crate) unsafe fn prepare_environment() {
    let settings =
        ["DEVICE", "LAYERS", "BUILD_OPTIONS", "DRIVER", "SEED", "TIME_LIMIT", "TRACE_FILE"];
    // SAFETY: the caller vouches that nothing reads the environment meanwhile.
    unsafe {
        if env::var_os("RUSTICL_ENABLE").is_none() {
            env::set_var("RUSTICL_ENABLE", "llvmpipe");
        }
        if env::var_os("CLADDING_CACHE_DIR").is_none() {
            env::set_var("CLADDING_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/programs"));
        }
        for setting in settings {
            env::remove_var(format!("CLADDING_{setting}"));
        }
    }
}
