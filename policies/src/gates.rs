//! Tells a layer when waiting on its own account could hang the program.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};

use cladding_core::backend::{Backend, Callback, EventId, HandleMap, Site};
use cladding_core::{Code, Result};
use parking_lot::ReentrantMutex;

thread_local!(static IN_CALLBACK: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is running a callback that passed through [`marked`].
pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Runs `call` as a callback.
pub(crate) fn as_callback(call: impl FnOnce()) {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_CALLBACK.set(self.0);
        }
    }
    let _restore = Restore(IN_CALLBACK.replace(true));
    call();
}

/// The same callback, during which [`in_callback`] holds.
pub(crate) fn marked(callback: Callback) -> Callback {
    Box::new(|status| as_callback(|| callback(status)))
}

/// A context's unset user events. [`watch_gates`] keeps them up to date.
#[derive(Default)]
pub(crate) struct Gates {
    /// Whether a [noted](Self::note) command waits on each, which closes that gate. The lock is
    /// held across calls of the backend, which may run a callback that comes back here.
    unset: ReentrantMutex<RefCell<HandleMap<EventId, bool>>>,
    any: AtomicBool,
    ever: AtomicBool,
}

impl Gates {
    /// Whether some command may be waiting for the host. Only events may be released then.
    #[inline]
    pub(crate) fn any_unset(&self) -> bool {
        self.any.load(Ordering::Acquire)
    }

    /// Whether there has been a user event, whose failure may end a command before those that it
    /// waits for.
    #[inline]
    pub(crate) fn any_ever(&self) -> bool {
        self.ever.load(Ordering::Acquire)
    }

    /// Whether this thread can wait for the commands so far, and they will end without its help.
    pub(crate) fn may_block(&self) -> bool {
        !self.any_unset() && !in_callback()
    }

    /// Notes a wait list that is about to be used. If that closes the first gate, `last_call` runs
    /// before it does.
    #[inline]
    pub(crate) fn note(&self, after: &[EventId], last_call: impl FnOnce()) {
        if after.is_empty() || !self.any_unset() {
            return;
        }
        let unset = self.unset.lock();
        if after.iter().any(|event| unset.borrow().contains_key(event)) {
            self.while_open(last_call);
            for event in after {
                unset.borrow_mut().entry(*event).and_modify(|closed| *closed = true);
            }
        }
    }

    /// Runs `work` unless a gate is closed. No other thread closes one meanwhile.
    pub(crate) fn while_open<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let unset = self.unset.lock();
        let is_closed = unset.borrow().values().any(|&closed| closed);
        (!is_closed).then(work)
    }

    pub(crate) fn are_open(&self) -> bool {
        !self.any_unset() || self.while_open(|| ()).is_some()
    }

    pub(crate) fn create(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        let event = next.create_user_event(site)?;
        let unset = self.unset.lock();
        unset.borrow_mut().insert(event, false);
        self.any.store(true, Ordering::Release);
        self.ever.store(true, Ordering::Release);
        Ok(event)
    }

    pub(crate) fn set(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        next.set_user_event(event, outcome, site)?;
        let unset = self.unset.lock();
        unset.borrow_mut().remove(&event);
        self.any.store(!unset.borrow().is_empty(), Ordering::Release);
        Ok(())
    }
}

/// The methods by which a layer with a field `gates` learns what [`Gates::may_block`] needs.
/// A layer that writes some of them itself names the others.
macro_rules! watch_gates {
    () => {
        $crate::gates::watch_gates!(create_user_event);
        $crate::gates::watch_gates!(set_user_event);
        $crate::gates::watch_gates!(on_stage);
    };
    (create_user_event) => {
        fn create_user_event(
            &self,
            next: &dyn cladding_core::backend::Backend,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<cladding_core::backend::EventId> {
            self.gates.create(next, site)
        }
    };
    (set_user_event) => {
        fn set_user_event(
            &self,
            next: &dyn cladding_core::backend::Backend,
            event: cladding_core::backend::EventId,
            outcome: Result<(), cladding_core::Code>,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<()> {
            self.gates.set(next, event, outcome, site)
        }
    };
    (on_stage) => {
        fn on_stage(
            &self,
            next: &dyn cladding_core::backend::Backend,
            event: cladding_core::backend::EventId,
            stage: cladding_core::backend::Stage,
            callback: cladding_core::backend::Callback,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<()> {
            next.on_stage(event, stage, $crate::gates::marked(callback), site)
        }
    };
}

pub(crate) use watch_gates;
