//! The ways to say which devices are meant, and the error when none is.

use std::fmt;
use std::sync::Arc;

use cladding_core::info::{DeviceInfo, DeviceType};
use cladding_core::{Device, Error, Platform, Result, ensure, error};

use super::drivers;
use super::variables::Variables;

const TYPES: [(&str, DeviceType); 3] =
    [("gpu", DeviceType::GPU), ("cpu", DeviceType::CPU), ("accelerator", DeviceType::ACCELERATOR)];

#[derive(Clone)]
pub(super) enum Choice {
    Any,
    Type(DeviceType),
    Index(usize),
    /// A part of a name, in lower case.
    Name(String),
    Matching(Arc<dyn Fn(&DeviceInfo) -> bool + Send + Sync>),
    These(Vec<Device>),
    /// The mock, perhaps as a persona.
    Mock(Option<String>),
}

impl Choice {
    /// Reads a value of `CLADDING_DEVICE`.
    pub(super) fn parse(text: &str) -> Self {
        let (text, name) = (text.trim(), text.trim().to_lowercase());
        if let Some((_, types)) = TYPES.iter().find(|(word, _)| *word == name) {
            return Self::Type(*types);
        }
        match (text.split_once(':'), name.parse()) {
            (Some((word, persona)), _) if word.eq_ignore_ascii_case("mock") => {
                Self::Mock(Some(persona.into()))
            }
            _ if name == "mock" => Self::Mock(None),
            // A larger number is a model's, such as 4090.
            (_, Ok(index @ ..100)) => Self::Index(index),
            _ => Self::Name(name),
        }
    }

    /// The devices that are meant, in the driver's order; at least one. The mock needs no driver,
    /// so none is started for it.
    pub(super) fn find(
        &self,
        platforms: impl FnOnce() -> Result<Vec<Platform>>,
        variables: &Variables,
    ) -> Result<Vec<Device>> {
        let platforms = match self {
            Self::These(devices) => {
                ensure!(!devices.is_empty(), DEVICE_NOT_FOUND, "the list of devices is empty");
                return Ok(devices.clone());
            }
            Self::Mock(persona) => Platform::all(drivers::mock(persona.as_deref(), variables)?)?,
            _ => platforms()?,
        };
        let devices = platforms.iter().flat_map(|platform| &platform.devices);
        let meant = devices.enumerate().filter(|(index, device)| self.means(*index, device.info()));
        let meant: Vec<_> = meant.map(|(_, device)| device.clone()).collect();
        if meant.is_empty() { Err(self.not_among(&platforms)) } else { Ok(meant) }
    }

    fn means(&self, index: usize, device: &DeviceInfo) -> bool {
        match self {
            Self::Any | Self::These(_) | Self::Mock(_) => true,
            Self::Type(types) => device.kind.intersects(*types),
            Self::Index(meant) => index == *meant,
            // The vendor is what makes `pocl` find the "Portable Computing Language".
            Self::Name(part) => [&device.name, &device.platform.name, &device.platform.vendor]
                .iter()
                .any(|name| name.to_lowercase().contains(part)),
            Self::Matching(test) => test(device),
        }
    }

    fn not_among(&self, platforms: &[Platform]) -> Error {
        let devices = platforms.iter().flat_map(|platform| &platform.devices);
        let devices: Vec<_> =
            devices.enumerate().map(|(index, device)| format!("{index}: {device}")).collect();
        if devices.is_empty() {
            let names: Vec<_> =
                platforms.iter().map(|platform| platform.info.name.trim()).collect();
            return error!(
                DEVICE_NOT_FOUND,
                "no platform has a device (tried {})",
                names.join(", ")
            )
            .with_cure("install or enable your device's OpenCL driver, or PoCL for the CPU");
        }
        let mock = if cfg!(feature = "mock") { "; mock; mock:PERSONA" } else { "" };
        error!(DEVICE_NOT_FOUND, "there is no {self}")
            .with_cure(format!("the choices are {}{mock}", devices.join("; ")))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => write!(f, "device"),
            Self::Type(types) => {
                let names: Vec<_> = types.iter_names().map(|(name, _)| name).collect();
                write!(f, "device of type {}", names.join(" or "))
            }
            Self::Index(index) => write!(f, "device {index}"),
            Self::Name(part) => write!(f, "device or platform with {part:?} in its name"),
            Self::Matching(_) => write!(f, "device that passes the program's test"),
            Self::These(devices) => write!(f, "{devices:?}"),
            Self::Mock(_) => write!(f, "device of the mock"),
        }
    }
}
