//! Holds flushes back while a user event is unset.

use std::cell::RefCell;
use std::collections::BTreeSet;

use cladding_core::backend::{Backend, EventId, Layer, Object, QueueId, Site};
use cladding_core::{Code, Place, Policy, Result};
use parking_lot::ReentrantMutex;

use crate::gates::{Gates, watch_gates};

/// `defer-flush`: for a driver whose flush blocks until the queue has run dry. A flush waits in the
/// layer until no user event is unset.
pub fn defer_flush() -> Policy {
    Policy::new("defer-flush", |_| DeferFlush::default()).at(Place::Driver).allowing_repeats()
}

#[derive(Default)]
struct DeferFlush {
    gates: Gates,
    /// The queues that are owed a flush. The lock is held during one, which may run callbacks, so
    /// that no other thread releases the queue.
    owed: ReentrantMutex<RefCell<BTreeSet<QueueId>>>,
}

impl Layer for DeferFlush {
    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        let owed = self.owed.lock();
        if self.gates.any_unset() {
            owed.borrow_mut().insert(queue);
            return Ok(());
        }
        drop(owed);
        next.flush(queue)
    }

    watch_gates!(create_user_event);

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        self.gates.set(next, event, outcome, site)?;
        let owed = self.owed.lock();
        let mut due = std::iter::from_fn(|| {
            if self.gates.any_unset() { None } else { owed.borrow_mut().pop_first() }
        });
        due.try_for_each(|queue| next.flush(queue))
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Queue(queue) = object {
            self.owed.lock().borrow_mut().remove(&queue);
        }
        next.release(object, site)
    }
}
