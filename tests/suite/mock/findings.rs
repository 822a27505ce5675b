//! How findings reach the program, and that races are found exactly.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::mpsc;

use cladding::backend::{
    Command, MapAccess, MapRequest, Pitch, Region, Source, Submission, Target, Unmanaged,
};
use cladding::mock::{AfterFailure, Allowance, Finding, Kind, Mock};
use cladding::{Code, Event, QueueFlags};
use libtest_mimic::Trial;
use proptest::prelude::*;

use super::bare;
use crate::support::{Outcome, plain, property};
use crate::testing::kernel;

pub(super) fn trials() -> Vec<Trial> {
    plain![
        a_race_fails_the_call_that_it_spoils_and_names_both_commands,
        a_sink_hears_findings_that_fail_no_call,
        a_kernel_may_be_allowed_one_kind_of_fault,
        launches_from_one_line_race_though_the_arguments_of_one_overlap,
        an_allowed_race_hides_none_of_another_kernel_from_the_same_line,
        an_unmap_that_overtakes_its_map_is_a_race,
        a_poisoned_context_still_lets_a_mapping_end,
        padding_is_not_blamed_on_read_back,
        host_memory_that_a_read_will_fill_may_feed_a_write,
        a_race_is_found_exactly_when_a_plain_model_has_one,
    ]
}

fn a_race_fails_the_call_that_it_spoils_and_names_both_commands() -> Outcome {
    let (mock, gpu) = bare(Mock::builder())?;
    let numbers = gpu.upload(&[0_i32; 8])?.labelled("x");
    let (other, line) = (gpu.new_queue(QueueFlags::empty())?, line!() + 1);
    other.fill(numbers.range(2..5), 1)?;
    let error = gpu.queue().read(numbers.range(3..)).unwrap_err();
    let finding: &Finding = error.payload().ok_or("no finding")?;
    assert_eq!((finding.kind, finding.bytes.clone()), (Kind::MissingWait, Some(12..20)));
    for (call, line) in finding.calls.iter().zip([line, line + 1]) {
        assert!(call.site.to_string().contains(&format!("findings.rs:{line}:")), "{finding}");
    }
    gpu.queue().finish()?;
    assert_eq!(mock.findings().len(), 1);
    Ok(())
}

fn a_sink_hears_findings_that_fail_no_call() -> Outcome {
    let (sender, heard) = mpsc::channel();
    let recipe = Mock::builder().on_finding(move |finding| _ = sender.send(finding.kind));
    let (mock, gpu) = bare(recipe.findings_fail_calls(false))?;
    for _ in 0..3 {
        gpu.queue().read(&gpu.buffer::<u8>(1)?)?;
    }
    assert_eq!(Vec::from_iter(heard.try_iter()), [Kind::UnwrittenRead]);
    assert_eq!(mock.findings()[0].count, 3);
    Ok(())
}

fn a_kernel_may_be_allowed_one_kind_of_fault() -> Outcome {
    for (allowed, found) in [("count", vec![]), ("add", vec![Kind::OutOfBounds])] {
        let allowance = Allowance::new(Kind::OutOfBounds).in_kernel(allowed);
        let (mock, gpu) = bare(Mock::builder().allow(allowance))?;
        // SAFETY: this runs only on the mock, which checks every access.
        unsafe { gpu.queue().launch(&kernel(&gpu, "count")?, 2, (&gpu.buffer::<i32>(1)?,)) }?;
        drop(gpu);
        assert_eq!(mock.finish().err().unwrap_or_default().kinds(), found);
    }
    Ok(())
}

fn launches_from_one_line_race_though_the_arguments_of_one_overlap() -> Outcome {
    const SOURCE: &str = "kernel void mark(global int *a, global int *b) { a[0] = b[1] = 1; }";
    let (mock, gpu) = bare(Mock::builder())?;
    let (mark, both) = (gpu.build(SOURCE)?.only_kernel()?, gpu.buffer::<i32>(2)?);
    for first in [gpu.buffer::<i32>(1)?, both.slice(..1)?] {
        // SAFETY: each buffer has the element that is written.
        unsafe { gpu.new_queue(QueueFlags::empty())?.launch(&mark, 1, (&first, &both)) }?;
    }
    gpu.close()?;
    assert_eq!(mock.findings().kinds(), [Kind::MissingWait]);
    Ok(())
}

