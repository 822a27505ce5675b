//! Callbacks and futures on commands that succeed.

use std::sync::mpsc::{Receiver, channel};
use std::thread;

use cladding_core::{Event, Stage, Status};

use super::prelude::*;

cases! {
    ALWAYS.risking(Hazard::Process) =>
        a_callback_comes_after_the_command,
        a_callback_comes_for_an_event_that_has_ended,
        every_callback_comes_although_the_event_is_dropped,
        a_callback_comes_for_a_user_event,
        a_callback_comes_for_each_stage,
        a_callback_asks_about_its_own_event,
        a_callback_enqueues_and_releases,
        a_callback_sets_a_user_event,
        a_panic_stops_in_its_callback,
        an_event_is_awaited_without_a_flush,
        each_stage_is_awaited,
        a_future_wakes_the_task_that_polled_it_last,
        a_dropped_future_leaves_the_command_running;
    ALWAYS.unspecified() => a_callback_comes_without_a_flush;
}

/// Gets the status with which the event calls back.
pub(super) fn listen(event: &Event, stage: Stage) -> Outcome<Receiver<Status>> {
    let (sender, receiver) = channel();
    event.on_stage(stage, move |status| _ = sender.send(status))?;
    Ok(receiver)
}

fn fill(lab: &Lab, after: Option<&Event>) -> Outcome<Event> {
    Ok(lab.queue().after(after).with_event().fill(&lab.buffer(16)?, 7_u32)?)
}

fn a_callback_comes_after_the_command(lab: &Lab) -> Outcome {
    let gate = lab.user_event()?;
    let event = fill(lab, Some(gate.event()))?;
    let calls = listen(&event, Stage::Complete)?;
    lab.queue().flush()?;
    require!(calls.recv_timeout(A_MOMENT).is_err(), "the callback came before the command");
    gate.complete()?;
    same(lab.receive(&calls, "the callback")?, Status::Complete)
}

fn a_callback_comes_for_an_event_that_has_ended(lab: &Lab) -> Outcome {
    let event = fill(lab, None)?;
    event.wait()?;
    same(lab.receive(&listen(&event, Stage::Complete)?, "the callback")?, Status::Complete)
}

fn every_callback_comes_although_the_event_is_dropped(lab: &Lab) -> Outcome {
    let gate = lab.user_event()?;
    let event = fill(lab, Some(gate.event()))?;
    let all = (0..3).map(|_| listen(&event, Stage::Complete)).collect::<Outcome<Vec<_>>>()?;
    drop(event);
    gate.complete()?;
    lab.queue().flush()?;
    all.iter().try_for_each(|calls| same(lab.receive(calls, "a callback")?, Status::Complete))
}

fn a_callback_comes_for_a_user_event(lab: &Lab) -> Outcome {
    let user = lab.user_event()?;
    let calls = listen(user.event(), Stage::Complete)?;
    user.complete()?;
    same(lab.receive(&calls, "the callback")?, Status::Complete)
}

const STAGES: [Stage; 3] = [Stage::Submitted, Stage::Running, Stage::Complete];

fn a_callback_comes_for_each_stage(lab: &Lab) -> Outcome {
    let gate = lab.user_event()?;
    let event = fill(lab, Some(gate.event()))?;
    let all = STAGES.map(|stage| listen(&event, stage));
    gate.complete()?;
    lab.queue().flush()?;
    for (stage, calls) in STAGES.into_iter().zip(all) {
        let status = lab.receive(&calls?, &format!("the callback for {stage:?}"))?;
        require!(status.has_reached(stage), "the callback for {stage:?} got {status:?}");
        status.check()?;
    }
    Ok(())
}

fn a_callback_asks_about_its_own_event(lab: &Lab) -> Outcome {
    let (gate, (sender, answers)) = (lab.user_event()?, channel());
    let event = fill(lab, Some(gate.event()))?;
    let own = event.clone();
    event.on_complete(move |_| _ = sender.send(own.status()))?;
    gate.complete()?;
    lab.queue().flush()?;
    same(lab.receive(&answers, "the callback's answer")??, Status::Complete)
}

fn a_callback_enqueues_and_releases(lab: &Lab) -> Outcome {
    let (gate, (sender, enqueued)) = (lab.user_event()?, channel());
    let (queue, from) = (lab.other_queue()?, lab.upload(&[7_u32])?);
    let _still_alive = queue.clone();
    fill(lab, Some(gate.event()))?.on_complete(move |_| {
        let read = queue.read_async(&from);
        drop(from);
        let flushed = queue.flush();
        drop(queue);
        _ = sender.send(flushed.and(read));
    })?;
    gate.complete()?;
    lab.queue().flush()?;
    same(lab.receive(&enqueued, "the callback's end")??.wait()?, [7])
}

fn a_callback_sets_a_user_event(lab: &Lab) -> Outcome {
    let (first, second, other) = (lab.user_event()?, lab.user_event()?, lab.other_queue()?);
    let last = other.after([second.event()]).marker()?;
    other.flush()?;
    fill(lab, Some(first.event()))?.on_complete(|_| _ = second.complete())?;
    first.complete()?;
    lab.queue().flush()?;
    same(lab.poll(&last)?, Status::Complete)
}

fn a_panic_stops_in_its_callback(lab: &Lab) -> Outcome {
    let (event, (sender, started)) = (fill(lab, None)?, channel());
    event.on_complete(move |_| {
        _ = sender.send(());
        // Unlike `panic!`, this prints nothing.
        std::panic::resume_unwind(Box::new(()));
    })?;
    event.wait()?;
    lab.receive(&started, "the callback")?;
    Ok(lab.block_on(fill(lab, None)?)??)
}

fn an_event_is_awaited_without_a_flush(lab: &Lab) -> Outcome {
    let event = fill(lab, None)?;
    lab.block_on(event.clone())??;
    same(event.status()?, Status::Complete)
}

fn each_stage_is_awaited(lab: &Lab) -> Outcome {
    for stage in STAGES {
        let event = fill(lab, None)?;
        lab.block_on(event.reached(stage))??;
        let status = event.status()?;
        require!(status.has_reached(stage), "the future for {stage:?} resolved at {status:?}");
    }
    Ok(())
}

fn a_future_wakes_the_task_that_polled_it_last(lab: &Lab) -> Outcome {
    let gate = lab.user_event()?;
    let mut event = fill(lab, Some(gate.event()))?;
    still_pending(&mut event, "a future resolved before its event")?;
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(A_MOMENT);
            gate.complete()
        });
        Ok(lab.block_on(event)??)
    })
}

fn a_dropped_future_leaves_the_command_running(lab: &Lab) -> Outcome {
    let (gate, buffer) = (lab.user_event()?, lab.buffer(1)?);
    let write = lab.queue().after([gate.event()]).write_async(&buffer, vec![7_u32])?;
    still_pending(write, "a write ended before its event")?;
    gate.complete()?;
    same(lab.queue().read(&buffer)?, [7])
}

fn a_callback_comes_without_a_flush(lab: &Lab) -> Outcome {
    let event = fill(lab, None)?;
    same(lab.receive(&listen(&event, Stage::Complete)?, "the callback")?, Status::Complete)
}
