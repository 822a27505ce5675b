//! Images: their creation, their formats, and the layout of their host memory.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem;

use cladding_core::backend::{
    Area, Block, ChannelOrder, ChannelType, Contents, HostMemory, ImageFormat, ImageInfo,
    ImageKind, MemoryFlags, MemoryInfo, Pitch,
};
use cladding_core::{Result, ensure, error};
use opencl3::types::{cl_image_desc, cl_image_format};

use crate::call::{V1_2, call, fetch, require};
use crate::context::Context;
use crate::handle::{ClMemory, Owned, own};
use crate::memory::host_arguments;
use crate::realign::Detour;

/// Creates an image. `buffer` must be null, or a live buffer that is large enough.
pub(crate) unsafe fn create(
    context: &Context,
    info: &MemoryInfo,
    image: ImageInfo,
    contents: Contents<'_>,
    buffer: *mut c_void,
) -> Result<Owned<ClMemory>> {
    let mut description = describe(image)?;
    ensure!(
        image.format.pixel_bytes() > 0,
        INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "there is no format {}",
        image.format
    );
    let pixels = Area::whole(info).locate(info)?;
    let (packed, detour);
    let mut contents = contents;
    match contents {
        Contents::Undefined | Contents::Leftover(_) => {}
        // Drivers may read the padding after the last row, which the slice need not have.
        Contents::Copy(bytes, pitch) => {
            packed = pack(bytes, pixels.on_host(pitch, bytes.len())?);
            detour = Detour::around(&packed, info);
            contents = Contents::Copy(detour.as_ref().map_or(&packed, Detour::bytes), Pitch::TIGHT);
        }
        Contents::Use(memory, pitch) => {
            let available = memory.as_ptr().len();
            let pitch = pixels.on_host(pitch, available)?.pitch();
            Block::span(0, pitch.slice.saturating_mul(image.size[2]))?
                .on_host(Pitch::TIGHT, available)?;
            let pitch = host_pitch(info, pitch);
            (description.image_row_pitch, description.image_slice_pitch) = (pitch.row, pitch.slice);
        }
    }
    description.buffer = buffer;
    let mut format = cl_image_format {
        image_channel_order: image.format.order.0,
        image_channel_data_type: image.format.channel.0,
    };
    let ((flags, host), handle) = (host_arguments(info.flags, contents)?, context.handle()?);
    let (raw, format, [width, height, depth]) = (handle.raw(), &raw mut format, image.size);
    let (row, slice) = (description.image_row_pitch, description.image_slice_pitch);
    // SAFETY: the context is live, its version has the function, and any host memory holds the
    // image at these pitches, is aligned for its pixels, and lasts as its flag needs.
    unsafe {
        match image.kind {
            ImageKind::IMAGE2D if context.version < V1_2 => {
                own!(clCreateImage2D(raw, flags, format, width, height, row, host))
            }
            ImageKind::IMAGE3D if context.version < V1_2 => {
                own!(clCreateImage3D(raw, flags, format, width, height, depth, row, slice, host))
            }
            _ => require(context.version, V1_2, "clCreateImage").and_then(|()| {
                own!(clCreateImage(raw, flags, format, &raw const description, host))
            }),
        }
    }
}

/// Bounds are checked against `image.size`, so the driver must make an image of exactly that size.
fn describe(image: ImageInfo) -> Result<cl_image_desc> {
    ensure!(
        !image.size.contains(&0),
        INVALID_IMAGE_DESCRIPTOR,
        "an image cannot measure {:?}",
        image.size
    );
    let (height, depth, layers) = match (image.kind, image.size) {
        (ImageKind::IMAGE1D | ImageKind::IMAGE1D_BUFFER, [_, 1, 1]) => (0, 0, 0),
        (ImageKind::IMAGE1D_ARRAY, [_, layers, 1]) => (0, 0, layers),
        (ImageKind::IMAGE2D, [_, height, 1]) => (height, 0, 0),
        (ImageKind::IMAGE2D_ARRAY, [_, height, layers]) => (height, 0, layers),
        (ImageKind::IMAGE3D, [_, height, depth]) => (height, depth, 0),
        (kind, size) => {
            return Err(error!(INVALID_IMAGE_DESCRIPTOR, "a {kind} cannot measure {size:?}"));
        }
    };
    ensure!(
        image.buffer.is_some() == (image.kind == ImageKind::IMAGE1D_BUFFER),
        INVALID_IMAGE_DESCRIPTOR,
        "a buffer goes with a {}, and with no other image",
        ImageKind::IMAGE1D_BUFFER
    );
    Ok(cl_image_desc {
        image_type: image.kind.0,
        image_width: image.size[0],
        image_height: height,
        image_depth: depth,
        image_array_size: layers,
        // SAFETY: the other fields are numbers and a pointer.
        ..unsafe { mem::zeroed() }
    })
}

/// The rows of a block, with no gaps between them.
fn pack(bytes: &[u8], rows: Block) -> Cow<'_, [u8]> {
    if rows.hull().len() == rows.bytes() {
        return bytes.into();
    }
    rows.rows().map(|row| &bytes[row]).collect::<Vec<_>>().concat().into()
}

pub(crate) fn formats(
    context: &Context,
    kind: ImageKind,
    flags: MemoryFlags,
) -> Result<Vec<ImageFormat>> {
    ensure!(kind.type_name().is_some(), INVALID_VALUE, "{kind} is no kind of image");
    // Only the kernel's access decides, and some drivers refuse to assume the default.
    let access = MemoryFlags::READ_WRITE
        | MemoryFlags::READ_ONLY
        | MemoryFlags::WRITE_ONLY
        | MemoryFlags::KERNEL_READ_AND_WRITE;
    let flags = if flags.intersects(access) { flags & access } else { MemoryFlags::READ_WRITE };
    let context = context.handle()?;
    // SAFETY: the context is live, and a `cl_image_format` is two `cl_uint`s.
    let formats = fetch([0_u32; 2], |capacity, list, count| unsafe {
        call!(clGetSupportedImageFormats(
            context.raw(),
            flags.bits(),
            kind.0,
            capacity,
            list.cast(),
            count
        ))
    })?;
    Ok(formats.into_iter().map(format).collect())
}

pub(crate) fn format([order, channel]: [u32; 2]) -> ImageFormat {
    ImageFormat::new(ChannelOrder(order), ChannelType(channel))
}

/// A layout of host memory as the image functions take it: they want no slice pitch for a flat
/// image, and count the layers of a 1D array as slices.
pub(crate) fn host_pitch(info: &MemoryInfo, pitch: Pitch) -> Pitch {
    match info.image().map(|image| image.kind) {
        Some(ImageKind::IMAGE3D | ImageKind::IMAGE2D_ARRAY) => pitch,
        Some(ImageKind::IMAGE1D_ARRAY) => Pitch { slice: pitch.row, ..pitch },
        _ => Pitch { slice: 0, ..pitch },
    }
}
