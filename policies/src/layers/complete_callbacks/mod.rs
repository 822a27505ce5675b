//! Makes the callbacks that a driver drops when an event fails, or would make late.

mod watcher;

use std::sync::Arc;

use cladding_core::backend::{Backend, Callback, EventId, Layer, Object, Site, Stage};
use cladding_core::{Code, Place, Policy, Result};

use watcher::{Trigger, Watcher};

/// `complete-callbacks`: calls back, and so resolves futures, when an event has failed and the
/// driver stays silent. A thread looks at the events whose callbacks are over a second old.
pub fn complete_callbacks() -> Policy {
    policy(Mode::Patient)
}

/// `complete-callbacks` for a driver that is known to drop them: once a failure has been seen,
/// events are looked at without that delay.
pub fn complete_callbacks_promptly() -> Policy {
    policy(Mode::Prompt)
}

/// `complete-callbacks` for a driver whose callbacks come late: the thread polls the events and
/// makes all callbacks itself. Like [`doze`](super::doze) it spins for 2 ms after each new one, and
/// then sleeps between polls. After a second the driver gets those whose commands are still
/// unflushed, or may be waiting for an unset user event.
pub fn complete_callbacks_by_polling() -> Policy {
    policy(Mode::Polling)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Patient,
    Prompt,
    Polling,
}

fn policy(mode: Mode) -> Policy {
    let make = move |_: &dyn Backend| Completion { mode, watcher: Arc::default() };
    Policy::new("complete-callbacks", make).at(Place::Events).allowing_repeats()
}

struct Completion {
    mode: Mode,
    watcher: Arc<Watcher>,
}

impl Completion {
    fn after_failure(&self, next: &dyn Backend) {
        if self.mode == Mode::Prompt {
            self.watcher.note_failure(next);
        }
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
        let (trigger, is_polled) = (Trigger { event, stage, site }, self.mode == Mode::Polling);
        let filed = self.watcher.file(next, trigger, callback, is_polled);
        self.watcher.release_due(next);
        filed
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        self.watcher.gates.create(next, site)
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        self.watcher.gates.set(next, event, outcome, site)?;
        self.watcher.stir();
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
        let mut state = self.watcher.state.lock();
        if state.pins.postpone(object) {
            return Ok(());
        }
        let any_due = state.pins.any_due();
        drop(state);
        if any_due {
            self.watcher.release_due(next);
        }
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        self.watcher.close(next);
        next.close()
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        self.watcher.stop();
    }
}
