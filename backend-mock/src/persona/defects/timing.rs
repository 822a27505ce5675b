//! Slow batches, backlogs and wrong clocks.

use cladding_core::backend::{
    Backend, CommandKind, EventId, HandleMap, Layer, Object, Profile, QueueId, Site, Status,
    Submission,
};
use cladding_core::{Result, ensure};
use parking_lot::Mutex;

use super::notes::{Notes, count_references};

/// A command behind too many unflushed ones of some kind takes longer, by its profile.
pub(super) struct LongBatch {
    limit: usize,
    kind: CommandKind,
    unflushed: Mutex<HandleMap<QueueId, usize>>,
    /// The events of the slow commands.
    notes: Notes<()>,
}

impl LongBatch {
    const STALL_NS: u64 = 10_000_000;

    pub(super) fn new(limit: usize, kind: CommandKind) -> Self {
        Self { limit, kind, unflushed: Mutex::default(), notes: Notes::default() }
    }
}

impl Layer for LongBatch {
    count_references!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let mut unflushed = self.unflushed.lock();
        let count = unflushed.entry(submission.queue).or_default();
        let is_slow = *count >= self.limit;
        *count += usize::from(submission.command.kind() == self.kind);
        if submission.command.blocks() {
            *count = 0;
        }
        drop(unflushed);
        next.enqueue(submission).inspect(|event| self.notes.add(event.filter(|_| is_slow), ()))
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        self.unflushed.lock().remove(&queue);
        next.flush(queue)
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.unflushed.lock().remove(&queue);
        next.finish(queue, site)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.notes.release(object);
        if let Object::Queue(queue) = object {
            self.unflushed.lock().remove(&queue);
        }
        next.release(object, site)
    }

    fn profile(&self, next: &dyn Backend, event: EventId) -> Result<Profile> {
        let mut profile = next.profile(event)?;
        profile.ended_ns += self.notes.get(event).map_or(0, |()| Self::STALL_NS);
        Ok(profile)
    }
}

/// Each launch takes host memory, which comes back only when the host has seen it end.
#[derive(Default)]
pub(super) struct Backlog {
    /// For each queue, its launches so far, and how many of them the host has seen end.
    queues: Mutex<HandleMap<QueueId, (u64, u64)>>,
    /// For each event, its queue and the launches up to it.
    notes: Notes<(QueueId, u64)>,
}

impl Backlog {
    const MOST: u64 = 4096;

    fn seen(&self, (queue, launches): (QueueId, u64)) {
        if let Some((all, seen)) = self.queues.lock().get_mut(&queue) {
            *seen = launches.clamp(*seen, *all);
        }
    }

    fn seen_event(&self, event: EventId) {
        if let Some(position) = self.notes.get(event) {
            self.seen(position);
        }
    }
}

impl Layer for Backlog {
    count_references!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let (queue, blocks) = (submission.queue, submission.command.blocks());
        let mut queues = self.queues.lock();
        let (launches, seen) = queues.entry(queue).or_default();
        if submission.command.kind() == CommandKind::Launch {
            ensure!(
                *launches - *seen < Self::MOST,
                OUT_OF_HOST_MEMORY,
                "the driver has no memory for more than {} pending launches",
                Self::MOST
            );
            *launches += 1;
        }
        let position = (queue, *launches);
        drop(queues);
        let event = next.enqueue(submission)?;
        self.notes.add(event, position);
        if blocks {
            self.seen(position);
        }
        Ok(event)
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        next.finish(queue, site).inspect(|()| self.seen((queue, u64::MAX)))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        let result = next.wait(events, site);
        events.iter().for_each(|&event| self.seen_event(event));
        result
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        let status = next.status(event)?;
        if status.has_ended() {
            self.seen_event(event);
        }
        Ok(status)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.notes.release(object);
        if let Object::Queue(queue) = object {
            self.queues.lock().remove(&queue);
        }
        next.release(object, site)
    }
}

/// What a driver gives in place of nanoseconds.
pub(super) enum Clock {
    /// Ticks of 125/3 ns.
    Ticks,
    /// 0, 1, 2 and 3.
    Constants,
}

impl Layer for Clock {
    fn profile(&self, next: &dyn Backend, event: EventId) -> Result<Profile> {
        let Profile { queued_ns, submitted_ns, started_ns, ended_ns } = next.profile(event)?;
        let [queued_ns, submitted_ns, started_ns, ended_ns] = match self {
            Self::Ticks => [queued_ns, submitted_ns, started_ns, ended_ns].map(|ns| ns * 3 / 125),
            Self::Constants => [0, 1, 2, 3],
        };
        Ok(Profile { queued_ns, submitted_ns, started_ns, ended_ns })
    }
}
