//! Makes one function of a kernel by inlining every call.

use std::collections::HashMap;

use super::simplify::has_effect;
use crate::arena::Id;
use crate::ir::{Block, Function, Location, Module, Op, Terminator, Var};
use crate::run::{LaunchError, limits};

/// A call whose callee has yet to be copied.
struct Call {
    callee: Id<Function>,
    args: Vec<Var>,
    /// The block that leads into the callee.
    from: Id<Block>,
    /// The variables that get the result and the block that follows, unless this is the kernel.
    back: Option<(Vec<Var>, Id<Block>)>,
    location: Location,
}

struct Inliner<'m> {
    module: &'m Module,
    flat: Function,
    pending: Vec<Call>,
    /// Where each function's slots start. With no recursion, all calls of it can share them.
    first_slots: HashMap<Id<Function>, usize>,
}

/// `kernel` with no calls left. Nothing jumps to its first block, and a meeting ends its block.
pub(super) fn flatten(module: &Module, kernel: Id<Function>) -> Result<Function, LaunchError> {
    let mut inliner = Inliner {
        module,
        flat: Function::default(),
        pending: Vec::new(),
        first_slots: HashMap::new(),
    };
    let source = &module.functions[kernel];
    let location = source.blocks[Id::new(0)].end.1;
    let params = source.params.iter();
    let args: Vec<_> = params.map(|&param| inliner.flat.vars.push(source.vars[param])).collect();
    inliner.flat.params.clone_from(&args);
    let from = inliner.new_block(location);
    inliner.pending.push(Call { callee: kernel, args, from, back: None, location });

    let mut size = 0;
    while let Some(call) = inliner.pending.pop() {
        size += work_of(&module.functions[call.callee]);
        if size > limits::OPERATIONS {
            return Err(LaunchError::TooLarge(format!(
                "with its calls inlined it has more than {} operations",
                limits::OPERATIONS
            )));
        }
        inliner.expand(&call);
    }
    Ok(inliner.flat)
}

/// The work of compiling a function, in the units of [`limits::OPERATIONS`].
fn work_of(function: &Function) -> usize {
    let ops = function.blocks.iter().flat_map(|(_, block)| &block.ops);
    function.blocks.len() + ops.map(|(op, _)| if has_effect(op) { 20 } else { 1 }).sum::<usize>()
}

impl Inliner<'_> {
    fn new_block(&mut self, location: Location) -> Id<Block> {
        let end = (Terminator::Return(Vec::new()), location);
        self.flat.blocks.push(Block { ops: Vec::new(), end })
    }

    fn expand(&mut self, call: &Call) {
        let callee = &self.module.functions[call.callee];
        let vars = self.bind(call);
        let var = |var: Var| vars[var.index()];
        let first_slot = *self.first_slots.entry(call.callee).or_insert_with(|| {
            let first = self.flat.slots.len();
            for (_, slot) in callee.slots.iter() {
                self.flat.slots.push(slot.clone());
            }
            first
        });
        let first_block = self.flat.blocks.len();
        let block = |block: Id<Block>| Id::new(first_block + block.index());
        for _ in 0..callee.blocks.len() {
            self.new_block(call.location);
        }
        self.flat.blocks[call.from].end = (Terminator::Jump(Id::new(first_block)), call.location);
        let locate = |own: Location| if callee.builtin { call.location } else { own };

        for (id, source) in callee.blocks.iter() {
            let mut current = block(id);
            for (op, location) in &source.ops {
                let mut op = op.clone();
                op.rename(var);
                if let Op::SlotAddress { slot, .. } | Op::Declare { slot } = &mut op {
                    *slot = Id::new(first_slot + slot.index());
                }
                current = self.append(current, op, locate(*location));
            }
            let location = locate(source.end.1);
            let end = match (source.end.0.renamed(var, block), &call.back) {
                (Terminator::Return(lanes), Some((results, next))) => {
                    self.give_back(current, &lanes, results, location);
                    Terminator::Jump(*next)
                }
                (end, _) => end,
            };
            self.flat.blocks[current].end = (end, location);
        }
    }

    /// The flat variable for each of the callee's. A parameter that the callee never assigns is
    /// the argument itself, which lets constants through.
    fn bind(&mut self, call: &Call) -> Vec<Var> {
        let callee = &self.module.functions[call.callee];
        let types = callee.vars.iter();
        let mut vars: Vec<_> = types.map(|(_, ty)| self.flat.vars.push(*ty)).collect();
        let mut assigned = vec![false; vars.len()];
        for (op, _) in callee.blocks.iter().flat_map(|(_, block)| &block.ops) {
            for var in op.operands().1 {
                assigned[var.index()] = true;
            }
        }
        let results = call.back.as_ref().map_or(&[][..], |back| &back.0);
        for (param, &src) in callee.params.iter().zip(&call.args) {
            if assigned[param.index()] || results.contains(&src) {
                let copy = Op::Copy { dst: vars[param.index()], src };
                self.flat.blocks[call.from].ops.push((copy, call.location));
            } else {
                vars[param.index()] = src;
            }
        }
        vars
    }

    /// Adds `op` to `block`, and returns the block where the next one goes.
    fn append(&mut self, block: Id<Block>, op: Op, location: Location) -> Id<Block> {
        if let Op::Call { dst, function, args } = op {
            let next = self.new_block(location);
            let back = Some((dst, next));
            self.pending.push(Call { callee: function, args, from: block, back, location });
            return next;
        }
        let meets = op.is_meeting();
        self.flat.blocks[block].ops.push((op, location));
        if !meets {
            return block;
        }
        let next = self.new_block(location);
        self.flat.blocks[block].end = (Terminator::Jump(next), location);
        next
    }

    fn give_back(&mut self, block: Id<Block>, lanes: &[Var], results: &[Var], location: Location) {
        for (lane, &dst) in results.iter().enumerate() {
            let op = match lanes.get(lane) {
                Some(&src) => Op::Copy { dst, src },
                None => Op::Undefined { dst, name: "return value".into() },
            };
            self.flat.blocks[block].ops.push((op, location));
        }
    }
}
