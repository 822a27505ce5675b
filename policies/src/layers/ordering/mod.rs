//! Orders commands that conflict, on different queues or on an out-of-order one.
//!
//! While a context has one in-order queue, its commands only add to a [run](run::Run). Otherwise
//! each gets an event and a record in the [ledger](Ledger), and waits for the events of the records
//! that it conflicts with. A record without an event gets a marker's when one is needed.
//! A [quiet](quiet) queue's commands get no events, and share records.
//!
//! The lock is never held across a call to the backend, which may block or run callbacks.

mod index;
mod ledger;
mod quiet;
mod record;
mod run;
mod waits;

use cladding_core::backend::{
    Adopted, Backend, Command, EventId, Foreign, Layer, MemoryId, NewMemory, Object, QueueId,
    QueueInfo, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};

use self::ledger::{Accesses, Ledger, footprint};
use crate::gates::{Gates, watch_gates};
use crate::pins::release_due;

/// `ordering`: makes a command wait for earlier ones on other queues, or on its own out-of-order
/// queue, if their ranges overlap and one of them writes.
///
/// Readers and disjoint ranges stay concurrent. `const` and `constant` parameters read, and a
/// migration writes. A command fails with one that it waits for, but does not wait for one that has
/// failed already.
///
/// A context with one in-order queue gets no events for this, except one marker in front of a
/// command that may wait for an unset user event. What that queue did before a second one appeared
/// is waited for as a whole, by those commands that conflict with some of it. So is the work of an
/// in-order queue that has met no conflict for 256 commands, and has stopped making events.
pub fn ordering() -> Policy {
    let policy = Policy::new("ordering", |_| Ordering::default()).at(Place::Ordering);
    #[allow(unsafe_code)]
    // SAFETY: a map's footprint is the whole object, a migration's writes, and both wait like any command.
    unsafe {
        policy.allowing_repeats().ordering_maps()
    }
}

#[derive(Default)]
struct Ordering {
    ledger: Mutex<Ledger>,
    /// Signalled whenever a call has passed its command on.
    settled: Condvar,
    gates: Gates,
}

impl Ordering {
    /// Enqueues a command that may conflict with those of another queue.
    fn enqueue_tracked(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let Submission { queue, wants_event, site, .. } = submission;
        let (mut accesses, mut ledger) = (Accesses::new(), self.ledger.lock());
        let located =
            footprint(&ledger.catalog, &submission.command, |access| accesses.push(access));
        let is_plain = !wants_event && !submission.command.blocks();
        if located.is_ok()
            && is_plain
            && let Some(ticket) = ledger.join_open(queue, &accesses)
        {
            drop(ledger);
            let result = next.enqueue(submission);
            self.ledger.lock().settle(ticket);
            self.settled.notify_all();
            return result;
        }
        // A kernel's signature is looked up at its first launch. That is decided under the same lock
        // as the footprint, since another thread may look it up in between. What cannot be located
        // for any other reason is for the backend to refuse.
        if let (Err(_), Command::Launch(launch)) = (&located, &submission.command)
            && ledger.catalog.kernel(launch.kernel()).is_err()
        {
            drop(ledger);
            let info = next.kernel_info(launch.kernel())?;
            self.ledger.lock().catalog.add_kernel(launch.kernel(), info);
            return self.enqueue(next, submission);
        }
        let mut is_quiet = ledger.count_calm(queue);
        drop(ledger);
        if !is_quiet {
            // A marker that came any later would wait for this command too. One that cannot be
            // placed now is tried again by whoever needs it.
            let _ = self.mark_eventless(next, queue, site);
        }
        if accesses.is_empty() {
            return next.enqueue(submission);
        }

        let (ticket, moment, mut after) = self.admit(next, queue, accesses, site)?;
        if is_quiet && !after.is_empty() {
            is_quiet = false;
            let _ = self.mark_eventless(next, queue, site);
        }
        let (blockers, blocks) = (after.len(), submission.command.blocks());
        after.extend_from_slice(submission.after);
        let result = next.enqueue(Submission {
            after: &after,
            wants_event: wants_event || !(blocks || is_quiet),
            ..submission
        });
        let event = result.as_ref().ok().copied().flatten();
        let ours =
            event.filter(|&event| !blocks && (!wants_event || next.retain_event(event).is_ok()));

        let mut ledger = self.ledger.lock();
        after[..blockers].iter().for_each(|&event| ledger.pins.unpin(event));
        ledger.settle(ticket);
        if let Some(event) = ours {
            ledger.attach(ticket, event);
            ledger.hide_behind(ticket);
        } else if result.is_ok() && !blocks {
            ledger.note_eventless(queue);
            if is_quiet {
                ledger.leave_open(ticket);
            }
        } else {
            ledger.retire(ticket);
            if result.is_ok() && ledger.is_in_order(queue) {
                ledger.drained(queue, moment, 0);
            }
        }
        drop(ledger);
        self.settled.notify_all();
        self.tidy(next);
        result.map(|event| event.filter(|_| wants_event))
    }

