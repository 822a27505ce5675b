//! The inline tests that let an access through, and the way to the machine when one fails.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value};

use super::emitter::{Emitter, pieces};
use super::value::Val;
use crate::ir::{Address, Space};
use crate::run::AccessKind;
use crate::run::abi::{AccessSite, Action, Context, Descriptor, MARK_READ, MARK_WRITTEN, Site};
use crate::run::memory::PAGE;
use crate::run::plan::{Backing, RegionId, WIDEST_GRANULE};
use crate::run::taint::splat;

/// One access in the making.
pub(super) struct Guard {
    address: Address,
    pointer: Val,
    size: u64,
    /// The region, if it is known, and its number either way.
    only: Option<RegionId>,
    region: Value,
    /// The space that the inline code serves. Without one, the machine does everything.
    pub space: Option<Space>,
    /// Whether it is surely to a constant of the program, which needs no records.
    pub constant: bool,
    granule: u64,
    contended: bool,
    /// The block that calls the machine, once something leads there.
    pub cold: Option<Block>,
}

/// The addresses of an access that passed.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub data: Value,
    /// The states or taints, unless the data is constant.
    pub states: Option<Value>,
}

impl Emitter<'_> {
    pub(super) fn guard(&mut self, address: &Address, pointer: Val, size: u64) -> Guard {
        let regions = &self.plan.regions;
        let only = self.plan.facts(address.pointer).region();
        let candidates = self.plan.candidates(address);
        let first = candidates.first().map(|&id| &regions[id]);
        let alike =
            first.filter(|first| candidates.iter().all(|&id| regions[id].space == first.space));
        Guard {
            address: *address,
            pointer,
            size,
            only,
            region: match only {
                Some(id) => self.word(id.index() as u64),
                None => self.region_of(pointer),
            },
            space: alike.map(|region| region.space),
            constant: only.is_some_and(|id| regions[id].is_constant()),
            granule: alike.map_or(1, |region| region.granule),
            contended: alike.is_some_and(|region| region.contended),
            cold: None,
        }
    }

    pub(super) fn cold_path(&mut self, guard: &mut Guard) -> Block {
        *guard.cold.get_or_insert_with(|| self.cold_block())
    }

    /// Refers the access to the machine if `condition` is not zero.
    pub(super) fn refer_if(&mut self, guard: &mut Guard, condition: Value) {
        let cold = self.cold_path(guard);
        self.leave_if(condition, cold);
    }

    /// Tests and records an access. Gives `None`, having jumped to the machine, if there is no
    /// inline way.
    pub(super) fn reach(&mut self, guard: &mut Guard, action: Action) -> Option<Spot> {
        let kind = action.kind();
        let Some(space) = guard.space.filter(|_| !guard.constant || kind == AccessKind::Read)
        else {
            let cold = self.cold_path(guard);
            self.jump(cold, &[]);
            return None;
        };
        self.test_pointer(guard, space);
        self.test_bounds(guard, kind);
        let offset = guard.pointer.bits;
        if space == Space::Private {
            let start = match guard.only {
                Some(id) => self.word(self.plan.regions[id].frame_offset),
                None => self.describe(guard.region, offset_of!(Descriptor, data)),
            };
            let within = self.add(start, offset);
            let data = self.add(self.frame, within);
            return Some(Spot { data, states: Some(self.plus(data, self.plan.private_bytes)) });
        }
        if !guard.constant {
            self.record(guard, space, kind);
        }
        let mut at = |field| {
            let start = self.describe(guard.region, field);
            self.add(start, offset)
        };
        let data = at(offset_of!(Descriptor, data));
        Some(Spot { data, states: (!guard.constant).then(|| at(offset_of!(Descriptor, states))) })
    }

    /// Tests that the pointer is defined, aligned, and into `space`.
    fn test_pointer(&mut self, guard: &mut Guard, space: Space) {
        let (facts, regions) = (self.plan.facts(guard.address.pointer), &self.plan.regions);
        if let Some(taints) = guard.pointer.taint.word() {
            self.refer_if(guard, taints);
        }
        if !facts.is_aligned(guard.address.align) {
            let excess = self.mask(guard.pointer.bits, guard.address.align - 1);
            self.refer_if(guard, excess);
        }
        if facts.loaded || facts.regions.iter().any(|&id| regions[id].space != space) {
            let own = self.describe(guard.region, offset_of!(Descriptor, space));
            let elsewhere = self.compare(IntCC::NotEqual, own, space as u64);
            self.refer_if(guard, elsewhere);
        }
    }

    fn test_bounds(&mut self, guard: &mut Guard, kind: AccessKind) {
        let offset = guard.pointer.bits;
        let region = guard.only.map(|id| &self.plan.regions[id]);
        match region
            .filter(|region| !matches!(region.backing, Backing::Argument(_)) || region.size > 0)
        {
            Some(region) => {
                let starts = (region.size + 1).saturating_sub(guard.size);
                if self.known(offset).is_none_or(|offset| offset >= starts) {
                    let outside = self.compare(IntCC::UnsignedGreaterThanOrEqual, offset, starts);
                    self.refer_if(guard, outside);
                }
            }
            None => {
                if kind != AccessKind::Write {
                    self.test_extent(guard, offset_of!(Descriptor, readable));
                }
                if matches!(kind, AccessKind::Write | AccessKind::AtomicWrite) {
                    self.test_extent(guard, offset_of!(Descriptor, writable));
                }
            }
        }
        if let Some([low, high]) = guard.pointer.bounds {
            let end = self.plus(offset, guard.size);
            for (a, b) in [(offset, low), (high, end)] {
                let known = self.known(a).zip(self.known(b));
                if a != b && known.is_none_or(|(a, b)| (a as i64) < b as i64) {
                    let outside = self.ins().icmp(IntCC::SignedLessThan, a, b);
                    self.refer_if(guard, outside);
                }
            }
        }
    }

    /// Tests the access against the size in a field of the descriptor.
    fn test_extent(&mut self, guard: &mut Guard, field: usize) {
        let (offset, extent) = (guard.pointer.bits, self.describe(guard.region, field));
        // An aligned access that starts before the last whole multiple of its size ends there too.
        let starts = if guard.size.is_power_of_two() && guard.size <= guard.address.align {
            self.mask(extent, !(guard.size - 1))
        } else {
            let (starts, none) = (self.plus(extent, 1_u64.wrapping_sub(guard.size)), self.word(0));
            self.ins().smax(starts, none)
        };
        let outside = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, offset, starts);
        self.refer_if(guard, outside);
    }

    /// Checks for a race, and in global memory marks the granules as touched.
    fn record(&mut self, guard: &mut Guard, space: Space, kind: AccessKind) {
        let Guard { region, granule, size, .. } = *guard;
        let (count, shift) = (size / granule, i64::from(granule.ilog2()));
        let records = self.describe(region, offset_of!(Descriptor, records));
        if space == Space::Local {
            let (index, cold) =
                (self.ins().ushr_imm_u(guard.pointer.bits, shift), self.cold_path(guard));
            return self.check_cells(space, kind, (records, index, count), cold);
        }

        let start = self.describe(region, offset_of!(Descriptor, start));
        let position = self.add(start, guard.pointer.bits);
        let within = self.mask(position, PAGE as u64 - 1);
        if size > guard.address.align.min(WIDEST_GRANULE) {
            let straddles = self.compare(IntCC::UnsignedGreaterThan, within, PAGE as u64 - size);
            self.refer_if(guard, straddles);
        }
        let number = self.ins().ushr_imm_u(position, i64::from(PAGE.ilog2()));
        let entry = self.times(number, 8);
        let entry = self.add(records, entry);
        let (page, cold) = (self.load(I64, entry, 0), self.cold_path(guard));
        self.leave_unless(page, cold);

        let index = self.ins().ushr_imm_u(within, shift);
        if guard.contended {
            let cells = self.plus(page, PAGE as u64 / granule);
            self.check_cells(space, kind, (cells, index, count), cold);
        }
        let marks = self.add(page, index);
        match kind {
            AccessKind::Write | AccessKind::AtomicWrite => self.fill(marks, count, MARK_WRITTEN),
            _ if !guard.contended => self.fill(marks, count, MARK_READ),
            _ => pieces(count).for_each(|(offset, ty)| {
                let (old, read) =
                    (self.load(ty, marks, offset), self.constant(ty, splat(MARK_READ, 8)));
                let new = self.ins().bor(old, read);
                self.store(new, marks, offset);
            }),
        }
    }

    /// The taint of a byte in the guard's region that nothing has written.
    pub(super) fn unwritten_taint(&mut self, guard: &Guard) -> Value {
        match guard.only {
            Some(id) => self.word(self.plan.regions[id].taint.into()),
            None => self.describe(guard.region, offset_of!(Descriptor, taint)),
        }
    }

    /// Generates the `cold` block with `referred`, if there is one, and goes on with the
    /// values of whichever path ran. `direct` is `None` if there is no inline path.
    pub(super) fn rejoin(
        &mut self,
        cold: Option<Block>,
        direct: Option<Vec<Value>>,
        types: &[Type],
        referred: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(cold) = cold else {
            return direct.unwrap_or_default();
        };
        let join = self.block_with(types);
        if let Some(values) = direct {
            self.jump(join, &values);
        }
        self.enter(cold);
        let values = referred(self);
        self.jump(join, &values);
        self.enter(join)
    }

    pub(super) fn call_machine(&mut self, guard: &Guard, action: Action) {
        let Guard { pointer, only, size, address, .. } = *guard;
        if only.is_none() {
            self.put_region(pointer, self.context, offset_of!(Context, pointer));
        }
        if pointer.bounds.is_some() {
            self.put_bounds(pointer, self.context, offset_of!(Context, pointer));
        }
        let site = AccessSite {
            action,
            location: self.location,
            size,
            align: address.align,
            region: only,
            narrowed: pointer.bounds.is_some(),
        };
        self.call(Site::Access(site), [Some(pointer.bits), pointer.taint.word()]);
    }
}
