//! Where an array's elements lie in its buffer.

use std::ops::Range;

use crate::{Result, ensure, error};

/// Element `[i, j, …]` is at `offset + i * strides[0] + j * strides[1] + …`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::api) struct Layout {
    pub(super) shape: Vec<usize>,
    pub(super) strides: Vec<usize>,
    pub(super) offset: usize,
}

impl Layout {
    /// Row-major, with no gaps.
    pub(super) fn dense(shape: &[usize]) -> Result<Self> {
        let mut strides = vec![0; shape.len()];
        let mut stride = 1_usize;
        for (slot, &extent) in strides.iter_mut().zip(shape).rev() {
            *slot = stride;
            let overflow = || error!(INVALID_BUFFER_SIZE, "the size of shape {shape:?} overflows");
            stride = stride.checked_mul(extent.max(1)).ok_or_else(overflow)?;
        }
        Ok(Self { shape: shape.into(), strides, offset: 0 })
    }

    /// Every index leads to the first element.
    pub(super) fn uniform(shape: &[usize]) -> Result<Self> {
        Ok(Self { strides: vec![0; shape.len()], ..Self::dense(shape)? })
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn position(&self, index: &[usize]) -> Result<usize> {
        let shape = &self.shape;
        ensure!(
            index.len() == shape.len() && index.iter().zip(shape).all(|(at, extent)| at < extent),
            INVALID_VALUE,
            "index {index:?} lies outside shape {shape:?}"
        );
        Ok(self.offset + index.iter().zip(&self.strides).map(|(at, by)| at * by).sum::<usize>())
    }

    /// The same elements in the same order, with as few axes as possible: each costs a division.
    pub(super) fn merged(&self) -> Self {
        let mut merged = Self { shape: Vec::new(), strides: Vec::new(), offset: self.offset };
        for (&extent, &stride) in self.shape.iter().zip(&self.strides).filter(|axis| *axis.0 != 1) {
            match (merged.shape.last_mut(), merged.strides.last_mut()) {
                (Some(outer), Some(by)) if Some(*by) == stride.checked_mul(extent) => {
                    (*outer, *by) = (*outer * extent, stride);
                }
                _ => {
                    merged.shape.push(extent);
                    merged.strides.push(stride);
                }
            }
        }
        merged
    }

    /// Where a range of elements, counted in row-major order, lies if it has no gaps.
    pub(super) fn contiguous(&self, range: &Range<usize>) -> Option<Range<usize>> {
        matches!(*self.merged().strides, [] | [1])
            .then(|| self.offset + range.start..self.offset + range.end)
    }

    pub(super) fn sliced(&self, axis: usize, range: Range<usize>, step: usize) -> Result<Self> {
        let shape = &self.shape;
        ensure!(step > 0, INVALID_VALUE, "a step cannot be zero");
        ensure!(
            shape.get(axis).is_some_and(|&extent| range.end <= extent),
            INVALID_VALUE,
            "{range:?} along axis {axis} lies outside shape {shape:?}"
        );
        let mut sliced = self.clone();
        sliced.shape[axis] = range.len().div_ceil(step);
        if !range.is_empty() {
            sliced.offset += range.start * self.strides[axis];
            sliced.strides[axis] *= step.min(range.len());
        }
        Ok(sliced)
    }

    pub(super) fn permuted(&self, axes: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        ensure!(
            axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
            INVALID_VALUE,
            "{axes:?} is no order of {rank} axes"
        );
        let pick = |values: &[usize]| axes.iter().map(|&axis| values[axis]).collect();
        Ok(Self { shape: pick(&self.shape), strides: pick(&self.strides), offset: self.offset })
    }

    /// Repeats the elements along new leading axes, and along axes of extent 1.
    pub(super) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let mismatch =
            || error!(INVALID_VALUE, "shape {:?} does not fit shape {shape:?}", self.shape);
        let new_axes = shape.len().checked_sub(self.shape.len()).ok_or_else(mismatch)?;
        let mut broadcast = Self { offset: self.offset, ..Self::uniform(shape)? };
        for (axis, (&extent, &stride)) in (new_axes..).zip(self.shape.iter().zip(&self.strides)) {
            if extent == shape[axis] {
                broadcast.strides[axis] = stride;
            } else if extent != 1 {
                return Err(mismatch());
            }
        }
        Ok(broadcast)
    }

    /// The layout as kernels get it.
    pub(super) fn words(&self) -> Vec<u64> {
        let head = [self.shape.len(), self.offset];
        head.iter().chain(&self.shape).chain(&self.strides).map(|&word| word as u64).collect()
    }
}

/// The smallest shape to which all these may broadcast.
pub(super) fn common_shape<'a>(shapes: impl Iterator<Item = &'a [usize]>) -> Vec<usize> {
    let mut reversed = Vec::new();
    for (axis, &extent) in shapes.flat_map(|shape| shape.iter().rev().enumerate()) {
        match reversed.get_mut(axis) {
            Some(common @ 1) => *common = extent,
            Some(_) => {}
            None => reversed.push(extent),
        }
    }
    reversed.reverse();
    reversed
}
