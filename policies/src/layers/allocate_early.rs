//! Makes a driver put a buffer on the device when it is created, and not at its first use.

use cladding_core::backend::{
    Backend, Command, Contents, Layer, MemoryFlags, MemoryId, Migration, NewMemory, QueueId,
    QueueInfo, Shape, Site, Submission,
};
use cladding_core::info::Version;
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, in_callback, watch_gates};
use crate::pins::discard;

/// `allocate-early`: moves each new, empty buffer of at least `min_bytes` to the device, so that a
/// lack of memory is an error of the call that asked for it.
///
/// It leaves alone a context of several devices, where the buffer's home is not known yet, and
/// buffers that are created in a callback or while a user event is unset.
pub fn allocate_early(min_bytes: usize) -> Policy {
    policy("allocate-early", Buffers::Empty { min_bytes })
}

/// `upload-early`: moves each buffer that is created with contents to the first device, so that
/// they do not depend on the first command that uses it. It leaves alone those created in a callback.
pub fn upload_early() -> Policy {
    policy("upload-early", Buffers::WithContents)
}

fn policy(name: &'static str, buffers: Buffers) -> Policy {
    let make = move |_: &dyn Backend| AllocateEarly {
        buffers,
        queues: Mutex::default(),
        gates: Gates::default(),
    };
    Policy::new(name, make).at(Place::Driver).allowing_repeats()
}

/// The buffers that are moved.
#[derive(Clone, Copy)]
enum Buffers {
    Empty { min_bytes: usize },
    WithContents,
}

struct AllocateEarly {
    buffers: Buffers,
    /// Idle queues of our own, in which no work of the program's can stand before a migration.
    queues: Mutex<Vec<QueueId>>,
    gates: Gates,
}

impl AllocateEarly {
    /// How the new object is to be moved, if at all.
    fn migration(&self, next: &dyn Backend, new: &NewMemory<'_>) -> Result<Option<Migration>> {
        let Shape::Buffer { bytes } = new.info.shape else {
            return Ok(None);
        };
        let how = match (self.buffers, new.contents) {
            (Buffers::Empty { min_bytes }, Contents::Undefined)
                if bytes >= min_bytes
                    && !new.info.flags.contains(MemoryFlags::ALLOC_HOST_PTR)
                    && self.gates.may_block()
                    && next.devices()?.len() == 1 =>
            {
                Migration::DISCARD
            }
            (Buffers::WithContents, Contents::Copy(..)) if !in_callback() => Migration::empty(),
            _ => return Ok(None),
        };
        let migrates =
            next.devices()?.iter().all(|device| device.opencl_version() >= Version::new(1, 2));
        Ok(migrates.then_some(how))
    }

    fn touch(
        &self,
        next: &dyn Backend,
        memory: MemoryId,
        how: Migration,
        site: Site,
    ) -> Result<()> {
        let idle = self.queues.lock().pop();
        let queue = idle.map_or_else(|| next.create_queue(QueueInfo::default(), site), Ok)?;
        let objects = [memory];
        let migrate = Submission::new(queue, Command::Migrate(&objects, how));
        let result =
            next.enqueue(Submission { site, ..migrate }).and_then(|_| next.finish(queue, site));
        self.queues.lock().push(queue);
        result
    }
}

impl Layer for AllocateEarly {
    watch_gates!();

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let migration = self.migration(next, &new)?;
        let memory = next.create_memory(new)?;
        if let Some(how) = migration {
            self.touch(next, memory, how, new.site).inspect_err(|_| discard(next, memory))?;
        }
        Ok(memory)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let queues = std::mem::take(&mut *self.queues.lock());
        queues.into_iter().for_each(|queue| discard(next, queue));
        next.close()
    }
}
