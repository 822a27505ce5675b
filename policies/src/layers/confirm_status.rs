//! Finds out whether a command that is said to be complete has in truth failed.

use std::sync::atomic::{AtomicBool, Ordering};

use cladding_core::backend::{Backend, EventId, Layer, Site, Status};
use cladding_core::{Code, Place, Policy, Result};

/// `confirm-status`: once a user event has failed, a status of "complete" is put to the test of a
/// wait, which returns at once and does tell of a failure.
pub fn confirm_status() -> Policy {
    Policy::new("confirm-status", |_| Confirm::default()).at(Place::Guard).allowing_repeats()
}

#[derive(Default)]
struct Confirm {
    any_failed: AtomicBool,
}

impl Layer for Confirm {
    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        self.any_failed.fetch_or(outcome.is_err(), Ordering::SeqCst);
        next.set_user_event(event, outcome, site)
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        const FAILED: Code = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let status = next.status(event)?;
        if status != Status::Complete || !self.any_failed.load(Ordering::SeqCst) {
            return Ok(status);
        }
        match next.wait(&[event], Site::here()) {
            Err(error) if error.code() == FAILED => Ok(Status::Failed(FAILED)),
            waited => waited.map(|()| status),
        }
    }
}
