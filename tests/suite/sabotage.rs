//! Layers that break a backend, to show that the behaviour suite and the model notice.

use cladding::backend::{Area, Backend, Command, EventId, Layer, Pitch, Submission};
use cladding::{Policy, Result, Stack};

type Harm = fn(&mut Submission<'_>);

/// Each harm, and a case that it must fail.
pub(crate) const HARMS: [(Harm, &str); 4] = [
    (|it| it.after = &[], "queues::a_flushed_event_orders_another_queue"),
    (
        |it| {
            if let Command::Copy { from, to } = &mut it.command {
                std::mem::swap(from, to);
            }
        },
        "buffers::a_copy_moves_a_range",
    ),
    (
        |it| {
            if let Command::Fill { to, .. } = &mut it.command
                && let Area::Span { offset, .. } = &mut to.area
            {
                *offset = 0;
            }
        },
        "buffers::a_fill_takes_every_pattern_size",
    ),
    (
        |it| {
            if let Command::Read { from, .. } = &mut it.command
                && let Area::Rect { pitch, .. } = &mut from.area
            {
                *pitch = Pitch::TIGHT;
            }
        },
        "rects::a_box_is_read",
    ),
];

struct Saboteur(Harm);

impl Layer for Saboteur {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        (self.0)(&mut submission);
        next.enqueue(submission)
    }
}

pub(crate) fn doing(harm: Harm) -> Stack {
    Stack::new().with(Policy::new("saboteur", move |_| Saboteur(harm)))
}
