//! What is left to do when the program exits: leaks, fault points and the end of a trace.

use std::sync::atomic::{AtomicBool, Ordering};

use cladding_core::backend::{Around, Backend, Interceptor, Operation, wrap};
use cladding_core::{Result, ensure};

use crate::api::context::Context;
use crate::c::handle;
use crate::journal::Record;
use crate::session::{self, Session};

/// Runs after the program's exit handlers and static destructors, which may release objects.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_term_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XPU"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".fini_array"))]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        // A panic has printed its message, and must not change how the program ends.
        let _ = std::panic::catch_unwind(|| Session::current().map(conclude));
    }
    at_exit
};

static IS_OVER: AtomicBool = AtomicBool::new(false);

fn conclude(session: &Session) {
    if session.finds_leaks {
        handle::leaks().iter().for_each(session::report);
    }
    if session.surveys {
        let points = session.faults.points();
        session.note(&Record::FaultPoints(points.iter().map(ToString::to_string).collect()));
    }
    if session.faults.struck() > 0 {
        session.note(&Record::Struck);
    }
    if session.stack.get("trace").is_some() {
        IS_OVER.store(true, Ordering::Relaxed);
        // A trace is saved as its context closes. The guard then fails the close itself.
        for context in handle::all::<Context>() {
            let _ = context.backend.close();
        }
    }
}

/// Keeps a backend from running commands once the host memory that they use may be gone.
pub(crate) fn guard(backend: Box<dyn Backend>) -> Box<dyn Backend> {
    wrap(Around(Guard), backend)
}

struct Guard;

impl Interceptor for Guard {
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_harmless = matches!(operation, Operation::Profile | Operation::RetainEvent);
        ensure!(
            is_harmless || !IS_OVER.load(Ordering::Relaxed),
            INVALID_CONTEXT,
            "the program has exited"
        );
        call()
    }
}
