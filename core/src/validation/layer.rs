//! The layer that runs the checks before each call, and notes what the call made.

use std::sync::Arc;

use parking_lot::RwLock;

use super::command::{self, Verdict};
use super::state::{Origin, State};
use super::{image, memory, program, queue};
use crate::backend::{
    Adopted, Backend, Build, Callback, Command, EventId, Foreign, HostMemory, KernelId, KernelInfo,
    Layer, MemoryId, NewMemory, Object, Profile, ProgramId, ProgramInfo, QueueFlags, QueueId,
    QueueInfo, RawHandle, RawOf, SamplerId, SamplerInfo, Site, Stage, Status, Submission,
};
use crate::info::DeviceInfo;
use crate::{Code, Result, ensure};

/// The lock is never held while a call goes on down, which may block or call back.
pub(super) struct Validation {
    devices: Arc<[DeviceInfo]>,
    state: RwLock<State>,
}

impl Validation {
    pub(super) fn new(devices: Arc<[DeviceInfo]>) -> Self {
        Self { devices, state: RwLock::default() }
    }

    /// Makes a call about one live object, and names that object if it fails.
    fn on<T>(&self, object: impl Into<Object>, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let object = object.into();
        self.state.read().check(object)?;
        call().map_err(|error| self.state.read().blame(object, error))
    }

    fn add_program(&self, next: &dyn Backend, id: ProgramId, site: Site) -> Result<()> {
        let info = next.program_info(id).inspect_err(|_| _ = next.release(id.into(), site))?;
        self.state.write().programs.insert(id, info);
        Ok(())
    }

    fn add_kernel(&self, next: &dyn Backend, id: KernelId, uneven: bool, site: Site) -> Result<()> {
        let info = next.kernel_info(id).inspect_err(|_| _ = next.release(id.into(), site))?;
        let mut state = self.state.write();
        state.catalog.add_kernel(id, info);
        state.non_uniform.extend(uneven.then_some((id, ())));
        Ok(())
    }
}

/// Drivers disagree about commands with nothing to do, but all agree about a marker.
fn enqueue_nothing(next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
    let Submission { site, wants_event, .. } = submission;
    let blocks = submission.command.blocks();
    let marker =
        Submission { command: Command::Marker, wants_event: wants_event || blocks, ..submission };
    let event = next.enqueue(marker)?;
    let Some(marker) = event.filter(|_| blocks) else {
        return Ok(event);
    };
    let waited = next.wait(&[marker], site);
    if waited.is_ok() && wants_event {
        return Ok(event);
    }
    waited.and(next.release(marker.into(), site)).map(|()| None)
}

impl Layer for Validation {
    fn devices(&self, _: &dyn Backend) -> Result<Arc<[DeviceInfo]>> {
        Ok(Arc::clone(&self.devices))
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        queue::check(queue::device(&self.devices, info.device)?, info.flags)?;
        let id = next.create_queue(info, site)?;
        self.state.write().queues.insert(id, info);
        Ok(id)
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let (kind, subject) = (submission.command.kind(), command::subject(&submission));
        let explain = |error| self.state.read().blame(subject, error).during(kind.name());
        let checked = command::check(&self.state.read(), &self.devices, &submission);
        let (flags, verdict) = checked.map_err(explain)?;
        let event = match verdict {
            Verdict::Run => next.enqueue(submission),
            Verdict::Nothing => enqueue_nothing(next, submission),
            Verdict::Map(access) => {
                let reserved = self.state.write().map(access);
                reserved.and_then(|()| {
                    next.enqueue(submission).inspect_err(|_| self.state.write().unmap(&access))
                })
            }
            Verdict::Unmap(access) => {
                next.enqueue(submission).inspect(|_| self.state.write().unmap(&access))
            }
        };
        let event = event.map_err(explain)?;
        if let Some(event) = event {
            self.state.write().add_event(event, Origin::Command(flags));
        }
        Ok(event)
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        self.on(queue, || next.flush(queue))
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.on(queue, || next.finish(queue, site))
    }

    fn label(&self, next: &dyn Backend, object: Object, label: &str) -> Result<()> {
        self.on(object, || next.label(object, label))?;
        self.state.write().labels.insert(object, label.into());
        Ok(())
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.state.write().release(object)?;
        next.release(object, site).map_err(|error| error.on(object))
    }

