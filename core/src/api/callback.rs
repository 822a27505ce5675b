//! Makes a user's closure fit to run, or be dropped, on a driver's thread.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use crate::backend::{Callback, Site, Status};

thread_local! {
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside a callback, where it must not block.
pub(super) fn is_running() -> bool {
    RUNNING.get()
}

pub(super) type PanicHook = Arc<dyn Fn(&(dyn Any + Send), Site) + Send + Sync>;

/// The same callback, whose panic `hook` hears of on its way out.
pub(super) fn reporting(
    callback: impl FnOnce(Status) + Send,
    hook: Option<PanicHook>,
    site: Site,
) -> impl FnOnce(Status) + Send {
    move |status| {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| callback(status))) {
            hook.inspect(|hook| hook(&*payload, site));
            resume_unwind(payload);
        }
    }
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
