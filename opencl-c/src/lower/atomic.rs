//! Atomic functions and fences, of OpenCL C 1.x and of C11.

use super::arithmetic::element;
use super::{Lanes, Lowering, Place, lane_type, scalar_type};
use crate::builtin::Native;
use crate::ir::{self, Address, AtomicOp, Comparison, Op, Order, Terminator, Var};
use crate::tree::Expr;
use crate::types::Type;

impl Lowering<'_, '_> {
    pub(super) fn atomic(&mut self, native: Native, arguments: &[Expr], result: Type) -> Lanes {
        if let Native::Fence(order) = native {
            let flags = self.scalar(&arguments[0]);
            let given = self.order(&arguments[1..]);
            self.emit(Op::Fence { flags, order: order.unwrap_or(given) });
            return Vec::new();
        }
        let object = self.unit.types.pointee(arguments[0].ty).expect("it takes a pointer").ty;
        let scalar = element(object);
        let bits = scalar_type(scalar.signed());
        let at = self.pointed_at(&arguments[0]);
        let (op, count) = match native {
            Native::Atomic(AtomicOp::Load, _) => (AtomicOp::Load, 0),
            Native::Atomic(AtomicOp::CompareExchange, _) => (AtomicOp::CompareExchange, 2),
            Native::Atomic(signed, unsigned) => {
                (if scalar.is_signed() { signed } else { unsigned }, 1)
            }
            Native::AtomicFlag(_) => (AtomicOp::Exchange, 0),
            _ => {
                // `atomic_init` is a plain write, which races like any other.
                self.assign(&Place::Memory(at), &arguments[1]);
                return Vec::new();
            }
        };

        let (operands, rest) = arguments[1..].split_at(count);
        // In C11, a comparison takes its expected value by pointer and writes back what it found.
        let mut expected = None;
        let mut args = Vec::new();
        for operand in operands {
            let value = match operand.ty {
                Type::Pointer(_) => {
                    let place = Place::Memory(*expected.insert(self.pointed_at(operand)));
                    self.load(&place, object)[0]
                }
                _ => self.scalar(operand),
            };
            args.push(self.reinterpret(value, bits));
        }
        if let Native::AtomicFlag(is_set) = native {
            args.push(self.constant(bits, is_set.into()));
        }
        let order = match (object, self.order(rest), op, result) {
            (Type::Number(..), ..) => Order::Relaxed,
            (_, Order::AcquireRelease, AtomicOp::Load, _) => Order::Acquire,
            (_, Order::AcquireRelease, _, Type::Void) => Order::Release,
            (_, order, ..) => order,
        };

        let old = self.define(bits, |dst| Op::Atomic { dst, op, at, args: args.clone(), order });
        match (result, expected) {
            (Type::Void, _) => Vec::new(),
            (_, Some(expected)) => {
                vec![self.report_comparison(old, args[0], expected, lane_type(object))]
            }
            (Type::BOOL, _) => vec![self.truth(old, Type::INT)],
            _ => vec![self.reinterpret(old, lane_type(result))],
        }
    }

    /// Whether a comparison succeeded. If not, what it found goes to `expected`.
    fn report_comparison(&mut self, old: Var, wanted: Var, expected: Address, ty: ir::Type) -> Var {
        let condition = self.compare(Comparison::Eq, old, wanted, ir::Type::I8);
        let (then, otherwise) = (self.new_block(), self.new_block());
        self.end(Terminator::Branch { condition, then, otherwise });
        self.enter(otherwise);
        let found = self.reinterpret(old, ty);
        self.store(&Place::Memory(expected), &[found]);
        self.enter(then);
        condition
    }

    /// Evaluates the trailing orders and scope, and returns the first order.
    fn order(&mut self, arguments: &[Expr]) -> Order {
        for argument in arguments {
            self.discard(argument);
        }
        // These are the values of the predefined `memory_order` names.
        match arguments.first().and_then(Expr::bits) {
            Some(0) => Order::Relaxed,
            Some(2) => Order::Acquire,
            Some(3) => Order::Release,
            _ => Order::AcquireRelease,
        }
    }
}
