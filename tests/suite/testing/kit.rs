//! What a check does: its verdicts, its searches, shrinking and replay.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cladding::backend::NdRange;
use cladding::faults::{Call, Fault, Injected};
use cladding::mock::{Action, Allowance, Kind, Mock, Persona, Schedule};
use cladding::testing::{self, Case, Failure};
use cladding::{Context, QueueFlags, Status};
use libtest_mimic::Trial;

use super::{kernel, sealed, under};
use crate::support::{Outcome, plain};

pub(super) fn trials() -> Vec<Trial> {
    plain![
        a_swallowed_finding_still_fails,
        the_faults_of_a_check_strike_under_any_seed_or_case,
        a_panic_in_a_callback_fails_the_check,
        the_stack_that_ships_is_the_one_that_runs,
        an_allowance_covers_only_its_own_buffer,
        every_order_is_tried_once,
        a_test_with_too_many_orders_is_refused,
        a_case_that_could_not_be_replayed_is_refused,
        a_failing_seed_shrinks_to_one_choice_and_replays,
        a_run_of_very_many_choices_is_replayed_by_its_seed,
        the_replay_line_keeps_a_path_in_one_word,
        a_callback_may_run_after_the_wait_returns,
        machines_share_the_seeds_without_gap_or_overlap,
        machines_share_a_sweep_though_their_runs_make_different_calls,
        a_bad_variable_fails_the_check_and_is_named,
        one_call_tries_every_persona,
        cases_saved_by_version_1_keep_their_meaning,
        a_case_reads_alike_from_any_editor,
    ]
}

fn a_swallowed_finding_still_fails() -> Outcome {
    let failure = sealed().try_run(|gpu| {
        _ = gpu.queue().read(&gpu.buffer::<i32>(1)?);
        Ok(())
    });
    assert_eq!(failure.unwrap_err().findings.kinds(), [Kind::UnwrittenRead]);
    Ok(())
}

fn a_panic_in_a_callback_fails_the_check() -> Outcome {
    let failure = sealed().try_run(|gpu| {
        let marker = gpu.queue().marker()?;
        Ok(marker.on_complete(|_| std::panic::resume_unwind(Box::new("oh")))?)
    });
    assert_eq!(failure.unwrap_err().findings[0].message, "a callback panicked: oh");
    Ok(())
}

fn the_faults_of_a_check_strike_under_any_seed_or_case() -> Outcome {
    for check in [sealed(), under([("CLADDING_SEED", "17")])] {
        let check = check.fault(Fault::nth(Call::Flush, 1)).case(Case::default());
        let summary = check.try_run(|gpu| Ok(gpu.queue().flush()?))?;
        assert_eq!((summary.runs, summary.faulted), (1, 1));
    }
    Ok(())
}

fn race_on(gpu: &Context, label: &str) -> testing::Outcome {
    let numbers = gpu.buffer::<i32>(4)?.labelled(label);
    gpu.new_queue(QueueFlags::empty())?.fill(&numbers, 1)?;
    Ok(gpu.queue().fill(&numbers, 1)?)
}

fn the_stack_that_ships_is_the_one_that_runs() -> Outcome {
    assert_eq!(sealed().try_run(|gpu| race_on(gpu, "x"))?.runs, 17);
    assert!(sealed().manual_ordering().try_run(|gpu| race_on(gpu, "x")).is_err());
    Ok(())
}

fn an_allowance_covers_only_its_own_buffer() -> Outcome {
    let allowance = Allowance::new(Kind::MissingWait).on_buffer("benign");
    let check = sealed().manual_ordering().allow(allowance);
    check.try_run(|gpu| race_on(gpu, "benign"))?;
    assert!(check.try_run(|gpu| race_on(gpu, "other")).is_err());
    Ok(())
}

/// Runs a fill, a copy and a launch of three groups, which nothing orders, and tells in what order.
fn orders(gpu: &Context) -> Result<String, Box<dyn std::error::Error>> {
    let queue = gpu.new_queue(QueueFlags::OUT_OF_ORDER)?;
    let [a, b, next, turns] = [1, 1, 1, 3].map(|len| gpu.upload(&vec![0; len]));
    let turns = turns?;
    queue.fill(&gpu.buffer(1)?, 0)?;
    queue.copy(&a?, &b?)?;
    let range = NdRange::from(3).local(1);
    // SAFETY: one work-group for each turn.
    unsafe { queue.launch(&kernel(gpu, "take_turns")?, range, (&next?, &turns)) }?;
    queue.finish()?;
    let log = Mock::of(gpu).ok_or("no mock")?.log();
    let ran = log.iter().filter_map(|record| match record.action {
        Action::Run(kind) => Some(kind),
        _ => None,
    });
    Ok(format!("{:?} {:?}", Vec::from_iter(ran), queue.read(&turns)?))
}

