//! Tells whether the current thread is inside an event callback, where nothing may block.

use std::cell::Cell;

use cladding_core::backend::Callback;

thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });

/// The same callback, during which [`inside`] holds.
pub(super) fn marked(callback: Callback) -> Callback {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            INSIDE.set(self.0);
        }
    }

    Box::new(move |status| {
        let _restore = Restore(INSIDE.replace(true));
        callback(status);
    })
}

pub(super) fn inside() -> bool {
    INSIDE.get()
}
