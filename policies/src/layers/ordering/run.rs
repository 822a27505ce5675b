//! What the commands of a context's only queue have used, in case a second queue appears.

use std::ops::Range;

use cladding_core::backend::{Access, Block, HandleMap, MemoryId};

use super::index::Ticket;
use super::record::Calls;

/// Consecutive commands of an in-order queue, for which no events were made.
pub(super) struct Run {
    pub(super) ticket: Ticket,
    pub(super) calls: Calls,
    /// Per object, from the first to the last byte that was read, and that was written.
    used: HandleMap<MemoryId, [Range<usize>; 2]>,
}

impl Run {
    pub(super) fn new(ticket: Ticket) -> Self {
        Self { ticket, calls: Calls::default(), used: HandleMap::default() }
    }

    #[inline]
    pub(super) fn note(&mut self, access: Access) {
        let new = access.block.hull();
        let hulls = self.used.entry(access.root).or_insert([0..0, 0..0]);
        let hull = &mut hulls[usize::from(access.writes)];
        *hull = if hull.start == hull.end {
            new
        } else {
            hull.start.min(new.start)..hull.end.max(new.end)
        };
    }

    pub(super) fn forget(&mut self, root: MemoryId) {
        self.used.remove(&root);
    }

    pub(super) fn forget_all(&mut self) {
        self.used.clear();
    }

    pub(super) fn accesses(&self) -> impl Iterator<Item = Access> {
        self.used.iter().flat_map(|(&root, hulls)| {
            let used = hulls.iter().zip([false, true]).filter(|(hull, _)| !hull.is_empty());
            used.filter_map(move |(hull, writes)| {
                let block = Block::span(hull.start, hull.len()).ok()?;
                Some(Access { memory: root, root, block, writes })
            })
        })
    }
}
