//! Each workaround: a persona misbehaves without its layer, and behaves under the stack that
//! start-up picks unasked.

use std::time::Duration;

use cladding::info::DeviceInfo;
use cladding::mock::{Mock, Persona, default_device};
use cladding::{Result, Rules, Stack};
use libtest_mimic::Trial;

use super::Rig;
use super::identification::disguise;
use super::scenarios::*;
use crate::support::plain;

/// Who has the defect.
#[derive(Clone, Copy)]
enum Who {
    Persona(&'static str),
    /// A persona with other limits, where its own would make the test slow.
    Amended(&'static str, fn(&mut DeviceInfo)),
    /// A device that no built-in persona has, from its identification strings.
    Row(&'static str, fn(&mut DeviceInfo)),
}

/// A rule, who needs it, a scenario, and a part of the error without the rule's layer.
#[rustfmt::skip]
const CASES: &[(&str, Who, Scenario, &str)] = &[
    ("unordered-queues", Who::Persona("nvidia-h100"), read_on_another_queue, "missing-wait"),
    ("unflushed-work", Who::Persona("rusticl"), wait_across_queues, "missing-flush"),
    ("unflushed-work", Who::Persona("apple-m1"), wait_for_a_callback, "missing-flush"),
    ("lost-callback", Who::Persona("rusticl"), await_a_failure, "never makes its callback"),
    ("late-callback", Who::Persona("pocl"), call_back_after_a_failure, "told of success"),
    ("late-callback", Who::Amended("pocl", as_oclgrind), call_back_at_once, "never came"),
    ("inline-callback", Who::Persona("pocl"), release_in_the_callback, "was freed while"),
    ("wait-after-failure", Who::Persona("pocl"), enqueue_after_a_failure, "waits for ever"),
    ("failure-shown-as-complete", Who::Persona("intel-cpu"), poll_a_failure, "is complete"),
    ("failed-event-freed", Who::Persona("pocl"), fail_behind_running_work, "after freeing it"),
    ("callback-reentry", Who::Persona("amd-app"), drop_a_buffer_in_a_callback, "inside a callback"),
    ("callback-reentry", Who::Persona("intel-cpu"), drop_a_buffer_in_a_callback, "inside a callback"),
    ("locked-callback-event", Who::Persona("rusticl"), ask_in_the_callback, "inside a callback"),
    ("early-event-release", Who::Persona("amd-app"), read_repeatedly, "event of a read was freed"),
    ("create-kernel-race", Who::Persona("intel-cpu"), create_kernels_at_once, "two threads"),
    ("build-race", Who::Persona("intel-gpu"), build_at_once, "two threads"),
    ("create-queue-race", Who::Persona("amd-rocm"), create_queues_at_once, "two threads"),
    ("blocking-flush", Who::Amended("pocl", as_oclgrind), flush_behind_a_gate, "never returns"),
    ("concurrent-kernels", Who::Amended("pocl", as_oclgrind), finish_at_once, "two threads"),
    ("early-finish", Who::Persona("rusticl"), finish_after_a_flush, "still pending"),
    ("mali-long-batch", Who::Persona("mali"), time_a_long_batch, "stalled"),
    ("mobile-long-batch", Who::Row("powervr", |_| ()), time_a_long_batch, "stalled"),
    ("mali-launch-backlog", Who::Persona("mali"), run_far_ahead, "pending launches"),
    ("amd-unflushed-read", Who::Persona("amd-rocm"), time_a_launch_behind_a_read, "stalled"),
    ("apple-profile-ticks", Who::Persona("apple-m1"), compare_clocks, "clocks disagree"),
    ("nvidia-large-fill", Who::Persona("nvidia-h100"), fill_2_gib, "never ends"),
    ("sub-buffer-copy", Who::Persona("pocl"), copy_a_rectangle_of_a_part, "loses its way"),
    ("fatal-migration", Who::Persona("nvidia-h100"), migrate_behind_a_gate, "behind a user event"),
    ("overlapping-sub-buffers", Who::Persona("nvidia-h100"), slice_with_overlaps, "freed sub-buffer"),
    ("lingering-failure", Who::Persona("nvidia-h100"), fail_behind_running_work, "an earlier command"),
    ("callback-told-of-success", Who::Persona("nvidia-h100"), await_a_failure, "told of success"),
    ("parameterless-kernel", Who::Persona("nvidia-h100"), build_without_parameters, "ptxas"),
    ("apple-eventless-fill", Who::Persona("apple-m1"), fill_and_read, "without an event"),
    ("apple-static-write", Who::Persona("apple-m1"), write_a_static, "static memory"),
    ("intel-over-4gib", Who::Amended("intel-gpu", |it| it.max_mem_alloc_bytes = 1 << 20), pass_the_limit, "CL_INVALID_BUFFER_SIZE"),
    ("late-allocation", Who::Amended("nvidia-h100", |it| it.global_mem_bytes = 100 << 20), allocate_until_full, "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
    ("passing-out-of-memory", Who::Amended("adreno", |it| it.global_mem_bytes = 3 << 20), use_temporaries, "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
    ("apple-2gib-buffer", Who::Row("apple-m4", |it| it.max_mem_alloc_bytes = 3 << 30), take_the_largest_buffer, "aborts"),
    ("apple-cpu-groups", Who::Row("mac-cpu", |_| ()), take_the_largest_group, "groups of one"),
    ("apple-radeon-local", Who::Row("mac-radeon", |it| it.local_mem_bytes = 64 << 10), take_the_largest_group, "of local memory"),
    ("amd-rejects-w", Who::Persona("amd-app"), build_quietly, "refuses the option -w"),
    ("apple-quoted-include", Who::Persona("apple-m1"), include_from_a_spaced_folder, "refuses the option"),
    ("pocl-quoted-include", Who::Persona("pocl"), include_from_a_spaced_folder, "set.h"),
];

pub(super) fn trials() -> Vec<Trial> {
    let trial = |&(rule, who, scenario, symptom): &(&'static str, Who, Scenario, &'static str)| {
        let name = format!("policies::workarounds::{rule}::{}", who.persona().name());
        Trial::test(name, move || {
            let rules = Rules::builtin();
            let layer =
                rules.rules().iter().find(|it| it.id == rule).and_then(|it| it.layer()).unwrap();
            let rig =
                || Rig(Mock::builder().persona(&who.persona()).patience(Duration::from_secs(1)));
            let aside = match rule {
                // On another thread a callback would hit the registration only now and then.
                "inline-callback" => "move-callbacks",
                // By polling, it would keep the callback from the driver for a second.
                "callback-told-of-success" => "complete-callbacks",
                _ => "",
            };
            let error = rig()
                .run(|stack| stack.without(layer.name()).without(aside), scenario)
                .expect_err("no defect showed");
            assert!(error.to_string().contains(symptom), "{error}");

            let as_picked = |stack: Stack| {
                assert!(stack.get(layer.name()).unwrap().reason().contains(rule));
                stack.without(aside)
            };
            Ok(rig().run(as_picked, scenario)?)
        })
    };
    CASES
        .iter()
        .map(trial)
        .chain(plain![every_workaround_has_a_case, the_flag_alone_gives_wrong_results])
        .collect()
}

impl Who {
    fn persona(self) -> Persona {
        let (name, mut device, amend) = match self {
            Self::Persona(name) => return Persona::named(name).unwrap(),
            Self::Amended(name, amend) => {
                (name, Self::Persona(name).persona().devices()[0].clone(), amend)
            }
            Self::Row(name, amend) => (name, disguise(default_device(), name), amend),
        };
        amend(&mut device);
        let name = if device.platform.name == "Oclgrind" { "oclgrind" } else { name };
        Persona::new(name, [device])
    }
}

fn as_oclgrind(device: &mut DeviceInfo) {
    device.platform.name = "Oclgrind".into();
}

fn every_workaround_has_a_case() -> Result<()> {
    // These have tests in `callbacks`, `pack_rows`, `refuse_images` and `remote`,
    // and those for speed have benchmarks.
    let elsewhere = |rule: &cladding::Rule| {
        [
            "unheard-notices",
            "silent-failure",
            "remote-host-pitch",
            "remote-images",
            "remote-initial-contents",
            "remote-linked-binary",
            "remote-sub-buffers",
            "buffer-image-fill",
            "1d-image-offset",
        ]
        .contains(&&*rule.id)
            || rule.source.contains("benchmark")
    };
    for rule in Rules::builtin().rules().iter().filter(|rule| rule.layer().is_some()) {
        assert!(elsewhere(rule) || CASES.iter().any(|case| case.0 == rule.id), "{}", rule.id);
    }
    Ok(())
}

fn the_flag_alone_gives_wrong_results() -> Result<()> {
    let persona = Who::Amended("intel-gpu", |it| it.max_mem_alloc_bytes = 1 << 20).persona();
    let withheld = cladding::layers::drop_option("-cl-intel-greater-than-4GB-buffer-required");
    let error = Rig(Mock::builder().persona(&persona))
        .run(|stack| stack.with(withheld), pass_the_limit)
        .unwrap_err();
    assert!(error.cause().contains("32-bit offsets"), "{error}");
    Ok(())
}