    /// Ends the run in front of a command that the host may hold back for any time. A queue that
    /// appears later can then wait for the run without waiting for the host.
    #[cold]
    fn split_run(&self, next: &dyn Backend, queue: QueueId, site: Site) {
        self.ledger.lock().end_run();
        let _ = self.mark_eventless(next, queue, site);
        self.tidy(next);
    }

    fn release_queue(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.ledger.lock().end_run();
        if self.mark_eventless(next, queue, site).is_err() {
            // Nothing could wait for those commands any more, so they have to end now. If that
            // fails too, whoever conflicts with them finds the queue gone, and goes ahead.
            let _ = self.finish(next, queue, site);
        }
        let mut ledger = self.ledger.lock();
        ledger.remove_queue(queue);
        if ledger.pins.postpone(queue.into()) {
            return Ok(());
        }
        drop(ledger);
        next.release(queue.into(), site)
    }

    /// [`release_due`](Self::release_due), without taking the lock again if nothing is.
    #[inline]
    fn unlock_and_release(&self, ledger: MutexGuard<'_, Ledger>, next: &dyn Backend) {
        let any_due = ledger.pins.any_due();
        drop(ledger);
        if any_due {
            self.release_due(next);
        }
    }

    fn release_due(&self, next: &dyn Backend) {
        release_due(next, || self.ledger.lock().pins.pop_due());
    }
}

impl Layer for Ordering {
    watch_gates!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let queue = submission.queue;
        if !submission.after.is_empty() && self.gates.any_unset() {
            self.split_run(next, queue, submission.site);
        }
        let mut ledger = self.ledger.lock();
        let moment = submission.command.blocks().then(|| ledger.now());
        let joined = ledger.join_run(queue, &submission.command);
        drop(ledger);
        let Some(Ok(ticket)) = joined else {
            return self.enqueue_tracked(next, submission);
        };

        let result = next.enqueue(submission);
        let mut ledger = self.ledger.lock();
        ledger.settle(ticket);
        if let Some(moment) = moment.filter(|_| result.is_ok()) {
            ledger.drained(queue, moment, 1);
        }
        self.settled.notify_all();
        self.unlock_and_release(ledger, next);
        result
    }

    fn repeated(&self, launch: &Submission<'_>) {
        let mut ledger = self.ledger.lock();
        if let Some(Ok(ticket)) = ledger.join_run(launch.queue, &launch.command) {
            ledger.settle(ticket);
        }
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        let moment = self.ledger.lock().now();
        next.finish(queue, site)?;
        let mut ledger = self.ledger.lock();
        ledger.drained(queue, moment, 0);
        self.unlock_and_release(ledger, next);
        Ok(())
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        let queue = next.create_queue(info, site)?;
        self.ledger.lock().add_queue(queue, info);
        Ok(queue)
    }

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let memory = next.create_memory(new)?;
        self.ledger.lock().add_memory(memory, new.info);
        Ok(memory)
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        match adopted {
            Adopted::Queue(id, info) => self.ledger.lock().add_queue(id, info),
            Adopted::Memory(id, info) => self.ledger.lock().add_memory(id, info),
            _ => {}
        }
        Ok(adopted)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        match object {
            Object::Queue(queue) => return self.release_queue(next, queue, site),
            Object::Memory(memory) => self.ledger.lock().remove_memory(memory),
            // One that was never launched is not in the catalog.
            Object::Kernel(_) => drop(self.ledger.lock().catalog.remove(object)),
            _ => {}
        }
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let mut ledger = self.ledger.lock();
        let tickets: Vec<_> = ledger.tickets().collect();
        tickets.into_iter().for_each(|ticket| ledger.retire(ticket));
        ledger.pins.unpin_all();
        drop(ledger);
        self.settled.notify_all();
        self.release_due(next);
        next.close()
    }
}
