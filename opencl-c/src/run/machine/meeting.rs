//! What happens when all the work-items of a group have come to one operation.

use half::f16;

use super::Machine;
use super::access::Target;
use crate::ir::{Collective, Combine, Location, Number, Op, Space, Type};
use crate::run::abi::Operand;
use crate::run::cell::fenced;
use crate::run::taint::{self, splat};
use crate::run::{AccessKind, Use, steps};

/// One side of a copy that nothing has waited for: a run of bytes within bounds.
pub(super) type PendingCopy = Target;

/// This many count as finished, so that a loop that never waits takes no more memory.
const MOST_PENDING: usize = 1 << 20;

impl Machine<'_> {
    pub(super) fn meet(&mut self, op: &Op, location: Location) {
        match *op {
            Op::Barrier { .. } => self.barrier(0, location),
            Op::Collective { dst, function, number, ref args } => {
                let numbers = Numbers { ty: self.job.plan.function.vars[dst], number };
                self.collective(function, numbers, args.len(), location);
            }
            Op::AsyncCopy { element_bytes, .. } => self.start_copy(element_bytes, location),
            _ => self.finish_copies(),
        }
    }

    /// An operand of the current meeting, or where its result goes.
    fn brought(&mut self, item: u64, index: usize) -> &mut Operand {
        let frame = self.job.compiled.tables.frame;
        let offset = frame.operands + index * size_of::<Operand>();
        assert!(item < self.context.items && offset + size_of::<Operand>() <= frame.size);
        // SAFETY: that is inside the work-item's frame, which is aligned to 8.
        unsafe { &mut *self.frame(item).add(offset).cast() }
    }

    /// An operand that must be defined, and the same in all the work-items.
    fn uniform(&mut self, index: usize, is_pointer: bool, location: Location) -> Operand {
        let first = *self.brought(0, index);
        for item in 0..self.context.items {
            let own = *self.brought(item, index);
            self.context.item = item;
            if own.taints != 0 {
                self.report_undefined(own.taints, &Use::Argument, location);
            } else if own.bits != first.bits || is_pointer && own.region != first.region {
                self.report_call(location, "the work-items of a group pass different arguments");
            }
        }
        self.context.item = 0;
        first
    }

    pub(super) fn barrier(&mut self, item: u64, location: Location) {
        let flags = *self.brought(item, 0);
        self.report_undefined(flags.taints, &Use::Argument, location);
        for space in fenced(flags.bits) {
            if space == Space::Local || self.job.plan.fences_global {
                self.start_interval(space);
            }
            self.ordering.share(space);
        }
        if !self.copies.is_empty() {
            self.restamp_copies(false);
        }
    }

    fn collective(
        &mut self,
        function: Collective,
        numbers: Numbers,
        operands: usize,
        location: Location,
    ) {
        let items = self.context.items;
        self.charge(items * steps::ELEMENT);
        let combine = match function {
            Collective::Broadcast => return self.broadcast(operands - 1, location),
            Collective::Reduce(it)
            | Collective::ScanInclusive(it)
            | Collective::ScanExclusive(it) => it,
        };
        let mut total = Operand { bits: numbers.identity(combine), ..Operand::default() };
        for item in 0..items {
            let (before, own) = (total, self.brought(item, 0));
            total.bits =
                if item == 0 { own.bits } else { numbers.combine(combine, total.bits, own.bits) };
            let spoilt = taint::computed(taint::telling(&own.taints.to_le_bytes()));
            total.taints = total.taints.max(splat(spoilt, 8));
            *own = if matches!(function, Collective::ScanExclusive(_)) { before } else { total };
        }
        if matches!(function, Collective::Reduce(_)) {
            (0..items).for_each(|item| *self.brought(item, 0) = total);
        }
    }

    fn broadcast(&mut self, dimensions: usize, location: Location) {
        let mut source = 0;
        for d in (0..dimensions).rev() {
            let (id, size) =
                (self.uniform(1 + d, false, location).bits, self.context.local_size[d]);
            if id >= size {
                self.report_call(
                    location,
                    format_args!("a broadcast from local id {id} of {size}"),
                );
            }
            source = source * size + id.min(size - 1);
        }
        let value = *self.brought(source, 0);
        (0..self.context.items).for_each(|item| *self.brought(item, 0) = value);
    }

    /// Copies at once, as an actor of its own that nothing is ordered with until the wait.
    fn start_copy(&mut self, size: u64, location: Location) {
        let [to, from, count, to_stride, from_stride] =
            std::array::from_fn(|index| self.uniform(index, index < 2, location));
        self.act_as_copy();
        let whole = to_stride.bits == 1 && from_stride.bits == 1;
        let (runs, bytes) = if whole {
            (count.bits.min(1), size.saturating_mul(count.bits))
        } else {
            (count.bits, size)
        };
        for run in 0..runs {
            let [to, from] = [(to, to_stride), (from, from_stride)].map(|(start, stride)| {
                let step = run.saturating_mul(stride.bits).saturating_mul(size);
                let bits = (start.bits as i64).saturating_add_unsigned(step) as u64;
                Target::new(Operand { bits, ..start }, bytes, 1, location)
            });
            self.charge(steps::ELEMENT);
            if self.context.steps > self.context.step_limit {
                return self.exhausted(self.job.settings.step_budget, location);
            }
            // Looking first keeps an absurd count from being allocated or looped over.
            if self
                .locate(&from, AccessKind::Read)
                .and(self.locate(&to, AccessKind::Write))
                .is_none()
            {
                return;
            }
            self.copy(&to, &from);
            self.copies.extend([to, from]);
            if self.copies.len() >= MOST_PENDING {
                self.finish_copies();
                self.act_as_copy();
            }
        }
    }

    fn finish_copies(&mut self) {
        self.restamp_copies(true);
        self.copies.clear();
    }

    fn restamp_copies(&mut self, finished: bool) {
        self.act_as_copy();
        for index in 0..self.copies.len() {
            let target = self.copies[index];
            self.restamp_copy(&target, finished);
        }
    }
}

