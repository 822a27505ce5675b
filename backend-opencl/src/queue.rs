//! Command queues, and the arguments that every `clEnqueue` function shares.

use std::ptr;

use cladding_core::backend::{QueueFlags, QueueInfo, RawHandle};
use cladding_core::info::Version;
use cladding_core::{Result, ensure};
use opencl3::command_queue::CL_QUEUE_PROPERTIES;

use crate::call::{V1_2, V2_0, call, counted, require};
use crate::device::Device;
use crate::handle::{ClContext, ClEvent, ClQueue, Owned, own};

pub(crate) struct Queue {
    pub(crate) handle: Owned<ClQueue>,
    pub(crate) info: QueueInfo,
    pub(crate) version: Version,
}

impl Queue {
    pub(crate) fn new(
        context: &Owned<ClContext>,
        device: &Device,
        info: QueueInfo,
    ) -> Result<Self> {
        let (context, version, flags) = (context.raw(), device.version(), info.flags.bits());
        if info.flags.contains(QueueFlags::ON_DEVICE) {
            require(version, V2_0, "a queue on the device")?;
        }
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        // SAFETY: context and device are live, the list is terminated, and the version has the function.
        let handle = unsafe {
            if version >= V2_0 {
                own!(clCreateCommandQueueWithProperties(context, device.raw(), properties.as_ptr()))
            } else {
                own!(clCreateCommandQueue(context, device.raw(), flags))
            }
        }?;
        Ok(Self { handle, info, version })
    }

    pub(crate) fn is_on_host(&self) -> bool {
        !self.info.flags.contains(QueueFlags::ON_DEVICE)
    }

    pub(crate) fn check_is_on_host(&self) -> Result<()> {
        ensure!(
            self.is_on_host(),
            INVALID_COMMAND_QUEUE,
            "only kernels enqueue to a queue on the device"
        );
        Ok(())
    }

    pub(crate) fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(clFlush(self.handle.raw())) }
    }

    pub(crate) fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.handle.raw())) }
    }
}

/// A place in a queue for one command: what it waits for, and where its event goes.
pub(crate) struct Slot<'a> {
    pub(crate) queue: &'a Queue,
    after: &'a [RawHandle],
    pub(crate) wants_event: bool,
    event: RawHandle,
}

/// Calls a `clEnqueue` function through `call` or `create`, adding the arguments of a [`Slot`].
macro_rules! enqueue {
    ($slot:expr, $how:ident $function:ident($($argument:expr),* $(,)?)) => {{
        let (queue, count, after, event) = $slot.arguments();
        $crate::call::$how!($function(queue, $($argument,)* count, after, event))
    }};
}

pub(crate) use enqueue;

impl<'a> Slot<'a> {
    /// A place behind the events of `after`.
    ///
    /// # Safety
    ///
    /// Those events must outlive the slot.
    #[inline]
    pub(crate) unsafe fn behind(
        queue: &'a Queue,
        after: &'a [RawHandle],
        wants_event: bool,
    ) -> Self {
        Self { queue, after, wants_event, event: ptr::null_mut() }
    }

    pub(crate) fn new(queue: &'a Queue, wants_event: bool) -> Self {
        // SAFETY: there are no events.
        unsafe { Self::behind(queue, &[], wants_event) }
    }

    #[inline]
    pub(crate) fn arguments(&mut self) -> (RawHandle, u32, *const RawHandle, *mut RawHandle) {
        let (count, after) = counted(self.after);
        let event = if self.wants_event { &raw mut self.event } else { ptr::null_mut() };
        (self.queue.handle.raw(), count, after, event)
    }

    /// The event of a command that the driver accepted. After a failure its value means nothing.
    #[inline]
    pub(crate) fn into_event(self) -> Option<Owned<ClEvent>> {
        // SAFETY: the driver stored a new event there.
        (!self.event.is_null()).then(|| unsafe { Owned::new(self.event) })
    }

    pub(crate) fn marker(&mut self) -> Result<()> {
        if self.queue.version < V1_2 {
            return self.old_marker();
        }
        // SAFETY: the slot's arguments are valid, and there are no others.
        unsafe { enqueue!(self, call clEnqueueMarkerWithWaitList()) }
    }

    pub(crate) fn barrier(&mut self) -> Result<()> {
        if self.queue.version < V1_2 {
            // SAFETY: the queue is live.
            unsafe { call!(clEnqueueBarrier(self.queue.handle.raw())) }?;
            return self.old_marker();
        }
        // SAFETY: the slot's arguments are valid, and there are no others.
        unsafe { enqueue!(self, call clEnqueueBarrierWithWaitList()) }
    }

    /// Stands in for a command with nothing to do, which some drivers refuse.
    pub(crate) fn nothing(&mut self) -> Result<()> {
        if self.after.is_empty() && !self.wants_event {
            return Ok(());
        }
        self.marker()
    }

    /// Before OpenCL 1.2 the wait list is a command of its own, and a marker must have an event.
    fn old_marker(&mut self) -> Result<()> {
        let (queue, count, after, event) = self.arguments();
        if count > 0 {
            // SAFETY: the queue and the events are live, and the list is only read.
            unsafe { call!(clEnqueueWaitForEvents(queue, count, after.cast_mut())) }?;
        }
        if self.wants_event {
            // SAFETY: the queue is live, and `event` points into the slot.
            unsafe { call!(clEnqueueMarker(queue, event)) }?;
        }
        Ok(())
    }
}
