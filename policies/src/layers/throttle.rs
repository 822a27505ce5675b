//! Keeps the host from running far ahead of the device.

use std::mem;

use cladding_core::backend::{
    Backend, Command, EventId, HandleMap, Layer, Object, QueueId, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, watch_gates};
use crate::pins::{discard, outwait};

/// `throttle-launches`: before a queue starts on a batch of this many launches, waits for the end of
/// the batch before the last. It never waits in a callback, or while a user event is unset.
pub fn throttle_launches(batch: usize) -> Policy {
    let make = move |_: &dyn Backend| Throttle {
        batch,
        queues: Mutex::default(),
        gates: Gates::default(),
    };
    Policy::new("throttle-launches", make).at(Place::Driver)
}

struct Throttle {
    batch: usize,
    queues: Mutex<HandleMap<QueueId, Batches>>,
    gates: Gates,
}

#[derive(Default)]
struct Batches {
    /// The launches in the current one.
    launches: usize,
    /// A marker behind the one before.
    end: Option<EventId>,
}

impl Throttle {
    fn end_batch(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        let end = next.enqueue(Submission::marker(queue, site))?;
        let earlier = mem::replace(&mut self.queues.lock().entry(queue).or_default().end, end);
        let Some(earlier) = earlier else {
            return Ok(());
        };
        if self.gates.may_block() {
            return outwait(next, earlier, site);
        }
        discard(next, earlier);
        Ok(())
    }
}

impl Layer for Throttle {
    watch_gates!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Launch(_) = submission.command {
            let mut queues = self.queues.lock();
            let launches = &mut queues.entry(submission.queue).or_default().launches;
            let is_full = *launches >= self.batch;
            *launches = if is_full { 1 } else { *launches + 1 };
            drop(queues);
            if is_full {
                self.end_batch(next, submission.queue, submission.site)?;
            }
        }
        next.enqueue(submission)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Queue(queue) = object {
            let batches = self.queues.lock().remove(&queue);
            batches
                .into_iter()
                .filter_map(|batches| batches.end)
                .for_each(|end| discard(next, end));
        }
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let queues = mem::take(&mut *self.queues.lock());
        queues.into_values().filter_map(|batches| batches.end).for_each(|end| discard(next, end));
        next.close()
    }
}