fn every_order_is_tried_once() -> Outcome {
    for check in [sealed(), sealed().case(Schedule::Seed(1).into())] {
        let mut seen = BTreeSet::new();
        let summary = check.manual_ordering().every_order().try_run(|gpu| {
            seen.insert(orders(gpu)?);
            Ok(())
        })?;
        assert_eq!((summary.runs, seen.len()), (6 * 6, 6 * 6));
    }
    Ok(())
}

fn a_test_with_too_many_orders_is_refused() -> Outcome {
    let check = sealed().manual_ordering().every_order_within(20);
    let report = check.try_run(|gpu| orders(gpu).map(drop)).unwrap_err().to_string();
    assert!(report.contains("more than 20 orders"), "{report}");
    Ok(())
}

fn a_case_that_could_not_be_replayed_is_refused() -> Outcome {
    let mut no_room = Case::default();
    no_room.limits.max_group_size = Some(0);
    let checks = [
        (sealed().fault(Fault::nth(Call::Build, 0)), "build@0"),
        (sealed().case(no_room), "group=0"),
    ];
    for (check, part) in checks {
        let report = check.try_run(|_| Ok(())).unwrap_err().to_string();
        assert!(
            report.starts_with("the check cannot be made") && report.contains(part),
            "{report}"
        );
    }
    Ok(())
}

fn a_failing_seed_shrinks_to_one_choice_and_replays() -> Outcome {
    let trusts_the_order = |gpu: &Context| match orders(gpu)? {
        order if order.ends_with("[0, 1, 2]") => Ok(()),
        order => Err(order.into()),
    };
    let failure = sealed().manual_ordering().try_run(trusts_the_order).unwrap_err();
    let Schedule::Choices(choices) = &failure.case.schedule else { panic!("{failure}") };
    assert_eq!(Vec::from_iter(choices.iter().filter(|&&it| it != 0)), [&1]);
    let saved = failure.case.to_string();
    let replay = under([("CLADDING_SEED", &*saved)]).manual_ordering();
    let again = replay.try_run(trusts_the_order).unwrap_err();
    assert_eq!((again.passed, again.to_string()), (0, failure.to_string()));
    Ok(())
}

fn a_run_of_very_many_choices_is_replayed_by_its_seed() -> Outcome {
    // Each first poll is a choice, and only the last of them decides.
    let trusts_the_last_poll = |gpu: &Context| {
        let mut status = None;
        for _ in 0..300 {
            let marker = gpu.queue().marker()?;
            gpu.queue().flush()?;
            status = Some(marker.status()?);
            gpu.queue().finish()?;
        }
        if status == Some(Status::Complete) { Err("it has ended".into()) } else { Ok(()) }
    };
    let failure = sealed().manual_ordering().try_run(trusts_the_last_poll).unwrap_err();
    assert_eq!(failure.case.schedule, Schedule::Seed(failure.passed));
    let replay = under([("CLADDING_SEED", &*failure.case.to_string())]).manual_ordering();
    assert_eq!(replay.try_run(trusts_the_last_poll).unwrap_err().to_string(), failure.to_string());
    Ok(())
}

fn the_replay_line_keeps_a_path_in_one_word() -> Outcome {
    let mut failure = Failure::default();
    failure.case.persona = Some("Ann's GPU.json".into());
    assert_eq!(failure.to_string(), r"replay with CLADDING_SEED='v1:/persona=Ann'\''s GPU.json'");
    Ok(())
}

fn a_callback_may_run_after_the_wait_returns() -> Outcome {
    let failure = sealed().manual_ordering().seeds(200).try_run(|gpu| {
        let (marker, called) = (gpu.queue().marker()?, Arc::new(AtomicBool::new(false)));
        let flag = Arc::clone(&called);
        marker.on_complete(move |_| flag.store(true, Ordering::SeqCst))?;
        marker.wait()?;
        Ok(called.load(Ordering::SeqCst).then_some(()).ok_or("not yet called")?)
    });
    assert_eq!(failure.unwrap_err().error.as_deref(), Some("not yet called"));
    Ok(())
}

