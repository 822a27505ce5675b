//! The layer that carries faults out.

use std::collections::HashMap;
use std::thread::{self, ThreadId};

use cladding_core::Result;
use cladding_core::backend::{
    Backend, Build, Callback, Catalog, Command, EventId, HandleMap, HostMemory, KernelId, Layer,
    MemoryId, MemoryInfo, NewMemory, Object, ProgramId, QueueId, QueueInfo, SamplerId, SamplerInfo,
    Site, Stage, Status, Submission,
};
use parking_lot::{Mutex, MutexGuard, RecursiveRwLock};

use super::fault::Manner;
use super::{Call, Fault, Faults};
use crate::pins::discard;

pub(super) struct Injector {
    faults: Faults,
    state: Mutex<State>,
    /// Nothing but events may be released while a command waits on a user event of ours.
    gating: RecursiveRwLock<()>,
}

#[derive(Default)]
struct State {
    catalog: Catalog,
    /// It counts the objects that are being made too, whose sizes nobody has checked yet.
    bytes_in_use: u128,
    /// The memory objects that will fail at their first use.
    unbacked: HandleMap<MemoryId, Fault>,
    /// A failed command that no blocking call has reported yet.
    unreported: Option<Fault>,
    /// The threads that have not heard of a failed command of their own, whoever else has.
    untold: HashMap<ThreadId, Fault>,
    /// The events that we have failed, with their references. Drivers differ in how they show
    /// such a failure, and the layers above do not know of our user event, so we answer for them.
    doomed: HandleMap<EventId, (Fault, usize)>,
    lost: Option<Fault>,
}

impl Injector {
    pub(super) fn new(faults: Faults) -> Self {
        Self { faults, state: Mutex::default(), gating: RecursiveRwLock::default() }
    }

    /// Counts a call, and gives the fault that concerns it.
    fn fault(&self, call: Call) -> Option<Fault> {
        let mut state = self.state.lock();
        let fault = state.lost.or_else(|| self.faults.strike(call));
        fault.inspect(|&fault| state.suffer(fault))
    }

    fn admit(&self, call: Call) -> Result<()> {
        self.fault(call).map_or(Ok(()), |fault| Err(fault.error()))
    }

    /// Enqueues a command behind a user event, and fails that.
    fn doom(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
        fault: Fault,
    ) -> Result<Option<EventId>> {
        let site = submission.site;
        let gate = next.create_user_event(site)?;
        let after = &[submission.after, &[gate]].concat();
        let gating = self.gating.write();
        let enqueued = next.enqueue(Submission { after, ..submission });
        let failed = next.set_user_event(gate, Err(fault.code()), site);
        drop(gating);
        discard(next, gate);
        let mut state = self.state.lock();
        state.untold.insert(thread::current().id(), fault);
        if let Ok(Some(event)) = enqueued {
            state.doomed.insert(event, (fault, 1));
        }
        failed.and(enqueued)
    }
}

impl State {
    fn suffer(&mut self, fault: Fault) {
        if fault.manner == Manner::Lost {
            self.lost.get_or_insert(fault);
        }
    }

    /// The earlier failure that spreads to a command of this thread.
    fn spreading(&self, after: &[EventId]) -> Option<Fault> {
        let own = || self.untold.get(&thread::current().id()).copied();
        let awaited = || after.iter().find_map(|&event| self.doom_of(event));
        self.unreported.or_else(own).or_else(awaited)
    }

    /// The failure that a blocking call of this thread now reports.
    fn report(&mut self) -> Option<Fault> {
        let own = self.untold.remove(&thread::current().id());
        self.unreported.take().or(own)
    }

    fn doom_of(&self, event: EventId) -> Option<Fault> {
        self.doomed.get(&event).map(|(fault, _)| *fault)
    }

    /// The fault of a memory object that this command is the first to use.
    fn first_use(&mut self, command: &Command<'_>) -> Option<Fault> {
        let mut fault = None;
        if !self.unbacked.is_empty() {
            // An object that was adopted is unknown here, and has its memory.
            let _ = self.catalog.footprint(command, |access| {
                fault = fault.or_else(|| self.unbacked.remove(&access.memory));
                fault = fault.or_else(|| self.unbacked.remove(&access.root));
            });
        }
        fault
    }
}

