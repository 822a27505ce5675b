//! Mends callbacks on events that have already reached the stage asked for.

use std::sync::Arc;

use cladding_core::backend::{Backend, Callback, EventId, Layer, Site, Stage, Status};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::pins::discard;
use crate::threads::run_callback;

/// `settle-callbacks`: holds back a callback, and a reference to its event, until the driver has
/// returned from registering it. If the event has reached the stage by then, the callback is made
/// with the event's true status, whatever the driver said or left unsaid.
pub fn settle_callbacks() -> Policy {
    Policy::new("settle-callbacks", |_| Settle).at(Place::Events).allowing_repeats()
}

struct Settle;

struct Slot {
    callback: Option<Callback>,
    is_registered: bool,
    /// What the driver reported before that.
    early: Option<Status>,
}

impl Layer for Settle {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        let slot = Arc::new(Mutex::new(Slot {
            callback: Some(callback),
            is_registered: false,
            early: None,
        }));
        let theirs = Arc::clone(&slot);
        let relay = move |status| {
            let mut slot = theirs.lock();
            slot.early = Some(status);
            if slot.is_registered
                && let Some(callback) = slot.callback.take()
            {
                drop(slot);
                callback(status);
            }
        };

        next.retain_event(event)?;
        let registered = next.on_stage(event, stage, Box::new(relay), site);
        let status = registered.and_then(|()| next.status(event));
        discard(next, event);

        let mut slot = slot.lock();
        slot.is_registered = true;
        let outcome = match status {
            Ok(Status::Failed(_)) | Err(_) => Some(status),
            Ok(status) => slot.early.or(status.has_reached(stage).then(|| stage.into())).map(Ok),
        };
        let Some((outcome, callback)) =
            outcome.and_then(|outcome| Some((outcome, slot.callback.take()?)))
        else {
            return Ok(());
        };
        drop(slot);
        outcome.map(|status| run_callback(|| callback(status)))
    }
}
