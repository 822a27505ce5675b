//! A context and the objects that it owns, from opening to closing.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{mem, ptr};

use cladding_core::backend::{
    EventId, HandleMap, KernelId, MemoryId, Object, ProgramId, QueueId, QueueInfo, SamplerId,
    SamplerInfo, Table,
};
use cladding_core::info::{DeviceInfo, Version};
use cladding_core::{Error, Result, ensure, error};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::call::{V1_1, counted};
use crate::device::Device;
use crate::event::Event;
use crate::handle::{ClContext, ClSampler, Owned, own};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::notice::{self, Audience};
use crate::outstanding::Outstanding;
use crate::prepared::Prepared;
use crate::program::Program;
use crate::queue::{Queue, Slot};
use crate::sampler;

pub(crate) struct Context {
    /// `None` once closed. The driver is never called under this lock: a call takes its own
    /// reference to each object, which then survives a release by another thread.
    objects: Mutex<Option<Objects>>,
    pub(crate) devices: Vec<Arc<Device>>,
    pub(crate) infos: Arc<[DeviceInfo]>,
    /// The newest OpenCL that all devices implement.
    pub(crate) version: Version,
    pub(crate) outstanding: Outstanding,
    /// Whether a command may ever be failed from the host.
    pub(crate) has_user_events: AtomicBool,
    pub(crate) audience: Audience,
}

/// The fields drop in order, which releases each object before those that it depends on.
pub(crate) struct Objects {
    pub(crate) events: Table<EventId, Counted>,
    /// The unset user events that commands wait for. While there is one, the specification lets
    /// only events be released, so the other objects are parked.
    pub(crate) gates: HandleMap<EventId, ()>,
    parked: Vec<Arc<dyn Send + Sync>>,
    /// The objects of each kernel's last launch. Any release empties it.
    pub(crate) prepared: HandleMap<KernelId, Arc<Prepared>>,
    pub(crate) kernels: Table<KernelId, Arc<Kernel>>,
    pub(crate) programs: Table<ProgramId, Arc<Program>>,
    pub(crate) samplers: Table<SamplerId, Arc<Owned<ClSampler>>>,
    /// One sampler of each sort that was asked for, of which there are under twenty. PoCL lets a
    /// launch read a sampler that was released after the enqueue, so these stay to the end.
    kept_samplers: Vec<(SamplerInfo, Arc<Owned<ClSampler>>)>,
    pub(crate) memory: Table<MemoryId, Arc<Memory>>,
    pub(crate) queues: Table<QueueId, Arc<Queue>>,
    private_queue: Option<Arc<Queue>>,
    handle: Arc<Owned<ClContext>>,
}

/// An event and the number of references that the layers above hold.
pub(crate) struct Counted {
    pub(crate) event: Arc<Event>,
    pub(crate) references: usize,
    /// Whether it is a user event that is ours to set, and has not been.
    pub(crate) is_unset: bool,
}

/// Defines for each table a function that looks an object up, and one that adds an object.
macro_rules! tables {
    ($($table:ident: $id:ty => $type:ty, $get:ident, $add:ident;)*) => {$(
        pub(crate) fn $get(&self, id: $id) -> Result<Arc<$type>> {
            self.objects()?.$table.get(id).cloned()
        }

        pub(crate) fn $add(&self, object: $type) -> Result<$id> {
            Ok(self.objects()?.$table.add(Arc::new(object)))
        }
    )*};
}

