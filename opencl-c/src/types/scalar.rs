//! The scalar types, and the bits of their values.

use half::f16;

/// In the order of C's conversion ranks, each unsigned type after its signed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[rustfmt::skip]
pub(crate) enum Scalar {
    Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double,
}

use Scalar::*;

#[rustfmt::skip]
const TABLE: [(Scalar, &str, u8); 12] = [
    (Bool, "bool", 1), (Char, "char", 1), (UChar, "uchar", 1), (Short, "short", 2),
    (UShort, "ushort", 2), (Int, "int", 4), (UInt, "uint", 4), (Long, "long", 8),
    (ULong, "ulong", 8), (Half, "half", 2), (Float, "float", 4), (Double, "double", 8),
];

impl Scalar {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub(crate) fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub(crate) fn bytes(self) -> u64 {
        TABLE[self as usize].2.into()
    }

    pub(crate) fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Half | Float | Double)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// The signed integer type of the same size.
    pub(crate) fn signed(self) -> Self {
        [Char, Short, Int, Long][self.bytes().ilog2() as usize]
    }

    /// The unsigned integer type of the same size.
    pub(crate) fn unsigned(self) -> Self {
        [UChar, UShort, UInt, ULong][self.bytes().ilog2() as usize]
    }

    /// The integer type of twice the size, or of 64 bits at most.
    pub(crate) fn widened(self) -> Self {
        if self < Long { TABLE[self as usize + 2].0 } else { self }
    }

    /// The type after C's integer promotions.
    pub(crate) fn promoted(self) -> Self {
        Ord::max(self, Int)
    }

    /// The type after C's usual arithmetic conversions.
    pub(crate) fn common(self, other: Self) -> Self {
        Ord::max(self, other).promoted()
    }

    pub(crate) fn highest(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed()))) - 1
    }

    pub(crate) fn lowest(self) -> i128 {
        if self.is_signed() { -self.highest() - 1 } else { 0 }
    }

    /// The value of this integer type that has the low bits of `value`.
    pub(crate) fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() { value << spare >> spare } else { value & self.highest() }
    }

    /// The integer that has these bits.
    pub(crate) fn integer(self, bits: u64) -> i128 {
        self.wrap(bits.into())
    }

    /// The float that has these bits.
    pub(crate) fn float(self, bits: u64) -> f64 {
        match self {
            Half => f16::from_bits(bits as u16).to_f64(),
            Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of an integer converted to this type.
    pub(crate) fn bits_of_integer(self, value: i128) -> u64 {
        match self {
            Bool => (value != 0).into(),
            Float => (value as f32).to_bits().into(),
            Half | Double => self.bits_of_float(value as f64),
            _ => self.unsigned().wrap(value) as u64,
        }
    }

    /// The bits of a float converted to this type.
    pub(crate) fn bits_of_float(self, value: f64) -> u64 {
        match self {
            Bool => (value != 0.0).into(),
            Half => {
                // This constructor ignores the low 32 bits, which break ties, so they are folded
                // into the next. The other one may round twice, by way of `f32`.
                let bits = value.to_bits();
                let folded = f64::from_bits(bits | u64::from(bits as u32 != 0) << 32);
                f16::from_f64_const(folded).to_bits().into()
            }
            Float => (value as f32).to_bits().into(),
            Double => value.to_bits(),
            _ => self.bits_of_integer((value as i128).clamp(self.lowest(), self.highest())),
        }
    }

    /// The bits of a value of this type, converted to another.
    pub(crate) fn convert(self, bits: u64, to: Self) -> u64 {
        match self.is_float() {
            true => to.bits_of_float(self.float(bits)),
            false => to.bits_of_integer(self.integer(bits)),
        }
    }
}
