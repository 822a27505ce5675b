//! The whole of every check on an access, for the cases that generated code does not settle.

use std::{ptr, slice};

use smallvec::{SmallVec, smallvec};

use super::Machine;
use super::report::Fold;
use crate::ir::{AtomicOp, Location, Order, Space};
use crate::run::abi::{AccessSite, Action, Operand, UNBOUNDED};
use crate::run::memory::{DEFINED, run_length};
use crate::run::plan::{RegionId, Regions};
use crate::run::taint::{self, UNFIT};
use crate::run::{Access, AccessKind, Problem, Use, steps};

/// What an access aims at.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub pointer: Operand,
    pub size: u64,
    pub align: u64,
    pub location: Location,
}

impl Target {
    pub(super) fn new(pointer: Operand, size: u64, align: u64, location: Location) -> Self {
        Self { pointer, size, align, location }
    }

    pub(super) fn region(&self) -> RegionId {
        RegionId::new(self.pointer.region as usize)
    }
}

/// The bytes of an access that is within bounds.
pub(super) struct Spot {
    pub data: *mut u8,
    /// States in global memory, and taints elsewhere.
    states: *mut u8,
    size: usize,
    pub global: bool,
}

impl Spot {
    pub(super) fn states(&mut self) -> &mut [u8] {
        // SAFETY: `Machine::spot` checked the bounds, and the launch has the memory to itself.
        unsafe { slice::from_raw_parts_mut(self.states, self.size) }
    }
}

