//! The built-in functions that the executor implements itself.

/// A function of floats, as OpenCL C defines the one of that name.
///
/// Arguments and result share one float type, except where a variant says otherwise. A built-in
/// with two results is two of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Math {
    Acos, Acosh, Acospi, Asin, Asinh, Asinpi, Atan, Atan2, Atan2pi, Atanh, Atanpi,
    Cbrt, Ceil, Copysign, Cos, Cosh, Cospi, Erf, Erfc, Exp, Exp10, Exp2, Expm1,
    Fabs, Fdim, Floor, Fma, Fmax, Fmin, Fmod, Hypot, Lgamma, Log, Log10, Log1p, Log2, Logb,
    Maxmag, Minmag, Nextafter, Pow, Powr, Remainder, Rint, Round, Rsqrt,
    Sin, Sinh, Sinpi, Sqrt, Tan, Tanh, Tanpi, Tgamma, Trunc,
    /// The second argument is an `I32`.
    Ldexp,
    /// The second argument is an `I32`.
    Pown,
    /// The second argument is an `I32`.
    Rootn,
    /// What `fract` returns. What it stores is `Floor`.
    Fract,
    /// What `modf` returns. What it stores is `Trunc`.
    Modf,
    /// What `frexp` returns.
    Frexp,
    /// The `I32` that `frexp` stores.
    FrexpExponent,
    /// An `I32`: `i32::MIN` for zero, and `i32::MAX` for NaN and infinity.
    Ilogb,
    /// The `I32` that `lgamma_r` stores.
    LgammaSign,
    /// The `I32` that `remquo` stores. What it returns is `Remainder`.
    RemquoQuotient,
}

/// A work-item function, named without its `get_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WorkItemQuery {
    WorkDim,
    GlobalSize,
    GlobalId,
    GlobalOffset,
    GlobalLinearId,
    LocalSize,
    EnqueuedLocalSize,
    LocalId,
    LocalLinearId,
    NumGroups,
    GroupId,
}

/// What an atomic operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtomicOp {
    /// Only reads.
    Load,
    /// Replaces the value. This serves for a store too.
    Exchange,
    /// Replaces the value if it is the expected one.
    CompareExchange,
    /// Combines the value with the operand. The operation is one of `Add`, `Sub`, `And`, `Or`,
    /// `Xor`, and the minima and maxima.
    Update(super::BinaryOp),
}

/// How an atomic operation or a fence orders other accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// Not at all, like the atomic functions of OpenCL C 1.2.
    Relaxed,
    /// What was released is seen from here on.
    Acquire,
    /// What came before is seen by whoever acquires.
    Release,
    /// Both. This serves for `memory_order_seq_cst`, and for an order that is not a constant.
    AcquireRelease,
}

/// A work-group function. `all` and `any` are the minimum and maximum of 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collective {
    Broadcast,
    Reduce(Combine),
    ScanInclusive(Combine),
    ScanExclusive(Combine),
}

/// How a reduction or a scan combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combine {
    Add,
    Min,
    Max,
}

/// The suffix of an image function: `f` (and `h`, by conversion), `i` or `ui`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TexelKind {
    Float,
    Signed,
    Unsigned,
}

/// An image query, named without its `get_image_`. Formats come as the host API's `CL_*` values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImageQuery {
    Width,
    Height,
    Depth,
    ArraySize,
    ChannelDataType,
    ChannelOrder,
}
