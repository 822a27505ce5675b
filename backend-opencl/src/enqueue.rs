//! The way of a command into a queue: its handles, its host memory and its event.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cladding_core::backend::{
    Area, Claim, Command, EventId, Launch, Loan, Pitch, RawHandle, Source, Status, Submission,
    Target,
};
use cladding_core::{Code, Error, Result, error};

use crate::context::{Context, Objects};
use crate::event::Event;
use crate::mapping::Mapped;
use crate::memory::Memory;
use crate::outstanding::Lent;
use crate::queue::{Queue, Slot};
use crate::realign;
use crate::transfer::{self, Host};

/// The events that a command waits for, kept alive for the call.
#[derive(Default)]
struct WaitList {
    events: Vec<Arc<Event>>,
    handles: Vec<RawHandle>,
}

/// Stands for the many empty lists, which then cost nothing to make and to drop.
const NO_WAITS: &WaitList = &WaitList { events: Vec::new(), handles: Vec::new() };

impl WaitList {
    #[inline]
    fn slot<'a>(&'a self, queue: &'a Queue, wants_event: bool) -> Slot<'a> {
        // SAFETY: the slot borrows `self`, which keeps the events alive.
        unsafe { Slot::behind(queue, &self.handles, wants_event) }
    }

    #[inline]
    fn check(&self) -> Result<()> {
        self.events.iter().try_for_each(|event| event.status()?.check())
    }

    /// One driver refuses a command behind a failed event with that event's own status.
    #[cold]
    fn blame(&self, error: Error) -> Error {
        let failed = Status::Failed(error.code());
        let is_cause = |event: &Arc<Event>| event.status().is_ok_and(|status| status == failed);
        failed.check().err().filter(|_| self.events.iter().any(is_cause)).unwrap_or(error)
    }
}

/// What an accepted command leaves to be looked after.
#[derive(Default)]
struct Remains {
    lent: Option<(Arc<Lent>, Loan)>,
    mapped: Option<Box<Mapped>>,
}

impl Context {
    #[inline]
    pub(crate) fn enqueue(&self, submission: &mut Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Launch(launch) => self.launch(submission, launch),
            Command::Read { from: region, .. } | Command::Write { to: region, .. }
                if matches!(region.area, Area::Pixels { .. }) =>
            {
                self.realigned(submission.reborrow())
            }
            _ => self.command(submission),
        }
    }

    /// The short way: all handles are resolved under one lock, and nothing is left to look after.
    fn launch(&self, submission: &Submission<'_>, launch: Launch<'_>) -> Result<Option<EventId>> {
        let mut objects = self.objects()?;
        let prepared = objects.prepare(submission.queue, launch)?;
        let after = objects.wait_list(submission.after)?;
        drop(objects);
        let after = after.as_deref().unwrap_or(NO_WAITS);
        let mut slot = after.slot(&prepared.queue, submission.wants_event);
        let launched = prepared.kernel.launch(&mut slot, launch, &prepared.held);
        launched.map_err(|error| after.blame(error))?;
        let event = slot.into_event().map(|handle| Arc::new(Event::of_command(handle, None)));
        self.hand_out(event, submission.wants_event)
    }

    pub(crate) fn command(&self, submission: &mut Submission<'_>) -> Result<Option<EventId>> {
        let mut objects = self.objects()?;
        let queue = Arc::clone(objects.queues.get(submission.queue)?);
        queue.check_is_on_host()?;
        let after = objects.wait_list(submission.after)?;
        drop(objects);
        let after = after.as_deref().unwrap_or(NO_WAITS);
        let blocks = submission.command.blocks();
        // Behind a failed event, one driver's blocking read hangs and another's succeeds with no
        // data. Only the events tell, and they are worth their cost only where one may have failed.
        let is_doubtful =
            blocks && (!after.events.is_empty() || self.has_user_events.load(Ordering::Relaxed));
        if is_doubtful {
            after.check()?;
        }
        let age = self.outstanding.now();
        let mut slot = after.slot(&queue, submission.wants_event || is_doubtful);
        let remains = self.issue(&mut slot, &queue, &mut submission.command);
        if blocks && remains.as_ref().is_err_and(|error| may_still_run(error.code())) {
            // The borrowed slice goes back to the caller now, so the driver must be done with it.
            let _ = queue.finish();
        }
        let Remains { lent, mut mapped } = remains.map_err(|error| after.blame(error))?;
        let (lent, loan) = lent.unzip();
        let event = slot.into_event().map(|handle| Arc::new(Event::of_command(handle, lent)));
        if let (Some(event), Some(_)) = (&event, &loan) {
            self.outstanding.follow(
                submission.queue,
                queue.info.is_in_order(),
                Arc::clone(event),
                loan,
            );
        }
        if let Some(mapped) = &mut mapped {
            mapped.event.clone_from(&event);
        }
        if blocks {
            let outcome = event.as_deref().map_or(Ok(()), |event| match event.status()? {
                Status::Complete => Ok(()),
                _ => event.wait(),
            });
            // A write may return as soon as the driver has copied its source.
            let is_write = matches!(submission.command, Command::Write { .. });
            if outcome.is_ok() && queue.info.is_in_order() && !is_write {
                self.outstanding.settle_drained(submission.queue, age);
            } else {
                self.outstanding.settle();
            }
            outcome.and_then(|()| after.check())?;
        }
        let event = self.hand_out(event, submission.wants_event)?;
        if let Command::Map { request, mapping } = &mut submission.command {
            **mapping = mapped.map(|mapped| mapped.into_mapping(*request));
        }
        Ok(event)
    }

    fn issue(
        &self,
        slot: &mut Slot<'_>,
        queue: &Arc<Queue>,
        command: &mut Command<'_>,
    ) -> Result<Remains> {
        match *command {
            Command::Read { from, ref mut to, pitch } => {
                return read(slot, &*self.memory(from.memory)?, from.area, to.reborrow(), pitch);
            }
            Command::Write { ref from, to, pitch } => {
                return write(slot, &*self.memory(to.memory)?, to.area, from.clone(), pitch);
            }
            Command::Map { request, .. } => {
                slot.wants_event |= !request.blocking;
                let memory = self.memory(request.region.memory)?;
                let request = (request.region.area, request.access, request.blocking);
                let mapped = Mapped::new(slot, Arc::clone(queue), memory, request)?;
                return Ok(Remains { mapped: Some(Box::new(mapped)), lent: None });
            }
            Command::Copy { from, to } => {
                let (source, target) = (self.memory(from.memory)?, self.memory(to.memory)?);
                transfer::copy(slot, (&source, from.area), (&target, to.area))
            }
            Command::Fill { to, pattern } => {
                transfer::fill(slot, &*self.memory(to.memory)?, to.area, pattern)
            }
            Command::Unmap(ref mut mapping) => Mapped::unmap(slot, mapping),
            Command::Migrate(objects, migration) => {
                let objects = objects.iter().map(|&id| self.memory(id));
                transfer::migrate(slot, &objects.collect::<Result<Vec<_>>>()?, migration)
            }
            Command::Marker => slot.marker(),
            Command::Barrier => slot.barrier(),
            Command::Launch(_) => unreachable!("launches take the short way"),
        }?;
        Ok(Remains::default())
    }

    #[inline]
    fn hand_out(&self, event: Option<Arc<Event>>, is_wanted: bool) -> Result<Option<EventId>> {
        if !is_wanted {
            return Ok(None);
        }
        let event = event.ok_or_else(|| {
            error!(OUT_OF_RESOURCES, "the driver accepted the command and gave no event")
        })?;
        self.add_event(event).map(Some)
    }
}

