//! Lets threads launch one kernel at the same time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cladding_core::backend::{
    Backend, Command, EventId, Handle, HandleMap, KernelId, Launch, Layer, Object, ProgramId,
    QueueId, RawHandle, RawOf, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::{Mutex, RwLock};

use crate::pins::discard;

/// How many twins a kernel can have. Further queues share them.
const MOST: usize = 16;

/// `twin-kernels`: once two threads have launched at the same time, each queue uses a kernel of its
/// own. A driver's kernel holds its arguments, so threads that share one have to wait for each
/// other. A kernel that was adopted, or whose raw handle was taken, has no twins.
pub fn twin_kernels() -> Policy {
    Policy::new("twin-kernels", |_| Twins::default()).at(Place::Driver).allowing_repeats()
}

#[derive(Default)]
struct Twins {
    /// Held during a launch, until threads have met.
    launching: Mutex<()>,
    have_met: AtomicBool,
    families: RwLock<HandleMap<KernelId, Family>>,
}

struct Family {
    /// The program and the name, unless other code may have set things that a twin would lack.
    origin: Option<(ProgramId, String)>,
    by_queue: [Option<KernelId>; MOST],
    /// Also those that lost a race for their place, which a user event may forbid to release.
    all: Vec<KernelId>,
}

impl Twins {
    fn twin(
        &self,
        next: &dyn Backend,
        kernel: KernelId,
        queue: QueueId,
        site: Site,
    ) -> Option<KernelId> {
        let (slot, families) = (queue.serial() as usize % MOST, self.families.read());
        let Family { origin: Some(origin), by_queue, .. } = families.get(&kernel)? else {
            return None;
        };
        if by_queue[slot].is_some() {
            return by_queue[slot];
        }
        let (program, name) = origin.clone();
        drop(families);
        let twin = next.create_kernel(program, &name, site).ok()?;
        let mut families = self.families.write();
        let Some(family) = families.get_mut(&kernel) else {
            drop(families);
            discard(next, twin);
            return None;
        };
        family.all.push(twin);
        Some(*family.by_queue[slot].get_or_insert(twin))
    }
}

impl Layer for Twins {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        let Command::Launch(launch) = submission.command else {
            return next.enqueue(submission);
        };
        if !self.have_met.load(Relaxed) {
            if let Some(_alone) = self.launching.try_lock() {
                return next.enqueue(submission);
            }
            self.have_met.store(true, Relaxed);
        }
        if let Some(twin) = self.twin(next, launch.kernel(), submission.queue, submission.site) {
            #[allow(unsafe_code)]
            // SAFETY: it is the same function of the same program.
            let launch = unsafe { Launch::new(twin, launch.range(), launch.args()) };
            submission.command = Command::Launch(launch);
        }
        next.enqueue(submission)
    }

    fn create_kernel(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        let kernel = next.create_kernel(program, name, site)?;
        let family = Family {
            origin: Some((program, name.into())),
            by_queue: [None; MOST],
            all: Vec::new(),
        };
        self.families.write().insert(kernel, family);
        Ok(kernel)
    }

    fn raw(&self, next: &dyn Backend, of: RawOf) -> Result<RawHandle> {
        if let RawOf::Object(Object::Kernel(kernel)) = of {
            self.families.write().entry(kernel).and_modify(|family| family.origin = None);
        }
        next.raw(of)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Kernel(kernel) = object {
            let family = self.families.write().remove(&kernel);
            family.into_iter().flat_map(|family| family.all).for_each(|twin| discard(next, twin));
        }
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let families = std::mem::take(&mut *self.families.write());
        let twins = families.into_values().flat_map(|family| family.all);
        twins.for_each(|twin| discard(next, twin));
        next.close()
    }
}