/// The arithmetic of one scalar type, on zero-extended bits. A `half` comes here as a `float`.
#[derive(Clone, Copy)]
struct Numbers {
    ty: Type,
    number: Number,
}

impl Numbers {
    fn identity(self, combine: Combine) -> u64 {
        let all = splat(0xFF, self.ty.size());
        match (combine, self.number) {
            (Combine::Add, _) | (Combine::Max, Number::Unsigned) => 0,
            (Combine::Min, Number::Unsigned) => all,
            (Combine::Min, Number::Signed) => all >> 1,
            (Combine::Max, Number::Signed) => !(all >> 1),
            (Combine::Min, Number::Float) => self.float_bits(f64::INFINITY),
            (Combine::Max, Number::Float) => self.float_bits(f64::NEG_INFINITY),
        }
    }

    fn combine(self, combine: Combine, a: u64, b: u64) -> u64 {
        if self.number == Number::Float {
            let [a, b] = [a, b].map(|bits| float_value(self.ty, bits));
            return self.float_bits(match combine {
                Combine::Add => a + b,
                Combine::Min => a.min(b),
                Combine::Max => a.max(b),
            });
        }
        // Flipping the sign bit turns signed order into unsigned.
        let flip = u64::from(self.number == Number::Signed) << (8 * self.ty.size() - 1);
        match combine {
            Combine::Add => a.wrapping_add(b) & splat(0xFF, self.ty.size()),
            Combine::Min => (a ^ flip).min(b ^ flip) ^ flip,
            Combine::Max => (a ^ flip).max(b ^ flip) ^ flip,
        }
    }

    fn float_bits(self, value: f64) -> u64 {
        match self.ty {
            Type::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

/// The value of a `half`, a `float` or a `double`.
pub(super) fn float_value(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::I16 => f16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}
