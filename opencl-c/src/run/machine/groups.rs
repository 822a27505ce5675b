//! Runs the work-groups, each in phases from one meeting to the next.

use std::{ptr, slice};

use super::Machine;
use crate::arena::Id;
use crate::ir::{Location, Op, Space};
use crate::run::abi::{NOT_STARTED, RETURNED, Site};
use crate::run::{Problem, steps};

impl<'a> Machine<'a> {
    pub(super) fn run_groups(&mut self) {
        let job = self.job;
        self.start_time();
        let locals = job.plan.regions.filter(|region| region.used && region.space == Space::Local);
        for turn in 0..job.geometry.turns() {
            let Some(group) = job.geometry.group_at(turn) else {
                continue;
            };
            self.enter_group(group);
            self.start_group_time(turn);
            for &id in &locals {
                let descriptor = *self.descriptor(id);
                // SAFETY: a local region has a taint for each of its bytes.
                unsafe {
                    descriptor
                        .states
                        .write_bytes(descriptor.taint as u8, descriptor.writable as usize)
                }
                self.charge(steps::of_bytes(descriptor.writable));
            }
            self.run_group();
            if self.halted {
                return;
            }
        }
    }

    fn enter_group(&mut self, group: usize) {
        let (id, size) = self.job.geometry.group(group);
        let context = &mut self.context;
        let mut d = 0;
        // A range would cost a debug build more than the rest of this function.
        while d < 3 {
            context.group_id[d] = id[d] as u64;
            context.local_size[d] = size[d] as u64;
            context.first_id[d] =
                context.global_offset[d] + id[d] as u64 * context.enqueued_local_size[d];
            d += 1;
        }
        context.items = (size[0] * size[1] * size[2]) as u64;
        context.step_limit = context.steps + context.step_budget;
        self.group = group;
    }

    fn run_group(&mut self) {
        if self.job.compiled.tables.meetings.is_empty() {
            self.run_phase();
            return self.check_launch_budget();
        }
        const { assert!(NOT_STARTED == 0) };
        // SAFETY: with meetings there is a stop for each work-item.
        unsafe { self.context.stops.write_bytes(0, self.context.items as usize) }
        self.copies.clear();
        while !self.halted {
            self.run_phase();
            self.check_launch_budget();
            let stops = self.stops();
            let first = stops[0];
            if self.halted {
                break;
            } else if stops[1..] != stops[..stops.len() - 1] {
                self.diverge();
            } else if let Some((op, location)) = self.meeting(first) {
                self.meet(op, location);
            } else {
                break;
            }
        }
    }

    /// Gives each work-item of the group one turn.
    fn run_phase(&mut self) {
        if self.context.clocks[Space::Global].ordered_until > self.time.narrow_until
            && let Err(error) = self.widen_cells()
        {
            return self.fail(error);
        }
        self.charge(steps::CALL);
        self.context.local_id = [0; 4];
        self.act_as(0);
        let entry = self.code.entry;
        // SAFETY: the context was bound for this very code. It is the machine's first field, and
        // the pointer covers the whole machine, as `serve` needs.
        unsafe { entry(ptr::from_mut(self).cast()) }
        self.context.item = self.context.item.min(self.context.items - 1);
    }

    fn stops(&self) -> &[u32] {
        // SAFETY: with meetings there is a stop for each work-item, and no code runs meanwhile.
        unsafe { slice::from_raw_parts(self.context.stops, self.context.items as usize) }
    }

    /// The operation at which a work-item with this `stop` waits.
    fn meeting(&self, stop: u32) -> Option<(&'a Op, Location)> {
        let tables = &self.job.compiled.tables;
        match &tables.sites[*tables.meetings.get(stop.wrapping_sub(1) as usize)?] {
            Site::Call(op, location) => Some((op, *location)),
            _ => None,
        }
    }

    /// Deals with work-items that stopped in different places. If that is allowed, the first one
    /// that waits at a barrier stands for all.
    fn diverge(&mut self) {
        let stops = self.stops();
        let waiting = stops.iter().position(|&stop| stop != RETURNED).unwrap_or(0);
        let other = stops.iter().position(|&stop| stop != stops[waiting]).unwrap_or(0);
        let elsewhere = self.meeting(stops[other]);
        let Some((op, location)) = self.meeting(stops[waiting]) else {
            return;
        };
        self.act_as(waiting as u64);
        self.halted |= self.report(location, (super::report::Fold::Divergence, 0), |this| {
            Problem::BarrierDivergence {
                other: this.job.geometry.work_item(this.group, other as u64),
                waits_at: elsewhere.map(|(_, location)| this.place(location)),
            }
        });
        if matches!(op, Op::Barrier { .. }) {
            self.barrier(waiting as u64, location);
        }
    }

    fn check_launch_budget(&mut self) {
        let budget = self.job.settings.launch_step_budget;
        if self.steps() > budget {
            self.exhausted(budget, self.job.plan.function.blocks[Id::new(0)].end.1);
        }
    }

    /// Ends the launch for want of steps.
    pub(super) fn exhausted(&mut self, steps: u64, location: Location) {
        if !std::mem::replace(&mut self.halted, true) {
            self.add_finding(location, Problem::StepBudget { steps });
        }
    }
}