    fn raw(&self, next: &dyn Backend, of: RawOf) -> Result<RawHandle> {
        match of {
            RawOf::Context => next.raw(of),
            RawOf::Device(index) => queue::device(&self.devices, index).and_then(|_| next.raw(of)),
            RawOf::Object(object) => self.on(object, || next.raw(of)),
        }
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        match adopted {
            Adopted::Queue(id, info) => self.state.write().queues.insert(id, info),
            Adopted::Memory(id, info) => self.state.write().catalog.add_memory(id, info),
            Adopted::Sampler(id) => self.state.write().samplers.insert(id, ()),
            Adopted::Program(id) => self.add_program(next, id, site)?,
            // Its options are unknown, so the driver has the last word on uneven groups.
            Adopted::Kernel(id) => self.add_kernel(next, id, true, site)?,
            Adopted::Event(id) => self.state.write().add_event(id, Origin::Adopted),
        }
        Ok(adopted)
    }

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        memory::check(&self.state.read(), &self.devices, &new)?;
        if let Some(image) = new.info.image() {
            image::check_format(image, &next.image_formats(image.kind, new.info.flags)?)?;
        }
        let id = next.create_memory(new)?;
        self.state.write().catalog.add_memory(id, new.info);
        Ok(id)
    }

    fn allocate_host(&self, next: &dyn Backend, bytes: usize) -> Result<Box<dyn HostMemory>> {
        memory::check_size(&self.devices, bytes)?;
        next.allocate_host(bytes)
    }

    fn create_sampler(
        &self,
        next: &dyn Backend,
        info: SamplerInfo,
        site: Site,
    ) -> Result<SamplerId> {
        image::check_sampler(&self.devices, info)?;
        let id = next.create_sampler(info, site)?;
        self.state.write().samplers.insert(id, ());
        Ok(id)
    }

    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        program::check_build(&self.state.read(), &self.devices, &build)?;
        let site = build.site;
        let id = next.build(build).map_err(program::reword)?;
        self.add_program(next, id, site).map(|()| id)
    }

    fn program_info(&self, _: &dyn Backend, program: ProgramId) -> Result<Arc<ProgramInfo>> {
        self.state.read().programs.get(program).cloned()
    }

    fn program_binary(&self, next: &dyn Backend, id: ProgramId, device: usize) -> Result<Vec<u8>> {
        let info = self.program_info(next, id)?;
        self.on(id, || {
            let name = queue::device(&self.devices, device)?.name.trim();
            ensure!(info.devices.contains(&device), INVALID_DEVICE, "it was not built for {name}");
            next.program_binary(id, device)
        })
    }

    fn create_kernel(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        let info = self.program_info(next, program)?;
        self.on(program, || {
            program::check_kernel_name(&info, name)?;
            let id = next.create_kernel(program, name, site)?;
            self.add_kernel(next, id, program::allows_uneven_groups(&info), site).map(|()| id)
        })
    }

    fn kernel_info(&self, _: &dyn Backend, kernel: KernelId) -> Result<Arc<KernelInfo>> {
        self.state.read().catalog.kernel(kernel).cloned()
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        let id = next.create_user_event(site)?;
        self.state.write().add_event(id, Origin::User { set: false });
        Ok(id)
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        let mark = |set: bool| {
            let mut state = self.state.write();
            let origin = &mut state.events.get_mut(event)?.origin;
            ensure!(!matches!(origin, Origin::Command(_)), INVALID_EVENT, "it is no user event");
            ensure!(*origin != Origin::User { set }, INVALID_OPERATION, "it has been set already");
            *origin = Origin::User { set };
            Ok(())
        };
        self.on(event, || {
            if let Err(Code(code)) = outcome {
                ensure!(code < 0, INVALID_VALUE, "a failure needs a negative code, not {code}");
            }
            mark(true)?;
            next.set_user_event(event, outcome, site).inspect_err(|_| _ = mark(false))
        })
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        self.on(event, || next.retain_event(event))?;
        self.state.write().events.get_mut(event)?.references += 1;
        Ok(())
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        self.on(event, || next.status(event))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        ensure!(!events.is_empty(), INVALID_VALUE, "the list of events is empty");
        events.iter().try_for_each(|&event| self.state.read().check(event.into()))?;
        next.wait(events, site).map_err(|error| {
            // A driver says only that some event failed. Say which, and with what.
            let failed = |&event| Some((event, next.status(event).ok()?.check().err()?));
            match events.iter().find_map(failed) {
                Some((event, cause)) if cause.code() == error.code() && !error.has_payload() => {
                    self.state.read().blame(event, cause)
                }
                _ => error,
            }
        })
    }

    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        self.on(event, || next.on_stage(event, stage, callback, site))
    }

    fn profile(&self, next: &dyn Backend, event: EventId) -> Result<Profile> {
        let origin = self.state.read().events.get(event)?.origin;
        self.on(event, || {
            let profiled = match origin {
                Origin::Command(flags) => flags.contains(QueueFlags::PROFILING),
                Origin::User { .. } => false,
                Origin::Adopted => true,
            };
            ensure!(profiled, PROFILING_INFO_NOT_AVAILABLE, "it is not from a profiling queue");
            let complete = next.status(event)? == Status::Complete;
            ensure!(complete, PROFILING_INFO_NOT_AVAILABLE, "its command has not completed");
            next.profile(event)
        })
    }
}
