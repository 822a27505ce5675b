//! Lets an in-order queue that has long met no conflict go without events.

use cladding_core::backend::{Access, QueueId};

use super::index::Ticket;
use super::ledger::Ledger;
use super::record::Record;

/// How many commands in a row make a queue quiet, and how many open tickets it may then have.
const QUIET_STREAK: usize = 256;
const MOST_OPEN: usize = 64;

impl Ledger {
    /// Counts a command that met no conflict, and says whether its queue is quiet: it has gone so
    /// long without one that events are not worth their cost.
    pub(super) fn count_calm(&mut self, id: QueueId) -> bool {
        self.queues.get_mut(&id).is_some_and(|queue| {
            queue.streak = queue.streak.saturating_add(1);
            queue.open.retain(|number| queue.records.contains_key(number));
            queue.in_order && queue.streak > QUIET_STREAK && queue.open.len() < MOST_OPEN
        })
    }

    /// Lets later commands of a quiet queue join a ticket, unless a conflict has come between.
    pub(super) fn leave_open(&mut self, ticket: Ticket) {
        if let Some(queue) =
            self.queues.get_mut(&ticket.queue).filter(|queue| queue.streak > QUIET_STREAK)
        {
            queue.open.push(ticket.number);
        }
    }

    /// Counts a command in with an open ticket that has the same accesses, if there is one. It can
    /// have no blocker, since whatever conflicted with that ticket would have closed it.
    pub(super) fn join_open(&mut self, id: QueueId, accesses: &[Access]) -> Option<Ticket> {
        let queue = self.queues.get_mut(&id)?;
        let parts = |access: &Access| (access.root, access.block, access.writes);
        let is_same =
            |record: &Record| record.accesses.iter().map(parts).eq(accesses.iter().map(parts));
        let number =
            *queue.open.iter().find(|number| queue.records.get(number).is_some_and(is_same))?;
        queue.records.get_mut(&number)?.calls.begin();
        Some(Ticket { queue: id, number })
    }

    /// Closes a queue's open tickets, and ends its streak.
    pub(super) fn disturb(&mut self, id: QueueId) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.streak = 0;
            queue.open.clear();
        }
    }
}
