//! Reads, writes, copies, fills and migrations, each checked against the memory that it touches.

use std::ptr::NonNull;
use std::sync::Arc;

use cladding_core::backend::{Area, Block, Migration, Pitch};
use cladding_core::{Result, ensure, error};

use crate::call::{V1_1, V1_2, counted, require};
use crate::image;
use crate::memory::Memory;
use crate::queue::{Slot, enqueue};

/// The host's side of a read or a write.
pub(crate) struct Host {
    pub(crate) memory: NonNull<[u8]>,
    pub(crate) pitch: Pitch,
    pub(crate) is_target: bool,
    pub(crate) blocking: bool,
}

/// Enqueues a read or a write.
///
/// # Safety
///
/// The host memory must be valid, and writable if it is the target, until the command has ended.
/// For an image it must be aligned to a pixel.
pub(crate) unsafe fn with_host(
    slot: &mut Slot<'_>,
    memory: &Memory,
    area: Area,
    host: &Host,
) -> Result<()> {
    let block = memory.access(area, !host.is_target)?;
    let pitch = if matches!(area, Area::Span { .. }) { Pitch::TIGHT } else { host.pitch };
    let pitch = block.on_host(pitch, host.memory.len())?.pitch();
    let (raw, blocking, pointer) =
        (memory.handle.raw(), host.blocking.into(), host.memory.as_ptr().cast());
    macro_rules! either {
        ($read:ident, $write:ident, $($argument:expr),*) => {
            // SAFETY: the object is live and of the area's kind. The area lies within it and, at
            // this pitch, within the host memory that the caller vouches for.
            unsafe {
                if host.is_target {
                    enqueue!(slot, call $read(raw, blocking, $($argument,)* pointer))
                } else {
                    enqueue!(slot, call $write(raw, blocking, $($argument,)* pointer.cast_const()))
                }
            }
        };
    }
    match area {
        Area::Span { bytes: 0, .. } => slot.nothing(),
        Area::Span { offset, bytes } => {
            either!(clEnqueueReadBuffer, clEnqueueWriteBuffer, offset, bytes)
        }
        Area::Rect { origin, size, .. } => {
            require(slot.queue.version, V1_1, "a rectangular transfer")?;
            let (host_origin, Pitch { row, slice }) = ([0; 3], block.pitch());
            let (origin, host_origin, size) =
                (origin.as_ptr(), host_origin.as_ptr(), size.as_ptr());
            either!(
                clEnqueueReadBufferRect,
                clEnqueueWriteBufferRect,
                origin,
                host_origin,
                size,
                row,
                slice,
                pitch.row,
                pitch.slice
            )
        }
        Area::Pixels { origin, size } => {
            let Pitch { row, slice } = image::host_pitch(&memory.info, pitch);
            either!(
                clEnqueueReadImage,
                clEnqueueWriteImage,
                origin.as_ptr(),
                size.as_ptr(),
                row,
                slice
            )
        }
    }
}

