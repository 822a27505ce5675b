//! The work-item functions, which read the launch's geometry from the context.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::emitter::Emitter;
use super::value::Val;
use crate::ir::{Var, WorkItemQuery};
use crate::run::abi::Context;

impl Emitter<'_> {
    pub(super) fn work_item(&mut self, query: WorkItemQuery, dimension: Var) -> Val {
        let dimension = self.get(dimension);
        let index = match self.known(dimension.bits) {
            Some(known) => self.word(known.min(3)),
            None => {
                let (index, last) = (self.widen(dimension.bits), self.word(3));
                self.ins().umin(index, last)
            }
        };
        let offset = self.times(index, 8);
        let row = self.add(self.context, offset);
        let bits = match query {
            WorkItemQuery::WorkDim => self.field(offset_of!(Context, dimensions)),
            WorkItemQuery::LocalLinearId => self.field(offset_of!(Context, item)),
            WorkItemQuery::GlobalLinearId => self.global_linear_id(),
            WorkItemQuery::GlobalId => self.global_id(row, 0),
            WorkItemQuery::GlobalSize => self.load(I64, row, offset_of!(Context, global_size)),
            WorkItemQuery::GlobalOffset => self.load(I64, row, offset_of!(Context, global_offset)),
            WorkItemQuery::LocalSize => self.load(I64, row, offset_of!(Context, local_size)),
            WorkItemQuery::EnqueuedLocalSize => {
                self.load(I64, row, offset_of!(Context, enqueued_local_size))
            }
            WorkItemQuery::LocalId => self.load(I64, row, offset_of!(Context, local_id)),
            WorkItemQuery::NumGroups => self.load(I64, row, offset_of!(Context, num_groups)),
            WorkItemQuery::GroupId => self.load(I64, row, offset_of!(Context, group_id)),
        };
        Val::new(bits, self.mix([dimension.taint]))
    }

    fn global_id(&mut self, row: Value, at: usize) -> Value {
        let first = self.load(I64, row, offset_of!(Context, first_id) + at);
        let local = self.load(I64, row, offset_of!(Context, local_id) + at);
        self.add(first, local)
    }

    fn global_linear_id(&mut self) -> Value {
        let mut linear = self.word(0);
        for at in [16, 8, 0] {
            let size = self.field(offset_of!(Context, global_size) + at);
            let offset = self.field(offset_of!(Context, global_offset) + at);
            let id = self.global_id(self.context, at);
            let (outer, inner) = (self.ins().imul(linear, size), self.ins().isub(id, offset));
            linear = self.add(outer, inner);
        }
        linear
    }
}
