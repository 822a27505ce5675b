//! Queues, and the one path by which every command enters one.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use smallvec::SmallVec;

use super::express::Express;
use super::lane::Lane;
use super::memory::Memory;
use super::owned::Owned;
use super::shared::Shared;
use super::{Context, Device, Event};
use crate::backend::{Command, EventId, QueueFlags, QueueId, QueueInfo, Site, Submission};
use crate::{Result, error};

/// Where commands for one device go. Clones are cheap and share the queue.
///
/// Events are costly, so a command returns `()` unless asked. [`with_event`](Self::with_event) and
/// [`after`](Self::after) give a handle on the same queue whose commands return an event, or wait
/// for some:
///
/// ```
/// # use cladding_core::{Buffer, Queue, Result};
/// # fn demo(first: &Queue, second: &Queue, buffer: &Buffer<u32>) -> Result<()> {
/// let filled = first.with_event().fill(buffer, 7)?;
/// let sevens = second.after([&filled]).read(buffer)?;
/// # Ok(()) }
/// ```
///
/// The default stack adds such waits by itself wherever two commands conflict.
pub struct Queue<Out = ()> {
    pub(super) inner: Arc<QueueInner>,
    after: Vec<Event>,
    outcome: PhantomData<fn() -> Out>,
}

pub(super) struct QueueInner {
    pub(super) owned: Owned<QueueId>,
    pub(super) info: QueueInfo,
    pub(super) lane: Arc<Lane>,
}

impl Drop for QueueInner {
    fn drop(&mut self) {
        Lane::retire(&self.lane, &self.owned.shared);
    }
}

/// What the commands of a [`Queue`] return: `()` or an [`Event`].
pub trait Outcome: sealed::FromEvent {}

impl Outcome for () {}
impl Outcome for Event {}

mod sealed {
    use super::{Event, Result, error};

    pub trait FromEvent: Sized {
        const WANTS_EVENT: bool;
        fn from_event(event: Option<Event>) -> Result<Self>;
    }

    impl FromEvent for () {
        const WANTS_EVENT: bool = false;

        #[inline]
        fn from_event(_: Option<Event>) -> Result<Self> {
            Ok(())
        }
    }

    impl FromEvent for Event {
        const WANTS_EVENT: bool = true;

        fn from_event(event: Option<Event>) -> Result<Self> {
            event.ok_or_else(|| error!(INVALID_EVENT, "a layer withheld the command's event"))
        }
    }
}

/// A memory object of a command, and whether the command may write to it.
pub(super) type Use<'a> = (&'a Memory, bool);

impl Context {
    /// Creates a queue on the first device.
    #[track_caller]
    pub fn new_queue(&self, flags: QueueFlags) -> Result<Queue> {
        self.new_queue_on(self.device(), flags)
    }

    /// Creates a queue on one of the context's devices.
    #[track_caller]
    pub fn new_queue_on(&self, device: &Device, flags: QueueFlags) -> Result<Queue> {
        let info = QueueInfo { device: self.shared.index_of(device)?, flags };
        Queue::create(&self.shared, info, Site::here())
    }

    /// Creates the default on-device queue, or gives `None` if the device's kernels cannot enqueue.
    #[track_caller]
    pub fn default_device_queue(&self, device: &Device) -> Result<Option<DeviceQueue>> {
        if device.info().queue_on_device_properties.unwrap_or_default().is_empty() {
            return Ok(None);
        }
        let flags =
            QueueFlags::ON_DEVICE | QueueFlags::ON_DEVICE_DEFAULT | QueueFlags::OUT_OF_ORDER;
        Ok(Some(DeviceQueue(self.new_queue_on(device, flags)?)))
    }
}

/// The queue that `get_default_queue()` gives a kernel, for as long as this lives.
#[derive(Clone, Debug)]
pub struct DeviceQueue(pub(super) Queue);

impl Queue {
    pub(super) fn create(shared: &Arc<Shared>, info: QueueInfo, site: Site) -> Result<Self> {
        Ok(Self::new(shared.create(site, |backend| backend.create_queue(info, site))?, info))
    }

    pub(super) fn new(owned: Owned<QueueId>, info: QueueInfo) -> Self {
        let lane = Arc::new(Lane::new(owned.id, info));
        Self::of(&Arc::new(QueueInner { owned, info, lane }))
    }
}

impl<Out> Queue<Out> {
    pub(super) fn of(inner: &Arc<QueueInner>) -> Self {
        Self { inner: Arc::clone(inner), after: Vec::new(), outcome: PhantomData }
    }

    /// This queue, with each command returning its [`Event`].
    pub fn with_event(&self) -> Queue<Event> {
        Queue { after: self.after.clone(), ..Queue::of(&self.inner) }
    }

