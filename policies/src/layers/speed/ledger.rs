//! Numbers the commands of each queue, and remembers which number an event stands for.

use cladding_core::backend::{EventId, HandleMap, Object, QueueId, QueueInfo};

/// A queue's commands up to and including a number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub(super) queue: QueueId,
    pub(super) number: u64,
}

/// One queue, with what a layer notes about it.
pub(super) struct Lane<T> {
    pub(super) in_order: bool,
    /// How many commands it has accepted.
    pub(super) issued: u64,
    pub(super) notes: T,
}

#[derive(Default)]
pub(super) struct Ledger<T> {
    pub(super) lanes: HandleMap<QueueId, Lane<T>>,
    /// With the number of references to each.
    events: HandleMap<EventId, (Mark, usize)>,
}

impl<T: Default> Ledger<T> {
    pub(super) fn add_queue(&mut self, queue: QueueId, info: QueueInfo) {
        let lane = Lane { in_order: info.is_in_order(), issued: 0, notes: T::default() };
        self.lanes.insert(queue, lane);
    }

    /// Everything that a queue has accepted so far.
    pub(super) fn now(&self, queue: QueueId) -> Mark {
        let number = self.lanes.get(&queue).map_or(0, |lane| lane.issued);
        Mark { queue, number }
    }

    pub(super) fn add_event(&mut self, event: EventId, mark: Mark) {
        self.events.insert(event, (mark, 1));
    }

    pub(super) fn mark_of(&self, event: EventId) -> Option<Mark> {
        self.events.get(&event).map(|entry| entry.0)
    }

    pub(super) fn retain(&mut self, event: EventId) {
        self.events.entry(event).and_modify(|entry| entry.1 += 1);
    }

    pub(super) fn release(&mut self, object: Object) {
        match object {
            Object::Queue(queue) => drop(self.lanes.remove(&queue)),
            Object::Event(event) => match self.events.get_mut(&event) {
                Some((_, references @ 2..)) => *references -= 1,
                _ => drop(self.events.remove(&event)),
            },
            _ => {}
        }
    }
}
