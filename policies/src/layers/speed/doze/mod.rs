//! Sleeps through long waits on drivers that would spin.

mod forecast;

use std::time::{Duration, Instant};

use cladding_core::backend::{
    Adopted, Backend, Command, EventId, Foreign, Layer, Object, QueueId, QueueInfo, Site,
    Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use super::ledger::{Ledger, Mark};
use crate::gates::{Gates, in_callback, watch_gates};
use crate::pins::discard;
use forecast::{Forecast, Work};

/// A sleep overshoots by about 60 µs, which only a wait of this length can absorb.
const SPIN: Duration = Duration::from_millis(2);
/// Each sleep is this fraction of the time waited so far, which bounds how late a wait ends.
const NAP_DIVISOR: u32 = 80;
const LONGEST_NAP: Duration = Duration::from_millis(10);
/// When a wait that hangs on an unset user event is left to the backend, which may know it for a
/// deadlock.
const PATIENCE: Duration = Duration::from_secs(1);

/// `doze`: a long wait sleeps between polls, where the driver would keep a core spinning.
///
/// This covers waits, finishes and blocking commands. Each spins for its first 2 ms, and ends at
/// most about 1.25% late after that. Polling a whole queue takes a marker, which would slow short
/// waits, so work that has ended quickly several times in a row is left to the driver. Should it
/// then run long, that one wait spins.
pub fn doze() -> Policy {
    Policy::new("doze", |_| Doze::default()).at(Place::Events)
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

impl State {
    fn flushed(&mut self, mark: Mark) {
        if let Some(lane) = self.ledger.lanes.get_mut(&mark.queue) {
            lane.notes.flushed = lane.notes.flushed.max(mark.number);
        }
    }

    fn note_waits(&mut self, queue: QueueId, after: &[EventId]) {
        for &event in after {
            if let Some(mark) = self.ledger.mark_of(event).filter(|mark| mark.queue != queue)
                && let Some(lane) = self.ledger.lanes.get_mut(&mark.queue)
            {
                lane.notes.awaited = lane.notes.awaited.max(mark.number);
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
                if waited < SPIN {
                    std::hint::spin_loop();
                } else if self.state.lock().lacks_a_flush()
                    || (waited > PATIENCE && !self.gates.are_open())
                {
                    return;
                } else {
                    std::thread::sleep((waited / NAP_DIVISOR).min(LONGEST_NAP));
                }
            }
        }
    }

    /// Polls until a queue's commands have ended.
    fn poll_queue(&self, next: &dyn Backend, queue: QueueId, site: Site) {
        let marker =
            Submission { wants_event: true, site, ..Submission::new(queue, Command::Marker) };
        if let Ok(Some(event)) = next.enqueue(marker) {
            if self.flush(next, queue).is_ok() {
                self.poll(next, &[event]);
            }
            discard(next, event);
        }
    }

    /// Makes a call that flushes a queue and blocks until it is empty.
    fn drain<T>(
        &self,
        next: &dyn Backend,
        queue: QueueId,
        site: Site,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (all, work, is_quick) = {
            let state = self.state.lock();
            let lane = state.ledger.lanes.get(&queue);
            let work = lane.map(|lane| lane.notes.pending).unwrap_or_default();
            (state.ledger.now(queue), work, state.forecast.is_quick(work))
        };
        if work.is_none() {
            return call();
        }
        let start = Instant::now();
        if !is_quick && !in_callback() {
            self.poll_queue(next, queue, site);
        }
        let result = call();
        let was_quick = start.elapsed() < SPIN;
        let mut state = self.state.lock();
        state.forecast.learn(work, was_quick);
        if result.is_ok() {
            state.flushed(all);
            if let Some(lane) =
                state.ledger.lanes.get_mut(&queue).filter(|lane| lane.issued == all.number)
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
        let (in_order, are_ours) = {
            let mut state = self.state.lock();
            state.note_waits(queue, after);
            let lane = state.ledger.lanes.get(&queue);
            let are_ours = after.iter().all(|&event| state.ledger.mark_of(event).is_some());
            (lane.is_some_and(|lane| lane.in_order), are_ours)
        };
        if !after.is_empty() && are_ours && !in_callback() && self.flush(next, queue).is_ok() {
            self.poll(next, after);
        }
        if in_order {
            self.drain(next, queue, site, || next.enqueue(submission))
        } else {
            next.enqueue(submission)
        }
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
        let mut state = self.state.lock();
        state.note_waits(queue, submission.after);
        if let Some(lane) = state.ledger.lanes.get_mut(&queue) {
            lane.issued += 1;
            lane.notes.pending.add(&submission.command);
            let number = lane.issued;
            if let Some(event) = event {
                state.ledger.add_event(event, Mark { queue, number });
            }
        }
        Ok(event)
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        let all = self.state.lock().ledger.now(queue);
        next.flush(queue)?;
        self.state.lock().flushed(all);
        Ok(())
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.drain(next, queue, site, || next.finish(queue, site))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        if !in_callback() && events.iter().all(|&event| self.submit(next, event)) {
            self.poll(next, events);
        }
        next.wait(events, site)?;
        let mut state = self.state.lock();
        for &event in events {
            if let Some(mark) = state.ledger.mark_of(event)
                && let Some(lane) = state.ledger.lanes.get_mut(&mark.queue)
                && lane.in_order
                && lane.issued == mark.number
            {
                lane.notes.pending = Work::default();
            }
        }
        Ok(())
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
