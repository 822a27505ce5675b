//! Checks on new images and samplers.

use super::memory::max_allocation;
use crate::backend::{Addressing, ImageFormat, ImageInfo, ImageKind, Pitch, SamplerInfo};
use crate::info::DeviceInfo;
use crate::{Result, ensure, error};

pub(super) fn check_support(devices: &[DeviceInfo]) -> Result<()> {
    let supported = devices.iter().any(|device| device.image_support);
    ensure!(supported, INVALID_OPERATION, "the device has no images");
    Ok(())
}

pub(super) fn check_new(devices: &[DeviceInfo], image: &ImageInfo, bytes: usize) -> Result<()> {
    let ImageInfo { kind, format, size, buffer } = *image;
    check_support(devices)?;
    ensure!(format.pixel_bytes() > 0, INVALID_IMAGE_FORMAT_DESCRIPTOR, "{format} is no format");
    ensure!(kind.name().is_some(), INVALID_IMAGE_DESCRIPTOR, "{kind} is no kind of image");
    ensure!(!size.contains(&0), INVALID_IMAGE_DESCRIPTOR, "an image of {size:?} pixels is empty");
    ensure!(
        buffer.is_some() == (kind == ImageKind::IMAGE1D_BUFFER),
        INVALID_IMAGE_DESCRIPTOR,
        "a 1D buffer image, and no other kind, is made over a buffer"
    );
    let mut largest = [0; 3];
    for limits in devices.iter().map(|device| max_size(device, kind)) {
        if size.iter().zip(limits).all(|(&extent, limit)| extent <= limit) {
            let limit = max_allocation(devices);
            ensure!(
                bytes as u64 <= limit,
                INVALID_IMAGE_SIZE,
                "an image of {size:?} pixels exceeds the largest allocation, {limit} bytes"
            );
            return Ok(());
        }
        largest = largest.max(limits);
    }
    Err(error!(INVALID_IMAGE_SIZE, "{size:?} pixels exceed the largest {kind}, {largest:?}"))
}

fn max_size(device: &DeviceInfo, kind: ImageKind) -> [usize; 3] {
    let (width, height) = (device.image2d_max_width, device.image2d_max_height);
    let layers = device.image_max_array_size.unwrap_or(0);
    match kind {
        ImageKind::IMAGE1D => [width, 1, 1],
        ImageKind::IMAGE1D_BUFFER => [device.image_max_buffer_size.unwrap_or(0), 1, 1],
        ImageKind::IMAGE1D_ARRAY => [width, layers, 1],
        ImageKind::IMAGE2D => [width, height, 1],
        ImageKind::IMAGE2D_ARRAY => [width, height, layers],
        _ => [device.image3d_max_width, device.image3d_max_height, device.image3d_max_depth],
    }
}

pub(super) fn check_pitch(image: &ImageInfo, pitch: Pitch) -> Result<()> {
    let pixel = image.format.pixel_bytes();
    ensure!(
        pitch.row.is_multiple_of(pixel),
        INVALID_IMAGE_DESCRIPTOR,
        "the row pitch {} is no multiple of a pixel's {pixel} bytes",
        pitch.row
    );
    Ok(())
}

pub(super) fn check_format(image: &ImageInfo, supported: &[ImageFormat]) -> Result<()> {
    if supported.contains(&image.format) {
        return Ok(());
    }
    let ImageInfo { kind, format, .. } = image;
    Err(error!(IMAGE_FORMAT_NOT_SUPPORTED, "the device has no {kind} in {format}")
        .with_cure("choose from the context's image formats"))
}

pub(super) fn check_sampler(devices: &[DeviceInfo], sampler: SamplerInfo) -> Result<()> {
    let SamplerInfo { normalized, addressing, filter } = sampler;
    check_support(devices)?;
    ensure!(addressing.name().is_some(), INVALID_VALUE, "{addressing} is no addressing mode");
    ensure!(filter.name().is_some(), INVALID_VALUE, "{filter} is no filter");
    let repeats = matches!(addressing, Addressing::REPEAT | Addressing::MIRRORED_REPEAT);
    ensure!(normalized || !repeats, INVALID_VALUE, "{addressing} needs normalized coordinates");
    Ok(())
}
