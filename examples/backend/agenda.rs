//! The commands that wait. Each runs on whichever thread ends the last thing that it waits for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cladding::Status;
use cladding::backend::{HandleMap, QueueId};

use crate::signal::Signal;

/// What a command does, with all that it needs for that.
pub(crate) type Work = Box<dyn FnOnce() + Send>;

/// What a command waits for.
pub(crate) struct Turn {
    /// The command before it in its queue.
    pub(crate) previous: Option<Arc<Signal>>,
    /// Its wait list, whose failures it shares.
    pub(crate) after: Vec<Arc<Signal>>,
}

impl Turn {
    fn has_come(&self) -> bool {
        self.previous.iter().chain(&self.after).all(|signal| signal.status().has_ended())
    }

    /// Blocks until it has come. Gives the first failure in the wait list, or else `Complete`.
    pub(crate) fn wait(&self) -> Status {
        self.previous.iter().chain(&self.after).for_each(|signal| _ = signal.wait());
        let mut statuses = self.after.iter().map(|signal| signal.status());
        statuses.find(|&status| status != Status::Complete).unwrap_or(Status::Complete)
    }
}

struct Job {
    turn: Turn,
    work: Work,
    signal: Arc<Signal>,
}

/// The jobs of each queue that has any, in order. They outlive a queue that is released.
#[derive(Default)]
pub(crate) struct Agenda(Mutex<HandleMap<QueueId, VecDeque<Job>>>);

impl Agenda {
    pub(crate) fn add(&self, queue: QueueId, turn: Turn, work: Work, signal: Arc<Signal>) {
        self.0.lock().unwrap().entry(queue).or_default().push_back(Job { turn, work, signal });
    }

    /// Ends a signal that is no job's, and runs what was waiting for it.
    pub(crate) fn end(&self, signal: &Signal, status: Status) {
        signal.end(status);
        self.advance();
    }

    /// Runs jobs for as long as one is ready.
    pub(crate) fn advance(&self) {
        while let Some(Job { turn, work, signal }) = self.take_ready() {
            let status = turn.wait();
            // Either way the work is gone, and with it any claim, before anyone hears of the end.
            match status {
                Status::Complete => work(),
                _ => drop(work),
            }
            signal.end(status);
        }
    }

    fn take_ready(&self) -> Option<Job> {
        let mut queues = self.0.lock().unwrap();
        queues.retain(|_, jobs| !jobs.is_empty());
        queues.values_mut().find_map(|jobs| jobs.pop_front_if(|job| job.turn.has_come()))
    }
}
