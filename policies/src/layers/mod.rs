//! The built-in layers. Each function here gives a [`Policy`], for a stack or a rule.

mod lock;
mod notices;
mod options;
mod speed;
mod time_limit;
mod trace;

use cladding_core::Policy;

pub use lock::{lock, lock_builds, lock_kernel_creation, lock_queue_creation};
pub use notices::log_notices;
pub use options::{build_options, fast_math, no_warnings, rewrite_options};
pub use speed::{
    ProgramCache, Staging, buffer_pool, buffer_pool_within, doze, program_cache, staged_transfers,
};
pub use time_limit::time_limit;
pub use trace::{trace, trace_to};

/// The layers that can be asked for by name, in the order that they take within a place.
pub(crate) fn catalogue() -> Vec<Policy> {
    vec![
        trace(),
        time_limit(std::time::Duration::from_secs(60)),
        log_notices(),
        staged_transfers(),
        buffer_pool(),
        program_cache(),
        doze(),
        fast_math(),
        no_warnings(),
        lock_builds(),
        lock_kernel_creation(),
        lock_queue_creation(),
    ]
}
