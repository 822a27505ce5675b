//! Lanes: the order that a queue gives its commands, and what is remembered of a released queue.

use std::collections::{BTreeSet, VecDeque};
use std::ops::{Index, IndexMut};

use cladding_core::backend::{CommandKind, QueueInfo};
use smallvec::SmallVec;

use super::NodeId;
use super::clock::Clock;

/// How many released queues are remembered whose end the host has not seen. Each one widens every
/// clock, and keeps the memory of its commands.
const MOST_RETIRED: usize = 64;

/// The commands of a queue. It outlives the queue, and may then serve another.
#[derive(Default)]
pub(super) struct Lane {
    pub(super) info: QueueInfo,
    pending: BTreeSet<NodeId>,
    /// All that has ended here, and what came before that.
    pub(super) ended: Clock,
    pub(super) enqueued: u64,
    unflushed: Vec<NodeId>,
    /// The latest command that all later ones wait for, until it ends.
    fence: Option<NodeId>,
    fenced: Clock,
    /// The latest command that waits for all earlier ones.
    gather: NodeId,
}

impl Lane {
    /// The commands that have not ended, oldest first.
    pub(super) fn pending(
        &self,
    ) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator<Item = NodeId> {
        self.pending.iter().copied()
    }

    /// Adds a command. Of those that the queue puts before it, the ended ones go into `clock` and
    /// the others are returned.
    pub(super) fn admit(
        &mut self,
        id: NodeId,
        kind: CommandKind,
        has_wait_list: bool,
        clock: &mut Clock,
    ) -> SmallVec<[NodeId; 2]> {
        let mut earlier = SmallVec::from_iter(self.fence);
        clock.join(&self.fenced);
        let is_marker = matches!(kind, CommandKind::Marker | CommandKind::Barrier);
        if is_marker && !has_wait_list && !self.info.is_in_order() {
            earlier.extend(self.pending.range(self.gather..).copied());
            clock.join(&self.ended);
            self.gather = id;
        }
        if self.info.is_in_order() || kind == CommandKind::Barrier {
            self.fence = Some(id);
        }
        self.enqueued += 1;
        self.pending.insert(id);
        self.unflushed.push(id);
        earlier
    }

    /// Gives the commands that this flush sends to the device.
    pub(super) fn flush(&mut self) -> Vec<NodeId> {
        std::mem::take(&mut self.unflushed)
    }

    pub(super) fn end(&mut self, id: NodeId, clock: &Clock) {
        self.pending.remove(&id);
        self.ended.join(clock);
        if self.fence.take_if(|fence| *fence == id).is_some() {
            self.fenced.join(clock);
        }
    }
}

/// The lanes of a context, by their index.
#[derive(Default)]
pub(super) struct Lanes {
    all: Vec<Lane>,
    /// Those of released queues, in order of release. All but the last [`MOST_RETIRED`] are overdue.
    retired: VecDeque<usize>,
}

impl Lanes {
    /// A lane for a new queue: if possible one whose end the host has seen, or an overdue one. The
    /// host then counts as having seen that one end, which may hide a race but invents none.
    pub(super) fn open(&mut self, info: QueueInfo, host: &mut Clock) -> usize {
        let overdue = self.retired.len().saturating_sub(MOST_RETIRED);
        let is_free = |(position, &index): (usize, &usize)| {
            let lane = &self.all[index];
            lane.pending.is_empty() && (position < overdue || host.covers_all(&lane.ended))
        };
        let free = self.retired.iter().enumerate().position(is_free);
        let index = free.and_then(|position| self.retired.remove(position)).unwrap_or_else(|| {
            self.all.push(Lane::default());
            self.all.len() - 1
        });
        host.join(&self.all[index].ended);
        self.all[index].info = info;
        index
    }

    /// Notes the release of a lane's queue. Returns the commands of the lane that this makes
    /// overdue, which the caller must force so that it can be used again.
    pub(super) fn retire(&mut self, index: usize) -> Vec<NodeId> {
        self.retired.push_back(index);
        let overdue = self.retired.iter().nth_back(MOST_RETIRED);
        overdue.map(|&index| self.all[index].pending().collect()).unwrap_or_default()
    }
}

impl Index<usize> for Lanes {
    type Output = Lane;

    fn index(&self, index: usize) -> &Lane {
        &self.all[index]
    }
}

impl IndexMut<usize> for Lanes {
    fn index_mut(&mut self, index: usize) -> &mut Lane {
        &mut self.all[index]
    }
}

#[cfg(test)]
mod tests {
    use cladding_core::Result;
    use cladding_core::backend::{Command, DeviceId, Driver, EventId, Site, Submission};

    use super::*;
    use crate::{Kind, Mock};

    #[test]
    fn a_queue_for_each_job_takes_a_bounded_number_of_lanes() -> Result<()> {
        // What becomes of each job, and how many lanes the thousand of them may take.
        for (runs, is_seen, lanes) in [(false, false, 65), (true, false, 65), (true, true, 1)] {
            let mock = Mock::builder().allow(Kind::EarlyRelease).build();
            let (backend, site) = (mock.open(&[DeviceId(0)])?, Site::here());
            let job = |after: &[EventId]| {
                let queue = backend.create_queue(QueueInfo::default(), site)?;
                backend.enqueue(Submission { after, ..Submission::new(queue, Command::Marker) })?;
                if is_seen && after.is_empty() {
                    backend.finish(queue, site)?;
                }
                backend.release(queue.into(), site)
            };
            // One that stays behind a user event keeps its own lane, and no other.
            let gate = backend.create_user_event(site)?;
            job(&[gate])?;
            for _ in 0..1000 {
                job(&[])?;
                while runs && mock.step().is_some() {}
            }
            assert_eq!(mock.0.contexts.lock()[0].state.lock().graph.lanes.all.len(), 1 + lanes);
            backend.set_user_event(gate, Ok(()), site)?;
            backend.release(gate.into(), site)?;
        }
        Ok(())
    }
}
