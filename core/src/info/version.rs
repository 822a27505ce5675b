//! Version numbers, and how to find them in a driver's free text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, error};

/// A version of up to three numbers.
///
/// ```
/// # use cladding_core::info::Version;
/// assert_eq!(Version::find("OpenCL 3.0 CUDA 12.0.89"), Some(Version::new(3, 0)));
/// assert!(Version::find("384.130") < Version::find("525.60.11"));
/// assert_eq!("23.43.027642".parse::<Version>()?.to_string(), "23.43.27642");
/// # Ok::<(), cladding_core::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second.
    pub minor: u32,
    /// The third, or 0.
    pub patch: u32,
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: 0 }
    }

    /// The first two or more numbers joined by dots in a text.
    pub fn find(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|run| {
            let mut numbers = run.trim_start_matches('.').split('.').map_while(|n| n.parse().ok());
            let (major, minor) = (numbers.next()?, numbers.next()?);
            Some(Self { major, minor, patch: numbers.next().unwrap_or(0) })
        })
    }

    /// Unpacks a `cl_version`.
    pub(super) fn from_packed(packed: u32) -> Self {
        Self { major: packed >> 22, minor: packed >> 12 & 0x3FF, patch: packed & 0xFFF }
    }

    /// Packs into a `cl_version`.
    pub(super) fn to_packed(self) -> u32 {
        (self.major & 0x3FF) << 22 | (self.minor & 0x3FF) << 12 | self.patch & 0xFFF
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::find(text).ok_or_else(|| error!(INVALID_VALUE, "{text:?} holds no version number"))
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if self.patch != 0 {
            write!(f, ".{}", self.patch)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An extension, language, feature or built-in kernel, with its version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedVersion {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Version,
}
