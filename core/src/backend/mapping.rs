//! Mappings: a memory object's bytes, made visible to the host.

use std::any::Any;
use std::ptr::NonNull;

use super::{Pitch, Region};

/// What the host will do with mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MapAccess {
    /// Read it.
    Read,
    /// Read and write it.
    Write,
    /// Write all of it, so the old contents need not be fetched.
    Overwrite,
}

impl MapAccess {
    /// Whether the host may write.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// What to map, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapRequest {
    /// A span of a buffer, or pixels of an image.
    pub region: Region,
    /// What the host will do.
    pub access: MapAccess,
    /// Whether the call returns only once the bytes are there.
    pub blocking: bool,
}

/// The result of a map. It cannot be copied, and an unmap consumes it, so whoever holds one knows
/// that its memory is still mapped.
#[derive(Debug)]
pub struct Mapping {
    request: MapRequest,
    memory: NonNull<[u8]>,
    pitch: Pitch,
    keep: Box<dyn Any + Send + Sync>,
}

// SAFETY: mapped memory may be used from any thread, and this hands out only its address.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Records a map that a backend has enqueued.
    ///
    /// # Safety
    ///
    /// `memory` must hold the requested region, laid out by `pitch`, and be readable and writable
    /// as the request says. It must stay so while `keep` lives, even if the memory object is
    /// released or the backend closed, unless an unmap consumes this value.
    pub unsafe fn new(
        request: MapRequest,
        memory: NonNull<[u8]>,
        pitch: Pitch,
        keep: Box<dyn Any + Send + Sync>,
    ) -> Self {
        Self { request, memory, pitch, keep }
    }

    /// What was mapped.
    pub fn request(&self) -> MapRequest {
        self.request
    }

    /// The mapped memory, from the region's first byte to its last.
    pub fn as_ptr(&self) -> NonNull<[u8]> {
        self.memory
    }

    /// The layout of mapped pixels. The layers of a 1D array count as rows.
    pub fn pitch(&self) -> Pitch {
        self.pitch
    }

    /// What the backend attached, by which it recognises the mapping at the unmap.
    pub fn keep<T: Any>(&self) -> Option<&T> {
        self.keep.downcast_ref()
    }
}
