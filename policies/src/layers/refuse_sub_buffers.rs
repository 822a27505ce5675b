//! Refuses the sub-buffers whose offset a driver's kernels would ignore.

use cladding_core::backend::{Backend, Layer, MemoryId, NewMemory, Shape};
use cladding_core::{Place, Policy, Result, error};

use crate::Match;

/// `refuse-sub-buffers`: a context with a matching device has sub-buffers only at offset 0.
pub fn refuse_sub_buffers(matches: Match) -> Policy {
    let make = move |_: &dyn Backend| RefuseSubBuffers(matches.clone());
    Policy::new("refuse-sub-buffers", make).at(Place::Driver)
}

struct RefuseSubBuffers(Match);

impl Layer for RefuseSubBuffers {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        if matches!(new.info.shape, Shape::SubBuffer { offset: 1.., .. })
            && next.devices()?.iter().any(|device| self.0.holds(device))
        {
            return Err(error!(
                INVALID_OPERATION,
                "the driver's kernels ignore a sub-buffer's offset"
            )
            .with_cure("transfer a range of the buffer, and pass kernels the offset"));
        }
        next.create_memory(new)
    }
}
