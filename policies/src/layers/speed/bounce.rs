//! Reads a little into ordinary memory by way of pinned memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use cladding_core::backend::{
    Area, Backend, Command, EventId, HostMemory, Layer, Submission, Target,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use super::pinned::PinnedRanges;

/// Past this size the driver wins, since it copies one part while the next arrives.
const MOST_BYTES: usize = 1 << 20;
/// About as many reads repay the pinning.
const WARM_UP_READS: usize = 64;

/// `bounce-reads`: a blocking read of up to 1 MiB from a buffer lands in pinned memory, and is
/// copied from there. It starts with a context's 65th such read, and pins 1 MiB for each thread
/// that reads at the same time.
pub fn bounce_reads() -> Policy {
    Policy::new("bounce-reads", |_| Bounce::default()).at(Place::Memory).allowing_repeats()
}

#[derive(Default)]
struct Bounce {
    idle: Mutex<Vec<Box<dyn HostMemory>>>,
    pinned: PinnedRanges,
    /// The reads that found no idle chunk.
    misses: AtomicUsize,
}

impl Bounce {
    /// Memory that cannot be pinned now is asked for again after another warm-up.
    fn chunk(&self, next: &dyn Backend) -> Option<Box<dyn HostMemory>> {
        let idle = self.idle.lock().pop();
        idle.or_else(|| {
            let is_due = self.misses.fetch_add(1, Ordering::Relaxed) >= WARM_UP_READS;
            let pinned = is_due.then(|| next.allocate_host(MOST_BYTES))?;
            pinned.inspect_err(|_| self.misses.store(0, Ordering::Relaxed)).ok()
        })
    }
}

impl Layer for Bounce {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        if let Command::Read { from, to: Target::Slice(ref mut target), pitch } = submission.command
            && let Area::Span { bytes: bytes @ ..=MOST_BYTES, .. } = from.area
            && let Some(target) = target.get_mut(..bytes)
            && !self.pinned.contain(target)
            && let Some(mut chunk) = self.chunk(next)
            && let Some(landing) = chunk.bytes_mut().and_then(|chunk| chunk.get_mut(..bytes))
        {
            let command = Command::Read { from, to: Target::Slice(landing), pitch };
            let read = next.enqueue(Submission { command, ..submission });
            let read = read.inspect(|_| target.copy_from_slice(landing));
            self.idle.lock().push(chunk);
            return read;
        }
        next.enqueue(submission)
    }

    fn allocate_host(&self, next: &dyn Backend, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(self.pinned.list(next.allocate_host(bytes)?))
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let idle = std::mem::take(&mut *self.idle.lock());
        drop(idle);
        next.close()
    }
}
