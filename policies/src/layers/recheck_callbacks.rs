//! Tells a callback the truth where the driver reports a failed event as complete.

use cladding_core::backend::{Backend, Callback, EventId, Layer, Site, Stage, Status, clone_box};
use cladding_core::{Place, Policy, Result};

use crate::pins::discard;

/// `recheck-callbacks`: asks for the event's status inside each callback, and passes on a failure
/// in place of what the driver said.
pub fn recheck_callbacks() -> Policy {
    Policy::new("recheck-callbacks", |_| Recheck).at(Place::Driver).allowing_repeats()
}

struct Recheck;

/// A reference to an event, for as long as its callback exists.
struct Held(Box<dyn Backend>, EventId);

impl Held {
    fn status_or(self, said: Status) -> Status {
        match self.0.status(self.1) {
            Ok(failed @ Status::Failed(_)) => failed,
            _ => said,
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        discard(&*self.0, self.1);
    }
}

impl Layer for Recheck {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        next.retain_event(event)?;
        let held = Held(clone_box(next), event);
        next.on_stage(event, stage, Box::new(|said| callback(held.status_or(said))), site)
    }
}
