//! What goes into a launch, and what comes out.

use std::ops::Range;

use super::{Finding, ImageFormat, Memory, OutOfMemory};
use crate::ImageKind;

/// The work-items of a launch. Sizes past `dimensions` are ignored.
///
/// Where a local size does not divide the global one, the last work-group is smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// 1, 2 or 3.
    pub dimensions: usize,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a work-group.
    pub local: [usize; 3],
}

impl NdRange {
    /// A range from zero in `N` dimensions.
    pub fn new<const N: usize>(global: [usize; N], local: [usize; N]) -> Self {
        let widen = |sizes: [usize; N]| std::array::from_fn(|i| *sizes.get(i).unwrap_or(&1));
        Self { dimensions: N, offset: [0; 3], global: widen(global), local: widen(local) }
    }
}

/// The value of one parameter.
#[derive(Clone, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or struct.
    Bytes(&'a [u8]),
    /// A null `global` or `constant` pointer.
    Null,
    /// The bytes behind a `local` pointer.
    Local(usize),
    /// A buffer. Several arguments may view one memory, and overlap.
    Buffer(View<'a>),
    /// An image.
    Image(Image<'a>),
    /// A sampler.
    Sampler(Sampler),
}

impl<'a> Argument<'a> {
    pub(super) fn view(&self) -> Option<&View<'a>> {
        match self {
            Self::Buffer(view) | Self::Image(Image { view, .. }) => Some(view),
            _ => None,
        }
    }
}

/// The part of a memory that a kernel may touch.
#[derive(Clone, Debug)]
pub struct View<'a> {
    /// The memory.
    pub memory: &'a Memory,
    /// The bytes. The start must be a multiple of 16, and to the kernel it suits any alignment.
    pub range: Range<usize>,
    /// What the kernel may do.
    pub permission: Permission,
    /// The name that findings give beside the parameter's.
    pub label: Option<&'a str>,
}

impl<'a> From<&'a Memory> for View<'a> {
    fn from(memory: &'a Memory) -> Self {
        Self { memory, range: 0..memory.len(), permission: Permission::ReadWrite, label: None }
    }
}

impl<'a> From<&'a Memory> for Argument<'a> {
    fn from(memory: &'a Memory) -> Self {
        Self::Buffer(memory.into())
    }
}

/// What a kernel may do with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// `CL_MEM_READ_WRITE`
    ReadWrite,
    /// `CL_MEM_READ_ONLY`
    ReadOnly,
    /// `CL_MEM_WRITE_ONLY`
    WriteOnly,
}

/// Memory seen as texels. Texel `[x, y, z]` starts at byte
/// `x * format.texel_bytes() + y * pitch_bytes[0] + z * pitch_bytes[1]` of the view.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    /// The bytes.
    pub view: View<'a>,
    /// The shape.
    pub kind: ImageKind,
    /// The form of one texel.
    pub format: ImageFormat,
    /// The extent in `x`, `y` and `z`, which is 1 where unused. The layers of an array follow its
    /// last dimension, as in the region of an image transfer.
    pub size: [usize; 3],
    /// The distance between neighbours in `y` and in `z`.
    pub pitch_bytes: [usize; 2],
}

/// How an image is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// What lies between texels.
    pub filter: Filter,
}

impl Sampler {
    /// The value of a `sampler_t`.
    pub(super) fn bits(self) -> u32 {
        u32::from(self.normalized) | self.addressing as u32 | self.filter as u32
    }

    pub(super) fn from_bits(bits: u32) -> Self {
        use Addressing::{Clamp, ClampToEdge, MirroredRepeat, Repeat};
        let mut modes = [ClampToEdge, Clamp, Repeat, MirroredRepeat].into_iter();
        let linear = bits & Filter::Linear as u32 != 0;
        Self {
            normalized: bits & 1 != 0,
            addressing: modes.find(|&mode| mode as u32 == bits & 0xE).unwrap_or(Addressing::None),
            filter: if linear { Filter::Linear } else { Filter::Nearest },
        }
    }
}

/// A sampler's addressing mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Coordinates must be inside.
    None = 0,
    /// The nearest edge.
    ClampToEdge = 2,
    /// The border colour.
    Clamp = 4,
    /// The image again.
    Repeat = 6,
    /// Its reflection.
    MirroredRepeat = 8,
}

/// A sampler's filter mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The nearest texel.
    Nearest = 0x10,
    /// A weighted mean of the neighbours.
    Linear = 0x20,
}

/// What a launch did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The faults, in the order of their first occurrence.
    pub findings: Vec<Finding>,
    /// What `printf` wrote.
    pub printed: Vec<u8>,
    /// The work done, in the units of the step budgets.
    pub steps: u64,
    /// One for each argument, empty unless that is a buffer or an image.
    pub footprints: Vec<Footprint>,
}

/// Exactly the bytes within an argument's view that a launch touched, through any argument.
///
/// Ranges count from the start of the [`Memory`], are in order, and do not touch one another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The bytes that were read and never written.
    pub read: Vec<Range<usize>>,
    /// The bytes that were written.
    pub written: Vec<Range<usize>>,
}

/// Why a launch did not start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The program has no kernel of that number.
    #[error("the program has no kernel number {0}")]
    NoSuchKernel(usize),
    /// There are too few or too many arguments.
    #[error("the kernel takes {expected} arguments, but {given} were given")]
    ArgumentCount {
        /// The number of parameters.
        expected: usize,
        /// The number of arguments.
        given: usize,
    },
    /// An argument does not suit its parameter.
    #[error("argument {index} {reason}")]
    Argument {
        /// The argument's position, from 0.
        index: usize,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The range or the order of its groups makes no sense.
    #[error("{0}")]
    Range(&'static str),
    /// The kernel is past one of the executor's limits.
    #[error("the kernel is too large to run: {0}")]
    TooLarge(String),
    /// The host is out of memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// Cranelift does not support the host, or the host refuses executable memory.
    #[error("no machine code could be made: {0}")]
    MachineCode(String),
}
