//! Expressions whose value the specification fixes to the bit, whatever their operands hold.

use super::program::Generator;
use super::types::{Kind, Type};

// In a pattern, `#` is a new expression of the wanted type `T`. `#s` is one of its element type,
// `#u` and `#l` are of the unsigned and signed types of its shape, and `#i` is an `int`.
// `$T`, `$S`, `$U` and `$L` name those types. The result is cast to `T`.

const ANY: &[&str] = &["#i ? # : #", "select(#, #, #l)", "select(#, #, #u)", "((void)#i, #)", "+#"];

/// Signed arithmetic goes through the unsigned type, since it must not overflow. A divisor whose
/// low bits are 01 is neither 0 nor -1. PoCL's `abs` and `abs_diff` are wrong where the result
/// overflows the signed type.
#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "as_$T(($U)(#u + #u))", "as_$T(($U)(#u - #u))", "as_$T(($U)-#u)", "as_$T(($U)(#u << #u))",
    "as_$T(($U)(#u * (#u >> 1)))", "# / (# & ($S)~2 | ($S)1)", "# % ($S)(#s & ~2 | 1)",
    "# >> #", "# >> #i", "# & #", "# | #s", "#s ^ #", "~#", "(# >> 2) - (# >> 2)",
    "min(#, #)", "max(#, #s)", "clamp(#, ($T)3, ($T)90)", "as_$T(abs(($T)(# | ($S)1)))",
    "as_$T(abs_diff(($T)(# >> 1), ($T)(# >> 1)))",
    "add_sat(#, #)", "sub_sat(#, #)", "hadd(#, #)", "rhadd(#, #)", "mul_hi(#, #)",
    "mad_sat(#, #, #)", "as_$T(mad_hi(#u, #u, #u))", "rotate(#, #)", "clz(#)", "popcount(#)",
    "bitselect(#, #, #)",
];

/// The sign of a NaN is open, as is the choice between two zeros. `TAME` removes both.
/// PoCL's `fmod` is wrong for some vectors of `double`.
#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "# + #", "# - #s", "# * #", "#s * #", "-#", "# / #", "sqrt(#)", "fma(#, #, #)", "fabs(#)",
    "floor(#)", "ceil(#)", "trunc(#)", "rint(#)", "round(#)", "fmod(#s, #s)", "fdim(#, #)",
    "copysign(#, TAME($S, #))", "TAME($S, fmin(#, #))", "TAME($S, fmax(#, #s))", "sign(#)",
    "TAME($S, maxmag(#, #))", "step(#, #)", "nextafter(TAME($S, #), TAME($S, #))", "logb(#)",
    "clamp(TAME($S, #), ($S)-3, ($S)7)", "ldexp(TAME($S, #), #i % 20)",
];

/// Patterns that give a truth value, which is 1 in a scalar and -1 in a vector.
const TESTS: &[&str] =
    &["# < #", "# <= #s", "# > #", "#s >= #", "# == #", "# != #", "# && #", "# || #", "!#"];

#[rustfmt::skip]
const FLOAT_TESTS: &[&str] = &[
    "isnan(#)", "isinf(#)", "isfinite(#)", "isnormal(#)", "isless(#, #)", "isgreaterequal(#, #)",
    "islessgreater(#, #)", "isunordered(#, #)", "signbit(TAME($S, #))",
];

/// Functions that the specification lets be some units in the last place off.
#[rustfmt::skip]
pub(super) const INEXACT: &[&str] = &[
    "sin(TAME($S, #))", "cos(TAME($S, #))", "tan(TAME($S, #))", "asin(#)", "acos(#)", "atan(#)",
    "sinh(#)", "cosh(#)", "tanh(#)", "asinh(#)", "acosh(#)", "atanh(#)", "atan2(TAME($S, #), #)",
    "exp(#)", "exp2(#)", "exp10(#)", "expm1(#)", "log(#)", "log2(#)", "log10(#)", "log1p(#)",
    "pow(#, #)", "cbrt(#)", "rsqrt(#)", "hypot(#, #)", "erf(#)", "asinpi(#)", "atanpi(#)",
];

