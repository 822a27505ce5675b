//! What a memory object is made from.

use super::{ImageInfo, MemoryId, Pitch, Site, Unmanaged};
use crate::{Result, ensure};

bitflags::bitflags! {
    /// `cl_mem_flags`. With none set, kernels and the host may both read and write.
    ///
    /// The two flags that concern a host pointer are absent: backends derive them from
    /// [`Contents`], and ignore those bits here.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemoryFlags: u64 {
        /// Kernels read and write it.
        const READ_WRITE = 1;
        /// Kernels only write it.
        const WRITE_ONLY = 1 << 1;
        /// Kernels only read it.
        const READ_ONLY = 1 << 2;
        /// It lives in memory that the host reaches directly.
        const ALLOC_HOST_PTR = 1 << 4;
        /// The host only writes it.
        const HOST_WRITE_ONLY = 1 << 7;
        /// The host only reads it.
        const HOST_READ_ONLY = 1 << 8;
        /// The host neither reads nor writes it.
        const HOST_NO_ACCESS = 1 << 9;
        /// In a query for image formats: one kernel both reads and writes the image.
        const KERNEL_READ_AND_WRITE = 1 << 12;
    }
}

impl MemoryFlags {
    pub(crate) const KERNEL_ACCESS: Self =
        Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::READ_ONLY);
    pub(crate) const HOST_ACCESS: Self =
        Self::HOST_WRITE_ONLY.union(Self::HOST_READ_ONLY).union(Self::HOST_NO_ACCESS);

    /// Whether kernels may read.
    pub fn kernel_reads(self) -> bool {
        !self.contains(Self::WRITE_ONLY)
    }

    /// Whether kernels may write.
    pub fn kernel_writes(self) -> bool {
        !self.contains(Self::READ_ONLY)
    }

    /// Whether the host may read.
    pub fn host_reads(self) -> bool {
        !self.intersects(Self::HOST_WRITE_ONLY | Self::HOST_NO_ACCESS)
    }

    /// Whether the host may write.
    pub fn host_writes(self) -> bool {
        !self.intersects(Self::HOST_READ_ONLY | Self::HOST_NO_ACCESS)
    }

    /// Fails if these flags of a view allow more than those of the buffer beneath it.
    pub(crate) fn check_within(self, parent: Self) -> Result<()> {
        let own = self.inheriting(parent);
        let rights = [Self::kernel_reads, Self::kernel_writes, Self::host_reads, Self::host_writes];
        ensure!(
            rights.iter().all(|may| may(parent) || !may(own)),
            INVALID_VALUE,
            "{own:?} allows more than the buffer's {parent:?}"
        );
        Ok(())
    }

    /// These flags, with whatever they leave open taken from a parent's.
    #[must_use]
    pub fn inheriting(self, parent: Self) -> Self {
        [Self::KERNEL_ACCESS, Self::HOST_ACCESS, Self::ALLOC_HOST_PTR]
            .into_iter()
            .filter(|group| !self.intersects(*group))
            .fold(self, |flags, group| flags | (parent & group))
    }
}

/// The kind and size of a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A buffer with memory of its own.
    Buffer {
        /// Its size.
        bytes: usize,
    },
    /// A part of a buffer.
    SubBuffer {
        /// The buffer, which is no sub-buffer itself.
        parent: MemoryId,
        /// Where the part starts, in bytes.
        offset: usize,
        /// Its size.
        bytes: usize,
    },
    /// An image.
    Image(ImageInfo),
}

impl Shape {
    /// What messages call such an object.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Buffer { .. } => "buffer",
            Self::SubBuffer { .. } => "sub-buffer",
            Self::Image(_) => "image",
        }
    }
}

/// The lasting facts about a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryInfo {
    /// Its kind and size.
    pub shape: Shape,
    /// Who may read and write it.
    pub flags: MemoryFlags,
}

impl MemoryInfo {
    /// Its size, with an image's pixels tightly packed; `usize::MAX` if that overflows.
    #[inline]
    pub fn bytes(&self) -> usize {
        match self.shape {
            Shape::Buffer { bytes } | Shape::SubBuffer { bytes, .. } => bytes,
            Shape::Image(ref image) => image.bytes(),
        }
    }

    /// The buffer whose memory it shares, and the offset in that.
    pub fn parent(&self) -> Option<(MemoryId, usize)> {
        match self.shape {
            Shape::Buffer { .. } => None,
            Shape::SubBuffer { parent, offset, .. } => Some((parent, offset)),
            Shape::Image(image) => Some((image.buffer?, 0)),
        }
    }

    /// Its description as an image, if it is one.
    pub fn image(&self) -> Option<&ImageInfo> {
        match &self.shape {
            Shape::Image(image) => Some(image),
            _ => None,
        }
    }
}

/// What a new memory object starts with. The [`Pitch`] concerns images only.
#[derive(Clone, Copy, Debug)]
pub enum Contents<'a> {
    /// Nothing in particular.
    Undefined,
    /// A copy of these bytes (`CL_MEM_COPY_HOST_PTR`).
    Copy(&'a [u8], Pitch),
    /// The caller's memory, for as long as the object lives (`CL_MEM_USE_HOST_PTR`).
    Use(Unmanaged<'a>, Pitch),
    /// Nothing in particular, with an offer: a buffer of the same size and flags that nothing uses,
    /// and that the caller releases next. A backend may take over its memory instead of allocating.
    Leftover(MemoryId),
}

impl Contents<'_> {
    /// The size and layout of the host memory, if there is any.
    pub fn host(&self) -> Option<(usize, Pitch)> {
        match self {
            Self::Undefined | Self::Leftover(_) => None,
            Self::Copy(bytes, pitch) => Some((bytes.len(), *pitch)),
            Self::Use(memory, pitch) => Some((memory.as_ptr().len(), *pitch)),
        }
    }
}

/// A request for a memory object.
#[derive(Clone, Copy, Debug)]
pub struct NewMemory<'a> {
    /// What to make.
    pub info: MemoryInfo,
    /// What it starts with.
    pub contents: Contents<'a>,
    /// Who asks.
    pub site: Site,
}

impl NewMemory<'_> {
    /// A request for a plain buffer with undefined contents.
    #[track_caller]
    pub fn buffer(bytes: usize) -> Self {
        Self {
            info: MemoryInfo { shape: Shape::Buffer { bytes }, flags: MemoryFlags::empty() },
            contents: Contents::Undefined,
            site: Site::here(),
        }
    }
}
