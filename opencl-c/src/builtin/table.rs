//! The built-in functions whose names are fixed.

use super::How::{self, Each, Whole};
use super::{Native, Overloads};
use crate::dialect::Feature;
use crate::ir::BinaryOp::{RotateLeft, SMax, SMin, SMulHigh, UMax, UMin, UMulHigh};
use crate::ir::Math::{self, *};
use crate::ir::{Collective, ImageQuery, Order, UnaryOp, WorkItemQuery};
use crate::types::Scalar::{self, *};

pub(super) const ALL: &[Scalar] =
    &[Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];
const FLOATS: &[Scalar] = &[Half, Float, Double];
pub(super) const COLLECTED: &[Scalar] = &[Int, UInt, Long, ULong, Half, Float, Double];
/// For forms that do not mention `T`.
pub(super) const PLAIN: &[Scalar] = &[Int];
const INTEGERS: &[Scalar] = &[Char, UChar, Short, UShort, Int, UInt, Long, ULong];
const NARROW: &[Scalar] = &[Char, UChar, Short, UShort, Int, UInt];
const SIGNED: &[Scalar] = &[Char, Short, Int, Long];

/// Names, element types, forms and implementation.
type Row = (&'static [&'static str], &'static [Scalar], &'static str, How);

/// Rows that share the lengths of `T` and a needed feature.
struct Section {
    lanes: (u8, u8),
    needs: Option<Feature>,
    rows: &'static [Row],
}

const SECTIONS: &[Section] = &[
    Section { lanes: (1, 1), needs: None, rows: WORK_ITEMS },
    Section { lanes: (1, 16), needs: None, rows: MATH },
    Section { lanes: (1, 16), needs: None, rows: INTEGER },
    Section { lanes: (1, 16), needs: None, rows: COMMON },
    Section { lanes: (1, 16), needs: None, rows: RELATIONAL },
    Section { lanes: (1, 16), needs: None, rows: COPIES },
    Section { lanes: (1, 4), needs: None, rows: GEOMETRIC },
    Section { lanes: (3, 4), needs: None, rows: CROSS },
    Section { lanes: (2, 16), needs: None, rows: SHUFFLES },
    Section { lanes: (1, 1), needs: Some(Feature::Images), rows: IMAGE_QUERIES },
    Section { lanes: (1, 16), needs: Some(Feature::Version2), rows: SINCE_2_0 },
    Section { lanes: (1, 1), needs: Some(Feature::GenericAddressSpace), rows: GENERIC_POINTERS },
    Section { lanes: (1, 1), needs: Some(Feature::Collectives), rows: COLLECTIVES },
];

pub(super) fn lookup(name: &str) -> Vec<Overloads> {
    let mut all = Vec::new();
    for &Section { lanes: (shortest, longest), needs, rows } in SECTIONS {
        for &(names, elements, forms, how) in rows {
            if names.contains(&name) {
                all.push(Overloads {
                    elements,
                    lanes: shortest..=longest,
                    forms: forms.into(),
                    how,
                    needs,
                });
            }
        }
    }
    all
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    SECTIONS.iter().flat_map(|section| section.rows).flat_map(|row| row.0).copied()
}

const fn native(native: Native) -> How {
    How::Native(native)
}

const fn math(function: Math) -> How {
    native(Native::Math(function))
}

const fn item(query: WorkItemQuery) -> How {
    native(Native::WorkItem(query))
}

const fn image(query: ImageQuery) -> How {
    native(Native::QueryImage(query))
}

/// Rows for functions of floats that the executor has under the same name.
macro_rules! math_rows {
    ($($forms:literal: $($name:literal $function:ident),*;)* others: $($row:expr,)*) => {
        &[$($((&[$name], FLOATS, $forms, math($function)),)*)* $($row,)*]
    };
}

