//! Runs work that may need more stack than its caller has.

use std::{io, panic, thread};

/// Waits for `work` on a thread with `bytes` of stack. Fails if the host refuses that thread.
pub(crate) fn run_with<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("opencl-c".to_owned()).stack_size(bytes);
        let ended = builder.spawn_scoped(scope, work)?.join();
        Ok(ended.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}
