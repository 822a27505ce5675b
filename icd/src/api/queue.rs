//! Command queues, and what every `clEnqueue*` call has in common.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cladding_core::backend::{
    Area, Command, EventId, MapRequest, QueueFlags, QueueId, QueueInfo, Stage, Submission,
};
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{
    CL_COMMAND_BARRIER, CL_COMMAND_MARKER, CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE,
    CL_QUEUE_DEVICE_DEFAULT, CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY,
    CL_QUEUE_REFERENCE_COUNT, CL_QUEUE_SIZE,
};

use super::context::Context;
use super::device::Device;
use super::event::{self, Event};
use super::owned::Owned;
use super::properties::Properties;
use crate::c::call::{self, Notifier};
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In, Out, null};
use crate::c::reply::{Reply, unknown_query};

pub(crate) struct Queue {
    pub(crate) context: Ref<Context>,
    pub(crate) info: QueueInfo,
    id: QueueId,
    properties: Properties<u64>,
    /// How many commands it has accepted, and how many of those are known to have ended.
    accepted: AtomicU64,
    ended: AtomicU64,
    /// Whether it is being released, by when it is among its context's leaving ones.
    is_gone: AtomicBool,
}

impl Kind for Queue {
    const NOUN: &'static str = "queue";
    const INVALID: Code = Code::INVALID_COMMAND_QUEUE;

    fn notifier(&self) -> Option<Notifier> {
        self.context.notifier()
    }

    // The backend's queue goes with the program's last reference, not with the last of its events:
    // releasing an event is allowed at times when releasing a queue is not.
    fn released(&self, last: bool) -> Result<()> {
        if !last {
            return self.context.backend.flush(self.id);
        }
        let waiting = Arc::default();
        self.context.leaving.add(&waiting);
        self.hold(waiting);
        self.is_gone.store(true, Ordering::SeqCst);
        self.context.backend.release(self.id.into(), call::site())
    }
}

impl Queue {
    /// Drops a value once the commands enqueued so far have ended.
    pub(crate) fn hold(&self, value: impl Clone + Send + 'static) {
        let backend = &self.context.backend;
        let watch = |value| {
            let marker = self.submit(Command::Marker, &[], true).ok()??;
            let marker = Owned::new(&self.context, marker);
            let callback = Box::new(move |_| call::called_back(|| drop(value)));
            backend.on_stage(marker.id, Stage::Complete, callback, call::site()).ok()?;
            backend.flush(self.id).ok()
        };
        let is_busy = || {
            !self.is_gone.load(Ordering::SeqCst)
                && self.ended.load(Ordering::SeqCst) < self.accepted.load(Ordering::SeqCst)
        };
        if is_busy() && watch(value.clone()).is_none() && is_busy() {
            // Nothing will tell us when the commands end, and dropping it early could harm them.
            std::mem::forget(value);
        }
    }

    fn submit(
        &self,
        command: Command<'_>,
        after: &[EventId],
        wants_event: bool,
    ) -> Result<Option<EventId>> {
        let submission = Submission {
            queue: self.id,
            after,
            wants_event,
            element_bytes: element_bytes(&command),
            command,
            site: call::site(),
        };
        if submission.command.blocks() && self.info.is_in_order() {
            return self.draining(|| self.context.backend.enqueue(submission));
        }
        let event = self.context.backend.enqueue(submission)?;
        self.accepted.fetch_add(1, Ordering::SeqCst);
        Ok(event)
    }

    /// Runs a call that returns once all earlier commands have ended.
    fn draining<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        // Read first, so that a command which another thread adds meanwhile does not count.
        let earlier = self.accepted.load(Ordering::SeqCst);
        call().inspect(|_| _ = self.ended.fetch_max(earlier, Ordering::SeqCst))
    }
}

/// C says nothing of the types that it reads, and padding rightly stays unwritten. So an element is
/// taken to be as large as the largest built-in type, or else all that is read.
fn element_bytes(command: &Command<'_>) -> usize {
    match command {
        Command::Read { from: region, .. }
        | Command::Map { request: MapRequest { region, .. }, .. } => match region.area {
            Area::Span { bytes, .. } | Area::Rect { size: [bytes, ..], .. } => {
                bytes.min(size_of::<[u64; 16]>())
            }
            Area::Pixels { .. } => 1,
        },
        _ => 0,
    }
}

/// The queue of a command, its wait list, and where its event goes.
pub(crate) struct Order {
    pub(crate) queue: Ref<Queue>,
    after: Vec<Ref<Event>>,
    event: Out<Address>,
}

