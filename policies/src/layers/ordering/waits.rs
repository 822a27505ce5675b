//! Turns the conflicts in the ledger into a wait list, and finds out which commands have ended.

use std::time::{Duration, Instant};

use cladding_core::Result;
use cladding_core::backend::{Backend, EventId, QueueId, Site, Status, Submission};
use smallvec::SmallVec;

use super::Ordering;
use super::index::Ticket;
use super::ledger::{Accesses, Moment, SWEEP_INTERVAL, Tickets};

/// How long to wait for another thread's call, where that call may in turn be waiting for this
/// thread. By then its command is in the driver, so a marker behind it will do.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) type Events = SmallVec<[EventId; 8]>;

impl Ordering {
    /// Enters a command in the ledger. Returns its ticket, the moment before, and the events that
    /// it must wait for, which are flushed and pinned.
    pub(super) fn admit(
        &self,
        next: &dyn Backend,
        queue: QueueId,
        accesses: Accesses,
        site: Site,
    ) -> Result<(Ticket, Moment, Events)> {
        let mut ready = SmallVec::<[_; 8]>::new();
        // Preparing lets other threads and callbacks in, so the search is repeated until it finds
        // nothing new.
        loop {
            let mut ledger = self.ledger.lock();
            let with_event = |ticket| (ticket, ledger.peek(ticket).and_then(|record| record.event));
            let blockers: SmallVec<_> =
                ledger.blockers(queue, &accesses).into_iter().map(with_event).collect();
            let is_ready = |blocker: &(Ticket, Option<EventId>)| {
                blocker.1.is_some() && ready.binary_search(blocker).is_ok()
            };
            if blockers.iter().all(is_ready) {
                let events: Events = blockers.iter().filter_map(|blocker| blocker.1).collect();
                events.iter().for_each(|&event| ledger.pins.pin(event));
                let moment = ledger.now();
                return Ok((ledger.begin(queue, accesses), moment, events));
            }
            drop(ledger);
            for &(ticket, _) in blockers.iter().filter(|blocker| !is_ready(blocker)) {
                self.prepare(next, ticket, queue, site)?;
            }
            ready = blockers;
        }
    }

    /// Retires a ticket, or sees to it that it has an event which `waiter` can wait for.
    fn prepare(
        &self,
        next: &dyn Backend,
        ticket: Ticket,
        waiter: QueueId,
        site: Site,
    ) -> Result<()> {
        let mut ledger = self.ledger.lock();
        ledger.disturb(ticket.queue);
        ledger.disturb(waiter);
        drop(ledger);
        self.await_call(ticket);
        self.mark(next, ticket, site)?;
        match self.poll(next, ticket) {
            Some(Status::Failed(_)) => self.sweep(next),
            Some(Status::Complete) => self.retire_ended(ticket),
            _ if ticket.queue != waiter => self.flush_for(next, ticket)?,
            _ => {}
        }
        Ok(())
    }

    /// Waits until another thread has passed the ticket's command on.
    fn await_call(&self, ticket: Ticket) {
        let deadline = Instant::now() + PATIENCE;
        let mut ledger = self.ledger.lock();
        while let Some(record) = ledger.peek(ticket)
            && record.event.is_none()
            && record.calls.under_way()
            && !record.calls.are_mine()
            && (self.gates.may_block() || Instant::now() < deadline)
        {
            self.settled.wait_for(&mut ledger, PATIENCE);
        }
    }

    /// Gives an event to each ticket of a queue that came to rest without one.
    pub(super) fn mark_eventless(
        &self,
        next: &dyn Backend,
        queue: QueueId,
        site: Site,
    ) -> Result<()> {
        let tickets = self.ledger.lock().eventless(queue);
        tickets.into_iter().try_for_each(|ticket| self.mark(next, ticket, site))
    }