fn an_allowed_race_hides_none_of_another_kernel_from_the_same_line() -> Outcome {
    const SOURCE: &str = "
        kernel void benign(global int *out, global int *x) { *out = *x; }
        kernel void harmful(global int *out, global int *x) { *out = *x; }";
    let allowance = Allowance::new(Kind::MissingWait).in_kernel("benign");
    let (mock, gpu) = bare(Mock::builder().allow(allowance))?;
    let (program, x) = (gpu.build(SOURCE)?, gpu.upload(&[0])?);
    for name in ["benign", "harmful"] {
        let (queue, out) = (gpu.new_queue(QueueFlags::empty())?, gpu.buffer::<i32>(1)?);
        // SAFETY: each buffer has an element.
        unsafe { queue.launch(&program.kernel(name)?, 1, (&out, &x)) }?;
    }
    gpu.new_queue(QueueFlags::empty())?.fill(&x, 1)?;
    gpu.close()?;
    let findings = mock.findings();
    assert_eq!(findings.kinds(), [Kind::MissingWait]);
    assert_eq!(findings[0].calls[0].kernel.as_deref(), Some("harmful"));
    Ok(())
}

fn an_unmap_that_overtakes_its_map_is_a_race() -> Outcome {
    let (_, gpu) = bare(Mock::builder())?;
    let (bytes, other) = (gpu.upload(&[0_u8; 4])?, gpu.new_queue(QueueFlags::empty())?);
    let (region, mut mapped) = (Region::span(bytes.id(), 0, 4), None);
    let request = MapRequest { region, access: MapAccess::Write, blocking: false };
    let map = Command::Map { request, mapping: &mut mapped };
    gpu.backend().enqueue(Submission::new(other.id(), map))?;
    gpu.backend().enqueue(Submission::new(gpu.queue().id(), Command::Unmap(&mut mapped)))?;
    let error = gpu.queue().finish().unwrap_err();
    assert_eq!(error.payload().map(|it: &Finding| it.kind), Some(Kind::MissingWait));
    Ok(())
}

fn a_poisoned_context_still_lets_a_mapping_end() -> Outcome {
    let (mock, gpu) = bare(Mock::builder().after_failure(AfterFailure::Poisoned))?;
    let (mapped, gate) = (gpu.queue().map(&gpu.upload(&[1])?)?, gpu.user_event()?);
    let doomed = gpu.queue().after([gate.event()]).marker()?;
    gate.fail(Code(-1))?;
    assert!(doomed.wait().is_err());
    drop((mapped, doomed, gpu));
    Ok(mock.finish()?)
}

fn padding_is_not_blamed_on_read_back() -> Outcome {
    let (_, gpu) = bare(Mock::builder())?;
    let out = gpu.buffer::<[i32; 2]>(3)?;
    // SAFETY: a `Padded` has the size of two ints.
    unsafe { gpu.queue().launch(&kernel(&gpu, "pad")?, 2, (&out,)) }?;
    gpu.queue().read(out.range(..2))?;
    let error = gpu.queue().read(&out).unwrap_err();
    assert!(error.cause().contains("reads element 2 of"), "{error}");
    Ok(())
}

fn host_memory_that_a_read_will_fill_may_feed_a_write() -> Outcome {
    let (_, gpu) = bare(Mock::builder())?;
    let (first, second, mut relay) = (gpu.upload(&[5_u8; 4])?, gpu.buffer::<u8>(4)?, [0_u8; 4]);
    // SAFETY: the array outlives the blocking read below.
    let relay = unsafe { Unmanaged::new(NonNull::from(&mut relay[..])) };
    let (from, to) = (Region::span(first.id(), 0, 4), Region::span(second.id(), 0, 4));
    let pitch = Pitch::TIGHT;
    for command in [
        Command::Read { from, to: Target::Unmanaged(relay), pitch },
        Command::Write { from: Source::Unmanaged(relay), to, pitch },
    ] {
        gpu.backend().enqueue(Submission::new(gpu.queue().id(), command))?;
    }
    assert_eq!(gpu.queue().read(&second)?, [5; 4]);
    Ok(())
}

