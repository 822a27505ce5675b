//! Reshapes fills that a driver gets wrong.

use cladding_core::backend::{Area, Backend, Command, EventId, Layer, Region, Submission};
use cladding_core::{Place, Policy, Result};

use crate::gates::{Gates, watch_gates};
use crate::pieces::enqueue_pieces;
use crate::pins::keep_if;

/// The longest pattern, of which every other is a divisor.
const PATTERN_BYTES: usize = 128;

/// `split-fills`: a fill of more than `piece_bytes` reaches the driver as a chain of such pieces.
/// The size is rounded down to a multiple of 128 bytes, and is at least that.
pub fn split_fills(piece_bytes: usize) -> Policy {
    let piece_bytes = (piece_bytes / PATTERN_BYTES).max(1) * PATTERN_BYTES;
    let make = move |_: &dyn Backend| SplitFills { piece_bytes, gates: Gates::default() };
    Policy::new("split-fills", make).at(Place::Driver).allowing_repeats()
}

/// `fill-events`: asks for the event of every fill, and releases those that nobody wanted.
pub fn fill_events() -> Policy {
    Policy::new("fill-events", |_| FillEvents).at(Place::Driver).allowing_repeats()
}

struct SplitFills {
    piece_bytes: usize,
    gates: Gates,
}

impl Layer for SplitFills {
    watch_gates!();

    #[inline]
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Fill { to, pattern } = submission.command
            && let Area::Span { offset, bytes } = to.area
            && bytes > self.piece_bytes
        {
            let pieces = (0..bytes).step_by(self.piece_bytes).map(|done| {
                let (offset, bytes) =
                    (offset.saturating_add(done), self.piece_bytes.min(bytes - done));
                Command::Fill { to: Region::span(to.memory, offset, bytes), pattern }
            });
            return enqueue_pieces(next, &self.gates, &submission, pieces);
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
