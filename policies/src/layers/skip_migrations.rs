//! Keeps migrations away from a driver that crashes on them.

use cladding_core::backend::{Backend, Command, EventId, Layer, Migration, Submission};
use cladding_core::{Place, Policy, Result};

use crate::gates::{Gates, watch_gates};

/// `skip-migrations`: a migration becomes a marker if it is to the host, or while a user event is
/// unset. The driver then moves the memory when a command needs it.
pub fn skip_migrations() -> Policy {
    Policy::new("skip-migrations", |_| Skip::default()).at(Place::Driver).allowing_repeats()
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
        if let Command::Migrate(_, how) = submission.command
            && (how.contains(Migration::TO_HOST) || self.gates.any_unset())
        {
            submission.command = Command::Marker;
        }
        next.enqueue(submission)
    }

    watch_gates!();
}
