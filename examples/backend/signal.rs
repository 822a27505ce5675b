//! Signals: what lies behind an event.

use std::sync::{Condvar, Mutex};

use cladding::Status;
use cladding::backend::Callback;

/// Something that ends once, and then runs what has been waiting for it.
#[derive(Default)]
pub(crate) struct Signal {
    state: Mutex<(Option<Status>, Vec<Callback>)>,
    ended: Condvar,
}

impl Signal {
    pub(crate) fn status(&self) -> Status {
        self.state.lock().unwrap().0.unwrap_or(Status::Submitted)
    }

    pub(crate) fn end(&self, status: Status) {
        let mut state = self.state.lock().unwrap();
        let (status, callbacks) = (*state.0.get_or_insert(status), std::mem::take(&mut state.1));
        // A callback may call the backend, so no lock is held while it runs.
        drop(state);
        self.ended.notify_all();
        callbacks.into_iter().for_each(|callback| callback(status));
    }

    pub(crate) fn then(&self, callback: Callback) {
        let mut state = self.state.lock().unwrap();
        let Some(status) = state.0 else {
            return state.1.push(callback);
        };
        drop(state);
        callback(status);
    }

    pub(crate) fn wait(&self) -> Status {
        let state = self.state.lock().unwrap();
        drop(self.ended.wait_while(state, |state| state.0.is_none()));
        self.status()
    }
}
