//! Conditions on a device's facts, as data that can be printed.

use std::borrow::Cow;
use std::fmt;
use std::ops::{BitAnd, BitOr, Not};
use std::sync::Arc;

use cladding_core::info::{DeviceInfo, DeviceType, Version};

/// One of the strings by which a driver is recognised.
///
/// Start from the platform: one vendor's hardware appears under several drivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text {
    /// `CL_PLATFORM_NAME`
    Platform,
    /// `CL_PLATFORM_VERSION`
    PlatformVersion,
    /// `CL_DEVICE_NAME`
    Device,
    /// `CL_DEVICE_VENDOR`
    DeviceVendor,
    /// `CL_DEVICE_VERSION`
    DeviceVersion,
    /// `CL_DRIVER_VERSION`
    DriverVersion,
}

impl Text {
    /// It contains `part`, in any letter case.
    pub fn contains(self, part: &str) -> Match {
        let needle = part.to_lowercase();
        self.test(format!("contains `{part}`"), move |text| text.to_lowercase().contains(&needle))
    }

    /// It starts with `start`, in any letter case and after any padding.
    pub fn starts_with(self, start: &str) -> Match {
        let needle = start.to_lowercase();
        self.test(format!("starts with `{start}`"), move |text| {
            text.to_lowercase().starts_with(&needle)
        })
    }

    /// The first version number in it is below `limit`. A text without one does not match.
    pub fn version_below(self, limit: Version) -> Match {
        self.test(format!("is below {limit}"), move |text| {
            Version::find(text).is_some_and(|version| version < limit)
        })
    }

    fn test(self, says: String, holds: impl Fn(&str) -> bool + Send + Sync + 'static) -> Match {
        let (name, read): (_, fn(&DeviceInfo) -> &str) = match self {
            Self::Platform => ("platform", |device| &device.platform.name),
            Self::PlatformVersion => ("platform version", |device| &device.platform.version),
            Self::Device => ("device", |device| &device.name),
            Self::DeviceVendor => ("device vendor", |device| &device.vendor),
            Self::DeviceVersion => ("device version", |device| &device.version),
            Self::DriverVersion => ("driver version", |device| &device.driver_version),
        };
        Match::when(format!("{name} {says}"), move |device| holds(read(device).trim()))
    }
}

type Test = Arc<dyn Fn(&DeviceInfo) -> bool + Send + Sync>;

/// A condition on a device. Conditions combine with `&`, `|` and `!`, and print as a clause.
///
/// ```
/// # use cladding_core::info::DeviceType;
/// # use cladding_policies::{Match, Text};
/// let apple_cpu = Text::Platform.starts_with("Apple") & Match::kind(DeviceType::CPU);
/// assert_eq!(apple_cpu.to_string(), "platform starts with `Apple` and type is CPU");
/// ```
#[derive(Clone)]
pub struct Match(Node);

#[derive(Clone)]
enum Node {
    Test(Cow<'static, str>, Test),
    Not(Box<Match>),
    All(Vec<Match>),
    Any(Vec<Match>),
}

impl Match {
    /// Any condition, with the clause that describes it.
    pub fn when(
        clause: impl Into<Cow<'static, str>>,
        holds: impl Fn(&DeviceInfo) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self(Node::Test(clause.into(), Arc::new(holds)))
    }

    /// Every device, those of unknown drivers too.
    pub fn always() -> Self {
        Self::when("every device", |_| true)
    }

    /// The device claims this type, perhaps among others.
    pub fn kind(kind: DeviceType) -> Self {
        let names: Vec<_> = kind.iter_names().map(|(name, _)| name).collect();
        Self::when(format!("type is {}", names.join(" or ")), move |device| {
            device.kind.intersects(kind)
        })
    }

    /// The device or its platform lists this extension.
    pub fn extension(name: &'static str) -> Self {
        Self::when(format!("`{name}` is listed"), move |device| {
            device.has_extension(name) || device.platform.has_extension(name)
        })
    }

    /// Whether the device meets the condition.
    pub fn holds(&self, device: &DeviceInfo) -> bool {
        match &self.0 {
            Node::Test(_, holds) => holds(device),
            Node::Not(inner) => !inner.holds(device),
            Node::All(parts) => parts.iter().all(|part| part.holds(device)),
            Node::Any(parts) => parts.iter().any(|part| part.holds(device)),
        }
    }

    fn as_operand(&self) -> String {
        match self.0 {
            Node::Test(..) | Node::Not(_) => self.to_string(),
            Node::All(_) | Node::Any(_) => format!("({self})"),
        }
    }
}

impl BitAnd for Match {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(Node::All(match self.0 {
            Node::All(parts) => [parts, vec![other]].concat(),
            _ => vec![self, other],
        }))
    }
}

impl BitOr for Match {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(Node::Any(match self.0 {
            Node::Any(parts) => [parts, vec![other]].concat(),
            _ => vec![self, other],
        }))
    }
}

impl Not for Match {
    type Output = Self;

    fn not(self) -> Self {
        Self(Node::Not(Box::new(self)))
    }
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, joint) = match &self.0 {
            Node::Test(clause, _) => return f.write_str(clause),
            Node::Not(inner) => return write!(f, "not ({inner})"),
            Node::All(parts) => (parts, " and "),
            Node::Any(parts) => (parts, " or "),
        };
        let operands: Vec<_> = parts.iter().map(Self::as_operand).collect();
        f.write_str(&operands.join(joint))
    }
}

impl fmt::Debug for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
