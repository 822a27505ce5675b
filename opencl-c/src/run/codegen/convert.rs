//! Conversions between number types, by value and by bits.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::emitter::Emitter;
use super::value::{Taint, Val};
use crate::ir::{Number, Rounding, Var};
use crate::run::rounding;
use crate::run::taint::splat;

impl Emitter<'_> {
    pub(super) fn convert(
        &mut self,
        src: Var,
        from: Number,
        (ty, to): (Type, Number),
        rounding: Rounding,
        saturate: bool,
    ) -> Val {
        let val = self.get(src);
        let is_half = from == Number::Float && self.type_of(src) == I16;
        let x = if is_half { self.half_to_single(val.bits) } else { val.bits };
        let bits = match (from, to) {
            (_, Number::Float) => self.make_float(x, from, ty, rounding),
            (Number::Float, _) => self.float_to_integer(x, ty, to, rounding),
            _ if saturate => self.saturate(x, from, ty, to),
            _ => {
                let bits = self.resize(x, ty, from == Number::Signed);
                return Val::new(bits, self.resized_taint(val, ty.bytes().into()));
            }
        };
        Val::new(bits, self.mix([val.taint]))
    }

    pub(super) fn resized_taint(&mut self, val: Val, size: u64) -> Taint {
        let (word, exact) = match val.taint {
            Taint::Clean | Taint::Whole(_) => return val.taint,
            Taint::Bytes(word) => (word, self.value_type(val.bits).bytes().into()),
            Taint::Extended(word, exact) => (word, exact),
        };
        match size.cmp(&exact) {
            std::cmp::Ordering::Less => Taint::Bytes(self.mask(word, splat(0xFF, size))),
            std::cmp::Ordering::Equal => Taint::Bytes(word),
            std::cmp::Ordering::Greater => Taint::Extended(word, exact),
        }
    }

    pub(super) fn saturate(&mut self, mut x: Value, from: Number, ty: Type, to: Number) -> Value {
        let own = self.value_type(x);
        let range = |ty: Type, number| match number {
            Number::Signed => (-1_i128 << (ty.bits() - 1), (1_i128 << (ty.bits() - 1)) - 1),
            _ => (0, (1_i128 << ty.bits()) - 1),
        };
        let ((own_least, own_most), (least, most)) = (range(own, from), range(ty, to));
        if own_least < least {
            let least = self.constant(own, least as u64);
            x = self.ins().smax(x, least);
        }
        if own_most > most {
            let most = self.constant(own, most as u64);
            x = match from {
                Number::Signed => self.ins().smin(x, most),
                _ => self.ins().umin(x, most),
            };
        }
        self.resize(x, ty, from == Number::Signed)
    }

    pub(super) fn float_to_integer(
        &mut self,
        x: Value,
        ty: Type,
        to: Number,
        rounding: Rounding,
    ) -> Value {
        let x = match rounding {
            Rounding::TowardZero => x,
            Rounding::NearestEven => self.ins().nearest(x),
            Rounding::Up => self.ins().ceil(x),
            Rounding::Down => self.ins().floor(x),
        };
        if to == Number::Unsigned && ty.bits() >= 32 {
            return self.ins().fcvt_to_uint_sat(ty, x);
        }
        let whole = self.ins().fcvt_to_sint_sat(if ty == I64 { I64 } else { I32 }, x);
        self.saturate(whole, Number::Signed, ty, to)
    }

    pub(super) fn make_float(
        &mut self,
        x: Value,
        from: Number,
        ty: Type,
        rounding: Rounding,
    ) -> Value {
        let own = self.value_type(x);
        let exact = own.bits() < ty.bits() || own == ty;
        let native = ty != I16 && (exact || rounding == Rounding::NearestEven);
        let x = match from {
            Number::Float if native && own == ty => return x,
            Number::Float if native && ty == F32 => return self.ins().fdemote(F32, x),
            Number::Float if own == F32 => self.ins().fpromote(F64, x),
            Number::Float => x,
            _ => self.resize(x, I64, from == Number::Signed),
        };
        match from {
            Number::Float if native => x,
            Number::Unsigned if native && own == I64 => self.ins().fcvt_from_uint(ty, x),
            _ if native => self.ins().fcvt_from_sint(ty, x),
            _ => {
                let x = self.cast(x, I64);
                let routine = rounding::routine(from);
                let [bits, rounding] =
                    [ty.bits().into(), rounding as u64].map(|word| self.word(word));
                let result = self.call_pure(routine as *const (), &[x, bits, rounding], I64);
                self.shorten(result, ty)
            }
        }
    }

    pub(super) fn half_to_single(&mut self, half: Value) -> Value {
        let half = self.ins().uextend(I32, half);
        let magnitude = self.mask(half, 0x7FFF);
        // With its fields in a float's places, the number is too small by the difference of the
        // biases. That holds for subnormals too.
        let placed = self.ins().ishl_imm_u(magnitude, 13);
        let (small, scale) = (self.cast(placed, F32), self.ins().f32const(2.0_f32.powi(127 - 15)));
        let finite = self.ins().fmul(small, scale);
        let finite = self.cast(finite, I32);
        let special = self.ins().bor_imm_u(placed, 0x7F80_0000);
        let is_finite = self.compare(IntCC::UnsignedLessThan, magnitude, 0x7C00);
        let unsigned = self.ins().select(is_finite, finite, special);
        let sign = self.mask(half, 0x8000);
        let sign = self.ins().ishl_imm_u(sign, 16);
        let bits = self.ins().bor(unsigned, sign);
        self.cast(bits, F32)
    }

    pub(super) fn reinterpret(&mut self, dst: &[Var], src: &[Var]) {
        let vals: Vec<_> = src.iter().map(|&var| self.packed(var)).collect();
        let (from, to) = (self.type_of(src[0]), self.type_of(dst[0]));
        if from.bits() == to.bits() {
            for (&var, val) in dst.iter().zip(vals) {
                let bits = self.cast(val.bits, to);
                self.set_unpacked(var, Val::new(bits, val.taint));
            }
            return;
        }
        let bits: Vec<_> = vals.iter().map(|val| self.widen(val.bits)).collect();
        let bits = self.regroup(&bits, from, to);
        let taints = vals.iter().any(|val| val.taint.word().is_some()).then(|| {
            let taints: Vec<_> = vals.iter().map(|&val| self.taint_bytes(val)).collect();
            self.regroup(&taints, from, to)
        });
        for (lane, (&var, word)) in dst.iter().zip(bits).enumerate() {
            let taint = taints.as_ref().map_or(Taint::Clean, |taints| Taint::Bytes(taints[lane]));
            let bits = self.shorten(word, to);
            self.set_unpacked(var, Val::new(bits, taint));
        }
    }

    /// Splits or joins words that each hold a `from`, into words that each hold a `to`.
    fn regroup(&mut self, words: &[Value], from: Type, to: Type) -> Vec<Value> {
        let mut lanes = Vec::new();
        if from.bits() > to.bits() {
            for &word in words {
                for shift in (0..from.bits()).step_by(to.bits() as usize) {
                    let shifted = self.ins().ushr_imm_u(word, i64::from(shift));
                    lanes.push(self.mask(shifted, splat(0xFF, to.bytes().into())));
                }
            }
        } else {
            for group in words.chunks((to.bits() / from.bits()) as usize) {
                lanes.extend(group.iter().rev().copied().reduce(|high, low| {
                    let high = self.ins().ishl_imm_u(high, i64::from(from.bits()));
                    self.ins().bor(high, low)
                }));
            }
        }
        lanes
    }
}