impl Order {
    pub(crate) fn new(
        queue: Handle<Queue>,
        count: u32,
        list: In<Handle<Event>>,
        event: Out<Address>,
    ) -> Result<Self> {
        const INVALID: Code = Code::INVALID_EVENT_WAIT_LIST;
        let queue = queue.get()?;
        let after = list.list(count, "event_wait_list", INVALID)?;
        let after = after.into_iter().map(|event| event.get_or(INVALID)).collect::<Result<_>>()?;
        Ok(Self { queue, after, event })
    }

    /// Enqueues a command, whose event will say that it is of this `cl_command_type`.
    pub(crate) fn submit(&self, kind: u32, command: Command<'_>) -> Result<()> {
        let after = event::ids(&self.after);
        if let Some(id) = self.queue.submit(command, &after, !self.event.is_null())? {
            self.event.set(Object::publish(Event {
                owned: Owned::new(&self.queue.context, id),
                queue: Some(self.queue.clone()),
                kind,
            }));
        }
        Ok(())
    }
}

pub(crate) fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: u64,
) -> Result<Address> {
    let context = context.get()?;
    let on_device = QueueFlags::ON_DEVICE | QueueFlags::ON_DEVICE_DEFAULT;
    ensure!(flags & on_device.bits() == 0, INVALID_VALUE, "this function makes no on-device queue");
    open(context, device, flags, Properties::NONE)
}

pub(crate) fn create_with_properties(
    context: Handle<Context>,
    device: Handle<Device>,
    list: In<u64>,
) -> Result<Address> {
    let context = context.get()?;
    let [flags, size] = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from);
    let properties = Properties::read(list, &[flags, size], Code::INVALID_VALUE)?;
    let flags = properties.get(flags).unwrap_or(0);
    ensure!(
        properties.get(size).is_none() || flags & QueueFlags::ON_DEVICE.bits() != 0,
        INVALID_VALUE,
        "only an on-device queue has a size"
    );
    open(context, device, flags, properties)
}

fn open(
    context: Ref<Context>,
    device: Handle<Device>,
    flags: u64,
    properties: Properties<u64>,
) -> Result<Address> {
    let info =
        QueueInfo { device: context.index(device)?, flags: QueueFlags::from_bits_retain(flags) };
    let queue = Object::new(Queue {
        id: context.backend.create_queue(info, call::site())?,
        context,
        info,
        properties,
        accepted: AtomicU64::new(0),
        ended: AtomicU64::new(0),
        is_gone: AtomicBool::new(false),
    });
    queue.context.queues.add(&queue);
    Ok(queue.retain())
}

pub(crate) fn info(queue: Handle<Queue>, name: u32) -> Result<Reply> {
    let queue = queue.get()?;
    Ok(match name {
        CL_QUEUE_CONTEXT => (&queue.context).into(),
        CL_QUEUE_DEVICE => (&queue.context.devices[queue.info.device]).into(),
        CL_QUEUE_REFERENCE_COUNT => queue.count(),
        CL_QUEUE_PROPERTIES => queue.info.flags.bits().into(),
        CL_QUEUE_PROPERTIES_ARRAY => queue.properties.reply(),
        CL_QUEUE_DEVICE_DEFAULT => Address::NULL.into(),
        CL_QUEUE_SIZE => return Err(error!(INVALID_COMMAND_QUEUE, "a host queue has no size")),
        _ => return Err(unknown_query(name)),
    })
}

pub(crate) fn flush(queue: Handle<Queue>) -> Result<()> {
    let queue = queue.get()?;
    queue.context.backend.flush(queue.id)
}

pub(crate) fn finish(queue: Handle<Queue>) -> Result<()> {
    let queue = queue.get()?;
    queue.draining(|| queue.context.backend.finish(queue.id, call::site()))
}

pub(crate) fn marker(order: &Order) -> Result<()> {
    order.submit(CL_COMMAND_MARKER, Command::Marker)
}

pub(crate) fn barrier(order: &Order) -> Result<()> {
    order.submit(CL_COMMAND_BARRIER, Command::Barrier)
}

pub(crate) fn bare_marker(queue: Handle<Queue>, event: Out<Address>) -> Result<()> {
    let order = Order::new(queue, 0, In::NULL, event)?;
    if event.is_null() {
        return Err(null("event"));
    }
    marker(&order)
}

pub(crate) fn bare_barrier(queue: Handle<Queue>) -> Result<()> {
    barrier(&Order::new(queue, 0, In::NULL, Out::NULL)?)
}

pub(crate) fn wait_for(queue: Handle<Queue>, count: u32, list: In<Handle<Event>>) -> Result<()> {
    barrier(&Order { queue: queue.get()?, after: event::read_list(count, list)?, event: Out::NULL })
}
