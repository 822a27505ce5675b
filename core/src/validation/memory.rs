//! Checks on new buffers and sub-buffers.

use super::image;
use super::state::State;
use crate::backend::{Area, Contents, MemoryFlags, MemoryInfo, NewMemory, Shape};
use crate::info::DeviceInfo;
use crate::{Result, ensure};

pub(super) fn check(state: &State, devices: &[DeviceInfo], new: &NewMemory<'_>) -> Result<()> {
    check_flags(new)?;
    let parent = new.info.parent().map(|(id, _)| state.catalog.memory(id).map(|r| (id, r.info)));
    if let Some((id, parent)) = parent.transpose()? {
        check_view(devices, new, &parent).map_err(|error| state.blame(id, error))?;
    }
    match new.info.shape {
        Shape::Buffer { bytes } => check_size(devices, bytes)?,
        Shape::SubBuffer { .. } => {}
        Shape::Image(image) => image::check_new(devices, &image, new.info.bytes())?,
    }
    if let Some((available, pitch)) = new.contents.host() {
        if let Some(image) = new.info.image() {
            image::check_pitch(image, pitch)?;
        }
        Area::whole(&new.info).locate(&new.info)?.on_host(pitch, available)?;
    }
    Ok(())
}

pub(super) fn check_size(devices: &[DeviceInfo], bytes: usize) -> Result<()> {
    ensure!(bytes > 0, INVALID_BUFFER_SIZE, "a buffer cannot be empty");
    let limit = max_allocation(devices);
    ensure!(
        bytes as u64 <= limit,
        INVALID_BUFFER_SIZE,
        "{bytes} bytes exceed the largest allocation, {limit} bytes"
    );
    Ok(())
}

/// An object is legal if any one device of the context can hold it.
pub(super) fn max_allocation(devices: &[DeviceInfo]) -> u64 {
    devices.iter().map(|device| device.max_mem_alloc_bytes).max().unwrap_or(0)
}

fn check_flags(new: &NewMemory<'_>) -> Result<()> {
    let flags = new.info.flags;
    let known = MemoryFlags::all() - MemoryFlags::KERNEL_READ_AND_WRITE;
    ensure!(known.contains(flags), INVALID_VALUE, "{:?} is no flag of an object", flags - known);
    for group in [MemoryFlags::KERNEL_ACCESS, MemoryFlags::HOST_ACCESS] {
        let chosen = flags & group;
        ensure!(chosen.bits().count_ones() <= 1, INVALID_VALUE, "{chosen:?} exclude each other");
    }
    ensure!(
        !(flags.contains(MemoryFlags::ALLOC_HOST_PTR) && matches!(new.contents, Contents::Use(..))),
        INVALID_VALUE,
        "ALLOC_HOST_PTR excludes using the caller's memory"
    );
    Ok(())
}

/// Checks a sub-buffer or a buffer image against the buffer whose memory it shares.
fn check_view(devices: &[DeviceInfo], new: &NewMemory<'_>, parent: &MemoryInfo) -> Result<()> {
    ensure!(parent.image().is_none(), INVALID_MEM_OBJECT, "it is an image, not a buffer");
    ensure!(
        new.contents.host().is_none() && !new.info.flags.contains(MemoryFlags::ALLOC_HOST_PTR),
        INVALID_VALUE,
        "a view of a buffer cannot have host memory of its own"
    );
    new.info.flags.check_within(parent.flags)?;
    let Shape::SubBuffer { offset, bytes, .. } = new.info.shape else {
        let (needed, available) = (new.info.bytes(), parent.bytes());
        ensure!(
            needed <= available,
            INVALID_IMAGE_DESCRIPTOR,
            "the image needs {needed} bytes, and the buffer has {available}"
        );
        return Ok(());
    };
    ensure!(parent.parent().is_none(), INVALID_MEM_OBJECT, "a sub-buffer cannot be split again");
    ensure!(bytes > 0, INVALID_BUFFER_SIZE, "a sub-buffer cannot be empty");
    Area::Span { offset, bytes }.locate(parent)?;
    let loosest = devices.iter().min_by_key(|device| device.sub_buffer_align_bytes());
    loosest.map_or(Ok(()), |device| check_alignment(device, offset))
}

#[inline]
pub(super) fn check_alignment(device: &DeviceInfo, offset: usize) -> Result<()> {
    ensure!(
        offset == 0 || offset.is_multiple_of(device.sub_buffer_align_bytes()),
        MISALIGNED_SUB_BUFFER_OFFSET,
        "a sub-buffer starts at byte {offset}, which is no multiple of {} as {} needs",
        device.sub_buffer_align_bytes(),
        device.name.trim()
    );
    Ok(())
}
