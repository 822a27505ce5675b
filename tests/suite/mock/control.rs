//! What a test can do with the mock: stubs, holds, steps, the log and the clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cladding::backend::{CommandKind, Operation};
use cladding::mock::{Action, AfterFailure, Kind, Mock, Persona, default_device};
use cladding::{Code, Context, Local, NdRange, QueueFlags, Result, Rules, Stack, Status};
use libtest_mimic::Trial;

use super::bare;
use crate::support::{Outcome, plain};
use crate::testing::kernel;

pub(super) fn trials() -> Vec<Trial> {
    plain![
        a_stub_runs_in_place_of_its_kernel,
        a_stub_that_panics_or_does_not_suit_is_a_finding,
        a_stub_that_waits_for_its_own_context_is_a_finding,
        a_stepped_stub_cannot_close_its_own_context,
        a_held_command_waits_until_it_is_completed,
        a_held_command_can_be_failed,
        stepping_runs_one_flushed_command_at_a_time,
        the_log_tells_calls_and_runs_apart,
        what_a_failure_does_to_the_context_can_be_chosen,
        the_virtual_clock_counts_work,
        what_kernels_print_is_kept,
        device_memory_runs_out_and_comes_back,
        a_link_needs_no_file_that_its_objects_included,
        a_binary_needs_no_file_that_its_source_included,
        a_persona_takes_the_place_of_an_earlier_one,
    ]
}

fn a_stub_runs_in_place_of_its_kernel() -> Outcome {
    let recipe = Mock::builder()
        .stub("add", |_: &NdRange, sum: &mut [i32], more: &[i32]| sum[0] = -more[1])
        .stub("stripe", |range: &NdRange, out: &mut [i32], first: i32| {
            out[1] = first * range.global_size()[0] as i32;
        })
        .stub("reverse", |_: &NdRange, numbers: &mut [i32], (): ()| numbers.reverse());
    let (mock, gpu) = bare(recipe)?;
    let (queue, numbers) = (gpu.queue(), gpu.upload(&[0, 0, 9])?);
    // SAFETY: no kernel runs.
    unsafe {
        queue.launch(&kernel(&gpu, "add")?, 2, (&numbers, &gpu.upload(&[1, 2])?))?;
        queue.launch(&kernel(&gpu, "stripe")?, 5, (&numbers, 3))?;
        queue.launch(&kernel(&gpu, "reverse")?, 1, (&numbers, Local::<i32>::new(1)))?;
    }
    assert_eq!(queue.read(&numbers)?, [9, 15, -2]);
    gpu.close()?;
    Ok(mock.finish()?)
}

fn a_stub_that_panics_or_does_not_suit_is_a_finding() -> Outcome {
    let panics = |_: &NdRange, _: i32| std::panic::resume_unwind(Box::new("oh"));
    let recipes = [
        (Mock::builder().stub("greet", panics), Kind::Panic),
        (Mock::builder().stub("greet", |_: &NdRange| {}), Kind::CannotRun),
        (Mock::builder().stub("greet", |_: &NdRange, _: u8| {}), Kind::CannotRun),
        (Mock::builder().stub("greet", |_: &NdRange, _: &[i32]| {}), Kind::CannotRun),
    ];
    for (recipe, kind) in recipes {
        let (mock, gpu) = bare(recipe)?;
        // SAFETY: no kernel runs.
        let event = unsafe { gpu.queue().with_event().launch(&kernel(&gpu, "greet")?, 1, (1,)) }?;
        assert!(event.wait().is_err() && event.status()?.check().is_err());
        assert_eq!(mock.findings().kinds(), [kind]);
    }
    Ok(())
}

fn a_stub_that_waits_for_its_own_context_is_a_finding() -> Outcome {
    let waits: [fn(&Context) -> Result<()>; 5] = [
        |gpu| gpu.queue().finish(),
        |gpu| gpu.queue().marker()?.wait(),
        |gpu| gpu.queue().read(&gpu.upload(&[1])?).map(drop),
        |gpu| gpu.queue().map(&gpu.upload(&[1])?).map(drop),
        |gpu| {
            let marker = gpu.queue().marker()?;
            gpu.queue().flush()?;
            while !marker.status()?.has_ended() {}
            Ok(())
        },
    ];
    let stacks = [Stack::new(), Rules::builtin().stack([&default_device()])];
    for (wait, stack) in waits.into_iter().flat_map(|wait| stacks.clone().map(|it| (wait, it))) {
        let own = Arc::new(Mutex::new(None));
        let lent = Arc::clone(&own);
        let stub = move |_: &NdRange, _: i32| {
            let gpu = lent.lock().unwrap().take().unwrap();
            assert!(wait(&gpu).is_err());
        };
        let mock = Mock::builder().patience(Duration::from_millis(10)).stub("greet", stub).build();
        let gpu = Context::new(&mock.devices(), stack)?;
        *own.lock().unwrap() = Some(gpu.clone());
        // SAFETY: no kernel runs.
        unsafe { gpu.queue().launch(&kernel(&gpu, "greet")?, 1, (1,)) }?;
        let error = gpu.queue().finish().unwrap_err();
        assert!(error.to_string().contains("a stub waits for its own context"), "{error}");
    }
    Ok(())
}

