//! Callbacks that are made by polling come once, tell the truth, and stay away from the driver.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use cladding::backend::{CommandKind, Operation, Stage, Status};
use cladding::layers::{auto_flush, complete_callbacks_by_polling};
use cladding::mock::{Kind, Mock};
use cladding::{Code, Context, Device, Event, Result};
use libtest_mimic::Trial;

use super::{MOCK, PLACES, checked_cases, device_of, open};
use crate::support::{Outcome, Subject, cases};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES =>
        every_future_and_callback_is_served,
        closing_loses_no_callback,
        a_callback_that_owns_the_last_object_is_no_leak,
    ];
    let others = cases![MOCK =>
        a_running_command_is_not_given_to_the_driver,
        a_failure_is_passed_on,
        hides_no_missing_flush,
        hides_no_wait_for_a_user_event_that_nobody_sets,
    ];
    checked.into_iter().chain(others).collect()
}

fn polling(device: &Device) -> Result<Context> {
    Ok(open(device, [auto_flush(), complete_callbacks_by_polling()])?.0)
}

fn listen(event: &Event, stage: Stage) -> Result<Receiver<Status>> {
    let (sender, receiver) = channel();
    event.on_stage(stage, move |status| _ = sender.send(status)).map(|()| receiver)
}

fn fill(context: &Context) -> Result<Event> {
    context.queue().with_event().fill(&context.buffer::<u32>(4)?, 1)
}

fn every_future_and_callback_is_served(device: &Device) -> Outcome {
    let context = polling(device)?;
    let stages = [Stage::Submitted, Stage::Running, Stage::Complete].into_iter().cycle().take(90);
    let heard = stages.map(|stage| Ok((stage, listen(&fill(&context)?, stage)?)));
    for (stage, receiver) in heard.collect::<Result<Vec<_>>>()? {
        assert!(receiver.recv_timeout(PATIENCE)?.has_reached(stage));
        pollster::block_on(fill(&context)?)?;
    }
    Ok(())
}

fn closing_loses_no_callback(device: &Device) -> Outcome {
    let context = polling(device)?;
    let heard: Result<Vec<_>> =
        (0..20).map(|_| listen(&fill(&context)?, Stage::Complete)).collect();
    drop(context);
    for receiver in heard? {
        assert_eq!(receiver.recv_timeout(PATIENCE)?, Status::Complete);
    }
    Ok(())
}

fn a_callback_that_owns_the_last_object_is_no_leak(device: &Device) -> Outcome {
    let (context, (sender, called)) = (polling(device)?, channel());
    let buffer = context.buffer::<u32>(4)?;
    fill(&context)?.on_complete(move |_| {
        _ = sender.send(());
        std::thread::sleep(Duration::from_millis(20));
        drop(buffer);
    })?;
    Ok(called.recv_timeout(PATIENCE)?)
}

fn a_running_command_is_not_given_to_the_driver(_: &Subject) -> Outcome {
    let mock = Mock::new();
    let (context, hold) = (polling(&device_of(&mock)?)?, mock.hold(CommandKind::Fill));
    let heard = listen(&fill(&context)?, Stage::Complete)?;
    assert!(heard.recv_timeout(Duration::from_millis(1100)).is_err());
    drop(hold);
    assert_eq!(heard.recv_timeout(PATIENCE)?, Status::Complete);
    assert_eq!(mock.count(Operation::OnStage), 0);
    Ok(())
}

fn a_failure_is_passed_on(_: &Subject) -> Outcome {
    let context = polling(&device_of(&Mock::new())?)?;
    let gate = context.user_event()?;
    let behind = context.queue().after([gate.event()]).marker()?;
    let heard = [listen(gate.event(), Stage::Complete)?, listen(&behind, Stage::Running)?];
    gate.fail(Code::OUT_OF_RESOURCES)?;
    for receiver in heard {
        assert!(matches!(receiver.recv_timeout(PATIENCE)?, Status::Failed(_)));
    }
    Ok(())
}

fn hides_no_missing_flush(_: &Subject) -> Outcome {
    let mock = Mock::builder().patience(Duration::from_millis(200)).build();
    let (context, _) = open(&device_of(&mock)?, [complete_callbacks_by_polling()])?;
    listen(&fill(&context)?, Stage::Complete)?.recv_timeout(PATIENCE)?;
    assert!(mock.findings().iter().any(|finding| finding.kind == Kind::MissingFlush));
    Ok(())
}

fn hides_no_wait_for_a_user_event_that_nobody_sets(_: &Subject) -> Outcome {
    let mock = Mock::builder().patience(Duration::from_millis(20)).build();
    let context = polling(&device_of(&mock)?)?;
    let gate = context.user_event()?;
    let behind = context.queue().after([gate.event()]).marker()?;
    let status = listen(&behind, Stage::Complete)?.recv_timeout(PATIENCE)?;
    assert!(matches!(status, Status::Failed(_)));
    assert!(mock.findings().iter().any(|finding| finding.kind == Kind::Deadlock));
    Ok(())
}
