//! Keeps commands that wait for a failed event away from the driver.

use cladding_core::backend::{Backend, Command, EventId, Layer, Site, Status, Submission};
use cladding_core::{Code, Place, Policy, Result};
use parking_lot::ReentrantMutex;

use crate::gates::Gates;
use crate::pins::discard;

/// `skip-doomed-commands`: a command whose wait list holds a failed event is not enqueued. Its
/// event has failed from the start; a blocking command, a map or an unmap returns the error.
pub fn skip_doomed_commands() -> Policy {
    Policy::new("skip-doomed-commands", |_| SkipDoomed::default()).at(Place::Driver)
}

#[derive(Default)]
struct SkipDoomed {
    gates: Gates,
    /// Keeps a user event from failing between the look at a wait list and the enqueue.
    turn: ReentrantMutex<()>,
}

impl Layer for SkipDoomed {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if submission.after.is_empty() {
            return next.enqueue(submission);
        }
        let blocks = submission.command.blocks();
        // A blocking command cannot hold the lock, so it lets the outcome be decided first.
        if blocks && self.gates.any_unset() {
            next.wait(submission.after, submission.site)?;
        }
        let _turn = (!blocks).then(|| self.turn.lock());
        for &event in submission.after {
            let status = next.status(event)?;
            if let Status::Failed(code) = status {
                if blocks || matches!(submission.command, Command::Map { .. } | Command::Unmap(_)) {
                    status.check()?;
                }
                return submission
                    .wants_event
                    .then(|| failed_event(next, code, submission.site))
                    .transpose();
            }
        }
        next.enqueue(submission)
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        self.gates.create(next, site)
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        let _turn = outcome.is_err().then(|| self.turn.lock());
        self.gates.set(next, event, outcome, site)
    }
}

fn failed_event(next: &dyn Backend, code: Code, site: Site) -> Result<EventId> {
    let event = next.create_user_event(site)?;
    next.set_user_event(event, Err(code), site)
        .inspect_err(|_| discard(next, event))?;
    Ok(event)
}
