//! Pinned host memory, made by mapping a buffer that the driver keeps on the host.

use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use cladding_core::Result;
use cladding_core::backend::{Area, HostMemory, MapAccess, MemoryFlags, NewMemory};

use crate::context::Context;
use crate::mapping::Mapped;
use crate::memory::Memory;
use crate::queue::Slot;

/// Host memory that the driver allocated, and so can reach without a copy.
pub(crate) struct Pinned {
    mapped: Arc<Mapped>,
    context: Weak<Context>,
    start: usize,
    bytes: usize,
}

impl Pinned {
    const ALIGNMENT: usize = 128;

    pub(crate) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut new = NewMemory::buffer(bytes.saturating_add(Self::ALIGNMENT));
        new.info.flags = MemoryFlags::ALLOC_HOST_PTR;
        let (memory, queue) = (Arc::new(Memory::new(context, new)?), context.private_queue()?);
        let request = (Area::whole(&new.info), MapAccess::Write, true);
        let mapped =
            Mapped::new(&mut Slot::new(&queue, false), Arc::clone(&queue), memory, request)?;
        // SAFETY: those bytes are mapped for writing, and nobody else knows of them.
        unsafe { mapped.pointer().write_bytes(0, new.info.bytes()) };
        let start = mapped.pointer().addr().get().wrapping_neg() % Self::ALIGNMENT;
        Ok(Self { mapped: Arc::new(mapped), context: Arc::downgrade(context), start, bytes })
    }

    fn as_ptr(&self) -> NonNull<[u8]> {
        // SAFETY: the allocation is longer than `bytes` by more than `start`.
        NonNull::slice_from_raw_parts(unsafe { self.mapped.pointer().add(self.start) }, self.bytes)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Some(context) = self.context.upgrade() {
            context.dispose(self.mapped.clone());
        }
    }
}

impl HostMemory for Pinned {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, mapped while `self` lives, and reached only through it.
        unsafe { self.as_ptr().as_ref() }
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: as above, and the borrow is exclusive.
        Some(unsafe { self.as_ptr().as_mut() })
    }
}
