//! The data that generated code and the machine share, and the calls from one to the other.

use super::cell::{Clock, PerSpace};
use super::plan::RegionId;
use super::{AccessKind, Use};
use crate::ir::{AtomicOp, Location, Op, Order};

/// The largest access that generated code makes itself: a `long16`.
pub(super) const LARGEST_ACCESS: usize = 128;

/// A pointer in memory has its region's number from this bit up. The region starts halfway
/// through the addresses of that number.
pub(super) const REGION_SHIFT: u32 = 48;

/// A pointer to the start of `region`, as an integer.
pub(super) fn start_address(region: RegionId) -> u64 {
    (2 * region.index() as u64 + 1) << (REGION_SHIFT - 1)
}

/// A page of global memory marks each granule with one of these, or with zero.
pub(super) const MARK_READ: u8 = 1;
pub(super) const MARK_WRITTEN: u8 = 3;

/// What a work-item has in [`Context::stops`] before it starts. At meeting `n` it has `n + 1`.
pub(super) const NOT_STARTED: u32 = 0;
/// What it has after it returns.
pub(super) const RETURNED: u32 = u32::MAX;

/// A value for each dimension, and then the answer for any other.
pub(super) type PerDimension = [u64; 4];

/// The state of a launch. Generated code runs each work-item of the current group, from where it
/// stopped to its next meeting or its end.
#[derive(Debug)]
#[repr(C)]
pub(super) struct Context {
    /// The steps that generated code has counted.
    pub steps: i64,
    /// A loop that finds `steps` above this ends the launch.
    pub step_limit: i64,
    /// The steps that each work-item may take, or each group if the kernel has meetings.
    pub step_budget: i64,
    /// The current work-item's position in its group.
    pub item: u64,
    /// The number of work-items in the group.
    pub items: u64,
    pub clocks: PerSpace<Clock>,
    pub local_id: PerDimension,
    pub local_size: PerDimension,
    /// The global id of the group's first work-item.
    pub first_id: PerDimension,
    pub group_id: PerDimension,
    pub num_groups: PerDimension,
    pub global_size: PerDimension,
    pub global_offset: PerDimension,
    pub enqueued_local_size: PerDimension,
    pub dimensions: u64,
    /// One for each region.
    pub descriptors: *const Descriptor,
    /// The values of the arguments.
    pub arguments: *const u8,
    /// The work-items' frames: see [`FrameLayout`].
    pub frames: *mut u8,
    /// Where each work-item stopped, if the kernel has meetings.
    pub stops: *mut u32,
    /// The inputs of a [`Site::Call`], and then its results.
    pub operands: *mut Operand,
    /// What the code of a [`Site::Access`] does not know of its pointer beforehand.
    pub pointer: Operand,
    /// Where an atomic operation that the machine has checked is to work.
    pub atomic_address: *mut u8,
    /// The value that a [`Site::Access`] writes or has read.
    pub data: [u8; LARGEST_ACCESS],
    /// Its taints.
    pub taints: [u8; LARGEST_ACCESS],
}

/// A region as one launch has it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Descriptor {
    /// Its first byte. For a private region an offset into a frame.
    pub data: *mut u8,
    /// The state (global) or taint (local, private) of its first byte.
    pub states: *mut u8,
    /// Its size if it may be read, or else 0.
    pub readable: u64,
    /// Its size if it may be written, or else 0.
    pub writable: u64,
    /// Global: the memory's page table. A page is a mark for each granule, then a cell for each
    /// if the region is contended. Local: a cell for each granule.
    pub records: *mut u8,
    /// Where it starts within its memory.
    pub start: u64,
    /// A pointer to its start, as an integer. Zero if it is nothing.
    pub address: u64,
    /// The region meant by a pointer from memory that has this region's number.
    pub resolves_to: u64,
    /// The taint of a byte that nothing has written.
    pub taint: u64,
    /// Its `Space`, as a number.
    pub space: u64,
}

/// The value of an image among the arguments.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub(super) struct ImageShape {
    pub size: [usize; 3],
    pub pitch_bytes: [usize; 2],
}

/// A value on its way to or from the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub(super) struct Operand {
    /// The value's bits, zero-extended, or a pointer's offset.
    pub bits: u64,
    /// A taint for each byte.
    pub taints: u64,
    /// A pointer's region.
    pub region: u64,
    /// The offsets that a pointer is confined to.
    pub bounds: [i64; 2],
}

/// The bounds of a pointer that only its region confines.
pub(super) const UNBOUNDED: [i64; 2] = [i64::MIN, i64::MAX];

/// The memory of one work-item: its private variables, their taints, the operands of its current
/// meeting, and the variables that live across that meeting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FrameLayout {
    pub operands: usize,
    pub size: usize,
}

/// A place where generated code calls the machine, passing the site's number and two words.
#[derive(Debug)]
pub(super) enum Site {
    /// An access that is not plainly right. The words are its pointer's offset and taints.
    Access(AccessSite),
    /// A use of an undefined value. The second word is its taints.
    Undefined(Use, Location),
    /// An operation that the machine carries out.
    Call(Op, Location),
    /// A call of a built-in that is wrong for this reason.
    Misuse(String, Location),
    /// An access to a texel outside this image. Its coordinates are three words in [`Context::data`].
    OutsideImage(AccessKind, RegionId, Location),
    /// A loop that passed the step limit.
    Exhausted(Location),
}

/// What is known of an access beforehand.
#[derive(Clone, Copy, Debug)]
pub(super) struct AccessSite {
    pub action: Action,
    pub location: Location,
    pub size: u64,
    pub align: u64,
    /// The region, unless it is in [`Context::pointer`].
    pub region: Option<RegionId>,
    /// Whether there are bounds in [`Context::pointer`].
    pub narrowed: bool,
}

/// What an access does with [`Context::data`] and [`Context::taints`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// Fills them, the second with states as in global memory if `as_states`.
    Load { as_states: bool },
    /// Writes them. If `defined`, the taints were left out. If it `carries`, it is no use of them.
    Store { defined: bool, carries: bool },
    /// Takes the operands' taints, gives the old value's, and leaves the data to the code.
    Atomic(AtomicOp, Order),
}

impl Action {
    pub(super) fn kind(self) -> AccessKind {
        match self {
            Self::Load { .. } => AccessKind::Read,
            Self::Store { .. } => AccessKind::Write,
            Self::Atomic(AtomicOp::Load, _) => AccessKind::AtomicRead,
            Self::Atomic(..) => AccessKind::AtomicWrite,
        }
    }
}
