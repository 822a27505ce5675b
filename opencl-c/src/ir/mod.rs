//! The intermediate representation: where the compiler and the executor meet.
//!
//! A [`Function`] is a control-flow graph over mutable scalar variables. It is not in SSA form: a
//! [`Var`] may be assigned anywhere, any number of times, and any block may jump to any other.
//!
//! - **Vectors** are one variable a lane. Only memory operations see the lanes together.
//! - **Aggregates**, and scalars whose address is taken, live in a [`Slot`] or a [`Global`].
//! - **Pointers** are opaque. Each carries the allocation that it was derived from, so no offset
//!   leads from one allocation into another. In memory a pointer takes 8 bytes and null is zero.
//! - **Calls** are all inlined, so the call graph must have no cycle.
//! - **No operation traps.** What OpenCL C leaves undefined gives some value, or a finding.
//! - Memory is little-endian, and `size_t` is [`Type::I64`].

mod intrinsic;
mod op;
mod operands;

use std::sync::Arc;

pub(crate) use intrinsic::{
    AtomicOp, Collective, Combine, ImageQuery, Math, Order, TexelKind, WorkItemQuery,
};
pub(crate) use op::{Address, BinaryOp, Comparison, Number, Op, Rounding, Terminator, UnaryOp};

use crate::arena::{Arena, Id};
use crate::source::File;

/// A whole linked program.
#[derive(Debug, Default)]
pub(crate) struct Module {
    /// What locations refer to.
    pub files: Arena<File>,
    /// The entry points.
    pub kernels: Vec<Kernel>,
    /// Program-scope variables, static ones, and string literals.
    pub globals: Arena<Global>,
    /// Every function that a kernel reaches.
    pub functions: Arena<Function>,
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    /// The file.
    pub file: Id<File>,
    /// The bytes before it in that file.
    pub offset: u32,
}

/// An entry point.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Kernel {
    /// The name that the host asks for.
    pub name: String,
    /// The body, whose parameters are those of `params` in order, a vector taking one a lane.
    pub function: Id<Function>,
    /// One for each argument that the host passes.
    pub params: Vec<Param>,
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Param {
    /// The name in the source.
    pub name: Arc<str>,
    /// What the host passes and what the function receives.
    pub kind: ParamKind,
}

/// How an argument reaches a kernel's function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ParamKind {
    /// A scalar or a vector: this many variables, read from consecutive bytes.
    Lanes(u8),
    /// A struct or union of this many bytes: a pointer to the work-item's own copy.
    Aggregate(u64),
    /// A pointer.
    Pointer {
        /// [`Space::Global`] or [`Space::Local`].
        space: Space,
        /// The bytes in what it points to (1 for `void`), by which findings count elements.
        element_bytes: u64,
    },
    /// An image: a [`Type::Ptr`] that only image operations use.
    Image,
    /// A sampler: a [`Type::I32`] of `CLK_*` bits, as [`Op::ReadImage`] lists them.
    Sampler,
}

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// One work-item's.
    Private,
    /// One work-group's.
    Local,
    /// `global` and `constant`, which differ only in what may be written.
    Global,
}

/// A variable that lasts as long as the program, in [`Space::Global`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Global {
    /// The name in the source.
    pub name: Arc<str>,
    /// The size in bytes.
    pub size: u64,
    /// The bytes in one element, by which findings count.
    pub element_bytes: u64,
    /// False in the `constant` address space.
    pub writable: bool,
    /// The first bytes of the initial value. The rest are zero.
    pub bytes: Vec<u8>,
    /// The pointers within the initial value.
    pub pointers: Vec<Relocation>,
}

/// A pointer within the initial value of a [`Global`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Relocation {
    /// Where the pointer is stored, in bytes.
    pub at: u64,
    /// What it points into.
    pub target: Id<Global>,
    /// How many bytes into the target.
    pub offset: i64,
}

/// A function's variable that lives in memory. Its address suits any alignment.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot {
    /// The name in the source.
    pub name: Arc<str>,
    /// [`Space::Private`], or [`Space::Local`] for one that a work-group shares.
    pub space: Space,
    /// The size in bytes.
    pub size: u64,
    /// The bytes in one element, by which findings count.
    pub element_bytes: u64,
}

/// A function. It starts at its first block.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Function {
    /// The variables that receive a call's arguments.
    pub params: Vec<Var>,
    /// The type of each variable.
    pub vars: Arena<Type>,
    /// Its variables in memory.
    pub slots: Arena<Slot>,
    /// Its code.
    pub blocks: Arena<Block>,
    /// Whether it implements a built-in, so that findings name its caller's line.
    pub builtin: bool,
}

/// A mutable scalar variable of a [`Function`].
pub(crate) type Var = Id<Type>;

/// The type of a [`Var`]. Signedness belongs to operations, and a `half` is its bits in an `I16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Ptr,
}

impl Type {
    /// The bytes that a value takes in memory.
    pub(crate) const fn size(self) -> u64 {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ptr => 8,
        }
    }
}

/// Straight-line code.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    /// The operations, in order.
    pub ops: Vec<(Op, Location)>,
    /// Where control goes next.
    pub end: (Terminator, Location),
}