    /// This queue, with each command also waiting for `events`.
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut queue = self.clone();
        queue.after.extend(events.into_iter().cloned());
        queue
    }

    /// Names the queue in errors, findings and traces.
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        self.inner.owned.label(label);
        self
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.inner.owned.shared.devices[self.inner.info.device]
    }

    /// Its properties.
    pub fn flags(&self) -> QueueFlags {
        self.inner.info.flags
    }

    /// Its handle beneath the typed API.
    pub fn id(&self) -> QueueId {
        self.inner.owned.id
    }

    /// Sends its commands to the device.
    pub fn flush(&self) -> Result<()> {
        self.inner.owned.backend().flush(self.id())
    }

    /// Blocks until all its commands have ended.
    #[track_caller]
    pub fn finish(&self) -> Result<()> {
        self.inner.owned.backend().finish(self.id(), Site::here())
    }

    /// Enqueues a command, unless a mapping forbids one of its uses.
    #[inline]
    pub(super) fn submit<O: Outcome>(
        &self,
        command: Command<'_>,
        uses: &[Use<'_>],
        site: Site,
    ) -> Result<O> {
        self.submit_reading(command, uses, 0, site)
    }

    /// [`submit`](Self::submit) for a command that shows the host elements of this size.
    #[inline]
    pub(super) fn submit_reading<O: Outcome>(
        &self,
        command: Command<'_>,
        uses: &[Use<'_>],
        element_bytes: usize,
        site: Site,
    ) -> Result<O> {
        let submission = Submission { element_bytes, site, ..Submission::new(self.id(), command) };
        self.send(submission, uses.iter().copied())
    }

    /// Whether its commands have no event and no wait list.
    #[inline]
    pub(super) fn is_plain<O: Outcome>(&self) -> bool {
        !O::WANTS_EVENT && self.after.is_empty()
    }

    /// Admits a command to the express lane, if it need not sign in for its uses.
    #[inline]
    pub(super) fn enter_express<'a>(
        &self,
        mut uses: impl Iterator<Item = Use<'a>>,
    ) -> Option<Express<'_>> {
        let (queue, shared) = (self.id(), &self.inner.owned.shared);
        // A pass of another context may match by chance, and validation refuses its object.
        let has_pass = |(memory, writes): Use<'_>| memory.usage().has_pass(queue, writes);
        shared.enter_express(queue).filter(|_| uses.all(has_pass))
    }

    #[inline]
    pub(super) fn send<'a, O: Outcome>(
        &self,
        mut submission: Submission<'_>,
        uses: impl Iterator<Item = Use<'a>> + Clone,
    ) -> Result<O> {
        // A map waits for any express call on a queue, and a blocking one may be waiting for the host.
        if self.is_plain::<O>()
            && !submission.command.blocks()
            && let Some(_express) = self.enter_express(uses.clone())
        {
            return self
                .inner
                .owned
                .backend()
                .enqueue(submission)
                .and_then(|_| O::from_event(None));
        }
        submission.wants_event = O::WANTS_EVENT;
        O::from_event(self.inner.submit(submission, uses, &self.after)?)
    }
}

impl QueueInner {
    /// Not inlined, to keep its lists off the stack of an express call.
    #[inline(never)]
    fn submit<'a>(
        self: &Arc<Self>,
        submission: Submission<'_>,
        uses: impl Iterator<Item = Use<'a>>,
        after: &[Event],
    ) -> Result<Option<Event>> {
        let (kind, site) = (submission.command.kind(), submission.site);
        let shared = &self.owned.shared;
        let call = shared.enter().map_err(|error| error.during(kind.name()))?;
        let mut unmaps = Vec::new();
        let mut entered = SmallVec::<[_; 32]>::new();
        // Validation refuses the objects of other contexts.
        for (memory, writes) in uses.filter(|used| Arc::ptr_eq(&used.0.owned.shared, shared)) {
            let entry = memory.usage().enter(&memory.extent, writes, &self.lane, &mut unmaps);
            entered.push(entry.map_err(|error| error.during(kind.name()).on(memory))?);
        }
        let mut waits = SmallVec::<[EventId; 8]>::new();
        for event in after.iter().chain(&unmaps) {
            if event.is_user() {
                shared.gate(event.id());
            }
            waits.push(event.id());
        }
        let event = shared.backend.enqueue(Submission { after: &waits, ..submission })?;
        Ok(event.map(|id| Event::new(call.own(id, site), Some(Arc::clone(self)), site)))
    }
}

impl<Out> Clone for Queue<Out> {
    fn clone(&self) -> Self {
        Self { after: self.after.clone(), ..Self::of(&self.inner) }
    }
}

impl<Out> fmt::Debug for Queue<Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("id", &self.id())
            .field("device", &self.device().name())
            .field("flags", &self.flags())
            .field("after", &self.after)
            .finish()
    }
}
