//! The geometry of transfers: which bytes of a memory object, or of host memory, a command touches.

use std::ops::Range;

use super::{ImageInfo, MemoryId, MemoryInfo};
use crate::{Result, ensure, error};

/// The distances in bytes from one row, and one slice, to the next. Zero means tightly packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pitch {
    /// From row to row.
    pub row: usize,
    /// From slice to slice.
    pub slice: usize,
}

impl Pitch {
    /// No gaps.
    pub const TIGHT: Self = Self { row: 0, slice: 0 };
}

/// A part of a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The object.
    pub memory: MemoryId,
    /// The part.
    pub area: Area,
}

impl Region {
    /// `bytes` bytes of a buffer, from `offset` on.
    #[inline]
    pub fn span(memory: MemoryId, offset: usize, bytes: usize) -> Self {
        Self { memory, area: Area::Span { offset, bytes } }
    }
}

/// The three ways in which OpenCL addresses a part of a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// Consecutive bytes of a buffer.
    Span {
        /// The first byte.
        offset: usize,
        /// How many.
        bytes: usize,
    },
    /// A box in a buffer that is seen as slices of rows of bytes.
    Rect {
        /// Its first byte, row and slice.
        origin: [usize; 3],
        /// Its bytes per row, rows and slices.
        size: [usize; 3],
        /// The buffer's layout.
        pitch: Pitch,
    },
    /// A box in an image.
    Pixels {
        /// Its first pixel.
        origin: [usize; 3],
        /// Its extent in pixels.
        size: [usize; 3],
    },
}

impl Area {
    /// All of a buffer or an image.
    pub fn whole(memory: &MemoryInfo) -> Self {
        match memory.image() {
            Some(image) => Self::Pixels { origin: [0; 3], size: image.size },
            None => Self::Span { offset: 0, bytes: memory.bytes() },
        }
    }

    /// The bytes of `memory` that this area covers, with an image's pixels tightly packed.
    /// Fails unless the area suits the object and lies within it.
    #[inline]
    pub fn locate(&self, memory: &MemoryInfo) -> Result<Block> {
        let block = match (*self, memory.image()) {
            (Self::Span { offset, bytes }, None) => Block::span(offset, bytes)?,
            (_, image) => self.rows_in(image)?,
        };
        let (hull, bytes) = (block.hull(), memory.bytes());
        ensure!(hull.end <= bytes, INVALID_VALUE, "bytes {hull:?} lie outside its {bytes} bytes");
        Ok(block)
    }

    /// The cases of `locate` that are too long to inline.
    fn rows_in(&self, image: Option<&ImageInfo>) -> Result<Block> {
        match (*self, image) {
            (Self::Rect { origin, size, pitch }, None) => Block::new(origin, size, pitch),
            (Self::Pixels { origin, size }, Some(image)) => {
                let fits = |axis: usize| {
                    origin[axis].checked_add(size[axis]).is_some_and(|end| end <= image.size[axis])
                };
                ensure!(
                    (0..3).all(fits),
                    INVALID_VALUE,
                    "{size:?} pixels at {origin:?} lie outside an image of {:?}",
                    image.size
                );
                let pixel = image.format.pixel_bytes();
                let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(pixel), y, z];
                let row = in_bytes(image.size)[0];
                let pitch = Pitch { row, slice: row.saturating_mul(image.size[1]) };
                Block::new(in_bytes(origin), in_bytes(size), pitch)
            }
            (_, None) => Err(error!(INVALID_MEM_OBJECT, "it is a buffer, not an image")),
            (_, Some(_)) => Err(error!(INVALID_MEM_OBJECT, "it is an image, not a buffer")),
        }
    }
}

/// Rows of bytes at regular distances. They ascend, do not overlap, and no offset overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    offset: usize,
    size: [usize; 3],
    pitch: Pitch,
}

impl Block {
    /// One row.
    #[inline]
    pub fn span(offset: usize, bytes: usize) -> Result<Self> {
        ensure!(
            offset.checked_add(bytes).is_some(),
            INVALID_VALUE,
            "the end of {bytes} bytes at offset {offset} overflows"
        );
        Ok(Self { offset, size: [bytes, 1, 1], pitch: Pitch { row: bytes, slice: bytes } })
    }

    /// A box of `size` bytes, rows and slices at `origin`, in memory laid out by `pitch`.
    pub fn new(origin: [usize; 3], size: [usize; 3], pitch: Pitch) -> Result<Self> {
        let overflow = || error!(INVALID_VALUE, "the end of {size:?} at {origin:?} overflows");
        ensure!(!size.contains(&0), INVALID_VALUE, "the region {size:?} is empty");
        let row = if pitch.row == 0 { size[0] } else { pitch.row };
        ensure!(row >= size[0], INVALID_VALUE, "rows of {} bytes exceed the pitch {row}", size[0]);
        let rows = row.checked_mul(size[1]).ok_or_else(overflow)?;
        let slice = if pitch.slice == 0 { rows } else { pitch.slice };
        ensure!(slice >= rows, INVALID_VALUE, "slices of {rows} bytes exceed the pitch {slice}");
        let at = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
        };
        let offset = at(origin).ok_or_else(overflow)?;
        at([size[0], size[1] - 1, size[2] - 1])
            .and_then(|extent| extent.checked_add(offset))
            .ok_or_else(overflow)?;
        Ok(Self { offset, size, pitch: Pitch { row, slice } })
    }

    /// The same rows in host memory of `available` bytes, laid out by `pitch` from its start.
    /// Fails unless they fit.
    #[inline]
    pub fn on_host(&self, pitch: Pitch, available: usize) -> Result<Self> {
        let host = match self.size {
            [bytes, 1, 1] if pitch == Pitch::TIGHT => Self::span(0, bytes)?,
            size => Self::new([0; 3], size, pitch)?,
        };
        let needed = host.hull().end;
        ensure!(
            needed <= available,
            INVALID_VALUE,
            "the host memory has {available} bytes, and {needed} are needed"
        );
        Ok(host)
    }

    /// The same rows, `bytes` further on: a sub-buffer's block as its parent sees it.
    #[must_use]
    #[inline]
    pub fn shifted(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    /// Its bytes per row, rows and slices.
    #[inline]
    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    /// Its pitches, with "tightly packed" worked out.
    #[inline]
    pub fn pitch(&self) -> Pitch {
        self.pitch
    }

    /// How many bytes it covers.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    /// From its first byte to its last, gaps included.
    #[inline]
    pub fn hull(&self) -> Range<usize> {
        self.offset..self.row(self.size[1] - 1, self.size[2] - 1).end
    }

    /// Its rows, in ascending order.
    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.size[2]).flat_map(move |z| (0..self.size[1]).map(move |y| self.row(y, z)))
    }

    /// Whether the two share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        let mut theirs = other.rows().peekable();
        meet(&self.hull(), &other.hull())
            && self.rows().any(|row| {
                while theirs.next_if(|their| their.end <= row.start).is_some() {}
                theirs.peek().is_some_and(|their| meet(&row, their))
            })
    }

    #[inline]
    fn row(&self, y: usize, z: usize) -> Range<usize> {
        let start = self.offset + y * self.pitch.row + z * self.pitch.slice;
        start..start + self.size[0]
    }
}
