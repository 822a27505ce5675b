//! Devices and sub-devices.

use cladding_core::backend::{DeviceId, Driver, Partition, Timers};
use cladding_core::info::{AffinityDomains, DeviceInfo, DeviceType, PartitionProperty};
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{
    CL_DEVICE_PARENT_DEVICE, CL_DEVICE_PARTITION_TYPE, CL_DEVICE_PLATFORM,
    CL_DEVICE_REFERENCE_COUNT, CL_DEVICE_TYPE_ALL,
};

use super::platform::Platform;
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In, Out, null};
use crate::c::reply::{Listing, Reply, unknown_query};

pub(crate) struct Device {
    pub(crate) platform: Ref<Platform>,
    pub(crate) id: DeviceId,
    pub(crate) info: DeviceInfo,
    /// For a sub-device, its parent and the properties by which that was split.
    split: Option<(Ref<Device>, Vec<isize>)>,
}

impl Kind for Device {
    const NOUN: &'static str = "device";
    const INVALID: Code = Code::INVALID_DEVICE;
}

impl Device {
    pub(crate) fn root(platform: &Ref<Platform>, id: DeviceId, info: DeviceInfo) -> Self {
        Self { platform: platform.clone(), id, info, split: None }
    }

    fn driver(&self) -> &dyn Driver {
        self.platform.session.driver()
    }

    fn timers(&self) -> Result<Timers> {
        ensure!(
            self.platform.info.host_timer_resolution_ns.is_some_and(|ns| ns > 0),
            INVALID_OPERATION,
            "the platform does not synchronise its timers"
        );
        self.driver().timers(self.id)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // Only sub-devices die, and nobody is left to hear of a failure.
        let _ = self.driver().release_device(self.id);
    }
}

/// The devices that a `cl_device_type` selects; at least one.
pub(crate) fn of_type(platform: &Platform, kind: u64) -> Result<Vec<Ref<Device>>> {
    let wanted = match DeviceType::from_bits(kind) {
        _ if kind == CL_DEVICE_TYPE_ALL => DeviceType::all() - DeviceType::CUSTOM,
        Some(wanted) if !wanted.is_empty() => wanted,
        _ => return Err(error!(INVALID_DEVICE_TYPE, "{kind:#x} is no device type")),
    };
    let mut found = Vec::new();
    for (index, device) in platform.devices().iter().enumerate() {
        let mut is = device.info.kind;
        is.set(DeviceType::DEFAULT, index == 0);
        found.extend(is.intersects(wanted).then(|| device.clone()));
    }
    ensure!(!found.is_empty(), DEVICE_NOT_FOUND, "no device is of type {kind:#x}");
    Ok(found)
}

pub(crate) fn list(
    platform: Handle<Platform>,
    kind: u64,
    listing: &Listing<Address>,
) -> Result<()> {
    let platform = Platform::or_first(platform)?;
    listing.check_wanted()?;
    let devices = of_type(&platform, kind);
    let handles: Vec<_> = devices.iter().flatten().map(|device| device.address()).collect();
    listing.deliver(&handles);
    devices.map(drop)
}

pub(crate) fn info(device: Handle<Device>, name: u32) -> Result<Reply> {
    let device = device.get()?;
    let answer = device.info.answer(name).map(Reply);
    Ok(match (name, &device.split) {
        (CL_DEVICE_PLATFORM, _) => (&device.platform).into(),
        (CL_DEVICE_PARENT_DEVICE, split) => split.as_ref().map(|split| &split.0).into(),
        (CL_DEVICE_PARTITION_TYPE, Some((_, how))) => Reply::list(how.iter().copied()),
        (CL_DEVICE_REFERENCE_COUNT, _) => device.count(),
        _ => answer.ok_or_else(|| unknown_query(name))?,
    })
}

pub(crate) fn retain(device: Handle<Device>) -> Result<()> {
    device.get()?.split.as_ref().map_or(Ok(()), |_| device.retain())
}

pub(crate) fn release(device: Handle<Device>) -> Result<()> {
    match device.find() {
        Some(device) if device.split.is_none() => Ok(()),
        _ => device.release(),
    }
}

pub(crate) fn partition(
    device: Handle<Device>,
    list: In<isize>,
    listing: &Listing<Address>,
) -> Result<()> {
    let parent = device.get()?;
    let (how, words) = read_partition(list)?;
    let part = |(id, info)| Device {
        platform: parent.platform.clone(),
        id,
        info,
        split: Some((parent.clone(), words.clone())),
    };
    let parts: Vec<_> = parent.driver().partition(parent.id, &how)?.into_iter().map(part).collect();
    listing.create(parts.len(), || Ok(parts.into_iter().map(Object::publish).collect()))
}

/// The way to split that a property list asks for, and the list itself.
fn read_partition(list: In<isize>) -> Result<(Partition, Vec<isize>)> {
    let mut words: Vec<_> = list.items().take_while(|&word| word != 0).collect();
    let units = |&word: &isize| {
        u32::try_from(word).map_err(|_| {
            error!(INVALID_DEVICE_PARTITION_COUNT, "a sub-device cannot have {word} compute units")
        })
    };
    let (&name, values) = words.split_first().ok_or_else(|| null("properties"))?;
    let how = match (PartitionProperty(name), values) {
        (PartitionProperty::EQUALLY, [count]) => Partition::Equally(units(count)?),
        (PartitionProperty::BY_COUNTS, counts) => {
            Partition::ByCounts(counts.iter().map(units).collect::<Result<_>>()?)
        }
        (PartitionProperty::BY_AFFINITY_DOMAIN, &[domain]) => {
            Partition::ByAffinity(AffinityDomains::from_bits_retain(domain as u64))
        }
        _ => {
            return Err(error!(INVALID_VALUE, "{words:#x?} is no way to split a device"));
        }
    };
    // The list of counts has an end of its own.
    words.extend(matches!(how, Partition::ByCounts(_)).then_some(0));
    words.push(0);
    Ok((how, words))
}

pub(crate) fn timers(device: Handle<Device>, device_ns: Out<u64>, host_ns: Out<u64>) -> Result<()> {
    let timers = device.get()?.timers()?;
    ensure!(
        !device_ns.is_null() && !host_ns.is_null(),
        INVALID_VALUE,
        "a timestamp's pointer is null"
    );
    device_ns.set(timers.device_ns);
    host_ns.set(timers.host_ns);
    Ok(())
}

pub(crate) fn host_timer(device: Handle<Device>, host_ns: Out<u64>) -> Result<()> {
    // The host's time is written last.
    timers(device, host_ns, host_ns)
}