impl Generator<'_> {
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        let text = match self.below(12) {
            0 => return self.leaf(ty),
            1 => self.choose_pattern(ANY, ty, depth),
            2 => self.conversion(ty, depth),
            3 => self.swizzled(ty, depth),
            4 => self.test(ty, depth),
            5 if ty.lanes > 1 => self.vector(ty, depth),
            6 if ty.lanes > 1 => self.fill("#l ? # : #s", ty, depth),
            5 | 6 => self.mixed(ty, depth),
            7 if !ty.is_float() => self.reinterpretation(ty, depth),
            _ => self.choose_pattern(if ty.is_float() { FLOAT } else { INTEGER }, ty, depth),
        };
        // The inner parentheses keep a comma from making a vector literal.
        format!("(({ty})(({text})))")
    }

    pub(super) fn choose_pattern(&mut self, patterns: &[&str], ty: Type, depth: u32) -> String {
        let pattern = self.pick(patterns);
        self.fill(pattern, ty, depth)
    }

    fn fill(&mut self, pattern: &str, ty: Type, depth: u32) -> String {
        let types = [
            ('T', ty),
            ('S', ty.scalar()),
            ('U', ty.of(Kind::Unsigned)),
            ('L', ty.of(Kind::Signed)),
            ('I', Type::INT),
        ];
        let pattern = types.iter().fold(pattern.to_owned(), |text, (letter, ty)| {
            text.replace(&format!("${letter}"), &ty.to_string())
        });
        let mut pieces = pattern.split('#');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let marked = types.iter().find_map(|&(letter, ty)| {
                Some((ty, piece.strip_prefix(letter.to_ascii_lowercase())?))
            });
            let (operand, rest) = marked.unwrap_or((ty, piece));
            text += &self.expression(operand, depth);
            text += rest;
        }
        text
    }

    fn leaf(&mut self, ty: Type) -> String {
        if self.below(4) == 0 {
            let lanes: Vec<_> = (0..ty.lanes).map(|_| self.literal(ty.scalar())).collect();
            return format!("(({ty})({}))", lanes.join(", "));
        }
        let (place, own) = self.place();
        let shaped = self.reshape(&place, own, ty.lanes);
        self.convert(&shaped, own.with_lanes(ty.lanes), ty)
    }

    fn literal(&mut self, ty: Type) -> String {
        let value = match ty.kind {
            Kind::Float => self.pick(&[
                "0",
                "1",
                "-0.0",
                "0.1",
                "-2.5f",
                "0x1.8p20f",
                "1e-3",
                "3e38f",
                "FLT_MIN",
                "INFINITY",
            ]),
            _ => self.pick(&[
                "0",
                "1",
                "-1",
                "7",
                "'a'",
                "0x80",
                "0377u",
                "32768",
                "INT_MIN",
                "LONG_MAX",
                "0x9e3779b97f4a7c15",
            ]),
        };
        format!("({ty}){value}")
    }

    /// So many lanes, picked from `value`.
    fn reshape(&mut self, value: &str, ty: Type, lanes: usize) -> String {
        if ty.lanes == 1 {
            return format!("(({}){value})", ty.with_lanes(lanes));
        }
        let picks: Vec<_> = (0..lanes).map(|_| self.below(ty.lanes)).collect();
        format!("{value}{}", ty.swizzle(&picks))
    }

    /// Converts between types with the same number of lanes.
    fn convert(&mut self, value: &str, from: Type, to: Type) -> String {
        let rounding = self.pick(&["", "_rte", "_rtz", "_rtp", "_rtn"]);
        match (from.is_float(), to.is_float()) {
            _ if from == to => value.to_owned(),
            (true, false) if self.below(2) == 0 => {
                format!("convert_{to}{rounding}(fmin(fabs({value}), ({})126))", from.scalar())
            }
            (true, false) => {
                format!("convert_{to}_sat{rounding}(TAME({}, {value}))", from.scalar())
            }
            _ if to.lanes == 1 && self.below(2) == 0 => format!("(({to}){value})"),
            (false, false) => format!("convert_{to}{}({value})", self.pick(&["", "_sat"])),
            (_, true) => format!("convert_{to}({value})"),
        }
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> String {
        let from = self.any_type().with_lanes(ty.lanes);
        let value = self.expression(from, depth);
        self.convert(&value, from, ty)
    }

    fn swizzled(&mut self, ty: Type, depth: u32) -> String {
        if ty.lanes.is_power_of_two() && ty.lanes < 16 && self.below(2) == 0 {
            let whole = self.expression(ty.with_lanes(2 * ty.lanes), depth);
            return format!("{whole}.{}", self.pick(&["lo", "hi", "even", "odd"]));
        }
        let from = ty.with_lanes(self.pick(&[2, 3, 4, 8]));
        let value = self.expression(from, depth);
        if [from.lanes, ty.lanes].iter().all(|lanes| lanes % 2 == 0) && self.below(2) == 0 {
            return format!("shuffle({value}, {})", self.expression(ty.of(Kind::Unsigned), depth));
        }
        self.reshape(&value, from, ty.lanes)
    }

    fn test(&mut self, ty: Type, depth: u32) -> String {
        let compared = self.any_type().with_lanes(ty.lanes);
        let patterns = if compared.is_float() && self.below(2) == 0 { FLOAT_TESTS } else { TESTS };
        let truth = format!("({})", self.choose_pattern(patterns, compared, depth));
        self.convert(&truth, if ty.lanes == 1 { Type::INT } else { compared.of(Kind::Signed) }, ty)
    }

    fn vector(&mut self, ty: Type, depth: u32) -> String {
        let mut parts = Vec::new();
        let mut left = ty.lanes;
        while left > 0 {
            let lanes = self.pick(&[8, 4, 3, 2, 1]);
            let lanes = if lanes <= left { lanes } else { 1 << left.ilog2() };
            parts.push(self.expression(ty.with_lanes(lanes), depth));
            left -= lanes;
        }
        format!("({ty})({})", parts.join(", "))
    }

    /// An operator on scalars of two types, which C's conversions bring together.
    fn mixed(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.any_type().scalar(), self.any_type().scalar());
        let operators: &[&str] = match (a.is_float() || b.is_float(), ty.is_float()) {
            (true, true) => &["+", "-", "*", "<", "=="],
            (true, false) => &["<", ">=", "!=", "&&"],
            _ if a.bits < 32 && b.bits < 16 => &["+", "-", "*", "<", "^"],
            _ => &["&", "|", "^", ">>", "<", "<=", "==", "||"],
        };
        format!(
            "{} {} {}",
            self.expression(a, depth),
            self.pick(operators),
            self.expression(b, depth)
        )
    }

    fn reinterpretation(&mut self, ty: Type, depth: u32) -> String {
        let from = self.any_type();
        let lanes = ty.lanes * ty.bits as usize / from.bits as usize;
        if ty.lanes == 3 || !matches!(lanes, 1 | 2 | 4 | 8 | 16) {
            return self.leaf(ty);
        }
        let operand = self.fill(
            if from.is_float() { "TAME($S, #)" } else { "#" },
            from.with_lanes(lanes),
            depth,
        );
        format!("as_{ty}({operand})")
    }
}
