//! Gives a driver one command as a chain of smaller ones.

use cladding_core::Result;
use cladding_core::backend::{Backend, Command, EventId, Submission};

use crate::gates::Gates;
use crate::pins::{discard, keep_if};

/// Enqueues `pieces` in place of the command of `whole`. Each waits for the one before, so the last
/// one's event stands for all, on an out-of-order queue too.
#[cold]
pub(crate) fn enqueue_pieces<'a>(
    next: &dyn Backend,
    gates: &Gates,
    whole: &Submission<'_>,
    pieces: impl Iterator<Item = Command<'a>>,
) -> Result<Option<EventId>> {
    let mut previous: Option<EventId> = None;
    for mut piece in pieces {
        let after = if previous.is_some() { previous.as_slice() } else { whole.after };
        let command = piece.reborrow();
        let result = next.enqueue(Submission { command, after, wants_event: true, ..*whole });
        if let Some(previous) = previous {
            // The caller takes an error to mean that nothing is under way.
            if result.is_err() && gates.may_block() {
                let _ = next.wait(&[previous], whole.site);
            }
            discard(next, previous);
        }
        previous = result?;
    }
    Ok(keep_if(whole.wants_event, next, previous))
}
