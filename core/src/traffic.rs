//! Counts the calls into a stack, so that a repeated launch can tell when it may pass the layers by.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::Result;
use crate::backend::{Interceptor, Operation};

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
    /// The thread that keeps the others' calls waiting, or 0.
    holder: AtomicUsize,
    is_intricate: AtomicBool,
}

/// A number that no other live thread has, and that is not 0.
#[inline]
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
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

    /// Keeps other threads' calls waiting, provided that none is under way and the context is simple.
    #[inline]
    pub(crate) fn hold(&self) -> Option<(Held<'_>, Tally)> {
        self.holder.compare_exchange(0, this_thread(), SeqCst, Relaxed).ok()?;
        let (held, tally) = (Held(self), self.tally());
        (tally.is_idle() && self.is_simple()).then_some((held, tally))
    }

    /// The holder's own calls pass: a backend may drop a transfer's memory inside any call, and
    /// that may own objects.
    #[cold]
    fn outwait_holder(&self) {
        while ![0, this_thread()].contains(&self.holder.load(SeqCst)) {
            std::thread::yield_now();
        }
    }
}

/// Adds to the traffic the calls that pass one point of the stack.
pub(crate) struct Counter {
    traffic: Arc<Traffic>,
    has_queue: AtomicBool,
}

impl Counter {
    pub(crate) fn new(traffic: &Arc<Traffic>) -> Self {
        Self { traffic: Arc::clone(traffic), has_queue: false.into() }
    }

    #[inline]
    pub(crate) fn admit(&self, operation: Operation) -> Admitted<'_> {
        use Operation::{Adopt, CreateQueue, CreateUserEvent, Listen, OnStage, Raw};
        let traffic = &*self.traffic;
        traffic.tally.fetch_add(Tally::BEGUN + 1, SeqCst);
        if matches!(operation, Adopt | CreateUserEvent | Listen | OnStage | Raw)
            || (operation == CreateQueue && self.has_queue.swap(true, Relaxed))
        {
            traffic.is_intricate.store(true, Relaxed);
        }
        if traffic.holder.load(SeqCst) != 0 {
            traffic.outwait_holder();
        }
        Admitted(traffic)
    }
}

/// Beneath the program's own layers, whose queues, events and threads the entrance does not see.
impl Interceptor for Counter {
    #[inline]
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        // Closing waits for counted calls. In an intricate context, one may wait for its layer to close.
        let _call = Some(self.admit(operation)).filter(|_| self.traffic.is_simple());
        call()
    }
}

/// A call that is under way.
pub(crate) struct Admitted<'a>(&'a Traffic);

impl Drop for Admitted<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.tally.fetch_sub(1, SeqCst);
    }
}

/// While this lives, no other thread's call is inside the stack.
pub(crate) struct Held<'a>(&'a Traffic);

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.store(0, Release);
    }
}
