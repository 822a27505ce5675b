//! Pointers: their arithmetic, and their form as an integer.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::emitter::{Emitter, STEADY};
use super::value::{Taint, Val};
use crate::ir::{Space, Var};
use crate::run::abi::{Descriptor, REGION_SHIFT};
use crate::run::plan::{RegionId, Regions};
use crate::run::taint::{Cause, splat};

/// One step moves a pointer by at most this many bytes, so that no index wraps back into bounds.
const FAR: i64 = 1 << 60;

impl Emitter<'_> {
    pub(super) fn start_of(&mut self, region: RegionId) -> Val {
        let region = Some(self.word(region.index() as u64));
        Val { region, ..Val::new(self.word(0), Taint::Clean) }
    }

    /// Reads a word of the [`Descriptor`] of `region`.
    pub(super) fn describe(&mut self, region: Value, field: usize) -> Value {
        let size = size_of::<Descriptor>();
        let (base, offset) = match self.known(region) {
            Some(known) => (self.descriptors, known as usize * size + field),
            None => {
                let offset = self.times(region, size as u64);
                (self.add(self.descriptors, offset), field)
            }
        };
        self.ins().load(I64, STEADY, base, offset as i32)
    }

    pub(super) fn offset(&mut self, base: Var, index: Var, stride: i64) -> Val {
        let (base, index) = (self.get(base), self.get(index));
        let most = FAR / stride.saturating_abs().max(1);
        let made_by = self.definition(index.bits).map(|data| data.opcode());
        let extended = matches!(made_by, Some(Opcode::Sextend | Opcode::Uextend));
        let count = match self.known(index.bits) {
            _ if stride.unsigned_abs() <= 1 || extended && most > u32::MAX.into() => index.bits,
            Some(known) => self.word((known as i64).clamp(-most, most) as u64),
            None => {
                let [low, high] = [-most, most].map(|bound| self.word(bound as u64));
                let raised = self.ins().smax(index.bits, low);
                self.ins().smin(raised, high)
            }
        };
        let step = self.times(count, stride as u64);
        Val { bits: self.add(base.bits, step), taint: self.mix([base.taint, index.taint]), ..base }
    }

    pub(super) fn narrow(&mut self, base: Var, size: u64) -> Val {
        let base = self.get(base);
        let (mut low, mut high) = (base.bits, self.plus(base.bits, size));
        if let Some([outer_low, outer_high]) = base.bounds {
            (low, high) = (self.ins().smax(low, outer_low), self.ins().smin(high, outer_high));
        }
        Val { bounds: Some([low, high]), ..base }
    }

    fn is_in(&mut self, region: Value, space: Space) -> Value {
        let own = self.describe(region, offset_of!(Descriptor, space));
        self.compare(IntCC::Equal, own, space as u64)
    }

    pub(super) fn in_space(&mut self, dst: Var, pointer: Var, space: Space) -> Val {
        let pointer = self.get(pointer);
        let region = self.region_of(pointer);
        let same = self.is_in(region, space);
        Val::new(self.resize(same, self.type_of(dst), false), self.mix([pointer.taint]))
    }

    /// A wrong cast only taints its result, since code may cast both ways and then use one.
    pub(super) fn cast_to_space(&mut self, var: Var, space: Space) -> Val {
        let pointer = self.get(var);
        if !self.plan.facts(var).may_leave(space, &self.plan.regions) {
            return pointer;
        }
        let region = self.region_of(pointer);
        let is_inside = self.is_in(region, space);
        let is_null = self.compare(IntCC::Equal, region, Regions::NULL.index() as u64);
        let suits = self.ins().bor(is_inside, is_null);
        let taint = self.tables.causes.taint(Cause::Cast(self.location), false);
        let (defined, undefined) = (self.word(0), self.word(splat(taint, 8)));
        let taint = Taint::Whole(self.ins().select(suits, defined, undefined));
        Val { taint: self.mix([pointer.taint, taint]), ..pointer }
    }

    /// The integer by which a pointer compares.
    pub(super) fn address_of(&mut self, pointer: Val) -> Value {
        let region = self.region_of(pointer);
        let start = self.describe(region, offset_of!(Descriptor, address));
        self.add(start, pointer.bits)
    }

    /// The value of `var` as memory holds it. A pointer that has strayed past the addresses of
    /// its region stops at the last of them.
    pub(super) fn packed(&mut self, var: Var) -> Val {
        let val = self.get(var);
        let Some(region) = val.region else { return val };
        let start = self.describe(region, offset_of!(Descriptor, address));
        let address = self.add(start, val.bits);
        let moved = self.ins().bxor(address, start);
        let strayed = self.ins().ushr_imm_u(moved, i64::from(REGION_SHIFT));
        let last = self.ins().bor_imm_u(start, (1 << REGION_SHIFT) - 1);
        let kept = self.ins().select(strayed, last, address);
        Val::new(self.ins().select(start, kept, address), val.taint)
    }

    /// Assigns `var` a value in the form that memory holds.
    pub(super) fn set_unpacked(&mut self, var: Var, val: Val) {
        if !self.is_pointer(var) {
            return self.set(var, val);
        }
        let claimed = self.ins().ushr_imm_u(val.bits, i64::from(REGION_SHIFT));
        let exists = self.compare(IntCC::UnsignedLessThan, claimed, self.plan.regions.len() as u64);
        let forged = self.word(Regions::FORGED.index() as u64);
        let claimed = self.ins().select(exists, claimed, forged);
        let region = self.describe(claimed, offset_of!(Descriptor, resolves_to));
        let start = self.describe(region, offset_of!(Descriptor, address));
        let bits = self.ins().isub(val.bits, start);
        self.set(var, Val { bits, region: Some(region), ..val });
    }
}
