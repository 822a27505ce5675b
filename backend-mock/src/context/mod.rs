//! One context of the mock: its state, and the frame around every call.
//!
//! No thread of ours runs commands. They run inside the host's calls, one at a time, when
//! something needs them. Only callbacks have a thread, which takes turns with the host. So for one
//! host thread everything follows from the schedule.

mod backend;
mod checks;
mod clock;
mod courier;
mod enqueue;
mod graph;
mod history;
mod host;
mod lanes;
mod launch;
mod map;
mod memory;
mod objects;
mod progress;
mod stall;
mod teardown;
mod work;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use cladding_core::backend::{Backend, Listener, Notice, Site, Status};
use cladding_core::info::DeviceInfo;
use cladding_core::{Result, ensure};
use parking_lot::{Condvar, Mutex, MutexGuard};

pub(crate) use courier::is_in_callback;
pub(crate) use graph::NodeId;
pub(crate) use progress::Verdict;

use crate::device::Model;
use crate::shared::Shared;
use crate::{Finding, Kind};
use courier::{Courier, Due};
use graph::Graph;
use memory::Budget;
use objects::Objects;

pub(crate) struct Context {
    shared: Arc<Shared>,
    models: Vec<Arc<Model>>,
    devices: Arc<[DeviceInfo]>,
    budget: Budget,
    state: Mutex<State>,
    /// Tells blocked host threads that something has happened.
    changed: Condvar,
    /// Wakes the thread that makes callbacks.
    bell: Condvar,
}

type Guard<'a> = MutexGuard<'a, State>;

#[derive(Default)]
struct State {
    graph: Graph,
    objects: Objects,
    courier: Courier,
    listeners: Vec<Listener>,
    is_closed: bool,
    /// The thread that is running a command, with the lock released.
    runner: Option<ThreadId>,
    /// How many threads are inside a blocking call.
    blocked: usize,
    /// Counts calls and commands, to tell a quiet context from a busy one.
    activity: u64,
    first_thread: Option<ThreadId>,
    /// Whether more than one thread has used queues, so that another may yet flush them.
    has_several_threads: bool,
    was_polled: bool,
    /// Commands that were overtaken by a later one which may conflict with them.
    overtaken: Vec<NodeId>,
    /// The host memory that pending commands will write.
    filling: Vec<(NodeId, Range<usize>)>,
    stalls: stall::Stalls,
}

impl State {
    /// Whether this thread is not plainly one of a layer's own, which only watches.
    fn may_be_host_thread(&self) -> bool {
        let is_this = |first| first == thread::current().id();
        self.has_several_threads || self.first_thread.is_none_or(is_this)
    }

    fn note_thread(&mut self) {
        if !self.has_several_threads && !is_in_callback() {
            let this = thread::current().id();
            self.has_several_threads = *self.first_thread.get_or_insert(this) != this;
        }
    }
}

impl Context {
    pub(crate) fn open(
        shared: Arc<Shared>,
        models: Vec<Arc<Model>>,
    ) -> (Arc<Self>, Box<dyn Backend>) {
        let devices = match &models[..] {
            [only] => Arc::clone(&only.alone),
            all => all.iter().map(|model| model.info().clone()).collect(),
        };
        let memory = devices.iter().map(|device| device.global_mem_bytes);
        let mut state = State::default();
        let recipe = &shared.recipe;
        state.graph.after_failure = recipe.after_failure.unwrap_or(recipe.defects.after_failure());
        let context = Arc::new(Self {
            budget: Arc::new(memory.fold(0, u64::saturating_add).into()),
            shared,
            models,
            devices,
            state: Mutex::new(state),
            changed: Condvar::new(),
            bell: Condvar::new(),
        });
        let backend = backend::MockBackend::new(Arc::clone(&context));
        (context, Box::new(backend))
    }

    /// Locks the state of an open context, for a query.
    fn lock(&self) -> Result<Guard<'_>> {
        let state = self.state.lock();
        ensure!(!state.is_closed, INVALID_CONTEXT, "the context is closed");
        Ok(state)
    }

    /// Runs a call that changes something. Callbacks that were left for later come before it, and
    /// what it has made runnable for someone who waits comes after it.
    fn call<T>(self: &Arc<Self>, body: impl FnOnce(&mut Guard<'_>) -> Result<T>) -> Result<T> {
        self.shared.await_late_callbacks();
        let mut state = self.state.lock();
        self.confirm_suspicion(&mut state);
        self.catch_up(&mut state);
        ensure!(!state.is_closed, INVALID_CONTEXT, "the context is closed");
        state.activity += 1;
        let result = body(&mut state);
        self.settle(&mut state);
        result
    }

    /// Runs what someone waits for, and lets the callbacks of that be made.
    fn settle(self: &Arc<Self>, state: &mut Guard<'_>) {
        // A blocked thread will run what is needed, and must not be kept by the work of others.
        while state.blocked == 0 && self.run_needed(state) {}
        self.changed.notify_all();
        self.dispatch(state);
    }

    /// Raises a finding, of which the context's listeners hear too.
    fn report(&self, state: &mut State, finding: &Finding) {
        if !self.shared.report(finding, false) {
            return;
        }
        for listener in &state.listeners {
            let (listener, message) = (Arc::clone(listener), finding.to_string());
            let tell = move |_| {
                listener(Notice { message: &message, private: &[] });
            };
            state.graph.due.push_back(Due {
                callback: Box::new(tell),
                status: Status::Complete,
                proves: None,
                site: finding.calls.first().map_or(Site::here(), |call| call.site),
            });
        }
    }

    fn forbid_in_callback(&self, state: &mut State, what: &str, site: Site) {
        if is_in_callback() {
            let message = "a callback made a call that may block, which is undefined";
            let mut finding = Finding::new(Kind::BlockingInCallback, message)
                .with_cure("let the callback hand this work to another thread");
            if let Some(registered) = state.courier.current {
                finding = finding.at("callback registered", registered);
            }
            self.report(state, &finding.at(what, site));
        }
    }

    /// Refuses a wait from inside a command, since no other command runs until that one ends.
    fn forbid_in_stub(&self, state: &State, what: &str, site: Site) -> Result<()> {
        if state.runner.is_none_or(|runner| runner != thread::current().id()) {
            return Ok(());
        }
        let finding = Finding::new(Kind::Deadlock, "a stub waits for its own context")
            .at(what, site)
            .with_cure("let the stub work on its arguments, or give it a context of its own");
        self.shared.report(&finding, false);
        Err(finding.into())
    }

    /// Whether there is nothing more to learn from it.
    pub(crate) fn is_spent(&self) -> bool {
        self.state.try_lock().is_some_and(|state| state.is_closed)
    }

    pub(crate) fn live_objects(&self) -> usize {
        self.state.lock().objects.len()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
