//! Keeps migrations away from a driver that crashes when one waits for a user event.

use cladding_core::backend::{Backend, Command, EventId, Layer, Submission};
use cladding_core::{Place, Policy, Result};

use crate::gates::{Gates, watch_gates};

/// `skip-gated-migrations`: while a user event is unset, a migration becomes a marker. The driver
/// then moves the memory when a command needs it.
pub fn skip_gated_migrations() -> Policy {
    Policy::new("skip-gated-migrations", |_| Skip::default()).at(Place::Driver)
}

#[derive(Default)]
struct Skip {
    gates: Gates,
}

impl Layer for Skip {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        if matches!(submission.command, Command::Migrate(..)) && self.gates.any_unset() {
            submission.command = Command::Marker;
        }
        next.enqueue(submission)
    }

    watch_gates!();
}
