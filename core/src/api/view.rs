//! Views: the part of a buffer or image that a command works on.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use super::memory::{Memory, count_of};
use super::{Buffer, Image};
use crate::backend::{Area, Extent, Pitch, Region};
use crate::{Result, ensure, error};

/// A buffer or image, or a part of one, seen as elements of `T`.
///
/// Commands take anything that converts into a view: `&buffer`, [`Buffer::range`],
/// [`Buffer::rect`], `&image` or [`Image::region`]. A view out of bounds fails the command.
#[derive(Clone, Debug)]
pub struct View<'a, T> {
    pub(super) memory: &'a Arc<Memory>,
    area: Result<Area>,
    pub(super) host_pitch: Pitch,
    marker: PhantomData<fn() -> T>,
}

impl<'a, T: Pod> View<'a, T> {
    pub(super) fn new(memory: &'a Arc<Memory>, area: Result<Area>) -> Self {
        Self { memory, area, host_pitch: Pitch::TIGHT, marker: PhantomData }
    }

    /// The same bytes as elements of another type, such as an image's as `[f32; 4]`.
    pub fn cast<U: Pod>(self) -> View<'a, U> {
        View { host_pitch: self.host_pitch, ..View::new(self.memory, self.area) }
    }

    /// Lays a rectangle's or an image's host memory out with gaps: rows start `row` elements apart
    /// and slices `slice` elements, where 0 means no gap. The host slice may then be longer than needed.
    #[must_use]
    pub fn host_pitch(self, row: usize, slice: usize) -> Self {
        match pitch::<T>(row, slice) {
            Ok(host_pitch) => Self { host_pitch, ..self },
            Err(error) => Self { area: Err(error), ..self },
        }
    }

    #[inline]
    pub(super) fn region(&self, operation: &'static str) -> Result<Region> {
        let area = self.area.clone().map_err(|error| error.during(operation).on(self.memory))?;
        Ok(Region { memory: self.memory.owned.id, area })
    }

    /// The unit in which never-written memory is reported.
    pub(super) fn element_bytes(&self) -> usize {
        self.memory.info.image().map_or(size_of::<T>(), |image| image.format.pixel_bytes())
    }

    /// How many host elements a transfer spans, or `None` for a view that validation will refuse.
    pub(super) fn host_len(&self, region: &Region) -> Result<Option<usize>> {
        let block = region.area.locate(&self.memory.info);
        let host = block.and_then(|block| block.on_host(self.host_pitch, usize::MAX));
        host.ok().map(|host| count_of::<T>(host.hull().end)).transpose()
    }

    /// The region, for a transfer with `len` host elements. Unused elements are most likely a bug.
    pub(super) fn region_for(&self, operation: &'static str, len: usize) -> Result<Region> {
        let region = self.region(operation)?;
        let matched = self.host_len(&region).and_then(|needed| match needed {
            Some(needed) if len < needed || len > needed && self.host_pitch == Pitch::TIGHT => {
                Err(error!(INVALID_VALUE, "the host has {len} elements, and the device {needed}")
                    .with_cure("take a range of the longer one"))
            }
            _ => Ok(region),
        });
        matched.map_err(|error| error.during(operation).on(self.memory))
    }
}

impl<T: Pod> Buffer<T> {
    /// A box of `size` elements at `origin`, in this buffer seen as a grid whose rows have
    /// `shape[0]` elements and whose slices have `shape[1]` rows. The grid must fit in the
    /// buffer, since some drivers check that and not the box.
    ///
    /// ```
    /// # use cladding_core::{Buffer, Queue, Result};
    /// # fn demo(queue: &Queue, picture: &Buffer<u8>) -> Result<()> {
    /// let tile = queue.read(picture.rect([640, 480], [32, 16], [8, 8]))?;
    /// # Ok(()) }
    /// ```
    pub fn rect<E: Into<Extent>>(&self, shape: E, origin: E, size: E) -> View<'_, T> {
        let (shape, origin, size) =
            (shape.into().padded(1), origin.into().padded(0), size.into().padded(1));
        let area = || {
            ensure!(
                shape.into_iter().fold(1, usize::saturating_mul) <= self.len(),
                INVALID_VALUE,
                "a grid of {shape:?} exceeds its {} elements",
                self.len()
            );
            ensure!(
                (0..3).all(|axis| origin[axis]
                    .checked_add(size[axis])
                    .is_some_and(|end| end <= shape[axis])),
                INVALID_VALUE,
                "{size:?} elements at {origin:?} lie outside a grid of {shape:?}"
            );
            let pitch = pitch::<T>(shape[0], shape[0].saturating_mul(shape[1]))?;
            let in_bytes = |[x, y, z]: [usize; 3]| [x * size_of::<T>(), y, z];
            Ok(Area::Rect { origin: in_bytes(origin), size: in_bytes(size), pitch })
        };
        View::new(&self.memory, area())
    }
}

impl Image {
    /// The whole image, as elements of `T`: whole pixels, channels or bytes.
    pub fn view<T: Pod>(&self) -> View<'_, T> {
        View::new(&self.memory, Ok(Area::whole(&self.memory.info)))
    }

    /// A box of `size` pixels at `origin`, as bytes until it is [cast](View::cast).
    pub fn region<E: Into<Extent>>(&self, origin: E, size: E) -> View<'_, u8> {
        let area = Area::Pixels { origin: origin.into().padded(0), size: size.into().padded(1) };
        View::new(&self.memory, Ok(area))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for View<'a, T> {
    #[inline]
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::new(&buffer.memory, Ok(Area::Span { offset: 0, bytes: buffer.size_bytes() }))
    }
}

impl<'a> From<&'a Image> for View<'a, u8> {
    fn from(image: &'a Image) -> Self {
        image.view()
    }
}

/// The offset and size in bytes of a range of `len` elements. It may lie out of bounds.
pub(super) fn span<T>(range: impl RangeBounds<usize>, len: usize) -> Result<(usize, usize)> {
    let overflow = || error!(INVALID_VALUE, "the end of the range overflows");
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.checked_add(1).ok_or_else(overflow)?,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.checked_add(1).ok_or_else(overflow)?,
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    ensure!(start <= end, INVALID_VALUE, "the range {start}..{end} ends before it starts");
    let end = end.checked_mul(size_of::<T>()).ok_or_else(overflow)?;
    let start = start * size_of::<T>();
    Ok((start, end - start))
}

fn pitch<T>(row: usize, slice: usize) -> Result<Pitch> {
    let overflow = || error!(INVALID_VALUE, "the size of {row} or {slice} elements overflows");
    let in_bytes = |count: usize| count.checked_mul(size_of::<T>()).ok_or_else(overflow);
    Ok(Pitch { row: in_bytes(row)?, slice: in_bytes(slice)? })
}
