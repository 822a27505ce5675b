//! Contexts: how they keep apart, and how they end.

use cladding_core::{Context, Stage};

use super::callbacks::listen;
use super::prelude::*;
use crate::LEFT_MAPPED;

cases! {
    ALWAYS =>
        objects_of_another_context_are_refused,
        objects_keep_their_context_open,
        objects_of_a_closed_context_give_errors,
        pinned_memory_outlives_its_context;
    ALWAYS.risking(Hazard::Process) =>
        closing_runs_the_commands_and_their_callbacks,
        closing_fails_an_unset_user_event,
        a_guard_outlives_the_closing;
}

fn objects_of_another_context_are_refused(lab: &Lab) -> Outcome {
    let other = lab.open()?;
    let (own, foreign) = (lab.upload(&[1_u32])?, other.upload(&[2_u32])?);
    refused(lab.queue().copy(&foreign, &own), Code::INVALID_CONTEXT)?;
    refused(lab.queue().map(&foreign), Code::INVALID_CONTEXT)?;
    refused(lab.queue().after([&other.queue().marker()?]).marker(), Code::INVALID_CONTEXT)?;
    same((lab.queue().read(&own)?, other.queue().read(&foreign)?), (vec![1], vec![2]))
}

fn objects_keep_their_context_open(lab: &Lab) -> Outcome {
    let context = Context::new(lab.devices(), lab.stack().clone())?;
    let (queue, buffer) = (context.queue().clone(), context.upload(&[7_u32])?);
    drop(context);
    let read = queue.read_async(&buffer)?;
    drop((queue, buffer));
    same(read.wait()?, [7])
}

fn objects_of_a_closed_context_give_errors(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let (queue, buffer) = (context.queue().clone(), context.buffer::<u32>(1)?);
    let event = queue.with_event().fill(&buffer, 7)?;
    context.close()?;
    refused(queue.read(&buffer), Code::INVALID_CONTEXT)?;
    refused(event.wait(), Code::INVALID_CONTEXT).map(drop)
}

fn pinned_memory_outlives_its_context(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let mut pinned = context.pinned::<u32>(1000)?;
    pinned.fill(7);
    context.close()?;
    same_items(&pinned, [7; 1000])
}

fn closing_runs_the_commands_and_their_callbacks(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let event = context.queue().with_event().fill(&context.buffer(1000)?, 7_u32)?;
    let calls = listen(&event, Stage::Complete)?;
    context.close()?;
    Ok(lab.receive(&calls, "the callback")?.check()?)
}

fn closing_fails_an_unset_user_event(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let gate = context.user_event()?;
    let read = context.queue().after([gate.event()]).read_async(&context.upload(&[7_u32])?)?;
    context.close()?;
    refused(gate.complete(), Code::INVALID_CONTEXT)?;
    refused(read.wait(), Code::INVALID_CONTEXT).map(drop)
}

fn a_guard_outlives_the_closing(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let guard = context.queue().map(&context.upload(&numbers(1000))?.labelled(LEFT_MAPPED))?;
    context.close()?;
    same_items(&guard, numbers(1000))
}