impl Context {
    /// Opens a new context over the devices, or uses one that has them.
    pub(crate) fn open(
        devices: Vec<Arc<Device>>,
        existing: Option<Arc<Owned<ClContext>>>,
    ) -> Result<Self> {
        let version = devices.iter().map(|device| device.version()).min();
        let version = version.ok_or_else(|| error!(INVALID_VALUE, "a context needs a device"))?;
        ensure!(
            Version::find(&devices[0].info.platform.version).is_none_or(|given| given >= V1_1),
            INVALID_PLATFORM,
            "the platform has OpenCL 1.0, whose calls are not thread-safe"
        );
        let handles: Vec<_> = devices.iter().map(|device| device.raw()).collect();
        for (index, device) in devices.iter().enumerate() {
            let (first, name) = (&devices[0], &device.info.name);
            // The loader would hand one vendor's device to another's driver.
            ensure!(
                device.platform == first.platform,
                INVALID_DEVICE,
                "{} and {name} are on different platforms",
                first.info.name
            );
            ensure!(
                !handles[..index].contains(&device.raw()),
                INVALID_DEVICE,
                "{name} is named twice"
            );
        }
        let audience = Audience::new();
        let handle = match existing {
            Some(handle) => {
                let members = handle.query(cl3::context::CL_CONTEXT_DEVICES)?.handles();
                ensure!(
                    handles.iter().all(|raw| members.contains(raw)),
                    INVALID_DEVICE,
                    "a device is not in the adopted context"
                );
                handle
            }
            None => {
                // No platform is named: a loader refuses one that it did not list itself.
                let (count, handles) = counted(&handles);
                // SAFETY: the devices are live, and `deliver` never dereferences the token.
                Arc::new(unsafe {
                    own!(clCreateContext(
                        ptr::null(),
                        count,
                        handles,
                        Some(notice::deliver),
                        audience.token()
                    ))
                }?)
            }
        };
        let objects = Objects {
            events: Table::default(),
            gates: HandleMap::default(),
            parked: Vec::new(),
            prepared: HandleMap::default(),
            kernels: Table::default(),
            programs: Table::default(),
            samplers: Table::default(),
            kept_samplers: Vec::new(),
            memory: Table::default(),
            queues: Table::default(),
            private_queue: None,
            handle,
        };
        Ok(Self {
            objects: Mutex::new(Some(objects)),
            infos: devices.iter().map(|device| device.info.clone()).collect(),
            devices,
            version,
            outstanding: Outstanding::default(),
            has_user_events: false.into(),
            audience,
        })
    }

