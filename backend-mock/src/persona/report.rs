//! Reads the output of `cladding devices --json --all`.

use cladding_core::info::DeviceInfo;
use cladding_core::{Error, Result, error};
use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    platforms: Vec<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    devices: Vec<Device>,
}

#[derive(Deserialize)]
struct Device {
    #[serde(default)]
    chosen: bool,
    info: DeviceInfo,
}

/// The chosen device, or else the first, followed by the others of its platform.
pub(super) fn devices(json: &str) -> Result<Vec<DeviceInfo>> {
    let report: Report =
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(refusal)?;
    let platforms = report.platforms.into_iter().map(|platform| platform.devices);
    let mut devices = platforms
        .filter(|devices| !devices.is_empty())
        .min_by_key(|devices| !devices.iter().any(|device| device.chosen))
        .ok_or_else(|| error!(DEVICE_NOT_FOUND, "the report lists no device"))?;
    devices.sort_by_key(|device| !device.chosen);
    devices.into_iter().map(|device| usable(device.info)).collect()
}

fn usable(info: DeviceInfo) -> Result<DeviceInfo> {
    let sizes = &info.max_work_item_sizes;
    if sizes.len() < 3 || sizes.contains(&0) || info.max_work_group_size == 0 {
        return Err(refusal(format_args!("{:?} has no room for a work-item", info.name)));
    }
    Ok(info)
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    error!(INVALID_VALUE, "this is no full report of devices: {cause}")
        .with_cure("save the output of `cladding devices --json --all`")
}
