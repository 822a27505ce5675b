//! What the contexts of one mock share: its recipe, schedule, clock, log and findings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::context::Context;
use crate::hold::Trap;
use crate::ledger::Ledger;
use crate::log::Log;
use crate::schedule::Chooser;
use crate::{Finding, MockBuilder, Record};

/// What a call or a command costs on the virtual clock, beside its work.
pub(crate) const OVERHEAD_NS: u64 = 1000;

/// How much of what kernels print is kept.
const MOST_PRINTED: usize = 1 << 20;

/// While one of its locks is held, no other is taken.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) recipe: MockBuilder,
    pub(crate) ledger: Mutex<Ledger>,
    pub(crate) log: Mutex<Log>,
    pub(crate) chooser: Mutex<Chooser>,
    pub(crate) traps: Mutex<Vec<Arc<Trap>>>,
    pub(crate) printed: Mutex<Vec<u8>>,
    /// The context that has left callbacks for later, if one has.
    pub(crate) late: Mutex<Weak<Context>>,
    now_ns: AtomicU64,
}

impl Shared {
    pub(crate) fn new(recipe: MockBuilder) -> Self {
        Self {
            ledger: Mutex::default(),
            log: Mutex::new(Log::new(recipe.log_capacity)),
            chooser: Mutex::new(Chooser::new(recipe.schedule.clone())),
            traps: Mutex::default(),
            printed: Mutex::default(),
            late: Mutex::default(),
            now_ns: AtomicU64::new(0),
            recipe,
        }
    }

    /// One of `options`, of which the first is the plainest.
    pub(crate) fn choose(&self, options: usize) -> usize {
        match options as u32 {
            0 | 1 => 0,
            options => self.chooser.lock().choose(options, options) as usize,
        }
    }

    /// Moves the virtual clock on, and reads it.
    pub(crate) fn spend(&self, ns: u64) -> u64 {
        self.now_ns.fetch_add(ns, Ordering::Relaxed) + ns
    }

    pub(crate) fn record(&self, record: Record) {
        self.log.lock().push(record);
    }

    /// Files a finding unless it is allowed, and says whether it is new. `handed_out` says that
    /// the caller returns it as an error, so that it need not fail another call.
    pub(crate) fn report(&self, finding: &Finding, handed_out: bool) -> bool {
        let recipe = &self.recipe;
        if recipe.allowed.iter().any(|it| it.covers(finding)) {
            return false;
        }
        let due = recipe.findings_fail_calls && !handed_out;
        let read = handed_out || recipe.on_finding.is_some();
        let is_new = self.ledger.lock().file(finding, due, read);
        if is_new && let Some(sink) = &recipe.on_finding {
            // Unwinding could leave a blocking transfer in its queue, with the caller's slice.
            let _ = catch_unwind(AssertUnwindSafe(|| sink(finding)));
        }
        is_new
    }

    pub(crate) fn print(&self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        match &self.recipe.on_print {
            Some(sink) => sink(bytes),
            None => print!("{}", String::from_utf8_lossy(bytes)),
        }
        let mut printed = self.printed.lock();
        let room = MOST_PRINTED - printed.len();
        printed.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let unread = self.ledger.get_mut().read_new();
        if !unread.is_empty() {
            // `eprintln!` reaches a test's captured output, but panics if stderr is closed.
            let report = || eprintln!("the mock has findings that nobody read:\n{unread}");
            let _ = catch_unwind(AssertUnwindSafe(report));
        }
    }
}
