//! Makes a driver allocate a buffer when it is created, and not at its first use.

use cladding_core::backend::{
    Backend, Command, Contents, Layer, MemoryFlags, MemoryId, Migration, NewMemory, QueueId,
    QueueInfo, Shape, Site, Submission,
};
use cladding_core::info::Version;
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, watch_gates};
use crate::pins::discard;

/// `allocate-early`: moves each new, empty buffer of at least `min_bytes` to the device, so that a
/// lack of memory is an error of the call that asked for it.
///
/// It leaves alone a context of several devices, where the buffer's home is not known yet, and
/// buffers that are created in a callback or while a user event is unset.
pub fn allocate_early(min_bytes: usize) -> Policy {
    let make = move |_: &dyn Backend| AllocateEarly {
        min_bytes,
        queues: Mutex::default(),
        gates: Gates::default(),
    };
    Policy::new("allocate-early", make).at(Place::Driver)
}

struct AllocateEarly {
    min_bytes: usize,
    /// Idle queues of our own, in which no work of the program's can stand before a migration.
    queues: Mutex<Vec<QueueId>>,
    gates: Gates,
}

impl AllocateEarly {
    fn concerns(&self, next: &dyn Backend, new: &NewMemory<'_>) -> Result<bool> {
        Ok(matches!(new.info.shape, Shape::Buffer { bytes } if bytes >= self.min_bytes)
            && matches!(new.contents, Contents::Undefined)
            && !new.info.flags.contains(MemoryFlags::ALLOC_HOST_PTR)
            && self.gates.may_block()
            && matches!(&*next.devices()?, [device] if device.opencl_version() >= Version::new(1, 2)))
    }

    fn touch(&self, next: &dyn Backend, memory: MemoryId, site: Site) -> Result<()> {
        let idle = self.queues.lock().pop();
        let queue = idle.map_or_else(|| next.create_queue(QueueInfo::default(), site), Ok)?;
        let objects = [memory];
        let migrate = Submission::new(queue, Command::Migrate(&objects, Migration::DISCARD));
        let result =
            next.enqueue(Submission { site, ..migrate }).and_then(|_| next.finish(queue, site));
        self.queues.lock().push(queue);
        result
    }
}

impl Layer for AllocateEarly {
    watch_gates!();

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let concerned = self.concerns(next, &new)?;
        let memory = next.create_memory(new)?;
        if concerned {
            self.touch(next, memory, new.site).inspect_err(|_| discard(next, memory))?;
        }
        Ok(memory)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let queues = std::mem::take(&mut *self.queues.lock());
        queues.into_iter().for_each(|queue| discard(next, queue));
        next.close()
    }
}
