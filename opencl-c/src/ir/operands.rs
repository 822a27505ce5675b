//! Which variables an operation reads and assigns, and where a block leads.

use smallvec::SmallVec;

use super::{Address, Block, Op, Terminator, Var};
use crate::arena::Id;

/// Calls `$input` on each variable that `$op` reads and `$output` on each that it assigns, in the
/// order of their fields. As a macro it serves both shared and mutable references.
#[rustfmt::skip]
macro_rules! visit {
    ($op:expr, $input:ident, $output:ident) => {
        match $op {
            Op::Declare { .. } | Op::WaitForCopies => {}
            Op::Const { dst, .. }
            | Op::Undefined { dst, .. }
            | Op::SlotAddress { dst, .. }
            | Op::GlobalAddress { dst, .. } => $output(dst),
            Op::Copy { dst, src: a }
            | Op::Unary { dst, src: a, .. }
            | Op::Convert { dst, src: a, .. }
            | Op::Narrow { dst, base: a, .. }
            | Op::CastToSpace { dst, pointer: a, .. }
            | Op::InSpace { dst, pointer: a, .. }
            | Op::WorkItem { dst, dimension: a, .. }
            | Op::QueryImage { dst, image: a, .. } => { $input(a); $output(dst) }
            Op::Binary { dst, lhs: a, rhs: b, .. }
            | Op::Compare { dst, lhs: a, rhs: b, .. }
            | Op::Offset { dst, base: a, index: b, .. } => { $input(a); $input(b); $output(dst) }
            Op::Select { dst, condition, then, otherwise } => {
                for var in [condition, then, otherwise] { $input(var) }
                $output(dst)
            }
            Op::Reinterpret { dst, src: args } | Op::Call { dst, args, .. } => {
                for var in args { $input(var) }
                for var in dst { $output(var) }
            }
            Op::Math { dst, args, .. } | Op::Collective { dst, args, .. } => {
                for var in args { $input(var) }
                $output(dst)
            }
            Op::Load { dst, from: Address { pointer, .. } } => {
                $input(pointer);
                for var in dst { $output(var) }
            }
            Op::Store { to: Address { pointer, .. }, src } => {
                $input(pointer);
                for var in src { $input(var) }
            }
            Op::CopyBytes { to: Address { pointer: a, .. }, from: Address { pointer: b, .. }, .. } => {
                $input(a);
                $input(b)
            }
            Op::Zero { to: Address { pointer: a, .. }, .. }
            | Op::Barrier { flags: a }
            | Op::Fence { flags: a, .. } => $input(a),
            Op::Atomic { dst, at: Address { pointer, .. }, args, .. } => {
                $input(pointer);
                for var in args { $input(var) }
                $output(dst)
            }
            Op::AsyncCopy { to, from, count, to_stride, from_stride, .. } => {
                for var in [to, from, count, to_stride, from_stride] { $input(var) }
            }
            Op::Printf { dst, format, args } => {
                $input(format);
                for lanes in args { for var in lanes { $input(var) } }
                $output(dst)
            }
            Op::ReadImage { dst, image, sampler, coordinates, .. } => {
                $input(image);
                if let Some(var) = sampler { $input(var) }
                for var in coordinates { $input(var) }
                for var in dst { $output(var) }
            }
            Op::WriteImage { image, coordinates, texel, .. } => {
                $input(image);
                for var in coordinates { $input(var) }
                for var in texel { $input(var) }
            }
        }
    };
}

type Vars = SmallVec<[Var; 4]>;

impl Op {
    /// The variables that it reads, and those that it assigns.
    pub(crate) fn operands(&self) -> (Vars, Vars) {
        let (mut inputs, mut outputs) = (Vars::new(), Vars::new());
        let mut input = |var: &Var| inputs.push(*var);
        let mut output = |var: &Var| outputs.push(*var);
        visit!(self, input, output);
        (inputs, outputs)
    }

    /// Replaces each of its variables.
    pub(crate) fn rename(&mut self, new: impl Fn(Var) -> Var) {
        let rename = |var: &mut Var| *var = new(*var);
        visit!(self, rename, rename);
    }

    /// Whether all the work-items of a group meet at it.
    pub(crate) fn is_meeting(&self) -> bool {
        matches!(
            self,
            Op::Barrier { .. } | Op::Collective { .. } | Op::AsyncCopy { .. } | Op::WaitForCopies
        )
    }
}

impl Terminator {
    /// The variables that it reads.
    pub(crate) fn inputs(&self) -> &[Var] {
        match self {
            Self::Jump(_) => &[],
            Self::Branch { condition: var, .. } | Self::Switch { value: var, .. } => {
                std::slice::from_ref(var)
            }
            Self::Return(lanes) => lanes,
        }
    }

    /// The blocks that it leads to, once for each way there.
    pub(crate) fn successors(&self) -> SmallVec<[Id<Block>; 2]> {
        match self {
            Self::Jump(target) => SmallVec::from_slice(&[*target]),
            Self::Branch { then, otherwise, .. } => SmallVec::from_slice(&[*then, *otherwise]),
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Self::Return(_) => SmallVec::new(),
        }
    }

    /// The same with other variables and blocks.
    pub(crate) fn renamed(
        &self,
        var: impl Fn(Var) -> Var,
        block: impl Fn(Id<Block>) -> Id<Block>,
    ) -> Self {
        match self {
            Self::Jump(target) => Self::Jump(block(*target)),
            Self::Branch { condition, then, otherwise } => Self::Branch {
                condition: var(*condition),
                then: block(*then),
                otherwise: block(*otherwise),
            },
            Self::Switch { value, cases, default } => Self::Switch {
                value: var(*value),
                cases: cases.iter().map(|&(case, to)| (case, block(to))).collect(),
                default: block(*default),
            },
            Self::Return(lanes) => Self::Return(lanes.iter().map(|&lane| var(lane)).collect()),
        }
    }
}
