//! The callbacks that are still to be made, and the thread that looks at their events.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use cladding_core::backend::{Backend, Callback, EventId, Site, Stage, Status, clone_box};
use cladding_core::{Result, error};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::gates::Gates;
use crate::naps::nap_after;
use crate::pins::{Pins, release_due};
use crate::threads::run_callback;

/// How long a callback is left to the driver before its event is looked at, and how long an event
/// that does not start is polled before the backend, which may know it for a deadlock, gets it.
const PATIENCE: Duration = Duration::from_secs(1);
/// The first pause between looks while a failure spreads. It doubles up to [`PATIENCE`].
const FIRST_PAUSE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Watcher {
    pub(super) state: Mutex<State>,
    pub(super) gates: Gates,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    /// In order of registration. Each pins its event.
    pending: BTreeMap<u64, Pending>,
    count: u64,
    pub(super) pins: Pins,
    has_seen_failure: bool,
    /// The pause before the next look, while a failure may be spreading.
    hurry: Option<Duration>,
    /// How many callbacks the driver has not been given.
    unregistered: usize,
    /// When the last of those was filed, or a user event was set.
    stirred: Option<Instant>,
    thread: Option<JoinHandle<()>>,
    closed: bool,
}

/// What a callback waits for.
#[derive(Clone, Copy)]
pub(super) struct Trigger {
    pub(super) event: EventId,
    pub(super) stage: Stage,
    pub(super) site: Site,
}

struct Pending {
    trigger: Trigger,
    callback: Callback,
    since: Instant,
    is_registered: bool,
}

impl Watcher {
    /// Files a callback, to be polled for unless it is [registered](Self::register) at once.
    pub(super) fn file(
        self: &Arc<Self>,
        next: &dyn Backend,
        trigger: Trigger,
        callback: Callback,
        is_polled: bool,
    ) -> Result<()> {
        let mut state = self.state.lock();
        if state.thread.is_none() && !state.closed {
            let (this, next) = (Arc::clone(self), clone_box(next));
            let thread = thread::Builder::new().name("cladding-watcher".into());
            let thread = thread.spawn(move || this.watch(&*next));
            state.thread = Some(thread.map_err(|cause| {
                error!(OUT_OF_HOST_MEMORY, "no thread could be started: {cause}")
            })?);
        }
        if state.has_seen_failure {
            self.hurry(&mut state);
        }
        state.count += 1;
        let (key, since, is_registered) = (state.count, Instant::now(), !is_polled || state.closed);
        state.pending.insert(key, Pending { trigger, callback, since, is_registered });
        state.pins.pin(trigger.event);
        state.unregistered += usize::from(!is_registered);
        drop(state);
        if is_registered {
            return self.register(next, key, trigger).inspect_err(|_| drop(self.take(key)));
        }
        self.stir();
        Ok(())
    }

    /// Gives a callback to the driver.
    fn register(self: &Arc<Self>, next: &dyn Backend, key: u64, on: Trigger) -> Result<()> {
        let this = Arc::clone(self);
        let relay = move |status| this.take(key).into_iter().for_each(|callback| callback(status));
        next.on_stage(on.event, on.stage, Box::new(relay), on.site)
    }

    /// The callback, for whichever of the driver and the watcher comes first. This makes no OpenCL
    /// call, since some drivers allow none in a callback.
    fn take(&self, key: u64) -> Option<Callback> {
        let mut state = self.state.lock();
        let pending = state.pending.remove(&key)?;
        state.pins.unpin(pending.trigger.event);
        state.unregistered -= usize::from(!pending.is_registered);
        Some(pending.callback)
    }

    /// Makes the callbacks that the driver will not: the polled ones that are due, and those of at
    /// least this age whose events have failed.
    fn look(self: &Arc<Self>, next: &dyn Backend, age: Duration) {
        let (state, now) = (self.state.lock(), Instant::now());
        let is_ours = |pending: &Pending| !pending.is_registered || now - pending.since >= age;
        let keys: Vec<u64> =
            state.pending.iter().filter(|(_, it)| is_ours(it)).map(|(key, _)| *key).collect();
        drop(state);
        keys.into_iter().for_each(|key| self.look_at(next, key));
    }

