//! Finds the outstanding accesses to one memory object that overlap a new one.

use std::collections::BTreeMap;

use cladding_core::backend::{Access, Block, QueueId};

/// Names one command of a queue, or a run of them. Later ones have greater numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub(super) queue: QueueId,
    pub(super) number: u64,
}

/// An entry's size class, first byte, ticket number, and place among that ticket's accesses.
///
/// Whatever overlaps a range starts at most its own length before it, so grouping by length keeps
/// a search short even among many small entries and a few large ones.
type Key = (u32, usize, u64, usize);

/// The reads, or the writes, of one queue.
struct Lane {
    queue: QueueId,
    writes: bool,
    entries: BTreeMap<Key, Block>,
}

impl Lane {
    fn overlapping<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = (&'a Key, &'a Block)> {
        let hull = block.hull();
        let class_from = |least| Some(self.entries.range((least, 0, 0, 0)..).next()?.0.0);
        std::iter::successors(class_from(0), move |class| class_from(class + 1))
            .flat_map(move |class| {
                let longest = usize::MAX >> (usize::BITS - 1 - class);
                let first = hull.start.saturating_sub(longest);
                self.entries.range((class, first, 0, 0)..(class, hull.end, 0, 0))
            })
            .filter(|(_, other)| other.overlaps(block))
    }
}

/// The outstanding accesses to one memory object and its sub-buffers.
#[derive(Default)]
pub(super) struct Index(Vec<Lane>);

impl Index {
    pub(super) fn insert(&mut self, ticket: Ticket, place: usize, access: &Access) {
        let (queue, writes) = (ticket.queue, access.writes);
        // An empty lane is taken over, so that queues which come and go leave nothing behind.
        let spare = || self.0.iter().position(|lane| lane.entries.is_empty());
        let index = self.lane(queue, writes).or_else(spare).unwrap_or_else(|| {
            let entries = BTreeMap::new();
            self.0.push(Lane { queue, writes, entries });
            self.0.len() - 1
        });
        let lane = &mut self.0[index];
        (lane.queue, lane.writes) = (queue, writes);
        lane.entries.insert(key(ticket, place, access), access.block);
    }

    pub(super) fn remove(&mut self, ticket: Ticket, place: usize, access: &Access) {
        if let Some(index) = self.lane(ticket.queue, access.writes) {
            self.0[index].entries.remove(&key(ticket, place, access));
        }
    }

    /// The tickets whose accesses conflict with this one, except those of the queue `skipped`.
    pub(super) fn conflicts<'a>(
        &'a self,
        access: &'a Access,
        skipped: Option<QueueId>,
    ) -> impl Iterator<Item = Ticket> {
        self.0
            .iter()
            .filter(move |lane| (lane.writes || access.writes) && Some(lane.queue) != skipped)
            .flat_map(|lane| {
                let queue = lane.queue;
                lane.overlapping(&access.block).map(move |(key, _)| Ticket { queue, number: key.2 })
            })
    }

    /// Hides the entries of a queue that `access` stands in for: whatever conflicts with them
    /// conflicts with it too. `precedes` says which tickets end before it does.
    pub(super) fn hide(&mut self, queue: QueueId, access: &Access, precedes: impl Fn(u64) -> bool) {
        let lanes = self.0.iter_mut();
        for lane in lanes.filter(|lane| lane.queue == queue && (access.writes || !lane.writes)) {
            let hidden: smallvec::SmallVec<[Key; 4]> = lane
                .overlapping(&access.block)
                .filter(|(key, block)| covers(&access.block, block) && precedes(key.2))
                .map(|(key, _)| *key)
                .collect();
            for key in hidden {
                lane.entries.remove(&key);
            }
        }
    }

    fn lane(&self, queue: QueueId, writes: bool) -> Option<usize> {
        self.0.iter().position(|lane| lane.queue == queue && lane.writes == writes)
    }
}

fn key(ticket: Ticket, place: usize, access: &Access) -> Key {
    let hull = access.block.hull();
    (hull.len().max(1).ilog2(), hull.start, ticket.number, place)
}

fn covers(outer: &Block, inner: &Block) -> bool {
    let (hull, inside) = (outer.hull(), inner.hull());
    let solid = outer.bytes() == hull.len();
    outer == inner || (solid && hull.start <= inside.start && inside.end <= hull.end)
}
