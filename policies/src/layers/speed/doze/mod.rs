//! Sleeps through long waits on drivers that would spin.

mod forecast;

use std::time::{Duration, Instant};

use cladding_core::backend::{
    Adopted, Backend, EventId, Foreign, Layer, Object, QueueId, QueueInfo, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use super::ledger::{Ledger, Mark};
use crate::gates::{Gates, in_callback, watch_gates};
use crate::naps::{SPIN, nap_after};
use crate::pins::discard;
use forecast::{Forecast, Work};

/// When a wait that hangs on an unset user event is left to the backend, which may know it for a
/// deadlock.
const PATIENCE: Duration = Duration::from_secs(1);

/// `doze`: a long wait sleeps between polls, where the driver would keep a core spinning.
///
/// This covers waits, finishes and blocking commands. Each spins for its first 2 ms, and ends at
/// most about 1.25% late after that. Polling would slow short waits, so work that has ended quickly
/// several times in a row is left to the driver. Should it then run long, that one wait spins.
pub fn doze() -> Policy {
    Policy::new("doze", |_| Doze::default()).at(Place::Events).allowing_repeats()
}

#[derive(Default)]
struct Doze {
    state: Mutex<State>,
    gates: Gates,
}

#[derive(Default)]
struct State {
    ledger: Ledger<Notes>,
    forecast: Forecast,
}

#[derive(Default)]
struct Notes {
    /// What was enqueued since the queue was last seen empty.
    pending: Work,
    /// How many commands were flushed.
    flushed: u64,
    /// How many must be, for other queues to get on.
    awaited: u64,
}

/// What a queue may still have to do.
struct Backlog {
    all: Mark,
    work: Work,
    is_quick: bool,
}

impl State {
    #[inline]
    fn backlog(&self, queue: QueueId) -> Option<Backlog> {
        let lane = self.ledger.lanes.get(&queue).filter(|lane| !lane.notes.pending.is_none())?;
        let (all, work) = (Mark { queue, number: lane.issued }, lane.notes.pending);
        Some(Backlog { all, work, is_quick: self.forecast.is_quick(work) })
    }

    /// The backlog of an in-order queue that ends with one of these events and holds all of them.
    fn backlog_until(&self, events: &[EventId]) -> Option<Backlog> {
        let last = self.ledger.mark_of(*events.last()?)?;
        let is_ours = |&event| self.ledger.mark_of(event).is_some_and(|it| it.queue == last.queue);
        let is_all = |backlog: &Backlog| backlog.all.number == last.number;
        (self.is_in_order(last.queue) && events.iter().all(is_ours)).then_some(())?;
        self.backlog(last.queue).filter(is_all)
    }

    #[inline]
    fn is_in_order(&self, queue: QueueId) -> bool {
        self.ledger.lanes.get(&queue).is_some_and(|lane| lane.in_order)
    }

    fn flushed(&mut self, mark: Mark) {
        if let Some(lane) = self.ledger.lanes.get_mut(&mark.queue) {
            lane.notes.flushed = lane.notes.flushed.max(mark.number);
        }
    }

    #[inline]
    fn note_waits(&mut self, queue: QueueId, after: &[EventId]) {
        for &event in after {
            if let Some(mark) = self.ledger.mark_of(event).filter(|mark| mark.queue != queue)
                && let Some(lane) = self.ledger.lanes.get_mut(&mark.queue)
            {
                lane.notes.awaited = lane.notes.awaited.max(mark.number);
            }
        }
    }

    /// Notes an accepted command that did not block.
    #[inline]
    fn enqueued(&mut self, submission: &Submission<'_>, event: Option<EventId>) {
        let queue = submission.queue;
        self.note_waits(queue, submission.after);
        if let Some(lane) = self.ledger.lanes.get_mut(&queue) {
            lane.issued += 1;
            lane.notes.pending.add(&submission.command);
            let number = lane.issued;
            if let Some(event) = event {
                self.ledger.add_event(event, Mark { queue, number });
            }
        }
    }

    /// Whether some command waits for one that was never flushed, and so perhaps for ever.
    fn lacks_a_flush(&self) -> bool {
        let mut lanes = self.ledger.lanes.values();
        lanes.any(|lane| lane.notes.awaited > lane.notes.flushed)
    }
}

impl Doze {
    /// Returns once the events have ended, or as soon as anything is amiss. The real wait always
    /// follows, so errors and deadlocks are the backend's to report.
    fn poll(&self, next: &dyn Backend, events: &[EventId]) {
        let start = Instant::now();
        for &event in events {
            while next.status(event).is_ok_and(|status| !status.has_ended()) {
                let waited = start.elapsed();
                let Some(nap) = nap_after(waited) else {
                    std::hint::spin_loop();
                    continue;
                };
                if self.state.lock().lacks_a_flush()
                    || (waited > PATIENCE && !self.gates.are_open())
                {
                    return;
                }
                std::thread::sleep(nap);
            }
        }
    }

    /// Polls until a queue's commands have ended.
    fn poll_queue(&self, next: &dyn Backend, queue: QueueId, site: Site) {
        if let Ok(Some(event)) = next.enqueue(Submission::marker(queue, site)) {
            if self.flush(next, queue).is_ok() {
                self.poll(next, &[event]);
            }
            discard(next, event);
        }
    }

    /// Makes a call that flushes a queue and blocks until its backlog has ended. `poll` comes
    /// first, unless that work is known to be quick.
    #[inline]
    fn drain<T>(
        &self,
        backlog: Option<Backlog>,
        poll: impl FnOnce(),
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(Backlog { all, work, is_quick }) = backlog else {
            return call();
        };
        let start = Instant::now();
        if !is_quick && !in_callback() {
            poll();
        }
        let result = call();
        let was_quick = start.elapsed() < SPIN;
        let mut state = self.state.lock();
        state.forecast.learn(work, was_quick);
        if result.is_ok() {
            state.flushed(all);
            if let Some(lane) =
                state.ledger.lanes.get_mut(&all.queue).filter(|lane| lane.issued == all.number)
            {
                lane.notes.pending = Work::default();
            }
        }
        result
    }

    /// Flushes the queue of an event as a wait would, and says whether the event will then end.
    fn submit(&self, next: &dyn Backend, event: EventId) -> bool {
        let state = self.state.lock();
        let Some(mark) = state.ledger.mark_of(event) else {
            return false;
        };
        let lane = state.ledger.lanes.get(&mark.queue);
        let is_flushed = lane.is_none_or(|lane| lane.notes.flushed >= mark.number);
        drop(state);
        is_flushed || self.flush(next, mark.queue).is_ok()
    }

    fn enqueue_blocking(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let Submission { queue, after, site, .. } = submission;
        let mut state = self.state.lock();
        state.note_waits(queue, after);
        let backlog = state.backlog(queue).filter(|_| state.is_in_order(queue));
        let are_ours = after.iter().all(|&event| state.ledger.mark_of(event).is_some());
        drop(state);
        if !after.is_empty() && are_ours && !in_callback() && self.flush(next, queue).is_ok() {
            self.poll(next, after);
        }
        self.drain(backlog, || self.poll_queue(next, queue, site), || next.enqueue(submission))
    }
}

impl Layer for Doze {
    watch_gates!();

    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        self.gates.note(submission.after, || ());
        let queue = submission.queue;
        if submission.command.blocks() {
            let event = self.enqueue_blocking(next, submission)?;
            if let Some(event) = event {
                self.state.lock().ledger.add_event(event, Mark { queue, number: 0 });
            }
            return Ok(event);
        }
        let event = next.enqueue(submission.reborrow())?;
        self.state.lock().enqueued(&submission, event);
        Ok(event)
    }

    fn repeated(&self, launch: &Submission<'_>) {
        self.state.lock().enqueued(launch, None);
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        let all = self.state.lock().ledger.now(queue);
        next.flush(queue)?;
        self.state.lock().flushed(all);
        Ok(())
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        let backlog = self.state.lock().backlog(queue);
        self.drain(backlog, || self.poll_queue(next, queue, site), || next.finish(queue, site))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        let poll = || {
            if !in_callback() && events.iter().all(|&event| self.submit(next, event)) {
                self.poll(next, events);
            }
        };
        let backlog = self.state.lock().backlog_until(events);
        if backlog.is_none() {
            poll();
        }
        self.drain(backlog, poll, || next.wait(events, site))
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        let queue = next.create_queue(info, site)?;
        self.state.lock().ledger.add_queue(queue, info);
        Ok(queue)
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        if let Adopted::Queue(queue, info) = adopted {
            self.state.lock().ledger.add_queue(queue, info);
        }
        Ok(adopted)
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        self.state.lock().ledger.retain(event);
        Ok(())
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.state.lock().ledger.release(object);
        next.release(object, site)
    }
}
