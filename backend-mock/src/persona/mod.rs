//! Personas: the mock as a particular driver, with its strings, limits and defects.

mod defects;
mod facts;
mod report;
mod runnable;

use cladding_core::info::DeviceInfo;
use cladding_core::{Result, error};

pub(crate) use defects::Defects;

/// A real driver, as the mock plays it.
///
/// It has that driver's strings and limits, so start-up gives it the same layers, and its known
/// defects, so a test shows whether they work. A crash or a hang is a [`Finding`](crate::Finding).
/// Of extensions and optional features it keeps those that the mock can run.
///
/// ```
/// use cladding_mock::{Mock, Persona};
///
/// let persona = Persona::named("apple-m1")?;
/// assert!(!persona.devices()[0].has_fp64());
/// assert!(persona.defects().any(|defect| defect == "apple-profile-ticks"));
/// let mock = Mock::builder().persona(&persona).build();
/// # Ok::<(), cladding_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Persona {
    name: String,
    devices: Vec<DeviceInfo>,
    assumed: &'static str,
}

impl Persona {
    /// The names of the built-in personas.
    pub fn names() -> impl Iterator<Item = &'static str> {
        facts::TABLE.iter().map(|facts| facts.name)
    }

    /// The built-in personas.
    pub fn all() -> impl Iterator<Item = Self> {
        facts::TABLE.iter().map(Self::built_in)
    }

    /// A built-in persona, by its name in any letter case, or the one in a file whose name ends in
    /// `.json`, as [`from_json`](Self::from_json) reads it.
    pub fn named(name: &str) -> Result<Self> {
        if name.to_ascii_lowercase().ends_with(".json") {
            let bytes = std::fs::read(name).map_err(|cause| error!(INVALID_VALUE, "{cause}"));
            // This follows a byte-order mark, since Windows PowerShell's `>` writes UTF-16.
            let read = |bytes: Vec<u8>| Self::from_json(&encoding_rs::UTF_8.decode(&bytes).0);
            return bytes.and_then(read).map_err(|error| error.on(name));
        }
        let facts = facts::TABLE.iter().find(|facts| facts.name.eq_ignore_ascii_case(name));
        facts.map(Self::built_in).ok_or_else(|| {
            let names: Vec<_> = Self::names().collect();
            error!(DEVICE_NOT_FOUND, "there is no persona {name:?}")
                .with_cure(format!("the choices are {}, or a .json file", names.join(", ")))
        })
    }

    /// The machine in a report of `cladding devices --json --all`: the device that was chosen
    /// there, and then the others of its platform.
    pub fn from_json(json: &str) -> Result<Self> {
        let devices = report::devices(json)?;
        Ok(Self::new(devices[0].name.trim().to_owned(), devices))
    }

    /// A persona with these devices, and the defects of whichever driver their strings name.
    pub fn new(name: impl Into<String>, devices: impl IntoIterator<Item = DeviceInfo>) -> Self {
        let devices = devices.into_iter().map(runnable::runnable).collect();
        Self { name: name.into(), devices, assumed: "" }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its devices.
    pub fn devices(&self) -> &[DeviceInfo] {
        &self.devices
    }

    /// Which of its facts are not from the real driver, in words. It is empty if all are.
    pub fn assumed(&self) -> &str {
        self.assumed
    }

    /// Its defects. Each has the id of the rule that cures it, where there is one, and that rule
    /// says whether the symptom was seen, reported or assumed.
    pub fn defects(&self) -> impl Iterator<Item = &'static str> {
        Defects::of(&self.devices).ids()
    }

    fn built_in(facts: &facts::Facts) -> Self {
        Self { assumed: facts.assumed, ..Self::new(facts.name, [facts.device()]) }
    }
}
