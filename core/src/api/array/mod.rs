//! Shaped arrays: a small convenience over buffers.

mod expression;
mod kernels;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod number;

use std::fmt;
use std::ops::{Range, RangeBounds};

pub(super) use kernels::ArrayCaches;
use layout::Layout;
pub use number::Number;

use super::view::span;
use super::{Buffer, Context, Queue};
use crate::backend::Migration;
use crate::{Result, ensure, error};

/// OpenCL C for your own kernels on arrays. It defines
/// `ulong array_position(global const ulong *layout, ulong index)`, which takes an
/// [`Array::layout_buffer`] and an index in row-major order, and gives the position in the
/// [`Array::buffer`].
pub const ARRAY_INDEXING: &str = include_str!("indexing.cl");

/// A buffer with a shape. Clones and slices share its memory, which the last of them frees.
///
/// ```
/// # use cladding_core::{Array, Context, Result};
/// # fn demo(gpu: &Context) -> Result<()> {
/// let grid = gpu.array(&[2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// let (left, right) = (grid.slice(1, ..2)?, grid.slice(1, 1..)?);
/// let means = Array::eval("(a + b) / 2", &[("a", &left), ("b", &right)])?;
/// assert_eq!(means.to_vec()?, [1.5, 2.5, 4.5, 5.5]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Array<T> {
    context: Context,
    queue: Queue,
    buffer: Buffer<T>,
    layout: Layout,
    is_constant: bool,
}

impl Context {
    /// Stores a copy of `elements`, which are in row-major order.
    #[track_caller]
    pub fn array<T: Number>(&self, shape: &[usize], elements: &[T]) -> Result<Array<T>> {
        let layout = Layout::dense(shape)?;
        let (given, needed) = (elements.len(), layout.len());
        ensure!(
            given == needed,
            INVALID_VALUE,
            "shape {shape:?} has {needed} elements, not {given}"
        );
        let buffer = if elements.is_empty() { self.buffer(1) } else { self.upload(elements) }?;
        Ok(Array::over(self, self.queue(), buffer, layout))
    }

    /// [`array`](Self::array), with each element rounded to `f32`: for devices without doubles.
    #[track_caller]
    pub fn array_as_f32<T: Number>(&self, shape: &[usize], elements: &[T]) -> Result<Array<f32>> {
        self.array(shape, &elements.iter().map(|element| element.to_f32()).collect::<Vec<_>>())
    }

    /// An array that holds one value whatever its shape, in the memory of one element.
    /// It cannot be written until it is [made actual](Array::make_actual).
    #[track_caller]
    pub fn constant_array<T: Number>(&self, shape: &[usize], value: T) -> Result<Array<T>> {
        let array =
            Array::over(self, self.queue(), self.upload(&[value])?, Layout::uniform(shape)?);
        Ok(Array { is_constant: true, ..array })
    }
}

impl<T: Number> Array<T> {
    fn over(context: &Context, queue: &Queue, buffer: Buffer<T>, layout: Layout) -> Self {
        Self { context: context.clone(), queue: queue.clone(), buffer, layout, is_constant: false }
    }

    #[track_caller]
    fn undefined(context: &Context, queue: &Queue, shape: &[usize]) -> Result<Self> {
        let layout = Layout::dense(shape)?;
        Ok(Self::over(context, queue, context.buffer(layout.len().max(1))?, layout))
    }

    /// Its extent along each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// How many elements apart its neighbours along each axis lie in the [buffer](Self::buffer).
    pub fn strides(&self) -> &[usize] {
        &self.layout.strides
    }

    /// Where its first element lies in the buffer.
    pub fn offset(&self) -> usize {
        self.layout.offset
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether some axis has extent zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it is a [constant array](Context::constant_array), or a slice of one.
    pub fn is_constant(&self) -> bool {
        self.is_constant
    }

    /// The memory beneath it, all of its parent's if it is a slice.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// Its rank, offset, shape and strides on the device, for use with [`ARRAY_INDEXING`].
    /// Arrays of one layout share this buffer.
    pub fn layout_buffer(&self) -> Result<Buffer<u64>> {
        self.context.arrays.shown.buffer(&self.context, &self.layout)
    }

    /// The queue that its commands go to.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// A range along one axis.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.slice_by(axis, range, 1)
    }

    /// Every `step`th index of a range along one axis.
    pub fn slice_by(
        &self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: usize,
    ) -> Result<Self> {
        let (start, len) = span::<u8>(range, self.shape().get(axis).copied().unwrap_or(0))?;
        Ok(Self { layout: self.layout.sliced(axis, start..start + len, step)?, ..self.clone() })
    }

    /// The same elements with the axes in another order: `&[1, 0]` transposes a matrix.
    pub fn permuted(&self, axes: &[usize]) -> Result<Self> {
        Ok(Self { layout: self.layout.permuted(axes)?, ..self.clone() })
    }

