//! Refuses kernels the sub-buffers whose offset a driver would ignore.

use cladding_core::backend::{Arg, Backend, Command, EventId, Layer, Submission};
use cladding_core::{Place, Policy, Result, error};

use crate::memories::{Memories, watch_memories};

/// `refuse-sub-buffers`: a launch fails if it is given a sub-buffer that starts past the start of
/// its parent. Other commands take any.
pub fn refuse_sub_buffers() -> Policy {
    Policy::new("refuse-sub-buffers", |_| RefuseSubBuffers::default())
        .at(Place::Driver)
        .allowing_repeats()
}

#[derive(Default)]
struct RefuseSubBuffers {
    memories: Memories,
}

impl Layer for RefuseSubBuffers {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Launch(launch) = &submission.command {
            for (index, arg) in launch.args().iter().enumerate() {
                if let Arg::Memory(id) = *arg
                    && self.memories.catalog().memory(id)?.offset > 0
                {
                    let error = error!(
                        INVALID_OPERATION,
                        "the driver would ignore the offset of the sub-buffer in argument {index}"
                    );
                    return Err(error.with_cure("pass the kernel the parent and the offset"));
                }
            }
        }
        next.enqueue(submission)
    }

    watch_memories!();
}
