//! Keeps released buffers, and gives their memory to new ones of the same size and flags.

mod stock;

use cladding_core::backend::{
    Adopted, Backend, Command, Contents, EventId, Foreign, HostMemory, Layer, MemoryId, NewMemory,
    Object, QueueId, QueueInfo, RawHandle, RawOf, Shape, Site, Status, Submission,
};
use cladding_core::{Code, Error, Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, watch_gates};
use crate::pins::discard;
use stock::Stock;

/// `buffer-pool`: a new buffer takes over the memory of a released one of the same size and flags.
///
/// The pool holds at most an eighth of the smallest device's memory, and gives all of it up when an
/// allocation fails. It reuses a buffer only after the program itself has seen that buffer's
/// commands end, by a wait, a finish, a status or a blocking read; so it adds no command, no event
/// and no ordering. A buffer that had a sub-buffer or an image made of it, or whose raw handle was
/// taken, is never reused.
pub fn buffer_pool() -> Policy {
    policy(|next| {
        let devices = next.devices().unwrap_or_default();
        let smallest = devices.iter().map(|device| device.global_mem_bytes).min();
        usize::try_from(smallest.unwrap_or(0) / 8).unwrap_or(usize::MAX / 8)
    })
}

/// A [`buffer_pool`] that holds at most this many bytes.
pub fn buffer_pool_within(bytes: usize) -> Policy {
    policy(move |_| bytes)
}

fn policy(limit: impl Fn(&dyn Backend) -> usize + Send + Sync + 'static) -> Policy {
    let make = move |next: &dyn Backend| Pool {
        stock: Mutex::new(Stock::new(limit(next))),
        gates: Gates::default(),
    };
    Policy::new("buffer-pool", make).at(Place::Memory).allowing_repeats()
}

/// The stock is empty whenever a gate is closed, since nothing could be released from it then.
struct Pool {
    stock: Mutex<Stock>,
    gates: Gates,
}

impl Pool {
    /// Releases every spare buffer, and says whether there was one.
    fn trim(&self, next: &dyn Backend) -> bool {
        let trim = || {
            let spares = self.stock.lock().take_all();
            spares.iter().for_each(|&spare| discard(next, spare));
            !spares.is_empty()
        };
        self.gates.while_open(trim) == Some(true)
    }

    /// Makes a call, and once more if it ran out of memory that the pool has held.
    #[inline]
    fn with_room<T>(
        &self,
        next: &dyn Backend,
        lacks_room: impl Fn(Code) -> bool,
        mut call: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        match call() {
            Err(error) if lacks_room(error.code()) && self.trim(next) => call(),
            result => result,
        }
    }

    fn reuse(&self, next: &dyn Backend, new: NewMemory<'_>) -> Option<Result<MemoryId>> {
        self.gates.while_open(|| {
            let spare = self.stock.lock().take_idle(new.info)?;
            let contents = Contents::Leftover(spare);
            let made = next.create_memory(NewMemory { contents, ..new });
            discard(next, spare);
            // The driver may have needed the spare's memory, and has it now.
            let lacked_room = |error: &Error| error.code().is_exhaustion();
            (!made.as_ref().is_err_and(lacked_room)).then_some(made)
        })?
    }

    /// Keeps a released buffer, and says whether it did.
    fn keep(&self, next: &dyn Backend, buffer: MemoryId) -> Result<bool> {
        let keep = || {
            let kept = self.stock.lock().keep(buffer)?;
            while let Some(spare) = { self.stock.lock().take_excess() } {
                discard(next, spare);
            }
            Ok(kept)
        };
        self.gates.while_open(keep).unwrap_or(Ok(false))
    }
}

impl Layer for Pool {
    watch_gates!();

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let plain =
            matches!((new.info.shape, new.contents), (Shape::Buffer { .. }, Contents::Undefined));
        let create = || self.with_room(next, Code::is_exhaustion, || next.create_memory(new));
        let reused = plain.then(|| self.reuse(next, new)).flatten();
        let memory = reused.unwrap_or_else(create)?;
        let mut stock = self.stock.lock();
        if plain {
            stock.track(memory, new.info);
        } else if let Some((parent, _)) = new.info.parent() {
            stock.forget(parent);
        }
        Ok(memory)
    }

    fn allocate_host(&self, next: &dyn Backend, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.with_room(next, Code::is_exhaustion, || next.allocate_host(bytes))
    }

    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        self.gates.note(submission.after, || _ = self.trim(next));
        let blocks = submission.command.blocks();
        let before =
            (blocks || submission.wants_event).then(|| self.stock.lock().now(submission.queue));
        let unmapped = match &submission.command {
            Command::Unmap(Some(mapping)) => Some(mapping.request().region.memory),
            _ => None,
        };
        // Drivers allocate at first use. From a blocking call, though, `OUT_OF_RESOURCES` is how
        // they report an earlier kernel's fault, which a second try could hide.
        let lacks_room =
            |code: Code| code.is_exhaustion() && !(blocks && code == Code::OUT_OF_RESOURCES);
        let event = self.with_room(next, lacks_room, || next.enqueue(submission.reborrow()))?;
        if self.gates.any_ever() {
            // The command's end would prove nothing about its wait list.
            submission.after = &[];
        }
        self.stock.lock().enqueued(&submission, unmapped, before, event);
        Ok(event)
    }

    fn repeated(&self, launch: &Submission<'_>) {
        self.stock.lock().enqueued(launch, None, None, None);
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        let all = self.stock.lock().now(queue);
        next.finish(queue, site)?;
        self.stock.lock().ended(all);
        Ok(())
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        next.wait(events, site)?;
        self.stock.lock().completed(events);
        Ok(())
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        let status = next.status(event)?;
        if status == Status::Complete {
            self.stock.lock().completed(&[event]);
        }
        Ok(status)
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        let queue = self.with_room(next, Code::is_exhaustion, || next.create_queue(info, site))?;
        self.stock.lock().ledger.add_queue(queue, info);
        Ok(queue)
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        if let Adopted::Queue(queue, info) = adopted {
            self.stock.lock().ledger.add_queue(queue, info);
        }
        Ok(adopted)
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        self.stock.lock().ledger.retain(event);
        Ok(())
    }

    fn raw(&self, next: &dyn Backend, of: RawOf) -> Result<RawHandle> {
        match of {
            RawOf::Object(Object::Memory(memory)) => self.stock.lock().forget(memory),
            // Its arguments stay set, so other code could launch it on any of our buffers.
            RawOf::Object(Object::Kernel(_)) => self.stock.lock().stop_keeping(),
            _ => {}
        }
        next.raw(of)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Memory(buffer) = object
            && self.keep(next, buffer)?
        {
            return Ok(());
        }
        self.stock.lock().released(object);
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        self.stock.lock().stop_keeping();
        self.trim(next);
        next.close()
    }
}