fn a_stepped_stub_cannot_close_its_own_context() -> Outcome {
    let own = Arc::new(Mutex::new(None::<Context>));
    let lent = Arc::clone(&own);
    let stub = move |_: &NdRange, _: i32| drop(lent.lock().unwrap().take());
    let (mock, gpu) = bare(Mock::builder().stub("greet", stub))?;
    // SAFETY: no kernel runs.
    unsafe { gpu.queue().launch(&kernel(&gpu, "greet")?, 1, (1,)) }?;
    gpu.queue().flush()?;
    *own.lock().unwrap() = Some(gpu);
    assert!(mock.step().is_some());
    let findings = mock.finish().unwrap_err().to_string();
    assert!(findings.contains("a stub waits for its own context"), "{findings}");
    Ok(())
}

fn a_held_command_waits_until_it_is_completed() -> Outcome {
    let (mock, gpu) = bare(Mock::builder())?;
    let (queue, out) = (gpu.queue().with_event(), gpu.buffer::<i32>(2)?);
    let hold = mock.hold_kernel("count");
    let before = queue.fill(&out, 9)?;
    assert!(!hold.has_caught());
    // SAFETY: one work-item for each element.
    let held = unsafe { queue.launch(&kernel(&gpu, "count")?, 2, (&out,)) }?;
    before.wait()?;
    for _ in 0..3 {
        assert_eq!(held.status()?, Status::Submitted);
    }
    hold.complete()?;
    assert_eq!(mock.count(Action::Run(CommandKind::Launch)), 1);
    assert_eq!(queue.read(&out)?, [0, 1]);
    assert!(mock.hold(CommandKind::Copy).complete().is_err());
    Ok(())
}

fn a_held_command_can_be_failed() -> Outcome {
    let (mock, gpu) = bare(Mock::builder())?;
    let (hold, numbers) = (mock.hold(CommandKind::Fill), gpu.upload(&[1])?);
    let filled = gpu.queue().with_event().fill(&numbers, 2)?;
    hold.fail(Code(-9999))?;
    assert_eq!(filled.status()?, Status::Failed(Code(-9999)));
    assert_eq!(gpu.queue().read(&numbers)?, [1]);
    Ok(())
}

fn stepping_runs_one_flushed_command_at_a_time() -> Outcome {
    let (mock, gpu) = bare(Mock::builder())?;
    let (from, to) = (gpu.zeros::<u8>(1)?, gpu.buffer(1)?);
    gpu.queue().finish()?;
    gpu.queue().fill(&from, 1)?;
    gpu.queue().copy(&from, &to)?;
    assert!(mock.step().is_none());
    gpu.queue().flush()?;
    let steps = std::iter::from_fn(|| mock.step()).map(|record| record.to_string());
    assert_eq!(Vec::from_iter(steps), ["run fill: queue 1", "run copy: queue 1"]);
    Ok(())
}

fn the_log_tells_calls_and_runs_apart() -> Outcome {
    let (mock, gpu) = bare(Mock::builder().log_capacity(5))?;
    let numbers = gpu.buffer::<u8>(1)?;
    let filled = gpu.queue().with_event().fill(&numbers, 1)?;
    gpu.queue().after([&filled]).read(&numbers)?;
    let expected = [
        "create_memory: memory object 1",
        "enqueue fill: queue 1 as event 1",
        "enqueue read: queue 1 after [event 1]",
        "run fill: queue 1",
        "run read: queue 1",
    ];
    assert_eq!(Vec::from_iter(mock.log().iter().map(ToString::to_string)), expected);
    let counts = [Operation::CreateQueue, Operation::Enqueue].map(|it| mock.count(it));
    assert_eq!((counts, mock.live_objects()), ([1, 2], 3));
    Ok(())
}

fn what_a_failure_does_to_the_context_can_be_chosen() -> Outcome {
    // Whether a marker succeeds that was behind the failed command, and one that comes afterwards.
    let choices = [
        (AfterFailure::Continues, [true, true]),
        (AfterFailure::FailsQueue, [false, true]),
        (AfterFailure::Poisoned, [false, false]),
    ];
    for (after_failure, expected) in choices {
        let (_, gpu) = bare(Mock::builder().after_failure(after_failure))?;
        let (queue, gate) = (gpu.queue(), gpu.user_event()?);
        let (doomed, behind) = (queue.after([gate.event()]).marker()?, queue.marker()?);
        gate.fail(Code(-1))?;
        assert!(doomed.wait().is_err());
        let behind = behind.wait().is_ok();
        let afterwards = queue.marker().and_then(|marker| marker.wait()).is_ok();
        assert_eq!([behind, afterwards], expected, "{after_failure:?}");
    }
    Ok(())
}