pub(crate) fn copy(
    slot: &mut Slot<'_>,
    (from, source): (&Memory, Area),
    (to, target): (&Memory, Area),
) -> Result<()> {
    let (read, written) = (from.access(source, false)?, to.access(target, true)?);
    let format = |memory: &Memory| memory.info.image().map(|image| image.format);
    if let (Some(from), Some(to)) = (format(from), format(to)) {
        ensure!(
            from == to,
            IMAGE_FORMAT_MISMATCH,
            "the source is {from}, and the destination {to}"
        );
    }
    let is_alike = std::mem::discriminant(&source) == std::mem::discriminant(&target);
    let shape = |block: &Block| {
        if is_alike { block.size() } else { [block.bytes(), 1, 1] }
    };
    ensure!(
        shape(&read) == shape(&written),
        INVALID_VALUE,
        "the source measures {:?} bytes, and the destination {:?}",
        shape(&read),
        shape(&written)
    );
    ensure!(
        !(Arc::ptr_eq(&from.storage, &to.storage) && read.overlaps(&written)),
        MEM_COPY_OVERLAP,
        "source and destination overlap"
    );
    let (from, to) = (from.handle.raw(), to.handle.raw());
    // SAFETY: both objects are live and of their areas' kinds, and the areas lie within them, are
    // of one size and do not overlap.
    unsafe {
        match (source, target) {
            (Area::Span { bytes: 0, .. }, _) => slot.nothing(),
            (Area::Span { offset: a, bytes }, Area::Span { offset: b, .. }) => {
                enqueue!(slot, call clEnqueueCopyBuffer(from, to, a, b, bytes))
            }
            (Area::Rect { origin: a, size, .. }, Area::Rect { origin: b, .. }) => {
                require(slot.queue.version, V1_1, "clEnqueueCopyBufferRect")?;
                let (p, q) = (read.pitch(), written.pitch());
                let (a, b, size) = (a.as_ptr(), b.as_ptr(), size.as_ptr());
                enqueue!(slot, call clEnqueueCopyBufferRect(from, to, a, b, size, p.row, p.slice, q.row, q.slice))
            }
            (Area::Pixels { origin: a, size }, Area::Pixels { origin: b, .. }) => {
                enqueue!(slot, call clEnqueueCopyImage(from, to, a.as_ptr(), b.as_ptr(), size.as_ptr()))
            }
            (Area::Pixels { origin, size }, Area::Span { offset, .. }) => {
                enqueue!(slot, call clEnqueueCopyImageToBuffer(from, to, origin.as_ptr(), size.as_ptr(), offset))
            }
            (Area::Span { offset, .. }, Area::Pixels { origin, size }) => {
                enqueue!(slot, call clEnqueueCopyBufferToImage(from, to, offset, origin.as_ptr(), size.as_ptr()))
            }
            _ => Err(error!(
                INVALID_VALUE,
                "a rectangle of a buffer is copied only to or from another"
            )),
        }
    }
}

pub(crate) fn fill(slot: &mut Slot<'_>, memory: &Memory, area: Area, pattern: &[u8]) -> Result<()> {
    require(slot.queue.version, V1_2, "a fill")?;
    memory.access(area, true)?;
    let (raw, step) = (memory.handle.raw(), pattern.len());
    ensure!(
        step.is_power_of_two() && step <= 128,
        INVALID_VALUE,
        "the pattern has {step} bytes, which is no power of two up to 128"
    );
    // Drivers load the pattern as the vector type of its size.
    #[repr(align(128))]
    struct Aligned([u8; 128]);
    let mut aligned = Aligned([0; 128]);
    aligned.0[..step].copy_from_slice(pattern);
    let pattern = aligned.0.as_ptr().cast();
    match area {
        Area::Span { offset, bytes } if offset % step != 0 || bytes % step != 0 => Err(error!(
            INVALID_VALUE,
            "{bytes} bytes at offset {offset} are no whole number of patterns of {step} bytes"
        )),
        Area::Span { bytes: 0, .. } => slot.nothing(),
        // SAFETY: the span lies within a live buffer, and the driver copies the pattern at once.
        Area::Span { offset, bytes } => unsafe {
            enqueue!(slot, call clEnqueueFillBuffer(raw, pattern, step, offset, bytes))
        },
        Area::Pixels { origin, size } => {
            ensure!(step == 16, INVALID_VALUE, "a colour has 16 bytes, not {step}");
            // SAFETY: the pixels lie within a live image. The call has no blocking form and the
            // specification gives the colour no lifetime, so it is copied as a pattern is.
            unsafe {
                enqueue!(slot, call clEnqueueFillImage(raw, pattern, origin.as_ptr(), size.as_ptr()))
            }
        }
        Area::Rect { .. } => Err(error!(INVALID_VALUE, "a rectangle of a buffer cannot be filled")),
    }
}

pub(crate) fn migrate(
    slot: &mut Slot<'_>,
    objects: &[Arc<Memory>],
    migration: Migration,
) -> Result<()> {
    ensure!(!objects.is_empty(), INVALID_VALUE, "there is nothing to migrate");
    for memory in objects {
        memory.access(Area::whole(&memory.info), migration.contains(Migration::DISCARD))?;
    }
    if slot.queue.version < V1_2 {
        // The driver moves memory when it is needed: a migration only does so early.
        return slot.nothing();
    }
    let handles: Vec<_> = objects.iter().map(|memory| memory.handle.raw()).collect();
    let (count, handles) = counted(&handles);
    // SAFETY: the objects are live.
    unsafe { enqueue!(slot, call clEnqueueMigrateMemObjects(count, handles, migration.bits())) }
}
