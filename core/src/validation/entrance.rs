//! The outermost part of a validated stack, which every call passes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::backend::{Interceptor, Operation};
use crate::traffic::Counter;
use crate::{Result, error};

/// Refuses calls to a closed context, counts the others, and names the operation in every error.
pub(super) struct Entrance {
    pub(super) closed: AtomicBool,
    pub(super) counter: Counter,
}

impl Interceptor for Entrance {
    #[inline]
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let _call = self.counter.admit(operation);
        if self.closed.load(Relaxed) {
            return Err(error!(INVALID_CONTEXT, "the context is closed").during(operation.name()));
        }
        let result = call().map_err(|error| error.during(operation.name()));
        // Only now, since callbacks of the commands that closing waits for still make calls.
        if operation == Operation::Close {
            self.closed.store(true, Relaxed);
        }
        result
    }
}
