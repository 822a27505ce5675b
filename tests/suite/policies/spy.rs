//! A layer beneath all others that notes what reaches the driver.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use cladding::backend::{Backend, Command, EventId, Layer, Object, Site, Submission};
use cladding::{Place, Policy, Result};

#[derive(Clone, Default)]
pub(super) struct Spy(Arc<Mutex<Seen>>);

#[derive(Default)]
pub(super) struct Seen {
    pub(super) commands: Vec<Sent>,
    /// The references to each command's event.
    pub(super) events: HashMap<EventId, usize>,
    pub(super) most_events: usize,
}

pub(super) struct Sent {
    pub(super) after: Vec<EventId>,
    pub(super) event: Option<EventId>,
    pub(super) filled: Option<cladding::backend::Area>,
}

impl Spy {
    pub(super) fn policy(&self) -> Policy {
        let spy = self.clone();
        Policy::new("spy", move |_| spy.clone()).at(Place::Faults)
    }

    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap()
    }
}

impl Layer for Spy {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let after = submission.after.to_vec();
        let filled = match submission.command {
            Command::Fill { to, .. } => Some(to.area),
            _ => None,
        };
        let event = next.enqueue(submission)?;
        let mut seen = self.seen();
        seen.commands.push(Sent { after, event, filled });
        seen.events.extend(event.map(|event| (event, 1)));
        seen.most_events = seen.most_events.max(seen.events.len());
        Ok(event)
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        self.seen().events.entry(event).and_modify(|count| *count += 1);
        next.retain_event(event)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Event(event) = object {
            let mut seen = self.seen();
            if let Some(count @ 2..) = seen.events.remove(&event) {
                seen.events.insert(event, count - 1);
            }
        }
        next.release(object, site)
    }
}
