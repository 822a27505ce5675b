//! The thread that makes callbacks, and how it takes turns with the host.
//!
//! A callback runs in the gap between the host call that made it due and the next one. The
//! schedule says whether that is before the first returns, or late: when the second begins or the
//! host has gone quiet. Either way the mock sees the same sequence of calls, so wall-clock time
//! decides nothing, and a host that blocks on a channel of its own is still served.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use cladding_core::backend::{Callback, Site, Status};
use cladding_core::{Code, Error, Result};
use parking_lot::MutexGuard;

use super::clock::Clock;
use super::{Context, Guard};
use crate::Finding;
use crate::shared::Shared;

/// How long a late callback waits for the host's next call.
const LATENESS: Duration = Duration::from_millis(1);

/// Lateness costs real time, so only this many gaps of a context may have it.
const MOST_LATE_GAPS: u32 = 16;

/// How long the host waits for callbacks, which may need a lock that it holds, before it goes on
/// beside them. It waits only briefly once that has happened, or once it has several threads,
/// since no seed replays such a run.
const FIRST_TURN: Duration = Duration::from_millis(200);
const LATER_TURN: Duration = Duration::from_millis(2);

/// Among how many of the oldest due callbacks the schedule chooses.
const WINDOW: usize = 4;

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn is_in_callback() -> bool {
    IS_IN_CALLBACK.get()
}

/// A callback whose time has come.
pub(super) struct Due {
    pub(super) callback: Callback,
    pub(super) status: Status,
    /// What the host learns by being called.
    pub(super) proves: Option<Clock>,
    pub(super) site: Site,
}

#[derive(Default)]
pub(super) struct Courier {
    pub(super) has_started: bool,
    /// From when due callbacks may run. It is `None` again once all have.
    turn: Option<Instant>,
    /// Where the running callback was registered.
    pub(super) current: Option<Site>,
    late_gaps: u32,
    has_overrun: bool,
    /// How often the host has given up on the running callback.
    overruns: u32,
}

impl Courier {
    /// Whether callbacks are running or about to.
    pub(super) fn is_delivering(&self) -> bool {
        self.turn.is_some()
    }
}

impl Shared {
    /// Lets the late callbacks of any context run before the host's next call, since all contexts
    /// draw on one schedule and one clock. The caller holds no context's lock.
    pub(crate) fn await_late_callbacks(&self) {
        if is_in_callback() {
            return;
        }
        let late = std::mem::take(&mut *self.late.lock());
        if let Some(context) = late.upgrade() {
            context.catch_up(&mut context.state.lock());
        }
    }
}

impl Context {
    pub(super) fn start_courier(self: &Arc<Self>, state: &mut Guard<'_>) -> Result<()> {
        if !state.courier.has_started {
            let context = Arc::clone(self);
            let builder = thread::Builder::new().name("mock callbacks".into());
            (builder.spawn(move || context.serve()))
                .map_err(|cause| Error::carrying(Code::OUT_OF_HOST_MEMORY, cause))?;
            state.courier.has_started = true;
        }
        Ok(())
    }

    /// At the start of a call, lets late callbacks run.
    pub(super) fn catch_up(self: &Arc<Self>, state: &mut Guard<'_>) {
        if state.courier.turn.is_some() {
            self.hand_over(state);
        }
    }

    /// At the end of a call, lets due callbacks run now or late.
    pub(super) fn dispatch(self: &Arc<Self>, state: &mut Guard<'_>) {
        if state.graph.due.is_empty() {
            return;
        }
        let courier = &state.courier;
        let may_be_late = courier.turn.is_none() && courier.late_gaps < MOST_LATE_GAPS;
        if may_be_late && self.start_courier(state).is_ok() && self.shared.choose(2) == 1 {
            state.courier.late_gaps += 1;
            *self.shared.late.lock() = Arc::downgrade(self);
            state.courier.turn = Some(Instant::now() + LATENESS);
            self.bell.notify_one();
        } else {
            self.hand_over(state);
        }
    }

    /// Lets all due callbacks run, and waits for them unless they seem to be waiting for us.
    pub(super) fn hand_over(self: &Arc<Self>, state: &mut Guard<'_>) {
        let is_idle = state.graph.due.is_empty() && state.courier.turn.is_none();
        if is_idle || self.start_courier(state).is_err() {
            return;
        }
        state.courier.turn = Some(Instant::now());
        self.bell.notify_one();
        if is_in_callback() || state.courier.overruns > 2 {
            return;
        }
        let turn = if state.courier.has_overrun || state.has_several_threads {
            LATER_TURN
        } else {
            FIRST_TURN
        };
        // The time that the system takes to wake the thread is not held against the callbacks.
        while state.courier.turn.is_some() && state.courier.current.is_none() {
            self.changed.wait_for(state, LATER_TURN);
        }
        let deadline = Instant::now() + turn;
        while state.courier.turn.is_some() {
            if self.changed.wait_until(state, deadline).timed_out() {
                state.courier.has_overrun = true;
                state.courier.overruns += 1;
                return;
            }
        }
    }

    /// The life of the thread, which ends with the context.
    fn serve(self: &Arc<Self>) {
        IS_IN_CALLBACK.set(true);
        let mut state = self.state.lock();
        loop {
            match state.courier.turn {
                Some(start) if Instant::now() < start => {
                    self.bell.wait_until(&mut state, start);
                }
                Some(_) => {
                    while self.deliver(&mut state) {}
                    state.courier.turn = None;
                    self.changed.notify_all();
                }
                None if state.is_closed => break,
                None => {
                    let before = state.activity;
                    let patience = self.shared.recipe.patience.max(LATENESS);
                    if self.bell.wait_for(&mut state, patience).timed_out()
                        && state.activity == before
                    {
                        self.rescue_callbacks(&mut state);
                    }
                }
            }
        }
        state.courier.has_started = false;
    }

    /// Makes one due callback, if there is one.
    fn deliver(&self, state: &mut Guard<'_>) -> bool {
        let index = self.shared.choose(state.graph.due.len().min(WINDOW));
        let Some(due) = state.graph.due.remove(index) else {
            return false;
        };
        if let Some(clock) = &due.proves {
            state.graph.host.join(clock);
        }
        state.courier.current = Some(due.site);
        let call = AssertUnwindSafe(|| (due.callback)(due.status));
        let panic = MutexGuard::unlocked(state, || {
            catch_unwind(call).err().map(|payload| Finding::of_panic("a callback", &*payload))
        });
        (state.courier.current, state.courier.overruns) = (None, 0);
        if let Some(finding) = panic {
            self.report(state, &finding.at("callback registered", due.site));
        }
        true
    }
}
