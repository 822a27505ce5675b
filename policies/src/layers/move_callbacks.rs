//! Moves callbacks off the driver's threads.

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use cladding_core::backend::{Backend, Callback, EventId, Layer, Site, Stage};
use cladding_core::{Place, Policy, Result};
use parking_lot::{Condvar, Mutex};

use crate::gates::in_callback;
use crate::threads::{Job, Threads};

static SHARED: LazyLock<Arc<Threads>> =
    LazyLock::new(|| Threads::new(available_parallelism().map_or(1, usize::from).max(4)));

type Execute = dyn Fn(Job) + Send + Sync;

/// Where [`move_callbacks`] runs callbacks.
#[derive(Clone, Default)]
pub enum Executor {
    /// On threads that all contexts share: one per core, and at least four.
    #[default]
    Shared,
    /// On one thread per context, in the order in which the driver made them.
    SingleThread,
    /// Wherever this function sends them. It is called on the driver's thread.
    Custom(Arc<Execute>),
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shared => "Shared",
            Self::SingleThread => "SingleThread",
            Self::Custom(_) => "Custom",
        })
    }
}

/// `move-callbacks`: the driver's thread only hands each callback to an executor.
///
/// Closing the context waits for the callbacks that were handed over, unless the executor is a
/// custom one, which may need the closing thread to run them.
pub fn move_callbacks(executor: Executor) -> Policy {
    let make = move |_: &dyn Backend| {
        let on = |threads: Arc<Threads>| Arc::new(move |job| threads.execute(job));
        let (execute, waits): (Arc<Execute>, _) = match &executor {
            Executor::Shared => (on(Arc::clone(&SHARED)), true),
            Executor::SingleThread => (on(Threads::new(1)), true),
            Executor::Custom(execute) => (Arc::clone(execute), false),
        };
        Move { execute, waits, backlog: Arc::default() }
    };
    Policy::new("move-callbacks", make).at(Place::Events).allowing_repeats()
}

struct Move {
    execute: Arc<Execute>,
    waits: bool,
    backlog: Arc<Backlog>,
}

/// The callbacks that were handed over and have not returned.
#[derive(Default)]
struct Backlog {
    count: Mutex<usize>,
    emptied: Condvar,
}

/// Counts one of them until it is dropped, by a panic too.
struct Counted(Arc<Backlog>);

impl Counted {
    fn new(backlog: Arc<Backlog>) -> Self {
        *backlog.count.lock() += 1;
        Self(backlog)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        *self.0.count.lock() -= 1;
        self.0.emptied.notify_all();
    }
}

impl Move {
    fn drain(&self) {
        if self.waits && !in_callback() {
            self.backlog.emptied.wait_while(&mut self.backlog.count.lock(), |count| *count > 0);
        }
    }
}

impl Layer for Move {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        let (execute, backlog) = (Arc::clone(&self.execute), Arc::clone(&self.backlog));
        let relay = move |status| {
            let counted = Counted::new(backlog);
            execute(Box::new(move || {
                callback(status);
                drop(counted);
            }));
        };
        next.on_stage(event, stage, Box::new(relay), site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        // First those that may still need the context, then those that closing it sets off.
        self.drain();
        let result = next.close();
        self.drain();
        result
    }
}
