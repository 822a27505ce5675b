//! The built-in functions whose names are put together from parts, such as `convert_int4_sat_rte`.

use super::table::{self, ALL, COLLECTED, PLAIN};
use super::{How, Native, Overloads};
use crate::dialect::Feature;
use crate::ir::{AtomicOp, BinaryOp, Collective, Combine, Rounding, TexelKind};
use crate::types::{Scalar, Type, lanes_named, number_name};

pub(super) fn lookup(name: &str) -> Option<Overloads> {
    let after = |prefix| name.strip_prefix(prefix);
    match name {
        _ if let Some(rest) = after("convert_") => conversion(rest),
        _ if let Some(rest) = after("vload") => load(rest),
        _ if let Some(rest) = after("vstore") => store(rest),
        _ if let Some(rest) = after("native_").or(after("half_")) => approximation(rest),
        _ if let Some(rest) = after("work_group_") => collective(rest),
        _ if let Some(rest) = after("read_image") => image_access(rest, false),
        _ if let Some(rest) = after("write_image") => image_access(rest, true),
        _ if let Some(rest) = after("atom_") => old_atomic(rest, true),
        _ if let Some(rest) = after("atomic_") => old_atomic(rest, false).or_else(|| atomic(rest)),
        _ => None,
    }
}

fn overloads(elements: &'static [Scalar], lanes: u8, forms: String, native: Native) -> Overloads {
    Overloads {
        elements,
        lanes: lanes..=lanes,
        forms: forms.into(),
        how: How::Native(native),
        needs: None,
    }
}

/// A name without its rounding mode, and that mode.
fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    match name.rsplit_once('_') {
        Some((rest, "rte")) => (rest, Some(Rounding::NearestEven)),
        Some((rest, "rtz")) => (rest, Some(Rounding::TowardZero)),
        Some((rest, "rtp")) => (rest, Some(Rounding::Up)),
        Some((rest, "rtn")) => (rest, Some(Rounding::Down)),
        _ => (name, None),
    }
}

fn conversion(name: &str) -> Option<Overloads> {
    let (name, rounding) = split_rounding(name);
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let (to, lanes) = Type::number_named(name).filter(|(to, _)| !(saturate && to.is_float()))?;
    Some(Overloads {
        needs: (to == Scalar::Double).then_some(Feature::Double),
        ..overloads(ALL, lanes, format!("{name}(T)"), Native::Convert { rounding, saturate })
    })
}

/// The length after `_half` or `a_half`, and whether the access is aligned.
fn half_access(name: &str) -> Option<(u8, bool)> {
    let (aligned, lanes) =
        name.split_once("_half").filter(|(aligned, _)| matches!(*aligned, "" | "a"))?;
    Some((lanes_named(lanes)?, aligned == "a"))
}

fn load(name: &str) -> Option<Overloads> {
    let (elements, stored, (lanes, is_aligned)) = match lanes_named(name) {
        Some(lanes @ 2..) => (ALL, "S", (lanes, false)),
        _ => (&[Scalar::Float][..], "half", half_access(name)?),
    };
    Some(overloads(elements, lanes, format!("T(size_t, in {stored})"), Native::Load { is_aligned }))
}

fn store(name: &str) -> Option<Overloads> {
    let (plain, rounding) = split_rounding(name);
    let (elements, stored, (lanes, is_aligned)) = match lanes_named(name) {
        Some(lanes @ 2..) => (ALL, "S", (lanes, false)),
        _ => (&[Scalar::Float, Scalar::Double][..], "half", half_access(plain)?),
    };
    let native = Native::Store { is_aligned, rounding: rounding.unwrap_or(Rounding::NearestEven) };
    Some(overloads(elements, lanes, format!("void(T, size_t, out {stored})"), native))
}

/// `native_sin` and its kin, which are as exact here as the full functions.
fn approximation(name: &str) -> Option<Overloads> {
    #[rustfmt::skip]
    const NAMES: [&str; 12] =
        ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan"];
    let full = table::lookup(name).pop().filter(|_| NAMES.contains(&name))?;
    Some(Overloads { elements: &[Scalar::Float], ..full })
}

fn collective(name: &str) -> Option<Overloads> {
    let (kind, combine) = name.rsplit_once('_')?;
    let combine = match combine {
        "add" => Combine::Add,
        "min" => Combine::Min,
        "max" => Combine::Max,
        _ => return None,
    };
    let function = match kind {
        "reduce" => Collective::Reduce(combine),
        "scan_inclusive" => Collective::ScanInclusive(combine),
        "scan_exclusive" => Collective::ScanExclusive(combine),
        _ => return None,
    };
    let overloads = overloads(COLLECTED, 1, "T(T)".to_owned(), Native::Collective(function));
    Some(Overloads { needs: Some(Feature::Collectives), ..overloads })
}

