//! The backend: its objects, and the operations on them.

use std::sync::{Arc, Mutex, MutexGuard};

use cladding::backend::*;
use cladding::info::DeviceInfo;
use cladding::{Code, Result, ensure};

use crate::agenda::{Agenda, Turn};
use crate::memory::{Aligned, Rows, Storage};
use crate::signal::Signal;
use crate::{facts, unsupported};

/// One context. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Host {
    state: Arc<Mutex<State>>,
    agenda: Arc<Agenda>,
}

#[derive(Default)]
struct State {
    /// The last command of each queue.
    queues: Table<QueueId, Option<Arc<Signal>>>,
    storage: Table<MemoryId, Storage>,
    catalog: Catalog,
    /// Each with its number of references.
    events: Table<EventId, (Arc<Signal>, usize)>,
    is_closed: bool,
}

impl Host {
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.state.lock().unwrap();
        ensure!(!state.is_closed, INVALID_CONTEXT, "the context is closed");
        Ok(state)
    }

    fn signal(&self, event: EventId) -> Result<Arc<Signal>> {
        Ok(Arc::clone(&self.state()?.events.get(event)?.0))
    }

    /// Layers call beneath validation, so even a backend checks bounds. The catalogue does that.
    pub(crate) fn rows(&self, region: Region) -> Result<Rows> {
        let state = self.state()?;
        let block = state.catalog.access(region, false)?.block;
        Ok(Rows { storage: Arc::clone(state.storage.get(region.memory)?), block })
    }
}

/// Operations that a backend without the feature simply refuses.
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
        Ok(self.state()?.queues.add(None))
    }

    fn enqueue(&self, submission: Submission<'_>) -> Result<Option<EventId>> {
        let Submission { queue, command, after, wants_event, .. } = submission;
        let after = after.iter().map(|&event| self.signal(event)).collect::<Result<_>>()?;
        let own = Arc::new(Signal::default());
        let take_turn = |state: &mut State| -> Result<Turn> {
            Ok(Turn { previous: state.queues.get_mut(queue)?.replace(Arc::clone(&own)), after })
        };
        if command.blocks() {
            // It borrows the caller's memory, so it runs on the caller's thread.
            let turn = take_turn(&mut *self.state()?)?;
            let status = turn.wait();
            let outcome = status.check().and_then(|()| self.perform(command));
            self.agenda.end(&own, status);
            outcome?;
        } else {
            let work = self.prepare(command)?;
            // Under one lock, so that the agenda has a queue's commands in the order of their turns.
            let mut state = self.state()?;
            self.agenda.add(queue, take_turn(&mut state)?, work, Arc::clone(&own));
            drop(state);
            self.agenda.advance();
        }
        wants_event.then(|| Ok(self.state()?.events.add((own, 1)))).transpose()
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        self.state()?.queues.get(queue).map(drop)
    }

    fn finish(&self, queue: QueueId, _: Site) -> Result<()> {
        let last = self.state()?.queues.get(queue)?.clone();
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
        let mut state = self.state()?;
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
        let closed = State { is_closed: true, ..State::default() };
        let state = std::mem::replace(&mut *self.state()?, closed);
        // Callbacks may go with the events, and they must not be dropped under the lock.
        drop(state);
        Ok(())
    }

    fn create_memory(&self, new: NewMemory<'_>) -> Result<MemoryId> {
        let mut state = self.state()?;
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
        Ok(self.state()?.events.add((Arc::default(), 1)))
    }

    fn set_user_event(&self, event: EventId, outcome: Result<(), Code>, _: Site) -> Result<()> {
        let status = outcome.map_or_else(Status::Failed, |()| Status::Complete);
        self.agenda.end(&*self.signal(event)?, status);
        Ok(())
    }

    fn retain_event(&self, event: EventId) -> Result<()> {
        self.state()?.events.get_mut(event)?.1 += 1;
        Ok(())
    }

    fn status(&self, event: EventId) -> Result<Status> {
        Ok(self.signal(event)?.status())
    }

    fn wait(&self, events: &[EventId], _: Site) -> Result<()> {
        let signals = events.iter().map(|&event| self.signal(event)).collect::<Result<_>>()?;
        Turn { previous: None, after: signals }.wait().check()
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
