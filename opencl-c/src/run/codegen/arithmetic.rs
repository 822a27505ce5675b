//! Operations on numbers, and how each passes undefined bytes on.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32};
use cranelift_codegen::ir::{
    AbiParam, InstBuilder, InstructionData, Opcode, Signature, Type, Value,
};

use super::emitter::Emitter;
use super::value::{Taint, Val};
use crate::ir::{BinaryOp, Comparison, Math, UnaryOp, Var};
use crate::run::math;
use crate::run::plan::divides;
use crate::run::taint::{Cause, UNDEFINED, splat};

impl Emitter<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, src: Var) -> Val {
        let Val { bits: x, taint, .. } = self.get(src);
        let bits = match op {
            UnaryOp::Neg if self.type_of(src).is_float() => self.ins().fneg(x),
            UnaryOp::Neg => self.ins().ineg(x),
            UnaryOp::Not => self.ins().bnot(x),
            UnaryOp::LeadingZeros => self.ins().clz(x),
            UnaryOp::TrailingZeros => self.ins().ctz(x),
            UnaryOp::CountOnes => self.ins().popcnt(x),
        };
        Val::new(bits, self.mix([taint]))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Var, rhs: Var) -> Val {
        let (a, b) = (self.get(lhs), self.get(rhs));
        let bits = self.apply(op, a.bits, b.bits);
        let by_zero = if divides(op) { self.division_taint(b.bits) } else { Taint::Clean };
        let picked = match op {
            BinaryOp::And => self.picked_bytes(op, a, b).or_else(|| self.picked_bytes(op, b, a)),
            _ => self.picked_bytes(op, a, b),
        };
        let taint = picked.unwrap_or_else(|| {
            let taints = [self.unless_masked(op, a, b), self.unless_masked(op, b, a), by_zero];
            self.mix(taints)
        });
        Val::new(bits, taint)
    }

    pub(super) fn apply(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.value_type(a);
        let b = if divides(op) { self.harmless_divisor(op, a, b) } else { b };
        let ins = self.ins();
        match op {
            BinaryOp::Add if ty.is_float() => ins.fadd(a, b),
            BinaryOp::Sub if ty.is_float() => ins.fsub(a, b),
            BinaryOp::Mul if ty.is_float() => ins.fmul(a, b),
            BinaryOp::FDiv => ins.fdiv(a, b),
            BinaryOp::Add => ins.iadd(a, b),
            BinaryOp::Sub => ins.isub(a, b),
            BinaryOp::Mul => ins.imul(a, b),
            BinaryOp::SDiv => ins.sdiv(a, b),
            BinaryOp::UDiv => ins.udiv(a, b),
            BinaryOp::SRem => ins.srem(a, b),
            BinaryOp::URem => ins.urem(a, b),
            BinaryOp::SMulHigh => ins.smulhi(a, b),
            BinaryOp::UMulHigh => ins.umulhi(a, b),
            BinaryOp::SMin => ins.smin(a, b),
            BinaryOp::UMin => ins.umin(a, b),
            BinaryOp::SMax => ins.smax(a, b),
            BinaryOp::UMax => ins.umax(a, b),
            BinaryOp::And => ins.band(a, b),
            BinaryOp::Or => ins.bor(a, b),
            BinaryOp::Xor => ins.bxor(a, b),
            BinaryOp::Shl => ins.ishl(a, b),
            BinaryOp::SShr => ins.sshr(a, b),
            BinaryOp::UShr => ins.ushr(a, b),
            BinaryOp::RotateLeft => ins.rotl(a, b),
        }
    }

    /// `b`, or 1 where the processor would trap.
    fn harmless_divisor(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.value_type(b);
        let minus_one = splat(0xFF, ty.bytes().into());
        if self.known(b).is_some_and(|b| b != 0 && b != minus_one) {
            return b;
        }
        let mut traps = self.compare(IntCC::Equal, b, 0);
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
            let least = self.compare(IntCC::Equal, a, 1 << (ty.bits() - 1));
            let negates = self.compare(IntCC::Equal, b, minus_one);
            let overflows = self.ins().band(least, negates);
            traps = self.ins().bor(traps, overflows);
        }
        let one = self.constant(ty, 1);
        self.ins().select(traps, one, b)
    }

    fn division_taint(&mut self, divisor: Value) -> Taint {
        if self.known(divisor).is_some_and(|divisor| divisor != 0) {
            return Taint::Clean;
        }
        let taint = self.tables.causes.taint(Cause::Division(self.location), false);
        let (defined, undefined) = (self.word(0), self.word(splat(taint, 8)));
        Taint::Whole(self.ins().select(divisor, defined, undefined))
    }

    /// The taint of an operation that picks whole bytes out of `val` by a constant. It lets code
    /// load a word of which only some bytes were written, and use those.
    fn picked_bytes(&mut self, op: BinaryOp, val: Val, constant: Val) -> Option<Taint> {
        let (Taint::Bytes(taints), Taint::Clean) = (val.taint, constant.taint) else {
            return None;
        };
        let ty = self.value_type(val.bits);
        let constant = self.known(constant.bits)?;
        let count = constant % u64::from(ty.bits());
        let picked = match op {
            BinaryOp::And => {
                let kept = constant.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xFF });
                self.mask(taints, u64::from_le_bytes(kept))
            }
            BinaryOp::UShr if count % 8 == 0 => self.ins().ushr_imm_u(taints, count as i64),
            BinaryOp::Shl if count % 8 == 0 => {
                let shifted = self.ins().ishl_imm_u(taints, count as i64);
                self.mask(shifted, splat(0xFF, ty.bytes().into()))
            }
            _ => return None,
        };
        // The bit below `UNDEFINED` is `UNFIT`: this is no longer a plain copy.
        let undefined = self.mask(picked, splat(UNDEFINED, 8));
        let unfit = self.ins().ushr_imm_u(undefined, 1);
        Some(Taint::Bytes(self.ins().bor(picked, unfit)))
    }

    /// The taint that `val` passes on, which is none when `mask` alone settles the result. Code
    /// without branches discards values in this way, as in `inside * value` or `inside & test`.
    fn unless_masked(&mut self, op: BinaryOp, val: Val, mask: Val) -> Taint {
        let Some(taints) = val.taint.word() else {
            return Taint::Clean;
        };
        let is_mask = match op {
            _ if self.value_type(mask.bits).is_float() => false,
            // Data that was loaded is seldom a mask, and testing it all would be slow.
            BinaryOp::And | BinaryOp::Mul => {
                self.known(mask.bits).is_none_or(|bits| bits == 0)
                    && (mask.taint.word().is_none() || self.is_truth(mask.bits))
            }
            BinaryOp::Or => self.is_truth(mask.bits) && self.is_truth(val.bits),
            _ => false,
        };
        if !is_mask {
            return val.taint;
        }
        let open =
            if op == BinaryOp::Or { self.compare(IntCC::Equal, mask.bits, 0) } else { mask.bits };
        let (open, doubtful) = (self.widen(open), self.taint_word(mask.taint));
        let (passes, none) = (self.ins().bor(open, doubtful), self.word(0));
        Taint::Whole(self.ins().select(passes, taints, none))
    }

    /// Whether `value` is plainly the result of a comparison.
    fn is_truth(&self, mut value: Value) -> bool {
        loop {
            match self.definition(value) {
                Some(InstructionData::Unary {
                    opcode: Opcode::Uextend | Opcode::Sextend | Opcode::Ineg,
                    arg,
                }) => value = arg,
                other => {
                    return other
                        .is_some_and(|it| matches!(it.opcode(), Opcode::Icmp | Opcode::Fcmp));
                }
            }
        }
    }

    pub(super) fn comparison(&mut self, dst: Var, op: Comparison, lhs: Var, rhs: Var) -> Val {
        let vals = [self.get(lhs), self.get(rhs)];
        let [a, b] =
            vals.map(|val| if val.region.is_some() { self.address_of(val) } else { val.bits });
        let float = self.type_of(lhs).is_float();
        let ins = self.ins();
        let holds = match op {
            Comparison::Eq if float => ins.fcmp(FloatCC::Equal, a, b),
            Comparison::Ne if float => ins.fcmp(FloatCC::NotEqual, a, b),
            Comparison::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Comparison::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Comparison::Eq => ins.icmp(IntCC::Equal, a, b),
            Comparison::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Comparison::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Comparison::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Comparison::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Comparison::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
        };
        Val::new(self.resize(holds, self.type_of(dst), false), self.mix(vals.map(|val| val.taint)))
    }

    pub(super) fn select(&mut self, dst: Var, condition: Var, choices: [Var; 2]) -> Val {
        let condition = self.get(condition);
        let [then, otherwise] = choices.map(|var| {
            let (val, mut parts) = (self.get(var), Vec::new());
            self.take_apart(dst, val, &mut parts);
            parts
        });
        let pick = |(a, b)| self.ins().select(condition.bits, a, b);
        let parts: Vec<_> = then.into_iter().zip(otherwise).map(pick).collect();
        let mut val = self.put_together(dst, &mut parts.into_iter());
        if condition.taint.word().is_some() {
            let spoilt = Val::new(val.bits, self.mix([condition.taint]));
            val.taint = match val.taint {
                Taint::Bytes(chosen) => {
                    let spoilt = self.taint_bytes(spoilt);
                    Taint::Bytes(self.ins().select(spoilt, spoilt, chosen))
                }
                chosen => self.mix([spoilt.taint, chosen]),
            };
        }
        val
    }

    pub(super) fn math(&mut self, dst: Var, function: Math, args: &[Var]) -> Val {
        let vals = self.get_all(args);
        let [x, y, z] = [0, 1, 2].map(|index| vals.get(index).unwrap_or(&vals[0]).bits);
        let ty = self.type_of(dst);
        let bits = match function {
            Math::Ceil => self.ins().ceil(x),
            Math::Floor => self.ins().floor(x),
            Math::Trunc => self.ins().trunc(x),
            Math::Rint => self.ins().nearest(x),
            Math::Fabs => self.ins().fabs(x),
            Math::Copysign => self.ins().fcopysign(x, y),
            Math::Fma => self.ins().fma(x, y, z),
            Math::Sqrt => self.ins().sqrt(x),
            Math::Rsqrt => {
                let one =
                    if ty == F32 { self.ins().f32const(1.0) } else { self.ins().f64const(1.0) };
                let root = self.ins().sqrt(x);
                self.ins().fdiv(one, root)
            }
            Math::Fmin | Math::Fmax => {
                let (low, high) = if function == Math::Fmin { (y, x) } else { (x, y) };
                let better = self.ins().fcmp(FloatCC::LessThan, low, high);
                let missing = self.ins().fcmp(FloatCC::Unordered, x, x);
                let second = self.ins().bor(better, missing);
                self.ins().select(second, y, x)
            }
            _ => match math::single(function).filter(|_| ty == F32) {
                Some(routine) => self.call_pure(routine, &[x, y][..args.len()], F32),
                None => self.through_double(function, [x, y], ty),
            },
        };
        Val::new(bits, self.mix(vals.iter().map(|val| val.taint)))
    }

    fn through_double(&mut self, function: Math, args: [Value; 2], result: Type) -> Value {
        let args = args.map(|arg| match self.value_type(arg) {
            F64 => arg,
            F32 => self.ins().fpromote(F64, arg),
            _ => self.ins().fcvt_from_sint(F64, arg),
        });
        let value = self.call_pure(math::double(function) as *const (), &args, F64);
        match result {
            F64 => value,
            F32 => self.ins().fdemote(F32, value),
            _ => self.ins().fcvt_to_sint_sat(I32, value),
        }
    }

    /// Calls an `extern "C"` function that takes the types of `args`.
    pub(super) fn call_pure(&mut self, function: *const (), args: &[Value], result: Type) -> Value {
        let signature = self.builder.import_signature(Signature {
            params: args.iter().map(|&arg| AbiParam::new(self.value_type(arg))).collect(),
            returns: vec![AbiParam::new(result)],
            call_conv: self.target.default_call_conv,
        });
        let callee = self.word(function as u64);
        let call = self.ins().call_indirect(signature, callee, args);
        self.builder.inst_results(call)[0]
    }
}