fn image_access(suffix: &str, writes: bool) -> Option<Overloads> {
    /// Each image type, and the length of its coordinates.
    #[rustfmt::skip]
    const IMAGES: [(&str, u8); 6] = [
        ("image1d_t", 1), ("image1d_buffer_t", 1), ("image1d_array_t", 2),
        ("image2d_t", 2), ("image2d_array_t", 4), ("image3d_t", 4),
    ];
    let (texel, kind) = match suffix {
        "f" => ("float4", TexelKind::Float),
        "h" => ("half4", TexelKind::Float),
        "i" => ("int4", TexelKind::Signed),
        "ui" => ("uint4", TexelKind::Unsigned),
        _ => return None,
    };
    let mut forms = Vec::new();
    for (image, lanes) in IMAGES {
        let [int, float] = [Scalar::Int, Scalar::Float].map(|scalar| number_name(scalar, lanes));
        if writes {
            forms.push(format!("void(writable {image}, {int}, {texel})"));
            continue;
        }
        forms.push(format!("{texel}(readable {image}, {int})"));
        if image != "image1d_buffer_t" {
            forms.extend(
                [int, float].map(|at| format!("{texel}(sampled {image}, sampler_t, {at})")),
            );
        }
    }
    let native = if writes { Native::WriteImage(kind) } else { Native::ReadImage(kind) };
    Some(Overloads { needs: Some(Feature::Images), ..overloads(PLAIN, 1, forms.join(";"), native) })
}

fn update(name: &str) -> Option<Native> {
    let (signed, unsigned) = match name {
        "add" => (BinaryOp::Add, BinaryOp::Add),
        "sub" => (BinaryOp::Sub, BinaryOp::Sub),
        "and" => (BinaryOp::And, BinaryOp::And),
        "or" => (BinaryOp::Or, BinaryOp::Or),
        "xor" => (BinaryOp::Xor, BinaryOp::Xor),
        "min" => (BinaryOp::SMin, BinaryOp::UMin),
        "max" => (BinaryOp::SMax, BinaryOp::UMax),
        _ => return None,
    };
    Some(Native::Atomic(AtomicOp::Update(signed), AtomicOp::Update(unsigned)))
}

fn signless(operation: AtomicOp) -> Native {
    Native::Atomic(operation, operation)
}

const INTEGERS: &[Scalar] = &[Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong];

/// The atomic functions of OpenCL C 1.x. Only those named `atom_` take 64 bits.
fn old_atomic(name: &str, is_atom: bool) -> Option<Overloads> {
    let (forms, how) = match name {
        "inc" => ("S(shared S)", How::Whole("atom_add(x, ($S)1)")),
        "dec" => ("S(shared S)", How::Whole("atom_sub(x, ($S)1)")),
        "xchg" => ("S(shared S, S)", How::Native(signless(AtomicOp::Exchange))),
        "cmpxchg" => ("S(shared S, S, S)", How::Native(signless(AtomicOp::CompareExchange))),
        _ => ("S(shared S, S)", How::Native(update(name)?)),
    };
    let elements = match name {
        _ if is_atom => INTEGERS,
        "xchg" => &[Scalar::Int, Scalar::UInt, Scalar::Float],
        _ => &INTEGERS[..2],
    };
    Some(Overloads { elements, lanes: 1..=1, forms: forms.into(), how, needs: None })
}

/// The atomic functions of C11.
fn atomic(name: &str) -> Option<Overloads> {
    #[rustfmt::skip]
    const VALUES: &[Scalar] =
        &[Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong, Scalar::Float, Scalar::Double];
    let (plain, is_explicit) =
        name.strip_suffix("_explicit").map_or((name, false), |plain| (plain, true));
    let (elements, start, native) = match plain {
        "init" if !is_explicit => (VALUES, "void(atomic S, S", Native::AtomicInit),
        "load" => (VALUES, "S(atomic S", signless(AtomicOp::Load)),
        "store" => (VALUES, "void(atomic S, S", signless(AtomicOp::Exchange)),
        "exchange" => (VALUES, "S(atomic S, S", signless(AtomicOp::Exchange)),
        "compare_exchange_strong" | "compare_exchange_weak" => {
            (VALUES, "bool(atomic S, out S, S", signless(AtomicOp::CompareExchange))
        }
        "flag_test_and_set" => (PLAIN, "bool(atomic S", Native::AtomicFlag(true)),
        "flag_clear" => (PLAIN, "void(atomic S", Native::AtomicFlag(false)),
        _ => (INTEGERS, "S(atomic S, S", update(plain.strip_prefix("fetch_")?)?),
    };
    let orders = if plain.starts_with("compare") { "uint, uint" } else { "uint" };
    let forms = match is_explicit {
        true => format!("{start}, {orders}); {start}, {orders}, uint)"),
        false => format!("{start})"),
    };
    let needs =
        if is_explicit || plain == "init" { Feature::Version2 } else { Feature::SequentialAtomics };
    Some(Overloads { needs: Some(needs), ..overloads(elements, 1, forms, native) })
}
