//! Makes the callbacks that a driver drops when an event fails.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use cladding_core::backend::{
    Backend, Callback, EventId, Layer, Object, Site, Stage, Status, clone_box,
};
use cladding_core::{Code, Place, Policy, Result, error};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::pins::{Pins, release_due};
use crate::threads::run_callback;

/// How long a callback is left to the driver before its event is looked at.
const PATIENCE: Duration = Duration::from_secs(1);
/// The first pause between looks while a failure spreads. It doubles up to [`PATIENCE`].
const FIRST_PAUSE: Duration = Duration::from_millis(1);

/// `complete-callbacks`: calls back, and so resolves futures, when an event has failed and the
/// driver stays silent. A thread looks at the events whose callbacks are over a second old.
pub fn complete_callbacks() -> Policy {
    policy(false)
}

/// `complete-callbacks` for a driver that is known to drop them: once a failure has been seen,
/// events are looked at without that delay.
pub fn complete_callbacks_promptly() -> Policy {
    policy(true)
}

fn policy(prompt: bool) -> Policy {
    let make = move |_: &dyn Backend| Completion { prompt, shared: Arc::default() };
    Policy::new("complete-callbacks", make).at(Place::Events).allowing_repeats()
}

struct Completion {
    prompt: bool,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// In order of registration. Each pins its event.
    pending: BTreeMap<u64, Pending>,
    count: u64,
    pins: Pins,
    has_seen_failure: bool,
    /// The pause before the next look, while a failure may be spreading.
    hurry: Option<Duration>,
    watcher: Option<JoinHandle<()>>,
    closed: bool,
}

struct Pending {
    event: EventId,
    callback: Callback,
    since: Instant,
}

impl Shared {
    /// The callback, for whichever of the driver and the watcher comes first. This makes no OpenCL
    /// call, since some drivers allow none in a callback.
    fn take(&self, key: u64) -> Option<Callback> {
        let mut state = self.state.lock();
        let pending = state.pending.remove(&key)?;
        state.pins.unpin(pending.event);
        Some(pending.callback)
    }

    /// Makes the callbacks of at least this age whose events have failed.
    fn rescue(&self, next: &dyn Backend, age: Duration) {
        let state = self.state.lock();
        let old = state.pending.iter().take_while(|(_, pending)| pending.since.elapsed() >= age);
        let keys: Vec<u64> = old.map(|(key, _)| *key).collect();
        drop(state);
        for key in keys {
            let mut state = self.state.lock();
            let Some(event) = state.pending.get(&key).map(|pending| pending.event) else {
                continue;
            };
            state.pins.pin(event);
            let status = MutexGuard::unlocked(&mut state, || next.status(event));
            state.pins.unpin(event);
            drop(state);
            if let Ok(status @ Status::Failed(_)) = status
                && let Some(callback) = self.take(key)
            {
                run_callback(|| callback(status));
            }
        }
    }

    /// The watcher's thread, which ends when nothing is pending.
    fn watch(&self, next: &dyn Backend) {
        let mut state = self.state.lock();
        while !state.closed && !state.pending.is_empty() {
            let pause = state.hurry.unwrap_or(PATIENCE);
            if self.changed.wait_for(&mut state, pause).timed_out() && !state.closed {
                let age = state.hurry.map_or(PATIENCE, |_| Duration::ZERO);
                state.hurry = state.hurry.map(|pause| pause * 2).filter(|pause| *pause < PATIENCE);
                MutexGuard::unlocked(&mut state, || self.rescue(next, age));
            }
        }
        state.watcher = None;
    }

    fn stop(&self) -> Option<JoinHandle<()>> {
        let mut state = self.state.lock();
        state.closed = true;
        self.changed.notify_all();
        state.watcher.take()
    }
}

impl Completion {
    fn release_due(&self, next: &dyn Backend) {
        release_due(next, || self.shared.state.lock().pins.pop_due());
    }

    fn after_failure(&self, next: &dyn Backend) {
        if self.prompt {
            self.shared.rescue(next, Duration::ZERO);
            let mut state = self.shared.state.lock();
            state.has_seen_failure = true;
            self.hurry(&mut state);
        }
    }

    fn hurry(&self, state: &mut State) {
        if state.hurry.replace(FIRST_PAUSE) != Some(FIRST_PAUSE) {
            self.shared.changed.notify_all();
        }
    }

    /// Files a callback, and sees to it that the watcher runs.
    fn file(&self, next: &dyn Backend, event: EventId, callback: Callback) -> Result<u64> {
        let mut state = self.shared.state.lock();
        if state.watcher.is_none() && !state.closed {
            let (shared, next) = (Arc::clone(&self.shared), clone_box(next));
            let thread = thread::Builder::new().name("cladding-watcher".into());
            let watcher = thread.spawn(move || shared.watch(&*next));
            state.watcher = Some(watcher.map_err(|cause| {
                error!(OUT_OF_HOST_MEMORY, "no thread could be started: {cause}")
            })?);
        }
        if state.has_seen_failure {
            self.hurry(&mut state);
        }
        state.count += 1;
        let (key, since) = (state.count, Instant::now());
        state.pending.insert(key, Pending { event, callback, since });
        state.pins.pin(event);
        Ok(key)
    }
}

impl Layer for Completion {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        let key = self.file(next, event, callback)?;
        let shared = Arc::clone(&self.shared);
        let relay =
            move |status| shared.take(key).into_iter().for_each(|callback| callback(status));
        let result = next.on_stage(event, stage, Box::new(relay), site);
        if result.is_err() {
            self.shared.take(key);
        }
        self.release_due(next);
        result
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        next.set_user_event(event, outcome, site)?;
        if outcome.is_err() {
            self.after_failure(next);
        }
        Ok(())
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        next.wait(events, site).inspect_err(|_| self.after_failure(next))
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if !matches!(object, Object::Event(_)) {
            return next.release(object, site);
        }
        let mut state = self.shared.state.lock();
        if state.pins.postpone(object) {
            return Ok(());
        }
        if state.pins.any_due() {
            MutexGuard::unlocked(&mut state, || self.release_due(next));
        }
        drop(state);
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        // A callback that the watcher makes may be what closes the context.
        let watcher =
            self.shared.stop().filter(|watcher| watcher.thread().id() != thread::current().id());
        if let Some(watcher) = watcher {
            let _ = watcher.join();
        }
        self.shared.rescue(next, Duration::ZERO);
        self.shared.state.lock().pins.unpin_all();
        self.release_due(next);
        next.close()
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        self.shared.stop();
    }
}