fn the_virtual_clock_counts_work() -> Outcome {
    let (_, gpu) = bare(Mock::builder())?;
    let queue = gpu.new_queue(QueueFlags::PROFILING)?.with_event();
    let small = queue.fill(&gpu.buffer::<u8>(16)?, 0)?;
    let large = queue.fill(&gpu.buffer::<u8>(16_000)?, 0)?;
    queue.finish()?;
    let (small, large) = (small.profile()?, large.profile()?);
    assert_eq!([small, large].map(|it| it.duration().as_nanos()), [1001, 2000]);
    let times = [small.queued_ns, large.submitted_ns, small.ended_ns, large.started_ns];
    assert!(times.is_sorted() && large.ended_ns < gpu.device().timers()?.device_ns);
    Ok(())
}

fn what_kernels_print_is_kept() -> Outcome {
    let (mock, gpu) = bare(Mock::builder().on_print(|_| {}))?;
    // SAFETY: it touches no memory.
    unsafe { gpu.queue().launch(&kernel(&gpu, "greet")?, 2, (7,)) }?;
    gpu.queue().finish()?;
    assert_eq!(mock.printed(), "hello 7\nhello 7\n");
    Ok(())
}

fn device_memory_runs_out_and_comes_back() -> Outcome {
    let mut device = default_device();
    device.global_mem_bytes = 1000;
    let (_, gpu) = bare(Mock::builder().devices([device]))?;
    gpu.queue().fill(&gpu.buffer::<u8>(600)?, 0)?;
    // The fill still needs the buffer that was dropped.
    let error = gpu.buffer::<u8>(600).unwrap_err();
    assert_eq!(error.code(), Code::MEM_OBJECT_ALLOCATION_FAILURE);
    gpu.queue().finish()?;
    gpu.buffer::<u8>(1000)?;
    Ok(())
}

fn a_link_needs_no_file_that_its_objects_included() -> Outcome {
    const SOURCE: &str = "#include <answer.h>\nkernel void k(global int *out) { *out = ANSWER; }";
    let ((_, gpu), folder) = (bare(Mock::builder())?, tempfile::tempdir()?);
    let header = folder.path().join("answer.h");
    std::fs::write(&header, "#define ANSWER 1")?;
    let object = gpu.program(SOURCE).include_dir(&folder).compile()?;
    std::fs::write(&header, "#define ANSWER 2")?;
    let (linked, out) = (gpu.link([&object]).build()?, gpu.buffer::<i32>(1)?);
    // SAFETY: it writes one element.
    unsafe { gpu.queue().launch(&linked.only_kernel()?, 1, (&out,)) }?;
    assert_eq!(gpu.queue().read(&out)?, [1]);
    Ok(())
}

fn a_binary_needs_no_file_that_its_source_included() -> Outcome {
    const SOURCE: &str = "#include <answer.h>\n#include <inner/../answer.h>
        kernel void k(global int *out) { *out = answer; }";
    let ((_, gpu), folder) = (bare(Mock::builder())?, tempfile::tempdir()?);
    let header = folder.path().join("answer.h");
    std::fs::create_dir(folder.path().join("inner"))?;
    std::fs::write(&header, "#pragma once\nconstant int answer = 1;")?;
    let source = || gpu.program(SOURCE).include_dir(&folder);
    let programs =
        [source().build()?, source().build()?, gpu.link([&source().compile()?]).build()?];
    let answers = || -> Outcome {
        for program in &programs {
            let (binary, out) = (program.binary(gpu.device())?, gpu.buffer::<i32>(1)?);
            // SAFETY: the mock made the binary, whose kernel writes one element.
            unsafe {
                let loaded = gpu.program_from_binaries([binary]).build()?;
                gpu.queue().launch(&loaded.only_kernel()?, 1, (&out,))?;
            }
            assert_eq!(gpu.queue().read(&out)?, [1]);
        }
        Ok(())
    };
    std::fs::write(&header, "#pragma once\nconstant int answer = 2;")?;
    answers()?;
    folder.close()?;
    answers()
}

fn a_persona_takes_the_place_of_an_earlier_one() -> Outcome {
    let recipe = Mock::builder().persona(&Persona::named("amd-app")?);
    let builds = |recipe| bare(recipe).map(|it| it.1.program("").options("-w").build().is_ok());
    assert!(!builds(recipe.clone())?);
    assert!(builds(recipe.persona(&Persona::named("mali")?))?);
    Ok(())
}
