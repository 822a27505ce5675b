//! The way of a command into a queue: its handles, its host memory and its event.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cladding_core::backend::{
    Area, Claim, Command, EventId, Launch, Loan, Pitch, Source, Status, Submission, Target,
};
use cladding_core::{Code, Error, Result, error};
use smallvec::SmallVec;

use crate::context::{Context, Objects};
use crate::event::Event;
use crate::mapping::Mapped;
use crate::memory::Memory;
use crate::outstanding::Lent;
use crate::queue::{Queue, Slot};
use crate::realign;
use crate::transfer::{self, Host};

type WaitList = SmallVec<[Arc<Event>; 8]>;

/// What an accepted command leaves to be looked after.
#[derive(Default)]
struct Remains {
    lent: Option<(Arc<Lent>, Loan)>,
    mapped: Option<Mapped>,
}

impl Context {
    #[inline]
    pub(crate) fn enqueue(&self, submission: Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Launch(launch) => self.launch(&submission, launch),
            Command::Read { from: region, .. } | Command::Write { to: region, .. }
                if matches!(region.area, Area::Pixels { .. }) =>
            {
                self.realigned(submission)
            }
            _ => self.command(submission),
        }
    }

    /// The short way: all handles are resolved under one lock, and nothing is left to look after.
    fn launch(&self, submission: &Submission<'_>, launch: Launch<'_>) -> Result<Option<EventId>> {
        let mut after = WaitList::new();
        let mut objects = self.objects()?;
        let prepared = objects.prepare(submission.queue, launch)?;
        objects.wait_list(submission.after, &mut after)?;
        drop(objects);
        let handles: SmallVec<[_; 8]> = after.iter().map(|event| event.handle.raw()).collect();
        // SAFETY: `after` keeps the events alive.
        let mut slot = unsafe { Slot::behind(&prepared.queue, &handles, submission.wants_event) };
        let launched = prepared.kernel.launch(&mut slot, launch, &prepared.held);
        launched.map_err(|error| blame_wait_list(&after, error))?;
        let event = slot.into_event().map(|handle| Arc::new(Event::of_command(handle, None)));
        self.hand_out(event, submission.wants_event)
    }

    pub(crate) fn command(&self, mut submission: Submission<'_>) -> Result<Option<EventId>> {
        let mut after = WaitList::new();
        let queue = self.queue(submission.queue)?;
        queue.check_is_on_host()?;
        self.objects()?.wait_list(submission.after, &mut after)?;
        let blocks = submission.command.blocks();
        // Behind a failed event, one driver's blocking read hangs and another's succeeds with no
        // data. Only the events tell, and they are worth their cost only where one may have failed.
        let is_doubtful =
            blocks && (!after.is_empty() || self.has_user_events.load(Ordering::Relaxed));
        let check_wait_list = || after.iter().try_for_each(|event| event.status()?.check());
        if blocks {
            check_wait_list()?;
        }
        let handles: SmallVec<[_; 8]> = after.iter().map(|event| event.handle.raw()).collect();
        // SAFETY: `after` keeps the events alive.
        let mut slot =
            unsafe { Slot::behind(&queue, &handles, submission.wants_event || is_doubtful) };
        let remains = self.issue(&mut slot, &queue, submission.command.reborrow());
        if blocks && remains.as_ref().is_err_and(|error| may_still_run(error.code())) {
            // The borrowed slice goes back to the caller now, so the driver must be done with it.
            let _ = queue.finish();
        }
        let Remains { lent, mut mapped } =
            remains.map_err(|error| blame_wait_list(&after, error))?;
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
            self.outstanding.settle();
            outcome.and_then(|()| check_wait_list())?;
        }
        let event = self.hand_out(event, submission.wants_event)?;
        if let Command::Map { request, mapping } = submission.command {
            *mapping = mapped.map(|mapped| mapped.into_mapping(request));
        }
        Ok(event)
    }

    fn issue(
        &self,
        slot: &mut Slot<'_>,
        queue: &Arc<Queue>,
        command: Command<'_>,
    ) -> Result<Remains> {
        match command {
            Command::Read { from, to, pitch } => {
                return read(slot, &*self.memory(from.memory)?, from.area, to, pitch);
            }
            Command::Write { from, to, pitch } => {
                return write(slot, &*self.memory(to.memory)?, to.area, from, pitch);
            }
            Command::Map { request, .. } => {
                slot.wants_event |= !request.blocking;
                let memory = self.memory(request.region.memory)?;
                let request = (request.region.area, request.access, request.blocking);
                let mapped = Mapped::new(slot, Arc::clone(queue), memory, request)?;
                return Ok(Remains { mapped: Some(mapped), lent: None });
            }
            Command::Copy { from, to } => {
                let (source, target) = (self.memory(from.memory)?, self.memory(to.memory)?);
                transfer::copy(slot, (&source, from.area), (&target, to.area))
            }
            Command::Fill { to, pattern } => {
                transfer::fill(slot, &*self.memory(to.memory)?, to.area, pattern)
            }
            Command::Unmap(mapping) => Mapped::unmap(slot, mapping),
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
    fn wait_list(&mut self, after: &[EventId], events: &mut WaitList) -> Result<()> {
        for &id in after {
            let counted = self.events.get(id)?;
            events.push(Arc::clone(&counted.event));
            if counted.is_unset {
                self.gates.insert(id, ());
            }
        }
        Ok(())
    }
}

/// One driver refuses a command behind a failed event with that event's own status.
#[cold]
fn blame_wait_list(after: &[Arc<Event>], error: Error) -> Error {
    let failed = Status::Failed(error.code());
    let is_cause = |event: &Arc<Event>| event.status().is_ok_and(|status| status == failed);
    failed.check().err().filter(|_| after.iter().any(is_cause)).unwrap_or(error)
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
