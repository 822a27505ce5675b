//! Admits one thread at a time to a command that neither blocks nor makes an object, for a single
//! atomic exchange. The others are not kept waiting, but take the ordinary way.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::shared::PAUSE;
use crate::backend::{Handle, QueueId};

/// The bits that stand for the queue of the call under way, if any. The others count the calls.
const QUEUE: u64 = u32::MAX as u64;

fn bits(queue: QueueId) -> u64 {
    queue.serial() % (1 << 31) + 1
}

#[derive(Default)]
pub(super) struct ExpressLane(AtomicU64);

impl ExpressLane {
    #[inline]
    pub(super) fn enter(&self, queue: QueueId) -> Option<Express<'_>> {
        let free = Some(self.0.load(Relaxed)).filter(|state| state & QUEUE == 0)?;
        self.0.compare_exchange(free, free | bits(queue), SeqCst, Relaxed).ok()?;
        Some(Express { lane: self, next: free.wrapping_add(QUEUE + 1) })
    }

    pub(super) fn is_free(&self) -> bool {
        self.0.load(SeqCst) & QUEUE == 0
    }

    /// Blocks until the call that is now under way on this queue, if any, has returned.
    pub(super) fn outwait(&self, queue: QueueId) {
        let state = self.0.load(SeqCst);
        while state & QUEUE == bits(queue) && self.0.load(SeqCst) == state {
            std::thread::sleep(PAUSE);
        }
    }
}

/// An express call that is under way.
pub(super) struct Express<'a> {
    lane: &'a ExpressLane,
    next: u64,
}

impl Drop for Express<'_> {
    #[inline]
    fn drop(&mut self) {
        self.lane.0.store(self.next, Release);
    }
}
