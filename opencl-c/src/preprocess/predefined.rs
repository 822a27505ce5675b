//! The predefined macros. Each is looked up when a program first names it.

use std::f64::consts;

use crate::Version;
use crate::dialect::{Dialect, Feature};

/// What follows `name` in its `#define`, if it is predefined.
pub(super) fn definition(name: &str, dialect: &Dialect<'_>) -> Option<String> {
    let is_new = dialect.version >= Version::V2_0;
    let target = dialect.target;
    let flag = |is_set: bool| is_set.then(|| "1".to_owned());
    let (family, rest) = name.split_once('_').unwrap_or((name, ""));
    let body = match (family, rest) {
        ("cl", _) => flag(target.has_extension(name)),
        ("CL", _) => ["1_0", "1_1", "1_2", "2_0", "3_0"]
            .into_iter()
            .find(|&version| rest.strip_prefix("VERSION_") == Some(version))
            .map(|version| version.replace('_', "") + "0"),
        ("CLK", _) => find(CONSTANTS, rest),
        ("M", _) => mathematical(rest, dialect),
        ("FLT", _) => float_limit(rest, 1),
        ("DBL", _) if dialect.has(Feature::Double) => float_limit(rest, 2),
        ("HALF", _) if dialect.has(Feature::Half) => float_limit(rest, 0),
        ("memory", "order_seq_cst") if !dialect.has(Feature::SequentialAtomics) => None,
        ("memory" | "ATOMIC", _) if is_new => find(ATOMICS, name),
        _ => match name {
            "kernel_exec" | "__kernel_exec" => return Some(KERNEL_EXEC.to_owned()),
            "__OPENCL_VERSION__" => Some(target.device_version.number().to_string()),
            "__OPENCL_C_VERSION__" => Some(dialect.version.number().to_string()),
            "__IMAGE_SUPPORT__" => flag(target.images),
            "__FAST_RELAXED_MATH__" => flag(dialect.options.fast_relaxed_math),
            "HUGE_VAL" if dialect.has(Feature::Double) => Some("((double)INFINITY)".to_owned()),
            _ if name.starts_with("__opencl_c_") => flag(dialect.has_named(name)),
            _ if name.starts_with(|c: char| c.is_ascii_uppercase() || c == '_') => {
                find(GENERAL, name)
            }
            _ => None,
        },
    }?;
    Some(if name == "ATOMIC_VAR_INIT" { body } else { format!(" {body}") })
}

fn find(table: &[(&str, &str)], name: &str) -> Option<String> {
    table.iter().find(|row| row.0 == name).map(|row| row.1.to_owned())
}

const KERNEL_EXEC: &str =
    "(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))";

#[rustfmt::skip]
const GENERAL: &[(&str, &str)] = &[
    ("__CLADDING__", "1"), ("__ENDIAN_LITTLE__", "1"), ("__STDC__", "1"), ("__STDC_VERSION__", "199901L"),
    // C allows any date where none is to be had, and a fixed one keeps builds repeatable.
    ("__DATE__", "\"Jan  1 1970\""), ("__TIME__", "\"00:00:00\""),
    ("NULL", "((void*)0)"), ("CHAR_BIT", "8"),
    ("CHAR_MIN", "(-128)"), ("CHAR_MAX", "127"),
    ("SCHAR_MIN", "(-128)"), ("SCHAR_MAX", "127"), ("UCHAR_MAX", "255"),
    ("SHRT_MIN", "(-32768)"), ("SHRT_MAX", "32767"), ("USHRT_MAX", "65535"),
    ("INT_MIN", "(-2147483647 - 1)"), ("INT_MAX", "2147483647"), ("UINT_MAX", "0xffffffffU"),
    ("LONG_MIN", "(-0x7fffffffffffffffL - 1)"), ("LONG_MAX", "0x7fffffffffffffffL"),
    ("ULONG_MAX", "0xffffffffffffffffUL"),
    ("MAXFLOAT", "0x1.fffffep127f"), ("INFINITY", "(1.0f / 0.0f)"), ("HUGE_VALF", "(1.0f / 0.0f)"),
    ("NAN", "(0.0f / 0.0f)"), ("FP_ILOGB0", "(-2147483647 - 1)"), ("FP_ILOGBNAN", "2147483647"),
];

#[rustfmt::skip]
const ATOMICS: &[(&str, &str)] = &[
    ("memory_order_relaxed", "0"), ("memory_order_acquire", "2"), ("memory_order_release", "3"),
    ("memory_order_acq_rel", "4"), ("memory_order_seq_cst", "5"),
    ("memory_scope_work_item", "0"), ("memory_scope_work_group", "1"), ("memory_scope_device", "2"),
    ("memory_scope_all_devices", "3"), ("memory_scope_all_svm_devices", "3"),
    ("ATOMIC_FLAG_INIT", "0"), ("ATOMIC_VAR_INIT", "(value) (value)"),
];

