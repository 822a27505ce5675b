//! The texels that a sampler chooses along one axis of an image.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::emitter::Emitter;
use crate::ir::TexelKind;
use crate::run::{Addressing, Filter, Sampler};

/// A choice along one axis. A texel outside the image stands for the border, or with no
/// addressing mode for a fault.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub texel: Value,
    /// With a linear filter, the next texel and its share.
    pub blend: Option<(Value, Value)>,
}

/// Why OpenCL C gives no value to such a read, if it gives none.
pub(super) fn misuse(sampler: Sampler, kind: TexelKind, floats: bool) -> Option<&'static str> {
    let wraps = matches!(sampler.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
    let linear = sampler.filter == Filter::Linear;
    let faults = [
        (wraps && !sampler.normalized, "a sampler that repeats needs normalised coordinates"),
        (sampler.normalized && !floats, "integer coordinates cannot be normalised"),
        (linear && !floats, "integer coordinates need CLK_FILTER_NEAREST"),
        (linear && kind != TexelKind::Float, "an image of integers needs CLK_FILTER_NEAREST"),
    ];
    faults.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

impl Emitter<'_> {
    /// The layer of an array that a coordinate names.
    pub(super) fn layer(&mut self, coordinate: Value, layers: Value) -> Axis {
        let is_float = self.value_type(coordinate) == F32;
        let whole = if is_float { self.ins().nearest(coordinate) } else { coordinate };
        let index = self.index(whole);
        Axis { texel: self.clamp_to_edge(index, layers), blend: None }
    }

    pub(super) fn axis(&mut self, sampler: Sampler, coordinate: Value, size: Value) -> Axis {
        if self.value_type(coordinate) != F32 {
            let index = self.index(coordinate);
            return Axis { texel: self.address(sampler.addressing, index, size), blend: None };
        }
        let extent = self.ins().fcvt_from_sint(F32, size);
        let mut position = self.wrap(sampler.addressing, coordinate);
        if sampler.normalized {
            position = self.ins().fmul(position, extent);
        }
        if sampler.filter == Filter::Nearest {
            let whole = self.ins().floor(position);
            let index = self.index(whole);
            return Axis { texel: self.address(sampler.addressing, index, size), blend: None };
        }

        let (zero, half) = (self.ins().f32const(0.0), self.ins().f32const(0.5));
        let centred = self.ins().fsub(position, half);
        let whole = self.ins().floor(centred);
        let share = self.ins().fsub(centred, whole);
        // A texel that does not count is not read, so it may be undefined or another's.
        let counts = self.ins().fcmp(FloatCC::GreaterThan, share, zero);
        let (left, step) = (self.index(whole), self.widen(counts));
        let [texel, next] = [left, self.add(left, step)].map(|index| {
            if sampler.addressing != Addressing::None {
                return self.address(sampler.addressing, index, size);
            }
            // At the very edge of the image the filter reaches past it, through no fault.
            let from_start = self.ins().fcmp(FloatCC::GreaterThanOrEqual, position, zero);
            let to_end = self.ins().fcmp(FloatCC::LessThanOrEqual, position, extent);
            let (inside, edge) =
                (self.ins().band(from_start, to_end), self.clamp_to_edge(index, size));
            self.ins().select(inside, edge, index)
        });
        Axis { texel, blend: Some((next, share)) }
    }

    /// Brings a normalised coordinate between 0 and 1, for the modes that repeat.
    fn wrap(&mut self, addressing: Addressing, s: Value) -> Value {
        match addressing {
            Addressing::Repeat => {
                let whole = self.ins().floor(s);
                self.ins().fsub(s, whole)
            }
            Addressing::MirroredRepeat => {
                let half = self.ins().f32const(0.5);
                let periods = self.ins().fmul(s, half);
                let periods = self.ins().nearest(periods);
                let nearest_even = self.ins().fadd(periods, periods);
                let distance = self.ins().fsub(s, nearest_even);
                self.ins().fabs(distance)
            }
            _ => s,
        }
    }

    /// An `int`, or a `float` with no fraction, as a word.
    pub(super) fn index(&mut self, whole: Value) -> Value {
        let is_float = self.value_type(whole) == F32;
        let int = if is_float { self.ins().fcvt_to_sint_sat(I32, whole) } else { whole };
        self.resize(int, I64, true)
    }

    fn address(&mut self, addressing: Addressing, index: Value, size: Value) -> Value {
        match addressing {
            Addressing::None | Addressing::Clamp => index,
            Addressing::ClampToEdge | Addressing::MirroredRepeat => self.clamp_to_edge(index, size),
            // After wrapping, an index is at most one step outside.
            Addressing::Repeat => {
                let (first, last) = (self.word(0), self.plus(size, u64::MAX));
                let before = self.ins().icmp(IntCC::SignedLessThan, index, first);
                let after = self.ins().icmp(IntCC::SignedGreaterThan, index, last);
                let index = self.ins().select(after, first, index);
                self.ins().select(before, last, index)
            }
        }
    }

    fn clamp_to_edge(&mut self, index: Value, size: Value) -> Value {
        let (first, last) = (self.word(0), self.plus(size, u64::MAX));
        let raised = self.ins().smax(index, first);
        self.ins().smin(raised, last)
    }
}
