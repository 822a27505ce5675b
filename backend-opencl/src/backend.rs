//! The operations of [`Backend`], each handed to the object that it concerns.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cladding_core::backend::{
    Adopted, Backend, Build, Callback, EventId, Foreign, HostMemory, ImageFormat, ImageKind,
    KernelId, KernelInfo, Listener, MemoryFlags, MemoryId, NewMemory, Object, Profile, ProgramId,
    ProgramInfo, QueueId, QueueInfo, RawHandle, RawOf, SamplerId, SamplerInfo, Site, Stage, Status,
    Submission,
};
use cladding_core::info::DeviceInfo;
use cladding_core::{Code, Result};
use smallvec::SmallVec;

use crate::call::{V1_1, require};
use crate::context::Context;
use crate::event::Event;
use crate::handle::own;
use crate::image;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::pinned::Pinned;
use crate::program::Program;
use crate::queue::Queue;

#[derive(Clone)]
pub(crate) struct Native(pub(crate) Arc<Context>);

impl Backend for Native {
    fn devices(&self) -> Result<Arc<[DeviceInfo]>> {
        self.0.objects().map(|_| Arc::clone(&self.0.infos))
    }

    fn create_queue(&self, info: QueueInfo, _: Site) -> Result<QueueId> {
        self.0.add_queue(Queue::new(&*self.0.handle()?, self.0.device(info.device)?, info)?)
    }

    fn enqueue(&self, mut submission: Submission<'_>) -> Result<Option<EventId>> {
        self.0.enqueue(&mut submission)
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        self.0.queue(queue)?.flush()
    }

    fn finish(&self, queue: QueueId, _: Site) -> Result<()> {
        let (outstanding, age) = (&self.0.outstanding, self.0.outstanding.now());
        self.0.queue(queue)?.finish().inspect_err(|_| outstanding.settle())?;
        outstanding.settle_drained(queue, age);
        Ok(())
    }

    fn listen(&self, listener: Listener) -> Result<()> {
        self.0.handle().map(|_| self.0.audience.add(listener))
    }

    /// OpenCL has no labels.
    fn label(&self, object: Object, _: &str) -> Result<()> {
        self.0.handle_of(object).map(drop)
    }

    fn release(&self, object: Object, _: Site) -> Result<()> {
        self.0.release(object)
    }

    fn raw(&self, of: RawOf) -> Result<RawHandle> {
        self.0.raw(of)
    }

    fn adopt(&self, foreign: Foreign<'_>, _: Site) -> Result<Adopted> {
        self.0.adopt(&foreign)
    }

    fn close(&self) -> Result<()> {
        self.0.close()
    }

    fn create_memory(&self, new: NewMemory<'_>) -> Result<MemoryId> {
        self.0.add_memory(Memory::new(&self.0, new)?)
    }

    fn allocate_host(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(Box::new(Pinned::new(&self.0, bytes)?))
    }

    fn create_sampler(&self, info: SamplerInfo, _: Site) -> Result<SamplerId> {
        self.0.create_sampler(info)
    }

    fn image_formats(&self, kind: ImageKind, flags: MemoryFlags) -> Result<Vec<ImageFormat>> {
        image::formats(&self.0, kind, flags)
    }

    fn build(&self, build: Build) -> Result<ProgramId> {
        self.0.add_program(Program::build(&self.0, build)?)
    }

    fn program_info(&self, program: ProgramId) -> Result<Arc<ProgramInfo>> {
        Ok(Arc::clone(&self.0.program(program)?.info))
    }

    fn program_binary(&self, program: ProgramId, device: usize) -> Result<Vec<u8>> {
        self.0.program(program)?.binary(&self.0, device)
    }

    fn create_kernel(&self, program: ProgramId, name: &str, _: Site) -> Result<KernelId> {
        self.0.add_kernel(Kernel::new(&self.0, &*self.0.program(program)?, name)?)
    }

    fn kernel_info(&self, kernel: KernelId) -> Result<Arc<KernelInfo>> {
        Ok(Arc::clone(&self.0.kernel(kernel)?.info))
    }

    fn create_user_event(&self, _: Site) -> Result<EventId> {
        require(self.0.version, V1_1, "clCreateUserEvent")?;
        self.0.has_user_events.store(true, Ordering::Relaxed);
        let context = self.0.handle()?;
        // SAFETY: the context is live.
        let handle = unsafe { own!(clCreateUserEvent(context.raw())) }?;
        self.0.add_event(Arc::new(Event::of_user(handle)))
    }

    fn set_user_event(&self, event: EventId, outcome: Result<(), Code>, _: Site) -> Result<()> {
        self.0.event(event)?.set(outcome)?;
        self.0.open_gate(event);
        Ok(())
    }

    fn retain_event(&self, event: EventId) -> Result<()> {
        self.0.objects()?.events.get_mut(event)?.references += 1;
        Ok(())
    }

    fn status(&self, event: EventId) -> Result<Status> {
        let status = self.0.event(event)?.status()?;
        if status.has_ended() {
            self.0.outstanding.settle();
        }
        Ok(status)
    }

    fn wait(&self, events: &[EventId], _: Site) -> Result<()> {
        let events = events.iter().map(|&id| self.0.event(id));
        let outcome = Event::wait_all(&events.collect::<Result<SmallVec<[_; 8]>>>()?);
        self.0.outstanding.settle();
        outcome
    }

    fn on_stage(&self, event: EventId, stage: Stage, callback: Callback, _: Site) -> Result<()> {
        require(self.0.version, V1_1, "clSetEventCallback")?;
        self.0.event(event)?.on_stage(stage, callback)
    }

    fn profile(&self, event: EventId) -> Result<Profile> {
        self.0.event(event)?.profile()
    }
}
