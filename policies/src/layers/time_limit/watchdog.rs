//! Makes the callbacks that a lost device never will, so that futures end too.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use cladding_core::Result;
use cladding_core::backend::{Backend, Callback, EventId, Stage, Status};
use parking_lot::Mutex;

use super::helpers::spawn;
use super::{LOST, Verdict};
use crate::threads::run_callback;

struct Watched {
    event: EventId,
    stage: Stage,
    since: Instant,
    /// Taken by the driver or the watchdog, whichever comes first.
    callback: Arc<Mutex<Option<Callback>>>,
    /// Disconnects when the driver has made the callback, or dropped it.
    pending: Receiver<()>,
}

pub(super) struct Watchdog {
    next: Arc<dyn Backend>,
    verdict: Arc<Verdict>,
    /// All have one limit, so the thread gets them in the order of their deadlines.
    thread: Mutex<Option<Sender<Watched>>>,
}

impl Watchdog {
    pub(super) fn new(next: Arc<dyn Backend>, verdict: Arc<Verdict>) -> Self {
        Self { next, verdict, thread: Mutex::default() }
    }

    /// Starts the clock, and returns the callback to give the driver.
    pub(super) fn watch(
        &self,
        event: EventId,
        stage: Stage,
        callback: Callback,
    ) -> Result<Callback> {
        let mut thread = self.thread.lock();
        let thread = match &mut *thread {
            Some(thread) => thread,
            none => {
                let (next, verdict) = (Arc::clone(&self.next), Arc::clone(&self.verdict));
                none.insert(spawn(move |watched: Watched| watched.see_through(&*next, &verdict))?)
            }
        };
        let (callback, (done, pending)) = (Arc::new(Mutex::new(Some(callback))), mpsc::channel());
        let _ = thread.send(Watched {
            event,
            stage,
            since: Instant::now(),
            callback: Arc::clone(&callback),
            pending,
        });
        Ok(Box::new(move |status| {
            drop(done);
            call(&callback, status);
        }))
    }

    /// Lets the thread end once it has seen through what it has.
    pub(super) fn stop(&self) {
        self.thread.lock().take();
    }
}

impl Watched {
    fn see_through(self, next: &dyn Backend, verdict: &Verdict) {
        let left = verdict.limit.saturating_sub(self.since.elapsed());
        let left = if verdict.is_lost() { Duration::ZERO } else { left };
        if self.pending.recv_timeout(left) != Err(RecvTimeoutError::Timeout) {
            return;
        }
        let status = match next.status(self.event) {
            // The device did answer, and only the driver kept quiet.
            Ok(status) if status.has_reached(self.stage) => status,
            // If nobody holds the event, the silence is all there is to go by.
            _ => {
                verdict.give_up();
                Status::Failed(LOST)
            }
        };
        run_callback(|| call(&self.callback, status));
    }
}

fn call(callback: &Mutex<Option<Callback>>, status: Status) {
    let callback = callback.lock().take();
    if let Some(callback) = callback {
        callback(status);
    }
}
