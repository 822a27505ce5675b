//! Writes from the heap what a driver refuses to take from static memory.

use cladding_core::backend::{Backend, Command, EventId, Layer, Source, Submission};
use cladding_core::{Code, Place, Policy, Result};

/// `heap-writes`: repeats a blocking write that the driver calls invalid from a copy on the heap.
/// Other writes cost nothing.
pub fn heap_writes() -> Policy {
    Policy::new("heap-writes", |_| HeapWrites).at(Place::Driver).allowing_repeats()
}

struct HeapWrites;

impl Layer for HeapWrites {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let Command::Write { from: Source::Slice(bytes), to, pitch } = submission.command else {
            return next.enqueue(submission);
        };
        match next.enqueue(submission.reborrow()) {
            Err(error) if error.code() == Code::INVALID_VALUE => {
                let copy = bytes.to_vec();
                let command = Command::Write { from: Source::Slice(&copy), to, pitch };
                next.enqueue(Submission { command, ..submission })
            }
            result => result,
        }
    }
}
