//! Blocks on an event where a driver's own way of blocking may return early.

use cladding_core::backend::{Backend, EventId, Layer, QueueId, Site, Submission};
use cladding_core::{Place, Policy, Result};

use crate::pins::{keep_if, outwait};

/// `wait-by-event`: a finish waits for a marker, and a blocking command for its own event.
pub fn wait_by_event() -> Policy {
    Policy::new("wait-by-event", |_| WaitByEvent).at(Place::Driver).allowing_repeats()
}

struct WaitByEvent;

impl Layer for WaitByEvent {
    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        if let Some(marker) = next.enqueue(Submission::marker(queue, site))? {
            outwait(next, marker, site)?;
        }
        next.finish(queue, site)
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if submission.wants_event || !submission.command.blocks() {
            return next.enqueue(submission);
        }
        // Given the event, a backend returns only once that has ended.
        let event = next.enqueue(Submission { wants_event: true, ..submission })?;
        Ok(keep_if(false, next, event))
    }
}