/// The status of an event that `fault` has doomed.
fn failed(status: Status, fault: Fault) -> Status {
    if status.has_ended() { Status::Failed(fault.code()) } else { status }
}

fn own_bytes(info: &MemoryInfo) -> u128 {
    info.parent().map_or(info.bytes() as u128, |_| 0)
}

impl Layer for Injector {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let command = &submission.command;
        let struck = self.fault(command.kind().into());
        let mut state = self.state.lock();
        if let Some(fault) = state.first_use(command) {
            return Err(fault.error());
        }
        let is_late = struck.is_none_or(|fault| fault.manner == Manner::Event);
        let Some(fault) = struck.or_else(|| state.spreading(submission.after)) else {
            drop(state);
            return next.enqueue(submission);
        };
        if command.blocks() {
            state.report();
        } else if is_late || matches!(command, Command::Unmap(_)) {
            state.unreported = state.unreported.or(struck);
            drop(state);
            return self.doom(next, submission, fault);
        }
        Err(fault.error())
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.admit(Call::Finish)?;
        next.finish(queue, site)?;
        let unreported = self.state.lock().report();
        unreported.map_or(Ok(()), |fault| Err(fault.error()))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        self.admit(Call::Wait)?;
        (next.wait(events, site)).inspect_err(|_| _ = self.state.lock().report())
    }

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let bytes = own_bytes(&new.info);
        let struck = self.fault(Call::CreateMemory);
        let mut state = self.state.lock();
        let fault = struck.or_else(|| self.faults.overflow(state.bytes_in_use + bytes));
        if let Some(fault) = fault.filter(|fault| fault.manner != Manner::FirstUse) {
            state.suffer(fault);
            return Err(fault.error());
        }
        state.bytes_in_use += bytes;
        let made = MutexGuard::unlocked(&mut state, || next.create_memory(new));
        let memory = made.inspect_err(|_| state.bytes_in_use -= bytes)?;
        state.catalog.add_memory(memory, new.info);
        state.unbacked.extend(fault.map(|fault| (memory, fault)));
        Ok(memory)
    }

    fn create_kernel(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        self.admit(Call::CreateKernel)?;
        let kernel = next.create_kernel(program, name, site)?;
        let info = (next.kernel_info(kernel)).inspect_err(|_| discard(next, kernel))?;
        self.state.lock().catalog.add_kernel(kernel, info);
        Ok(kernel)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        let mut state = self.state.lock();
        if let Object::Memory(memory) = object
            && let Ok(record) = state.catalog.memory(memory)
        {
            state.bytes_in_use -= own_bytes(&record.info);
            state.unbacked.remove(&memory);
        }
        if let Object::Event(event) = object
            && let Some((_, references)) = state.doomed.get_mut(&event)
        {
            *references -= 1;
            if *references == 0 {
                state.doomed.remove(&event);
            }
        }
        // The backend says so if it does not know the object either.
        let _ = state.catalog.remove(object);
        drop(state);
        let _gating = (!matches!(object, Object::Event(_))).then(|| self.gating.read());
        next.release(object, site)
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        self.admit(Call::CreateQueue)?;
        next.create_queue(info, site)
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        self.admit(Call::Flush)?;
        next.flush(queue)
    }

    fn allocate_host(&self, next: &dyn Backend, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.admit(Call::AllocateHost)?;
        next.allocate_host(bytes)
    }

    fn create_sampler(
        &self,
        next: &dyn Backend,
        info: SamplerInfo,
        site: Site,
    ) -> Result<SamplerId> {
        self.admit(Call::CreateSampler)?;
        next.create_sampler(info, site)
    }

    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        self.admit(Call::Build)?;
        next.build(build)
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        self.admit(Call::CreateUserEvent)?;
        next.create_user_event(site)
    }

    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        self.admit(Call::OnStage)?;
        let Some(fault) = self.state.lock().doom_of(event) else {
            return next.on_stage(event, stage, callback, site);
        };
        let callback = Box::new(move |status| callback(failed(status, fault)));
        next.on_stage(event, stage, callback, site)
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        let status = next.status(event)?;
        let fault = self.state.lock().doom_of(event);
        Ok(fault.map_or(status, |fault| failed(status, fault)))
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        if let Some((_, references)) = self.state.lock().doomed.get_mut(&event) {
            *references += 1;
        }
        Ok(())
    }
}
