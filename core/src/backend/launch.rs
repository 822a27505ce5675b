//! A kernel launch: its range and its arguments.

use std::fmt;

use super::{KernelId, MemoryId, SamplerId};

/// The work-items of a launch: how many, in groups of what size, numbered from where.
///
/// A number or an array of up to three converts into one, and `()` into a single work-item.
///
/// ```
/// # use cladding_core::backend::NdRange;
/// let range = NdRange::from([640, 480]).local([16, 16]).offset([0, 8]);
/// assert_eq!(range.global_size(), [640, 480]);
/// assert_eq!(NdRange::from(1000).local(64).rounded_up().global_size(), [1024]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    global: Extent,
    local: Option<Extent>,
    offset: Option<Extent>,
}

/// One to three numbers, one per dimension of an [`NdRange`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    values: [usize; 3],
    dimensions: u8,
}

impl Extent {
    /// The extent with these values, if there are one to three.
    pub fn new(values: &[usize]) -> Option<Self> {
        let mut extent = Self { values: [1; 3], dimensions: u8::try_from(values.len()).ok()? };
        extent.values.get_mut(..values.len())?.copy_from_slice(values);
        (!values.is_empty()).then_some(extent)
    }

    /// The three values, with `missing` for each dimension that it lacks.
    pub(crate) fn padded(self, missing: usize) -> [usize; 3] {
        std::array::from_fn(|axis| *self.as_slice().get(axis).unwrap_or(&missing))
    }

    #[inline]
    fn as_slice(&self) -> &[usize] {
        &self.values[..self.dimensions.into()]
    }
}

impl fmt::Debug for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

macro_rules! extents {
    ($($type:ty: $pattern:pat => $values:expr, $dimensions:literal;)*) => {$(
        impl From<$type> for Extent {
            #[inline]
            fn from($pattern: $type) -> Self {
                Self { values: $values, dimensions: $dimensions }
            }
        }
    )*};
}

extents! {
    (): () => [1, 1, 1], 1;
    usize: x => [x, 1, 1], 1;
    [usize; 1]: [x] => [x, 1, 1], 1;
    [usize; 2]: [x, y] => [x, y, 1], 2;
    [usize; 3]: xyz => xyz, 3;
}

impl<E: Into<Extent>> From<E> for NdRange {
    #[inline]
    fn from(global: E) -> Self {
        Self { global: global.into(), local: None, offset: None }
    }
}

impl NdRange {
    /// Sets the size of a work-group, which the driver picks otherwise.
    #[must_use]
    pub fn local(self, size: impl Into<Extent>) -> Self {
        Self { local: Some(size.into()), ..self }
    }

    /// Sets the first global id.
    #[must_use]
    pub fn offset(self, offset: impl Into<Extent>) -> Self {
        Self { offset: Some(offset.into()), ..self }
    }

    /// Grows the global size to whole work-groups. The kernel must ignore the extra work-items.
    #[must_use]
    pub fn rounded_up(mut self) -> Self {
        let local = self.local.map_or([1; 3], |local| local.values);
        for (global, local) in self.global.values.iter_mut().zip(local) {
            *global = global.checked_next_multiple_of(local).unwrap_or(*global);
        }
        self
    }

    /// The number of work-items along each dimension.
    #[inline]
    pub fn global_size(&self) -> &[usize] {
        self.global.as_slice()
    }

    /// The size of a work-group. Only validation ensures that it has as many dimensions.
    #[inline]
    pub fn local_size(&self) -> Option<&[usize]> {
        self.local.as_ref().map(Extent::as_slice)
    }

    /// The first global id. Only validation ensures that it has as many dimensions.
    #[inline]
    pub fn global_offset(&self) -> Option<&[usize]> {
        self.offset.as_ref().map(Extent::as_slice)
    }

    /// Whether there is no work-item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.global.values, [0, _, _] | [_, 0, _] | [_, _, 0])
    }
}

/// One argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg<'a> {
    /// A scalar, vector or struct, by value.
    Bytes(&'a [u8]),
    /// A buffer or an image.
    Memory(MemoryId),
    /// A null pointer to global or constant memory.
    Null,
    /// This many bytes of local memory.
    Local(usize),
    /// A sampler.
    Sampler(SamplerId),
}

/// A kernel with its range and all its arguments, which someone has vouched for.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    kernel: KernelId,
    range: &'a NdRange,
    args: &'a [Arg<'a>],
}

impl<'a> Launch<'a> {
    /// Describes a launch.
    ///
    /// # Safety
    ///
    /// On a real device a kernel can write anywhere. With this range and these arguments the
    /// program, as the stack built it, must have no undefined behaviour.
    #[inline]
    pub unsafe fn new(kernel: KernelId, range: &'a NdRange, args: &'a [Arg<'a>]) -> Self {
        Self { kernel, range, args }
    }

    /// The kernel.
    #[inline]
    pub fn kernel(&self) -> KernelId {
        self.kernel
    }

    /// The work-items.
    #[inline]
    pub fn range(&self) -> &'a NdRange {
        self.range
    }

    /// The arguments, in order.
    #[inline]
    pub fn args(&self) -> &'a [Arg<'a>] {
        self.args
    }
}
