//! Cuts a region into the consecutive parts that a staged transfer moves.

use cladding_core::backend::{Area, Pitch, Region};

/// What is left of a region whose bytes lie tightly packed on the host.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    rest: Region,
    /// The size of the whole region.
    pub(super) bytes: usize,
    /// Each part is a multiple of this many bytes: an element, or a row of pixels.
    pub(super) grain: usize,
}

impl Cursor {
    /// For a span, or for pixels of one slice of an image whose pixels have `unit` bytes.
    pub(super) fn new(region: Region, host: Pitch, unit: usize) -> Option<Self> {
        let (bytes, grain) = match region.area {
            Area::Span { bytes, .. } => (bytes, unit.max(1)),
            Area::Pixels { size: [width, rows, 1], .. } if host == Pitch::TIGHT => {
                let row = width.checked_mul(unit)?;
                (row.checked_mul(rows)?, row)
            }
            _ => return None,
        };
        (grain > 0).then_some(Self { rest: region, bytes, grain })
    }

    /// The part that holds the next bytes.
    pub(super) fn take(&mut self, bytes: usize) -> Region {
        let mut part = self.rest;
        match (&mut self.rest.area, &mut part.area) {
            (Area::Span { offset, .. }, Area::Span { bytes: taken, .. }) => {
                (*offset, *taken) = (offset.saturating_add(bytes), bytes);
            }
            (Area::Pixels { origin, .. }, Area::Pixels { size, .. }) => {
                size[1] = bytes / self.grain;
                origin[1] = origin[1].saturating_add(size[1]);
            }
            _ => {}
        }
        part
    }
}