    /// Reads one element.
    #[track_caller]
    pub fn get(&self, index: &[usize]) -> Result<T> {
        let (position, mut element) = (self.layout.position(index)?, [T::zeroed()]);
        self.queue.read_into(self.buffer.range(position..=position), &mut element)?;
        Ok(element[0])
    }

    /// Writes one element.
    #[track_caller]
    pub fn set(&self, index: &[usize], value: T) -> Result<()> {
        self.check_writable()?;
        let position = self.layout.position(index)?;
        self.queue.write(self.buffer.range(position..=position), &[value])
    }

    /// Reads all elements, in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read(..)
    }

    /// Reads a range of elements, counted in row-major order.
    #[track_caller]
    pub fn read(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        let range = self.elements(range)?;
        if range.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(contiguous) = self.layout.contiguous(&range) {
            return self.queue.read(self.buffer.range(contiguous));
        }
        let gathered = Self::undefined(&self.context, &self.queue, &[range.len()])?;
        gathered.copy_elements(0..range.len(), self, range.start)?;
        gathered.to_vec()
    }

    /// Writes `elements` from the index `start` on, counted in row-major order.
    #[track_caller]
    pub fn write(&self, start: usize, elements: &[T]) -> Result<()> {
        self.check_writable()?;
        let range = self.elements(start..start.saturating_add(elements.len()))?;
        match self.layout.contiguous(&range) {
            _ if range.is_empty() => Ok(()),
            Some(contiguous) => self.queue.write(self.buffer.range(contiguous), elements),
            None => self.copy_elements(range, &self.context.array(&[elements.len()], elements)?, 0),
        }
    }

    /// Sets every element.
    #[track_caller]
    pub fn fill(&self, value: T) -> Result<()> {
        self.check_writable()?;
        let all = 0..self.len();
        match self.layout.contiguous(&all) {
            _ if all.is_empty() => Ok(()),
            Some(contiguous) => self.queue.fill(self.buffer.range(contiguous), value),
            None => self.copy_elements(all, &self.context.constant_array(&[], value)?, 0),
        }
    }

    /// Gives a constant array memory of its own for every element, so that it can be written.
    #[track_caller]
    pub fn make_actual(&mut self) -> Result<()> {
        if self.is_constant {
            let actual = Self::undefined(&self.context, &self.queue, self.shape())?;
            actual.fill(self.queue.read(&self.buffer)?[0])?;
            *self = actual;
        }
        Ok(())
    }

    /// Turns it into a constant array, and lets go of its memory. Its elements must all be the same.
    #[track_caller]
    pub fn make_constant(&mut self) -> Result<()> {
        if !self.is_constant {
            let elements = self.to_vec()?;
            let value = elements.first().copied().unwrap_or(T::zeroed());
            let differs = |other: &T| bytemuck::bytes_of(other) != bytemuck::bytes_of(&value);
            if let Some(index) = elements.iter().position(differs) {
                return Err(error!(INVALID_VALUE, "element {index} differs from the first"));
            }
            let constant = self.context.constant_array(self.shape(), value)?;
            *self = Self { queue: self.queue.clone(), ..constant };
        }
        Ok(())
    }

    /// Moves its memory to the device of an in-order queue, where its commands go from now on.
    #[track_caller]
    pub fn migrate(&mut self, queue: &Queue) -> Result<()> {
        ensure!(
            queue.inner.info.is_in_order(),
            INVALID_COMMAND_QUEUE,
            "arrays need an in-order queue"
        );
        let earlier = self.queue.marker()?;
        self.queue.flush()?;
        queue.after([&earlier]).migrate(&self.buffer, Migration::empty())?;
        self.queue = Queue::of(&queue.inner);
        Ok(())
    }

    /// Moves its memory to the host, until a device next needs it.
    #[track_caller]
    pub fn migrate_to_host(&self) -> Result<()> {
        self.queue.migrate(&self.buffer, Migration::TO_HOST)
    }

    /// A copy in another context, made by way of the host.
    #[track_caller]
    pub fn copy_to(&self, context: &Context) -> Result<Self> {
        if self.is_constant {
            return context.constant_array(self.shape(), self.queue.read(&self.buffer)?[0]);
        }
        context.array(self.shape(), &self.to_vec()?)
    }

    fn elements(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let len = self.len();
        let (start, count) = span::<u8>(range, len)?;
        let range = start..start + count;
        ensure!(
            range.end <= len,
            INVALID_VALUE,
            "{range:?} lies outside the array's {len} elements"
        );
        Ok(range)
    }

    fn check_writable(&self) -> Result<()> {
        if self.is_constant {
            return Err(
                error!(INVALID_OPERATION, "the array is constant").with_cure("make it actual")
            );
        }
        Ok(())
    }
}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("layout", &self.layout)
            .field("buffer", &self.buffer)
            .finish_non_exhaustive()
    }
}
