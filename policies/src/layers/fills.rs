//! Reshapes fills that a driver gets wrong.

use cladding_core::backend::{Area, Backend, Command, EventId, Layer, Region, Submission};
use cladding_core::{Place, Policy, Result};

use crate::gates::{Gates, watch_gates};
use crate::pins::discard;

/// The longest pattern, of which every other is a divisor.
const PATTERN_BYTES: usize = 128;

/// `split-fills`: a fill of more than `piece_bytes` reaches the driver as a chain of such pieces.
/// The size is rounded down to a multiple of 128 bytes, and is at least that.
pub fn split_fills(piece_bytes: usize) -> Policy {
    let piece_bytes = (piece_bytes / PATTERN_BYTES).max(1) * PATTERN_BYTES;
    let make = move |_: &dyn Backend| SplitFills { piece_bytes, gates: Gates::default() };
    Policy::new("split-fills", make).at(Place::Driver)
}

/// `fill-events`: asks for the event of every fill, and releases those that nobody wanted.
pub fn fill_events() -> Policy {
    Policy::new("fill-events", |_| FillEvents).at(Place::Driver)
}

struct SplitFills {
    piece_bytes: usize,
    gates: Gates,
}

impl SplitFills {
    #[cold]
    fn split(
        &self,
        next: &dyn Backend,
        whole: &Submission<'_>,
        pieces: impl Iterator<Item = Region>,
        pattern: &[u8],
    ) -> Result<Option<EventId>> {
        let mut previous: Option<EventId> = None;
        for to in pieces {
            let after = if previous.is_some() { previous.as_slice() } else { whole.after };
            let command = Command::Fill { to, pattern };
            let result = next.enqueue(Submission { command, after, wants_event: true, ..*whole });
            if let Some(previous) = previous {
                // The caller takes an error to mean that nothing is under way.
                if result.is_err() && self.gates.may_block() {
                    let _ = next.wait(&[previous], whole.site);
                }
                discard(next, previous);
            }
            previous = result?;
        }
        Ok(keep_if(whole.wants_event, next, previous))
    }
}

impl Layer for SplitFills {
    watch_gates!();

    #[inline]
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Fill { to, pattern } = submission.command
            && let Area::Span { offset, bytes } = to.area
            && bytes > self.piece_bytes
        {
            let piece = |done: usize| {
                Region::span(
                    to.memory,
                    offset.saturating_add(done),
                    self.piece_bytes.min(bytes - done),
                )
            };
            return self.split(
                next,
                &submission,
                (0..bytes).step_by(self.piece_bytes).map(piece),
                pattern,
            );
        }
        next.enqueue(submission)
    }
}

struct FillEvents;

impl Layer for FillEvents {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let wanted = submission.wants_event;
        let wants_event = wanted || matches!(submission.command, Command::Fill { .. });
        let event = next.enqueue(Submission { wants_event, ..submission })?;
        Ok(keep_if(wanted, next, event))
    }
}

fn keep_if(wanted: bool, next: &dyn Backend, mut event: Option<EventId>) -> Option<EventId> {
    if let Some(unwanted) = event.take_if(|_| !wanted) {
        discard(next, unwanted);
    }
    event
}
