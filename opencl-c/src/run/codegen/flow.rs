//! Control flow: the loop over work-items, a kernel's blocks, and its meetings.
//!
//! A work-item runs until it returns or comes to a meeting, such as a barrier. There it saves its
//! live variables in its frame, and the next call of the generated function resumes it.

use std::collections::HashMap;
use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use cranelift_frontend::Switch;

use super::Tables;
use super::emitter::{Emitter, arguments};
use super::value::Val;
use crate::arena::Id;
use crate::ir::{self, Op, Space, Terminator, Var};
use crate::run::abi::{Context, Operand, RETURNED, Site};
use crate::run::cell::{Clock, PerSpace};
use crate::run::plan::Backing;
use crate::run::taint::splat;
use crate::run::{Use, steps};

/// The generated blocks that control passes between.
struct Graph {
    /// One for each block of the kernel.
    blocks: Vec<Block>,
    /// The steps and live values at the start of each block that has only one way in.
    inherited: Vec<Option<(Value, Vec<Val>)>>,
    /// Where a work-item goes on after each meeting.
    resumptions: Vec<Block>,
    /// Where it goes when it stops, with the steps.
    next_item: Block,
    /// The address of its entry in [`Context::stops`], if there are meetings.
    stop: Option<Value>,
    /// The steps when it starts or resumes.
    first_steps: Value,
}

