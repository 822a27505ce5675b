//! Checks on device indices and queue properties.

use crate::backend::QueueFlags;
use crate::info::DeviceInfo;
use crate::{Result, ensure, error};

#[inline]
pub(super) fn device(devices: &[DeviceInfo], index: usize) -> Result<&DeviceInfo> {
    let missing = || error!(INVALID_DEVICE, "there is no device {index} among {}", devices.len());
    devices.get(index).ok_or_else(missing)
}

pub(super) fn check(device: &DeviceInfo, flags: QueueFlags) -> Result<()> {
    ensure!(QueueFlags::all().contains(flags), INVALID_VALUE, "unknown queue properties {flags:?}");
    let placement = QueueFlags::ON_DEVICE | QueueFlags::ON_DEVICE_DEFAULT;
    let supported = if flags.intersects(placement) {
        ensure!(
            flags.contains(QueueFlags::ON_DEVICE | QueueFlags::OUT_OF_ORDER),
            INVALID_VALUE,
            "a queue on the device must be ON_DEVICE and OUT_OF_ORDER"
        );
        device.queue_on_device_properties.unwrap_or_default()
    } else {
        device.queue_on_host_properties
    };
    let lacking = flags - placement - supported;
    ensure!(
        lacking.is_empty(),
        INVALID_QUEUE_PROPERTIES,
        "{} has no such queue with {}",
        device.name.trim(),
        lacking.iter_names().map(|flag| flag.0).collect::<Vec<_>>().join(" or ")
    );
    Ok(())
}
