//! Releases overlapping sub-buffers in the one order that a driver survives.

use std::ops::Range;

use cladding_core::backend::{Backend, HandleMap, Layer, MemoryId, NewMemory, Object, Shape, Site};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

/// `release-youngest-first`: keeps a released sub-buffer until every sub-buffer that overlaps it,
/// and was made after it, has been released too. That keeps a handle, and no memory, for longer.
pub fn release_youngest_first() -> Policy {
    Policy::new("release-youngest-first", |_| YoungestFirst::default()).at(Place::Driver)
}

/// Locked across the releases, since their order is the point. They run no callback.
#[derive(Default)]
struct YoungestFirst(Mutex<Families>);

#[derive(Default)]
struct Families {
    parents: HandleMap<MemoryId, MemoryId>,
    /// The sub-buffers of each parent, oldest first.
    parts: HandleMap<MemoryId, Vec<Part>>,
}

struct Part {
    id: MemoryId,
    bytes: Range<usize>,
    is_released: bool,
}

impl Part {
    fn overlaps(&self, other: &Self) -> bool {
        self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }
}

impl Layer for YoungestFirst {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let Shape::SubBuffer { parent, offset, bytes } = new.info.shape else {
            return next.create_memory(new);
        };
        let mut families = self.0.lock();
        let id = next.create_memory(new)?;
        families.parents.insert(id, parent);
        let part = Part { id, bytes: offset..offset + bytes, is_released: false };
        families.parts.entry(parent).or_default().push(part);
        Ok(id)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        let Object::Memory(id) = object else {
            return next.release(object, site);
        };
        let mut families = self.0.lock();
        let Some(parent) = families.parents.remove(&id) else {
            drop(families);
            return next.release(object, site);
        };
        let parts = families.parts.entry(parent).or_default();
        let mut result = Ok(());
        // Going from young to old, one pass frees all that this release has set free.
        for index in (0..parts.len()).rev() {
            parts[index].is_released |= parts[index].id == id;
            let (part, younger) = (&parts[index], &parts[index + 1..]);
            if part.is_released && !younger.iter().any(|other| other.overlaps(part)) {
                result = result.and(next.release(parts.remove(index).id.into(), site));
            }
        }
        if parts.is_empty() {
            families.parts.remove(&parent);
        }
        result
    }
}