    #[inline]
    pub(crate) fn objects(&self) -> Result<MappedMutexGuard<'_, Objects>> {
        MutexGuard::try_map(self.objects.lock(), Option::as_mut).map_err(|_| closed())
    }

    pub(crate) fn handle(&self) -> Result<Arc<Owned<ClContext>>> {
        Ok(Arc::clone(&self.objects()?.handle))
    }

    pub(crate) fn device(&self, index: usize) -> Result<&Device> {
        let device = self.devices.get(index).map(|device| &**device);
        device.ok_or_else(|| error!(INVALID_DEVICE, "the context has no device {index}"))
    }

    tables! {
        kernels: KernelId => Kernel, kernel, add_kernel;
        programs: ProgramId => Program, program, add_program;
        samplers: SamplerId => Owned<ClSampler>, sampler, add_sampler;
        memory: MemoryId => Memory, memory, add_memory;
        queues: QueueId => Queue, queue, add_queue;
    }

    pub(crate) fn create_sampler(&self, info: SamplerInfo) -> Result<SamplerId> {
        let kept = self.objects()?.kept_samplers.iter().find(|kept| kept.0 == info).cloned();
        let (_, sampler) = match kept {
            Some(kept) => kept,
            None => {
                let new = (info, Arc::new(sampler::create(self, info)?));
                self.objects()?.kept_samplers.push(new.clone());
                new
            }
        };
        Ok(self.objects()?.samplers.add(sampler))
    }

    pub(crate) fn event(&self, id: EventId) -> Result<Arc<Event>> {
        Ok(Arc::clone(&self.objects()?.events.get(id)?.event))
    }

    pub(crate) fn add_event(&self, event: Arc<Event>) -> Result<EventId> {
        Ok(self.objects()?.events.add(Counted {
            is_unset: event.is_ours_to_set(),
            event,
            references: 1,
        }))
    }

    /// A queue on which nothing of the program's can hold a command up.
    pub(crate) fn private_queue(&self) -> Result<Arc<Queue>> {
        if let Some(queue) = &self.objects()?.private_queue {
            return Ok(Arc::clone(queue));
        }
        let queue = Arc::new(Queue::new(&*self.handle()?, &self.devices[0], QueueInfo::default())?);
        Ok(Arc::clone(self.objects()?.private_queue.get_or_insert_with(|| Arc::clone(&queue))))
    }

    pub(crate) fn release(&self, object: Object) -> Result<()> {
        let released: Arc<dyn Send + Sync> = match object {
            Object::Event(id) => return self.release_event(id),
            Object::Kernel(id) => self.objects()?.kernels.remove(id)?,
            Object::Program(id) => self.objects()?.programs.remove(id)?,
            Object::Sampler(id) => self.objects()?.samplers.remove(id)?,
            Object::Memory(id) => self.objects()?.memory.remove(id)?,
            Object::Queue(id) => {
                let queue = self.objects()?.queues.remove(id)?;
                self.follow_to_its_end(id, &queue);
                queue
            }
        };
        if let Ok(mut objects) = self.objects() {
            objects.prepared.clear();
        }
        self.dispose(released);
        Ok(())
    }

    /// Drops a value that owns some of the driver's objects, as soon as they may be released.
    pub(crate) fn dispose(&self, value: Arc<dyn Send + Sync>) {
        if let Ok(mut objects) = self.objects()
            && !objects.gates.is_empty()
        {
            objects.parked.push(value);
        }
    }

    fn release_event(&self, id: EventId) -> Result<()> {
        let mut objects = self.objects()?;
        let counted = objects.events.get_mut(id)?;
        counted.references -= 1;
        if counted.references == 0 {
            let Counted { event, is_unset, .. } = objects.events.remove(id)?;
            drop(objects);
            event.retire();
            if is_unset {
                self.open_gate(id);
            }
        }
        Ok(())
    }

    /// Notes that a user event has been set, and releases what was parked if it was the last.
    pub(crate) fn open_gate(&self, id: EventId) {
        let Ok(mut objects) = self.objects() else {
            return;
        };
        if let Ok(counted) = objects.events.get_mut(id) {
            counted.is_unset = false;
        }
        objects.gates.remove(&id);
        let parked = objects.gates.is_empty().then(|| mem::take(&mut objects.parked));
        drop(objects);
        drop(parked);
    }

    /// Leaves a marker in a released queue, for `close` to wait for.
    fn follow_to_its_end(&self, id: QueueId, queue: &Queue) {
        let mut slot = Slot::new(queue, true);
        if queue.is_on_host()
            && slot.marker().is_ok()
            && let Some(marker) = slot.into_event()
        {
            let _ = queue.flush();
            let marker = Arc::new(Event::of_command(marker, None));
            self.outstanding.follow(id, queue.info.is_in_order(), marker, None);
        }
    }

    /// Callbacks can use the context until its commands have ended.
    pub(crate) fn close(&self) -> Result<()> {
        let objects = self.objects()?;
        let events: Vec<_> =
            objects.events.iter().map(|(_, counted)| Arc::clone(&counted.event)).collect();
        let mut queues: Vec<_> =
            objects.queues.iter().map(|(_, queue)| Arc::clone(queue)).collect();
        queues.extend(objects.private_queue.clone());
        drop(objects);
        queues.retain(|queue| queue.is_on_host());
        events.iter().for_each(|event| event.fail_if_unset());
        // One queue may wait for another, so all are flushed before any is finished.
        queues.iter().for_each(|queue| drop(queue.flush()));
        let finished: Vec<_> = queues.iter().map(|queue| queue.finish()).collect();
        self.outstanding.wait();
        events.iter().for_each(|event| event.retire());
        drop((events, queues));
        let objects = self.objects.lock().take();
        drop(objects);
        finished.into_iter().collect()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

#[cold]
fn closed() -> Error {
    error!(INVALID_CONTEXT, "the context has been closed")
}
