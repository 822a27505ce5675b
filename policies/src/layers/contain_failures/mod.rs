//! Makes it safe to fail a user event on a driver that spreads the failure carelessly.
//!
//! PoCL has five faults here. It uses a failed command's event after freeing it, so the event of
//! every command that may fail is held. It touches that event again when each of the command's
//! other predecessors ends, so it is held until then. If one of those ends during the failure, it
//! runs the failing command, so such a command also waits for a [twin](risks::Gate::twin) of the
//! user event. A command hangs if it is enqueued behind a failed or failing one, so the two take
//! turns. And an in-order queue whose last command fails forgets those before it, so a marker
//! restores the order.

mod risks;

use std::thread;
use std::time::{Duration, Instant};

use cladding_core::backend::{
    Backend, Command, EventId, Layer, Object, QueueId, QueueInfo, Site, Status, Submission,
};
use cladding_core::{Code, Place, Policy, Result};
use parking_lot::{Condvar, Mutex, ReentrantMutex};
use smallvec::SmallVec;

use self::risks::{Gate, GateSet, Held, Risks};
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
    Policy::new("contain-failures", |_| Contain::default()).at(Place::Guard)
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
    /// Counts in a call on a queue where nothing may fail, if that is so.
    fn enter_unwatched(&self, queue: QueueId) -> bool {
        let mut risks = self.risks.lock();
        let queue = risks.queues.entry(queue).or_default();
        queue.unwatched_calls += usize::from(!queue.is_watched);
        !queue.is_watched
    }

    fn enqueue_unwatched(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let queue = submission.queue;
        let result = next.enqueue(submission);
        self.risks
            .lock()
            .queues
            .entry(queue)
            .and_modify(|queue| queue.unwatched_calls -= 1);
        self.returned.notify_all();
        result
    }

    /// A blocking command cannot hold the turn, so it waits until it can no longer fail.
    fn enqueue_blocking(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let Submission {
            queue, after, site, ..
        } = submission;
        if !after.is_empty() {
            next.wait(after, site)?;
        }
        while !self.enter_unwatched(queue) {
            let Some(marker) = self.enqueue_watched(next, marker(queue, &[], site))? else {
                continue;
            };
            let waited = next.wait(&[marker], site);
            discard(next, marker);
            if self
                .risks
                .lock()
                .queues
                .get(&queue)
                .is_some_and(|queue| !queue.is_out_of_order)
            {
                waited?;
            } else if let Err(error) = waited
                && error.code() != Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            {
                return Err(error);
            }
        }
        self.enqueue_unwatched(next, submission)
    }

    fn enqueue_watched(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let _turn = self.turn.lock();
        for &event in submission.after {
            let status = next.status(event)?;
            if let Status::Failed(code) = status {
                if matches!(submission.command, Command::Map { .. } | Command::Unmap(_)) {
                    status.check()?;
                }
                return submission
                    .wants_event
                    .then(|| failed_event(next, code, submission.site))
                    .transpose();
            }
        }
        let (queue, risks) = (submission.queue, self.risks.lock());
        let gates = risks.gates_of(&submission);
        let was_at_risk = risks
            .queues
            .get(&queue)
            .is_some_and(|queue| queue.is_at_risk());
        drop(risks);
        if gates.is_empty() && !was_at_risk {
            return next.enqueue(submission);
        }
        let started = if was_at_risk {
            Ok(())
        } else {
            self.start_watching(next, queue, submission.site)
        };
        let result = started.and_then(|()| self.enqueue_held(next, submission, gates));
        self.review();
        result
    }

    /// Holds a marker behind all that was enqueued unwatched.
    fn start_watching(&self, next: &dyn Backend, id: QueueId, site: Site) -> Result<()> {
        let mut risks = self.risks.lock();
        risks.queues.entry(id).or_default().is_watched = true;
        let is_busy = |risks: &mut Risks| {
            risks
                .queues
                .get(&id)
                .is_some_and(|queue| queue.unwatched_calls > 0)
        };
        self.returned.wait_while_for(&mut risks, is_busy, GRACE);
        drop(risks);
        let marker = Submission {
            wants_event: false,
            ..marker(id, &[], site)
        };
        self.enqueue_held(next, marker, GateSet::new()).map(drop)
    }

    fn enqueue_held(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
        gates: GateSet,
    ) -> Result<Option<EventId>> {
        let Submission {
            queue,
            wants_event,
            site,
            ..
        } = submission;
        let is_out_of_order = self
            .risks
            .lock()
            .queues
            .get(&queue)
            .is_some_and(|queue| queue.is_out_of_order);
        let is_fence = !is_out_of_order || matches!(submission.command, Command::Barrier);
        let gathers = submission.after.is_empty()
            && matches!(submission.command, Command::Marker | Command::Barrier);
        let mut after = SmallVec::<[EventId; 8]>::from_slice(submission.after);
        // With one predecessor there is no other to end during the failure. A wait list would
        // change what a marker waits for, so such a one on an out-of-order queue goes without.
        if (!after.is_empty() || is_out_of_order) && !gathers {
            for &gate in &gates {
                after.extend(self.twin_of(next, gate, site)?);
            }
        }
        let Some(event) = next.enqueue(Submission {
            after: &after,
            wants_event: true,
            ..submission
        })?
        else {
            return Ok(None);
        };
        // Retaining a live event does not fail.
        let retains = |event: &EventId| next.retain_event(*event).is_ok();
        let after = submission.after.iter().copied().filter(retains).collect();
        let theirs = Some(event).filter(|event| wants_event && retains(event));
        self.risks.lock().hold(
            queue,
            Held {
                event,
                gates,
                after,
                is_fence,
                has_failed: false,
            },
        );
        Ok(theirs)
    }

    fn twin_of(&self, next: &dyn Backend, gate: EventId, site: Site) -> Result<Option<EventId>> {
        let known = self.risks.lock().unset.get(&gate).map(|gate| gate.twin);
        if known != Some(None) {
            return Ok(known.flatten());
        }
        let twin = next.create_user_event(site)?;
        self.risks
            .lock()
            .unset
            .entry(gate)
            .and_modify(|gate| gate.twin = Some(twin));
        Ok(Some(twin))
    }

    /// Stops watching the queues where nothing may fail any more.
    fn review(&self) {
        self.risks.lock().queues.retain(|_, queue| {
            queue.is_watched = queue.is_at_risk();
            !(queue.is_released && queue.held.is_empty())
        });
    }

    /// Gives up the events that the driver has done with. The caller has the turn.
    fn reap(&self, next: &dyn Backend) {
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
            let pop = || {
                self.risks
                    .lock()
                    .queues
                    .get_mut(&id)?
                    .held
                    .pop_front_if(|held| held.gates.is_empty())
            };
            while let Some(held) = pop() {
                if !(has_ended(&held.event) && held.after.iter().all(has_ended)) {
                    self.risks
                        .lock()
                        .queues
                        .entry(id)
                        .or_default()
                        .held
                        .push_front(held);
                    break;
                }
                held.after.iter().for_each(|&event| discard(next, event));
                if held.has_failed {
                    self.risks
                        .lock()
                        .cooling
                        .push_back((held.event, Instant::now()));
                } else {
                    discard(next, held.event);
                }
            }
        }
        release_due(next, || {
            Some(
                self.risks
                    .lock()
                    .cooling
                    .pop_front_if(|(_, since)| since.elapsed() >= GRACE)?
                    .0
                    .into(),
            )
        });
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
        self.risks
            .lock()
            .queues
            .entry(queue)
            .or_default()
            .is_out_of_order = !info.is_in_order();
        Ok(queue)
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        let event = next.create_user_event(site)?;
        self.risks.lock().unset.insert(
            event,
            Gate {
                twin: None,
                references: 1,
            },
        );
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
        let mut failed = if outcome.is_err() {
            risks.behind(event)
        } else {
            Vec::new()
        };
        drop(risks);
        let opened = twin.map_or(Ok(()), |twin| next.set_user_event(twin, Ok(()), site));
        twin.into_iter().for_each(|twin| discard(next, twin));

        failed.retain(|&event| matches!(next.status(event), Ok(Status::Failed(_))));
        let cut = self.risks.lock().open(event, &failed);
        for (queue, last) in cut {
            let last = [last];
            let marker = Submission {
                wants_event: false,
                ..marker(queue, &last, site)
            };
            // A context that a failure has ended takes no marker, and needs none.
            let _ = self.enqueue_watched(next, marker);
        }
        self.reap(next);
        opened
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        self.risks
            .lock()
            .unset
            .entry(event)
            .and_modify(|gate| gate.references += 1);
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
        let (site, unset) = (
            Site::here(),
            Vec::from_iter(self.risks.lock().unset.keys().copied()),
        );
        for event in unset {
            let _ = self.set_user_event(next, event, Err(Code::INVALID_EVENT), site);
        }
        let turn = self.turn.lock();
        let mut risks = self.risks.lock();
        let held: Vec<_> = risks
            .queues
            .values_mut()
            .flat_map(|queue| queue.held.drain(..))
            .collect();
        let mut events: Vec<_> = risks.cooling.drain(..).map(|(event, _)| event).collect();
        drop((risks, turn));

        let any_failed = !events.is_empty() || held.iter().any(|held| held.has_failed);
        events.extend(
            held.into_iter()
                .flat_map(|held| held.after.into_iter().chain([held.event])),
        );
        if any_failed {
            events
                .iter()
                .for_each(|&event| drop(next.wait(&[event], site)));
            thread::sleep(LAST_GRACE);
        }
        events.into_iter().for_each(|event| discard(next, event));
        next.close()
    }
}

fn marker(queue: QueueId, after: &[EventId], site: Site) -> Submission<'_> {
    Submission {
        after,
        wants_event: true,
        site,
        ..Submission::new(queue, Command::Marker)
    }
}

fn failed_event(next: &dyn Backend, code: Code, site: Site) -> Result<EventId> {
    let event = next.create_user_event(site)?;
    next.set_user_event(event, Err(code), site)
        .inspect_err(|_| discard(next, event))?;
    Ok(event)
}
