//! The host's side of a transfer: rows behind a pointer.

use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use cladding_core::Result;
use cladding_core::backend::{Block, Pitch};
use cladding_opencl_c::run::Memory;

/// The stretches of consecutive bytes in a block.
pub(super) fn runs(block: Block) -> impl Iterator<Item = Range<usize>> {
    let hull = block.hull();
    let is_solid = hull.len() == block.bytes();
    let rows = (!is_solid).then(|| block.rows()).into_iter().flatten();
    (is_solid && !hull.is_empty()).then_some(hull).into_iter().chain(rows)
}

/// Walks two blocks of one size in step, giving each stretch of `a` and where it lies in `b`.
pub(super) fn pair_runs(a: Block, b: Block, mut visit: impl FnMut(Range<usize>, usize)) {
    let (mut others, mut other) = (runs(b), 0..0);
    for mut run in runs(a) {
        while !run.is_empty() {
            if other.is_empty() {
                let Some(next) = others.next() else { return };
                other = next;
            }
            let bytes = run.len().min(other.len());
            visit(run.start..run.start + bytes, other.start);
            run.start += bytes;
            other.start += bytes;
        }
    }
}

/// Rows of host memory, which were found to lie within its bounds.
///
/// It does not keep the memory alive. Each unsafe method needs the rows to be valid, and not in
/// use by anything else that writes.
#[derive(Clone, Copy)]
pub(super) struct HostRows {
    memory: NonNull<[u8]>,
    block: Block,
}

// SAFETY: this is an address, and those who lend the memory allow its use on any thread.
unsafe impl Send for HostRows {}
// SAFETY: as above.
unsafe impl Sync for HostRows {}

impl HostRows {
    /// Rows of the size of `like`, laid out by `pitch` from the start of `memory`.
    pub(super) fn new(memory: NonNull<[u8]>, like: Block, pitch: Pitch) -> Result<Self> {
        let block = like.on_host(pitch, memory.len())?;
        Ok(Self { memory, block })
    }

    /// Rows of the size of `like` in the same memory and layout, from byte `start` on.
    pub(super) fn part(&self, start: usize, like: Block) -> Result<Self> {
        let start = start.min(self.memory.len());
        // SAFETY: the offset is within the memory, or at its end.
        let first = unsafe { self.memory.cast::<u8>().add(start) };
        let rest = NonNull::slice_from_raw_parts(first, self.memory.len() - start);
        let is_one_row = like.size()[1..] == [1, 1];
        let pitch = if is_one_row { Pitch::TIGHT } else { self.pitch() };
        Self::new(rest, like, pitch)
    }

    pub(super) fn pitch(&self) -> Pitch {
        self.block.pitch()
    }

    /// From the first byte to the last.
    pub(super) fn as_ptr(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.memory.cast(), self.block.hull().end)
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        let start = self.memory.addr().get();
        start..start + self.block.hull().end
    }

    /// Copies the rows to `block` of `memory`.
    pub(super) unsafe fn send(&self, memory: &Memory, block: Block) {
        pair_runs(self.block, block, |run, at| {
            // SAFETY: the caller vouches for the rows.
            memory.write(at, unsafe { self.run(run) })
        });
    }

    /// Fills the rows, which must be writable, from `block` of `memory`.
    pub(super) unsafe fn receive(&self, memory: &Memory, block: Block) {
        pair_runs(self.block, block, |run, at| {
            // SAFETY: the run is within the rows, for which the caller vouches.
            let bytes = unsafe {
                slice::from_raw_parts_mut(self.memory.cast().add(run.start).as_ptr(), run.len())
            };
            memory.read(at, bytes);
        });
    }

    /// A copy of the rows, without their gaps.
    pub(super) unsafe fn snapshot(&self) -> Vec<u8> {
        let mut copy = Vec::with_capacity(self.block.bytes());
        // SAFETY: the caller vouches for the rows.
        runs(self.block).for_each(|run| copy.extend_from_slice(unsafe { self.run(run) }));
        copy
    }

    /// Whether the rows still hold what [`snapshot`](Self::snapshot) saw.
    pub(super) unsafe fn equals(&self, mut snapshot: &[u8]) -> bool {
        runs(self.block).all(|run| {
            // SAFETY: the caller vouches for the rows.
            snapshot.split_off(..run.len()) == Some(unsafe { self.run(run) })
        })
    }

    /// One of the [`runs`] of the rows, or a part of one.
    unsafe fn run(&self, run: Range<usize>) -> &[u8] {
        // SAFETY: the caller vouches for the rows, and `run` is within them.
        unsafe { slice::from_raw_parts(self.memory.cast().add(run.start).as_ptr(), run.len()) }
    }
}
