//! What the ledger knows of one ticket, and of one queue.

use std::thread::{self, ThreadId};

use cladding_core::backend::{EventId, HandleMap};

use super::ledger::Accesses;
use crate::gates::in_callback;

thread_local!(static THREAD: ThreadId = thread::current().id());

/// The calls that are passing a ticket's commands to the driver.
#[derive(Clone, Copy, Default)]
pub(super) struct Calls {
    pub(super) begun: u64,
    pub(super) returned: u64,
    thread: Option<ThreadId>,
}

impl Calls {
    #[inline]
    pub(super) fn begin(&mut self) {
        self.begun += 1;
        self.thread = Some(THREAD.with(|id| *id));
    }

    pub(super) fn under_way(&self) -> bool {
        self.begun > self.returned
    }

    /// Whether this thread is inside a callback that the latest of them has led to.
    pub(super) fn are_mine(&self) -> bool {
        in_callback() && THREAD.with(|id| self.thread == Some(*id))
    }
}

/// What is known of a [`Ticket`](super::index::Ticket).
pub(super) struct Record {
    pub(super) accesses: Accesses,
    pub(super) calls: Calls,
    /// The clock when its last call returned. Tickets with greater numbers are behind it.
    pub(super) settled: u64,
    /// An event that ends no earlier than its commands. We own one reference.
    pub(super) event: Option<EventId>,
    pub(super) flushed: bool,
}

impl Record {
    /// Whether its commands had reached the driver before the ticket of this number was issued.
    pub(super) fn precedes(&self, number: u64) -> bool {
        !self.calls.under_way() && self.settled < number
    }
}

/// A queue and its records.
pub(super) struct Queue {
    pub(super) in_order: bool,
    pub(super) released: bool,
    pub(super) records: HandleMap<u64, Record>,
    /// Whether a record may have come to rest without an event.
    pub(super) lacks_event: bool,
    /// How many commands in a row have met no conflict.
    pub(super) streak: usize,
    /// The records, without events, that a command with the same accesses may join.
    pub(super) open: Vec<u64>,
}
