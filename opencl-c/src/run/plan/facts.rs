//! What holds for each variable everywhere in a kernel. Each fact spares the code a check.

use smallvec::SmallVec;

use super::regions::{RegionId, Regions};
use crate::ir::{BinaryOp, Function, Number, Op, Space, Type, Var};

/// The facts about one variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::run) struct Facts {
    /// Its value, if that is the same throughout a launch and trivial to make again.
    pub fixed: Option<Fixed>,
    /// How it may be undefined.
    pub doubt: Doubt,
    /// The regions that it may be derived from, as a pointer.
    pub regions: SmallVec<[RegionId; 4]>,
    /// Whether it may also come from memory or an integer, and so point to whatever escapes.
    pub loaded: bool,
    /// Whether it may be confined to an array inside a struct.
    pub narrowed: bool,
    /// Every bit that its offset may have set below its known alignment, and perhaps more.
    offset_bits: u64,
}

/// A value that needs no register between its uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::run) enum Fixed {
    Bits(u64),
    /// The start of a region.
    Start(RegionId),
    /// The bytes at this offset among the arguments.
    Argument(usize),
}

/// How a variable may be undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::run) enum Doubt {
    /// It is always defined.
    #[default]
    None,
    /// All of it or none of it.
    Whole,
    /// Byte by byte.
    Bytes,
}

impl Facts {
    /// The one region that it points into, if that is known.
    pub(in crate::run) fn region(&self) -> Option<RegionId> {
        match self.regions[..] {
            [only] if !self.loaded => Some(only),
            _ => None,
        }
    }

    /// Whether its offset is surely a multiple of `align`.
    pub(in crate::run) fn is_aligned(&self, align: u64) -> bool {
        self.offset_bits & (align - 1) == 0
    }

    /// Whether it may point into memory outside `space`.
    pub(in crate::run) fn may_leave(&self, space: Space, regions: &Regions) -> bool {
        let is_outside = |&id: &RegionId| id != Regions::NULL && regions[id].space != space;
        self.loaded || self.regions.iter().any(is_outside)
    }

    fn pointing_to(region: RegionId) -> Self {
        Self { regions: SmallVec::from_slice(&[region]), ..Self::default() }
    }

    /// Weakens these facts until they cover `other`, and says whether that changed them.
    fn cover(&mut self, other: &Self) -> bool {
        let summary = |f: &Self| (f.doubt, f.regions.len(), f.loaded, f.narrowed, f.offset_bits);
        let before = summary(self);
        self.doubt = self.doubt.max(other.doubt);
        for region in &other.regions {
            if !self.regions.contains(region) {
                self.regions.push(*region);
            }
        }
        self.loaded |= other.loaded;
        self.narrowed |= other.narrowed;
        self.offset_bits |= other.offset_bits & 0xFF;
        before != summary(self)
    }
}

/// The facts about each variable of `function`, whose parameters have the values `params`.
pub(super) fn infer(function: &Function, params: &[Fixed], regions: &Regions) -> Vec<Facts> {
    let mut inference = Inference { function, regions, facts: Vec::new() };
    inference.facts.resize(function.vars.len(), Facts::default());
    let ops = function.blocks.iter().flat_map(|(_, block)| &block.ops);
    let ops: Vec<_> = ops.map(|(op, _)| (op, op.operands())).collect();

    let mut assignments = vec![0_u32; function.vars.len()];
    for var in ops.iter().flat_map(|(_, (_, outputs))| outputs) {
        assignments[var.index()] += 1;
    }
    for (var, &fixed) in function.params.iter().zip(params) {
        let facts = &mut inference.facts[var.index()];
        if let Fixed::Start(region) = fixed {
            *facts = Facts::pointing_to(region);
        }
        facts.fixed = Some(fixed);
    }
    for (op, (_, outputs)) in &ops {
        if let [dst] = outputs[..]
            && assignments[dst.index()] == 1
        {
            inference.facts[dst.index()].fixed = inference.fixed(op);
        }
    }

    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (op, (inputs, outputs)) in &ops {
            for &dst in outputs {
                let result = inference.result(op, inputs, dst);
                changed |= inference.facts[dst.index()].cover(&result);
            }
        }
    }
    inference.facts
}

