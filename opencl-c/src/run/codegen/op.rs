//! Sends each operation to the code that generates it.

use super::emitter::Emitter;
use super::value::{Taint, Val};
use crate::ir::Op;
use crate::run::abi::LARGEST_ACCESS;
use crate::run::plan::Regions;
use crate::run::taint::{Cause, splat};

impl Emitter<'_> {
    pub(super) fn op(&mut self, op: &Op) {
        let small = |size: u64| (1..=LARGEST_ACCESS as u64).contains(&size);
        let (dst, val) = match *op {
            Op::Load { ref dst, ref from } => return self.load_lanes(dst, from),
            Op::Store { ref to, ref src } => return self.store_lanes(to, src),
            Op::CopyBytes { to, from, size } if small(size) => {
                return self.copy_bytes(&to, &from, size);
            }
            Op::Zero { to, size } if small(size) => return self.zero_bytes(&to, size),
            Op::Declare { slot } => return self.declare(self.plan.regions.of_slot(slot)),
            Op::Reinterpret { ref dst, ref src } => return self.reinterpret(dst, src),
            Op::ReadImage { ref dst, kind, image, sampler, ref coordinates } => {
                return self.read_image(dst, kind, image, sampler, coordinates);
            }
            Op::WriteImage { kind, image, ref coordinates, ref texel } => {
                return self.write_image(kind, image, coordinates, texel);
            }
            Op::Fence { .. } if !self.plan.synchronises => return,
            Op::Const { dst, .. }
            | Op::Copy { dst, .. }
            | Op::Convert { dst, .. }
            | Op::SlotAddress { dst, .. }
            | Op::GlobalAddress { dst, .. }
                if self.plan.facts(dst).fixed.is_some() =>
            {
                return;
            }

            Op::Const { dst, .. } if self.is_pointer(dst) => (dst, self.zero(dst)),
            Op::Const { dst, bits } => {
                (dst, Val::new(self.constant(self.type_of(dst), bits), Taint::Clean))
            }
            Op::Undefined { dst, ref name } => {
                let taint = self.tables.causes.taint(Cause::Variable(name.clone()), false);
                let taint = Taint::Whole(self.word(splat(taint, 8)));
                (dst, Val { taint, ..self.zero(dst) })
            }
            Op::Copy { dst, src } => (dst, self.get(src)),
            Op::Unary { dst, op, src } => (dst, self.unary(op, src)),
            Op::Binary { dst, op, lhs, rhs } => (dst, self.binary(op, lhs, rhs)),
            Op::Compare { dst, op, lhs, rhs } => (dst, self.comparison(dst, op, lhs, rhs)),
            Op::Select { dst, condition, then, otherwise } => {
                (dst, self.select(dst, condition, [then, otherwise]))
            }
            Op::Convert { dst, to, src, from, rounding, saturate } => {
                (dst, self.convert(src, from, (self.type_of(dst), to), rounding, saturate))
            }
            Op::Math { dst, function, ref args } => (dst, self.math(dst, function, args)),
            Op::SlotAddress { dst, slot } => (dst, self.start_of(self.plan.regions.of_slot(slot))),
            Op::GlobalAddress { dst, global } => (dst, self.start_of(Regions::of_global(global))),
            Op::Offset { dst, base, index, stride } => (dst, self.offset(base, index, stride)),
            Op::Narrow { dst, base, size } => (dst, self.narrow(base, size)),
            Op::CastToSpace { dst, pointer, space } => (dst, self.cast_to_space(pointer, space)),
            Op::InSpace { dst, pointer, space } => (dst, self.in_space(dst, pointer, space)),
            Op::Atomic { dst, op, ref at, ref args, order } => {
                (dst, self.atomic(dst, op, at, args, order))
            }
            Op::WorkItem { dst, query, dimension } => (dst, self.work_item(query, dimension)),
            Op::QueryImage { dst, query, image } => (dst, self.query_image(query, image)),
            _ => return self.delegate(op),
        };
        self.set(dst, val);
    }
}
