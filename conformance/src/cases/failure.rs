//! What follows from a failed user event. That may spoil a context, so each case opens its own.

use cladding_core::{Context, Event, QueueFlags, Stage, Status, UserEvent};

use super::callbacks::listen;
use super::prelude::*;

cases! {
    ALWAYS.risking(Hazard::Process) =>
        a_failed_user_event_keeps_its_code,
        a_dropped_user_event_fails,
        a_failure_reaches_the_commands_that_wait,
        a_failure_reaches_another_queue,
        a_failed_write_changes_nothing_and_hands_its_memory_back,
        a_blocking_read_behind_a_failed_event_fails,
        a_callback_comes_for_a_failed_command,
        a_callback_comes_for_a_failed_user_event,
        a_callback_added_after_a_failure_gets_the_failure,
        a_future_resolves_when_its_command_fails;
    ALWAYS.unspecified() => a_command_behind_a_failed_event_fails;
}

const CAUSE: Code = Code::OUT_OF_RESOURCES;
const FAILED: Code = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// A user event, and a flushed command that waits for it.
fn held(context: &Context) -> Outcome<(UserEvent, Event)> {
    let gate = context.user_event()?;
    let queue = context.queue().after([gate.event()]);
    let event = queue.with_event().fill(&context.buffer(16)?, 7_u32)?;
    queue.flush()?;
    Ok((gate, event))
}

fn failed_event(context: &Context) -> Outcome<Event> {
    let user = context.user_event()?;
    let event = user.event().clone();
    user.fail(CAUSE)?;
    Ok(event)
}

#[track_caller]
fn is_failure(status: Status) -> Outcome {
    require!(matches!(status, Status::Failed(_)), "a failure was reported as {status:?}");
    Ok(())
}

fn a_failed_user_event_keeps_its_code(lab: &Lab) -> Outcome {
    let event = failed_event(&lab.open()?)?;
    same(event.status()?, Status::Failed(CAUSE))?;
    refused(event.wait(), FAILED).map(drop)
}

fn a_dropped_user_event_fails(lab: &Lab) -> Outcome {
    let (gate, event) = held(&lab.open()?)?;
    drop(gate);
    refused(event.wait(), FAILED).map(drop)
}

fn a_failure_reaches_the_commands_that_wait(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let (gate, first) = held(&context)?;
    let second = context.queue().after([&first]).marker()?;
    gate.fail(CAUSE)?;
    for event in [second, first] {
        refused(event.wait(), FAILED)?;
        is_failure(event.status()?)?;
    }
    Ok(())
}

fn a_failure_reaches_another_queue(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let (gate, first) = held(&context)?;
    let second = context.new_queue(QueueFlags::empty())?.after([&first]).marker()?;
    gate.fail(CAUSE)?;
    refused(second.wait(), FAILED).map(drop)
}

fn a_failed_write_changes_nothing_and_hands_its_memory_back(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let (gate, buffer) = (context.user_event()?, context.upload(&[1_u32])?);
    let other = context.new_queue(QueueFlags::empty())?;
    let write = other.after([gate.event()]).write_async(&buffer, vec![7])?;
    gate.fail(CAUSE)?;
    let failure = write.wait().err().ok_or_else(|| Stop::failed("the write succeeded"))?;
    same((failure.error.code(), failure.data), (FAILED, Some(vec![7])))?;
    // The specification lets a context refuse all work after a failure.
    context.queue().read(&buffer).map_or(Ok(()), |data| same(data, [1]))
}

fn a_blocking_read_behind_a_failed_event_fails(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let buffer = context.upload(&[1_u32])?;
    refused(context.queue().after([&failed_event(&context)?]).read(&buffer), FAILED).map(drop)
}

/// Whether the enqueue or the wait reports it is left to the backend.
fn a_command_behind_a_failed_event_fails(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let buffer = context.buffer(16)?;
    let queue = context.queue().after([&failed_event(&context)?]).with_event();
    refused(queue.fill(&buffer, 7_u32).and_then(|event| event.wait()), FAILED).map(drop)
}

fn a_callback_comes_for_a_failed_command(lab: &Lab) -> Outcome {
    let (gate, event) = held(&lab.open()?)?;
    let calls = listen(&event, Stage::Complete)?;
    gate.fail(CAUSE)?;
    is_failure(lab.receive(&calls, "the callback")?)
}

fn a_callback_comes_for_a_failed_user_event(lab: &Lab) -> Outcome {
    let user = lab.open()?.user_event()?;
    let event = user.event().clone();
    let calls = listen(&event, Stage::Complete)?;
    user.fail(CAUSE)?;
    same(lab.receive(&calls, "the callback")?, Status::Failed(CAUSE))
}

fn a_callback_added_after_a_failure_gets_the_failure(lab: &Lab) -> Outcome {
    let (gate, event) = held(&lab.open()?)?;
    gate.fail(CAUSE)?;
    refused(event.wait(), FAILED)?;
    is_failure(lab.receive(&listen(&event, Stage::Complete)?, "the callback")?)
}

fn a_future_resolves_when_its_command_fails(lab: &Lab) -> Outcome {
    let (gate, mut event) = held(&lab.open()?)?;
    still_pending(&mut event, "a future resolved before its event")?;
    // The event fails only once the task has gone to sleep, so it has to be woken.
    let mut gate = Some(gate);
    let outcome = lab.block_on(std::future::poll_fn(|task| {
        let poll = std::pin::Pin::new(&mut event).poll(task);
        gate.take().map_or(Ok(()), |gate| gate.fail(CAUSE))?;
        poll
    }))?;
    refused(outcome, FAILED).map(drop)
}
