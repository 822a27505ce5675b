//! Lets one thread at a time into the calls during which a driver runs commands.

use cladding_core::backend::{Backend, EventId, Layer, Object, QueueId, Site, Submission};
use cladding_core::{Place, Policy, Result};
use parking_lot::ReentrantMutex;

use crate::gates::{Gates, watch_gates};

static RUNNING: ReentrantMutex<()> = ReentrantMutex::new(());

/// `lock-running`: for a driver that runs commands on the calling thread, one thread of the process
/// at a time flushes or blocks. While a user event is unset there is no lock, since the thread that
/// is to set it might need one.
pub fn lock_running() -> Policy {
    Policy::new("lock-running", |_| LockRunning::default()).at(Place::Driver).allowing_repeats()
}

#[derive(Default)]
struct LockRunning {
    gates: Gates,
}

impl LockRunning {
    fn locked_if<T>(&self, runs: bool, call: impl FnOnce() -> T) -> T {
        let _turn = (runs && !self.gates.any_unset()).then(|| RUNNING.lock());
        call()
    }
}

impl Layer for LockRunning {
    watch_gates!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.locked_if(submission.command.blocks(), || next.enqueue(submission))
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        self.locked_if(true, || next.flush(queue))
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.locked_if(true, || next.finish(queue, site))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        self.locked_if(true, || next.wait(events, site))
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.locked_if(matches!(object, Object::Queue(_)), || next.release(object, site))
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        self.locked_if(true, || next.close())
    }
}
