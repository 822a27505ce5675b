//! Lets threads launch one kernel at the same time.
//!
//! A driver's kernel holds its arguments, so the backend locks it for each launch. A thread that
//! would have to wait for that uses another kernel of the same function.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Kernel;
use super::owned::Owned;
use crate::backend::{Backend, KernelId, Site};

#[derive(Default)]
pub(super) struct Twins {
    /// Held while the kernel itself is being launched.
    first: Mutex<()>,
    idle: Mutex<Vec<Owned<KernelId>>>,
    is_forbidden: AtomicBool,
}

impl Twins {
    /// For a kernel on which other code may have set things that a twin would lack.
    pub(super) fn forbid(&self) {
        self.is_forbidden.store(true, Relaxed);
    }
}

impl Kernel {
    /// Calls `launch` with the kernel's handle or, if another thread is using that, a twin's.
    #[inline]
    pub(super) fn with_idle_id<T>(&self, site: Site, launch: impl FnOnce(KernelId) -> T) -> T {
        // One queue takes one launch at a time anyway, and repeats need the layers to know the kernel.
        let first =
            (!self.owned().shared.traffic.is_simple()).then(|| self.twins().first.try_lock());
        let twin = matches!(first, Some(None)).then(|| self.take_twin(site)).flatten();
        let launched = launch(twin.as_ref().map_or(self.id(), |twin| twin.id));
        if let Some(twin) = twin {
            self.twins().idle.lock().push(twin);
        }
        launched
    }

    /// Without one, the launch waits its turn.
    #[cold]
    fn take_twin(&self, site: Site) -> Option<Owned<KernelId>> {
        let program = self.program().filter(|_| !self.twins().is_forbidden.load(Relaxed))?;
        let idle = self.twins().idle.lock().pop();
        let create =
            |backend: &dyn Backend| backend.create_kernel(program.owned.id, self.name(), site);
        idle.or_else(|| self.owned().shared.create(site, create).ok())
    }
}
