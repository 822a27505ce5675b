//! Planted host bugs, each with a correct twin. `CLADDING_SEEDS` sets how long the twins are tried.

mod beneath;
mod ordering;
mod recovery;
mod usage;

use std::time::Duration;

use cladding::Context;
use cladding::mock::{Kind, Schedule};
use cladding::testing::{Check, Outcome};
use libtest_mimic::Trial;

use super::sealed;

/// A program, with its bug or without.
type Program = fn(&Context, bool) -> Outcome;

#[derive(Clone, Copy, PartialEq)]
enum Under {
    /// The stack that ships.
    Shipped,
    /// That stack without automatic ordering and flushing.
    Manual,
    /// The stack that ships, and every fault.
    Sweep,
}

macro_rules! bugs {
    ($($module:ident::$program:ident: $under:ident => $kind:expr,)*) => {
        [$((stringify!($program), $module::$program as Program, Under::$under, $kind)),*]
    };
}

/// A bug that is no finding shows as a failed assertion of the program's own.
const PANICS: Option<Kind> = None;

pub(super) fn trials() -> Vec<Trial> {
    let bugs = bugs! {
        ordering::read_on_another_queue: Manual => Some(Kind::MissingWait),
        ordering::input_overwritten_too_soon: Manual => Some(Kind::MissingWait),
        ordering::no_barrier_out_of_order: Manual => Some(Kind::MissingWait),
        ordering::sub_buffers_overlap: Manual => Some(Kind::MissingWait),
        ordering::columns_overlap: Manual => Some(Kind::MissingWait),
        ordering::kernels_write_one_stripe: Manual => Some(Kind::MissingWait),
        ordering::marker_too_early: Manual => Some(Kind::MissingWait),
        ordering::flush_taken_for_finish: Manual => Some(Kind::MissingWait),
        ordering::image_read_while_painted: Manual => Some(Kind::MissingWait),
        ordering::producer_never_flushed: Manual => Some(Kind::MissingFlush),
        ordering::polling_without_flush: Manual => Some(Kind::MissingFlush),
        ordering::callback_without_flush: Manual => Some(Kind::MissingFlush),
        usage::read_before_the_gate_opens: Shipped => Some(Kind::Deadlock),
        usage::await_before_the_gate_opens: Shipped => Some(Kind::Deadlock),
        usage::poll_before_the_gate_opens: Shipped => Some(Kind::Deadlock),
        usage::callback_reads: Shipped => Some(Kind::BlockingInCallback),
        usage::buffer_in_a_cycle: Shipped => Some(Kind::Leak),
        usage::guard_forgotten: Shipped => Some(Kind::Leak),
        usage::range_rounded_down: Shipped => Some(Kind::UnwrittenRead),
        usage::range_rounded_up: Shipped => Some(Kind::OutOfBounds),
        usage::sum_never_cleared: Shipped => Some(Kind::UndefinedValue),
        usage::output_is_read_only: Shipped => Some(Kind::Permission),
        usage::local_memory_too_small: Shipped => Some(Kind::OutOfBounds),
        usage::contents_discarded: Shipped => Some(Kind::UnwrittenRead),
        usage::flag_never_raised: Shipped => Some(Kind::StepBudget),
        beneath::fill_while_mapped: Manual => Some(Kind::UseWhileMapped),
        beneath::write_through_a_read_map: Manual => Some(Kind::WriteToReadMap),
        beneath::source_reused_in_flight: Shipped => Some(Kind::HostMemoryChanged),
        beneath::release_behind_a_gate: Manual => Some(Kind::EarlyRelease),
        beneath::gate_released_unset: Manual => Some(Kind::Deadlock),
        beneath::event_retained_once_too_often: Shipped => Some(Kind::Leak),
        recovery::allocation_unwrapped: Sweep => PANICS,
        recovery::launch_error_dropped: Sweep => PANICS,
        recovery::failed_event_ignored: Sweep => PANICS,
        recovery::error_path_leaks: Sweep => Some(Kind::Leak),
    };
    let pair = |(name, program, under, kind)| {
        let trial = |suffix| format!("testing::planted::{name}::{suffix}");
        [
            Trial::test(trial("is_found"), move || {
                is_found(program, under, kind);
                Ok(())
            }),
            Trial::test(trial("twin_is_not_blamed"), move || {
                set_up(Check::new(), under).try_run(|gpu| program(gpu, false))?;
                Ok(())
            }),
        ]
    };
    bugs.into_iter().flat_map(pair).collect()
}

fn set_up(check: Check, under: Under) -> Check {
    let check = check.mock(|mock| mock.step_budget(100_000));
    match under {
        Under::Shipped => check,
        Under::Manual => check.manual_ordering(),
        Under::Sweep => check.sweep(),
    }
}

fn is_found(program: Program, under: Under, kind: Option<Kind>) {
    let check = set_up(sealed(), under).mock(|mock| mock.patience(Duration::from_millis(50)));
    for schedule in [Schedule::default(), Schedule::Seed(1)] {
        let outcome = check.clone().case(schedule.into()).try_run(|gpu| program(gpu, true));
        let failure = outcome.expect_err("the bug was missed");
        assert_eq!(failure.findings.kinds().first(), kind.as_ref(), "{failure}");
        assert!(kind.is_some() || failure.panic.is_some(), "{failure}");
        assert_eq!(failure.passed > 0, under == Under::Sweep, "{failure}");
        let blames_the_program = |site: String| site.contains("planted");
        let mut calls = failure.findings.iter().flat_map(|finding| &finding.calls);
        assert!(
            kind.is_none() || calls.any(|call| blames_the_program(call.site.to_string())),
            "{failure}"
        );
    }
}