impl Emitter<'_> {
    /// Generates the whole function.
    pub(super) fn kernel(mut self) -> Tables {
        let function = &self.plan.function;
        let meetings = self.plan.ops().filter(|(op, _)| op.is_meeting()).count();
        let each_item = self.block_with(&[I64, I64]);
        self.jump(each_item, &[self.steps, self.frame]);
        let params = self.enter(each_item);
        (self.steps, self.frame) = (params[0], params[1]);
        let mut graph = Graph {
            blocks: function.blocks.iter().map(|(id, _)| self.block_for(id)).collect(),
            inherited: vec![None; function.blocks.len()],
            resumptions: (0..meetings).map(|_| self.builder.create_block()).collect(),
            next_item: self.block_with(&[I64]),
            stop: None,
            first_steps: self.steps,
        };
        if meetings > 0 {
            self.dispatch(&mut graph);
        }
        self.prepare_private_memory();
        self.go_to(&mut graph, Id::new(0));
        for (id, block) in function.blocks.iter() {
            self.start_block(&mut graph, id);
            self.block(&mut graph, block);
        }
        self.advance(&graph, each_item);
        self.builder.seal_all_blocks();
        self.builder.finalize(self.target);
        self.tables
    }

    /// Sends a work-item to where it stopped, and goes on with one that has not started.
    fn dispatch(&mut self, graph: &mut Graph) {
        let stops = self.field(offset_of!(Context, stops));
        let item = self.field(offset_of!(Context, item));
        let offset = self.times(item, size_of::<u32>() as u64);
        let address = self.add(stops, offset);
        graph.stop = Some(address);
        let stop = self.load(I32, address, 0);
        let (start, returned) = (self.builder.create_block(), self.cold_block());
        let dfg = &mut self.builder.func.dfg;
        let targets = [start].into_iter().chain(graph.resumptions.iter().copied());
        let targets: Vec<_> = targets.map(|block| dfg.block_call(block, &[])).collect();
        let table = JumpTableData::new(dfg.block_call(returned, &[]), &targets);
        let table = self.builder.create_jump_table(table);
        self.ins().br_table(stop, table);
        self.enter(returned);
        self.jump(graph.next_item, &[self.steps]);
        self.enter(start);
    }

    /// Copies in the structs that are passed by value, and clears the variables whose declaration
    /// will not.
    fn prepare_private_memory(&mut self) {
        let plan = self.plan;
        let mut declared = vec![false; plan.regions.len()];
        for (op, _) in plan.ops() {
            if let Op::Declare { slot } = op {
                declared[plan.regions.of_slot(*slot).index()] = true;
            }
        }
        for id in plan.regions.filter(|region| region.used && region.space == Space::Private) {
            let region = &plan.regions[id];
            if let Backing::Argument(index) = region.backing {
                let arguments = self.field(offset_of!(Context, arguments));
                let from = self.plus(arguments, plan.arguments[index].start as u64);
                let (to, size) =
                    (self.plus(self.frame, region.frame_offset), self.word(region.size));
                self.builder.call_memcpy(self.target, to, from, size);
                self.taint_private(id, 0);
            } else if !declared[id.index()] {
                self.taint_private(id, region.taint);
            }
        }
    }

    /// Moves on to the next work-item, or returns after the last.
    fn advance(&mut self, graph: &Graph, each_item: Block) {
        let steps = self.enter(graph.next_item)[0];
        let exit = self.builder.create_block();
        let item = self.bump(offset_of!(Context, item), 1);
        let items = self.field(offset_of!(Context, items));
        let more = self.ins().icmp(IntCC::UnsignedLessThan, item, items);
        self.leave_unless(more, exit);
        for space in PerSpace::<Clock>::SPACES {
            let racers = &self.plan.racers[space];
            if !racers.is_empty() {
                self.bump(clock_field(space, offset_of!(Clock, now)), 1 << racers.shift());
            }
        }
        if graph.stop.is_none() {
            let budget = self.field(offset_of!(Context, step_budget));
            let limit = self.add(steps, budget);
            self.set_field(offset_of!(Context, step_limit), limit);
        }
        let stride = if graph.stop.is_some() { self.tables.frame.size } else { 0 };
        let again = [steps, self.plus(self.frame, stride as u64)];
        for at in [0, 8] {
            let id = self.bump(offset_of!(Context, local_id) + at, 1);
            let size = self.field(offset_of!(Context, local_size) + at);
            let within = self.ins().icmp(IntCC::UnsignedLessThan, id, size);
            let carry = self.builder.create_block();
            self.ins().brif(within, each_item, &arguments(&again), carry, &[]);
            self.enter(carry);
            let zero = self.word(0);
            self.set_field(offset_of!(Context, local_id) + at, zero);
        }
        self.bump(offset_of!(Context, local_id) + 16, 1);
        self.jump(each_item, &again);

        self.enter(exit);
        self.set_field(offset_of!(Context, steps), steps);
        self.ins().return_(&[]);
    }

    fn bump(&mut self, field: usize, amount: u64) -> Value {
        let old = self.field(field);
        let new = self.plus(old, amount);
        self.set_field(field, new);
        new
    }

    fn is_join(&self, block: Id<ir::Block>) -> bool {
        self.plan.liveness.predecessors(block).len() > 1
    }

    fn block_for(&mut self, id: Id<ir::Block>) -> Block {
        let mut types = Vec::new();
        if self.is_join(id) {
            let live = self.plan.liveness.at_start(id).iter();
            types.push(I64);
            types.extend(live.flat_map(|&var| self.part_types(var)));
        }
        self.block_with(&types)
    }

    /// The values to pass on the way to `target`.
    fn edge(&mut self, graph: &mut Graph, target: Id<ir::Block>) -> Vec<Value> {
        let live = self.plan.liveness.at_start(target);
        let vals = self.get_all(live);
        if !self.is_join(target) {
            graph.inherited[target.index()] = Some((self.steps, vals));
            return Vec::new();
        }
        let mut parts = vec![self.steps];
        for (&var, val) in live.iter().zip(vals) {
            self.take_apart(var, val, &mut parts);
        }
        parts
    }

    fn go_to(&mut self, graph: &mut Graph, target: Id<ir::Block>) {
        let values = self.edge(graph, target);
        self.jump(graph.blocks[target.index()], &values);
    }

    fn start_block(&mut self, graph: &mut Graph, id: Id<ir::Block>) {
        let live = self.plan.liveness.at_start(id);
        let params = self.enter(graph.blocks[id.index()]);
        let (steps, vals) = graph.inherited[id.index()].take().unwrap_or_else(|| {
            let mut parts = params[1..].iter().copied();
            (params[0], live.iter().map(|&var| self.put_together(var, &mut parts)).collect())
        });
        live.iter().zip(vals).for_each(|(&var, val)| self.set(var, val));
        self.mixtures = Default::default();
        let block = &self.plan.function.blocks[id];
        self.steps = self.plus(steps, steps::of_block(block));

        // In reverse postorder, every loop has an edge that leads backwards.
        let ways_in = self.plan.liveness.predecessors(id);
        if ways_in.iter().any(|from| from.index() >= id.index()) {
            let (steps, limit) = (self.steps, self.field(offset_of!(Context, step_limit)));
            let over = self.ins().icmp(IntCC::SignedGreaterThan, steps, limit);
            let (cold, next) = (self.cold_block(), self.builder.create_block());
            self.ins().brif(over, cold, &[], next, &[]);
            self.enter(cold);
            self.set_field(offset_of!(Context, steps), steps);
            self.call(Site::Exhausted(block.end.1), [None; 2]);
            self.ins().return_(&[]);
            self.enter(next);
        }
    }

    fn block(&mut self, graph: &mut Graph, block: &ir::Block) {
        for (op, location) in &block.ops {
            self.location = *location;
            match block.end.0 {
                Terminator::Jump(next) if op.is_meeting() => self.meet(graph, op, next),
                _ => self.op(op),
            }
        }
        self.location = block.end.1;
        match block.end.0 {
            Terminator::Jump(target) => self.go_to(graph, target),
            Terminator::Branch { condition, then, otherwise } => {
                let condition = self.decision(condition);
                let [yes, no] = [then, otherwise].map(|to| arguments(&self.edge(graph, to)));
                let [then, otherwise] = [then, otherwise].map(|to| graph.blocks[to.index()]);
                self.ins().brif(condition, then, &yes, otherwise, &no);
            }
            Terminator::Switch { value, ref cases, default } => {
                self.switch(graph, value, cases, default)
            }
            Terminator::Return(_) => self.stop(graph, RETURNED),
        }
    }

    fn decision(&mut self, var: Var) -> Value {
        let val = self.get(var);
        self.require_defined(val.taint, Use::Branch);
        val.bits
    }

    fn switch(
        &mut self,
        graph: &mut Graph,
        var: Var,
        cases: &[(u64, Id<ir::Block>)],
        default: Id<ir::Block>,
    ) {
        let value = self.decision(var);
        let used_bits = splat(0xFF, self.type_of(var).bytes().into());
        // A jump table passes no values, so each target gets a block that does.
        let (mut ramps, mut by_target) = (Vec::new(), HashMap::new());
        let mut ramp = |target| {
            *by_target.entry(target).or_insert_with(|| {
                let block = self.builder.create_block();
                ramps.push((block, target));
                block
            })
        };
        let mut switch = Switch::new();
        for &(case, target) in cases {
            switch.set_entry((case & used_bits).into(), ramp(target));
        }
        let default = ramp(default);
        switch.emit(&mut self.builder, value, default);
        for (block, target) in ramps {
            self.enter(block);
            self.go_to(graph, target);
        }
    }

    /// Ends the current work-item's turn.
    fn stop(&mut self, graph: &Graph, stop: u32) {
        if let Some(address) = graph.stop {
            let stop = self.constant(I32, stop.into());
            self.store(stop, address, 0);
        }
        self.jump(graph.next_item, &[self.steps]);
    }

    /// Stops at `op`, and goes on where the work-item resumes, on its way to `next`.
    fn meet(&mut self, graph: &Graph, op: &Op, next: Id<ir::Block>) {
        let number = self.tables.meetings.len();
        let site = self.add_site(Site::Call(op.clone(), self.location));
        self.tables.meetings.push(site);
        let (inputs, outputs) = op.operands();
        let operands = self.tables.frame.operands;
        let base = self.plus(self.frame, operands as u64);
        self.put_operands(&inputs, base, 0);

        let live = self.plan.liveness.at_start(next).iter().copied();
        let kept: Vec<_> = live.filter(|var| !outputs.contains(var)).collect();
        let mut parts = Vec::new();
        for &var in &kept {
            let val = self.get(var);
            self.take_apart(var, val, &mut parts);
        }
        let place = |part: usize| inputs.len() * size_of::<Operand>() + 8 * part;
        for (index, &part) in parts.iter().enumerate() {
            self.store(part, base, place(index));
        }
        self.tables.frame.size = self.tables.frame.size.max(operands + place(parts.len()));
        self.stop(graph, number as u32 + 1);

        self.enter(graph.resumptions[number]);
        self.steps = graph.first_steps;
        let base = self.plus(self.frame, operands as u64);
        for (index, part) in parts.iter_mut().enumerate() {
            *part = self.load(self.value_type(*part), base, place(index));
        }
        let mut parts = parts.into_iter();
        for var in kept {
            let val = self.put_together(var, &mut parts);
            self.set(var, val);
        }
        self.take_results(&outputs, base, 0);
    }
}

/// The offset in the [`Context`] of a field of the clock of `space`.
pub(super) fn clock_field(space: Space, field: usize) -> usize {
    offset_of!(Context, clocks) + PerSpace::<Clock>::offset_of(space) + field
}
