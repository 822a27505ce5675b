//! Platforms, devices and sub-devices.

use std::fmt;
use std::sync::Arc;

use crate::backend::{Backend, DeviceId, Driver, Partition, Timers};
use crate::info::{DeviceInfo, PartitionProperty, PlatformInfo};
use crate::{Result, ensure, error};

/// One vendor's implementation of OpenCL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Platform {
    /// What it says about itself.
    pub info: PlatformInfo,
    /// Its devices; perhaps none.
    pub devices: Vec<Device>,
}

impl Platform {
    /// Every platform of a driver.
    pub fn all(driver: Arc<dyn Driver>) -> Result<Vec<Self>> {
        let device = |(id, info)| Device::new(&driver, id, info, None);
        let platforms = driver.platforms()?.into_iter().map(|listing| Self {
            info: listing.platform,
            devices: listing.devices.into_iter().map(device).collect(),
        });
        Ok(platforms.collect())
    }
}

/// A GPU, a CPU, or a part of one. Clones are cheap and equal.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    driver: Arc<dyn Driver>,
    id: DeviceId,
    info: DeviceInfo,
    origin: Option<(Device, Partition)>,
}

impl Device {
    fn new(
        driver: &Arc<dyn Driver>,
        id: DeviceId,
        info: DeviceInfo,
        origin: Option<(Self, Partition)>,
    ) -> Self {
        Self(Arc::new(Inner { driver: Arc::clone(driver), id, info, origin }))
    }

    /// Every device of a driver, in the driver's order.
    pub fn all(driver: Arc<dyn Driver>) -> Result<Vec<Self>> {
        Ok(Platform::all(driver)?.into_iter().flat_map(|platform| platform.devices).collect())
    }

    /// Its name, without the padding that some drivers add.
    pub fn name(&self) -> &str {
        self.0.info.name.trim()
    }

    /// Its answers to every device query.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The driver that listed it.
    pub fn driver(&self) -> Arc<dyn Driver> {
        Arc::clone(&self.0.driver)
    }

    /// Its driver's name for it.
    pub fn id(&self) -> DeviceId {
        self.0.id
    }

    /// Splits it into sub-devices.
    pub fn partition(&self, how: Partition) -> Result<Vec<Self>> {
        let driver = &self.0.driver;
        let parts = check_partition(self.info(), &how)
            .and_then(|()| driver.partition(self.0.id, &how))
            .map_err(|error| error.during("partition").on(self.name()))?;
        let part = |(id, info)| Self::new(driver, id, info, Some((self.clone(), how.clone())));
        Ok(parts.into_iter().map(part).collect())
    }

    /// The device that this one was split from.
    pub fn parent(&self) -> Option<&Self> {
        self.0.origin.as_ref().map(|origin| &origin.0)
    }

    /// How its parent was split.
    pub fn partitioned_by(&self) -> Option<&Partition> {
        self.0.origin.as_ref().map(|origin| &origin.1)
    }

    /// Reads its clock and the host's at one moment. Needs OpenCL 2.1, and is optional in 3.0.
    pub fn timers(&self) -> Result<Timers> {
        let timers = match self.info().platform.host_timer_resolution_ns {
            None | Some(0) => Err(error!(INVALID_OPERATION, "its platform has no host timer")),
            Some(_) => self.0.driver.timers(self.0.id),
        };
        timers.map_err(|error| error.during("timers").on(self.name()))
    }

    /// Opens a bare backend over some devices, with no validation and no policy.
    pub fn open_backend(devices: &[Self]) -> Result<Box<dyn Backend>> {
        let first = devices.first().ok_or_else(|| error!(INVALID_VALUE, "there is no device"))?;
        for (index, device) in devices.iter().enumerate() {
            ensure!(!devices[..index].contains(device), INVALID_DEVICE, "{device} is named twice");
            ensure!(
                device.0.driver.identity() == first.0.driver.identity()
                    && device.info().platform == first.info().platform,
                INVALID_DEVICE,
                "{device} and {first} are not of one platform"
            );
        }
        first.0.driver.open(&devices.iter().map(Self::id).collect::<Vec<_>>())
    }
}

fn check_partition(device: &DeviceInfo, how: &Partition) -> Result<()> {
    let scheme = match how {
        Partition::Equally(_) => PartitionProperty::EQUALLY,
        Partition::ByCounts(_) => PartitionProperty::BY_COUNTS,
        Partition::ByAffinity(_) => PartitionProperty::BY_AFFINITY_DOMAIN,
    };
    let supported = device.partition_properties.iter().flatten().any(|&other| other == scheme);
    ensure!(supported, INVALID_VALUE, "it does not support {scheme}");
    let units = device.max_compute_units;
    match how {
        Partition::Equally(each) => {
            ensure!(
                (1..=units).contains(each),
                INVALID_VALUE,
                "{each} of its {units} units are asked for"
            );
        }
        Partition::ByCounts(counts) => ensure!(
            (1..=device.partition_max_sub_devices.unwrap_or(0) as usize).contains(&counts.len())
                && !counts.contains(&0)
                && counts.iter().copied().map(u64::from).sum::<u64>() <= units.into(),
            INVALID_DEVICE_PARTITION_COUNT,
            "its {units} compute units cannot be split as {counts:?}"
        ),
        Partition::ByAffinity(domain) => ensure!(
            domain.bits().is_power_of_two()
                && device.partition_affinity_domain.is_some_and(|known| known.contains(*domain)),
            INVALID_VALUE,
            "it cannot be split by {domain:?}"
        ),
    }
    Ok(())
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.origin.is_some()
            && let Err(error) = self.driver.release_device(self.id)
        {
            tracing::warn!(%error, "releasing a sub-device failed");
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id && self.0.driver.identity() == other.0.driver.identity()
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.info().platform.name.trim())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.info();
        f.debug_struct("Device")
            .field("name", &self.name())
            .field("kind", &info.kind)
            .field("platform", &info.platform.name)
            .field("version", &info.opencl_version())
            .field("driver", &info.driver_version)
            .field("compute_units", &info.max_compute_units)
            .field("global_mem_bytes", &info.global_mem_bytes)
            .finish_non_exhaustive()
    }
}
