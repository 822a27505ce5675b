//! Flushes a queue when something outside it comes to depend on one of its events.

use cladding_core::backend::{
    Backend, Callback, EventId, HandleMap, Layer, Object, QueueId, Site, Stage, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::pins::{Pins, release_due};

/// `auto-flush`: flushes an event's queue before another queue waits for the event, and after a
/// callback is registered on it. Commands without an event or a wait list pass untouched.
pub fn auto_flush() -> Policy {
    Policy::new("auto-flush", |_| AutoFlush::default()).at(Place::Ordering).allowing_repeats()
}

#[derive(Default)]
struct AutoFlush(Mutex<State>);

#[derive(Default)]
struct State {
    events: HandleMap<EventId, Origin>,
    /// For each queue that has made an event, the number of the last event that was flushed.
    flushed: HandleMap<QueueId, u64>,
    count: u64,
    pins: Pins,
}

struct Origin {
    queue: QueueId,
    number: u64,
    references: usize,
}

impl AutoFlush {
    /// Flushes an event's queue unless that is `waiter`, or has been done.
    fn submit(&self, next: &dyn Backend, event: EventId, waiter: Option<QueueId>) -> Result<()> {
        let mut state = self.0.lock();
        let Some(&Origin { queue, number, .. }) = state.events.get(&event) else {
            return Ok(());
        };
        if Some(queue) == waiter || state.flushed.get(&queue).is_none_or(|&last| last >= number) {
            return Ok(());
        }
        state.pins.pin(queue);
        drop(state);
        let result = self.flush(next, queue);
        self.0.lock().pins.unpin(queue);
        release_due(next, || self.0.lock().pins.pop_due());
        result
    }
}

impl Layer for AutoFlush {
    #[inline]
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let queue = submission.queue;
        for &event in submission.after {
            self.submit(next, event, Some(queue))?;
        }
        if !submission.wants_event || submission.command.blocks() {
            return next.enqueue(submission);
        }
        let event = next.enqueue(submission)?;
        if let Some(event) = event {
            let mut state = self.0.lock();
            state.count += 1;
            let origin = Origin { queue, number: state.count, references: 1 };
            state.events.insert(event, origin);
            state.flushed.entry(queue).or_default();
        }
        Ok(event)
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        let count = self.0.lock().count;
        next.flush(queue)?;
        if let Some(last) = self.0.lock().flushed.get_mut(&queue) {
            *last = count.max(*last);
        }
        Ok(())
    }

    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        next.on_stage(event, stage, callback, site)?;
        self.submit(next, event, None)
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        if let Some(origin) = self.0.lock().events.get_mut(&event) {
            origin.references += 1;
        }
        Ok(())
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        match object {
            Object::Event(event) => {
                let mut state = self.0.lock();
                if let Some(origin) = state.events.get_mut(&event) {
                    origin.references -= 1;
                    if origin.references == 0 {
                        state.events.remove(&event);
                    }
                }
            }
            // Releasing a queue flushes it.
            Object::Queue(queue) => {
                let mut state = self.0.lock();
                state.flushed.remove(&queue);
                if state.pins.postpone(object) {
                    return Ok(());
                }
            }
            _ => {}
        }
        next.release(object, site)
    }
}
