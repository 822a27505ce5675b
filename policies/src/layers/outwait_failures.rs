//! Keeps new commands away from a queue until the driver has cleared a failure out of it.

use std::time::{Duration, Instant};

use cladding_core::backend::{
    Backend, EventId, HandleMap, Layer, Object, QueueId, Site, Status, Submission,
};
use cladding_core::{Code, Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, in_callback, watch_gates};
use crate::pins::discard;

/// The driver needs some 50 µs. A queue that takes this long is busy with other work.
const PATIENCE: Duration = Duration::from_millis(5);

/// `outwait-failures`: failing a user event returns once a marker passes each queue that may have
/// waited for it, or after 5 ms. Until then other threads' calls on those queues wait, since the
/// driver would fail them too.
///
/// While other contexts keep the GPU busy, a later command still fails in rare cases.
pub fn outwait_failures() -> Policy {
    Policy::new("outwait-failures", |_| Outwait::default()).at(Place::Guard).allowing_repeats()
}

#[derive(Default)]
struct Outwait {
    gates: Gates,
    /// The queues that were given a wait list while a user event was unset, each with the number of
    /// failures that are being cleared out of it.
    exposed: Mutex<HandleMap<QueueId, usize>>,
}

impl Outwait {
    /// A callback may be what the clearing thread is waiting for.
    #[inline]
    fn await_clearing(&self, queue: QueueId) {
        let is_clearing = || self.exposed.lock().get(&queue).is_some_and(|&count| count > 0);
        while self.gates.any_ever() && !in_callback() && is_clearing() {
            std::thread::yield_now();
        }
    }
}

/// Sends markers until one does not fail. Any error ends the attempt, and is left for the
/// program's own next call to meet.
fn clear(next: &dyn Backend, queue: QueueId, deadline: Instant, site: Site) -> Option<()> {
    loop {
        let marker = next.enqueue(Submission::marker(queue, site)).ok()??;
        let mut status = next.flush(queue).and_then(|()| next.status(marker));
        while status.as_ref().is_ok_and(|status| !status.has_ended()) && Instant::now() < deadline {
            std::thread::yield_now();
            status = next.status(marker);
        }
        discard(next, marker);
        (matches!(status, Ok(Status::Failed(_))) && Instant::now() < deadline).then_some(())?;
    }
}

impl Layer for Outwait {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.await_clearing(submission.queue);
        if !submission.after.is_empty() && self.gates.any_unset() {
            self.exposed.lock().entry(submission.queue).or_default();
        }
        next.enqueue(submission)
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.await_clearing(queue);
        next.finish(queue, site)
    }

    watch_gates!(create_user_event);

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        let mut queues = Vec::new();
        if outcome.is_err() {
            for (&queue, clearing) in self.exposed.lock().iter_mut() {
                *clearing += 1;
                queues.push(queue);
            }
        }
        let set = self.gates.set(next, event, outcome, site);
        let deadline = Instant::now() + PATIENCE;
        for queue in queues {
            clear(next, queue, deadline, site);
            self.exposed.lock().entry(queue).and_modify(|clearing| *clearing -= 1);
        }
        self.exposed.lock().retain(|_, clearing| *clearing > 0 || self.gates.any_unset());
        set
    }

    watch_gates!(on_stage);

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Queue(queue) = object {
            self.await_clearing(queue);
            self.exposed.lock().remove(&queue);
        }
        next.release(object, site)
    }
}