impl Machine<'_> {
    pub(super) fn serve_access(&mut self, site: &AccessSite, offset: u64, taints: u64) {
        let pointer = Operand {
            bits: offset,
            taints,
            region: site.region.map_or(self.context.pointer.region, |id| id.index() as u64),
            bounds: if site.narrowed { self.context.pointer.bounds } else { UNBOUNDED },
        };
        let target = Target::new(pointer, site.size, site.align, site.location);
        let (mut data, mut taints) = (self.context.data, self.context.taints);
        let size = site.size as usize;
        let (data, taints) = (&mut data[..size], &mut taints[..size]);
        match site.action {
            Action::Store { defined, carries } => {
                return self.write(&target, data, (!defined).then_some(taints), carries);
            }
            Action::Load { as_states } => {
                self.read(&target, data, taints);
                if as_states {
                    taints.iter_mut().for_each(|byte| *byte = if *byte == 0 { DEFINED } else { 0 });
                }
            }
            Action::Atomic(op, order) => {
                data.fill(0);
                let address = self.atomic(&target, (site.action.kind(), op, order), taints);
                self.context.atomic_address =
                    address.unwrap_or((&raw mut self.context.data).cast());
            }
        }
        self.context.data[..size].copy_from_slice(data);
        self.context.taints[..size].copy_from_slice(taints);
    }

    /// Reads the target. A faulty read gives defined bytes, so that one fault makes one finding.
    pub(super) fn read(&mut self, target: &Target, data: &mut [u8], taints: &mut [u8]) {
        let Some(mut spot) = self.locate(target, AccessKind::Read) else {
            self.read_astray(target, data);
            return taints.fill(0);
        };
        self.record(target, &spot, AccessKind::Read, None);
        // SAFETY: a spot is within its region, and `data` is not.
        unsafe { ptr::copy_nonoverlapping(spot.data, data[..spot.size].as_mut_ptr(), spot.size) }
        self.read_taints(target, &mut spot, taints);
    }

    fn read_taints(&self, target: &Target, spot: &mut Spot, taints: &mut [u8]) {
        taints.copy_from_slice(spot.states());
        if spot.global {
            let unwritten = self.descriptor(target.region()).taint as u8;
            let mut rest = taints;
            while let Some(&state) = rest.first() {
                let run;
                (run, rest) = rest.split_at_mut(run_length(rest));
                run.fill(if state == DEFINED { 0 } else { unwritten });
            }
        }
    }

    /// Writes the target. `taints` may be left out if all are zero.
    pub(super) fn write(
        &mut self,
        target: &Target,
        data: &[u8],
        taints: Option<&[u8]>,
        carries: bool,
    ) {
        let Some(mut spot) = self.locate(target, AccessKind::Write) else {
            return self.write_astray(target, data);
        };
        self.record(target, &spot, AccessKind::Write, Some(data));
        // SAFETY: a spot is within its region, and `data` is not.
        unsafe { ptr::copy_nonoverlapping(data[..spot.size].as_ptr(), spot.data, spot.size) }
        self.write_taints(
            target,
            &mut spot,
            AccessKind::Write,
            taints.unwrap_or_default(),
            carries,
        );
    }

    /// Stores `taints`, or zeros if there are none. In global memory an unfit value is reported,
    /// and then counts as defined.
    fn write_taints(
        &mut self,
        target: &Target,
        spot: &mut Spot,
        kind: AccessKind,
        taints: &[u8],
        carries: bool,
    ) {
        if !spot.global && !taints.is_empty() {
            return spot.states().copy_from_slice(taints);
        }
        let defined = if spot.global { DEFINED } else { 0 };
        spot.states().fill(defined);
        if !carries && taints.iter().any(|taint| taint & UNFIT != 0) {
            let taint = taint::telling(taints);
            let fold = (Fold::UndefinedStored(target.region().index()), taint.into());
            self.report(target.location, fold, |this| Problem::UndefinedValue {
                usage: Use::Stored(this.access(target, kind)),
                origin: this.origin(taint),
            });
            return;
        }
        let mut at = 0;
        while let Some(&taint) = taints.get(at) {
            let length = run_length(&taints[at..]);
            if taint != 0 {
                let origin = self.origin(taint);
                let shadow = &mut self.locks[self.memory_of[target.region().index()]].1;
                spot.states()[at..][..length].fill(shadow.state_for(&origin));
            }
            at += length;
        }
    }

    pub(super) fn copy(&mut self, to: &Target, from: &Target) {
        let size = from.size as usize;
        let mut both: SmallVec<[u8; 256]> = smallvec![0; 2 * size];
        let (data, taints) = both.split_at_mut(size);
        self.charge(steps::of_bytes(from.size));
        self.read(from, data, taints);
        self.write(to, data, Some(taints), true);
    }

    /// Checks an atomic operation, and gives its address. `taints` are its operands', and become
    /// those of the old value.
    fn atomic(
        &mut self,
        target: &Target,
        (kind, op, order): (AccessKind, AtomicOp, Order),
        taints: &mut [u8],
    ) -> Option<*mut u8> {
        let operands = taint::telling(taints);
        taints.fill(0);
        let Some(mut spot) = self.locate(target, kind) else {
            return self.atomic_astray(target);
        };
        self.acquire(spot.data, order);
        self.record(target, &spot, kind, None);
        self.read_taints(target, &mut spot, taints);
        if op != AtomicOp::Load {
            self.release(spot.data, order);
            let old = if op == AtomicOp::Exchange { 0 } else { taint::telling(taints) };
            let new = [taint::computed(operands.max(old)); 8];
            self.write_taints(target, &mut spot, kind, &new[..taints.len()], false);
            if spot.global && old != 0 {
                taints.fill(0);
            }
        }
        Some(spot.data)
    }

    /// Finds the bytes of an access, or reports why there are none.
    pub(super) fn locate(&mut self, target: &Target, kind: AccessKind) -> Option<Spot> {
        let Target { pointer, size, align, location } = *target;
        if pointer.taints != 0 {
            self.report_undefined(pointer.taints, &Use::Address, location);
            return None;
        }
        let id = target.region();
        let descriptor = *self.descriptor(id);
        let extent = descriptor.readable.max(descriptor.writable);
        let permitted = match kind {
            AccessKind::Read | AccessKind::AtomicRead => descriptor.readable,
            AccessKind::Write => descriptor.writable,
            AccessKind::AtomicWrite => descriptor.readable.min(descriptor.writable),
        };
        let (start, [low, high]) = (pointer.bits as i64, pointer.bounds);
        let end = start.saturating_add_unsigned(size);
        let inside = start >= 0 && end as u64 <= extent;

        let fault = match () {
            () if descriptor.address == 0 => Some(Fold::InvalidPointer),
            () if !inside || start < low || end > high => Some(Fold::OutOfBounds),
            () if permitted < extent => Some(Fold::Permission),
            () if pointer.bits & (align - 1) != 0 => Some(Fold::Misaligned),
            () => None,
        };
        if let Some(fault) = fault {
            self.report(location, (fault, id.index()), |this| {
                let access = this.access(target, kind);
                match fault {
                    Fold::InvalidPointer => {
                        Problem::InvalidPointer { kind, null: id != Regions::FORGED }
                    }
                    Fold::OutOfBounds => {
                        Problem::OutOfBounds { access, array: inside.then_some(low..high) }
                    }
                    Fold::Permission => Problem::Permission(access),
                    _ => Problem::Misaligned { access, align_bytes: align },
                }
            });
            if fault != Fold::Misaligned {
                return None;
            }
        }
        Some(self.spot(id, pointer.bits as usize, size as usize))
    }

    /// Some bytes of a region, which must be within it.
    pub(super) fn spot(&self, id: RegionId, offset: usize, size: usize) -> Spot {
        let (plan, descriptor) = (self.job.plan, self.descriptor(id));
        let extent = descriptor.readable.max(descriptor.writable) as usize;
        assert!(offset <= extent && size <= extent - offset);
        let space = plan.regions[id].space;
        let (data, states) = if space == Space::Private {
            let data = self.frame(self.context.item).wrapping_add(descriptor.data.addr());
            (data, data.wrapping_add(plan.private_bytes as usize))
        } else {
            (descriptor.data, descriptor.states)
        };
        let (data, states) = (data.wrapping_add(offset), states.wrapping_add(offset));
        Spot { data, states, size, global: space == Space::Global }
    }

    pub(super) fn access(&self, target: &Target, kind: AccessKind) -> Access {
        Access {
            kind,
            allocation: self.allocation(target.region()),
            offset_bytes: target.pointer.bits as i64,
            bytes: target.size,
        }
    }
}
