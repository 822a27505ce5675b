//! Keeps the events of reads for a while after the program has released them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cladding_core::backend::{
    Backend, Command, EventId, HandleMap, Layer, Object, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::pins::{discard, release_due};

/// The settings of [`delay_release`].
#[derive(Clone)]
pub struct Delay {
    /// How long an event is kept; a second by default.
    pub duration: Duration,
    /// The most events that are kept; 65,536 by default. Beyond that, the oldest go early.
    pub capacity: usize,
    /// Tells the time.
    pub clock: Arc<dyn Fn() -> Instant + Send + Sync>,
}

impl Default for Delay {
    fn default() -> Self {
        Self { duration: Duration::from_secs(1), capacity: 1 << 16, clock: Arc::new(Instant::now) }
    }
}

impl fmt::Debug for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Delay({:?}, up to {} events)", self.duration, self.capacity)
    }
}

/// `delay-release`: keeps a read's event after its last release. It goes with the first release of
/// an event after its time is up, or at once when the context closes.
pub fn delay_release(delay: Delay) -> Policy {
    let make =
        move |_: &dyn Backend| DelayRelease { delay: delay.clone(), state: Mutex::default() };
    Policy::new("delay-release", make).at(Place::Events).allowing_repeats()
}

struct DelayRelease {
    delay: Delay,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many references the program has to each read's event.
    references: HandleMap<EventId, usize>,
    /// The events that it has released, and when, oldest first.
    kept: VecDeque<(EventId, Instant)>,
}

impl State {
    /// Counts a release, and says whether it was the last of a read's event.
    fn is_last_release(&mut self, event: EventId) -> bool {
        let Some(count) = self.references.get_mut(&event) else {
            return false;
        };
        *count -= 1;
        *count == 0 && self.references.remove(&event).is_some()
    }

    fn pop_expired(&mut self, delay: &Delay, now: Instant) -> Option<Object> {
        let is_full = self.kept.len() > delay.capacity;
        let expired = self
            .kept
            .pop_front_if(|(_, since)| is_full || now.duration_since(*since) >= delay.duration);
        expired.map(|(event, _)| event.into())
    }
}

impl Layer for DelayRelease {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let is_read = matches!(submission.command, Command::Read { .. });
        let event = next.enqueue(submission)?;
        if let Some(event) = event.filter(|_| is_read) {
            self.state.lock().references.insert(event, 1);
        }
        Ok(event)
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        self.state.lock().references.entry(event).and_modify(|count| *count += 1);
        Ok(())
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        let Object::Event(event) = object else {
            return next.release(object, site);
        };
        let now = (self.delay.clock)();
        let mut state = self.state.lock();
        let keeps = state.is_last_release(event);
        state.kept.extend(keeps.then_some((event, now)));
        drop(state);
        release_due(next, || self.state.lock().pop_expired(&self.delay, now));
        if keeps { Ok(()) } else { next.release(object, site) }
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let kept = std::mem::take(&mut self.state.lock().kept);
        kept.into_iter().for_each(|(event, _)| discard(next, event));
        next.close()
    }
}
