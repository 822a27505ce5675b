//! The faults that a launch reports.

use std::ops::Range;
use std::sync::Arc;

use crate::ir::Space;

/// A fault in a kernel. Repeats at one place fold into the first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The kernel's name.
    pub kernel: Arc<str>,
    /// Where in the source.
    pub place: Place,
    /// Who did it first.
    pub work_item: WorkItem,
    /// What went wrong.
    pub problem: Problem,
    /// How often it happened in this launch.
    pub count: u64,
}

impl Finding {
    /// The class of its problem.
    pub fn kind(&self) -> FindingKind {
        self.problem.kind()
    }
}

/// The classes of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)] // Each is documented at its `Problem`.
pub enum FindingKind {
    OutOfBounds,
    InvalidPointer,
    Misaligned,
    Permission,
    DataRace,
    UndefinedValue,
    BarrierDivergence,
    StepBudget,
    InvalidCall,
}

impl FindingKind {
    /// The name for reports and options, such as `out-of-bounds`.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::InvalidPointer => "invalid-pointer",
            Self::Misaligned => "misaligned",
            Self::Permission => "permission",
            Self::DataRace => "data-race",
            Self::UndefinedValue => "undefined-value",
            Self::BarrierDivergence => "barrier-divergence",
            Self::StepBudget => "step-budget",
            Self::InvalidCall => "invalid-call",
        }
    }
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// An access outside its allocation, or outside an array within it.
    OutOfBounds {
        /// The access.
        access: Access,
        /// The bytes of the array inside a struct that it left, if that is the fault.
        array: Option<Range<i64>>,
    },
    /// A texel outside its image, where no sampler says what lies there.
    OutsideImage {
        /// A read or a write.
        kind: AccessKind,
        /// The image.
        image: Allocation,
        /// The coordinates.
        texel: [i64; 3],
        /// The image's extent.
        size: [usize; 3],
    },
    /// An access through a pointer to nothing.
    InvalidPointer {
        /// What was tried.
        kind: AccessKind,
        /// Whether it was null. If not, it was made from an integer or in another launch.
        null: bool,
    },
    /// An access at an address that does not suit its type.
    Misaligned {
        /// The access.
        access: Access,
        /// The alignment that it needs.
        align_bytes: u64,
    },
    /// A write to read-only memory, or a read of write-only memory.
    Permission(Access),
    /// Two work-items touch the same bytes, one of them writes, and nothing orders them.
    DataRace {
        /// The access that ran second.
        access: Access,
        /// The one that ran first.
        other: Racer,
    },
    /// A value that nothing defined was put to use.
    UndefinedValue {
        /// How.
        usage: Use,
        /// Where it came from.
        origin: Origin,
    },
    /// The work-items of a group did not all reach one same barrier or work-group function.
    BarrierDivergence {
        /// One that went elsewhere.
        other: WorkItem,
        /// Where it waits, or `None` if it returned.
        waits_at: Option<Place>,
    },
    /// A work-group or the launch ran past its budget, and the launch was stopped.
    StepBudget {
        /// The budget.
        steps: u64,
    },
    /// A built-in function was called in a way that OpenCL C leaves undefined.
    InvalidCall(String),
}

impl Problem {
    /// Its class.
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::OutOfBounds { .. } | Self::OutsideImage { .. } => FindingKind::OutOfBounds,
            Self::InvalidPointer { .. } => FindingKind::InvalidPointer,
            Self::Misaligned { .. } => FindingKind::Misaligned,
            Self::Permission(_) => FindingKind::Permission,
            Self::DataRace { .. } => FindingKind::DataRace,
            Self::UndefinedValue { .. } => FindingKind::UndefinedValue,
            Self::BarrierDivergence { .. } => FindingKind::BarrierDivergence,
            Self::StepBudget { .. } => FindingKind::StepBudget,
            Self::InvalidCall(_) => FindingKind::InvalidCall,
        }
    }

    /// The access at fault, if there is one.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::OutOfBounds { access, .. }
            | Self::Misaligned { access, .. }
            | Self::Permission(access)
            | Self::DataRace { access, .. }
            | Self::UndefinedValue { usage: Use::Stored(access), .. } => Some(access),
            _ => None,
        }
    }

    /// Whether it concerns memory that has this name or label.
    pub(super) fn concerns(&self, name: &str) -> bool {
        let is = |it: &Allocation| *it.name == *name || it.label.as_deref() == Some(name);
        let elsewhere = match self {
            Self::OutsideImage { image, .. } => is(image),
            Self::UndefinedValue { origin, .. } => match origin {
                Origin::Buffer(label) => label.as_deref() == Some(name),
                Origin::Argument(argument) => is(argument),
                Origin::Variable { name: own, .. } => **own == *name,
                Origin::DivisionByZero(_) | Origin::WrongSpace(_) | Origin::Unknown => false,
            },
            _ => false,
        };
        elsewhere || self.access().is_some_and(|access| is(&access.allocation))
    }
}

/// A place in a kernel's source, counted as in a build log: `#line` applies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file's name.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The text of that line, trimmed.
    pub excerpt: Arc<str>,
}

/// One work-item of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkItem {
    /// The number of dimensions in use.
    pub dimensions: usize,
    /// `get_global_id`
    pub global: [usize; 3],
    /// `get_local_id`
    pub local: [usize; 3],
    /// `get_group_id`
    pub group: [usize; 3],
}

/// A buffer, an image or a variable, as a kernel sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// The name of the parameter or variable.
    pub name: Arc<str>,
    /// The label that came with the argument.
    pub label: Option<Arc<str>>,
    /// The argument's position, if it is one.
    pub argument: Option<usize>,
    /// The address space.
    pub space: Space,
    /// The size.
    pub bytes: u64,
    /// The size of one element.
    pub element_bytes: u64,
}

/// One access to memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// What its pointer was derived from.
    pub allocation: Allocation,
    /// Where it starts, from the start of the allocation.
    pub offset_bytes: i64,
    /// Its size.
    pub bytes: u64,
}

impl Access {
    /// The index of the element where it starts.
    pub fn element(&self) -> i64 {
        let size = self.allocation.element_bytes.max(1);
        self.offset_bytes.div_euclid(size as i64)
    }
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

/// The earlier access of a race.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Racer {
    /// What it did.
    pub kind: AccessKind,
    /// Where in the source.
    pub place: Place,
    /// Who, or `None` for an asynchronous copy, or when it was one of several in the same group.
    pub work_item: Option<WorkItem>,
}

/// How an undefined value was used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Use {
    /// It decided a branch.
    Branch,
    /// It decided an address, or a texel's coordinates.
    Address,
    /// It was printed, or steered a built-in function.
    Argument,
    /// It was stored to global memory.
    Stored(Access),
}

/// Where an undefined value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Bytes that nothing wrote, in the memory with this label.
    Buffer(Option<Arc<str>>),
    /// Bytes of a kernel's argument that nothing wrote.
    Argument(Allocation),
    /// A variable, before anything was written to it.
    Variable {
        /// Its name.
        name: Arc<str>,
        /// Private or local.
        space: Space,
    },
    /// An integer division by zero.
    DivisionByZero(Place),
    /// A cast of a generic pointer to an address space that it does not point into.
    WrongSpace(Place),
    /// One of more sources than can be told apart.
    Unknown,
}
