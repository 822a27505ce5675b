//! Calls from generated code to the machine.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::emitter::Emitter;
use super::value::{Taint, Val};
use crate::ir::{Op, Var};
use crate::run::Use;
use crate::run::abi::{Context, Operand, Site};

impl Emitter<'_> {
    pub(super) fn add_site(&mut self, site: Site) -> usize {
        self.tables.sites.push(site);
        self.tables.sites.len() - 1
    }

    /// Calls the machine with the two words that `site` describes.
    pub(super) fn call(&mut self, site: Site, words: [Option<Value>; 2]) {
        let number = self.add_site(site);
        let number = self.word(number as u64);
        let [first, second] = words.map(|word| word.unwrap_or_else(|| self.word(0)));
        let (gate, context) = (self.gate, self.context);
        self.ins().call(gate, &[context, number, first, second]);
    }

    /// Reports a value that is put to `usage` while undefined.
    pub(super) fn require_defined(&mut self, taint: Taint, usage: Use) {
        let Some(word) = taint.word() else { return };
        let (cold, next) = (self.cold_block(), self.builder.create_block());
        self.ins().brif(word, cold, &[], next, &[]);
        self.enter(cold);
        self.call(Site::Undefined(usage, self.location), [None, Some(word)]);
        self.jump(next, &[]);
        self.enter(next);
    }

    /// Leaves all of `op` to the machine.
    pub(super) fn delegate(&mut self, op: &Op) {
        let (inputs, outputs) = op.operands();
        self.tables.operands = self.tables.operands.max(inputs.len().max(outputs.len()));
        let operands = self.field(offset_of!(Context, operands));
        self.put_operands(&inputs, operands, 0);
        self.call(Site::Call(op.clone(), self.location), [None; 2]);
        self.take_results(&outputs, operands, 0);
    }

    /// Writes an [`Operand`] for each of `vars`, from `base + offset` on.
    pub(super) fn put_operands(&mut self, vars: &[Var], base: Value, offset: usize) {
        for (&var, at) in vars.iter().zip((offset..).step_by(size_of::<Operand>())) {
            let val = self.get(var);
            let (bits, taints) = (self.widen(val.bits), self.taint_bytes(val));
            self.store(bits, base, at + offset_of!(Operand, bits));
            self.store(taints, base, at + offset_of!(Operand, taints));
            if self.is_pointer(var) {
                self.put_region(val, base, at);
                self.put_bounds(val, base, at);
            }
        }
    }

    pub(super) fn put_region(&mut self, pointer: Val, base: Value, operand: usize) {
        let region = self.region_of(pointer);
        self.store(region, base, operand + offset_of!(Operand, region));
    }

    pub(super) fn put_bounds(&mut self, pointer: Val, base: Value, operand: usize) {
        let [low, high] = self.bounds_of(pointer);
        self.store(low, base, operand + offset_of!(Operand, bounds));
        self.store(high, base, operand + offset_of!(Operand, bounds) + size_of::<i64>());
    }

    /// Assigns each of `vars` its [`Operand`], from `base + offset` on.
    pub(super) fn take_results(&mut self, vars: &[Var], base: Value, offset: usize) {
        for (&var, at) in vars.iter().zip((offset..).step_by(size_of::<Operand>())) {
            let bits = self.load(I64, base, at + offset_of!(Operand, bits));
            let bits = self.shorten(bits, self.type_of(var));
            let taints = self.load_wide(self.type_of(var), base, at + offset_of!(Operand, taints));
            self.set(var, Val::new(bits, Taint::Bytes(taints)));
        }
    }
}
