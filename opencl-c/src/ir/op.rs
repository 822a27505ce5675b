//! The operations of the intermediate representation.

use std::sync::Arc;

use super::{
    AtomicOp, Block, Collective, Function, Global, ImageQuery, Math, Order, Slot, Space, TexelKind,
    Var, WorkItemQuery,
};
use crate::arena::Id;

/// One step of a [`Block`]. It reads all its operands before it assigns `dst`.
#[derive(Clone, Debug, PartialEq)]
#[rustfmt::skip]
pub(crate) enum Op {
    /// The low bits of `bits`, as `dst`'s type. For a pointer, 0: null.
    Const { dst: Var, bits: u64 },
    /// The value of the variable `name`, declared with no initialiser.
    Undefined { dst: Var, name: Arc<str> },
    /// Assignment within one type.
    Copy { dst: Var, src: Var },
    /// `dst` and `src` have one type.
    Unary { dst: Var, op: UnaryOp, src: Var },
    /// All three have one type, except that a count of bits may be any integer.
    Binary { dst: Var, op: BinaryOp, lhs: Var, rhs: Var },
    /// 1 or 0, in any integer type. Pointers compare as unsigned integers.
    Compare { dst: Var, op: Comparison, lhs: Var, rhs: Var },
    /// `then` if the integer `condition` is not zero. Unlike a branch it is no finding on an
    /// undefined condition, so built-ins expand to this.
    Select { dst: Var, condition: Var, then: Var, otherwise: Var },
    /// Numeric conversion. `rounding` matters where a float is involved, and `saturate` between
    /// integers: from a float to an integer always saturates, with NaN giving 0.
    Convert { dst: Var, to: Number, src: Var, from: Number, rounding: Rounding, saturate: bool },
    /// The bytes of the lanes `src` as the lanes `dst`, of the same total size. This is `as_*`,
    /// and also the cast between a pointer and an `I64`.
    Reinterpret { dst: Vec<Var>, src: Vec<Var> },
    /// A function of `F32` or `F64` values.
    Math { dst: Var, function: Math, args: Vec<Var> },

    /// The address of a variable of this function.
    SlotAddress { dst: Var, slot: Id<Slot> },
    /// The address of a variable of the program.
    GlobalAddress { dst: Var, global: Id<Global> },
    /// `base` moved by `index * stride` bytes, where `index` is a signed `I64`. A member is the
    /// constant index of its offset, with stride 1.
    Offset { dst: Var, base: Var, index: Var, stride: i64 },
    /// `base`, from now on good for only its next `size` bytes: an array inside a struct.
    Narrow { dst: Var, base: Var, size: u64 },
    /// `pointer`, which is undefined if it points into memory outside `space`.
    CastToSpace { dst: Var, pointer: Var, space: Space },
    /// 1 if `pointer` points into `space`, or else 0, in any integer type.
    InSpace { dst: Var, pointer: Var, space: Space },
    /// Makes a private slot's contents undefined, as reaching its declaration does. Every slot is
    /// undefined until first written, with or without this.
    Declare { slot: Id<Slot> },
    /// Reads up to 16 consecutive lanes of one type.
    Load { dst: Vec<Var>, from: Address },
    /// Writes up to 16 consecutive lanes of one type.
    Store { to: Address, src: Vec<Var> },
    /// Copies an aggregate. Undefined bytes, such as padding, are carried along.
    CopyBytes { to: Address, from: Address, size: u64 },
    /// Writes `size` zero bytes.
    Zero { to: Address, size: u64 },
    /// An atomic operation on an `I32` or `I64`. `dst` gives the type, and gets the old value.
    /// `args` is empty for a load, `[expected, new]` to compare and exchange, or else `[value]`.
    Atomic { dst: Var, op: AtomicOp, at: Address, args: Vec<Var>, order: Order },
    /// `mem_fence`, its relatives, and `atomic_work_item_fence`. `flags` are as a barrier's.
    Fence { flags: Var, order: Order },

