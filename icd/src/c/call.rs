//! The guard around each call from C: its site, its status code, and no panic escaping.

use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use cladding_core::backend::{Notice, Site};
use cladding_core::{Code, Result};
use cladding_mock::{Finding, Kind};

use super::pointer::Address;
use crate::session;

/// The `pfn_notify` of a context.
pub(crate) type Notify = extern "C" fn(*const c_char, *const u8, usize, Address);

/// A context's callback for errors, with its `user_data`.
#[derive(Clone, Copy)]
pub(crate) struct Notifier(pub(crate) Notify, pub(crate) Address);

impl Notifier {
    pub(crate) fn send(self, Notice { message, private }: Notice<'_>) {
        let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
        self.0(message.as_ptr(), private.as_ptr(), private.len(), self.1);
    }
}

/// The call that a thread is in.
#[derive(Clone, Copy)]
struct Call {
    site: Site,
    notifier: Option<Notifier>,
}

thread_local! {
    static CURRENT: Cell<Option<Call>> = const { Cell::new(None) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Where the program called us. Objects also die when the last callback that needs them returns.
pub(crate) fn site() -> Site {
    CURRENT.get().map_or_else(Site::here, |call| call.site)
}

/// Notes whom to tell if this call fails: the context of its first object.
pub(crate) fn concerns(notifier: Option<Notifier>) {
    CURRENT.set(CURRENT.get().map(|call| Call { notifier: call.notifier.or(notifier), ..call }));
}

/// Whether the backend called this thread back, so that it must not wait for the backend.
pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Runs the body of a callback from the backend, and drops what it holds.
pub(crate) fn called_back(body: impl FnOnce()) {
    let outer = IN_CALLBACK.replace(true);
    body();
    IN_CALLBACK.set(outer);
}

/// One function of the C API.
pub(crate) struct EntryPoint {
    function: &'static str,
    calls: AtomicU64,
}

impl EntryPoint {
    pub(crate) const fn new(function: &'static str) -> Self {
        Self { function, calls: AtomicU64::new(0) }
    }

    /// Runs one call, and gives its status code.
    pub(crate) fn run(&self, body: &mut dyn FnMut() -> Result<()>) -> i32 {
        let site = Site::Call {
            function: self.function,
            ordinal: self.calls.fetch_add(1, Ordering::Relaxed) + 1,
        };
        let outer = CURRENT.replace(Some(Call { site, notifier: None }));
        let status = catch_unwind(AssertUnwindSafe(|| {
            let Err(error) = body() else { return 0 };
            let message = format!("{site}: {error}");
            session::explain(&message);
            if let Some(notifier) = CURRENT.get().and_then(|call| call.notifier) {
                notifier.send(Notice { message: &message, private: &[] });
            }
            error.code().0
        }));
        CURRENT.set(outer);
        status.unwrap_or_else(|_| {
            let finding =
                Finding::new(Kind::Panic, "the driver panicked, which is a bug of cladding's");
            session::report(&finding.at("panic", site));
            Code::OUT_OF_RESOURCES.0
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_code() {
        let status = EntryPoint::new("clFinish").run(&mut || panic!("planted"));
        assert_eq!(status, Code::OUT_OF_RESOURCES.0);
    }

    #[test]
    fn a_call_from_a_callback_leaves_the_outer_site_intact() {
        let entry = EntryPoint::new("clFlush");
        let mut sites = Vec::new();
        entry.run(&mut || {
            entry.run(&mut || {
                sites.push(site().to_string());
                Ok(())
            });
            sites.push(site().to_string());
            Ok(())
        });
        assert_eq!(sites, ["call 2 of clFlush", "call 1 of clFlush"]);
    }
}
