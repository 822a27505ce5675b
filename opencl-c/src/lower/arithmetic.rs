//! Operators and conversions on lanes. A `half` is worked on as a wider float.

use super::place::memory_space;
use super::{Lanes, Lowering, lane_type, scalar_type};
use crate::ir::{self, BinaryOp, Comparison, Number, Op, Rounding, UnaryOp, Var};
use crate::operator::Binary;
use crate::tree::Expr;
use crate::types::{Scalar, Type};

pub(super) fn number(scalar: Scalar) -> Number {
    match scalar {
        _ if scalar.is_float() => Number::Float,
        _ if scalar.is_signed() => Number::Signed,
        _ => Number::Unsigned,
    }
}

/// The type of a value's lanes. Pointers compare as unsigned integers.
pub(super) fn element(ty: Type) -> Scalar {
    match ty {
        Type::Number(scalar, _) | Type::Atomic(scalar) => scalar,
        _ => Scalar::ULong,
    }
}

/// The type that arithmetic on `scalar` is done in.
pub(super) fn working(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Half { Scalar::Float } else { scalar }
}

impl Lowering<'_, '_> {
    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Var, rhs: Var) -> Var {
        self.define(self.output.vars[lhs], |dst| Op::Binary { dst, op, lhs, rhs })
    }

    pub(super) fn compare(&mut self, op: Comparison, lhs: Var, rhs: Var, ty: ir::Type) -> Var {
        self.define(ty, |dst| Op::Compare { dst, op, lhs, rhs })
    }

    pub(super) fn against_zero(&mut self, op: Comparison, value: Var, ty: ir::Type) -> Var {
        let zero = self.constant(self.output.vars[value], 0);
        self.compare(op, value, zero, ty)
    }

    pub(super) fn select(&mut self, condition: Var, then: Var, otherwise: Var) -> Var {
        self.define(self.output.vars[then], |dst| Op::Select { dst, condition, then, otherwise })
    }

    /// A scalar or a pointer as a `bool`.
    pub(super) fn truth(&mut self, value: Var, ty: Type) -> Var {
        let value = self.convert(value, element(ty), working(element(ty)));
        self.against_zero(Comparison::Ne, value, ir::Type::I8)
    }

    /// Converts as a cast does.
    pub(super) fn convert(&mut self, src: Var, from: Scalar, to: Scalar) -> Var {
        self.convert_with(src, from, to, None, false)
    }

    pub(super) fn convert_with(
        &mut self,
        src: Var,
        from: Scalar,
        to: Scalar,
        rounding: Option<Rounding>,
        saturate: bool,
    ) -> Var {
        let is_integral = !from.is_float() && !to.is_float();
        match to {
            _ if from == to => src,
            Scalar::Bool => self.truth(src, Type::scalar(from)),
            _ if is_integral && !saturate && from.bytes() == to.bytes() => src,
            _ => {
                let usual =
                    if to.is_float() { Rounding::NearestEven } else { Rounding::TowardZero };
                let rounding = rounding.unwrap_or(usual);
                self.define(scalar_type(to), |dst| Op::Convert {
                    dst,
                    to: number(to),
                    src,
                    from: number(from),
                    rounding,
                    saturate,
                })
            }
        }
    }

    /// The same bits as another type of the same size.
    pub(super) fn reinterpret(&mut self, src: Var, ty: ir::Type) -> Var {
        if self.output.vars[src] == ty {
            src
        } else {
            self.define(ty, |dst| Op::Reinterpret { dst: vec![dst], src: vec![src] })
        }
    }

    pub(super) fn conversion(&mut self, operand: &Expr, to: Type) -> Lanes {
        if to == Type::Void {
            self.discard(operand);
            return Vec::new();
        }
        let space = |ty| self.unit.types.pointee(ty).map(|it| memory_space(it.qualifiers.space()));
        if let (Some(None), Some(Some(space))) = (space(operand.ty), space(to)) {
            let pointer = self.scalar(operand);
            return vec![self.define(ir::Type::Ptr, |dst| Op::CastToSpace { dst, pointer, space })];
        }
        self.each_lane(&[*operand], to, |this, lane| match (operand.ty, to) {
            (Type::Number(from, _), Type::Number(to, _)) => this.convert(lane[0], from, to),
            (from, Type::BOOL) => this.truth(lane[0], from),
            _ => this.reinterpret(lane[0], lane_type(to)),
        })
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Lanes {
        self.each_lane(&[*operand], operand.ty, |this, lane| {
            if element(operand.ty) == Scalar::Half {
                let sign = this.constant(ir::Type::I16, 0x8000);
                return this.binary(BinaryOp::Xor, lane[0], sign);
            }
            this.define(lane_type(operand.ty), |dst| Op::Unary { dst, op, src: lane[0] })
        })
    }

    pub(super) fn operation(
        &mut self,
        operator: Binary,
        a: &Expr,
        b: &Expr,
        result: Type,
    ) -> Lanes {
        let (left, right) = (self.value(a), self.value(b));
        left.into_iter()
            .zip(right)
            .map(|(x, y)| self.operate(operator, element(a.ty), x, y, result))
            .collect()
    }

    /// Under `-cl-denorms-are-zero`, a denormal `float` becomes a zero of its sign, as on a GPU.
    fn flushed(&mut self, value: Var, scalar: Scalar) -> Var {
        if scalar != Scalar::Float || !self.unit.denorms_are_zero || self.output.builtin {
            return value;
        }
        let bits = self.reinterpret(value, ir::Type::I32);
        let [exponent, sign] = [0x7F80_0000, 0x8000_0000].map(|mask| {
            let mask = self.constant(ir::Type::I32, mask);
            self.binary(BinaryOp::And, bits, mask)
        });
        let kept = self.select(exponent, bits, sign);
        self.reinterpret(kept, ir::Type::F32)
    }

    /// One lane of an operation on two values of type `scalar`.
    pub(super) fn operate(
        &mut self,
        operator: Binary,
        scalar: Scalar,
        a: Var,
        b: Var,
        result: Type,
    ) -> Var {
        let wide = working(scalar);
        let (a, b) = (self.flushed(a, scalar), self.flushed(b, scalar));
        let (a, b) = (self.convert(a, scalar, wide), self.convert(b, scalar, wide));
        let (less, at_most) = match number(scalar) {
            Number::Signed => (Comparison::SLt, Comparison::SLe),
            Number::Unsigned => (Comparison::ULt, Comparison::ULe),
            Number::Float => (Comparison::FLt, Comparison::FLe),
        };
        let (comparison, a, b) = match operator {
            Binary::Eq => (Comparison::Eq, a, b),
            Binary::Ne => (Comparison::Ne, a, b),
            Binary::Lt => (less, a, b),
            Binary::Gt => (less, b, a),
            Binary::Le => (at_most, a, b),
            Binary::Ge => (at_most, b, a),
            _ => {
                let value = self.binary(arithmetic(operator, scalar), a, b);
                let value = self.flushed(value, scalar);
                return self.convert(value, wide, scalar);
            }
        };
        let src = self.compare(comparison, a, b, lane_type(result));
        if result.is_vector() {
            self.define(lane_type(result), |dst| Op::Unary { dst, op: UnaryOp::Neg, src })
        } else {
            src
        }
    }
}

fn arithmetic(operator: Binary, scalar: Scalar) -> BinaryOp {
    match (operator, number(scalar)) {
        (Binary::Add, _) => BinaryOp::Add,
        (Binary::Sub, _) => BinaryOp::Sub,
        (Binary::Mul, _) => BinaryOp::Mul,
        (Binary::Div, Number::Float) => BinaryOp::FDiv,
        (Binary::Div, Number::Signed) => BinaryOp::SDiv,
        (Binary::Div, _) => BinaryOp::UDiv,
        (Binary::Rem, Number::Signed) => BinaryOp::SRem,
        (Binary::Rem, _) => BinaryOp::URem,
        (Binary::Shl, _) => BinaryOp::Shl,
        (Binary::Shr, Number::Signed) => BinaryOp::SShr,
        (Binary::Shr, _) => BinaryOp::UShr,
        (Binary::And, _) => BinaryOp::And,
        (Binary::Xor, _) => BinaryOp::Xor,
        (Binary::Or, _) => BinaryOp::Or,
        _ => unreachable!("`{}` is no arithmetic", operator.text()),
    }
}
