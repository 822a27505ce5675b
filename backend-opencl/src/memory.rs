//! Buffers, sub-buffers, images and samplers.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;
use std::{mem, ptr};

use cladding_core::backend::{
    Area, Block, ChannelOrder, ChannelType, Contents, HostMemory, ImageFormat, ImageInfo,
    ImageKind, MemoryFlags, MemoryInfo, NewMemory, Pitch, SamplerInfo, Shape,
};
use cladding_core::{Result, ensure, error};
use opencl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};
use opencl3::types::{cl_image_desc, cl_image_format};

use crate::call::{V1_1, V1_2, V2_0, call, fetch, require};
use crate::context::Context;
use crate::handle::{ClMemory, ClSampler, Owned, own};
use crate::mapping::Storage;
use crate::realign::Detour;

/// Extensions use these flags to make the driver read the host pointer as a structure of theirs.
const REINTERPRETING_FLAGS: u64 = 0xF << 28;

pub(crate) struct Memory {
    pub(crate) handle: Owned<ClMemory>,
    pub(crate) info: MemoryInfo,
    /// The allocation, which parents and their sub-buffers share.
    pub(crate) storage: Arc<Storage>,
    /// Where it starts in the allocation.
    pub(crate) offset: usize,
}

impl Memory {
    pub(crate) fn new(
        context: &Context,
        NewMemory { mut info, contents, .. }: NewMemory<'_>,
    ) -> Result<Self> {
        if let Contents::Leftover(spent) = contents
            && let Some(memory) = context.memory(spent)?.hand_over(info)
        {
            return memory;
        }
        let parent = info.parent().map(|(parent, offset)| {
            let parent = context.memory(parent)?;
            Area::Span { offset, bytes: info.bytes() }.locate(&parent.info)?;
            ensure!(
                contents.host().is_none(),
                INVALID_VALUE,
                "it shares a buffer's memory, and so takes no contents"
            );
            Ok((parent, offset))
        });
        let parent = parent.transpose()?;
        let parent_handle =
            parent.as_ref().map_or(ptr::null_mut(), |(parent, _)| parent.handle.raw());
        let handle = match info.shape {
            Shape::Buffer { bytes } => buffer(context, bytes, info.flags, contents),
            Shape::SubBuffer { offset, bytes, .. } => {
                require(context.version, V1_1, "clCreateSubBuffer")?;
                ensure!(bytes > 0, INVALID_BUFFER_SIZE, "a sub-buffer cannot be empty");
                let (flags, _) = host_arguments(info.flags, contents)?;
                let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, [offset, bytes]);
                // SAFETY: the parent is a live buffer, and a `cl_buffer_region` is two sizes.
                unsafe {
                    own!(clCreateSubBuffer(parent_handle, flags, kind, region.as_ptr().cast()))
                }
            }
            // SAFETY: `parent` keeps the buffer alive, and it holds the image's bytes.
            Shape::Image(image) => unsafe {
                self::image(context, &info, image, contents, parent_handle)
            },
        }?;
        let (storage, offset) = match parent {
            Some((parent, offset)) => {
                info.flags = info.flags.inheriting(parent.info.flags);
                (Arc::clone(&parent.storage), parent.offset + offset)
            }
            None => (Storage::new(handle.raw()), 0),
        };
        Ok(Self { handle, info, storage, offset })
    }

    /// The same allocation as a new buffer, if it is just what `info` asks for.
    fn hand_over(&self, info: MemoryInfo) -> Option<Result<Self>> {
        (self.info == info && matches!(info.shape, Shape::Buffer { .. })).then(|| {
            Ok(Self {
                // SAFETY: the handle is live, and a buffer's.
                handle: unsafe { Owned::retain(self.handle.raw()) }?,
                storage: Arc::clone(&self.storage),
                ..*self
            })
        })
    }

    /// The bytes of an area in the allocation. Fails unless a command may use them now.
    #[inline]
    pub(crate) fn access(&self, area: Area, writes: bool) -> Result<Block> {
        let block = area.locate(&self.info)?.shifted(self.offset);
        self.storage.check(&block, writes)?;
        Ok(block)
    }

    /// A layout of host memory as the image functions take it: they want no slice pitch for a flat
    /// image, and count the layers of a 1D array as slices.
    pub(crate) fn image_pitch(info: &MemoryInfo, pitch: Pitch) -> Pitch {
        match info.image().map(|image| image.kind) {
            Some(ImageKind::IMAGE3D | ImageKind::IMAGE2D_ARRAY) => pitch,
            Some(ImageKind::IMAGE1D_ARRAY) => Pitch { slice: pitch.row, ..pitch },
            _ => Pitch { slice: 0, ..pitch },
        }
    }
}

