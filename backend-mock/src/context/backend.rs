//! The operations of [`Backend`], on a context of the mock.

use std::sync::Arc;

use cladding_core::backend::{
    Adopted, Backend, Build, Callback, ChannelOrder, ChannelType, EventId, Foreign, HostMemory,
    ImageFormat, ImageKind, Input, KernelId, KernelInfo, Listener, MemoryFlags, MemoryId,
    NewMemory, Object, Operation, Profile, ProgramId, ProgramInfo, QueueId, QueueInfo, RawHandle,
    RawOf, SamplerId, SamplerInfo, Site, Stage, Status, Submission,
};
use cladding_core::info::DeviceInfo;
use cladding_core::{Code, Error, Result, ensure, error};
use cladding_opencl_c::run;
use smallvec::SmallVec;

use super::Context;
use super::memory::{Aligned, MemoryObject};
use super::objects::tagged;
use crate::Record;
use crate::kernel::Kernel;
use crate::program::Program;

#[derive(Clone)]
pub(super) struct MockBackend(Arc<Owner>);

/// Closes the context when the last backend is dropped, though the mock still knows it.
struct Owner(Arc<Context>);

impl Drop for Owner {
    fn drop(&mut self) {
        // It fails only if the context is closed already.
        let _ = self.0.close();
    }
}

impl std::ops::Deref for MockBackend {
    type Target = Arc<Context>;

    fn deref(&self) -> &Arc<Context> {
        &self.0.0
    }
}

impl MockBackend {
    pub(super) fn new(context: Arc<Context>) -> Self {
        Self(Arc::new(Owner(context)))
    }

    fn log<T: Into<Object> + Copy>(
        &self,
        operation: Operation,
        object: T,
        site: Option<Site>,
    ) -> T {
        self.shared.record(Record::new(operation, site).on(object));
        object
    }

    fn program(&self, id: ProgramId) -> Result<Arc<Program>> {
        Ok(Arc::clone(&self.lock()?.objects.programs.get(id)?.0))
    }
}

fn no_raw_handles() -> Error {
    error!(INVALID_OPERATION, "the mock has no handles of the C API")
}

impl Backend for MockBackend {
    fn devices(&self) -> Result<Arc<[DeviceInfo]>> {
        self.lock().map(|_| Arc::clone(&self.devices))
    }

    fn create_queue(&self, info: QueueInfo, site: Site) -> Result<QueueId> {
        self.call(|state| {
            let device = info.device;
            ensure!(
                device < self.devices.len(),
                INVALID_DEVICE,
                "the context has no device {device}"
            );
            self.forbid_in_callback(state, "queue made", site);
            let graph = &mut state.graph;
            let lane = graph.lanes.open(info, &mut graph.host);
            let queue = state.objects.queues.add(tagged(lane, site));
            Ok(self.log(Operation::CreateQueue, queue, Some(site)))
        })
    }

    fn enqueue(&self, mut submission: Submission<'_>) -> Result<Option<EventId>> {
        self.call(|state| Context::enqueue(self, state, &mut submission))
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        self.call(|state| {
            let lane = state.objects.lane(queue)?;
            state.note_thread();
            self.log(Operation::Flush, queue, None);
            Context::flush(self, state, lane);
            Ok(())
        })
    }

    fn finish(&self, queue: QueueId, site: Site) -> Result<()> {
        self.call(|state| {
            let lane = state.objects.lane(queue)?;
            self.log(Operation::Finish, queue, Some(site));
            Context::flush(self, state, lane);
            let goals = Vec::from_iter(state.graph.lanes[lane].pending());
            let outcome = self.blocking_call(state, &goals, "finish", site);
            let graph = &mut state.graph;
            graph.host.join(&graph.lanes[lane].ended);
            outcome
        })
    }

    fn listen(&self, listener: Listener) -> Result<()> {
        self.lock()?.listeners.push(listener);
        Ok(())
    }

    fn label(&self, object: Object, label: &str) -> Result<()> {
        let objects = &mut self.lock()?.objects;
        objects.tag(object)?.label = Some(label.into());
        if let Object::Memory(id) = object {
            objects.memory(id)?.set_label(label);
        }
        Ok(())
    }

    fn release(&self, object: Object, site: Site) -> Result<()> {
        self.call(|state| Context::release(self, state, object, site))
    }

    fn raw(&self, _: RawOf) -> Result<RawHandle> {
        Err(no_raw_handles())
    }

    fn adopt(&self, _: Foreign<'_>, _: Site) -> Result<Adopted> {
        Err(no_raw_handles())
    }

    fn close(&self) -> Result<()> {
        Context::close(self)
    }

    fn create_memory(&self, new: NewMemory<'_>) -> Result<MemoryId> {
        self.call(|state| {
            let parent = new.info.parent().map(|(id, _)| state.objects.memory(id));
            let parent = parent.transpose()?.map(|parent| &**parent);
            let object = Arc::new(MemoryObject::new(new, parent, &self.budget)?);
            let id = state.objects.memory.add(tagged(object, new.site));
            Ok(self.log(Operation::CreateMemory, id, Some(new.site)))
        })
    }

    fn allocate_host(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.call(|_| {
            let memory: Box<dyn HostMemory> = Box::new(Aligned::new(bytes)?);
            self.shared.record(Record::new(Operation::AllocateHost, None));
            Ok(memory)
        })
    }

    fn create_sampler(&self, info: SamplerInfo, site: Site) -> Result<SamplerId> {
        self.call(|state| {
            let sampler = state.objects.samplers.add(tagged(info, site));
            Ok(self.log(Operation::CreateSampler, sampler, Some(site)))
        })
    }

