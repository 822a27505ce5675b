//! What validation knows about a context's objects.

use std::sync::Arc;

use crate::backend::{
    Access, Catalog, EventId, Handle, HandleMap, KernelId, MemoryId, Object, ProgramId,
    ProgramInfo, QueueFlags, QueueId, QueueInfo, SamplerId, Table,
};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct State {
    pub(super) catalog: Catalog,
    pub(super) queues: Table<QueueId, QueueInfo>,
    pub(super) samplers: Table<SamplerId, ()>,
    pub(super) programs: Table<ProgramId, Arc<ProgramInfo>>,
    pub(super) events: Table<EventId, EventRecord>,
    /// The kernels whose programs were built to allow a smaller last work-group.
    pub(super) non_uniform: HandleMap<KernelId, ()>,
    /// The regions that are mapped, by the object that owns their memory.
    pub(super) maps: HandleMap<MemoryId, Vec<Access>>,
    pub(super) labels: HandleMap<Object, String>,
}

pub(super) struct EventRecord {
    pub(super) references: usize,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Command(QueueFlags),
    User { set: bool },
    Adopted,
}

impl State {
    pub(super) fn add_event(&mut self, event: EventId, origin: Origin) {
        self.events.insert(event, EventRecord { references: 1, origin });
    }

    /// Fails unless the object is alive in this context.
    pub(super) fn check(&self, object: Object) -> Result<()> {
        match object {
            Object::Event(id) => self.events.get(id).map(drop),
            Object::Kernel(id) => self.catalog.kernel(id).map(drop),
            Object::Program(id) => self.programs.get(id).map(drop),
            Object::Sampler(id) => self.samplers.get(id).map(drop),
            Object::Memory(id) => self.catalog.memory(id).map(drop),
            Object::Queue(id) => self.queues.get(id).map(drop),
        }
    }

    /// Drops one reference to an object, and forgets it with the last.
    pub(super) fn release(&mut self, object: Object) -> Result<()> {
        self.catalog.remove(object)?;
        match object {
            Object::Event(id) => {
                let record = self.events.get_mut(id)?;
                record.references -= 1;
                if record.references > 0 {
                    return Ok(());
                }
                self.events.remove(id)?;
            }
            Object::Kernel(id) => _ = self.non_uniform.remove(&id),
            Object::Program(id) => _ = self.programs.remove(id)?,
            Object::Sampler(id) => self.samplers.remove(id)?,
            Object::Memory(id) => _ = self.maps.remove(&id),
            Object::Queue(id) => _ = self.queues.remove(id)?,
        }
        self.labels.remove(&object);
        Ok(())
    }

    /// An object as messages name it.
    pub(super) fn name(&self, object: impl Into<Object>) -> String {
        let object = object.into();
        let name = match object {
            Object::Kernel(id) => {
                self.catalog.kernel(id).ok().map(|kernel| format!("kernel `{}`", kernel.name))
            }
            Object::Memory(id) => self
                .catalog
                .memory(id)
                .ok()
                .map(|record| format!("{} {}", record.info.shape.noun(), id.serial())),
            _ => None,
        };
        let name = name.unwrap_or_else(|| object.to_string());
        match self.labels.get(&object) {
            Some(label) => format!("{name} {label:?}"),
            None => name,
        }
    }

    /// Names the object in an error, unless the error is that there is no such object here.
    #[cold]
    pub(super) fn blame(&self, object: impl Into<Object>, error: Error) -> Error {
        let object = object.into();
        if self.check(object).is_ok() { error.on(self.name(object)) } else { error }
    }
}