#[rustfmt::skip]
const WORK_ITEMS: &[Row] = &[
    (&["get_work_dim"], PLAIN, "uint()", item(WorkItemQuery::WorkDim)),
    (&["get_global_size"], PLAIN, "size_t(uint)", item(WorkItemQuery::GlobalSize)),
    (&["get_global_id"], PLAIN, "size_t(uint)", item(WorkItemQuery::GlobalId)),
    (&["get_global_offset"], PLAIN, "size_t(uint)", item(WorkItemQuery::GlobalOffset)),
    (&["get_local_size"], PLAIN, "size_t(uint)", item(WorkItemQuery::LocalSize)),
    (&["get_local_id"], PLAIN, "size_t(uint)", item(WorkItemQuery::LocalId)),
    (&["get_num_groups"], PLAIN, "size_t(uint)", item(WorkItemQuery::NumGroups)),
    (&["get_group_id"], PLAIN, "size_t(uint)", item(WorkItemQuery::GroupId)),
    (&["barrier"], PLAIN, "void(uint)", native(Native::Barrier)),
    (&["mem_fence"], PLAIN, "void(uint)", native(Native::Fence(Some(Order::AcquireRelease)))),
    (&["read_mem_fence"], PLAIN, "void(uint)", native(Native::Fence(Some(Order::Acquire)))),
    (&["write_mem_fence"], PLAIN, "void(uint)", native(Native::Fence(Some(Order::Release)))),
    (&["wait_group_events"], PLAIN, "void(int, in event_t)", native(Native::WaitForCopies)),
];

#[rustfmt::skip]
const SINCE_2_0: &[Row] = &[
    (&["get_enqueued_local_size"], PLAIN, "size_t(uint)", item(WorkItemQuery::EnqueuedLocalSize)),
    (&["get_global_linear_id"], PLAIN, "size_t()", item(WorkItemQuery::GlobalLinearId)),
    (&["get_local_linear_id"], PLAIN, "size_t()", item(WorkItemQuery::LocalLinearId)),
    (&["work_group_barrier"], PLAIN, "void(uint); void(uint, uint)", native(Native::Barrier)),
    (&["atomic_work_item_fence"], PLAIN, "void(uint, uint, uint)", native(Native::Fence(None))),
    (&["ctz"], INTEGERS, "T(T)", native(Native::Unary(UnaryOp::TrailingZeros))),
];

#[rustfmt::skip]
const GENERIC_POINTERS: &[Row] = &[
    (&["get_fence"], PLAIN, "uint(in void)", Whole("to_global(x) ? 2 : to_local(x) ? 1 : 0")),
];

#[rustfmt::skip]
const COLLECTIVES: &[Row] = &[
    (&["work_group_all"], PLAIN, "int(int)", Whole("work_group_reduce_min(x != 0)")),
    (&["work_group_any"], PLAIN, "int(int)", Whole("work_group_reduce_max(x != 0)")),
    (&["work_group_broadcast"], COLLECTED, "T(T, size_t); T(T, size_t, size_t); T(T, size_t, size_t, size_t)",
        native(Native::Collective(Collective::Broadcast))),
];

