//! The inline part of the race check: the cases where one cell says it all.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::emitter::Emitter;
use super::flow::clock_field;
use crate::ir::Space;
use crate::run::AccessKind;
use crate::run::cell::{self, ATOMIC, Clock, MORE, NARROW, SHARED, WIDE, WRITE};

impl Emitter<'_> {
    /// Records an access in `count` cells from `cells[index]` on, or leaves for `cold`.
    pub(super) fn check_cells(
        &mut self,
        space: Space,
        kind: AccessKind,
        (cells, index, count): (Value, Value, u64),
        cold: Block,
    ) {
        let width = if space == Space::Global { self.tables.cell_bytes } else { WIDE } as u64;
        let offset = self.times(index, width);
        let first = self.add(cells, offset);
        if count == 1 {
            return self.check_cell(space, kind, first, width, cold);
        }
        let end = self.plus(first, count * width);
        let (each, done) = (self.block_with(&[I64]), self.builder.create_block());
        self.jump(each, &[first]);
        let address = self.enter(each)[0];
        self.check_cell(space, kind, address, width, cold);
        let next = self.plus(address, width);
        let more = self.ins().icmp(IntCC::NotEqual, next, end);
        self.ins().brif(more, each, &[next.into()], done, &[]);
        self.enter(done);
    }

    fn check_cell(
        &mut self,
        space: Space,
        kind: AccessKind,
        address: Value,
        width: u64,
        cold: Block,
    ) {
        let ty = if width == NARROW as u64 { I32 } else { I64 };
        let racers = &self.plan.racers[space];
        let (flags, stamp) = (cell::flags(kind), u64::MAX << racers.shift());
        let old = self.load(ty, address, 0);
        let now = self.load(ty, self.context, clock_field(space, offset_of!(Clock, now)));
        let rest = self.constant(ty, racers.bits(self.location) | flags);
        let new = self.ins().bor(now, rest);

        let (update, occupied) = (self.block_with(&[ty]), self.builder.create_block());
        let superseded = self.is_superseded(space, kind, old);
        self.ins().brif(superseded, update, &[new.into()], occupied, &[]);

        self.enter(occupied);
        let difference = self.ins().bxor(old, new);
        if kind == AccessKind::Write {
            let others = self.mask(difference, stamp | SHARED | MORE);
            self.ins().brif(others, cold, &[], update, &[new.into()]);
        } else {
            // Accesses of one kind share a cell. A work-item may also read what it wrote.
            let own = self.mask(difference, stamp | ATOMIC | if flags == 0 { 0 } else { WRITE });
            let foreign = self.builder.create_block();
            self.ins().brif(own, foreign, &[], update, &[old.into()]);
            self.enter(foreign);
            let unlike = self.mask(difference, WRITE | ATOMIC | MORE);
            let shared = self.ins().bor_imm_u(old, SHARED as i64);
            self.ins().brif(unlike, cold, &[], update, &[shared.into()]);
        }

        let cell = self.enter(update)[0];
        self.store(cell, address, 0);
    }

    /// Whether the cell `old` is ordered before an access of `kind`, and can then be forgotten.
    fn is_superseded(&mut self, space: Space, kind: AccessKind, old: Value) -> Value {
        let ty = self.value_type(old);
        let mut clock = |field| self.load(ty, self.context, clock_field(space, field));
        if space == Space::Local {
            let until = clock(offset_of!(Clock, ordered_until));
            return self.ins().icmp(IntCC::UnsignedLessThan, old, until);
        }
        if !self.plan.fences_global {
            return self.compare(IntCC::Equal, old, 0);
        }
        let mut clock = |field| self.load(ty, self.context, clock_field(space, field));
        let (from, until) =
            (clock(offset_of!(Clock, ordered_from)), clock(offset_of!(Clock, ordered_until)));
        let (age, span) = (self.ins().isub(old, from), self.ins().isub(until, from));
        let ordered = self.ins().icmp(IntCC::UnsignedLessThan, age, span);
        // Later groups must still meet whatever this access would not race with in its stead.
        let covered = match kind {
            AccessKind::Write => self.mask(old, MORE),
            _ => {
                let other = self.ins().bxor_imm_u(old, cell::flags(kind) as i64);
                self.mask(other, WRITE | ATOMIC | MORE)
            }
        };
        let covered = self.compare(IntCC::Equal, covered, 0);
        let (gone, empty) = (self.ins().band(ordered, covered), self.compare(IntCC::Equal, old, 0));
        self.ins().bor(gone, empty)
    }
}
