//! The specification's error checks, written once and run above every backend.
//!
//! Because they sit outside the policy layers too, the mock and every driver refuse the same calls
//! in the same words. They cover what the specification gives an error code for. What it leaves
//! undefined is for the typed API to prevent, and for the mock to find.

mod command;
mod image;
mod launch;
mod layer;
mod memory;
mod program;
mod queue;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub use launch::{check_argument, check_memory_argument};

use crate::backend::{Around, Backend, Interceptor, Operation, wrap};
use crate::{Result, ensure};

/// Puts the specification's checks around a backend.
pub fn validate(backend: Box<dyn Backend>) -> Result<Box<dyn Backend>> {
    validate_counting(backend, Arc::default())
}

/// [`validate`], keeping count of the calls under way, other than those of `enqueue`.
pub(crate) fn validate_counting(
    backend: Box<dyn Backend>,
    calls: Arc<AtomicUsize>,
) -> Result<Box<dyn Backend>> {
    let validation = layer::Validation::new(backend.devices()?);
    let entrance = Entrance { closed: AtomicBool::new(false), calls };
    Ok(wrap(Around(entrance), wrap(validation, backend)))
}

/// Refuses calls to a closed context, and names the operation in every error.
struct Entrance {
    closed: AtomicBool,
    calls: Arc<AtomicUsize>,
}

/// Adds one to a count for as long as it lives.
pub(crate) struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    #[inline]
    pub(crate) fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::SeqCst);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Interceptor for Entrance {
    #[inline]
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let _call = (operation != Operation::Enqueue).then(|| Counted::new(&self.calls));
        let enter = || {
            ensure!(!self.closed.load(Ordering::Relaxed), INVALID_CONTEXT, "the context is closed");
            call()
        };
        let result = enter().map_err(|error| error.during(operation.name()));
        // Only now, since callbacks of the commands that closing waits for still make calls.
        if operation == Operation::Close {
            self.closed.store(true, Ordering::Relaxed);
        }
        result
    }
}
