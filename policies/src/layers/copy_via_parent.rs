//! Keeps sub-buffers out of the copies in which drivers mishandle them.

use std::ops::Range;

use cladding_core::backend::{Area, Backend, Block, Command, EventId, Layer, Region, Submission};
use cladding_core::{Place, Policy, Result};

use crate::gates::{Gates, watch_gates};
use crate::memories::{Memories, watch_memories};
use crate::pieces::enqueue_pieces;

/// `copy-via-parent`: a copy of a rectangle, or to or from an image, names a sub-buffer's parent in
/// place of the sub-buffer, unless the parent has been released. Rectangles of two layouts in one
/// parent are copied row by row, since one buffer may not be given two.
pub fn copy_via_parent() -> Policy {
    Policy::new("copy-via-parent", |_| CopyViaParent::default())
        .at(Place::Driver)
        .allowing_repeats()
}

#[derive(Default)]
struct CopyViaParent {
    memories: Memories,
    gates: Gates,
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

/// A copy for each row, if these are rectangles of one buffer with different pitches.
fn rows_of_two_layouts<'a>(
    from: Region,
    to: Region,
) -> Result<Option<impl Iterator<Item = Command<'a>>>> {
    let (Area::Rect { origin: a, size, pitch: p }, Area::Rect { origin: b, pitch: q, .. }) =
        (from.area, to.area)
    else {
        return Ok(None);
    };
    let (source, target) = (Block::new(a, size, p)?, Block::new(b, size, q)?);
    let span = move |row: Range<usize>| Region::span(from.memory, row.start, row.len());
    let copies = source
        .rows()
        .zip(target.rows())
        .map(move |(from, to)| Command::Copy { from: span(from), to: span(to) });
    Ok((from.memory == to.memory && source.pitch() != target.pitch()).then_some(copies))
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
            if let Some(rows) = rows_of_two_layouts(*from, *to)? {
                return enqueue_pieces(next, &self.gates, &submission, rows);
            }
        }
        next.enqueue(submission)
    }

    watch_gates!();
    watch_memories!();
}