struct Inference<'a> {
    function: &'a Function,
    regions: &'a Regions,
    facts: Vec<Facts>,
}

impl Inference<'_> {
    fn of(&self, var: Var) -> &Facts {
        &self.facts[var.index()]
    }

    fn bits(&self, var: Var) -> Option<u64> {
        match self.of(var).fixed? {
            Fixed::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    fn fixed(&self, op: &Op) -> Option<Fixed> {
        let spare = |var: Var| 64 - 8 * self.function.vars[var].size();
        let cut = |bits: u64, var: Var| Fixed::Bits(bits << spare(var) >> spare(var));
        match *op {
            Op::Const { dst, .. } if self.function.vars[dst] == Type::Ptr => {
                Some(Fixed::Start(Regions::NULL))
            }
            Op::Const { dst, bits } => Some(cut(bits, dst)),
            Op::Copy { src, .. } => self.of(src).fixed,
            Op::SlotAddress { slot, .. } => Some(Fixed::Start(self.regions.of_slot(slot))),
            Op::GlobalAddress { global, .. } => Some(Fixed::Start(Regions::of_global(global))),
            Op::Convert { dst, to, src, from, saturate: false, .. } if to != Number::Float => {
                let bits = self.bits(src)?;
                let signed = (bits << spare(src)) as i64 >> spare(src);
                match from {
                    Number::Signed => Some(cut(signed as u64, dst)),
                    Number::Unsigned => Some(cut(bits, dst)),
                    Number::Float => None,
                }
            }
            _ => None,
        }
    }

    /// The facts about what `op` assigns to `dst`.
    fn result(&self, op: &Op, inputs: &[Var], dst: Var) -> Facts {
        let is_pointer = self.function.vars[dst] == Type::Ptr;
        let inherited = inputs.iter().map(|&var| self.of(var).doubt).max().unwrap_or_default();
        let mut facts = Facts::default();
        if is_pointer {
            for &var in inputs.iter().filter(|&&var| self.function.vars[var] == Type::Ptr) {
                facts.cover(self.of(var));
            }
            if let Some(Fixed::Start(region)) = self.fixed(op) {
                facts.cover(&Facts::pointing_to(region));
            }
        }
        match *op {
            Op::Offset { index, stride, .. } => {
                let step = self.bits(index).unwrap_or(1).wrapping_mul(stride as u64);
                facts.offset_bits |= step;
            }
            Op::Narrow { .. } => facts.narrowed = true,
            Op::Load { .. } | Op::Reinterpret { .. } if is_pointer => {
                facts = Facts { loaded: true, offset_bits: u64::MAX, ..Facts::default() };
            }
            _ => {}
        }
        facts.doubt = match *op {
            Op::Copy { .. } | Op::Select { .. } | Op::Reinterpret { .. } => inherited,
            Op::Convert { to, from, .. } if to != Number::Float && from != Number::Float => {
                inherited
            }
            Op::Undefined { .. } => Doubt::Whole,
            Op::CastToSpace { pointer, space, .. } => {
                match self.of(pointer).may_leave(space, self.regions) {
                    true => inherited.max(Doubt::Whole),
                    false => inherited,
                }
            }
            Op::Binary { op, rhs, .. } if divides(op) && self.bits(rhs).unwrap_or(0) == 0 => {
                Doubt::Whole
            }
            Op::Binary { op: BinaryOp::And | BinaryOp::Shl | BinaryOp::UShr, .. } => inherited,
            Op::Load { from, .. } => {
                let pointer = self.of(from.pointer);
                let constant = pointer.regions.iter().all(|&id| self.regions[id].is_constant());
                if constant && !pointer.loaded { Doubt::None } else { Doubt::Bytes }
            }
            Op::Atomic { .. } | Op::Collective { .. } | Op::ReadImage { .. } => Doubt::Bytes,
            _ => inherited.min(Doubt::Whole),
        };
        facts
    }
}

/// Whether `op` is an integer division.
pub(in crate::run) fn divides(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem)
}
