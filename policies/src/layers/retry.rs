//! Tries again when memory runs out while commands are pending.

use std::collections::BTreeSet;

use cladding_core::backend::{
    Backend, Build, Layer, MemoryId, NewMemory, Object, ProgramId, QueueFlags, QueueId, QueueInfo,
    Site,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, watch_gates};
use crate::pins::{Pins, release_due};

/// `retry-when-full`: if creating a memory object or building a program runs out of memory, finishes
/// every queue, which lets the driver free what was released, and tries up to `retries` times more.
///
/// In a callback, or while a user event is unset, the error stands.
pub fn retry_when_full(retries: usize) -> Policy {
    let make =
        move |_: &dyn Backend| Retry { retries, state: Mutex::default(), gates: Gates::default() };
    Policy::new("retry-when-full", make).at(Place::Driver)
}

struct Retry {
    retries: usize,
    state: Mutex<State>,
    gates: Gates,
}

#[derive(Default)]
struct State {
    queues: BTreeSet<QueueId>,
    pins: Pins,
}

impl Retry {
    fn persist<T>(
        &self,
        next: &dyn Backend,
        site: Site,
        call: impl Fn() -> Result<T>,
    ) -> Result<T> {
        for _ in 0..self.retries {
            match call() {
                Err(error) if error.code().is_exhaustion() && self.gates.may_block() => {
                    self.finish_all(next, site)?
                }
                result => return result,
            }
        }
        call()
    }

    fn finish_all(&self, next: &dyn Backend, site: Site) -> Result<()> {
        let mut state = self.state.lock();
        let queues = state.queues.clone();
        queues.iter().for_each(|&queue| state.pins.pin(queue));
        drop(state);
        let result = queues.iter().try_for_each(|&queue| next.finish(queue, site));
        queues.iter().for_each(|&queue| self.state.lock().pins.unpin(queue));
        release_due(next, || self.state.lock().pins.pop_due());
        result
    }
}

impl Layer for Retry {
    watch_gates!();

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        self.persist(next, new.site, || next.create_memory(new))
    }

    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        self.persist(next, build.site, || next.build(build.clone()))
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        let queue = next.create_queue(info, site)?;
        if !info.flags.contains(QueueFlags::ON_DEVICE) {
            self.state.lock().queues.insert(queue);
        }
        Ok(queue)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Queue(queue) = object {
            let mut state = self.state.lock();
            state.queues.remove(&queue);
            if state.pins.postpone(object) {
                return Ok(());
            }
        }
        next.release(object, site)
    }
}
