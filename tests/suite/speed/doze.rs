//! A dozing wait ends as the driver's would, and polls seldom.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cladding::backend::{Backend, CommandKind, EventId, Layer, NdRange, QueueFlags, Status};
use cladding::layers::doze;
use cladding::mock::{Finding, Kind, Mock};
use cladding::{Buffer, Code, Context, Device, Queue, Result};
use libtest_mimic::Trial;

use super::{
    MOCK, PLACES, Seen, beneath, bump, bump_kernel, checked_cases, device_of, open,
    survives_each_failure,
};
use crate::support::{Outcome, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES => a_read_out_of_order_waits_for_no_other_command];
    let others = cases![MOCK =>
        every_kind_of_long_wait_sleeps_between_polls,
        work_that_ends_quickly_earns_waits_without_a_marker,
        reports_a_failed_command,
        hides_no_missing_flush_and_no_deadlock,
        survives_the_failure_of_any_call,
    ];
    checked.into_iter().chain(others).collect()
}

type Wait = fn(&Queue, &Buffer<u32>) -> Result<()>;

/// Each enqueues a fill, and waits for it in its own way.
const WAITS: [Wait; 4] = [
    |queue, buffer| queue.fill(buffer, 1).and_then(|()| queue.finish()),
    |queue, buffer| queue.with_event().fill(buffer, 1)?.wait(),
    |queue, buffer| queue.fill(buffer, 1).and_then(|()| queue.read(buffer).map(drop)),
    |queue, buffer| queue.fill(buffer, 1).and_then(|()| queue.write(buffer, &[2])),
];

/// Counts the polls that come once a wait has had time to stop spinning.
#[derive(Clone)]
struct LatePolls(Instant, Arc<AtomicUsize>);

impl Layer for LatePolls {
    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        self.1.fetch_add((Instant::now() > self.0).into(), Relaxed);
        next.status(event)
    }
}

fn every_kind_of_long_wait_sleeps_between_polls(_: &Subject) -> Outcome {
    for wait in WAITS {
        let (mock, period) = (Mock::new(), Duration::from_millis(100));
        let polls = LatePolls(Instant::now() + period, Arc::default());
        let (context, _) = open(&device_of(&mock)?, [doze(), beneath("polls", &polls)])?;
        let (buffer, hold) = (context.buffer::<u32>(1)?, mock.hold(CommandKind::Fill));
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| wait(context.queue(), &buffer));
            while polls.1.load(Relaxed) == 0 && !waiter.is_finished() {
                std::thread::sleep(period / 10);
            }
            std::thread::sleep(period);
            assert!(!waiter.is_finished());
            drop(hold);
            waiter.join().unwrap()
        })?;
        // Spinning would make some hundred thousand.
        assert!((1..5000).contains(&polls.1.load(Relaxed)), "{:?}", polls.1);
        drop((buffer, context));
        mock.finish()?;
    }
    Ok(())
}

fn work_that_ends_quickly_earns_waits_without_a_marker(_: &Subject) -> Outcome {
    let mock = Mock::builder().stub("bump", |_: &NdRange, _: &mut [u32], _: u32| ()).build();
    let (context, spy) = open(&device_of(&mock)?, [doze()])?;
    let (kernel, buffer) = (bump_kernel(&context)?, context.upload(&[0_u32])?);
    let needs_marker = |amount| {
        bump(context.queue(), &kernel, &buffer, amount)?;
        context.queue().finish().map(|()| spy.take(Seen::Marker) > 0)
    };
    assert!(needs_marker(1)?);
    // A busy machine may stretch any wait, and so break the streak.
    assert!((0..10_000).any(|_| !needs_marker(1).unwrap()));
    assert!(needs_marker(1_000_000)?, "a new value may mean a long run");
    assert!((0..10_000).any(|amount| !needs_marker(amount).unwrap()));
    context.queue().finish()?;
    assert_eq!(spy.take(Seen::Marker), 0, "the queue was empty");
    Ok(())
}

fn a_read_out_of_order_waits_for_no_other_command(device: &Device) -> Outcome {
    let (context, spy) = open(device, [doze()])?;
    let queue = context.new_queue(QueueFlags::OUT_OF_ORDER)?;
    let (read, other) = (context.buffer::<u32>(1)?, context.buffer::<u32>(1)?);
    queue.fill(&other, 1)?;
    let filled = queue.with_event().fill(&read, 2)?;
    assert_eq!(queue.after([&filled]).read(&read)?, [2]);
    assert_eq!(spy.take(Seen::Marker), 0);
    Ok(queue.finish()?)
}

fn reports_a_failed_command(_: &Subject) -> Outcome {
    let mock = Mock::new();
    let (context, _) = open(&device_of(&mock)?, [doze()])?;
    let hold = mock.hold(CommandKind::Fill);
    let filled = context.queue().with_event().fill(&context.buffer::<u32>(1)?, 1)?;
    hold.fail(Code::OUT_OF_RESOURCES)?;
    assert_eq!(filled.wait().unwrap_err().code(), Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    Ok(())
}

fn hides_no_missing_flush_and_no_deadlock(_: &Subject) -> Outcome {
    let finding_of = |program: &dyn Fn(&Context) -> Result<()>| -> Result<Option<Kind>> {
        let mock = Mock::builder().patience(Duration::from_millis(10)).build();
        let (context, _) = open(&device_of(&mock)?, [doze()])?;
        let error = program(&context).unwrap_err();
        drop(context);
        assert!(mock.finish().is_err());
        Ok(error.payload::<Finding>().map(|finding| finding.kind))
    };
    for wait in WAITS {
        let unflushed = |context: &Context| {
            let producer = context.new_queue(QueueFlags::empty())?;
            wait(&context.queue().after([&producer.marker()?]), &context.buffer(1)?)
        };
        assert_eq!(finding_of(&unflushed)?, Some(Kind::MissingFlush));
    }
    let unset = |context: &Context| {
        let gate = context.user_event()?;
        WAITS[0](&context.queue().after([gate.event()]), &context.buffer(1)?)
    };
    assert_eq!(finding_of(&unset)?, Some(Kind::Deadlock));
    Ok(())
}

fn survives_the_failure_of_any_call(_: &Subject) -> Outcome {
    survives_each_failure(
        || vec![doze()],
        |context| {
            let buffer = context.buffer(1)?;
            WAITS.iter().try_for_each(|wait| wait(context.queue(), &buffer))
        },
    )
}
