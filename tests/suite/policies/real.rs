//! Scenarios in which the default layers must see a real driver through.
//!
//! What a bare driver gets wrong every time is in the behaviour suite, which expects it to.

use libtest_mimic::Trial;

use super::scenarios::*;
use crate::support::{REAL, on};

const CASES: &[(&str, Scenario)] = &[
    ("a_late_callback_hears_of_the_failure", call_back_after_a_failure),
    ("a_queue_works_on_after_refusing_commands", enqueue_after_a_failure),
    ("a_failure_does_not_poison_a_buffer", reuse_a_buffer_after_a_failure),
    ("a_failure_behind_running_work_is_survived", fail_behind_running_work),
    ("a_finish_waits_for_flushed_work", finish_after_a_flush),
];

pub(super) fn trials() -> Vec<Trial> {
    let trials = |&(name, scenario): &(&str, Scenario)| {
        on(REAL, &format!("policies::real::{name}"), move |subject| {
            let gpu = subject.context()?;
            scenario(&gpu)?;
            Ok(gpu.close()?)
        })
    };
    CASES.iter().flat_map(trials).collect()
}
