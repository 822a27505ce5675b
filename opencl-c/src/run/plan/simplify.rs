//! Removes what cannot matter: unreachable blocks, needless jumps and unused values.
//!
//! Accesses to memory always stay, since each one is checked.

use std::mem;

use super::Liveness;
use crate::arena::{Arena, Id};
use crate::ir::{Block, Function, Op, Terminator};

/// Keeps the reachable blocks, in reverse postorder, and joins each to its only predecessor.
pub(super) fn order_blocks(function: &mut Function) {
    let order = reverse_postorder(function);
    let mut ways_in = vec![0_u32; function.blocks.len()];
    for &id in &order {
        for next in function.blocks[id].end.0.successors() {
            ways_in[next.index()] += 1;
        }
    }
    let mut blocks = Arena::default();
    let mut new_ids = vec![None; function.blocks.len()];
    for id in order {
        if new_ids[id.index()].is_some() {
            continue;
        }
        let new_id = Id::new(blocks.len());
        let (mut ops, mut last) = (Vec::new(), id);
        loop {
            new_ids[last.index()] = Some(new_id);
            ops.append(&mut function.blocks[last].ops);
            let meets = ops.last().is_some_and(|(op, _)| op.is_meeting());
            match function.blocks[last].end.0 {
                Terminator::Jump(next) if ways_in[next.index()] == 1 && !meets => last = next,
                _ => break,
            }
        }
        let end = function.blocks[last].end.clone();
        blocks.push(Block { ops, end });
    }
    let new_id = |old: Id<Block>| new_ids[old.index()].expect("a successor is reachable");
    for id in (0..blocks.len()).map(Id::new) {
        blocks[id].end.0 = blocks[id].end.0.renamed(|var| var, new_id);
    }
    function.blocks = blocks;
}

fn reverse_postorder(function: &Function) -> Vec<Id<Block>> {
    let visit = |id: Id<Block>| (id, function.blocks[id].end.0.successors());
    let mut seen = vec![false; function.blocks.len()];
    let mut order = Vec::new();
    let mut stack = vec![visit(Id::new(0))];
    while let Some((id, successors)) = stack.last_mut() {
        match successors.pop() {
            Some(next) if !mem::replace(&mut seen[next.index()], true) => stack.push(visit(next)),
            Some(_) => {}
            None => {
                order.push(*id);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Removes the operations whose only effect is a value that is never read. Among them is the
/// [`Op::Undefined`] of each variable that is assigned before every use.
///
/// Returns the most variables that are live at one point.
pub(super) fn remove_unused(function: &mut Function, liveness: &Liveness) -> usize {
    let mut most = 0;
    // A variable is live while its entry names the block in hand.
    let mut live = vec![None; function.vars.len()];
    for id in (0..function.blocks.len()).map(Id::new) {
        let block = &mut function.blocks[id];
        let successors = block.end.0.successors();
        let live_out = successors.iter().flat_map(|&next| liveness.at_start(next));
        let mut count = 0;
        for var in live_out.chain(block.end.0.inputs()) {
            count += usize::from(live[var.index()].replace(id) != Some(id));
        }
        block.ops.reverse();
        block.ops.retain(|(op, _)| {
            let (inputs, outputs) = op.operands();
            let ended = outputs.iter().filter(|var| live[var.index()].take() == Some(id)).count();
            let needed = ended > 0 || has_effect(op);
            if needed {
                count +=
                    inputs.iter().filter(|var| live[var.index()].replace(id) != Some(id)).count();
                count -= ended;
            }
            most = most.max(count);
            needed
        });
        block.ops.reverse();
    }
    most
}

pub(super) fn has_effect(op: &Op) -> bool {
    op.is_meeting()
        || matches!(
            op,
            Op::Declare { .. }
                | Op::Load { .. }
                | Op::Store { .. }
                | Op::CopyBytes { .. }
                | Op::Zero { .. }
                | Op::Atomic { .. }
                | Op::Fence { .. }
                | Op::Printf { .. }
                | Op::ReadImage { .. }
                | Op::WriteImage { .. }
        )
}
