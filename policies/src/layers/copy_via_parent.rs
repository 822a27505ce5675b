//! Keeps sub-buffers out of the copies in which drivers mishandle them.

use cladding_core::backend::{
    Adopted, Area, Backend, Catalog, Command, EventId, Foreign, Layer, MemoryId, NewMemory, Object,
    Region, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::RwLock;

/// `copy-via-parent`: a copy of a rectangle, or to or from an image, names a sub-buffer's parent in
/// place of the sub-buffer, unless the parent has been released.
pub fn copy_via_parent() -> Policy {
    Policy::new("copy-via-parent", |_| CopyViaParent::default()).at(Place::Driver)
}

#[derive(Default)]
struct CopyViaParent(RwLock<Catalog>);

impl CopyViaParent {
    fn in_parent(&self, region: Region) -> Result<Region> {
        let catalog = self.0.read();
        let access = catalog.access(region, false)?;
        if access.root == region.memory || catalog.memory(access.root).is_err() {
            return Ok(region);
        }
        let (offset, pitch) = (access.block.hull().start, access.block.pitch());
        let area = match region.area {
            Area::Span { bytes, .. } => Area::Span { offset, bytes },
            Area::Rect { size, .. } => {
                let (slice, within) = (offset / pitch.slice, offset % pitch.slice);
                let origin = [within % pitch.row, within / pitch.row, slice];
                Area::Rect { origin, size, pitch }
            }
            Area::Pixels { .. } => return Ok(region),
        };
        Ok(Region { memory: access.root, area })
    }
}

impl Layer for CopyViaParent {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        if let Command::Copy { from, to } = &mut submission.command
            && !matches!((from.area, to.area), (Area::Span { .. }, Area::Span { .. }))
        {
            (*from, *to) = (self.in_parent(*from)?, self.in_parent(*to)?);
        }
        next.enqueue(submission)
    }

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        next.create_memory(new).inspect(|&id| self.0.write().add_memory(id, new.info))
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        if let Adopted::Memory(id, info) = adopted {
            self.0.write().add_memory(id, info);
        }
        Ok(adopted)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Memory(_) = object {
            self.0.write().remove(object)?;
        }
        next.release(object, site)
    }
}
