//! What each piece of work costs in steps. The costs follow the time that it takes here, so that
//! a budget of steps bounds the wait for an endless loop of any kind.

use crate::ir::{BinaryOp, Block, Math, Op};

/// A call from generated code to the machine, or one phase of a work-group.
pub(super) const CALL: u64 = 300;

/// A fault, each time that it repeats.
pub(super) const FAULT: u64 = 2_000;

/// A `printf`.
pub(super) const PRINT: u64 = 3_000;

/// A granule of memory that the machine checks, or an operand that it works on.
pub(super) const ELEMENT: u64 = 30;

/// Filling or copying `bytes`.
pub(super) fn of_bytes(bytes: u64) -> u64 {
    bytes / 8
}

/// One pass through `block`.
pub(super) fn of_block(block: &Block) -> u64 {
    2 + block.ops.iter().map(|(op, _)| of_op(op)).sum::<u64>()
}

fn of_op(op: &Op) -> u64 {
    match *op {
        Op::Const { .. } | Op::Copy { .. } | Op::SlotAddress { .. } | Op::GlobalAddress { .. } => 0,
        Op::Binary { op, .. } if op == BinaryOp::FDiv || super::plan::divides(op) => 8,
        Op::Math { function, .. } => match function {
            Math::Fabs | Math::Fma | Math::Fmin | Math::Fmax | Math::Copysign => 2,
            Math::Sqrt | Math::Rsqrt | Math::Floor | Math::Ceil | Math::Trunc | Math::Rint => 8,
            _ => 30,
        },
        Op::Load { dst: ref lanes, .. } | Op::Store { src: ref lanes, .. } => {
            3 + lanes.len() as u64
        }
        Op::CopyBytes { size, .. } | Op::Zero { size, .. } => 8 + of_bytes(size),
        Op::Atomic { .. } | Op::Barrier { .. } => 8,
        _ => 1,
    }
}