fn machines_share_the_seeds_without_gap_or_overlap() -> Outcome {
    let tried = |shard| {
        let mut seen = Vec::new();
        let check = under([("CLADDING_SEEDS", "10"), ("CLADDING_SHARD", shard)]);
        check.manual_ordering().run(|gpu| {
            seen.push(orders(gpu)?);
            Ok(())
        });
        // Every machine starts with the default schedule.
        seen.split_off(1)
    };
    let (mut all, mut shares) = (tried("1/1"), ["1/3", "2/3", "3/3"].map(tried).concat());
    all.sort();
    shares.sort();
    assert_eq!((all.len(), all), (10, shares));
    Ok(())
}

fn machines_share_a_sweep_though_their_runs_make_different_calls() -> Outcome {
    let struck = |shard, flushes| {
        let mut faults = Vec::new();
        under([("CLADDING_SHARD", shard)]).seeds(0).sweep().run(|gpu| {
            // As a test with threads does, from one run to the next.
            (0..flushes).try_for_each(|_| gpu.queue().flush())?;
            let refused = (0..4).find_map(|_| gpu.queue().marker().err());
            let fault = refused.as_ref().and_then(|error| error.payload::<Injected>());
            faults.extend(fault.map(|it| it.0.to_string()).filter(|it| it.starts_with("marker")));
            Ok(())
        });
        faults
    };
    let shares = [struck("1/2", 1), struck("2/2", 2)];
    assert!(shares.iter().all(|share| share.len() >= 4), "{shares:?}");
    let (mut all, mut shares) = (struck("1/1", 1), shares.concat());
    all.sort();
    shares.sort();
    assert_eq!((all.len(), all), (4 * 3, shares));
    Ok(())
}

fn a_bad_variable_fails_the_check_and_is_named() -> Outcome {
    let bad = [
        ("CLADDING_SEED", "v2:1"),
        ("CLADDING_SEED", "v1:/colour=red"),
        ("CLADDING_SEEDS", "many"),
        ("CLADDING_SHARD", "0/4"),
        ("CLADDING_SHARD", "5/4"),
    ];
    for variable in bad {
        let report = under([variable]).try_run(|_| Ok(())).unwrap_err().to_string();
        assert!(report.contains(variable.0), "{report}");
    }
    Ok(())
}

fn one_call_tries_every_persona() -> Outcome {
    let check = sealed().every_persona().seeds(0);
    let mut devices = BTreeSet::new();
    check.try_run(|gpu| {
        devices.insert(format!("{:?}", gpu.device().info()));
        Ok(())
    })?;
    assert_eq!(devices.len(), 1 + Persona::names().count());

    let failure = check.try_run(|gpu| {
        gpu.build("kernel void halve(global double *x) { *x /= 2; }")?;
        Ok(())
    });
    let persona = Persona::named(&failure.unwrap_err().case.persona.ok_or("no persona")?)?;
    assert!(!persona.devices()[0].has_fp64());
    Ok(())
}

fn cases_saved_by_version_1_keep_their_meaning() -> Outcome {
    let lines = include_str!("saved-v1.txt").lines();
    for line in lines.filter(|line| !line.starts_with('#')) {
        let (saved, expected) = line.split_once(" => ").ok_or(line)?;
        let case: Case = saved.parse()?;
        assert_eq!(case.to_string(), saved);
        let mut seen = String::new();
        sealed().manual_ordering().case(case).try_run(|gpu| {
            let group = gpu.device().info().max_work_group_size;
            let order =
                orders(gpu).map_err(|error| error.downcast::<cladding::Error>().unwrap().code());
            let pooled = gpu.stack().get("buffer-pool").is_some();
            seen = format!("{order:?}, groups of {group}, pooled: {pooled}");
            Ok(())
        })?;
        assert_eq!(seen, expected, "{saved}");
    }
    Ok(())
}

fn a_case_reads_alike_from_any_editor() -> Outcome {
    for saved in ["17", "v1:0.2/fault=launch@2:event/group=64", "v1:/persona=mali"] {
        assert_eq!(format!("\u{feff}{saved}\r\n").parse::<Case>()?.to_string(), saved);
    }
    Ok(())
}