    fn image_formats(&self, _: ImageKind, _: MemoryFlags) -> Result<Vec<ImageFormat>> {
        let has_images = self.devices()?.iter().any(|device| device.image_support);
        let named = |it: run::ImageFormat| {
            ImageFormat::new(ChannelOrder(it.channel_order()), ChannelType(it.channel_type()))
        };
        let formats = run::ImageFormat::all().filter(|_| has_images);
        Ok(formats.map(named).collect())
    }

    fn build(&self, build: Build) -> Result<ProgramId> {
        let site = build.site;
        let parts = match &build.input {
            Input::Link(parts) => parts.iter().map(|&id| self.program(id)).collect(),
            _ => Ok(Vec::new()),
        };
        let record = Record::new(Operation::Build, Some(site));
        let mut record = record.saying(Some(build.options.to_string().into()));
        // Compiling takes long, so it holds no lock.
        let program = Program::build(build, &parts?, &self.models);
        self.call(|state| {
            self.forbid_in_callback(state, "build", site);
            let id = program.map(|it| state.objects.programs.add(tagged(Arc::new(it), site)));
            record.object = id.as_ref().ok().map(|&id| id.into());
            self.shared.record(record);
            id
        })
    }

    fn program_info(&self, program: ProgramId) -> Result<Arc<ProgramInfo>> {
        Ok(Arc::clone(&self.program(program)?.info))
    }

    fn program_binary(&self, program: ProgramId, device: usize) -> Result<Vec<u8>> {
        self.program(program)?.binary(device)
    }

    fn create_kernel(&self, program: ProgramId, name: &str, site: Site) -> Result<KernelId> {
        self.call(|state| {
            let (program, _) = state.objects.programs.get(program)?;
            let kernel = Kernel::new(program, name, &self.devices, &self.shared.recipe)?;
            let record = Record::new(Operation::CreateKernel, Some(site));
            let record = record.saying(Some(Arc::clone(&kernel.name)));
            let id = state.objects.kernels.add(tagged(Arc::new(kernel), site));
            self.shared.record(record.on(id));
            Ok(id)
        })
    }

    fn kernel_info(&self, kernel: KernelId) -> Result<Arc<KernelInfo>> {
        Ok(Arc::clone(&self.lock()?.objects.kernels.get(kernel)?.0.info))
    }

    fn create_user_event(&self, site: Site) -> Result<EventId> {
        self.call(|state| {
            let node = state.graph.add_user_event(site);
            let event = state.add_event(node, false, site);
            Ok(self.log(Operation::CreateUserEvent, event, Some(site)))
        })
    }

    fn set_user_event(&self, event: EventId, outcome: Result<(), Code>, site: Site) -> Result<()> {
        self.call(|state| {
            let id = state.objects.node(event)?;
            let node = state.graph.node(id);
            ensure!(node.op.is_none(), INVALID_EVENT, "{event} is no user event");
            // The mock has failed it to end a deadlock, and has said so.
            if node.doom.take().is_some() {
                return Ok(());
            }
            ensure!(!node.status.has_ended(), INVALID_OPERATION, "{event} is set already");
            if let Err(code) = outcome {
                ensure!(code.0 < 0, INVALID_VALUE, "{code} is no error code");
            }
            self.log(Operation::SetUserEvent, event, Some(site));
            state.graph.end(id, outcome);
            Ok(())
        })
    }

    fn retain_event(&self, event: EventId) -> Result<()> {
        self.call(|state| {
            state.objects.events.get_mut(event)?.0.references += 1;
            self.log(Operation::RetainEvent, event, None);
            Ok(())
        })
    }

    fn status(&self, event: EventId) -> Result<Status> {
        self.poll(event)
    }

    fn wait(&self, events: &[EventId], site: Site) -> Result<()> {
        self.call(|state| {
            let goals = events.iter().map(|&event| state.objects.node(event));
            let goals: SmallVec<[_; 4]> = goals.collect::<Result<_>>()?;
            let mut record = Record::new(Operation::Wait, Some(site));
            record.after = SmallVec::from_slice(events);
            self.shared.record(record);
            for &goal in &goals {
                state.graph.pin(goal);
                self.flush_own_queue(state, goal);
            }
            let mut outcome = self.blocking_call(state, &goals, "wait", site);
            for goal in goals {
                state.graph.observe(goal);
                let status = state.graph.node(goal).status;
                outcome = outcome.and_then(|()| status.check());
                state.graph.unpin(goal);
            }
            outcome
        })
    }

    fn on_stage(&self, event: EventId, stage: Stage, callback: Callback, site: Site) -> Result<()> {
        // If the call fails, the callback is dropped out here, with no lock held.
        let mut callback = Some((stage, callback, site));
        self.call(|state| {
            let id = state.objects.node(event)?;
            self.start_courier(state)?;
            self.log(Operation::OnStage, event, Some(site));
            state.graph.watch(id, callback.take());
            Ok(())
        })
    }

    fn profile(&self, event: EventId) -> Result<Profile> {
        let state = &mut *self.lock()?;
        let (event, _) = state.objects.events.get(event)?;
        let node = state.graph.node(event.node);
        ensure!(
            event.is_profiled,
            PROFILING_INFO_NOT_AVAILABLE,
            "it is no command of a profiling queue"
        );
        ensure!(
            node.status == Status::Complete,
            PROFILING_INFO_NOT_AVAILABLE,
            "the command has not completed"
        );
        let profile = node.profile;
        state.graph.observe(event.node);
        Ok(profile)
    }
}