/// The flags and the host pointer for a new object. Only `contents` decides how that is used.
fn host_arguments(flags: MemoryFlags, contents: Contents<'_>) -> Result<(u64, *mut c_void)> {
    let flags = flags.bits() & !(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    let (usage, pointer) = match contents {
        Contents::Undefined | Contents::Leftover(_) => return Ok((flags, ptr::null_mut())),
        Contents::Copy(bytes, _) => (CL_MEM_COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast()),
        Contents::Use(memory, _) => (CL_MEM_USE_HOST_PTR, memory.as_ptr().as_ptr().cast()),
    };
    ensure!(
        flags & REINTERPRETING_FLAGS == 0,
        INVALID_VALUE,
        "the flags {flags:#x} do not go with host memory"
    );
    Ok((flags | usage, pointer))
}

fn buffer(
    context: &Context,
    bytes: usize,
    flags: MemoryFlags,
    contents: Contents<'_>,
) -> Result<Owned<ClMemory>> {
    ensure!(bytes > 0, INVALID_BUFFER_SIZE, "a buffer cannot be empty");
    // Drivers round the size up, which must not wrap around.
    ensure!(
        isize::try_from(bytes).is_ok(),
        INVALID_BUFFER_SIZE,
        "no buffer can hold {bytes} bytes"
    );
    if let Some((available, _)) = contents.host() {
        Block::span(0, bytes)?.on_host(Pitch::TIGHT, available)?;
    }
    let ((flags, host), context) = (host_arguments(flags, contents)?, context.handle()?);
    // SAFETY: the context is live, and any host memory is long enough and lasts as its flag needs.
    unsafe { own!(clCreateBuffer(context.raw(), flags, bytes, host)) }
}

/// Creates an image. `buffer` must be null, or a live buffer that is large enough.
unsafe fn image(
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
            let pitch = Memory::image_pitch(info, pitch);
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

pub(crate) fn image_formats(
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
    Ok(formats.into_iter().map(image_format).collect())
}

pub(crate) fn image_format([order, channel]: [u32; 2]) -> ImageFormat {
    ImageFormat::new(ChannelOrder(order), ChannelType(channel))
}

pub(crate) fn sampler(context: &Context, info: SamplerInfo) -> Result<Owned<ClSampler>> {
    use cl3::sampler::{
        CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE, CL_SAMPLER_NORMALIZED_COORDS,
    };
    let (normalized, addressing, filter) =
        (info.normalized.into(), info.addressing.0, info.filter.0);
    let properties = [
        CL_SAMPLER_NORMALIZED_COORDS,
        normalized,
        CL_SAMPLER_ADDRESSING_MODE,
        addressing,
        CL_SAMPLER_FILTER_MODE,
        filter,
        0,
    ];
    let (properties, handle) = (properties.map(u64::from), context.handle()?);
    // SAFETY: the context is live, the list is terminated, and the version has the function.
    unsafe {
        if context.version >= V2_0 {
            own!(clCreateSamplerWithProperties(handle.raw(), properties.as_ptr()))
        } else {
            own!(clCreateSampler(handle.raw(), normalized, addressing, filter))
        }
    }
}
