//! The built-in layers. Each function here gives a [`Policy`], for a stack or a rule.

mod alias_includes;
mod allocate_early;
mod auto_flush;
mod complete_callbacks;
mod confirm_status;
mod contain_failures;
mod copy_via_parent;
mod defer_flush;
mod delay_release;
mod fills;
mod flush_every;
mod heap_writes;
mod large_buffers;
mod limits;
mod lock;
mod lock_running;
mod move_callbacks;
mod notices;
mod options;
mod ordering;
mod outwait_failures;
mod pack_rows;
mod recheck_callbacks;
mod refuse_images;
mod refuse_linked_binaries;
mod refuse_overlaps;
mod refuse_sub_buffers;
mod retry;
mod scale_profiles;
mod settle_callbacks;
mod skip_migrations;
mod spare_arg_info;
mod speed;
mod throttle;
mod time_limit;
mod trace;
mod wait_by_event;

use cladding_core::Policy;

pub use alias_includes::alias_includes;
pub use allocate_early::{allocate_early, upload_early};
pub use auto_flush::auto_flush;
pub use complete_callbacks::{
    complete_callbacks, complete_callbacks_by_polling, complete_callbacks_promptly,
};
pub use confirm_status::confirm_status;
pub use contain_failures::contain_failures;
pub use copy_via_parent::copy_via_parent;
pub use defer_flush::defer_flush;
pub use delay_release::{Delay, delay_release};
pub use fills::{fill_events, split_fills};
pub use flush_every::flush_every;
pub use heap_writes::heap_writes;
pub use large_buffers::intel_large_buffers;
pub use limits::{amend_devices, limit_allocations, limit_local_memory, limit_work_groups};
pub use lock::{lock, lock_builds, lock_kernel_creation, lock_queue_creation};
pub use lock_running::lock_running;
pub use move_callbacks::{Executor, move_callbacks};
pub use notices::log_notices;
pub use options::{
    build_options, drop_option, fast_math, no_warnings, rewrite_options, unquote_includes,
};
pub use ordering::ordering;
pub use outwait_failures::outwait_failures;
pub use pack_rows::pack_rows;
pub use recheck_callbacks::recheck_callbacks;
pub use refuse_images::refuse_images;
pub use refuse_linked_binaries::refuse_linked_binaries;
pub use refuse_overlaps::refuse_overlaps;
pub use refuse_sub_buffers::refuse_sub_buffers;
pub use retry::retry_when_full;
pub use scale_profiles::scale_profiles;
pub use settle_callbacks::settle_callbacks;
pub use skip_migrations::skip_migrations;
pub use spare_arg_info::spare_arg_info;
pub use speed::{
    ProgramCache, Staging, bounce_reads, buffer_pool, buffer_pool_within, doze, preload_compiler,
    program_cache, staged_transfers, take_turns, twin_kernels,
};
pub use throttle::throttle_launches;
pub use time_limit::time_limit;
pub use trace::{trace, trace_to};
pub use wait_by_event::wait_by_event;

/// The layers that can be asked for by name, in the order that they take within a place. Those
/// that only rules mention follow, in the order of the rules.
pub(crate) fn catalogue() -> Vec<Policy> {
    vec![
        trace(),
        time_limit(std::time::Duration::from_secs(60)),
        // Flushing may run callbacks, so it is done before ordering enters a command.
        auto_flush(),
        ordering(),
        log_notices(),
        // Outermost, so that the callbacks which other layers make are moved too.
        move_callbacks(Executor::Shared),
        complete_callbacks(),
        staged_transfers(),
        buffer_pool(),
        program_cache(),
        bounce_reads(),
        preload_compiler(),
        doze(),
        take_turns(),
        twin_kernels(),
        fast_math(),
        no_warnings(),
        // Outside the locks, which must not be held while it waits.
        retry_when_full(2),
        lock_builds(),
        lock_kernel_creation(),
        lock_queue_creation(),
    ]
}
