//! What start-up has chosen, and why.

use std::fmt;

use cladding_core::{Context, Device, Error, Result, Stack};

/// The devices and layers that a [`Startup`](super::Startup) has chosen. It prints them, with the
/// reason for each layer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The devices, the preferred one first.
    pub devices: Vec<Device>,
    /// The layers.
    pub stack: Stack,
    /// Why no real device was found, if the mock stands in for one.
    pub fell_back: Option<Error>,
}

impl Plan {
    /// Opens a context. Each call gives a new one.
    #[track_caller]
    pub fn open(&self) -> Result<Context> {
        Context::new(&self.devices, self.stack.clone())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(why) = &self.fell_back {
            writeln!(f, "using the mock, since {}", why.cause())?;
        }
        for device in &self.devices {
            writeln!(f, "device: {device}")?;
        }
        let policies = self.stack.policies();
        let Some(width) = policies.iter().map(|policy| policy.name().len()).max() else {
            return write!(f, "layers: none");
        };
        write!(f, "layers, outermost first:")?;
        policies
            .iter()
            .try_for_each(|policy| write!(f, "\n  {:width$}  {}", policy.name(), policy.reason()))
    }
}
