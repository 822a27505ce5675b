//! The `time-limit` layer, with a user event that nobody sets standing in for a lost device.

use std::sync::mpsc;
use std::time::Duration;

use cladding::{Code, Context, Error, Result, Stack, layers};
use libtest_mimic::Trial;

use crate::support::{ALL, On, Outcome, Subject, cases};

pub(crate) fn trials() -> Vec<Trial> {
    cases![
        ALL => work_within_the_limit_is_unchanged;
        &[On::Pocl] => a_stalled_read_fails_and_so_does_later_work, a_stalled_future_fails,
            a_stalled_callback_fails_though_its_event_was_dropped;
    ]
}

fn limited(subject: &Subject, seconds: u64) -> Result<Context> {
    subject.startup().layer(layers::time_limit(Duration::from_secs(seconds))).open()
}

#[track_caller]
pub(crate) fn assert_lost(error: &Error) {
    let text = error.to_string();
    assert!(text.contains("CL_DEVICE_NOT_AVAILABLE"), "{text}");
}

fn work_within_the_limit_is_unchanged(subject: &Subject) -> Outcome {
    let gpu = limited(subject, 600)?;
    let (queue, buffer) = (gpu.queue(), gpu.upload(&[1_u8, 2, 3, 4])?);
    queue.write(buffer.range(2..), &[7, 8])?;
    queue.map_mut(&buffer)?[0] = 5;
    let mut column = [9; 3];
    queue.read_into(buffer.rect([2, 2], [0, 0], [1, 2]).host_pitch(2, 0), &mut column)?;
    assert_eq!(column, [5, 9, 7]);
    assert_eq!(
        pollster::block_on(async { queue.read_async(&buffer)?.await.map_err(Error::from) })?,
        [5, 2, 7, 8]
    );
    Ok(gpu.close()?)
}

fn a_stalled_read_fails_and_so_does_later_work(subject: &Subject) -> Outcome {
    let gpu = limited(subject, 2)?;
    let (buffer, gate) = (gpu.upload(&[1_u8])?, gpu.user_event()?);
    let mut host = [0];
    let error = gpu.queue().after([gate.event()]).read_into(&buffer, &mut host).unwrap_err();
    assert_eq!(error.code(), Code::DEVICE_NOT_AVAILABLE);
    assert!(error.cause().contains("time limit of 2s"), "{error}");
    // The abandoned read now runs, into memory of its own.
    gate.complete()?;
    assert_lost(&gpu.queue().finish().unwrap_err());
    assert_lost(&gpu.close().unwrap_err());
    assert_eq!(host, [0]);
    Ok(())
}

fn a_stalled_future_fails(subject: &Subject) -> Outcome {
    let gpu = limited(subject, 2)?;
    let gate = gpu.user_event()?;
    let marker = gpu.queue().after([gate.event()]).marker()?;
    assert_lost(&pollster::block_on(marker).unwrap_err());
    Ok(())
}

fn a_stalled_callback_fails_though_its_event_was_dropped(subject: &Subject) -> Outcome {
    let alone = Stack::new().with(layers::time_limit(Duration::from_secs(2)));
    let gpu = subject.startup().edit_stack(move |_| alone.clone()).open()?;
    let (gate, (sender, receiver)) = (gpu.user_event()?, mpsc::channel());
    let marker = gpu.queue().after([gate.event()]).marker()?;
    marker.on_complete(move |outcome| drop(sender.send(outcome)))?;
    drop(marker);
    let outcome = receiver.recv_timeout(Duration::from_secs(10));
    // Dropping the gate would fail it, which PoCL survives only under its layers.
    gate.complete()?;
    assert_lost(&outcome?.unwrap_err());
    Ok(())
}
