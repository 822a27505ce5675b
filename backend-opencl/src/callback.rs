//! Event callbacks on their way through C.
//!
//! The driver is given a number in place of a pointer. A callback that it drops can then be taken
//! back, and one that it makes twice does no harm.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{mem, ptr};

use cladding_core::Result;
use cladding_core::backend::{Callback, RawHandle, Stage, Status};
use parking_lot::Mutex;

use crate::call::call;
use crate::handle::{ClEvent, Owned};

static WAITING: Mutex<BTreeMap<usize, Callback>> = Mutex::new(BTreeMap::new());

/// Names a callback that the driver has been asked to make.
pub(crate) struct Ticket(usize);

impl Ticket {
    /// Registers a callback. The borrow is a reference held across the call, which drivers that
    /// run the callback at once rely on.
    pub(crate) fn register(
        event: &Owned<ClEvent>,
        stage: Stage,
        callback: Callback,
    ) -> Result<Self> {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let ticket = Self(NEXT.fetch_add(1, Ordering::Relaxed));
        WAITING.lock().insert(ticket.0, callback);
        let (stage, token) = (Status::from(stage).to_raw(), ptr::without_provenance_mut(ticket.0));
        // SAFETY: the event is live, and `fired` never dereferences the token.
        unsafe { call!(clSetEventCallback(event.raw(), stage, Some(fired), token)) }
            .inspect_err(|_| drop(ticket.take()))?;
        Ok(ticket)
    }

    /// Runs the callback, unless it has run.
    pub(crate) fn redeem(self, status: Status) {
        if let Some(callback) = self.take() {
            contain(move || callback(status));
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        WAITING.lock().contains_key(&self.0)
    }

    fn take(&self) -> Option<Callback> {
        WAITING.lock().remove(&self.0)
    }
}

/// This makes no OpenCL call of its own, since some drivers survive none from their callbacks.
unsafe extern "C" fn fired(_: RawHandle, status: i32, token: *mut c_void) {
    Ticket(token.addr()).redeem(Status::from_raw(status));
}

/// Runs the user's code where a panic must not unwind. The panic hook has reported it by then.
pub(crate) fn contain(work: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
        // The payload's own `Drop` may panic too.
        mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}
