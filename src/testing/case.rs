//! A case: all that decides one run of a test, and its saved form.

use std::fmt;
use std::str::FromStr;

use cladding_core::info::DeviceInfo;
use cladding_core::{Context, Error, Result, error};
use cladding_mock::Schedule;
use cladding_policies::faults::Fault;

use super::{Check, Failure, Outcome};

/// All that decides one run of a test, beside the test's own data.
///
/// It prints in the form that `CLADDING_SEED` takes: a [`Schedule`], which carries the version,
/// then a `/key=value` for all that is not the default.
///
/// ```
/// use cladding::testing::Case;
///
/// let case: Case = "v1:0.2/fault=launch@2:event/layers=+buffer-pool/group=64".parse()?;
/// assert_eq!(case.limits.max_group_size, Some(64));
/// # Ok::<(), cladding::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The order of commands, work-groups and callbacks.
    pub schedule: Schedule,
    /// The calls that fail.
    pub faults: Vec<Fault>,
    /// The driver that the mock imitates.
    pub persona: Option<String>,
    /// Changes to the stack, as in `CLADDING_LAYERS`.
    pub layers: String,
    /// Changes to the device.
    pub limits: Limits,
}

impl Case {
    /// Runs a test in this case alone: short for [`Check::case`] and [`Check::try_run`].
    ///
    /// Inside `proptest!`, follow it with `?`.
    pub fn try_run(self, test: impl FnMut(&Context) -> Outcome) -> Result<(), Box<Failure>> {
        Check::new().case(self).try_run(test).map(drop)
    }
}

macro_rules! limits {
    ($($(#[$doc:meta])* $field:ident $key:literal: $type:ty,)*) => {
        /// Limits that replace those of the mock's device.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $field: Option<$type>,)*
        }

        impl Limits {
            fn set(&mut self, key: &str, value: &str) -> Option<()> {
                match key {
                    $($key => self.$field = Some(value.parse().ok().filter(|&it| it > 0)?),)*
                    _ => return None,
                }
                Some(())
            }

            fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                $(if let Some(value) = self.$field {
                    write!(f, "/{}={value}", $key)?;
                })*
                Ok(())
            }
        }
    };
}

limits! {
    /// The most work-items in a group.
    max_group_size "group": usize,
    /// The local memory of a group.
    local_bytes "local": u64,
    /// The largest memory object.
    max_alloc_bytes "alloc": u64,
    /// What a sub-buffer's offset must be a multiple of.
    align_bytes "align": u32,
}

impl Limits {
    /// Gives a device these limits.
    pub fn apply(&self, device: &mut DeviceInfo) {
        if let Some(size) = self.max_group_size {
            device.max_work_group_size = size;
            for along_axis in &mut device.max_work_item_sizes {
                *along_axis = size.min(*along_axis);
            }
        }
        device.local_mem_bytes = self.local_bytes.unwrap_or(device.local_mem_bytes);
        device.max_mem_alloc_bytes = self.max_alloc_bytes.unwrap_or(device.max_mem_alloc_bytes);
        if let Some(bytes) = self.align_bytes {
            device.mem_base_addr_align_bits = bytes.saturating_mul(8);
        }
    }
}

impl From<Schedule> for Case {
    fn from(schedule: Schedule) -> Self {
        Self { schedule, ..Self::default() }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schedule.fmt(f)?;
        for fault in &self.faults {
            write!(f, "/fault={fault}")?;
        }
        if !self.layers.is_empty() {
            write!(f, "/layers={}", self.layers)?;
        }
        self.limits.write(f)?;
        // It comes last, since it may be the path of a file.
        self.persona.iter().try_for_each(|persona| write!(f, "/persona={persona}"))
    }
}

/// The saved form, which is then what proptest prints for its smallest case.
impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut halves = text.trim().splitn(2, "/persona=");
        let mut parts = halves.next().unwrap_or_default().split('/');
        let mut case = Self::from(parts.next().unwrap_or_default().parse::<Schedule>()?);
        case.persona = halves.next().map(str::to_owned);
        for part in parts {
            match part.split_once('=').unwrap_or((part, "")) {
                ("fault", fault) => case.faults.push(fault.parse()?),
                ("layers", edits) => case.layers = edits.into(),
                (key, value) => case.limits.set(key, value).ok_or_else(|| {
                    error!(INVALID_VALUE, "`{part}` is no part of a saved case").with_cure(
                        "give a fault, a persona, layers, or a positive group, local, alloc or align",
                    )
                })?,
            }
        }
        Ok(case)
    }
}