/// The names that start with `CLK_`. Formats have the values of the host API.
#[rustfmt::skip]
const CONSTANTS: &[(&str, &str)] = &[
    ("LOCAL_MEM_FENCE", "1"), ("GLOBAL_MEM_FENCE", "2"), ("IMAGE_MEM_FENCE", "4"),
    ("NORMALIZED_COORDS_FALSE", "0"), ("NORMALIZED_COORDS_TRUE", "1"),
    ("ADDRESS_NONE", "0"), ("ADDRESS_CLAMP_TO_EDGE", "2"), ("ADDRESS_CLAMP", "4"),
    ("ADDRESS_REPEAT", "6"), ("ADDRESS_MIRRORED_REPEAT", "8"),
    ("FILTER_NEAREST", "0x10"), ("FILTER_LINEAR", "0x20"),
    ("R", "0x10B0"), ("A", "0x10B1"), ("RG", "0x10B2"), ("RA", "0x10B3"), ("RGB", "0x10B4"),
    ("RGBA", "0x10B5"), ("BGRA", "0x10B6"), ("ARGB", "0x10B7"), ("INTENSITY", "0x10B8"),
    ("LUMINANCE", "0x10B9"), ("Rx", "0x10BA"), ("RGx", "0x10BB"), ("RGBx", "0x10BC"),
    ("DEPTH", "0x10BD"), ("DEPTH_STENCIL", "0x10BE"), ("sRGB", "0x10BF"), ("sRGBx", "0x10C0"),
    ("sRGBA", "0x10C1"), ("sBGRA", "0x10C2"), ("ABGR", "0x10C3"),
    ("SNORM_INT8", "0x10D0"), ("SNORM_INT16", "0x10D1"), ("UNORM_INT8", "0x10D2"),
    ("UNORM_INT16", "0x10D3"), ("UNORM_SHORT_565", "0x10D4"), ("UNORM_SHORT_555", "0x10D5"),
    ("UNORM_INT_101010", "0x10D6"), ("SIGNED_INT8", "0x10D7"), ("SIGNED_INT16", "0x10D8"),
    ("SIGNED_INT32", "0x10D9"), ("UNSIGNED_INT8", "0x10DA"), ("UNSIGNED_INT16", "0x10DB"),
    ("UNSIGNED_INT32", "0x10DC"), ("HALF_FLOAT", "0x10DD"), ("FLOAT", "0x10DE"),
    ("UNORM_INT24", "0x10DF"), ("UNORM_INT_101010_2", "0x10E0"),
];

/// A limit of `half`, `float` or `double`, by its column.
fn float_limit(name: &str, column: usize) -> Option<String> {
    let row = match name {
        "DIG" => ["3", "6", "15"],
        "MANT_DIG" => ["11", "24", "53"],
        "MAX_10_EXP" => ["4", "38", "308"],
        "MAX_EXP" => ["16", "128", "1024"],
        "MIN_10_EXP" => ["(-4)", "(-37)", "(-307)"],
        "MIN_EXP" => ["(-13)", "(-125)", "(-1021)"],
        "RADIX" => ["2"; 3],
        "MAX" => ["0x1.ffcp15h", "0x1.fffffep127f", "0x1.fffffffffffffp1023"],
        "MIN" => ["0x1p-14h", "0x1p-126f", "0x1p-1022"],
        "EPSILON" => ["0x1p-10h", "0x1p-23f", "0x1p-52"],
        _ => return None,
    };
    Some(row[column].to_owned())
}

/// `M_PI`, `M_PI_F`, `M_PI_H` and their kin.
fn mathematical(name: &str, dialect: &Dialect<'_>) -> Option<String> {
    let (name, suffix) = match name.rsplit_once('_') {
        Some((name, "F")) => (name, "f"),
        Some((name, "H")) if dialect.has(Feature::Half) => (name, "h"),
        _ if dialect.has(Feature::Double) => (name, ""),
        _ => return None,
    };
    let value = match name {
        "E" => consts::E,
        "LOG2E" => consts::LOG2_E,
        "LOG10E" => consts::LOG10_E,
        "LN2" => consts::LN_2,
        "LN10" => consts::LN_10,
        "PI" => consts::PI,
        "PI_2" => consts::FRAC_PI_2,
        "PI_4" => consts::FRAC_PI_4,
        "1_PI" => consts::FRAC_1_PI,
        "2_PI" => consts::FRAC_2_PI,
        "2_SQRTPI" => consts::FRAC_2_SQRT_PI,
        "SQRT2" => consts::SQRT_2,
        "SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    };
    Some(format!("{value}{suffix}"))
}
