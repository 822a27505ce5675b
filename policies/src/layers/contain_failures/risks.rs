//! Which commands would fail with which unset user events, and the events that are held for them.
//! Nothing here calls the backend.

use std::collections::VecDeque;
use std::time::Instant;

use cladding_core::backend::{Command, EventId, HandleMap, QueueId, Submission};
use smallvec::SmallVec;

use super::GRACE;

/// Some user events, in ascending order.
pub(super) type GateSet = SmallVec<[EventId; 2]>;

/// An unset user event.
pub(super) struct Gate {
    /// A second user event, which never fails and is set with this one.
    pub(super) twin: Option<EventId>,
    pub(super) references: usize,
}

/// A command whose event we hold.
pub(super) struct Held {
    pub(super) event: EventId,
    /// The unset user events that it waits for, directly or not.
    pub(super) gates: GateSet,
    /// Its wait list, of which we hold each event too.
    pub(super) after: SmallVec<[EventId; 2]>,
    /// Whether every later command of its queue waits for it.
    pub(super) is_fence: bool,
    pub(super) has_failed: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) is_out_of_order: bool,
    pub(super) is_released: bool,
    /// The calls that are passing commands to it unwatched.
    pub(super) unwatched_calls: usize,
    /// Whether its commands are watched, since one of them may fail.
    pub(super) is_watched: bool,
    /// Oldest first. A marker in front of the first that may fail stands for all earlier ones.
    pub(super) held: VecDeque<Held>,
    /// The gates of its fences, and those of all its commands.
    gates: [GateSet; 2],
}

#[derive(Default)]
pub(super) struct Risks {
    pub(super) unset: HandleMap<EventId, Gate>,
    pub(super) queues: HandleMap<QueueId, Queue>,
    /// The gates of each held command that has any and has not failed.
    at_risk: HandleMap<EventId, GateSet>,
    /// Failed events whose predecessors have ended, and since when, oldest first.
    pub(super) cooling: VecDeque<(EventId, Instant)>,
}

impl Queue {
    fn count(&mut self, gates: &GateSet, is_fence: bool) {
        self.gates[usize::from(!is_fence)..].iter_mut().for_each(|set| merge(set, gates));
    }

    /// Whether a command of it may yet fail.
    pub(super) fn is_at_risk(&self) -> bool {
        !self.gates[1].is_empty()
    }
}

impl Risks {
    /// The unset user events with which a command would fail.
    pub(super) fn gates_of(&self, submission: &Submission<'_>) -> GateSet {
        let mut gates = GateSet::new();
        if let Some(queue) = self.queues.get(&submission.queue) {
            merge(&mut gates, &queue.gates[usize::from(gathers(submission))]);
        }
        for event in submission.after {
            match self.at_risk.get(event) {
                Some(theirs) => merge(&mut gates, theirs),
                None if self.unset.contains_key(event) => merge(&mut gates, &[*event]),
                None => {}
            }
        }
        gates
    }

    pub(super) fn hold(&mut self, queue: QueueId, held: Held) {
        let queue = self.queues.entry(queue).or_default();
        queue.count(&held.gates, held.is_fence);
        if !held.gates.is_empty() {
            self.at_risk.insert(held.event, held.gates.clone());
        }
        queue.held.push_back(held);
    }

    /// A queue's oldest held command, once it can no longer fail.
    pub(super) fn pop_safe(&mut self, queue: QueueId) -> Option<Held> {
        self.queues.get_mut(&queue)?.held.pop_front_if(|held| held.gates.is_empty())
    }

    /// A failed event that the driver has had time enough to let go of.
    pub(super) fn pop_cooled(&mut self) -> Option<EventId> {
        let cooled = self.cooling.pop_front_if(|(_, since)| since.elapsed() >= GRACE);
        cooled.map(|(event, _)| event)
    }

    /// The held commands that wait for a gate, in ascending order.
    pub(super) fn behind(&self, gate: EventId) -> Vec<EventId> {
        let behind = self.at_risk.iter().filter(|(_, gates)| gates.contains(&gate));
        let mut events: Vec<_> = behind.map(|(event, _)| *event).collect();
        events.sort_unstable();
        events
    }

    /// Notes that a gate has been set, and which commands have failed with it. Returns the in-order
    /// queues that have lost their last commands, each with the last that remains.
    pub(super) fn open(&mut self, gate: EventId, failed: &[EventId]) -> Vec<(QueueId, EventId)> {
        self.unset.remove(&gate);
        self.at_risk.retain(|event, gates| {
            gates.retain(|other| *other != gate);
            !gates.is_empty() && failed.binary_search(event).is_err()
        });
        let mut cut = Vec::new();
        // Not only queues at risk: a command that has failed with one gate may wait for another.
        for (&id, queue) in self.queues.iter_mut().filter(|(_, queue)| !queue.held.is_empty()) {
            let mut held = std::mem::take(&mut queue.held);
            queue.gates = Default::default();
            for command in &mut held {
                command.gates.retain(|other| *other != gate);
                command.has_failed |= failed.binary_search(&command.event).is_ok();
                if !command.has_failed {
                    queue.count(&command.gates, command.is_fence);
                }
            }
            let is_cut = held.back().is_some_and(|last| failed.binary_search(&last.event).is_ok());
            if is_cut && !queue.is_out_of_order && !queue.is_released {
                cut.extend(
                    held.iter()
                        .rfind(|command| !command.has_failed)
                        .map(|command| (id, command.event)),
                );
            }
            queue.held = held;
        }
        cut
    }
}

/// Whether a command waits for all that its queue holds, in order or not.
pub(super) fn gathers(submission: &Submission<'_>) -> bool {
    submission.after.is_empty() && matches!(submission.command, Command::Marker | Command::Barrier)
}

fn merge(set: &mut GateSet, more: &[EventId]) {
    for gate in more {
        if let Err(index) = set.binary_search(gate) {
            set.insert(index, *gate);
        }
    }
}
