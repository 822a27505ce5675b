//! Drivers: what lists devices and opens backends.

use std::any::Any;
use std::fmt;

use super::Backend;
use crate::info::{AffinityDomains, DeviceInfo, PlatformInfo};
use crate::{Result, error};

/// Lists platforms and devices, and opens a [`Backend`] over some of them.
///
/// The defaults suit a driver with no sub-devices and no timers.
pub trait Driver: Any + fmt::Debug + Send + Sync {
    /// Every platform, those without a device too.
    fn platforms(&self) -> Result<Vec<Listing>>;

    /// Opens one context over distinct devices of one platform.
    fn open(&self, devices: &[DeviceId]) -> Result<Box<dyn Backend>>;

    /// Splits a device into sub-devices, each to be given to [`Driver::release_device`] in the end.
    fn partition(&self, device: DeviceId, how: &Partition) -> Result<Vec<(DeviceId, DeviceInfo)>> {
        let _ = (device, how);
        Err(error!(INVALID_VALUE, "the driver makes no sub-devices"))
    }

    /// Gives up a sub-device. Backends that were opened over it go on working.
    fn release_device(&self, device: DeviceId) -> Result<()> {
        Err(error!(INVALID_DEVICE, "{device:?} is no sub-device"))
    }

    /// Reads the device's clock and the host's at one moment.
    fn timers(&self, device: DeviceId) -> Result<Timers> {
        let _ = device;
        Err(error!(INVALID_OPERATION, "the driver has no timers"))
    }

    /// An address that two values share exactly if a [`DeviceId`] means the same to both. Their
    /// devices are then equal, and can share a context. By default no other value shares it.
    fn identity(&self) -> *const () {
        std::ptr::from_ref(self).cast()
    }
}

/// Names a device to the [`Driver`] that listed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub usize);

/// A platform with its devices.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The platform.
    pub platform: PlatformInfo,
    /// Its devices; perhaps none.
    pub devices: Vec<(DeviceId, DeviceInfo)>,
}

/// A way to split a device's compute units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// Into as many sub-devices of this many units as fit.
    Equally(u32),
    /// Into one sub-device per entry, with that many units.
    ByCounts(Vec<u32>),
    /// Along the boundaries of one kind of cache or memory.
    ByAffinity(AffinityDomains),
}

/// Two clocks, read at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timers {
    /// The clock by which the device's commands are profiled.
    pub device_ns: u64,
    /// The host's clock, as the driver keeps it.
    pub host_ns: u64,
}
