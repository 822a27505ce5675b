//! The built-in functions: their overloads, and what each one does.
//!
//! Nothing here is parsed until a program calls it. A built-in is either [`Native`], which
//! lowering turns into operations, or a line of OpenCL C that is read once for each type used.

mod family;
mod form;
mod table;

use std::borrow::Cow;
use std::ops::RangeInclusive;

pub(crate) use form::Generic;

use crate::dialect::Feature;
use crate::ir::{
    AtomicOp, BinaryOp, Collective, ImageQuery, Math, Order, Rounding, TexelKind, UnaryOp,
    WorkItemQuery,
};
use crate::types::{Scalar, Space};

/// The names of the parameters in a body.
pub(crate) const PARAMETERS: [&str; 3] = ["x", "y", "z"];

/// A built-in that lowering knows. Two operations are for signed and for unsigned integers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Native {
    Math(Math),
    Unary(UnaryOp),
    Binary(BinaryOp, BinaryOp),
    /// The sum of a vector's lanes.
    Sum,
    Shuffle,
    Reinterpret,
    Convert {
        rounding: Option<Rounding>,
        saturate: bool,
    },
    /// The `vload` family. An aligned one takes three lanes for four.
    Load {
        is_aligned: bool,
    },
    Store {
        is_aligned: bool,
        rounding: Rounding,
    },
    /// The pointer if it points into the space, or else null.
    ToSpace(Space),
    WorkItem(WorkItemQuery),
    Barrier,
    /// A fence, with its order unless the second argument gives that.
    Fence(Option<Order>),
    Collective(Collective),
    AsyncCopy,
    WaitForCopies,
    Atomic(AtomicOp, AtomicOp),
    AtomicInit,
    /// Exchanges an `atomic_flag` for this value.
    AtomicFlag(bool),
    Printf,
    ReadImage(TexelKind),
    WriteImage(TexelKind),
    QueryImage(ImageQuery),
}

/// How a built-in is carried out.
///
/// A text is an expression or a block, with [`PARAMETERS`] and the placeholders of
/// [`Generic::instantiate`]. In it, `?:`, `&&` and `||` evaluate all their operands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum How {
    Native(Native),
    /// For scalars, applied to each lane.
    Each(&'static str),
    Whole(&'static str),
}

/// Overloads of one name that share an implementation.
#[derive(Clone, Debug)]
pub(crate) struct Overloads {
    /// The element types that `T` stands for.
    pub elements: &'static [Scalar],
    /// The lengths that `T` may have.
    pub lanes: RangeInclusive<u8>,
    /// Signatures made of [`form::Term`]s and separated by `;`, such as `T(T, T); T(T, S)`.
    pub forms: Cow<'static, str>,
    pub how: How,
    pub needs: Option<Feature>,
}

/// All overloads of `name`. Names that start with `__` are for the use of other built-ins.
pub(crate) fn lookup(name: &str) -> Vec<Overloads> {
    let listed = table::lookup(name);
    if listed.is_empty() { family::lookup(name).into_iter().collect() } else { listed }
}

/// Names to suggest for a misspelled one.
pub(crate) fn names<'a>() -> impl Iterator<Item = &'a str> {
    table::names().filter(|name| !name.starts_with("__")).map(|name| name as &str)
}

/// What `name` belongs to, if that is a part of OpenCL C that this crate lacks.
pub(crate) fn unsupported(name: &str) -> Option<&'static str> {
    #[rustfmt::skip]
    const PARTS: [(&[&str], &str); 4] = [
        (&["sub_group_", "get_sub_group_", "get_num_sub_", "get_max_sub_"], "sub-groups are"),
        (&["read_pipe", "write_pipe", "get_pipe_", "reserve_", "commit_"], "pipes are"),
        (&["enqueue_", "ndrange_", "get_default_queue", "get_kernel_", "create_user_event"],
            "device-side enqueue is"),
        (&["__builtin_"], "other compilers' `__builtin_` functions are"),
    ];
    let is_meant = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    PARTS.iter().find(|part| is_meant(part.0)).map(|part| part.1)
}
