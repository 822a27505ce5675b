//! Flushes a queue after a number of commands of one kind.

use cladding_core::backend::{
    Backend, CommandKind, EventId, HandleMap, Layer, Object, QueueId, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

/// `flush-launches`, `flush-reads` and so on: flushes a queue once it holds `count` unflushed
/// commands of this kind.
pub fn flush_every(count: usize, kind: CommandKind) -> Policy {
    let name = match kind {
        CommandKind::Launch => "flush-launches".into(),
        CommandKind::Copy => "flush-copies".into(),
        _ => format!("flush-{kind}s"),
    };
    let make = move |_: &dyn Backend| FlushEvery { count, kind, unflushed: Mutex::default() };
    Policy::new(name, make).at(Place::Driver)
}

struct FlushEvery {
    count: usize,
    kind: CommandKind,
    unflushed: Mutex<HandleMap<QueueId, usize>>,
}

impl Layer for FlushEvery {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let queue = submission.queue;
        if submission.command.blocks() {
            self.unflushed.lock().remove(&queue);
            return next.enqueue(submission);
        }
        if submission.command.kind() != self.kind {
            return next.enqueue(submission);
        }
        let event = next.enqueue(submission)?;
        let unflushed =
            *self.unflushed.lock().entry(queue).and_modify(|count| *count += 1).or_insert(1);
        if unflushed >= self.count {
            // The command is enqueued, so this call has succeeded; and the flush is only for speed.
            let _ = self.flush(next, queue);
        }
        Ok(event)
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
        if let Object::Queue(queue) = object {
            self.unflushed.lock().remove(&queue);
        }
        next.release(object, site)
    }
}
