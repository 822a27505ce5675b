//! Makes it safe to fail a user event on a driver that spreads the failure carelessly.
//!
//! PoCL has five faults here. It uses a failed command's event after freeing it, so the event of
//! every command that may fail is held. It touches that event again when each of the command's
//! other predecessors ends, so it is held until then. If one of those ends during the failure, it
//! runs the failing command, so such a command also waits for a [twin](risks::Gate::twin) of the
//! user event. A command hangs if it is enqueued behind a failed or failing one, so the two take
//! turns. And an in-order queue whose last command fails forgets those before it, so a marker
//! restores the order.

mod enqueue;
mod risks;

use std::thread;
use std::time::{Duration, Instant};

use cladding_core::backend::{
    Backend, EventId, Layer, Object, QueueId, QueueInfo, Site, Status, Submission,
};
use cladding_core::{Code, Place, Policy, Result};
use parking_lot::{Condvar, Mutex, ReentrantMutex};
use smallvec::SmallVec;

use self::risks::{Gate, Risks};
use crate::pins::{discard, release_due};

/// How long the driver may go on using a failed event after its predecessors show as ended, and
/// how long another thread's call may take to reach the driver.
const GRACE: Duration = Duration::from_secs(1);
/// The first of those, for a context that is closing and so has no other work.
const LAST_GRACE: Duration = Duration::from_millis(20);

/// `contain-failures`: keeps the driver from crashing or hanging when a user event fails.
///
/// A command whose wait list holds a failed event is not enqueued: its event has failed from the
/// start, and a blocking command, a map or an unmap returns the error. Commands that wait for no
/// unset user event, directly or not, get no event for this.
pub fn contain_failures() -> Policy {
    Policy::new("contain-failures", |_| Contain::default()).at(Place::Guard).allowing_repeats()
}

#[derive(Default)]
struct Contain {
    /// Held while a user event is set, and while a watched command is enqueued.
    turn: ReentrantMutex<()>,
    risks: Mutex<Risks>,
    /// Signalled when an unwatched call returns.
    returned: Condvar,
}

impl Contain {
    /// Stops watching the queues where nothing may fail any more.
    fn review(&self) {
        self.risks.lock().queues.retain(|_, queue| {
            queue.is_watched = queue.is_at_risk();
            !(queue.is_released && queue.held.is_empty())
        });
    }

    /// Gives up the events that the driver has done with.
    fn reap(&self, next: &dyn Backend) {
        let _turn = self.turn.lock();
        let has_ended = |event: &EventId| next.status(*event).is_ok_and(Status::has_ended);
        let risks = self.risks.lock();
        let queues: SmallVec<[_; 8]> = risks
            .queues
            .iter()
            .filter(|(_, queue)| !queue.held.is_empty())
            .map(|(id, _)| *id)
            .collect();
        drop(risks);
        for id in queues {
            while let Some(held) = { self.risks.lock().pop_safe(id) } {
                if !(has_ended(&held.event) && held.after.iter().all(has_ended)) {
                    self.risks.lock().queues.entry(id).or_default().held.push_front(held);
                    break;
                }
                held.after.iter().for_each(|&event| discard(next, event));
                if held.has_failed {
                    self.risks.lock().cooling.push_back((held.event, Instant::now()));
                } else {
                    discard(next, held.event);
                }
            }
        }
        release_due(next, || self.risks.lock().pop_cooled().map(Object::from));
        self.review();
    }
}

impl Layer for Contain {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if submission.command.blocks() {
            self.enqueue_blocking(next, submission)
        } else if submission.after.is_empty() && self.enter_unwatched(submission.queue) {
            self.enqueue_unwatched(next, submission)
        } else {
            self.enqueue_watched(next, submission)
        }
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        let queue = next.create_queue(info, site)?;
        self.risks.lock().queues.entry(queue).or_default().is_out_of_order = !info.is_in_order();
        Ok(queue)
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        // Not when one is set, which callbacks often do: their own events may be locked then.
        self.reap(next);
        let event = next.create_user_event(site)?;
        self.risks.lock().unset.insert(event, Gate { twin: None, references: 1 });
        Ok(event)
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        let _turn = self.turn.lock();
        next.set_user_event(event, outcome, site)?;
        let risks = self.risks.lock();
        let twin = risks.unset.get(&event).and_then(|gate| gate.twin);
        let mut failed = if outcome.is_err() { risks.behind(event) } else { Vec::new() };
        drop(risks);
        let opened = twin.map_or(Ok(()), |twin| next.set_user_event(twin, Ok(()), site));
        twin.into_iter().for_each(|twin| discard(next, twin));

        failed.retain(|&event| matches!(next.status(event), Ok(Status::Failed(_))));
        let cut = self.risks.lock().open(event, &failed);
        for (queue, last) in cut {
            let marker = Submission {
                after: &[last],
                wants_event: false,
                ..Submission::marker(queue, site)
            };
            // A context that a failure has ended takes no marker, and needs none.
            let _ = self.enqueue_watched(next, marker);
        }
        self.review();
        opened
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        self.risks.lock().unset.entry(event).and_modify(|gate| gate.references += 1);
        Ok(())
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        let mut risks = self.risks.lock();
        match object {
            Object::Event(event) if let Some(gate) = risks.unset.get_mut(&event) => {
                gate.references -= 1;
                if gate.references == 0 {
                    drop(risks);
                    // Nobody could set it any more, and our own references must not hide that.
                    self.set_user_event(next, event, Err(Code::INVALID_EVENT), site)?;
                    return next.release(object, site);
                }
            }
            Object::Queue(id) if let Some(queue) = risks.queues.get_mut(&id) => {
                queue.is_released = true;
                if queue.held.is_empty() {
                    risks.queues.remove(&id);
                }
            }
            _ => {}
        }
        drop(risks);
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let (site, unset) = (Site::here(), Vec::from_iter(self.risks.lock().unset.keys().copied()));
        for event in unset {
            let _ = self.set_user_event(next, event, Err(Code::INVALID_EVENT), site);
        }
        let turn = self.turn.lock();
        let mut risks = self.risks.lock();
        let held: Vec<_> =
            risks.queues.values_mut().flat_map(|queue| queue.held.drain(..)).collect();
        let mut events: Vec<_> = risks.cooling.drain(..).map(|(event, _)| event).collect();
        drop((risks, turn));

        let any_failed = !events.is_empty() || held.iter().any(|held| held.has_failed);
        events.extend(held.into_iter().flat_map(|held| held.after.into_iter().chain([held.event])));
        if any_failed {
            events.iter().for_each(|&event| drop(next.wait(&[event], site)));
            thread::sleep(LAST_GRACE);
        }
        events.into_iter().for_each(|event| discard(next, event));
        next.close()
    }
}