    /// Gives a ticket that has no event that of a marker behind it.
    fn mark(&self, next: &dyn Backend, ticket: Ticket, site: Site) -> Result<()> {
        let mut ledger = self.ledger.lock();
        if ledger.peek(ticket).is_none_or(|record| record.event.is_some()) {
            return Ok(());
        }
        // The ticket may have been left open while we waited for its call.
        ledger.disturb(ticket.queue);
        drop(ledger);
        let marker = Submission::marker(ticket.queue, site);
        let event = self.using_queue(next, ticket.queue, || next.enqueue(marker))?;
        let mut ledger = self.ledger.lock();
        match event.flatten() {
            Some(event) => ledger.attach(ticket, event),
            None if ledger.peek(ticket).is_some_and(|record| record.event.is_none()) => {
                ledger.retire(ticket)
            }
            None => {}
        }
        Ok(())
    }

    fn flush_for(&self, next: &dyn Backend, ticket: Ticket) -> Result<()> {
        let unflushed = self
            .ledger
            .lock()
            .peek(ticket)
            .filter(|record| !record.flushed)
            .map(|record| record.event);
        if let Some(event) = unflushed {
            self.using_queue(next, ticket.queue, || next.flush(ticket.queue))?;
            if let Some(record) = self.ledger.lock().record(ticket) {
                record.flushed |= record.event == event;
            }
        }
        Ok(())
    }

    /// Makes a call on a queue that another thread may release, unless that has happened.
    fn using_queue<T>(
        &self,
        next: &dyn Backend,
        queue: QueueId,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let mut ledger = self.ledger.lock();
        if !ledger.is_live(queue) {
            return Ok(None);
        }
        ledger.pins.pin(queue);
        drop(ledger);
        let result = call();
        self.ledger.lock().pins.unpin(queue);
        // A release that was put off is what flushes the queue, and we may be about to wait for it.
        self.release_due(next);
        result.map(Some)
    }

    /// The status of a ticket's event, if it has one and the driver tells.
    fn poll(&self, next: &dyn Backend, ticket: Ticket) -> Option<Status> {
        let mut ledger = self.ledger.lock();
        let event = ledger.peek(ticket)?.event?;
        ledger.pins.pin(event);
        drop(ledger);
        let status = next.status(event);
        let mut ledger = self.ledger.lock();
        ledger.pins.unpin(event);
        // The command's own event may have replaced a marker's meanwhile.
        status
            .ok()
            .filter(|_| ledger.peek(ticket).is_some_and(|record| record.event == Some(event)))
    }

    fn retire_ended(&self, ticket: Ticket) {
        let mut ledger = self.ledger.lock();
        if ledger.peek(ticket).is_some_and(|record| !record.calls.under_way()) {
            ledger.retire(ticket);
        }
    }

    /// Releases the events that are no longer needed, now and then after a sweep.
    pub(super) fn tidy(&self, next: &dyn Backend) {
        let is_due = self.ledger.lock().sweep_is_due();
        if is_due {
            self.sweep(next);
        }
        self.release_due(next);
    }

    /// Retires every ticket that has ended.
    fn sweep(&self, next: &dyn Backend) {
        let mut tickets: SmallVec<[Ticket; 2 * SWEEP_INTERVAL]> =
            self.ledger.lock().tickets().collect();
        tickets.sort_unstable();
        let mut failed = Tickets::new();
        for of_queue in tickets.chunk_by(|a, b| a.queue == b.queue) {
            let mut unstarted = 0;
            for &ticket in of_queue {
                match self.poll(next, ticket) {
                    Some(Status::Complete) => self.retire_ended(ticket),
                    Some(Status::Failed(_)) => failed.push(ticket),
                    status => unstarted += usize::from(status == Some(Status::Queued)),
                }
            }
            // Work that is never flushed would pile up here without end. The next sweep tries
            // again if this fails.
            if unstarted >= 4 * SWEEP_INTERVAL {
                let queue = of_queue[0].queue;
                let _ = self.using_queue(next, queue, || next.flush(queue));
            }
        }
        let mut ledger = self.ledger.lock();
        if !failed.is_empty() {
            failed.into_iter().for_each(|ticket| ledger.retire(ticket));
            ledger.unhide();
        }
        ledger.note_sweep();
    }
}
