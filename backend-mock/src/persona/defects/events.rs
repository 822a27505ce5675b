//! Waits, flushes and releases that a driver does not survive.

use std::time::{Duration, Instant};

use cladding_core::backend::{
    Backend, CommandKind, EventId, HandleMap, Layer, Object, QueueId, Site, Status, Submission,
};
use cladding_core::{Code, Error, Result};
use parking_lot::Mutex;

use super::Alarm;
use super::notes::{Gates, Notes, count_references};
use crate::Kind;

/// A command stays queued for ever if its wait list holds an event that has failed already.
pub(super) struct WaitAfterFailure(pub(super) Alarm);

impl Layer for WaitAfterFailure {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        for &event in submission.after {
            if let Ok(Status::Failed(_)) = next.status(event) {
                return Err(self.0.hang(
                    "the command waits for ever on an event that has failed",
                    submission.site,
                ));
            }
        }
        next.enqueue(submission)
    }
}

/// A command that has failed has the status of a complete one. Only a wait tells of the failure.
#[derive(Default)]
pub(super) struct FailureShownAsComplete {
    /// The user events, whose status is true.
    notes: Notes<()>,
}

impl Layer for FailureShownAsComplete {
    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        next.create_user_event(site).inspect(|&event| self.notes.add(Some(event), ()))
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        Ok(match next.status(event)? {
            Status::Failed(_) if self.notes.get(event).is_none() => Status::Complete,
            status => status,
        })
    }

    count_references!();

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.notes.release(object);
        next.release(object, site)
    }
}

/// A user event's failure also fails a finish or a blocking command that comes next on the queue.
#[derive(Default)]
pub(super) struct LingeringFailure {
    gates: Gates<QueueId>,
    lingering: Mutex<HandleMap<QueueId, Code>>,
}

impl LingeringFailure {
    fn pass(&self, queue: QueueId, blocks: bool) -> Result<()> {
        let code = self.lingering.lock().remove(&queue).filter(|_| blocks);
        code.map_or(Ok(()), |code| Err(Error::new(code, "it fails with an earlier command")))
    }
}

impl Layer for LingeringFailure {
    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        next.create_user_event(site).inspect(|&event| self.gates.add(event))
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let Submission { queue, after, .. } = submission;
        self.pass(queue, submission.command.blocks())?;
        next.enqueue(submission).inspect(|_| _ = self.gates.note(after, queue))
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        next.finish(queue, site).and_then(|()| self.pass(queue, true))
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        let queues = self.gates.open(event).into_iter();
        self.lingering.lock().extend(queues.filter_map(|queue| Some((queue, outcome.err()?))));
        next.set_user_event(event, outcome, site)
    }
}

/// A command's event, if it has one, and its call.
type Waiter = (Option<EventId>, Site);

/// The process crashes if a command fails with a user event, and nobody holds the command's event.
pub(super) struct FreedOnFailure {
    alarm: Alarm,
    gates: Gates<Waiter>,
    notes: Notes<()>,
}

impl FreedOnFailure {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, gates: Gates::default(), notes: Notes::default() }
    }
}

impl Layer for FreedOnFailure {
    count_references!();

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        next.create_user_event(site).inspect(|&event| self.gates.add(event))
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let (after, site) = (submission.after, submission.site);
        let event = next.enqueue(submission)?;
        self.notes.add(event, ());
        self.gates.note(after, (event, site));
        Ok(event)
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        let waiters = self.gates.open(event);
        let is_freed = |waiter: &Waiter| waiter.0.and_then(|event| self.notes.get(event)).is_none();
        if outcome.is_err()
            && let Some((_, site)) = waiters.into_iter().find(is_freed)
        {
            let symptom = "the command fails, and the driver uses its event after freeing it";
            self.alarm.report(Kind::DriverCrash, symptom, site);
        }
        next.set_user_event(event, outcome, site)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.notes.release(object);
        next.release(object, site)
    }
}

/// The next command crashes if a read's event was freed soon after the read was enqueued.
pub(super) struct ReadEventFreed {
    alarm: Alarm,
    notes: Notes<Instant>,
    freed_at: Mutex<Option<Site>>,
}

impl ReadEventFreed {
    const SOON: Duration = Duration::from_millis(900);

    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, notes: Notes::default(), freed_at: Mutex::default() }
    }
}

impl Layer for ReadEventFreed {
    count_references!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Some(site) = self.freed_at.lock().take() {
            let symptom = "the event of a read was freed while the driver still used it";
            return Err(self.alarm.crash(symptom, site));
        }
        let started = (submission.command.kind() == CommandKind::Read).then(Instant::now);
        let event = next.enqueue(submission)?;
        if let Some(started) = started {
            self.notes.add(event, started);
        }
        Ok(event)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if self.notes.release(object).is_some_and(|started| started.elapsed() < Self::SOON) {
            *self.freed_at.lock() = Some(site);
        }
        next.release(object, site)
    }
}

/// A flush runs the queue on the caller's thread, and so never gets past an unset user event.
pub(super) struct BlockingFlush {
    alarm: Alarm,
    gates: Gates<(QueueId, Site)>,
}

impl BlockingFlush {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, gates: Gates::default() }
    }
}

impl Layer for BlockingFlush {
    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        next.create_user_event(site).inspect(|&event| self.gates.add(event))
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        self.gates.open(event);
        next.set_user_event(event, outcome, site)
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.gates.note(submission.after, (submission.queue, submission.site));
        next.enqueue(submission)
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        let Some((_, site)) = self.gates.find(|waiter| waiter.0 == queue) else {
            return next.flush(queue);
        };
        Err(self.alarm.hang("a flush never returns, since a command waits for a user event", site))
    }
}

/// A finish waits only if it has something to flush. These are the queues that have nothing.
#[derive(Default)]
pub(super) struct EarlyFinish(Mutex<HandleMap<QueueId, ()>>);

impl Layer for EarlyFinish {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.0.lock().remove(&submission.queue);
        next.enqueue(submission)
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        next.flush(queue).inspect(|()| _ = self.0.lock().insert(queue, ()))
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        let is_flushed = self.0.lock().contains_key(&queue);
        if is_flushed { Ok(()) } else { next.finish(queue, site) }
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Queue(queue) = object {
            self.0.lock().remove(&queue);
        }
        next.release(object, site)
    }
}
