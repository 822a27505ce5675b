//! Host memory that a device reaches directly.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::Context;
use super::memory::bytes_of;
use crate::backend::HostMemory;
use crate::{Result, ensure};

/// A slice in page-locked host memory, to and from which transfers run at the speed of the bus.
///
/// It is costly to make and scarce, so keep and reuse it. It may outlive its context.
pub struct Pinned<T> {
    memory: Box<dyn HostMemory>,
    marker: PhantomData<fn() -> T>,
}

impl Context {
    /// Allocates `len` zeroed elements of pinned host memory.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        let bytes = bytes_of::<T>(len).map_err(|error| error.during("allocate_host"))?;
        let mut memory = self.backend().allocate_host(bytes)?;
        let elements = memory.bytes_mut().map(bytemuck::try_cast_slice_mut::<u8, T>);
        ensure!(
            matches!(elements, Some(Ok(elements)) if elements.len() == len),
            OUT_OF_HOST_MEMORY,
            "the driver's host memory is not aligned for {}",
            std::any::type_name::<T>()
        );
        Ok(Pinned { memory, marker: PhantomData })
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(self.memory.bytes())
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.memory.bytes_mut().map_or(&mut [], bytemuck::cast_slice_mut)
    }
}

impl<T: Pod> AsRef<[T]> for Pinned<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> AsMut<[T]> for Pinned<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: Pod> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned<{}>({} elements)", std::any::type_name::<T>(), self.len())
    }
}
