//! The backend. A command runs on whichever thread ends the last thing that it waits for.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard};

use cladding::backend::*;
use cladding::info::DeviceInfo;
use cladding::{Code, Result};

use crate::memory::{Aligned, Rows, Storage, gather, scatter};
use crate::signal::{Signal, after_all};
use crate::{facts, unsupported};

#[derive(Clone, Default)]
pub(crate) struct Host(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The last command of each queue.
    queues: Table<QueueId, Option<Arc<Signal>>>,
    storage: Table<MemoryId, Storage>,
    catalog: Catalog,
    /// Each with its number of references.
    events: Table<EventId, (Arc<Signal>, usize)>,
}

type Job = Box<dyn FnOnce() + Send>;

impl Host {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn signal(&self, event: EventId) -> Result<Arc<Signal>> {
        Ok(Arc::clone(&self.state().events.get(event)?.0))
    }

    /// Layers call beneath validation, so even a backend checks bounds. The catalogue does that.
    fn rows(&self, region: Region) -> Result<Rows> {
        let state = self.state();
        let block = state.catalog.access(region, false)?.block;
        Ok(Rows(Arc::clone(state.storage.get(region.memory)?), block))
    }

    /// Puts a command at the end of its queue. Gives what it waits for, and its own signal.
    fn append(&self, queue: QueueId, after: &[EventId]) -> Result<(Vec<Arc<Signal>>, Arc<Signal>)> {
        let mut before =
            after.iter().map(|&event| self.signal(event)).collect::<Result<Vec<_>>>()?;
        let own = Arc::new(Signal::default());
        before.extend(self.state().queues.get_mut(queue)?.replace(Arc::clone(&own)));
        Ok((before, own))
    }

    /// The work of a command that does not block, which owns all that it needs.
    fn job(&self, command: Command<'_>) -> Result<Job> {
        Ok(match command {
            Command::Read { from, to: Target::Owned(loan), pitch } => {
                let (from, mut claim) = (self.rows(from)?, loan.claim()?);
                let layout = from.1.on_host(pitch, claim.bytes_mut()?.len())?;
                Box::new(move || {
                    _ = claim.bytes_mut().map(|host| scatter(host, layout, &from.load()))
                })
            }
            Command::Write { from: Source::Owned(loan), to, pitch } => {
                let (to, claim) = (self.rows(to)?, loan.claim()?);
                let layout = to.1.on_host(pitch, claim.bytes().len())?;
                Box::new(move || to.store(&gather(claim.bytes(), layout)))
            }
            Command::Copy { from, to } => {
                let (from, to) = (self.rows(from)?, self.rows(to)?);
                Box::new(move || to.store(&from.load()))
            }
            Command::Fill { to, pattern } => {
                let to = self.rows(to)?;
                let bytes = pattern.repeat(to.1.bytes() / pattern.len().max(1));
                Box::new(move || to.store(&bytes))
            }
            Command::Unmap(mapping) => {
                let copy =
                    mapping.as_ref().and_then(|map| Some((map.request(), map.keep::<Aligned>()?)));
                let Some((request, copy)) = copy else {
                    return unsupported("such mapping");
                };
                let (to, bytes) = (self.rows(request.region)?, copy.bytes().to_vec());
                *mapping = None;
                Box::new(move || _ = request.access.writes().then(|| to.store(&bytes)))
            }
            Command::Migrate(..) | Command::Marker | Command::Barrier => Box::new(|| {}),
            other => return unsupported(&format!("such {}", other.kind())),
        })
    }

    /// Does the work of a command that blocks, once its turn has come.
    fn perform(&self, command: Command<'_>) -> Result<()> {
        match command {
            Command::Read { from, to: Target::Slice(host), pitch } => {
                let from = self.rows(from)?;
                scatter(host, from.1.on_host(pitch, host.len())?, &from.load());
            }
            Command::Write { from: Source::Slice(host), to, pitch } => {
                let to = self.rows(to)?;
                to.store(&gather(host, to.1.on_host(pitch, host.len())?));
            }
            Command::Map { request, mapping } => {
                let bytes = self.rows(request.region)?.load();
                let mut copy = Box::new(Aligned::zeroed(bytes.len()));
                copy.slice_mut().copy_from_slice(&bytes);
                let memory = NonNull::from(copy.slice_mut());
                // SAFETY: the copy holds the region, and the mapping keeps it alive.
                *mapping = Some(unsafe { Mapping::new(request, memory, Pitch::TIGHT, copy) });
            }
            other => return unsupported(&format!("such {}", other.kind())),
        }
        Ok(())
    }
}

