//! Threads that make calls for others, and are abandoned if a call does not return.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use cladding_core::{Result, error};
use parking_lot::Mutex;

type Job = Box<dyn FnOnce() + Send>;

/// The idle threads. Each ends when its sender is dropped.
#[derive(Default)]
pub(super) struct Helpers(Mutex<Vec<Sender<Job>>>);

impl Helpers {
    /// The result of `work`, or `None` if it takes longer than `limit`.
    pub(super) fn run<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Option<T>> {
        let idle = self.0.lock().pop();
        let helper = idle.map_or_else(|| spawn(|job: Job| job()), Ok)?;
        let (reply, answer) = mpsc::sync_channel(1);
        let _ = helper
            .send(Box::new(move || drop(reply.send(panic::catch_unwind(AssertUnwindSafe(work))))));
        let Ok(outcome) = answer.recv_timeout(limit) else {
            return Ok(None);
        };
        self.0.lock().push(helper);
        Ok(Some(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))))
    }
}

/// Starts a thread that handles whatever is sent to it, in order.
pub(super) fn spawn<T: Send + 'static>(
    handle: impl FnMut(T) + Send + 'static,
) -> Result<Sender<T>> {
    let (sender, items) = mpsc::channel();
    thread::Builder::new()
        .name("cladding-time-limit".into())
        .spawn(move || items.into_iter().for_each(handle))
        .map_err(|cause| error!(OUT_OF_HOST_MEMORY, "no thread could be started: {cause}"))?;
    Ok(sender)
}
