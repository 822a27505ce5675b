//! Memory objects: buffers, sub-buffers, and what images share with them.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cladding_core::backend::{
    Area, Block, Contents, MemoryFlags, MemoryInfo, NewMemory, Pitch, Shape,
};
use cladding_core::{Result, ensure};
use opencl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};

use crate::call::{V1_1, require};
use crate::context::Context;
use crate::handle::{ClMemory, Owned, own};
use crate::image;
use crate::mapping::Storage;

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
                image::create(context, &info, image, contents, parent_handle)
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
}

/// The flags and the host pointer for a new object. Only `contents` decides how that is used.
pub(crate) fn host_arguments(
    flags: MemoryFlags,
    contents: Contents<'_>,
) -> Result<(u64, *mut c_void)> {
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