/// Operations that validation lets through only on a device that claims the feature, and those
/// whose failure callers expect.
macro_rules! lacking {
    ($($what:literal: fn $name:ident($($type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&self, $(_: $type),*) -> Result<$output> {
            unsupported($what)
        }
    )*};
}

impl Backend for Host {
    fn devices(&self) -> Result<Arc<[DeviceInfo]>> {
        Ok([facts()].into())
    }

    fn create_queue(&self, _: QueueInfo, _: Site) -> Result<QueueId> {
        Ok(self.state().queues.add(None))
    }

    fn enqueue(&self, submission: Submission<'_>) -> Result<Option<EventId>> {
        let Submission { queue, command, after, wants_event, .. } = submission;
        let own = if command.blocks() {
            let (before, own) = self.append(queue, after)?;
            let failure = before
                .iter()
                .map(|signal| signal.wait())
                .find(|&status| status != Status::Complete);
            let status = failure.unwrap_or(Status::Complete);
            let performed = status.check().and_then(|()| self.perform(command));
            own.end(status);
            performed.map(|()| own)?
        } else {
            let job = self.job(command)?;
            let (before, own) = self.append(queue, after)?;
            let signal = Arc::clone(&own);
            after_all(
                before,
                Box::new(move |status| {
                    // Either way the job is gone, and with it any claim, before anyone hears of the end.
                    if status == Status::Complete {
                        job()
                    } else {
                        drop(job)
                    }
                    signal.end(status);
                }),
            );
            own
        };
        Ok(wants_event.then(|| self.state().events.add((own, 1))))
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        self.state().queues.get(queue).map(drop)
    }

    fn finish(&self, queue: QueueId, _: Site) -> Result<()> {
        let last = self.state().queues.get(queue)?.clone();
        last.iter().for_each(|signal| _ = signal.wait());
        Ok(())
    }

    fn listen(&self, _: Listener) -> Result<()> {
        Ok(())
    }

    fn label(&self, _: Object, _: &str) -> Result<()> {
        Ok(())
    }

    fn release(&self, object: Object, _: Site) -> Result<()> {
        let mut state = self.state();
        match object {
            Object::Queue(id) => state.queues.remove(id).map(drop),
            Object::Memory(id) => {
                state.storage.remove(id).and_then(|_| state.catalog.remove(object))
            }
            Object::Event(id) => {
                let references = &mut state.events.get_mut(id)?.1;
                *references -= 1;
                let last = (*references == 0).then(|| state.events.remove(id));
                // Callbacks may go with it, and they must not be dropped under the lock.
                drop(state);
                last.transpose().map(drop)
            }
            _ => unsupported("such object"),
        }
    }

    fn close(&self) -> Result<()> {
        // Only commands behind an unset user event can be left, and they go with it.
        let state = std::mem::take(&mut *self.state());
        drop(state);
        Ok(())
    }

    fn create_memory(&self, new: NewMemory<'_>) -> Result<MemoryId> {
        let mut state = self.state();
        let storage = match (new.info.shape, new.contents) {
            (Shape::Image(_), _) | (_, Contents::Use(..)) => return unsupported("such memory"),
            (Shape::SubBuffer { parent, offset, bytes }, _) => {
                state.catalog.access(Region::span(parent, offset, bytes), false)?;
                Arc::clone(state.storage.get(parent)?)
            }
            (Shape::Buffer { bytes }, contents) => {
                let mut data =
                    if let Contents::Copy(data, _) = contents { data.to_vec() } else { Vec::new() };
                data.resize(bytes, 0);
                Arc::new(data.into())
            }
        };
        let id = state.storage.add(storage);
        state.catalog.add_memory(id, new.info);
        Ok(id)
    }

    fn allocate_host(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(Box::new(Aligned::zeroed(bytes)))
    }

    fn create_user_event(&self, _: Site) -> Result<EventId> {
        Ok(self.state().events.add((Arc::default(), 1)))
    }

    fn set_user_event(&self, event: EventId, outcome: Result<(), Code>, _: Site) -> Result<()> {
        self.signal(event)?.end(outcome.map_or_else(Status::Failed, |()| Status::Complete));
        Ok(())
    }

    fn retain_event(&self, event: EventId) -> Result<()> {
        self.state().events.get_mut(event)?.1 += 1;
        Ok(())
    }

    fn status(&self, event: EventId) -> Result<Status> {
        Ok(self.signal(event)?.status())
    }

    fn wait(&self, events: &[EventId], _: Site) -> Result<()> {
        let ends = events.iter().map(|&event| self.signal(event)?.wait().check());
        ends.collect::<Vec<_>>().into_iter().collect()
    }

    /// A command runs in an instant, so its end stands for every stage.
    fn on_stage(&self, event: EventId, _: Stage, callback: Callback, _: Site) -> Result<()> {
        self.signal(event).map(|signal| signal.then(callback))
    }

    lacking! {
        "raw handles": fn raw(RawOf) -> RawHandle;
        "raw handles": fn adopt(Foreign<'_>, Site) -> Adopted;
        "images": fn create_sampler(SamplerInfo, Site) -> SamplerId;
        "images": fn image_formats(ImageKind, MemoryFlags) -> Vec<ImageFormat>;
        "compiler": fn build(Build) -> ProgramId;
        "compiler": fn program_info(ProgramId) -> Arc<ProgramInfo>;
        "compiler": fn program_binary(ProgramId, usize) -> Vec<u8>;
        "compiler": fn create_kernel(ProgramId, &str, Site) -> KernelId;
        "compiler": fn kernel_info(KernelId) -> Arc<KernelInfo>;
        "profiling": fn profile(EventId) -> Profile;
    }
}
