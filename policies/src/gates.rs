//! Tells a layer when waiting on its own account could hang the program.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use cladding_core::backend::{Backend, Callback, EventId, HandleMap, Site};
use cladding_core::{Code, Result};
use parking_lot::Mutex;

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
    unset: Mutex<HandleMap<EventId, ()>>,
    any: AtomicBool,
}

impl Gates {
    /// Whether some command may be waiting for the host. Only events may be released then.
    #[inline]
    pub(crate) fn any_unset(&self) -> bool {
        self.any.load(Ordering::Acquire)
    }

    /// Whether this thread can wait for the commands so far, and they will end without its help.
    pub(crate) fn may_block(&self) -> bool {
        !self.any_unset() && !in_callback()
    }

    pub(crate) fn create(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        let event = next.create_user_event(site)?;
        let mut unset = self.unset.lock();
        unset.insert(event, ());
        self.any.store(true, Ordering::Release);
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
        let mut unset = self.unset.lock();
        unset.remove(&event);
        self.any.store(!unset.is_empty(), Ordering::Release);
        Ok(())
    }
}

/// The methods by which a layer with a field `gates` learns what [`Gates::may_block`] needs.
macro_rules! watch_gates {
    () => {
        fn create_user_event(
            &self,
            next: &dyn cladding_core::backend::Backend,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<cladding_core::backend::EventId> {
            self.gates.create(next, site)
        }

        fn set_user_event(
            &self,
            next: &dyn cladding_core::backend::Backend,
            event: cladding_core::backend::EventId,
            outcome: Result<(), cladding_core::Code>,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<()> {
            self.gates.set(next, event, outcome, site)
        }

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
