//! Events: their status, waits, callbacks and times.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use cladding_core::backend::{Callback, Profile, Stage, Status};
use cladding_core::{Code, Result, ensure};
use opencl3::event::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED,
    CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_SUBMIT,
};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::call::{call, counted};
use crate::callback::{Ticket, contain};
use crate::handle::{ClEvent, Owned};
use crate::outstanding::Lent;

pub(crate) struct Event {
    pub(crate) handle: Owned<ClEvent>,
    is_user: bool,
    /// Whether other code has the handle, and so may yet set a user event.
    pub(crate) is_shared: AtomicBool,
    /// The host memory that the command uses.
    lent: Option<Arc<Lent>>,
    tickets: Mutex<Vec<Ticket>>,
}

impl Event {
    pub(crate) fn of_command(handle: Owned<ClEvent>, lent: Option<Arc<Lent>>) -> Self {
        Self { handle, is_user: false, is_shared: false.into(), lent, tickets: Mutex::default() }
    }

    pub(crate) fn of_user(handle: Owned<ClEvent>) -> Self {
        Self { is_user: true, ..Self::of_command(handle, None) }
    }

    /// Asks the driver, and gives back the command's host memory if it has ended.
    pub(crate) fn status(&self) -> Result<Status> {
        let (event, mut raw) = (self.handle.raw(), Status::Queued.to_raw());
        let (name, answer) = (CL_EVENT_COMMAND_EXECUTION_STATUS, (&raw mut raw).cast());
        // SAFETY: the event is live, and the answer is a `cl_int`.
        unsafe { call!(clGetEventInfo(event, name, size_of::<i32>(), answer, ptr::null_mut())) }?;
        let status = Status::from_raw(raw);
        Lent::settle(self.lent.as_deref(), status);
        Ok(status)
    }

    /// Blocks until the event has ended, and fails if it failed.
    pub(crate) fn wait(&self) -> Result<()> {
        let waited = wait_for([self]);
        self.status().map_or(Ok(()), Status::check).and(waited)
    }

    /// Blocks until all have ended, and fails if any failed.
    pub(crate) fn wait_all(events: &[Arc<Self>]) -> Result<()> {
        ensure!(!events.is_empty(), INVALID_VALUE, "there is no event to wait for");
        if let Err(error) = wait_for(events.iter().map(|event| &**event)) {
            // The driver may have returned at the first failure, and does not say which it was.
            let each: Vec<_> = events.iter().map(|event| event.wait()).collect();
            return each.into_iter().collect::<Result<()>>().and(Err(error));
        }
        events.iter().try_for_each(|event| event.status()?.check())
    }

    pub(crate) fn set(&self, outcome: Result<(), Code>) -> Result<()> {
        ensure!(self.is_user, INVALID_EVENT, "it is a command's event, not a user event");
        let status = outcome.err().map_or(0, |code| code.0);
        ensure!(
            outcome.is_ok() || status < 0,
            INVALID_VALUE,
            "a failure's code must be negative, not {status}"
        );
        // SAFETY: it is a live user event.
        unsafe { call!(clSetUserEventStatus(self.handle.raw(), status)) }
    }

    pub(crate) fn on_stage(&self, stage: Stage, callback: Callback) -> Result<()> {
        // Given an event that has ended, some drivers never call back and others always report success.
        let status = self.status()?;
        if status.has_reached(stage) {
            contain(|| callback(status));
            return Ok(());
        }
        let callback = match self.lent.clone() {
            None => callback,
            lent => Box::new(move |status| {
                Lent::settle(lent.as_deref(), status);
                callback(status);
            }),
        };
        let ticket = Ticket::register(&self.handle, stage, callback)?;
        self.tickets.lock().push(ticket);
        Ok(())
    }

    pub(crate) fn profile(&self) -> Result<Profile> {
        // Some drivers make times up for a command that never ran.
        let status = self.status()?;
        ensure!(
            status == Status::Complete,
            PROFILING_INFO_NOT_AVAILABLE,
            "the command has not completed: it is {status:?}"
        );
        let time = |name| {
            let mut time = 0_u64;
            let (event, answer) = (self.handle.raw(), (&raw mut time).cast());
            // SAFETY: the event is live, and the answer is a `cl_ulong`.
            unsafe {
                call!(clGetEventProfilingInfo(
                    event,
                    name,
                    size_of::<u64>(),
                    answer,
                    ptr::null_mut()
                ))
            }?;
            Result::<u64>::Ok(time)
        };
        let profile = Profile {
            queued_ns: time(CL_PROFILING_COMMAND_QUEUED)?,
            submitted_ns: time(CL_PROFILING_COMMAND_SUBMIT)?,
            started_ns: time(CL_PROFILING_COMMAND_START)?,
            ended_ns: time(CL_PROFILING_COMMAND_END)?,
        };
        ensure!(
            profile.started_ns > 0 || profile.queued_ns == 0,
            PROFILING_INFO_NOT_AVAILABLE,
            "the command never started"
        );
        Ok(profile)
    }

    pub(crate) fn is_ours_to_set(&self) -> bool {
        self.is_user && !self.is_shared.load(Ordering::Relaxed)
    }

    /// Fails a user event that nobody can set any more, so that what waits for it ends.
    pub(crate) fn fail_if_unset(&self) {
        if self.is_ours_to_set() && self.status().is_ok_and(|status| !status.has_ended()) {
            let _ = self.set(Err(Code::INVALID_EVENT));
        }
    }

    /// Ends the handle's life. Callbacks that the driver dropped on failure run now, and so are freed.
    pub(crate) fn retire(&self) {
        self.fail_if_unset();
        let tickets = mem::take(&mut *self.tickets.lock());
        // rusticl deadlocks if an event is asked anything from within its own callback.
        if tickets.iter().any(Ticket::is_waiting)
            && let Ok(status @ Status::Failed(_)) = self.status()
        {
            tickets.into_iter().for_each(|ticket| ticket.redeem(status));
        }
    }
}

fn wait_for<'a>(events: impl IntoIterator<Item = &'a Event>) -> Result<()> {
    let handles: SmallVec<[_; 8]> = events.into_iter().map(|event| event.handle.raw()).collect();
    let (count, handles) = counted(&handles);
    // SAFETY: the events are borrowed, and so live.
    unsafe { call!(clWaitForEvents(count, handles)) }
}
