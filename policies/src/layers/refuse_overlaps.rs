//! Refuses sub-buffers that overlap, for a driver that loses track of them.

use std::collections::BTreeMap;

use cladding_core::backend::{Backend, HandleMap, Layer, MemoryId, NewMemory, Object, Shape, Site};
use cladding_core::{Place, Policy, Result, error};
use parking_lot::Mutex;

/// `refuse-overlaps`: creating a sub-buffer is an error while another that overlaps it is alive.
///
/// No order of releases and no detour through the parent was found to mend the driver.
pub fn refuse_overlaps() -> Policy {
    Policy::new("refuse-overlaps", |_| RefuseOverlaps::default())
        .at(Place::Driver)
        .allowing_repeats()
}

#[derive(Default)]
struct RefuseOverlaps(Mutex<Parts>);

/// A sub-buffer's parent and offset.
type Start = (MemoryId, usize);

#[derive(Default)]
struct Parts {
    ends: BTreeMap<Start, usize>,
    starts: HandleMap<MemoryId, Start>,
}

impl Layer for RefuseOverlaps {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let Shape::SubBuffer { parent, offset, bytes } = new.info.shape else {
            return next.create_memory(new);
        };
        let (mut parts, end) = (self.0.lock(), offset.saturating_add(bytes));
        // The live ones are disjoint, so only the last that starts before the end can reach in.
        if let Some((&(_, start), &last)) = parts.ends.range((parent, 0)..(parent, end)).next_back()
            && last > offset
        {
            let cause = error!(
                INVALID_OPERATION,
                "bytes {offset}..{end} overlap a live sub-buffer's {start}..{last}, \
                 with which this driver crashes or loses data"
            );
            return Err(cause.with_cure("drop that one first, or use a range of the parent"));
        }
        let id = next.create_memory(new)?;
        parts.ends.insert((parent, offset), end);
        parts.starts.insert(id, (parent, offset));
        Ok(id)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        let released = next.release(object, site);
        if let Object::Memory(id) = object {
            let mut parts = self.0.lock();
            if let Some(start) = parts.starts.remove(&id) {
                parts.ends.remove(&start);
            }
        }
        released
    }
}
