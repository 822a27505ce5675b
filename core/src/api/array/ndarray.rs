//! Conversions between device arrays and those of the `ndarray` crate.

use ndarray::{ArrayD, ArrayRef, Dimension};

use super::{Array, Number};
use crate::{Context, Result, error};

impl Context {
    /// Stores a copy of a host array, whatever its layout.
    #[track_caller]
    pub fn array_from_ndarray<T: Number, D: Dimension>(
        &self,
        host: &ArrayRef<T, D>,
    ) -> Result<Array<T>> {
        match host.as_slice() {
            Some(elements) => self.array(host.shape(), elements),
            None => self.array(host.shape(), &host.iter().copied().collect::<Vec<_>>()),
        }
    }
}

impl<T: Number> Array<T> {
    /// Reads it into a host array of the same shape.
    #[track_caller]
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(|cause| {
            error!(INVALID_VALUE, "ndarray refuses shape {:?}: {cause}", self.shape())
        })
    }
}
