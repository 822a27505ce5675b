//! Lets one thread at a time into operations that a driver has not made thread-safe.

use cladding_core::backend::{Around, Interceptor, Operation};
use cladding_core::{Place, Policy, Result};
use parking_lot::ReentrantMutex;

/// One lock per operation for the whole process, since the state that races is the driver's and
/// not a context's. A thread may pass twice, so that two such layers in a stack do not deadlock.
static LOCKS: [ReentrantMutex<()>; Operation::ALL.len()] =
    [const { ReentrantMutex::new(()) }; Operation::ALL.len()];

/// Serialises an operation among all the contexts that have this layer.
pub fn lock(name: &'static str, operation: Operation) -> Policy {
    let policy = Policy::new(name, move |_| Around(Lock(operation))).at(Place::Driver);
    if operation == Operation::Enqueue { policy } else { policy.allowing_repeats() }
}

/// `lock-builds`: one build at a time.
pub fn lock_builds() -> Policy {
    lock("lock-builds", Operation::Build)
}

/// `lock-kernel-creation`: kernels are created one at a time, whether singly or all of a program's.
pub fn lock_kernel_creation() -> Policy {
    lock("lock-kernel-creation", Operation::CreateKernel)
}

/// `lock-queue-creation`: queues are created one at a time.
pub fn lock_queue_creation() -> Policy {
    lock("lock-queue-creation", Operation::CreateQueue)
}

struct Lock(Operation);

impl Interceptor for Lock {
    #[inline]
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = (operation == self.0).then(|| LOCKS[operation as usize].lock());
        call()
    }
}
