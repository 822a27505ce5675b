//! Typed buffers and sub-buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::memory::{Memory, bytes_of, count_of};
use super::types::Type;
use super::view::span;
use super::{Context, View};
use crate::backend::{Area, Contents, MemoryFlags, MemoryId, MemoryInfo, Pitch, Shape, Site};
use crate::{Result, ensure};

/// An array of `T` in device memory. Clones are cheap and share the memory.
///
/// `T` is any [`Pod`] type: a number, one of the [vector types](crate::vector), or a `#[repr(C)]`
/// struct laid out like its OpenCL C twin. Lengths and offsets count elements. As in OpenCL,
/// a buffer cannot be empty.
///
/// To derive `Pod`, depend on `bytemuck` too: the code that its macro writes names that crate.
pub struct Buffer<T> {
    pub(super) memory: Arc<Memory>,
    pub(super) element: Type,
    marker: PhantomData<fn() -> T>,
}

impl Context {
    /// Creates a buffer whose contents are undefined.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer_with(len, MemoryFlags::empty())
    }

    /// [`buffer`](Self::buffer), with flags that restrict or place it.
    #[track_caller]
    pub fn buffer_with<T: Pod>(&self, len: usize, flags: MemoryFlags) -> Result<Buffer<T>> {
        let bytes = bytes_of::<T>(len).map_err(|error| error.during("create_memory"))?;
        self.create_buffer(bytes, flags, Contents::Undefined)
    }

    /// Creates a buffer that holds a copy of `data`.
    #[track_caller]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.upload_with(data, MemoryFlags::empty())
    }

    /// [`upload`](Self::upload), with flags that restrict or place the buffer.
    #[track_caller]
    pub fn upload_with<T: Pod>(&self, data: &[T], flags: MemoryFlags) -> Result<Buffer<T>> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        self.create_buffer(bytes.len(), flags, Contents::Copy(bytes, Pitch::TIGHT))
    }

    /// Creates a buffer, and enqueues a fill with zeros on the default queue.
    #[track_caller]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.buffer(len)?;
        // Words fill faster than bytes, and `T` itself need not be a legal pattern.
        match buffer.cast::<u32>() {
            Ok(words) => self.queue().fill(&words, 0)?,
            Err(_) => self.queue().fill(&buffer.cast::<u8>()?, 0)?,
        }
        Ok(buffer)
    }

    #[track_caller]
    fn create_buffer<T: Pod>(
        &self,
        bytes: usize,
        flags: MemoryFlags,
        contents: Contents<'_>,
    ) -> Result<Buffer<T>> {
        let info = MemoryInfo { shape: Shape::Buffer { bytes }, flags };
        Buffer::of(Memory::create(&self.shared, info, contents, None, Site::here())?)
    }
}

impl<T: Pod> Buffer<T> {
    pub(super) fn of(memory: Arc<Memory>) -> Result<Self> {
        ensure!(memory.info.image().is_none(), INVALID_MEM_OBJECT, "it is an image, not a buffer");
        count_of::<T>(memory.extent.len()).map_err(|error| error.on(&memory))?;
        Ok(Self { memory, element: Type::of::<T>(), marker: PhantomData })
    }

    /// The number of elements.
    #[expect(clippy::len_without_is_empty, reason = "OpenCL has no empty buffers")]
    pub fn len(&self) -> usize {
        self.size_bytes() / size_of::<T>()
    }

    /// The size in bytes.
    pub fn size_bytes(&self) -> usize {
        self.memory.extent.len()
    }

    /// Its flags, with those inherited from a parent.
    pub fn flags(&self) -> MemoryFlags {
        self.memory.info.flags
    }

    /// Its handle beneath the typed API.
    pub fn id(&self) -> MemoryId {
        self.memory.owned.id
    }

    /// Names the buffer in errors, findings and traces.
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        self.memory.owned.label(label);
        self
    }

    /// The same buffer as elements of another type, so that a `Buffer<f32>` can serve a `float4*`.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        Buffer::of(Arc::clone(&self.memory)).map_err(|error| error.during("cast"))
    }

    /// Some of its elements, for a transfer, fill or map. This costs nothing and needs no alignment.
    pub fn range(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        View::new(
            &self.memory,
            span::<T>(range, self.len()).map(|(offset, bytes)| Area::Span { offset, bytes }),
        )
    }

    /// A sub-buffer: some of its elements as a buffer of their own, which a kernel can take.
    ///
    /// It must start at a multiple of the device's
    /// [`sub_buffer_align_bytes`](crate::info::DeviceInfo::sub_buffer_align_bytes).
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.slice_with(range, MemoryFlags::empty())
    }

    /// [`slice`](Self::slice), with flags that restrict the sub-buffer further.
    #[track_caller]
    pub fn slice_with(&self, range: impl RangeBounds<usize>, flags: MemoryFlags) -> Result<Self> {
        let (memory, root) = (&self.memory, self.memory.root());
        let (offset, bytes) = span::<T>(range, self.len())
            .and_then(|(offset, bytes)| {
                Area::Span { offset, bytes }.locate(&memory.info)?;
                flags.check_within(memory.info.flags)?;
                Ok((memory.extent.start + offset, bytes))
            })
            .map_err(|error| error.during("create_memory").on(memory))?;
        // OpenCL has no nested sub-buffers, so a slice of a slice is cut from the root.
        let shape = Shape::SubBuffer { parent: root.owned.id, offset, bytes };
        let flags = flags.inheriting(memory.info.flags - MemoryFlags::ALLOC_HOST_PTR);
        let info = MemoryInfo { shape, flags };
        Self::of(Memory::create(
            &root.owned.shared,
            info,
            Contents::Undefined,
            Some(root),
            Site::here(),
        )?)
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self { memory: Arc::clone(&self.memory), ..*self }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({:?})", self.element, self.memory)
    }
}
