//! Threads that run callbacks.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::gates::as_callback;

/// How long a thread stays without work.
const IDLE: Duration = Duration::from_secs(2);

/// Work for an executor.
pub(crate) type Job = Box<dyn FnOnce() + Send>;

/// Makes a callback in a driver's stead. A panic ends that callback and nothing else.
pub(crate) fn run_callback(callback: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(|| as_callback(callback))).is_err() {
        tracing::error!("an event's callback panicked");
    }
}

/// Up to `limit` threads, which start when there is work and end when there is none.
pub(crate) struct Threads {
    limit: usize,
    state: Mutex<State>,
    work: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    running: usize,
    idle: usize,
}

impl Threads {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default(), work: Condvar::new() })
    }

    pub(crate) fn execute(self: &Arc<Self>, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        if state.jobs.len() <= state.idle || state.running == self.limit {
            self.work.notify_one();
            return;
        }
        let threads = Arc::clone(self);
        let thread = thread::Builder::new().name("cladding-callbacks".into());
        if thread.spawn(move || threads.serve()).is_ok() {
            state.running += 1;
        } else if state.running == 0
            && let Some(job) = state.jobs.pop_back()
        {
            // On the driver's thread is still better than never.
            drop(state);
            run_callback(job);
        }
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            while let Some(job) = state.jobs.pop_front() {
                MutexGuard::unlocked(&mut state, || run_callback(job));
            }
            state.idle += 1;
            let timed_out = self.work.wait_for(&mut state, IDLE).timed_out();
            state.idle -= 1;
            if timed_out && state.jobs.is_empty() {
                state.running -= 1;
                return;
            }
        }
    }
}
