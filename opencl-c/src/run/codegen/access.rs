//! Loads, stores and atomic operations.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::emitter::{Emitter, pieces};
use super::guard::{Guard, Spot};
use super::value::{Taint, Val};
use crate::ir::{Address, AtomicOp, Order, Space, Var};
use crate::run::abi::{Action, Context};
use crate::run::memory::DEFINED;
use crate::run::plan::RegionId;
use crate::run::steps;
use crate::run::taint::splat;

impl Emitter<'_> {
    pub(super) fn load_lanes(&mut self, dst: &[Var], from: &Address) {
        let types: Vec<_> = dst.iter().map(|&var| self.type_of(var)).collect();
        let pointer = self.get(from.pointer);
        for (&var, val) in dst.iter().zip(self.read(from, pointer, &types)) {
            self.set_unpacked(var, val);
        }
    }

    pub(super) fn store_lanes(&mut self, to: &Address, src: &[Var]) {
        let vals: Vec<_> = src.iter().map(|&var| self.packed(var)).collect();
        let pointer = self.get(to.pointer);
        self.write(to, pointer, &vals, false);
    }

    pub(super) fn copy_bytes(&mut self, to: &Address, from: &Address, size: u64) {
        let types: Vec<_> = pieces(size).map(|(_, ty)| ty).collect();
        let (source, destination) = (self.get(from.pointer), self.get(to.pointer));
        let vals = self.read(from, source, &types);
        self.write(to, destination, &vals, true);
    }

    pub(super) fn zero_bytes(&mut self, to: &Address, size: u64) {
        let zero = |(_, ty)| Val::new(self.constant(ty, 0), Taint::Clean);
        let vals: Vec<_> = pieces(size).map(zero).collect();
        let pointer = self.get(to.pointer);
        self.write(to, pointer, &vals, false);
    }

    pub(super) fn declare(&mut self, id: RegionId) {
        let region = &self.plan.regions[id];
        if region.used && region.space == Space::Private {
            self.taint_private(id, region.taint);
        }
    }

    /// Gives every byte of a private region the same taint.
    pub(super) fn taint_private(&mut self, id: RegionId, taint: u8) {
        let region = &self.plan.regions[id];
        let taints = self.plus(self.frame, self.plan.private_bytes + region.frame_offset);
        self.fill(taints, region.size, taint);
        self.steps = self.plus(self.steps, steps::of_bytes(region.size));
    }

    /// Reads consecutive values. If the machine is called, they come from the context instead.
    pub(super) fn read(&mut self, from: &Address, pointer: Val, types: &[Type]) -> Vec<Val> {
        let size = types.iter().map(|ty| u64::from(ty.bytes())).sum();
        let mut guard = self.guard(from, pointer, size);
        let as_states = guard.space == Some(Space::Global);
        let action = Action::Load { as_states };
        let spot = self.reach(&mut guard, action);
        let states = spot.map(|spot| spot.states.unwrap_or(spot.data));
        let direct = spot.zip(states).map(|(spot, states)| vec![spot.data, states]);
        let places = self.rejoin(guard.cold, direct, &[I64, I64], |this| {
            this.call_machine(&guard, action);
            let scratch = [offset_of!(Context, data), offset_of!(Context, taints)];
            scratch.map(|field| this.plus(this.context, field as u64)).into()
        });

        let unwritten = (as_states && !guard.constant).then(|| self.unwritten_taint(&guard));
        let mut offset = 0;
        let mut lane = |&ty: &Type| {
            let bits = self.load(ty, places[0], offset);
            let mut taint = Taint::Clean;
            if !guard.constant {
                let mut word = self.load_wide(ty, places[1], offset);
                if let Some(unwritten) = unwritten {
                    let defined = self.word(splat(DEFINED, ty.bytes().into()));
                    let undefined = self.ins().band_not(defined, word);
                    word = self.ins().imul(undefined, unwritten);
                }
                taint = Taint::Bytes(word);
            }
            offset += ty.bytes() as usize;
            Val::new(bits, taint)
        };
        types.iter().map(&mut lane).collect()
    }

    /// Writes consecutive values. If it `carries` them, undefined ones are no fault.
    pub(super) fn write(&mut self, to: &Address, pointer: Val, vals: &[Val], carries: bool) {
        let size = vals.iter().map(|val| u64::from(self.value_type(val.bits).bytes())).sum();
        let defined = vals.iter().all(|val| val.taint.word().is_none());
        let action = Action::Store { defined, carries };
        let mut guard = self.guard(to, pointer, size);
        let global = guard.space == Some(Space::Global);
        if global {
            self.leave_if_undefined(&mut guard, vals.iter().map(|val| val.taint));
        }
        let spot = self.reach(&mut guard, action);
        if let Some(Spot { data, states: Some(states) }) = spot {
            self.put_lanes(vals, data, (!global && !defined).then_some(states));
            if global || defined {
                self.fill(states, size, if global { DEFINED } else { 0 });
            }
        }
        self.rejoin(guard.cold, spot.map(|_| Vec::new()), &[], |this| {
            let data = this.plus(this.context, offset_of!(Context, data) as u64);
            let taints = this.plus(this.context, offset_of!(Context, taints) as u64);
            this.put_lanes(vals, data, (!defined).then_some(taints));
            this.call_machine(&guard, action);
            Vec::new()
        });
    }

    fn put_lanes(&mut self, vals: &[Val], data: Value, taints: Option<Value>) {
        let mut offset = 0;
        for &val in vals {
            let ty = self.value_type(val.bits);
            self.store(val.bits, data, offset);
            if let Some(taints) = taints {
                let word = self.taint_bytes(val);
                let bytes = self.shorten(word, ty.as_int());
                self.store(bytes, taints, offset);
            }
            offset += ty.bytes() as usize;
        }
    }

    pub(super) fn atomic(
        &mut self,
        dst: Var,
        op: AtomicOp,
        at: &Address,
        args: &[Var],
        order: Order,
    ) -> Val {
        let ty = self.type_of(dst);
        let args = self.get_all(args);
        let action = Action::Atomic(op, order);
        let pointer = self.get(at.pointer);
        let mut guard = self.guard(at, pointer, ty.bytes().into());
        if self.plan.synchronises || guard.constant {
            guard.space = None;
        }
        let operands = Val::new(self.constant(ty, 0), self.mix(args.iter().map(|arg| arg.taint)));
        self.leave_if_undefined(&mut guard, [operands.taint]);
        let direct = self.reach(&mut guard, action).and_then(|spot| {
            let defined = if guard.space == Some(Space::Global) { DEFINED } else { 0 };
            let states = self.load(ty, spot.states?, 0);
            let undefined = self.compare(IntCC::NotEqual, states, splat(defined, 8));
            self.refer_if(&mut guard, undefined);
            Some(vec![spot.data, self.word(0)])
        });
        let joined = self.rejoin(guard.cold, direct, &[I64, I64], |this| {
            let taints = this.taint_bytes(operands);
            this.set_field(offset_of!(Context, taints), taints);
            this.call_machine(&guard, action);
            let old_taints = this.load_wide(ty, this.context, offset_of!(Context, taints));
            vec![this.field(offset_of!(Context, atomic_address)), old_taints]
        });

        let old = self.load(ty, joined[0], 0);
        let new = match op {
            AtomicOp::Load => None,
            AtomicOp::Exchange => Some(args[0].bits),
            AtomicOp::Update(op) => Some(self.apply(op, old, args[0].bits)),
            AtomicOp::CompareExchange => {
                let expected = self.ins().icmp(IntCC::Equal, old, args[0].bits);
                Some(self.ins().select(expected, args[1].bits, old))
            }
        };
        if let Some(new) = new {
            self.store(new, joined[0], 0);
        }
        Val::new(old, Taint::Bytes(joined[1]))
    }

    fn leave_if_undefined(&mut self, guard: &mut Guard, taints: impl IntoIterator<Item = Taint>) {
        let words = taints.into_iter().filter_map(Taint::word);
        if let Some(any) = words.reduce(|a, b| self.ins().bor(a, b)) {
            self.refer_if(guard, any);
        }
    }
}
