//! The times of commands.

use std::time::{Duration, Instant};

use cladding_core::{Profile, Queue, QueueFlags};

use super::prelude::*;

cases! {
    ALWAYS => only_profiling_queues_give_times;
    given(&[Need::Queues(QueueFlags::PROFILING)]) =>
        a_command_passes_its_stages_in_order,
        a_command_starts_after_the_one_before,
        times_are_nanoseconds;
}

fn timed_fill(lab: &Lab, queue: &Queue) -> Outcome<Profile> {
    let event = queue.with_event().fill(&lab.buffer(1 << 14)?, 7_u32)?;
    event.wait()?;
    Ok(event.profile()?)
}

fn only_profiling_queues_give_times(lab: &Lab) -> Outcome {
    let event = lab.queue().marker()?;
    event.wait()?;
    refused(event.profile(), Code::PROFILING_INFO_NOT_AVAILABLE).map(drop)
}

fn a_command_passes_its_stages_in_order(lab: &Lab) -> Outcome {
    let times = timed_fill(lab, &lab.new_queue(QueueFlags::PROFILING)?)?;
    let stages = [times.queued_ns, times.submitted_ns, times.started_ns, times.ended_ns];
    require!(stages.is_sorted(), "the times are out of order: {times:?}");
    Ok(())
}

fn a_command_starts_after_the_one_before(lab: &Lab) -> Outcome {
    let queue = lab.new_queue(QueueFlags::PROFILING)?;
    let (first, second) = (timed_fill(lab, &queue)?, timed_fill(lab, &queue)?);
    require!(first.ended_ns <= second.started_ns, "{second:?} does not follow {first:?}");
    Ok(())
}

/// The host's clock bounds the gap between two commands from both sides, however busy the machine.
fn times_are_nanoseconds(lab: &Lab) -> Outcome {
    let (queue, start) = (lab.new_queue(QueueFlags::PROFILING)?, Instant::now());
    let first = timed_fill(lab, &queue)?;
    let pause = 2 * A_MOMENT;
    std::thread::sleep(pause);
    let second = timed_fill(lab, &queue)?;
    let gap = Duration::from_nanos(second.started_ns.saturating_sub(first.ended_ns));
    require!(
        (pause / 2..start.elapsed() * 2).contains(&gap),
        "a pause of {pause:?} shows as {gap:?}"
    );
    Ok(())
}
