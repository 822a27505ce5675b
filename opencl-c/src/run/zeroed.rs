//! Zeroed allocations that cost nothing until they are touched.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// The host could not provide memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the host cannot allocate {bytes} bytes")]
pub struct OutOfMemory {
    /// The size that was asked for.
    pub bytes: usize,
}

/// The alignment of the largest OpenCL type, `long16`.
pub(super) const ALIGN: usize = 128;

/// Zero bytes at an address that never changes, aligned to [`ALIGN`].
#[derive(Debug)]
pub(super) struct Zeroed {
    allocation: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns plain bytes, and hands out only raw pointers to them.
unsafe impl Send for Zeroed {}
// SAFETY: as above.
unsafe impl Sync for Zeroed {}

impl Zeroed {
    pub(super) fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        // The allocator maps untouched zero pages only at its natural alignment; asked for more,
        // it writes every byte. So we align by hand.
        let layout = Layout::from_size_align(bytes.saturating_add(ALIGN), 1);
        let layout = layout.map_err(|_| OutOfMemory { bytes })?;
        // SAFETY: the layout's size is at least `ALIGN`.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        let allocation = allocation.ok_or(OutOfMemory { bytes })?;
        Ok(Self { allocation, layout })
    }

    pub(super) fn as_ptr(&self) -> *mut u8 {
        let start = self.allocation.as_ptr();
        start.wrapping_add(start.addr().wrapping_neg() % ALIGN)
    }
}

impl Drop for Zeroed {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) }
    }
}