    /// Calls a function, whose returned variables go to `dst`.
    Call { dst: Vec<Var>, function: Id<Function>, args: Vec<Var> },
    /// A work-item function, as an `I64`. `dimension` is an `I32`, of any value, and the queries
    /// that take none ignore it.
    WorkItem { dst: Var, query: WorkItemQuery, dimension: Var },
    /// A barrier. In the `I32` `flags`, 1 fences local memory, 2 global memory, and 4 images.
    Barrier { flags: Var },
    /// A work-group function. `args` is `[value]`, and for a broadcast one to three `I64` local
    /// ids after it.
    Collective { dst: Var, function: Collective, number: Number, args: Vec<Var> },
    /// Starts a work-group's copy of `count` elements. `count` and the strides are `I64`, and
    /// count elements.
    AsyncCopy { to: Var, from: Var, count: Var, to_stride: Var, from_stride: Var, element_bytes: u64 },
    /// Waits for the work-group's copies.
    WaitForCopies,
    /// `printf`, giving an `I32`. `format` points to a string. Each argument is a list of lanes;
    /// a scalar is promoted as in C, though an `F32` may stay one.
    Printf { dst: Var, format: Var, args: Vec<Vec<Var>> },

    /// Reads the four lanes of a texel, as `F32` or `I32`. `coordinates` are all `I32` or all
    /// `F32`, and any that the image does not need are ignored.
    ///
    /// A sampler is the sum of: normalised coordinates 1; addressing none 0, clamp to edge 2,
    /// clamp 4, repeat 6, mirrored repeat 8; filter nearest 0x10, linear 0x20.
    ReadImage { dst: Vec<Var>, kind: TexelKind, image: Var, sampler: Option<Var>, coordinates: Vec<Var> },
    /// Writes the four lanes of a texel at `I32` coordinates.
    WriteImage { kind: TexelKind, image: Var, coordinates: Vec<Var>, texel: Vec<Var> },
    /// A fact about an image, as an `I32`.
    QueryImage { dst: Var, query: ImageQuery, image: Var },
}

/// The target of a memory access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Address {
    /// Where.
    pub pointer: Var,
    /// The space in the pointer's type, or `None` for the generic one.
    pub space: Option<Space>,
    /// The power of two that the address must be a multiple of.
    pub align: u64,
}

/// How a [`Block`] ends.
#[derive(Clone, Debug, PartialEq)]
#[rustfmt::skip]
pub(crate) enum Terminator {
    /// Goes on at a block.
    Jump(Id<Block>),
    /// Goes to `then` if the integer `condition` is not zero.
    Branch { condition: Var, then: Id<Block>, otherwise: Id<Block> },
    /// Goes to the case whose low bits equal the integer `value`. No two cases are equal.
    Switch { value: Var, cases: Vec<(u64, Id<Block>)>, default: Id<Block> },
    /// Returns these lanes. Any more that the caller expects are undefined.
    Return(Vec<Var>),
}

/// An operation on one integer. `Neg` also serves floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Not,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    Neg,
}

/// An operation on two values. `S` is signed, `U` unsigned, and `F` for floats only.
///
/// `Add`, `Sub` and `Mul` serve integers, which wrap, and floats. A count of bits is taken modulo
/// the width. Integer division by zero gives an undefined value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    FDiv,
    SDiv,
    UDiv,
    SRem,
    URem,
    SMulHigh,
    UMulHigh,
    SMin,
    UMin,
    SMax,
    UMax,
    And,
    Or,
    Xor,
    Shl,
    SShr,
    UShr,
    RotateLeft,
}

/// A comparison. `Eq` and `Ne` serve every type. With a NaN only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FLt,
    FLe,
}

/// How a variable's bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    /// A two's complement integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// An `F32`, an `F64`, or the `half` in an `I16`.
    Float,
}

/// Where an inexact conversion goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// `_rte`
    NearestEven,
    /// `_rtz`
    TowardZero,
    /// `_rtp`
    Up,
    /// `_rtn`
    Down,
}
