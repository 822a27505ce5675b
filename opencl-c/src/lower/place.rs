//! Where objects are, and reading and writing them.

use std::sync::Arc;

use super::{Lanes, Lowering, lane_type};
use crate::arena::Id;
use crate::ir::{self, Address, Op, Slot, Var};
use crate::lex::Symbol;
use crate::tree::{Expr, Initializer, Local, Node};
use crate::types::{Qualified, Space, Type};

/// Where a function keeps one of its variables.
#[derive(Clone)]
pub(super) enum Home {
    Variables(Lanes),
    Slot(Id<Slot>),
    /// An aggregate parameter, in its caller's copy.
    Argument(Address),
}

/// An object. A lane is `None` where a swizzle names the fourth of three.
pub(super) enum Place {
    Variables(Vec<Option<Var>>),
    Memory(Address),
    /// Some lanes of a vector in memory. Each is accessed alone, so others may write the rest.
    Components(Vec<Option<Address>>),
}

pub(super) fn memory_space(space: Space) -> Option<ir::Space> {
    match space {
        Space::Private => Some(ir::Space::Private),
        Space::Local => Some(ir::Space::Local),
        Space::Global | Space::Constant => Some(ir::Space::Global),
        Space::Generic => None,
    }
}

impl Lowering<'_, '_> {
    /// The address of an object of type `of`.
    pub(super) fn address(&self, pointer: Var, of: Qualified) -> Address {
        let types = &self.unit.types;
        // A typedef may promise more alignment than an array of it can keep.
        let align = types.align(of).min(types.align(of.ty.into()));
        Address { pointer, space: memory_space(of.qualifiers.space()), align }
    }

    pub(super) fn private(&self, pointer: Var, ty: Type) -> Address {
        self.address(pointer, ty.into())
    }

    /// The address that a pointer holds.
    pub(super) fn pointed_at(&mut self, pointer: &Expr) -> Address {
        let pointee = self.unit.types.pointee(pointer.ty).expect("the checker saw a pointer");
        let pointer = self.scalar(pointer);
        self.address(pointer, pointee)
    }

    /// The address of a part that starts `offset` bytes in and needs at most `align`.
    fn part(&mut self, whole: Address, offset: u64, align: u64) -> Address {
        if offset == 0 {
            return Address { align: align.min(whole.align), ..whole };
        }
        let index = self.constant(ir::Type::I64, offset);
        let pointer = self.define(ir::Type::Ptr, |dst| Op::Offset {
            dst,
            base: whole.pointer,
            index,
            stride: 1,
        });
        Address {
            pointer,
            align: align.min(whole.align).min(1 << offset.trailing_zeros()),
            ..whole
        }
    }

    fn name(&self, name: Symbol) -> Arc<str> {
        if name == Symbol::EMPTY { "a temporary".into() } else { self.unit.symbols[name].into() }
    }

    fn slot(&mut self, name: Symbol, of: Qualified) -> Id<Slot> {
        self.output.slots.push(Slot {
            name: self.name(name),
            space: if of.qualifiers.space() == Space::Local {
                ir::Space::Local
            } else {
                ir::Space::Private
            },
            size: self.size(of.ty),
            element_bytes: self.unit.types.element_bytes(of.ty),
        })
    }

    /// Fresh private memory for an aggregate.
    pub(super) fn temporary(&mut self, ty: Type) -> Address {
        let slot = self.slot(Symbol::EMPTY, ty.into());
        let pointer = self.define(ir::Type::Ptr, |dst| Op::SlotAddress { dst, slot });
        self.private(pointer, ty)
    }

    fn home(&mut self, id: Id<Local>) -> Home {
        if let Some(home) = self.locals.get(&id) {
            return home.clone();
        }
        let Local { name, of, is_address_taken, .. } = self.unit.locals[id];
        let home =
            if is_address_taken || of.ty.is_aggregate() || of.qualifiers.space() == Space::Local {
                Home::Slot(self.slot(name, of))
            } else {
                Home::Variables(self.vars(of.ty))
            };
        self.locals.insert(id, home.clone());
        home
    }

    pub(super) fn local(&mut self, id: Id<Local>) -> Place {
        match self.home(id) {
            Home::Variables(lanes) => Place::Variables(lanes.into_iter().map(Some).collect()),
            Home::Argument(address) => Place::Memory(address),
            Home::Slot(slot) => {
                let pointer = self.define(ir::Type::Ptr, |dst| Op::SlotAddress { dst, slot });
                Place::Memory(self.address(pointer, self.unit.locals[id].of))
            }
        }
    }

    pub(super) fn declare(&mut self, id: Id<Local>, initializer: Option<&Initializer>) {
        let Local { name, of, .. } = self.unit.locals[id];
        let Some(values) = initializer else {
            match self.home(id) {
                Home::Variables(lanes) => {
                    let name = self.name(name);
                    lanes
                        .into_iter()
                        .for_each(|dst| self.emit(Op::Undefined { dst, name: name.clone() }));
                }
                Home::Slot(slot) if of.qualifiers.space() == Space::Private => {
                    self.emit(Op::Declare { slot })
                }
                _ => {}
            }
            return;
        };
        let size = self.size(of.ty);
        match self.local(id) {
            Place::Memory(whole) => {
                let covered = values.iter().try_fold(0, |end, (offset, value)| {
                    (*offset == end).then(|| end + self.size(value.ty))
                });
                if covered != Some(size) {
                    self.emit(Op::Zero { to: whole, size });
                }
                for (offset, value) in values {
                    let part = self.part(whole, *offset, self.unit.types.align(value.ty.into()));
                    self.assign(&Place::Memory(part), value);
                }
            }
            variables => _ = self.assign(&variables, &values[0].1),
        }
    }

