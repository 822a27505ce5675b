//! The objects of a launch, gathered so that one reference keeps them all alive.
//!
//! Counting a reference to each would be most of what the backend spends on a launch. So each
//! kernel's last gathering is kept until something is released.

use std::sync::Arc;

use cladding_core::Result;
use cladding_core::backend::{Arg, Launch, MemoryId, QueueId, SamplerId};

use crate::context::Objects;
use crate::handle::{ClSampler, Owned};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::queue::Queue;

#[derive(Clone)]
pub(crate) struct Prepared {
    queue_id: QueueId,
    pub(crate) queue: Arc<Queue>,
    pub(crate) kernel: Arc<Kernel>,
    /// One entry per argument.
    pub(crate) held: Vec<Held>,
}

/// The object that an argument names.
#[derive(Clone)]
pub(crate) enum Held {
    Nothing,
    Memory(MemoryId, Arc<Memory>),
    Sampler(SamplerId, Arc<Owned<ClSampler>>),
}

impl Held {
    #[inline]
    fn is_for(&self, arg: &Arg<'_>) -> bool {
        match (self, arg) {
            (Self::Memory(held, _), Arg::Memory(id)) => held == id,
            (Self::Sampler(held, _), Arg::Sampler(id)) => held == id,
            (Self::Nothing, Arg::Bytes(_) | Arg::Null | Arg::Local(_)) => true,
            _ => false,
        }
    }
}

impl Prepared {
    #[inline]
    fn is_for(&self, queue: QueueId, args: &[Arg<'_>]) -> bool {
        self.queue_id == queue
            && self.held.len() == args.len()
            && self.held.iter().zip(args).all(|(held, arg)| held.is_for(arg))
    }
}

impl Objects {
    #[inline]
    pub(crate) fn prepare(&mut self, queue: QueueId, launch: Launch<'_>) -> Result<Arc<Prepared>> {
        match self.prepared.get(&launch.kernel()) {
            Some(last) if last.is_for(queue, launch.args()) => Ok(Arc::clone(last)),
            _ => self.prepare_anew(queue, launch),
        }
    }

    /// Amends the last gathering, in place unless another thread is launching with it. What this
    /// lets go of is still in its table, so the driver is not called.
    fn prepare_anew(&mut self, queue_id: QueueId, launch: Launch<'_>) -> Result<Arc<Prepared>> {
        let (queue, kernel) = (self.queues.get(queue_id)?, self.kernels.get(launch.kernel())?);
        queue.check_is_on_host()?;
        let shared = self.prepared.entry(launch.kernel()).or_insert_with(|| {
            Arc::new(Prepared {
                queue_id,
                queue: Arc::clone(queue),
                kernel: Arc::clone(kernel),
                held: Vec::new(),
            })
        });
        let prepared = Arc::make_mut(shared);
        if prepared.queue_id != queue_id {
            (prepared.queue_id, prepared.queue) = (queue_id, Arc::clone(queue));
        }
        prepared.held.resize(launch.args().len(), Held::Nothing);
        for (held, arg) in
            prepared.held.iter_mut().zip(launch.args()).filter(|(held, arg)| !held.is_for(arg))
        {
            *held = match *arg {
                Arg::Memory(id) => Held::Memory(id, Arc::clone(self.memory.get(id)?)),
                Arg::Sampler(id) => Held::Sampler(id, Arc::clone(self.samplers.get(id)?)),
                Arg::Bytes(_) | Arg::Null | Arg::Local(_) => Held::Nothing,
            };
        }
        Ok(Arc::clone(shared))
    }
}
