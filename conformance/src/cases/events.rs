//! Events: status, waits, wait lists, markers, barriers and user events.

use std::thread;

use cladding_core::{Event, Queue, QueueFlags, Status};

use super::prelude::*;

cases! {
    ALWAYS =>
        a_command_is_complete_after_a_wait,
        a_blocking_read_is_complete_when_it_returns,
        a_flushed_command_completes_while_it_is_polled,
        one_wait_covers_several_queues,
        a_wait_list_may_be_long_and_repeat_itself,
        an_event_outlives_its_queue,
        a_user_event_is_submitted_until_it_is_set;
    ALWAYS.risking(Hazard::Process) =>
        a_user_event_holds_back_a_command_and_those_behind_it,
        a_command_waits_for_all_of_its_events,
        a_marker_waits_for_its_events,
        an_empty_command_waits_for_its_events,
        a_barrier_holds_back_later_commands,
        another_thread_ends_a_wait,
        objects_are_dropped_while_a_command_is_held_back;
    given(&[Need::Queues(QueueFlags::OUT_OF_ORDER)]).risking(Hazard::Process) =>
        a_barrier_holds_back_an_unordered_queue;
}

/// Fails if the event ends although its queue is flushed and given a moment.
#[track_caller]
fn stays_open(queue: &Queue, event: &Event) -> Outcome {
    queue.flush()?;
    thread::sleep(A_MOMENT);
    let status = event.status()?;
    require!(!status.has_ended(), "a command is {status:?} before what it waits for");
    Ok(())
}

fn a_command_is_complete_after_a_wait(lab: &Lab) -> Outcome {
    let event = lab.queue().with_event().fill(&lab.buffer(1000)?, 7_u32)?;
    event.wait()?;
    same(event.status()?, Status::Complete)?;
    Ok(event.wait()?)
}

fn a_blocking_read_is_complete_when_it_returns(lab: &Lab) -> Outcome {
    let event = lab.queue().with_event().read_into(&lab.upload(&[7_u32])?, &mut [0])?;
    same(event.status()?, Status::Complete)
}

fn a_flushed_command_completes_while_it_is_polled(lab: &Lab) -> Outcome {
    let event = lab.queue().with_event().fill(&lab.buffer(1000)?, 7_u32)?;
    lab.queue().flush()?;
    same(lab.poll(&event)?, Status::Complete)
}

fn one_wait_covers_several_queues(lab: &Lab) -> Outcome {
    let fill = || lab.other_queue()?.with_event().fill(&lab.buffer(1000)?, 7_u32);
    let events = [fill()?, fill()?, fill()?];
    Event::wait_all(&events)?;
    events.iter().try_for_each(|event| same(event.status()?, Status::Complete))
}

fn a_wait_list_may_be_long_and_repeat_itself(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.other_queue()?.with_event(), lab.buffer(100)?);
    let fill = |index| queue.fill(buffer.range(index..=index), index as u32);
    let events = (0..100).map(fill).collect::<Result<Vec<_>, _>>()?;
    queue.flush()?;
    same_items(&lab.queue().after(&events).after(&events[..3]).read(&buffer)?, 0..100)
}

fn an_event_outlives_its_queue(lab: &Lab) -> Outcome {
    let buffer = lab.buffer(4)?;
    let event = lab.other_queue()?.with_event().fill(&buffer, 7_u32)?;
    event.wait()?;
    same(lab.queue().after([&event]).read(&buffer)?, [7; 4])
}

fn a_user_event_is_submitted_until_it_is_set(lab: &Lab) -> Outcome {
    let user = lab.user_event()?;
    let event = user.event().clone();
    same(event.status()?, Status::Submitted)?;
    user.complete()?;
    same(event.status()?, Status::Complete)?;
    event.wait()?;
    Ok(lab.queue().after([&event]).marker()?.wait()?)
}

fn a_user_event_holds_back_a_command_and_those_behind_it(lab: &Lab) -> Outcome {
    let (queue, gate, buffer) = (lab.queue(), lab.user_event()?, lab.buffer::<u32>(2)?);
    let first = queue.after([gate.event()]).with_event().fill(&buffer, 1)?;
    let second = queue.with_event().fill(buffer.range(1..), 2)?;
    stays_open(queue, &first)?;
    stays_open(queue, &second)?;
    gate.complete()?;
    same(queue.read(&buffer)?, [1, 2])
}

fn a_command_waits_for_all_of_its_events(lab: &Lab) -> Outcome {
    let (first, second) = (lab.user_event()?, lab.user_event()?);
    let held = lab.queue().after([first.event(), second.event()]);
    let event = held.with_event().fill(&lab.buffer(1)?, 7_u32)?;
    second.complete()?;
    stays_open(&held, &event)?;
    first.complete()?;
    Ok(event.wait()?)
}

/// What `enqueue` returns on a queue that waits for a user event must end only after that.
fn is_held(
    lab: &Lab,
    queue: &Queue,
    enqueue: impl FnOnce(Queue) -> cladding_core::Result<Event>,
) -> Outcome {
    let gate = lab.user_event()?;
    let event = enqueue(queue.after([gate.event()]))?;
    stays_open(queue, &event)?;
    gate.complete()?;
    Ok(event.wait()?)
}

fn a_marker_waits_for_its_events(lab: &Lab) -> Outcome {
    is_held(lab, lab.queue(), |held| held.marker())
}

fn an_empty_command_waits_for_its_events(lab: &Lab) -> Outcome {
    let buffer = lab.buffer::<u32>(1)?;
    is_held(lab, lab.queue(), |held| held.with_event().fill(buffer.range(..0), 7))
}

fn barrier_holds(lab: &Lab, queue: &Queue) -> Outcome {
    is_held(lab, queue, |held| {
        held.barrier()?;
        queue.with_event().fill(&lab.buffer(1)?, 7_u32)
    })
}

fn a_barrier_holds_back_later_commands(lab: &Lab) -> Outcome {
    barrier_holds(lab, lab.queue())
}

fn a_barrier_holds_back_an_unordered_queue(lab: &Lab) -> Outcome {
    barrier_holds(lab, &lab.new_queue(QueueFlags::OUT_OF_ORDER)?)
}

fn another_thread_ends_a_wait(lab: &Lab) -> Outcome {
    let (gate, buffer) = (lab.user_event()?, lab.upload(&[7_u32])?);
    let held = lab.queue().after([gate.event()]);
    let reader = thread::spawn(move || held.read(&buffer));
    thread::sleep(A_MOMENT);
    require!(!reader.is_finished(), "a blocking read returned before its event");
    gate.complete()?;
    same(reader.join().map_err(|_| Stop::failed("the read panicked"))??, [7])
}

fn objects_are_dropped_while_a_command_is_held_back(lab: &Lab) -> Outcome {
    let (gate, to) = (lab.user_event()?, lab.buffer(100)?);
    let held = lab.other_queue()?.after([gate.event()]);
    held.copy(&lab.upload(&numbers(100))?, &to)?;
    drop(held);
    gate.complete()?;
    same_items(&lab.queue().map(&to)?, numbers(100))
}
