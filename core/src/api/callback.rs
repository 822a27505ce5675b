//! Makes a user's closure fit to run, or be dropped, on a driver's thread.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::backend::{Callback, Status};

thread_local! {
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside a callback, where it must not block.
pub(super) fn is_running() -> bool {
    RUNNING.get()
}

pub(super) fn shield(callback: impl FnOnce(Status) + Send + 'static) -> Callback {
    let mut shielded = Shielded(Some(callback));
    Box::new(move |status| shielded.consume(|callback| callback(status)))
}

struct Shielded<F>(Option<F>);

impl<F> Shielded<F> {
    fn consume(&mut self, consume: impl FnOnce(F)) {
        let Some(callback) = self.0.take() else {
            return;
        };
        let outer = RUNNING.replace(true);
        if catch_unwind(AssertUnwindSafe(|| consume(callback))).is_err() {
            tracing::error!("an event callback panicked");
        }
        RUNNING.set(outer);
    }
}

impl<F> Drop for Shielded<F> {
    fn drop(&mut self) {
        self.consume(drop);
    }
}
