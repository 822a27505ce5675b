//! Devices: their facts, their sub-devices and their clocks.

use std::collections::VecDeque;
use std::ptr;
use std::time::{Duration, Instant};

use cladding_core::backend::{Partition, RawHandle, Timers};
use cladding_core::info::{DeviceInfo, PartitionProperty, PlatformInfo, Version};
use cladding_core::{Result, ensure};
use opencl3::device::{CL_DEVICE_PARENT_DEVICE, CL_DEVICE_PLATFORM};
use parking_lot::Mutex;

use crate::call::{Answer, V1_2, V2_1, call, fetch, query, require};
use crate::handle::{ClDevice, Owned};

/// How long a dropped sub-device is kept at least. PoCL's queues hold no reference to theirs, yet
/// its threads look at it when they drop a command's event, which may be after the context's end.
const AFTERLIFE: Duration = Duration::from_secs(10);

/// The dropped sub-devices, oldest first. Each drop releases those whose time is up.
static DROPPED: Mutex<VecDeque<(Instant, Owned<ClDevice>)>> = Mutex::new(VecDeque::new());

pub(crate) struct Device {
    raw: RawHandle,
    pub(crate) platform: RawHandle,
    pub(crate) info: DeviceInfo,
    /// Only sub-devices are counted: the others live as long as the process.
    reference: Option<Owned<ClDevice>>,
}

// SAFETY: devices and platforms may be used from any thread.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

impl Drop for Device {
    fn drop(&mut self) {
        if let Some(reference) = self.reference.take() {
            let mut dropped = DROPPED.lock();
            while dropped.pop_front_if(|(since, _)| since.elapsed() > AFTERLIFE).is_some() {}
            dropped.push_back((Instant::now(), reference));
        }
    }
}

/// Asks a platform every query.
///
/// # Safety
///
/// `platform` must be a platform.
pub(crate) unsafe fn platform_info(platform: RawHandle) -> PlatformInfo {
    PlatformInfo::from_queries(|name| {
        // SAFETY: the caller vouches for the handle.
        let answer = unsafe { query!(clGetPlatformInfo(platform, name)) };
        answer.ok().map(|answer| answer.0)
    })
}

impl Device {
    /// Reads a device's facts, and retains it if it is a sub-device.
    ///
    /// # Safety
    ///
    /// `raw` must be a live device.
    pub(crate) unsafe fn new(raw: RawHandle) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let ask = |name| unsafe { query!(clGetDeviceInfo(raw, name)) };
        let platform = ask(CL_DEVICE_PLATFORM)?.handle()?;
        // SAFETY: the driver gave it as the device's platform.
        let facts = unsafe { platform_info(platform) };
        let info = DeviceInfo::from_queries(facts, |name| ask(name).ok().map(|answer| answer.0));
        let mut device = Self { raw, platform, info, reference: None };
        let parent = || ask(CL_DEVICE_PARENT_DEVICE).and_then(Answer::handle);
        if device.version() >= V1_2 && parent().is_ok_and(|parent| !parent.is_null()) {
            // SAFETY: the caller vouches for the handle.
            device.reference = Some(unsafe { Owned::retain(raw) }?);
        }
        Ok(device)
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.raw
    }

    /// The newest OpenCL that both the device and its platform implement.
    pub(crate) fn version(&self) -> Version {
        let platform = self.info.platform.opencl_version();
        platform.min(self.info.opencl_version())
    }

    pub(crate) fn partition(&self, how: &Partition) -> Result<Vec<Self>> {
        require(self.version(), V1_2, "clCreateSubDevices")?;
        let (way, values) = match how {
            Partition::Equally(units) => (PartitionProperty::EQUALLY, vec![*units as isize]),
            Partition::ByCounts(counts) => {
                let counts = counts.iter().map(|&units| units as isize);
                (PartitionProperty::BY_COUNTS, counts.collect())
            }
            Partition::ByAffinity(domains) => {
                (PartitionProperty::BY_AFFINITY_DOMAIN, vec![domains.bits() as isize])
            }
        };
        // A zero would end the list early, and drivers divide by the number of units.
        ensure!(
            !values.is_empty() && !values.contains(&0),
            INVALID_VALUE,
            "{how:?} asks for a sub-device with nothing in it"
        );
        let properties = [&[way.0], &values[..], &[0, 0]].concat();
        // SAFETY: the device is live, and the list of properties is terminated.
        let handles = fetch(ptr::null_mut(), |capacity, list, count| unsafe {
            call!(clCreateSubDevices(self.raw, properties.as_ptr(), capacity, list, count))
        })?;
        let handles = handles.into_iter().filter(|handle| !handle.is_null());
        // SAFETY: each new sub-device comes with a reference.
        let parts: Vec<Owned<ClDevice>> = handles.map(|raw| unsafe { Owned::new(raw) }).collect();
        let describe = |part: Owned<ClDevice>| {
            // SAFETY: `part` keeps it alive.
            let mut device = unsafe { Self::new(part.raw()) }?;
            device.reference = Some(part);
            Ok(device)
        };
        parts.into_iter().map(describe).collect()
    }

    pub(crate) fn timers(&self) -> Result<Timers> {
        require(self.version(), V2_1, "clGetDeviceAndHostTimer")?;
        ensure!(
            self.info.platform.host_timer_resolution_ns.is_some_and(|step| step > 0),
            INVALID_OPERATION,
            "the platform cannot read the device's clock together with the host's"
        );
        let (mut device_ns, mut host_ns) = (0, 0);
        // SAFETY: the device is live, and its platform has the function.
        unsafe { call!(clGetDeviceAndHostTimer(self.raw, &raw mut device_ns, &raw mut host_ns)) }?;
        Ok(Timers { device_ns, host_ns })
    }
}
