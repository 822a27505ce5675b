//! The state of code generation, and the small steps that all its parts take.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{
    Block, BlockArg, FuncRef, InstBuilder, InstructionData, MemFlagsData, Opcode, Type, Value,
    condcodes::IntCC,
};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};

use super::Tables;
use super::mixing::Mixtures;
use super::value::Val;
use crate::arena::Id;
use crate::ir::{self, Location, Var};
use crate::run::abi::{Context, FrameLayout};
use crate::run::plan::Plan;
use crate::run::taint::splat;

/// Checks come first, so no load or store traps. None need be aligned.
pub(super) const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// For what stays the same while generated code runs.
pub(super) const STEADY: MemFlagsData = MEMORY.with_readonly();

pub(super) struct Emitter<'a> {
    pub builder: FunctionBuilder<'a>,
    pub target: TargetFrontendConfig,
    pub gate: FuncRef,
    pub plan: &'a Plan,
    pub tables: Tables,
    /// The address of the [`Context`].
    pub context: Value,
    /// [`Context::descriptors`]
    pub descriptors: Value,
    /// The current work-item's frame.
    pub frame: Value,
    /// The count of steps so far.
    pub steps: Value,
    /// The current value of each variable.
    pub vals: Vec<Option<Val>>,
    pub mixtures: Mixtures,
    /// The source of the operation in hand.
    pub location: Location,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(
        mut builder: FunctionBuilder<'a>,
        target: TargetFrontendConfig,
        gate: FuncRef,
        plan: &'a Plan,
        cell_bytes: usize,
    ) -> Self {
        let entry = builder.create_block();
        let context = builder.append_block_param(entry, I64);
        builder.switch_to_block(entry);
        let mut field = |offset: usize| builder.ins().load(I64, MEMORY, context, offset as i32);
        let private = plan.private_bytes as usize;
        Self {
            descriptors: field(offset_of!(Context, descriptors)),
            frame: field(offset_of!(Context, frames)),
            steps: field(offset_of!(Context, steps)),
            builder,
            target,
            gate,
            plan,
            tables: Tables {
                sites: Vec::new(),
                meetings: Vec::new(),
                causes: plan.causes.clone(),
                frame: FrameLayout { operands: 2 * private, size: 2 * private },
                operands: 0,
                cell_bytes,
            },
            context,
            vals: vec![None; plan.function.vars.len()],
            mixtures: Mixtures::default(),
            location: plan.function.blocks[Id::new(0)].end.1,
        }
    }

    pub(super) fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    /// The type of a variable's bits. A pointer's are its offset.
    pub(super) fn type_of(&self, var: Var) -> Type {
        match self.plan.function.vars[var] {
            ir::Type::I8 => I8,
            ir::Type::I16 => I16,
            ir::Type::I32 => I32,
            ir::Type::I64 | ir::Type::Ptr => I64,
            ir::Type::F32 => F32,
            ir::Type::F64 => F64,
        }
    }

    pub(super) fn is_pointer(&self, var: Var) -> bool {
        self.plan.function.vars[var] == ir::Type::Ptr
    }

    pub(super) fn value_type(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    /// The low bits of `bits`, as a `ty`.
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match ty {
            F32 => self.ins().f32const(f32::from_bits(bits as u32)),
            F64 => self.ins().f64const(f64::from_bits(bits)),
            _ => self.ins().iconst(ty, (bits & splat(0xFF, ty.bytes().into())) as i64),
        }
    }

    pub(super) fn word(&mut self, bits: u64) -> Value {
        self.constant(I64, bits)
    }

    /// The instruction that made `value`.
    pub(super) fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.builder.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }

    /// The zero-extended bits of an integer that is plainly a constant.
    pub(super) fn known(&self, value: Value) -> Option<u64> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits() as u64),
            _ => None,
        }
    }

    /// The sum of two words, folded where it can be.
    pub(super) fn add(&mut self, a: Value, b: Value) -> Value {
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => self.word(a.wrapping_add(b)),
            (Some(0), None) => b,
            (None, Some(0)) => a,
            _ => self.ins().iadd(a, b),
        }
    }

    pub(super) fn plus(&mut self, a: Value, b: u64) -> Value {
        let b = self.word(b);
        self.add(a, b)
    }

    /// The product of a word and a constant, in its cheapest form.
    pub(super) fn times(&mut self, a: Value, b: u64) -> Value {
        match self.known(a) {
            Some(a) => self.word(a.wrapping_mul(b)),
            None if b == 1 => a,
            None if b.is_power_of_two() => self.ins().ishl_imm_u(a, i64::from(b.ilog2())),
            None => self.ins().imul_imm_s(a, b as i64),
        }
    }

    pub(super) fn mask(&mut self, a: Value, mask: u64) -> Value {
        let mask = self.constant(self.value_type(a), mask);
        self.ins().band(a, mask)
    }

    pub(super) fn compare(&mut self, condition: IntCC, a: Value, b: u64) -> Value {
        let b = self.constant(self.value_type(a), b);
        self.ins().icmp(condition, a, b)
    }

    /// An integer, cut or extended to `ty`.
    pub(super) fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        match self.value_type(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.ins().ireduce(ty, value),
            std::cmp::Ordering::Less if signed => self.ins().sextend(ty, value),
            std::cmp::Ordering::Less => self.ins().uextend(ty, value),
        }
    }

    /// The same bits as another type of the same size.
    pub(super) fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.value_type(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new(), value)
    }

    /// The bits of any value, zero-extended to a word.
    pub(super) fn widen(&mut self, value: Value) -> Value {
        let int = self.cast(value, self.value_type(value).as_int());
        self.resize(int, I64, false)
    }

    /// The low bits of a word, as any type.
    pub(super) fn shorten(&mut self, word: Value, ty: Type) -> Value {
        let int = self.resize(word, ty.as_int(), false);
        self.cast(int, ty)
    }

    pub(super) fn load(&mut self, ty: Type, base: Value, offset: usize) -> Value {
        self.ins().load(ty, MEMORY, base, offset as i32)
    }

    /// Loads the size of a `ty` into a word.
    pub(super) fn load_wide(&mut self, ty: Type, base: Value, offset: usize) -> Value {
        let value = self.load(ty.as_int(), base, offset);
        self.widen(value)
    }

    pub(super) fn store(&mut self, value: Value, base: Value, offset: usize) {
        self.ins().store(MEMORY, value, base, offset as i32);
    }

    /// Reads a word of the [`Context`].
    pub(super) fn field(&mut self, offset: usize) -> Value {
        self.load(I64, self.context, offset)
    }

    pub(super) fn set_field(&mut self, offset: usize, value: Value) {
        self.store(value, self.context, offset);
    }

    /// Sets `size` bytes to `byte`.
    pub(super) fn fill(&mut self, address: Value, size: u64, byte: u8) {
        if size > 128 {
            let (byte, size) = (self.constant(I8, byte.into()), self.word(size));
            return self.builder.call_memset(self.target, address, byte, size);
        }
        for (offset, ty) in pieces(size) {
            let bytes = self.constant(ty, splat(byte, 8));
            self.store(bytes, address, offset);
        }
    }

    pub(super) fn block_with(&mut self, types: &[Type]) -> Block {
        let block = self.builder.create_block();
        for &ty in types {
            self.builder.append_block_param(block, ty);
        }
        block
    }

    pub(super) fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// Goes on in `block`, and returns its parameters.
    pub(super) fn enter(&mut self, block: Block) -> Vec<Value> {
        self.builder.switch_to_block(block);
        self.builder.block_params(block).to_vec()
    }

    pub(super) fn jump(&mut self, block: Block, values: &[Value]) {
        self.ins().jump(block, &arguments(values));
    }

    /// Leaves for `exit` if `condition` is not zero, and otherwise goes on.
    pub(super) fn leave_if(&mut self, condition: Value, exit: Block) {
        let next = self.builder.create_block();
        self.ins().brif(condition, exit, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    /// Leaves for `exit` if `condition` is zero, and otherwise goes on.
    pub(super) fn leave_unless(&mut self, condition: Value, exit: Block) {
        let next = self.builder.create_block();
        self.ins().brif(condition, next, &[], exit, &[]);
        self.builder.switch_to_block(next);
    }
}

pub(super) fn arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}

/// The fewest integers that cover `size` bytes, with their offsets.
pub(super) fn pieces(size: u64) -> impl Iterator<Item = (usize, Type)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let fits = |ty: &Type| u64::from(ty.bytes()) <= size - offset as u64;
        let ty = [I64, I32, I16, I8].into_iter().find(fits)?;
        offset += ty.bytes() as usize;
        Some((offset - ty.bytes() as usize, ty))
    })
}
