//! The ways into a queue: unwatched where nothing may fail, and otherwise in turn with failures.

use cladding_core::backend::{Backend, Command, EventId, QueueId, Site, Status, Submission};
use cladding_core::{Code, Result};
use smallvec::SmallVec;

use super::risks::{GateSet, Held, Risks, gathers};
use super::{Contain, GRACE};
use crate::pins::discard;

impl Contain {
    /// Counts in a call on a queue where nothing may fail, if that is so.
    pub(super) fn enter_unwatched(&self, queue: QueueId) -> bool {
        let mut risks = self.risks.lock();
        let queue = risks.queues.entry(queue).or_default();
        queue.unwatched_calls += usize::from(!queue.is_watched);
        !queue.is_watched
    }

    pub(super) fn enqueue_unwatched(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let queue = submission.queue;
        let result = next.enqueue(submission);
        self.risks.lock().queues.entry(queue).and_modify(|queue| queue.unwatched_calls -= 1);
        self.returned.notify_all();
        result
    }

    /// A blocking command cannot hold the turn, so it waits until it can no longer fail.
    pub(super) fn enqueue_blocking(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let Submission { queue, after, site, .. } = submission;
        if !after.is_empty() {
            next.wait(after, site)?;
        }
        while !self.enter_unwatched(queue) {
            let Some(marker) = self.enqueue_watched(next, Submission::marker(queue, site))? else {
                continue;
            };
            let waited = next.wait(&[marker], site);
            discard(next, marker);
            if self.risks.lock().queues.get(&queue).is_some_and(|queue| !queue.is_out_of_order) {
                waited?;
            } else if let Err(error) = waited
                && error.code() != Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            {
                return Err(error);
            }
        }
        self.enqueue_unwatched(next, submission)
    }

    pub(super) fn enqueue_watched(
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
        let was_at_risk = risks.queues.get(&queue).is_some_and(|queue| queue.is_at_risk());
        drop(risks);
        if gates.is_empty() && !was_at_risk {
            return next.enqueue(submission);
        }
        let started =
            if was_at_risk { Ok(()) } else { self.start_watching(next, queue, submission.site) };
        let result = started.and_then(|()| self.enqueue_held(next, submission, gates));
        self.review();
        result
    }

    /// Holds a marker behind all that was enqueued unwatched.
    fn start_watching(&self, next: &dyn Backend, id: QueueId, site: Site) -> Result<()> {
        let mut risks = self.risks.lock();
        risks.queues.entry(id).or_default().is_watched = true;
        let is_busy = |risks: &mut Risks| {
            risks.queues.get(&id).is_some_and(|queue| queue.unwatched_calls > 0)
        };
        self.returned.wait_while_for(&mut risks, is_busy, GRACE);
        drop(risks);
        let marker = Submission { wants_event: false, ..Submission::marker(id, site) };
        self.enqueue_held(next, marker, GateSet::new()).map(drop)
    }

    fn enqueue_held(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
        gates: GateSet,
    ) -> Result<Option<EventId>> {
        let Submission { queue, wants_event, site, .. } = submission;
        let is_out_of_order =
            self.risks.lock().queues.get(&queue).is_some_and(|queue| queue.is_out_of_order);
        let is_fence = !is_out_of_order || matches!(submission.command, Command::Barrier);
        let mut after = SmallVec::<[EventId; 8]>::from_slice(submission.after);
        // With one predecessor there is no other to end during the failure. A wait list would
        // change what a marker waits for, so such a one on an out-of-order queue goes without.
        if (!after.is_empty() || is_out_of_order) && !gathers(&submission) {
            for &gate in &gates {
                after.extend(self.twin_of(next, gate, site)?);
            }
        }
        let Some(event) =
            next.enqueue(Submission { after: &after, wants_event: true, ..submission })?
        else {
            return Ok(None);
        };
        // Retaining a live event does not fail.
        let retains = |event: &EventId| next.retain_event(*event).is_ok();
        let after = submission.after.iter().copied().filter(retains).collect();
        let theirs = Some(event).filter(|event| wants_event && retains(event));
        self.risks.lock().hold(queue, Held { event, gates, after, is_fence, has_failed: false });
        Ok(theirs)
    }

    fn twin_of(&self, next: &dyn Backend, gate: EventId, site: Site) -> Result<Option<EventId>> {
        let known = self.risks.lock().unset.get(&gate).map(|gate| gate.twin);
        if known != Some(None) {
            return Ok(known.flatten());
        }
        let twin = next.create_user_event(site)?;
        self.risks.lock().unset.entry(gate).and_modify(|gate| gate.twin = Some(twin));
        Ok(Some(twin))
    }
}

fn failed_event(next: &dyn Backend, code: Code, site: Site) -> Result<EventId> {
    let event = next.create_user_event(site)?;
    next.set_user_event(event, Err(code), site).inspect_err(|_| discard(next, event))?;
    Ok(event)
}
