//! Which device is the best.

use std::cmp::Reverse;

use cladding_core::info::{DeviceInfo, DeviceType};

/// How far a driver is to be trusted with work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Nothing is known against it.
    #[default]
    Native,
    /// It reaches the hardware through another interface, so a native driver comes first.
    Layered,
    /// It is chosen only if there is nothing else.
    Last,
}

/// A device's place in the order of choice. The best has the *least* rank, so that sorting puts it
/// first and `min_by_key` takes the first listed of equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    unusable: bool,
    last: bool,
    kind: usize,
    standing: Standing,
    integrated: bool,
    cycles_mhz: Reverse<u64>,
}

impl Rank {
    pub(super) fn new(device: &DeviceInfo, standing: Standing) -> Self {
        let kinds = [DeviceType::GPU, DeviceType::ACCELERATOR, DeviceType::CPU];
        let kind = kinds.iter().position(|kind| device.kind.contains(*kind));
        Self {
            unusable: !(device.available && device.compiler_available),
            last: standing == Standing::Last,
            kind: kind.unwrap_or(kinds.len()),
            standing,
            integrated: device.kind.contains(DeviceType::GPU)
                && device.host_unified_memory == Some(true),
            // Some drivers report a clock of 0.
            cycles_mhz: Reverse(
                u64::from(device.max_compute_units) * u64::from(device.max_clock_mhz.max(1)),
            ),
        }
    }
}