#[derive(Clone, Debug)]
enum Step {
    Use(Range<usize>, bool),
    Marker,
    Barrier,
    /// The host waits for the wait list, or else finishes the queue.
    Block,
}

/// Queues from this one on are out of order.
const FIRST_OUT_OF_ORDER: usize = 2;

/// Steps, each with its queue and the earlier steps that it names.
fn programs() -> impl Strategy<Value = Vec<(Step, usize, Vec<prop::sample::Index>)>> {
    let uses = (0..12_usize, 1..5_usize, any::<bool>());
    let step = prop_oneof![
        6 => uses.prop_map(|(start, len, writes)| Step::Use(start..start + len, writes)),
        1 => Just(Step::Marker),
        1 => Just(Step::Barrier),
        3 => Just(Step::Block),
    ];
    prop::collection::vec(
        (step, 0..4_usize, prop::collection::vec(any::<prop::sample::Index>(), 0..3)),
        1..14,
    )
}

/// A command in the model: `past` has a bit for each command that happens before it, and its own.
struct Modelled {
    step: Step,
    queue: usize,
    past: u32,
    event: Event,
}

fn a_race_is_found_exactly_when_a_plain_model_has_one() -> Outcome {
    property(600, (programs(), any::<u64>()), |(program, seed)| {
        let (mock, gpu) = bare(Mock::builder().schedule(seed).findings_fail_calls(false))?;
        let (shared, mut queues) = (gpu.upload(&[0_u8; 16])?, Vec::new());
        for index in 0..4 {
            let out_of_order = u64::from(index >= FIRST_OUT_OF_ORDER);
            queues.push(gpu.new_queue(QueueFlags::from_bits_retain(out_of_order))?.with_event());
        }
        let (mut commands, mut host, mut races) = (Vec::<Modelled>::new(), 0, false);
        for (step, queue, names) in program {
            let named = names.iter().filter(|_| !commands.is_empty());
            let named = Vec::from_iter(named.map(|name| name.get(&commands)));
            let gathers = named.is_empty() && !matches!(step, Step::Use(..));
            let follows = |it: &&Modelled| {
                let is_fence = queue < FIRST_OUT_OF_ORDER || matches!(it.step, Step::Barrier);
                it.queue == queue && (gathers || (is_fence && !matches!(step, Step::Block)))
            };
            let earlier = commands.iter().filter(follows).chain(named.iter().copied());
            let past = earlier.fold(host, |past, it| past | it.past);
            let events = named.iter().map(|it| &it.event);
            let to = queues[queue].after(events.clone());
            let event = match step.clone() {
                Step::Block => {
                    if gathers { to.finish() } else { Event::wait_all(events) }?;
                    host = past;
                    continue;
                }
                Step::Use(range, true) => to.fill(shared.range(range), 1)?,
                Step::Use(range, false) => to.read_async(shared.range(range))?.event().clone(),
                Step::Marker => to.marker()?,
                Step::Barrier => to.barrier()?,
            };
            to.flush()?;
            races |= commands.iter().enumerate().any(|(bit, other)| {
                matches!((&step, &other.step), (Step::Use(a, x), Step::Use(b, y))
                    if past >> bit & 1 == 0 && (*x || *y) && a.start < b.end && b.start < a.end)
            });
            let past = past | 1 << commands.len();
            commands.push(Modelled { step, queue, past, event });
        }
        gpu.close()?;
        let kinds = mock.findings().kinds();
        prop_assert!(kinds.iter().all(|kind| *kind == Kind::MissingWait), "{kinds:?}");
        prop_assert_eq!(!kinds.is_empty(), races);
        Ok(())
    })
}
