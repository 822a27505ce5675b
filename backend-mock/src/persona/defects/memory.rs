//! Allocations, fills and writes that a driver gets wrong.

use std::sync::atomic::AtomicU8;

use cladding_core::backend::{
    Area, Arg, Backend, Block, Command, Contents, EventId, HandleMap, Layer, MemoryFlags, MemoryId,
    NewMemory, Object, Shape, Site, Source, Submission,
};
use cladding_core::{Code, Error, Result, ensure};
use parking_lot::Mutex;

use super::Alarm;
use super::notes::Gates;
use crate::Kind;

const TWO_GIB: usize = 1 << 31;

/// A fill of 2 GiB or more never ends.
pub(super) struct LargeFill(pub(super) Alarm);

impl Layer for LargeFill {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Fill { to, .. } if matches!(to.area, Area::Span { bytes: TWO_GIB.., .. }) => {
                Err(self.0.hang("a fill of 2 GiB or more never ends", submission.site))
            }
            _ => next.enqueue(submission),
        }
    }
}

/// A fill without an event is not ordered with the commands behind it.
pub(super) struct EventlessFill(pub(super) Alarm);

impl Layer for EventlessFill {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if matches!(submission.command, Command::Fill { .. }) && !submission.wants_event {
            let symptom =
                "the driver would not make later commands wait for a fill without an event";
            self.0.report(Kind::MissingWait, symptom, submission.site);
        }
        next.enqueue(submission)
    }
}

/// A buffer of 2 GiB or more aborts the process, whatever limit the device reports.
pub(super) struct LargeBuffer(pub(super) Alarm);

impl Layer for LargeBuffer {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        match new.info.shape {
            Shape::Buffer { bytes: TWO_GIB.. } => {
                Err(self.0.crash("a buffer of 2 GiB or more aborts the process", new.site))
            }
            _ => next.create_memory(new),
        }
    }
}

/// A write from the program's static memory is refused.
pub(super) struct StaticWrite;

/// Whether an address lies between the mock's own constants and variables, and so in the program's
/// image. That misses some static memory, but never takes the heap or a stack for it.
fn is_static(address: usize) -> bool {
    static CONSTANT: u8 = 1;
    static VARIABLE: AtomicU8 = AtomicU8::new(0);
    let (a, b) = ((&raw const CONSTANT).addr(), (&raw const VARIABLE).addr());
    (a.min(b)..a.max(b)).contains(&address)
}

impl Layer for StaticWrite {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Write { from: Source::Slice(bytes), .. } = submission.command {
            ensure!(
                !is_static(bytes.as_ptr().addr()),
                INVALID_VALUE,
                "the driver refuses to write from static memory"
            );
        }
        next.enqueue(submission)
    }
}

/// The memory objects that a command names.
pub(super) fn named_by(command: &Command<'_>) -> Vec<MemoryId> {
    match command {
        Command::Read { from: region, .. }
        | Command::Write { to: region, .. }
        | Command::Fill { to: region, .. } => vec![region.memory],
        Command::Copy { from, to } => vec![from.memory, to.memory],
        Command::Map { request, .. } => vec![request.region.memory],
        Command::Migrate(objects, _) => objects.to_vec(),
        Command::Launch(launch) => {
            let memory = |arg: &Arg<'_>| {
                if let Arg::Memory(id) = *arg { Some(id) } else { None }
            };
            launch.args().iter().filter_map(memory).collect()
        }
        Command::Unmap(_) | Command::Marker | Command::Barrier => Vec::new(),
    }
}

/// An empty buffer that does not fit is created all the same, and every use of it fails.
#[derive(Default)]
pub(super) struct LateAllocation(Mutex<HandleMap<MemoryId, Error>>);

impl LateAllocation {
    fn check(&self, objects: impl FnOnce() -> Vec<MemoryId>) -> Result<()> {
        let hollow = self.0.lock();
        let objects = if hollow.is_empty() { Vec::new() } else { objects() };
        objects.iter().find_map(|id| hollow.get(id)).cloned().map_or(Ok(()), Err)
    }
}

impl Layer for LateAllocation {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        self.check(|| new.info.parent().map(|(parent, _)| parent).into_iter().collect())?;
        let is_lazy =
            matches!((new.info.shape, new.contents), (Shape::Buffer { .. }, Contents::Undefined))
                && !new.info.flags.contains(MemoryFlags::ALLOC_HOST_PTR);
        match next.create_memory(new) {
            Err(error) if is_lazy && error.code() == Code::MEM_OBJECT_ALLOCATION_FAILURE => {
                let stand_in =
                    next.create_memory(NewMemory { site: new.site, ..NewMemory::buffer(1) })?;
                self.0.lock().insert(stand_in, error);
                Ok(stand_in)
            }
            result => result,
        }
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.check(|| named_by(&submission.command))?;
        next.enqueue(submission)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Memory(id) = object {
            self.0.lock().remove(&id);
        }
        next.release(object, site)
    }
}

/// A copy of a rectangle or of pixels goes astray if it names a sub-buffer.
pub(super) struct SubBufferCopy {
    alarm: Alarm,
    sub_buffers: Mutex<HandleMap<Object, ()>>,
}

impl SubBufferCopy {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, sub_buffers: Mutex::default() }
    }
}

impl Layer for SubBufferCopy {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let is_part = matches!(new.info.shape, Shape::SubBuffer { .. });
        let made = next.create_memory(new);
        made.inspect(|&id| self.sub_buffers.lock().extend(is_part.then(|| (id.into(), ()))))
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Copy { from, to } = submission.command
            && !matches!((from.area, to.area), (Area::Span { .. }, Area::Span { .. }))
            && [from, to].iter().any(|end| self.sub_buffers.lock().contains_key(&end.memory.into()))
        {
            let symptom = "the driver loses its way in a sub-buffer";
            return Err(self.alarm.crash(symptom, submission.site));
        }
        next.enqueue(submission)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.sub_buffers.lock().remove(&object);
        next.release(object, site)
    }
}

/// Releasing a sub-buffer crashes while another that overlaps it is alive.
pub(super) struct Overlaps {
    alarm: Alarm,
    /// Each live sub-buffer's parent, and its bytes there.
    parts: Mutex<HandleMap<Object, (MemoryId, Block)>>,
}

impl Overlaps {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, parts: Mutex::default() }
    }
}

impl Layer for Overlaps {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let id = next.create_memory(new)?;
        if let Shape::SubBuffer { parent, offset, bytes } = new.info.shape {
            self.parts.lock().insert(id.into(), (parent, Block::span(offset, bytes)?));
        }
        Ok(id)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        let mut parts = self.parts.lock();
        let crashes = parts.remove(&object).is_some_and(|(parent, block)| {
            parts.values().any(|(other, bytes)| *other == parent && bytes.overlaps(&block))
        });
        drop(parts);
        next.release(object, site)?;
        if crashes {
            return Err(self.alarm.crash("the driver follows a freed sub-buffer", site));
        }
        Ok(())
    }
}

/// A migration crashes if its wait list holds a user event that is not yet set.
pub(super) struct GatedMigration {
    alarm: Alarm,
    gates: Gates<()>,
}

impl GatedMigration {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, gates: Gates::default() }
    }
}

impl Layer for GatedMigration {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Migrate(..) = submission.command
            && self.gates.note(submission.after, ())
        {
            return Err(self
                .alarm
                .crash("the driver migrates behind a user event", submission.site));
        }
        next.enqueue(submission)
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        next.create_user_event(site).inspect(|&event| self.gates.add(event))
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        self.gates.open(event);
        next.set_user_event(event, outcome, site)
    }
}
