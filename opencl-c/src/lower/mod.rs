//! Lowers one checked function to the IR.

mod arithmetic;
mod atomic;
mod expression;
mod native;
mod place;

use rustc_hash::FxHashMap;

use place::Place;

use crate::arena::Id;
use crate::ir::{self, Block, Location, Op, Terminator, Var};
use crate::link::Linker;
use crate::source::Span;
use crate::tree::{Body, Expr, Function, Label, Local, Statement, Unit};
use crate::types::{Scalar, Type};

/// The variables that hold a value, one a lane.
type Lanes = Vec<Var>;

/// An aggregate is passed as a pointer to a copy, and returned through a pointer passed first.
pub(crate) fn lower(
    linker: &mut Linker<'_>,
    unit_index: usize,
    function: &Function,
    body: &Body,
) -> ir::Function {
    let mut lowering = Lowering {
        unit: linker.unit(unit_index),
        location: linker.location(unit_index, function.span),
        unit_index,
        linker,
        output: ir::Function { builtin: function.is_builtin, ..ir::Function::default() },
        block: None,
        labels: FxHashMap::default(),
        locals: FxHashMap::default(),
        updating: expression::Updating::default(),
        result: None,
    };
    lowering.current();
    if function.result.is_aggregate() {
        lowering.result = Some(lowering.aggregate_parameter(function.result));
    }
    for &local in &body.parameters {
        lowering.parameter(local);
    }
    lowering.statements(&body.statements);
    lowering.output
}

struct Lowering<'a, 'units> {
    linker: &'a mut Linker<'units>,
    unit: &'units Unit,
    unit_index: usize,
    output: ir::Function,
    /// Where operations go, unless control cannot get here.
    block: Option<Id<Block>>,
    /// The place in the source that operations are attributed to.
    location: Location,
    labels: FxHashMap<Label, Id<Block>>,
    locals: FxHashMap<Id<Local>, place::Home>,
    updating: expression::Updating,
    /// Where an aggregate result goes.
    result: Option<ir::Address>,
}

fn scalar_type(scalar: Scalar) -> ir::Type {
    match scalar {
        Scalar::Bool | Scalar::Char | Scalar::UChar => ir::Type::I8,
        Scalar::Short | Scalar::UShort | Scalar::Half => ir::Type::I16,
        Scalar::Int | Scalar::UInt => ir::Type::I32,
        Scalar::Long | Scalar::ULong => ir::Type::I64,
        Scalar::Float => ir::Type::F32,
        Scalar::Double => ir::Type::F64,
    }
}

/// The type of each variable that holds a `ty`, or a pointer to it if it is an aggregate.
fn lane_type(ty: Type) -> ir::Type {
    match ty {
        Type::Number(scalar, _) | Type::Atomic(scalar) => scalar_type(scalar),
        Type::Sampler => ir::Type::I32,
        Type::Event => ir::Type::I64,
        _ => ir::Type::Ptr,
    }
}

impl Lowering<'_, '_> {
    fn size(&self, ty: Type) -> u64 {
        self.unit.types.size(ty).expect("the checker refuses incomplete objects")
    }

    fn var(&mut self, ty: ir::Type) -> Var {
        self.output.vars.push(ty)
    }

    fn vars(&mut self, ty: Type) -> Lanes {
        (0..ty.lanes()).map(|_| self.var(lane_type(ty))).collect()
    }

    fn locate(&mut self, span: Span) {
        self.location = self.linker.location(self.unit_index, span);
    }

    /// Runs `inside` with its operations attributed to `span`.
    fn at<T>(&mut self, span: Span, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.location;
        self.locate(span);
        let result = inside(self);
        self.location = outer;
        result
    }

    fn new_block(&mut self) -> Id<Block> {
        self.output
            .blocks
            .push(Block { ops: Vec::new(), end: (Terminator::Return(Vec::new()), self.location) })
    }

    fn current(&mut self) -> Id<Block> {
        let block = self.block.unwrap_or_else(|| self.new_block());
        *self.block.insert(block)
    }

    fn emit(&mut self, op: Op) {
        let block = self.current();
        self.linker.count_operation();
        self.output.blocks[block].ops.push((op, self.location));
    }

    /// Emits an operation that defines one new variable.
    fn define(&mut self, ty: ir::Type, op: impl FnOnce(Var) -> Op) -> Var {
        let dst = self.var(ty);
        self.emit(op(dst));
        dst
    }

    fn constant(&mut self, ty: ir::Type, bits: u64) -> Var {
        self.define(ty, |dst| Op::Const { dst, bits })
    }

    fn end(&mut self, terminator: Terminator) {
        if let Some(block) = self.block.take() {
            self.output.blocks[block].end = (terminator, self.location);
        }
    }

    /// Goes on in `block`, which the code before falls into.
    fn enter(&mut self, block: Id<Block>) {
        self.end(Terminator::Jump(block));
        self.block = Some(block);
    }

    fn label(&mut self, label: Label) -> Id<Block> {
        let block = self.labels.get(&label).copied().unwrap_or_else(|| self.new_block());
        *self.labels.entry(label).or_insert(block)
    }

    fn aggregate_parameter(&mut self, ty: Type) -> ir::Address {
        let pointer = self.var(ir::Type::Ptr);
        self.output.params.push(pointer);
        self.private(pointer, ty)
    }

    fn parameter(&mut self, local: Id<Local>) {
        let ty = self.unit.locals[local].of.ty;
        if ty.is_aggregate() {
            let address = self.aggregate_parameter(ty);
            self.locals.insert(local, place::Home::Argument(address));
            return;
        }
        let lanes = self.vars(ty);
        self.output.params.extend(&lanes);
        if self.unit.locals[local].is_address_taken {
            let place = self.local(local);
            self.store(&place, &lanes);
        } else {
            self.locals.insert(local, place::Home::Variables(lanes));
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Evaluate(expr) => self.discard(expr),
            Statement::Declare(local, initializer) => {
                self.locate(self.unit.locals[*local].span);
                self.declare(*local, initializer.as_ref());
            }
            Statement::Label(label) => {
                let block = self.label(*label);
                self.enter(block);
            }
            Statement::Jump(label, span) => {
                self.locate(*span);
                let block = self.label(*label);
                self.end(Terminator::Jump(block));
            }
            Statement::Branch(condition, then, otherwise) => {
                let (then, otherwise) = (self.label(*then), self.label(*otherwise));
                self.branch(condition, then, otherwise);
            }
            Statement::Switch { value, cases, default } => {
                self.locate(value.span);
                let value = self.scalar(value);
                let cases = cases.iter().map(|&(bits, label)| (bits, self.label(label))).collect();
                let default = self.label(*default);
                self.end(Terminator::Switch { value, cases, default });
            }
            Statement::Return(value, span) => {
                self.locate(*span);
                self.leave(value.as_ref());
            }
        }
    }

    fn leave(&mut self, value: Option<&Expr>) {
        let lanes = match (value, self.result) {
            (Some(value), Some(result)) => {
                self.assign(&Place::Memory(result), value);
                Vec::new()
            }
            (Some(value), None) => self.value(value),
            (None, _) => Vec::new(),
        };
        self.end(Terminator::Return(lanes));
    }
}
