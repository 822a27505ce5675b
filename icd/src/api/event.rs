//! Events.

use cladding_core::backend::{EventId, Stage, Status};
use cladding_core::{Code, Result, error};
use opencl_sys::{
    CL_COMMAND_USER, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_COMMAND_QUEUE,
    CL_EVENT_COMMAND_TYPE, CL_EVENT_CONTEXT, CL_EVENT_REFERENCE_COUNT,
    CL_PROFILING_COMMAND_COMPLETE, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED,
    CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_SUBMIT,
};

use super::context::Context;
use super::owned::Owned;
use super::queue::Queue;
use crate::c::call::{self, Notifier};
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In, null};
use crate::c::reply::{Reply, unknown_query};

pub(crate) struct Event {
    pub(crate) owned: Owned<EventId>,
    /// `None` for a user event.
    pub(crate) queue: Option<Ref<Queue>>,
    /// Its `cl_command_type`.
    pub(crate) kind: u32,
}

impl Kind for Event {
    const NOUN: &'static str = "event";
    const INVALID: Code = Code::INVALID_EVENT;

    fn notifier(&self) -> Option<Notifier> {
        self.owned.context.notifier()
    }
}

pub(crate) fn ids(events: &[Ref<Event>]) -> Vec<EventId> {
    events.iter().map(|event| event.owned.id).collect()
}

/// The events of an `event_list`; at least one.
pub(crate) fn read_list(count: u32, list: In<Handle<Event>>) -> Result<Vec<Ref<Event>>> {
    list.some(count, "event_list")?.into_iter().map(Handle::get).collect()
}

pub(crate) fn create(context: Handle<Context>) -> Result<Address> {
    let context = context.get()?;
    Ok(Object::publish(Event {
        owned: Owned::new(&context, context.backend.create_user_event(call::site())?),
        queue: None,
        kind: CL_COMMAND_USER,
    }))
}

pub(crate) fn set(event: Handle<Event>, status: i32) -> Result<()> {
    let event = &event.get()?.owned;
    let outcome = match Status::from_raw(status) {
        Status::Complete => Ok(()),
        Status::Failed(code) => Err(code),
        _ => {
            return Err(error!(INVALID_VALUE, "{status} is neither CL_COMPLETE nor negative"));
        }
    };
    event.backend().set_user_event(event.id, outcome, call::site())
}

pub(crate) fn wait(count: u32, list: In<Handle<Event>>) -> Result<()> {
    let events = read_list(count, list)?;
    events[0].owned.backend().wait(&ids(&events), call::site())
}

pub(crate) fn on_status(
    event: Handle<Event>,
    status: i32,
    callback: Option<extern "C" fn(Address, i32, Address)>,
    data: Address,
) -> Result<()> {
    let event = event.get()?;
    let callback = callback.ok_or_else(|| null("pfn_notify"))?;
    let stage = match Status::from_raw(status) {
        Status::Submitted => Stage::Submitted,
        Status::Running => Stage::Running,
        Status::Complete => Stage::Complete,
        _ => {
            return Err(error!(INVALID_VALUE, "no callback can wait for status {status}"));
        }
    };
    // The handle stays valid until the callback has returned.
    let held = event.clone();
    let callback = Box::new(move |reached| {
        let status = if let Status::Failed(code) = reached { code.0 } else { status };
        call::called_back(move || callback(held.address(), status, data));
    });
    event.owned.backend().on_stage(event.owned.id, stage, callback, call::site())
}

pub(crate) fn info(event: Handle<Event>, name: u32) -> Result<Reply> {
    let event = event.get()?;
    let owned = &event.owned;
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => event.queue.as_ref().into(),
        CL_EVENT_CONTEXT => (&owned.context).into(),
        CL_EVENT_COMMAND_TYPE => event.kind.into(),
        CL_EVENT_COMMAND_EXECUTION_STATUS => owned.backend().status(owned.id)?.to_raw().into(),
        CL_EVENT_REFERENCE_COUNT => event.count(),
        _ => return Err(unknown_query(name)),
    })
}

pub(crate) fn profile(event: Handle<Event>, name: u32) -> Result<Reply> {
    let event = &event.get()?.owned;
    let profile = event.backend().profile(event.id)?;
    Ok(Reply::from(match name {
        CL_PROFILING_COMMAND_QUEUED => profile.queued_ns,
        CL_PROFILING_COMMAND_SUBMIT => profile.submitted_ns,
        CL_PROFILING_COMMAND_START => profile.started_ns,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => profile.ended_ns,
        _ => return Err(unknown_query(name)),
    }))
}