    /// The object that an expression names, or that holds its value.
    pub(super) fn place(&mut self, expr: &Expr) -> Place {
        self.at(expr.span, |this| match this.unit.node(expr) {
            Some(&Node::Local(id)) => this.local(id),
            Some(&Node::Global(id)) => {
                let global = this.linker.global(this.unit_index, id, expr.span);
                let pointer = this.define(ir::Type::Ptr, |dst| Op::GlobalAddress { dst, global });
                Place::Memory(this.address(pointer, expr.qualified()))
            }
            Some(Node::Temporary(id, values)) => {
                this.declare(*id, Some(values));
                this.local(*id)
            }
            Some(Node::Dereference(pointer)) => Place::Memory(this.pointed_at(pointer)),
            Some(Node::Field(record, offset)) => {
                let whole = this.memory(record);
                Place::Memory(this.part(whole, *offset, this.unit.types.align(expr.qualified())))
            }
            Some(Node::Swizzle(vector, picks)) => this.swizzle(vector, picks),
            Some(node) if expr.ty.is_aggregate() => Place::Memory(this.aggregate(node, expr)),
            _ => Place::Variables(this.value(expr).into_iter().map(Some).collect()),
        })
    }

    /// The address of an aggregate, or of something whose address is taken.
    pub(super) fn memory(&mut self, expr: &Expr) -> Address {
        match self.place(expr) {
            Place::Memory(address) => address,
            _ => unreachable!("the checker keeps such objects in memory"),
        }
    }

    fn swizzle(&mut self, vector: &Expr, picks: &[u8]) -> Place {
        fn pick<T: Copy>(lanes: &[Option<T>], picks: &[u8]) -> Vec<Option<T>> {
            picks.iter().map(|&pick| *lanes.get(usize::from(pick))?).collect()
        }
        match self.place(vector) {
            Place::Variables(lanes) => Place::Variables(pick(&lanes, picks)),
            Place::Components(lanes) => Place::Components(pick(&lanes, picks)),
            Place::Memory(whole) => {
                let size = lane_type(vector.ty).size();
                let component = |&pick| {
                    (pick < vector.ty.lanes())
                        .then(|| self.part(whole, u64::from(pick) * size, size))
                };
                Place::Components(picks.iter().map(component).collect())
            }
        }
    }

    pub(super) fn padding(&mut self, ty: ir::Type) -> Var {
        self.define(ty, |dst| Op::Undefined { dst, name: "the fourth of three components".into() })
    }

    pub(super) fn load(&mut self, place: &Place, ty: Type) -> Lanes {
        let lane = lane_type(ty);
        match place {
            Place::Variables(lanes) => {
                lanes.iter().map(|var| var.unwrap_or_else(|| self.padding(lane))).collect()
            }
            Place::Memory(from) => {
                let dst = self.vars(ty);
                self.emit(Op::Load { dst: dst.clone(), from: *from });
                dst
            }
            Place::Components(lanes) => {
                let load = |address: &Option<Address>| match *address {
                    Some(from) => self.define(lane, |dst| Op::Load { dst: vec![dst], from }),
                    None => self.padding(lane),
                };
                lanes.iter().map(load).collect()
            }
        }
    }

    /// Copies that keep their values whatever is assigned next.
    pub(super) fn snapshot(&mut self, lanes: &[Var]) -> Lanes {
        lanes
            .iter()
            .map(|&src| self.define(self.output.vars[src], |dst| Op::Copy { dst, src }))
            .collect()
    }

    pub(super) fn store(&mut self, place: &Place, lanes: &[Var]) {
        match place {
            Place::Memory(to) => self.emit(Op::Store { to: *to, src: lanes.to_vec() }),
            Place::Components(addresses) => {
                for (address, &lane) in addresses.iter().zip(lanes) {
                    address.inspect(|&to| self.emit(Op::Store { to, src: vec![lane] }));
                }
            }
            Place::Variables(vars) => {
                for (var, &src) in vars.iter().zip(lanes) {
                    var.inspect(|&dst| self.emit(Op::Copy { dst, src }));
                }
            }
        }
    }

    /// Puts a value in a place, and returns its lanes unless it is an aggregate.
    pub(super) fn assign(&mut self, place: &Place, value: &Expr) -> Lanes {
        if let Place::Memory(to) = *place
            && value.ty.is_aggregate()
        {
            let size = self.size(value.ty);
            let op = match value.bits() {
                Some(_) => Op::Zero { to, size },
                None => Op::CopyBytes { to, from: self.memory(value), size },
            };
            self.emit(op);
            return Vec::new();
        }
        let mut lanes = self.value(value);
        // In `v = v.yx`, the value is made of the variables that are about to change.
        if matches!(place, Place::Variables(vars) if vars.len() > 1 && lanes.iter().any(|&lane| vars.contains(&Some(lane))))
        {
            lanes = self.snapshot(&lanes);
        }
        self.store(place, &lanes);
        lanes
    }
}
