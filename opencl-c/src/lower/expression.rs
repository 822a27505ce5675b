//! Expressions, and the control flow inside them.

use super::{Lanes, Lowering, Place, lane_type};
use crate::arena::Id;
use crate::ir::{self, Address, Block, Comparison, Op, Terminator, Var};
use crate::operator::Binary;
use crate::tree::{Expr, Function, Node, Update};
use crate::types::Type;

/// What the value of an [`Update`] is made of. No such value holds another update.
#[derive(Default)]
pub(super) struct Updating {
    previous: Lanes,
    operand: Lanes,
}

impl Lowering<'_, '_> {
    /// Evaluates an expression for its effects alone.
    pub(super) fn discard(&mut self, expr: &Expr) {
        if expr.ty.is_aggregate() || expr.place.is_some() {
            self.place(expr);
        } else {
            self.value(expr);
        }
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Var {
        self.value(expr)[0]
    }

    /// The lanes of anything but an aggregate. They may be a variable's own.
    pub(super) fn value(&mut self, expr: &Expr) -> Lanes {
        match (self.unit.node(expr), expr.bits()) {
            _ if self.linker.is_too_large() => self.vars(expr.ty),
            (Some(node), _) => self.at(expr.span, |this| this.node(node, expr)),
            (None, bits) => vec![self.constant(lane_type(expr.ty), bits.unwrap_or_default())],
        }
    }

    fn node(&mut self, node: &Node, expr: &Expr) -> Lanes {
        match node {
            Node::Read(place) => self.read(place),
            Node::Local(_)
            | Node::Global(_)
            | Node::Temporary(..)
            | Node::Dereference(_)
            | Node::Field(..)
            | Node::Swizzle(..) => self.read(expr),
            Node::Address(place, bound) => vec![self.address_of(place, *bound)],
            Node::Convert(operand) => self.conversion(operand, expr.ty),
            Node::Vector(parts) => parts.iter().flat_map(|part| self.value(part)).collect(),
            Node::Negate(operand) => self.unary(ir::UnaryOp::Neg, operand),
            Node::Complement(operand) => self.unary(ir::UnaryOp::Not, operand),
            Node::Binary(operator, a, b) => self.operation(*operator, a, b, expr.ty),
            Node::Offset(base, index, stride) => vec![self.offset(base, index, *stride)],
            Node::Conditional(parts) => self.conditional(parts),
            Node::Comma(first, second) => {
                self.discard(first);
                self.value(second)
            }
            Node::Assign(place, value) => {
                let place = self.place(place);
                self.assign(&place, value)
            }
            Node::Update(update) => self.update(update),
            Node::Previous => self.updating.previous.clone(),
            Node::Operand => self.updating.operand.clone(),
            Node::Call(function, arguments) => self.call(*function, arguments, None, expr),
            Node::CallEach(function, arguments) => self.call_each(*function, arguments, expr),
            Node::Native(native, arguments) => self.native(*native, arguments, expr.ty),
            Node::Block(statements, value) => {
                self.statements(statements);
                value.as_ref().map(|value| self.value(value)).unwrap_or_default()
            }
        }
    }

    /// Where the value of an expression is that gives an aggregate.
    pub(super) fn aggregate(&mut self, node: &Node, expr: &Expr) -> Address {
        match node {
            Node::Read(place) => self.memory(place),
            Node::Comma(first, second) => {
                self.discard(first);
                self.memory(second)
            }
            Node::Block(statements, Some(value)) => {
                self.statements(statements);
                self.memory(value)
            }
            // The result is the value assigned. Reading the target back would be another access.
            Node::Assign(place, value) => {
                let (to, from) = (self.memory(place), self.memory(value));
                self.emit(Op::CopyBytes { to, from, size: self.size(expr.ty) });
                from
            }
            Node::Conditional(parts) => {
                let result = self.temporary(expr.ty);
                self.either(parts, &Place::Memory(result));
                result
            }
            Node::Call(function, arguments) => {
                let result = self.temporary(expr.ty);
                self.call(*function, arguments, Some(result.pointer), expr);
                result
            }
            _ => unreachable!("no other node gives an aggregate"),
        }
    }

    fn read(&mut self, expr: &Expr) -> Lanes {
        let place = self.place(expr);
        self.load(&place, expr.ty)
    }

    fn address_of(&mut self, place: &Expr, bound: Option<u64>) -> Var {
        let base = self.memory(place).pointer;
        bound.map_or(base, |size| self.define(ir::Type::Ptr, |dst| Op::Narrow { dst, base, size }))
    }

    fn offset(&mut self, base: &Expr, index: &Expr, stride: i64) -> Var {
        let (base, index) = (self.scalar(base), self.scalar(index));
        self.define(ir::Type::Ptr, |dst| Op::Offset { dst, base, index, stride })
    }

    fn update(&mut self, Update { place, operand, value, is_postfix }: &Update) -> Lanes {
        let operand = operand.map(|operand| self.value(&operand)).unwrap_or_default();
        let target = self.place(place);
        let mut previous = self.load(&target, place.ty);
        if *is_postfix {
            previous = self.snapshot(&previous);
        }
        self.updating = Updating { previous, operand };
        let new = self.assign(&target, value);
        if *is_postfix { std::mem::take(&mut self.updating.previous) } else { new }
    }

    fn conditional(&mut self, parts: &[Expr; 3]) -> Lanes {
        let [condition, yes, no] = parts;
        if !condition.ty.is_vector() && !self.output.builtin {
            let result = self.vars(yes.ty);
            self.either(parts, &Place::Variables(result.iter().copied().map(Some).collect()));
            return result;
        }
        let mut tests = self.value(condition);
        for test in &mut tests {
            *test = match condition.ty.is_vector() {
                true => self.against_zero(Comparison::SLt, *test, ir::Type::I8),
                false => self.truth(*test, condition.ty),
            };
        }
        let choices = self.value(yes).into_iter().zip(self.value(no));
        choices
            .zip(tests.iter().cycle())
            .map(|((yes, no), &test)| self.select(test, yes, no))
            .collect()
    }

    /// Evaluates one side of `?:` into `result`.
    fn either(&mut self, [condition, yes, no]: &[Expr; 3], result: &Place) {
        let (then, otherwise, end) = (self.new_block(), self.new_block(), self.new_block());
        self.branch(condition, then, otherwise);
        for (block, value) in [(then, yes), (otherwise, no)] {
            self.enter(block);
            self.assign(result, value);
            self.end(Terminator::Jump(end));
        }
        self.enter(end);
    }

    /// Ends the block with a branch, or with several for `&&`, `||` and `?:`.
    pub(super) fn branch(&mut self, condition: &Expr, then: Id<Block>, otherwise: Id<Block>) {
        let is_integer = condition.ty.is_integer();
        let decided = |side: &Expr| {
            side.bits().filter(|_| is_integer).map(|bits| if bits == 0 { otherwise } else { then })
        };
        self.at(condition.span, |this| match this.unit.node(condition) {
            None if let Some(target) = decided(condition) => this.end(Terminator::Jump(target)),
            Some(Node::Binary(Binary::Ne, a, b)) if b.bits() == Some(0) => {
                this.branch(a, then, otherwise)
            }
            Some(Node::Binary(Binary::Eq, a, b)) if b.bits() == Some(0) => {
                this.branch(a, otherwise, then)
            }
            Some(Node::Conditional(parts)) => {
                let [first, sides @ ..] = &**parts;
                let blocks = sides.map(|side| decided(&side).unwrap_or_else(|| this.new_block()));
                this.branch(first, blocks[0], blocks[1]);
                for (side, block) in
                    sides.iter().zip(blocks).filter(|(side, _)| decided(side).is_none())
                {
                    this.enter(block);
                    this.branch(side, then, otherwise);
                }
            }
            _ => {
                let value = this.scalar(condition);
                let condition = if is_integer { value } else { this.truth(value, condition.ty) };
                this.end(Terminator::Branch { condition, then, otherwise });
            }
        });
    }

    fn call(
        &mut self,
        function: Id<Function>,
        arguments: &[Expr],
        result: Option<Var>,
        call: &Expr,
    ) -> Lanes {
        let mut args = Vec::from_iter(result);
        for argument in arguments {
            if argument.ty.is_aggregate() {
                let copy = self.temporary(argument.ty);
                self.assign(&Place::Memory(copy), argument);
                args.push(copy.pointer);
            } else {
                args.extend(self.value(argument));
            }
        }
        let function = self.linker.callee(self.unit_index, function, call.span);
        let dst = self.vars(if result.is_some() { Type::Void } else { call.ty });
        self.emit(Op::Call { dst: dst.clone(), function, args });
        dst
    }

    fn call_each(&mut self, function: Id<Function>, arguments: &[Expr], call: &Expr) -> Lanes {
        let function = self.linker.callee(self.unit_index, function, call.span);
        self.each_lane(arguments, call.ty, |this, args| {
            this.define(lane_type(call.ty), |dst| Op::Call { dst: vec![dst], function, args })
        })
    }

    /// Applies `each` to the arguments lane by lane. A scalar argument serves every lane.
    pub(super) fn each_lane(
        &mut self,
        arguments: &[Expr],
        result: Type,
        mut each: impl FnMut(&mut Self, Vec<Var>) -> Var,
    ) -> Lanes {
        let values: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
        let across = |lane: usize| values.iter().map(|lanes| lanes[lane % lanes.len()]).collect();
        (0..result.lanes().into()).map(|lane| each(self, across(lane))).collect()
    }
}