#[rustfmt::skip]
const MATH: &[Row] = math_rows! {
    "T(T)":
        "acos" Acos, "acosh" Acosh, "acospi" Acospi, "asin" Asin, "asinh" Asinh, "asinpi" Asinpi,
        "atan" Atan, "atanh" Atanh, "atanpi" Atanpi, "cbrt" Cbrt, "ceil" Ceil, "cos" Cos,
        "cosh" Cosh, "cospi" Cospi, "erf" Erf, "erfc" Erfc, "exp" Exp, "exp10" Exp10, "exp2" Exp2,
        "expm1" Expm1, "fabs" Fabs, "floor" Floor, "lgamma" Lgamma, "log" Log, "log10" Log10,
        "log1p" Log1p, "log2" Log2, "logb" Logb, "rint" Rint, "round" Round, "rsqrt" Rsqrt,
        "sin" Sin, "sinh" Sinh, "sinpi" Sinpi, "sqrt" Sqrt, "tan" Tan, "tanh" Tanh, "tanpi" Tanpi,
        "tgamma" Tgamma, "trunc" Trunc, "__fract" Fract, "__frexp" Frexp, "__modf" Modf;
    "T(T, T)":
        "atan2" Atan2, "atan2pi" Atan2pi, "copysign" Copysign, "fdim" Fdim, "fmod" Fmod,
        "hypot" Hypot, "maxmag" Maxmag, "minmag" Minmag, "pow" Pow, "powr" Powr,
        "remainder" Remainder;
    "T(T, T); T(T, S)": "fmax" Fmax, "fmin" Fmin, "max" Fmax, "min" Fmin;
    "T(T, T, T)": "fma" Fma;
    "T(T, I)": "pown" Pown, "rootn" Rootn;
    "T(T, I); T(T, int)": "ldexp" Ldexp;
    "I(T)": "ilogb" Ilogb, "__exponent" FrexpExponent, "__gamma_sign" LgammaSign;
    "I(T, T)": "__quotient" RemquoQuotient;
    others:
    (&["mad"], FLOATS, "T(T, T, T)", Each("x * y + z")),
    (&["nan"], FLOATS, "T(U)", Each("0.0 / 0.0")),
    (&["nextafter"], &[Float, Double], "T(T, T)", math(Nextafter)),
    (&["nextafter"], &[Half], "T(T, T)", Each(
        "isunordered(x, y) ? x + y : x == y ? y : x == 0 ? copysign(0x1p-24h, y)
            : as_half((short)(as_short(x) + ((x < y) == (x > 0) ? 1 : -1)))")),
    // Only a `half` can round up to one.
    (&["fract"], FLOATS, "T(T, out T)", Whole(
        "{ *y = floor(x); x = __fract(x); return x == ($S)1 ? ($T)0x1.ffcp-1 : x; }")),
    (&["frexp"], FLOATS, "T(T, out I)", Whole("*y = __exponent(x), __frexp(x)")),
    (&["lgamma_r"], FLOATS, "T(T, out I)", Whole("*y = __gamma_sign(x), lgamma(x)")),
    (&["modf"], FLOATS, "T(T, out T)", Whole("*y = trunc(x), __modf(x)")),
    (&["remquo"], FLOATS, "T(T, T, out I)", Whole("*z = __quotient(x, y), remainder(x, y)")),
    (&["sincos"], FLOATS, "T(T, out T)", Whole("*y = cos(x), sin(x)")),
    (&["half_divide", "native_divide"], &[Float], "T(T, T)", Whole("x / y")),
    (&["half_recip", "native_recip"], &[Float], "T(T)", Whole("1 / x")),
};

#[rustfmt::skip]
const INTEGER: &[Row] = &[
    (&["abs"], INTEGERS, "U(T)", Each("x < 0 ? -($U)x : x")),
    (&["abs_diff"], INTEGERS, "U(T, T)", Each("($U)max(x, y) - ($U)min(x, y)")),
    (&["add_sat"], INTEGERS, "T(T, T)", Each(
        "y > 0 ? (x > $MAX - y ? $MAX : x + y) : (x < $MIN - y ? $MIN : x + y)")),
    (&["sub_sat"], INTEGERS, "T(T, T)", Each(
        "y > 0 ? (x < $MIN + y ? $MIN : x - y) : (x > $MAX + y ? $MAX : x - y)")),
    (&["hadd"], INTEGERS, "T(T, T)", Each("(x >> 1) + (y >> 1) + (x & y & 1)")),
    (&["rhadd"], INTEGERS, "T(T, T)", Each("(x >> 1) + (y >> 1) + ((x | y) & 1)")),
    (&["clz"], INTEGERS, "T(T)", native(Native::Unary(UnaryOp::LeadingZeros))),
    (&["popcount"], INTEGERS, "T(T)", native(Native::Unary(UnaryOp::CountOnes))),
    (&["max"], INTEGERS, "T(T, T); T(T, S)", native(Native::Binary(SMax, UMax))),
    (&["min"], INTEGERS, "T(T, T); T(T, S)", native(Native::Binary(SMin, UMin))),
    (&["mul_hi"], INTEGERS, "T(T, T)", native(Native::Binary(SMulHigh, UMulHigh))),
    (&["rotate"], INTEGERS, "T(T, T)", native(Native::Binary(RotateLeft, RotateLeft))),
    (&["mad_hi"], INTEGERS, "T(T, T, T)", Each("mul_hi(x, y) + z")),
    (&["mad_sat"], NARROW, "T(T, T, T)", Each("convert_$T_sat(($W)x * y + z)")),
    (&["mad_sat"], &[ULong], "T(T, T, T)", Each("mul_hi(x, y) ? $MAX : add_sat(x * y, z)")),
    (&["mad_sat"], &[Long], "T(T, T, T)", Each("{
        long low = x * y + z, high = mul_hi(x, y) + (z >> 63) + ((ulong)low < (ulong)z);
        return high == low >> 63 ? low : high < 0 ? $MIN : $MAX;
    }")),
    (&["upsample"], NARROW, "W(T, U)", Each("($W)x << $BITS | y")),
    (&["mul24"], &[Int, UInt], "T(T, T)", Whole("x * y")),
    (&["mad24"], &[Int, UInt], "T(T, T, T)", Whole("x * y + z")),
];

#[rustfmt::skip]
const COMMON: &[Row] = &[
    (&["clamp"], ALL, "T(T, T, T); T(T, S, S)", Whole("min(max(x, y), z)")),
    (&["degrees"], FLOATS, "T(T)", Each("x * 57.295779513082320877")),
    (&["radians"], FLOATS, "T(T)", Each("x * 0.017453292519943295769")),
    (&["mix"], FLOATS, "T(T, T, T); T(T, T, S)", Each("x + (y - x) * z")),
    (&["step"], FLOATS, "T(T, T); T(S, T)", Each("y < x ? 0 : 1")),
    (&["smoothstep"], FLOATS, "T(T, T, T); T(S, S, T)", Each(
        "{ $T t = clamp((z - x) / (y - x), ($T)0, ($T)1); return t * t * (3 - 2 * t); }")),
    (&["sign"], FLOATS, "T(T)", Each("x > 0 ? 1 : x < 0 ? -1 : x == x ? x : 0")),
    (&["__sum"], ALL, "S(T)", native(Native::Sum)),
];

// Lengths are worked out in `double`, and scaled where even its squares would overflow.
#[rustfmt::skip]
const GEOMETRIC: &[Row] = &[
    (&["dot"], FLOATS, "S(T, T)", Whole("__sum(x * y)")),
    (&["distance"], FLOATS, "S(T, T)", Whole("length(x - y)")),
    (&["__scale"], &[Double], "S(T)", Whole(
        "dot(x, x) < 0x1p-900 ? 0x1p600 : dot(x, x) > 0x1p900 ? 0x1p-600 : 1")),
    (&["length"], &[Half, Float], "S(T)", Whole(
        "sqrt(dot(convert_double$N(x), convert_double$N(x)))")),
    (&["length"], &[Double], "S(T)", Whole(
        "{ double scale = __scale(x); x *= scale; return sqrt(dot(x, x)) / scale; }")),
    (&["normalize"], FLOATS, "T(T)", Whole("{
        double$N v = convert_double$N(x);
        v = __sum(isinf(v)) ? (isinf(v) ? sign(v) : 0 * v) : v;
        v *= __scale(v);
        return dot(v, v) == 0 ? x : convert_$T(v / sqrt(dot(v, v)));
    }")),
    (&["fast_distance"], &[Float], "S(T, T)", Whole("fast_length(x - y)")),
    (&["fast_length"], &[Float], "S(T)", Whole("sqrt(dot(x, x))")),
    (&["fast_normalize"], &[Float], "T(T)", Whole("dot(x, x) == 0 ? x : x / fast_length(x)")),
];

#[rustfmt::skip]
const CROSS: &[Row] = &[
    (&["cross"], FLOATS, "T(T, T)", Whole(
        "{ $T product = 0; product.xyz = x.yzx * y.zxy - x.zxy * y.yzx; return product; }")),
];

#[rustfmt::skip]
const RELATIONAL: &[Row] = &[
    (&["isequal"], FLOATS, "R(T, T)", Whole("x == y")),
    (&["isnotequal"], FLOATS, "R(T, T)", Whole("x != y")),
    (&["isgreater"], FLOATS, "R(T, T)", Whole("x > y")),
    (&["isgreaterequal"], FLOATS, "R(T, T)", Whole("x >= y")),
    (&["isless"], FLOATS, "R(T, T)", Whole("x < y")),
    (&["islessequal"], FLOATS, "R(T, T)", Whole("x <= y")),
    (&["islessgreater"], FLOATS, "R(T, T)", Whole("x < y || x > y")),
    (&["isordered"], FLOATS, "R(T, T)", Whole("x == x && y == y")),
    (&["isunordered"], FLOATS, "R(T, T)", Whole("x != x || y != y")),
    (&["isfinite"], FLOATS, "R(T)", Whole("fabs(x) < ($S)(1.0 / 0.0)")),
    (&["isinf"], FLOATS, "R(T)", Whole("fabs(x) == ($S)(1.0 / 0.0)")),
    (&["isnan"], FLOATS, "R(T)", Whole("x != x")),
    (&["isnormal"], FLOATS, "R(T)", Whole("fabs(x) >= $MIN && isfinite(x)")),
    (&["signbit"], FLOATS, "R(T)", Whole("as_$L(x) < ($L)0")),
    (&["any"], SIGNED, "int(T)", Whole("__sum(x < ($S)0) != 0")),
    (&["all"], SIGNED, "int(T)", Whole("__sum(x >= ($S)0) == 0")),
    (&["bitselect"], ALL, "T(T, T, T)", Each(
        "as_$T(($U)(as_$U(x) & ~as_$U(z) | as_$U(y) & as_$U(z)))")),
    (&["select"], ALL, "T(T, T, L); T(T, T, U)", Whole("z ? y : x")),
];

#[rustfmt::skip]
const SHUFFLES: &[Row] = &[
    (&["shuffle"], ALL, "Shuffled(T, Mask)", native(Native::Shuffle)),
    (&["shuffle2"], ALL, "Shuffled(T, T, Mask)", native(Native::Shuffle)),
];

#[rustfmt::skip]
const COPIES: &[Row] = &[
    (&["async_work_group_copy"], ALL,
        "event_t(local T, global T, size_t, event_t); event_t(global T, local T, size_t, event_t)",
        native(Native::AsyncCopy)),
    (&["async_work_group_strided_copy"], ALL,
        "event_t(local T, global T, size_t, size_t, event_t);
         event_t(global T, local T, size_t, size_t, event_t)",
        native(Native::AsyncCopy)),
    (&["prefetch"], ALL, "void(global T, size_t)", Whole("{}")),
];

const OF_ANY_IMAGE: &str =
    "int(any image1d_t); int(any image1d_buffer_t); int(any image1d_array_t);
    int(any image2d_t); int(any image2d_array_t); int(any image3d_t)";

#[rustfmt::skip]
const IMAGE_QUERIES: &[Row] = &[
    (&["get_image_width"], PLAIN, OF_ANY_IMAGE, image(ImageQuery::Width)),
    (&["get_image_height"], PLAIN, "int(any image2d_t); int(any image2d_array_t); int(any image3d_t)",
        image(ImageQuery::Height)),
    (&["get_image_depth"], PLAIN, "int(any image3d_t)", image(ImageQuery::Depth)),
    (&["get_image_array_size"], PLAIN, "size_t(any image1d_array_t); size_t(any image2d_array_t)",
        image(ImageQuery::ArraySize)),
    (&["get_image_channel_data_type"], PLAIN, OF_ANY_IMAGE, image(ImageQuery::ChannelDataType)),
    (&["get_image_channel_order"], PLAIN, OF_ANY_IMAGE, image(ImageQuery::ChannelOrder)),
    (&["get_image_dim"], PLAIN, "int2(any image2d_t); int2(any image2d_array_t)", Whole(
        "(int2)(get_image_width(x), get_image_height(x))")),
    (&["get_image_dim"], PLAIN, "int4(any image3d_t)", Whole(
        "(int4)(get_image_width(x), get_image_height(x), get_image_depth(x), 0)")),
];
