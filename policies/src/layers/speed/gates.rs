//! Knows whether a command waits on an unset user event: a closed gate.
//!
//! While one does, the specification forbids releasing anything but events, and a wait may last
//! until the program acts.

use std::cell::RefCell;

use cladding_core::backend::{Backend, EventId, HandleMap, Site};
use cladding_core::{Code, Result};
use parking_lot::ReentrantMutex;

#[derive(Default)]
pub(super) struct Gates {
    /// For each unset user event, whether something waits on it. The lock is held across calls of
    /// the backend, which may run a callback that comes back here.
    unset: ReentrantMutex<RefCell<HandleMap<EventId, bool>>>,
}

impl Gates {
    /// Forwards [`Backend::create_user_event`].
    pub(super) fn create(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        let event = next.create_user_event(site)?;
        self.unset.lock().borrow_mut().insert(event, false);
        Ok(event)
    }

    /// Forwards [`Backend::set_user_event`].
    pub(super) fn set(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        next.set_user_event(event, outcome, site)?;
        self.unset.lock().borrow_mut().remove(&event);
        Ok(())
    }

    /// Notes a wait list that is about to be used. If that closes the first gate, `last_call` runs
    /// before it does.
    #[inline]
    pub(super) fn note(&self, after: &[EventId], last_call: impl FnOnce()) {
        if after.is_empty() {
            return;
        }
        let unset = self.unset.lock();
        if after.iter().any(|event| unset.borrow().contains_key(event)) {
            self.while_open(last_call);
            for event in after {
                unset
                    .borrow_mut()
                    .entry(*event)
                    .and_modify(|awaited| *awaited = true);
            }
        }
    }

    /// Runs `work` unless a gate is closed. No other thread closes one meanwhile.
    pub(super) fn while_open<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let unset = self.unset.lock();
        let closed = unset.borrow().values().any(|&awaited| awaited);
        (!closed).then(work)
    }

    pub(super) fn are_open(&self) -> bool {
        self.while_open(|| ()).is_some()
    }
}

/// The two overrides by which a layer with a field `gates` learns of user events.
macro_rules! watch_gates {
    () => {
        fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
            self.gates.create(next, site)
        }

        fn set_user_event(
            &self,
            next: &dyn Backend,
            event: EventId,
            outcome: Result<(), cladding_core::Code>,
            site: Site,
        ) -> Result<()> {
            self.gates.set(next, event, outcome, site)
        }
    };
}

pub(super) use watch_gates;
