//! Samplers: their form in a kernel, and the texels that they choose along one axis.

use super::{Addressing, Filter, Sampler};

impl Sampler {
    /// The value of a `sampler_t`.
    pub(super) fn bits(self) -> u32 {
        u32::from(self.normalized) | self.addressing as u32 | self.filter as u32
    }

    pub(super) fn from_bits(bits: u32) -> Self {
        let modes = [
            Addressing::ClampToEdge,
            Addressing::Clamp,
            Addressing::Repeat,
            Addressing::MirroredRepeat,
        ];
        let addressing = modes.into_iter().find(|&mode| mode as u32 == bits & 0xE);
        Self {
            normalized: bits & 1 != 0,
            addressing: addressing.unwrap_or(Addressing::None),
            filter: if bits & Filter::Linear as u32 == 0 {
                Filter::Nearest
            } else {
                Filter::Linear
            },
        }
    }
}

/// The two texels that count along one axis, with their weights. One outside the image stands for
/// the border, or with no addressing mode for a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub texels: [i64; 2],
    pub weights: [f32; 2],
}

impl Axis {
    pub(super) fn at(texel: i64) -> Self {
        Self {
            texels: [texel; 2],
            weights: [1.0, 0.0],
        }
    }

    pub(super) fn layer(coordinate: f64, layers: i64) -> Self {
        Self::at((coordinate.round_ties_even() as i64).clamp(0, layers - 1))
    }

    pub(super) fn new(sampler: Sampler, coordinate: f64, size: i64) -> Self {
        let mut position = coordinate;
        if sampler.normalized {
            // The specification's formulas are in single precision.
            let s = coordinate as f32;
            let wrapped = match sampler.addressing {
                Addressing::Repeat => s - s.floor(),
                Addressing::MirroredRepeat => (s - 2.0 * (0.5 * s).round_ties_even()).abs(),
                _ => s,
            };
            position = (wrapped * size as f32).into();
        }
        let inside = (0.0..=size as f64).contains(&position);
        let address = |texel: i64| match sampler.addressing {
            Addressing::Repeat => texel.rem_euclid(size),
            Addressing::Clamp => texel,
            // Filtering at the very edge of the image reaches past it through no fault of the kernel.
            Addressing::None if !inside || sampler.filter == Filter::Nearest => texel,
            _ => texel.clamp(0, size - 1),
        };
        if sampler.filter == Filter::Nearest {
            return Self::at(address(position.floor() as i64));
        }
        let left = (position - 0.5).floor();
        let share = (position - 0.5 - left) as f32;
        Self {
            texels: [
                address(left as i64),
                address((left as i64).saturating_add(1)),
            ],
            weights: [1.0 - share, share],
        }
    }
}
