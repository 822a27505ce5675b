//! Which variables hold a value that may yet be read.

use crate::arena::Id;
use crate::ir::{Block, Function, Var};
use crate::run::{LaunchError, limits};

/// The live variables at the start of each block, and the ways into it.
#[derive(Debug)]
pub(in crate::run) struct Liveness {
    at_start: Vec<Vec<Var>>,
    predecessors: Vec<Vec<Id<Block>>>,
}

impl Liveness {
    /// Walks back from each read to the assignments that reach it, so the cost is that of the
    /// answer.
    pub(super) fn new(function: &Function) -> Result<Self, LaunchError> {
        let mut predecessors = vec![Vec::new(); function.blocks.len()];
        // The blocks that read each variable before they assign it, and those that assign it.
        let mut readers = vec![Vec::new(); function.vars.len()];
        let mut writers = vec![smallvec::SmallVec::<[_; 2]>::new(); function.vars.len()];
        for (id, block) in function.blocks.iter() {
            for next in block.end.0.successors() {
                predecessors[next.index()].push(id);
            }
            let end = (block.end.0.inputs().into(), Default::default());
            for (inputs, outputs) in block.ops.iter().map(|(op, _)| op.operands()).chain([end]) {
                for var in inputs {
                    if writers[var.index()].last() != Some(&id) {
                        readers[var.index()].push(id);
                    }
                }
                for var in outputs {
                    writers[var.index()].push(id);
                }
            }
        }

        let mut at_start = vec![Vec::new(); function.blocks.len()];
        let mut assigns = vec![None; function.blocks.len()];
        let mut size = 0;
        for (index, mut work) in readers.into_iter().enumerate() {
            let var = Var::new(index);
            if !work.is_empty() {
                writers[index].iter().for_each(|id| assigns[id.index()] = Some(var));
            }
            while let Some(id) = work.pop() {
                if at_start[id.index()].last() != Some(&var) {
                    at_start[id.index()].push(var);
                    size += 1;
                    let before = predecessors[id.index()].iter();
                    work.extend(before.filter(|id| assigns[id.index()] != Some(var)));
                }
            }
            if size > limits::LIVE_VALUES {
                let reason = "too many variables are live across too many branches";
                return Err(LaunchError::TooLarge(reason.into()));
            }
        }
        Ok(Self { at_start, predecessors })
    }

    pub(in crate::run) fn at_start(&self, block: Id<Block>) -> &[Var] {
        &self.at_start[block.index()]
    }

    pub(in crate::run) fn predecessors(&self, block: Id<Block>) -> &[Id<Block>] {
        &self.predecessors[block.index()]
    }

    /// Leaves out the variables that need not be carried from block to block.
    pub(super) fn retain(&mut self, carried: impl Fn(Var) -> bool) {
        for vars in &mut self.at_start {
            vars.retain(|&var| carried(var));
        }
    }
}
