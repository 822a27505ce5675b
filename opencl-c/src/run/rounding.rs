//! Conversion to `half`, `float` and `double` in any rounding mode.

use crate::ir::{Number, Rounding};

/// Takes a `long`, a `ulong` or the bits of a `double`, the width of the result, and a
/// [`Rounding`] as a number. Gives the bits of the result.
pub(super) type Routine = extern "C" fn(u64, u64, u64) -> u64;

pub(super) fn routine(from: Number) -> Routine {
    extern "C" fn signed(value: u64, width: u64, rounding: u64) -> u64 {
        let value = value as i64;
        Format::of(width).round(value < 0, value.unsigned_abs(), 0, rounding)
    }
    extern "C" fn unsigned(value: u64, width: u64, rounding: u64) -> u64 {
        Format::of(width).round(false, value, 0, rounding)
    }
    extern "C" fn double(bits: u64, width: u64, rounding: u64) -> u64 {
        let format = Format::of(width);
        let (negative, fraction) = (bits >> 63 == 1, bits & ((1 << 52) - 1));
        match (bits >> 52 & 0x7FF) as i32 {
            0 => format.round(negative, fraction, -1074, rounding),
            0x7FF => {
                let quiet = u64::from(fraction != 0) << (format.fraction_bits - 1);
                format.sign(negative) | format.infinity() | quiet
            }
            biased => format.round(negative, fraction | 1 << 52, biased - 1075, rounding),
        }
    }
    match from {
        Number::Signed => signed,
        Number::Unsigned => unsigned,
        Number::Float => double,
    }
}

struct Format {
    exponent_bits: i32,
    fraction_bits: i32,
}

impl Format {
    fn of(width: u64) -> Self {
        let (exponent_bits, fraction_bits) = match width {
            16 => (5, 10),
            32 => (8, 23),
            _ => (11, 52),
        };
        Self { exponent_bits, fraction_bits }
    }

    fn sign(&self, negative: bool) -> u64 {
        u64::from(negative) << (self.exponent_bits + self.fraction_bits)
    }

    fn infinity(&self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The bits of `magnitude * 2^exponent`.
    fn round(&self, negative: bool, magnitude: u64, exponent: i32, rounding: u64) -> u64 {
        let Some(top) = magnitude.checked_ilog2() else {
            return self.sign(negative);
        };
        let least_normal = 2 - (1 << (self.exponent_bits - 1));
        let scale = (top as i32 + exponent).max(least_normal);
        // In units of the result's last place, with 64 bits behind the point. Whatever lies far
        // below those can only show that the number is not zero.
        let shift = exponent - (scale - self.fraction_bits) + 64;
        let fixed = if shift < 0 { 1 } else { u128::from(magnitude) << shift };
        let (whole, rest) = ((fixed >> 64) as u64, fixed as u64);

        let nearest = rounding == Rounding::NearestEven as u64;
        let outward = rounding == if negative { Rounding::Down } else { Rounding::Up } as u64;
        let up = if nearest { rest > (1 << 63) - (whole & 1) } else { outward && rest != 0 };
        // The leading one, and any carry out of the fraction, add to the exponent's field.
        let bits = (((scale - least_normal) as u64) << self.fraction_bits) + whole + u64::from(up);
        self.sign(negative) | bits.min(self.infinity() - u64::from(!nearest && !outward))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODES: [Rounding; 4] =
        [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];

    fn to_single(value: f64) -> [f32; 4] {
        let convert = routine(Number::Float);
        MODES.map(|mode| f32::from_bits(convert(value.to_bits(), 32, mode as u64) as u32))
    }

    #[test]
    fn every_mode_picks_the_right_neighbour_of_a_double() {
        let mut bits = 1_u64;
        for _ in 0..100_000 {
            bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let exponent = 1023 - 170 + (bits >> 20) % 320;
            let value = f64::from_bits(bits & !(0x7FF << 52) | exponent << 52);
            let near = value as f32;
            let up = if f64::from(near) < value { near.next_up() } else { near };
            let down = if f64::from(near) > value { near.next_down() } else { near };
            let inward = if value < 0.0 { up } else { down };
            assert_eq!(to_single(value), [near, inward, up, down], "{value:e}");
        }
    }

    #[test]
    fn ties_go_to_the_even_neighbour() {
        let convert = |value| f32::from_bits(routine(Number::Signed)(value, 32, 0) as u32);
        assert_eq!(convert((1 << 24) + 1), 16_777_216.0);
        assert_eq!(convert((1 << 24) + 3), 16_777_220.0);
    }

    #[test]
    fn every_half_survives_the_round_trip() {
        for half in (0..=u16::MAX).map(half::f16::from_bits).filter(|half| !half.is_nan()) {
            let back =
                MODES.map(|mode| routine(Number::Float)(half.to_f64().to_bits(), 16, mode as u64));
            assert_eq!(back, [half.to_bits().into(); 4]);
        }
    }
}
