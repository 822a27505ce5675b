//! Finds the device that a test runs on, or lists the test as skipped.

use std::env;
use std::sync::Arc;

use cladding_core::Result;
use cladding_core::backend::{Backend, DeviceId, Driver};
use cladding_core::info::DeviceInfo;
use cladding_opencl::OpenCl;
use libtest_mimic::{Completion, Failed, Trial};

/// What a test returns. `?` takes any error that prints.
pub(crate) type Outcome = std::result::Result<(), Failed>;

/// Where a test runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum On {
    Pocl,
    Rusticl,
    /// The real device that `CLADDING_TEST_DEVICE` names, such as a GPU. CI does without.
    Named,
}

/// The real drivers.
pub(crate) const REAL: &[On] = &[On::Pocl, On::Rusticl, On::Named];

/// The device that a test was given.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub(crate) on: On,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) id: DeviceId,
    pub(crate) info: DeviceInfo,
}

impl Subject {
    /// The bare backend, with neither validation nor layers.
    pub(crate) fn backend(&self) -> Result<Box<dyn Backend>> {
        self.driver.open(&[self.id])
    }
}

impl On {
    fn find(self) -> std::result::Result<Subject, String> {
        let name = match self {
            Self::Pocl => "portable computing language".into(),
            Self::Rusticl => "rusticl".into(),
            Self::Named => env::var("CLADDING_TEST_DEVICE")
                .map_err(|_| "CLADDING_TEST_DEVICE is not set")?
                .to_lowercase(),
        };
        let driver = match env::var_os("CLADDING_TEST_DRIVER").filter(|_| self == Self::Named) {
            // SAFETY: whoever runs the tests vouches for the library.
            Some(path) => unsafe { OpenCl::load(path) },
            None => OpenCl::system(),
        };
        let driver = Arc::new(driver.map_err(|error| error.to_string())?);
        let platforms = driver.platforms().map_err(|error| error.to_string())?;
        let mut devices = platforms.into_iter().flat_map(|listing| listing.devices);
        let is_meant = |info: &DeviceInfo| {
            format!("{} {}", info.platform.name, info.name)
                .to_lowercase()
                .contains(&name)
        };
        let (id, info) = devices
            .find(|(_, info)| is_meant(info))
            .ok_or_else(|| format!("there is no device of {name}"))?;
        Ok(Subject {
            on: self,
            driver,
            id,
            info,
        })
    }
}

/// One trial per place, called `name::place`.
pub(crate) fn on(
    places: &[On],
    name: &str,
    test: impl Fn(&Subject) -> Outcome + Clone + Send + 'static,
) -> Vec<Trial> {
    let trial = |&place: &On| {
        let test = test.clone();
        Trial::ignorable_test(
            format!("{name}::{place:?}").to_lowercase(),
            move || match place.find() {
                Ok(subject) => test(&subject).map(|()| Completion::Completed),
                Err(why) if place != On::Named => missing(&why),
                Err(why) if env::var_os("CLADDING_TEST_DEVICE").is_some() => Err(why.into()),
                Err(why) => Ok(Completion::ignored_with(why)),
            },
        )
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

/// Lists trials by their functions: `cases![REAL => first, second; &[On::Pocl] => third]`.
macro_rules! cases {
    ($($places:expr => $($test:ident),+ $(,)?);+ $(;)?) => {{
        let topic = module_path!().trim_start_matches("suite::");
        let trials = [$($($crate::support::on($places, &format!("{topic}::{}", stringify!($test)), $test),)+)+];
        trials.into_iter().flatten().collect::<Vec<_>>()
    }};
}

pub(crate) use cases;

/// Makes rusticl list its software device, and keeps the developer's settings out of the tests.
///
/// # Safety
///
/// No other thread may be running.
pub(crate) unsafe fn prepare_environment() {
    let settings = ["DEVICE", "LAYERS", "BUILD_OPTIONS", "DRIVER"];
    // SAFETY: the caller vouches that nothing reads the environment meanwhile.
    unsafe {
        if env::var_os("RUSTICL_ENABLE").is_none() {
            env::set_var("RUSTICL_ENABLE", "llvmpipe");
        }
        for setting in settings {
            env::remove_var(format!("CLADDING_{setting}"));
        }
    }
}