    fn look_at(self: &Arc<Self>, next: &dyn Backend, key: u64) {
        let mut state = self.state.lock();
        let Some(&Pending { trigger, since, is_registered, .. }) = state.pending.get(&key) else {
            return;
        };
        state.pins.pin(trigger.event);
        let status = MutexGuard::unlocked(&mut state, || next.status(trigger.event));
        let is_due = match status {
            Ok(Status::Failed(_)) => true,
            Ok(status) => !is_registered && status.has_reached(trigger.stage),
            Err(_) => false,
        };
        let may_be_stuck = match status {
            Ok(Status::Queued) | Err(_) => true,
            Ok(Status::Submitted) => self.gates.any_unset(),
            Ok(_) => false,
        };
        let is_given_up = state.closed || (may_be_stuck && since.elapsed() >= PATIENCE);
        let mut outcome = status.ok().filter(|_| is_due);
        if !is_due
            && is_given_up
            && let Some(pending) = state.pending.get_mut(&key).filter(|it| !it.is_registered)
        {
            pending.is_registered = true;
            state.unregistered -= 1;
            let registered = MutexGuard::unlocked(&mut state, || self.register(next, key, trigger));
            outcome = registered.err().map(|error| Status::Failed(error.code()));
        }
        state.pins.unpin(trigger.event);
        drop(state);
        if let Some(status) = outcome
            && let Some(callback) = self.take(key)
        {
            run_callback(|| callback(status));
        }
    }

    /// The life of the thread, which ends once nothing has been pending for a while.
    fn watch(self: &Arc<Self>, next: &dyn Backend) {
        let mut state = self.state.lock();
        while !state.closed {
            let nap = state.stirred.map(|stirred| nap_after(stirred.elapsed()));
            let pause = match nap {
                // Also with nothing to poll, since the next callback is likely to come soon.
                Some(None) => Duration::ZERO,
                Some(Some(nap)) if state.unregistered > 0 => nap,
                _ => state.hurry.unwrap_or(PATIENCE),
            };
            if pause.is_zero() {
                MutexGuard::unlocked(&mut state, thread::yield_now);
            } else if !self.changed.wait_for(&mut state, pause).timed_out() || state.closed {
                continue;
            } else if state.pending.is_empty() && pause == PATIENCE {
                break;
            }
            let age = state.hurry.map_or(PATIENCE, |_| Duration::ZERO);
            state.hurry = state.hurry.map(|pause| pause * 2).filter(|pause| *pause < PATIENCE);
            MutexGuard::unlocked(&mut state, || self.look(next, age));
        }
        state.thread = None;
    }

    /// Polls quickly again, since something may now be about to end.
    pub(super) fn stir(&self) {
        let mut state = self.state.lock();
        if state.unregistered > 0 {
            state.stirred = Some(Instant::now());
            self.changed.notify_all();
        }
    }

    /// Looks for failed events now, and soon after each later registration.
    pub(super) fn note_failure(self: &Arc<Self>, next: &dyn Backend) {
        self.look(next, Duration::ZERO);
        let mut state = self.state.lock();
        state.has_seen_failure = true;
        self.hurry(&mut state);
    }

    fn hurry(&self, state: &mut State) {
        if state.hurry.replace(FIRST_PAUSE) != Some(FIRST_PAUSE) {
            self.changed.notify_all();
        }
    }

    pub(super) fn release_due(&self, next: &dyn Backend) {
        release_due(next, || self.state.lock().pins.pop_due());
    }

    pub(super) fn stop(&self) -> Option<JoinHandle<()>> {
        let mut state = self.state.lock();
        state.closed = true;
        self.changed.notify_all();
        state.thread.take()
    }

    /// Makes the callbacks that are due, and leaves the others to the driver.
    pub(super) fn close(self: &Arc<Self>, next: &dyn Backend) {
        // A callback that the thread makes may be what closes the context.
        let thread = self.stop().filter(|it| it.thread().id() != thread::current().id());
        if let Some(thread) = thread {
            let _ = thread.join();
        }
        self.look(next, Duration::ZERO);
        self.state.lock().pins.unpin_all();
        self.release_due(next);
    }
}