impl Objects {
    #[inline]
    fn wait_list(&mut self, after: &[EventId]) -> Result<Option<Box<WaitList>>> {
        (!after.is_empty()).then(|| self.gather(after)).transpose()
    }

    #[inline(never)]
    fn gather(&mut self, after: &[EventId]) -> Result<Box<WaitList>> {
        let mut list = Box::<WaitList>::default();
        for &id in after {
            let counted = self.events.get(id)?;
            list.handles.push(counted.event.handle.raw());
            list.events.push(Arc::clone(&counted.event));
            if counted.is_unset {
                self.gates.insert(id, ());
            }
        }
        Ok(list)
    }
}

/// Whether a blocking call that failed with this code may have left its command in the queue. A
/// refused argument enqueues nothing, and a command behind a failed event never runs.
fn may_still_run(code: Code) -> bool {
    code.name().is_none() || code.is_exhaustion() || code == Code::INVALID_COMMAND_QUEUE
}

fn read(
    slot: &mut Slot<'_>,
    memory: &Memory,
    area: Area,
    to: Target<'_>,
    pitch: Pitch,
) -> Result<Remains> {
    let host = |memory, blocking| Host { memory, pitch, is_target: true, blocking };
    let (host, claimed) = match to {
        Target::Slice(slice) => (host(NonNull::from(slice), true), None),
        Target::Unmanaged(bytes) => (host(bytes.as_ptr(), false), None),
        Target::Owned(loan) => {
            let mut claim = realign::claim(&loan, &memory.info, true)?;
            (host(NonNull::from(claim.bytes_mut()?), false), Some((claim, loan)))
        }
    };
    // SAFETY: a slice is borrowed for this blocking call, and the other two last as `lend` asks.
    unsafe { lend(slot, memory, area, &host, claimed) }
}

fn write(
    slot: &mut Slot<'_>,
    memory: &Memory,
    area: Area,
    from: Source<'_>,
    pitch: Pitch,
) -> Result<Remains> {
    let host = |memory, blocking| Host { memory, pitch, is_target: false, blocking };
    let (host, claimed) = match from {
        Source::Slice(slice) => (host(NonNull::from(slice), true), None),
        Source::Unmanaged(bytes) => (host(bytes.as_ptr(), false), None),
        Source::Owned(loan) => {
            let claim = realign::claim(&loan, &memory.info, false)?;
            (host(NonNull::from(claim.bytes()), false), Some((claim, loan)))
        }
    };
    // SAFETY: a slice is borrowed for this blocking call, and the other two last as `lend` asks.
    unsafe { lend(slot, memory, area, &host, claimed) }
}

/// Enqueues a transfer. Its host memory must be the claim's, or else last until the command ends.
unsafe fn lend(
    slot: &mut Slot<'_>,
    memory: &Memory,
    area: Area,
    host: &Host,
    claimed: Option<(Claim, Loan)>,
) -> Result<Remains> {
    slot.wants_event |= claimed.is_some();
    // SAFETY: the caller vouches for the memory, and `Lent` keeps a claim until the command's end.
    unsafe { transfer::with_host(slot, memory, area, host) }?;
    let lent = claimed.map(|(claim, loan)| (Lent::new(claim), loan));
    Ok(Remains { lent, mapped: None })
}
