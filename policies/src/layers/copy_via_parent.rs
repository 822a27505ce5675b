//! Keeps sub-buffers out of the copies in which drivers mishandle them.

use cladding_core::backend::{Area, Backend, Command, EventId, Layer, Region, Submission};
use cladding_core::{Place, Policy, Result};

use crate::memories::{Memories, watch_memories};

/// `copy-via-parent`: a copy of a rectangle, or to or from an image, names a sub-buffer's parent in
/// place of the sub-buffer, unless the parent has been released.
pub fn copy_via_parent() -> Policy {
    Policy::new("copy-via-parent", |_| CopyViaParent::default()).at(Place::Driver)
}

#[derive(Default)]
struct CopyViaParent {
    memories: Memories,
}

impl CopyViaParent {
    fn in_parent(&self, region: Region) -> Result<Region> {
        let catalog = self.memories.catalog();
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

    watch_memories!();
}
