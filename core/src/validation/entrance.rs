//! The outermost part of a validated stack, which every call passes.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::backend::{Interceptor, Operation};
use crate::{Result, error};

/// Refuses calls to a closed context, counts the others, and names the operation in every error.
pub(super) struct Entrance {
    pub(super) closed: AtomicBool,
    pub(super) traffic: Arc<Traffic>,
}

impl Interceptor for Entrance {
    #[inline]
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let _call = self.traffic.admit(operation);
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

/// How many calls have begun and, in the low bits, how many of them are under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tally(u64);

impl Tally {
    const BEGUN: u64 = 1 << 20;

    #[inline]
    pub(crate) fn is_idle(self) -> bool {
        self.0.is_multiple_of(Self::BEGUN)
    }
}

/// The calls into one stack.
#[derive(Default)]
pub(crate) struct Traffic {
    tally: AtomicU64,
    is_held: AtomicBool,
    has_queue: AtomicBool,
    is_intricate: AtomicBool,
}

impl Traffic {
    #[inline]
    pub(crate) fn tally(&self) -> Tally {
        Tally(self.tally.load(SeqCst))
    }

    /// Whether there has been only one queue, and nothing by which a command could wait for the
    /// host or call back into it.
    #[inline]
    pub(crate) fn is_simple(&self) -> bool {
        !self.is_intricate.load(Relaxed)
    }

    /// Keeps all calls waiting, provided that none is under way and the context is simple.
    #[inline]
    pub(crate) fn hold(&self) -> Option<(Held<'_>, Tally)> {
        let held = (!self.is_held.swap(true, SeqCst)).then(|| Held(self))?;
        let tally = self.tally();
        (tally.is_idle() && self.is_simple()).then_some((held, tally))
    }

    #[inline]
    fn admit(&self, operation: Operation) -> Admitted<'_> {
        use Operation::{Adopt, CreateQueue, CreateUserEvent, Listen, OnStage};
        self.tally.fetch_add(Tally::BEGUN + 1, SeqCst);
        if matches!(operation, Adopt | CreateUserEvent | Listen | OnStage)
            || (operation == CreateQueue && self.has_queue.swap(true, Relaxed))
        {
            self.is_intricate.store(true, Relaxed);
        }
        while self.is_held.load(SeqCst) {
            std::thread::yield_now();
        }
        Admitted(self)
    }
}

struct Admitted<'a>(&'a Traffic);

impl Drop for Admitted<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.tally.fetch_sub(1, SeqCst);
    }
}

/// While this lives, no call is inside the stack.
pub(crate) struct Held<'a>(&'a Traffic);

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_held.store(false, Release);
    }
}
