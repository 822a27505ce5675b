//! When the mock's commands run, and that no correct way of waiting is blamed.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use cladding::backend::{
    Command, CommandKind, DeviceId, Driver, NewMemory, QueueInfo, Region, Site, Submission,
};
use cladding::mock::{Action, Kind, Mock, Schedule};
use cladding::{Context, QueueFlags, Stack, Status};
use libtest_mimic::Trial;

use super::bare;
use crate::support::{Outcome, plain};
use crate::testing::sealed;

pub(super) fn trials() -> Vec<Trial> {
    plain![
        unflushed_work_does_not_start,
        a_long_backlog_starts_by_itself_and_the_log_stays_bounded,
        a_queue_for_each_job_leaves_a_bounded_backlog,
        a_race_with_one_of_the_last_64_released_queues_is_found,
        a_late_callback_comes_before_a_call_of_another_context,
        another_thread_may_set_the_event_or_flush_the_queue_late,
        a_callback_may_open_the_gate_that_the_host_waits_behind,
        a_callback_may_need_a_lock_that_the_host_holds,
        a_busy_host_is_not_taken_to_wait_for_a_callback,
        a_callback_may_own_the_last_object,
        many_threads_share_a_context_without_a_finding,
    ]
}

fn unflushed_work_does_not_start() -> Outcome {
    let (_, gpu) = bare(Mock::builder())?;
    let marker = gpu.queue().marker()?;
    gpu.new_queue(QueueFlags::empty())?.marker()?.wait()?;
    for _ in 0..3 {
        assert_eq!(marker.status()?, Status::Queued);
    }
    gpu.queue().flush()?;
    assert_eq!(marker.status()?, Status::Complete);
    Ok(())
}

fn a_long_backlog_starts_by_itself_and_the_log_stays_bounded() -> Outcome {
    for flags in [QueueFlags::empty(), QueueFlags::OUT_OF_ORDER] {
        let (mock, gpu) = bare(Mock::builder())?;
        let (queue, bytes) = (gpu.new_queue(flags)?, gpu.buffer::<u8>(10_000)?);
        (0..10_000).try_for_each(|i| queue.fill(bytes.range(i..=i), 1))?;
        assert_eq!(mock.count(Action::Run(CommandKind::Fill)), 8192);
        assert_eq!(mock.log().len(), 4096);
        queue.finish()?;
        assert_eq!(queue.read(&bytes)?, [1; 10_000]);
    }
    Ok(())
}

fn a_queue_for_each_job_leaves_a_bounded_backlog() -> Outcome {
    let room_for_a_hundred = Mock::builder().amend_devices(|it| it.global_mem_bytes = 100);
    let (mock, gpu) = bare(room_for_a_hundred)?;
    for _ in 0..1000 {
        gpu.new_queue(QueueFlags::empty())?.fill(&gpu.buffer::<u8>(1)?, 1)?;
    }
    assert_eq!(mock.count(Action::Run(CommandKind::Fill)), 1000 - 64);
    Ok(())
}

fn a_race_with_one_of_the_last_64_released_queues_is_found() -> Outcome {
    // Beneath the typed API, which polls the queues that have used a buffer once there are many.
    let mock = Mock::new();
    let (backend, site) = (mock.open(&[DeviceId(0)])?, Site::here());
    let bytes = backend.create_memory(NewMemory::buffer(200))?;
    for byte in (0..200).chain([200 - 64]) {
        let queue = backend.create_queue(QueueInfo::default(), site)?;
        let fill = Command::Fill { to: Region::span(bytes, byte, 1), pattern: &[1] };
        backend.enqueue(Submission::new(queue, fill))?;
        backend.release(queue.into(), site)?;
    }
    backend.release(bytes.into(), site)?;
    assert_eq!(mock.finish().unwrap_err().kinds(), [Kind::MissingWait]);
    Ok(())
}

fn a_late_callback_comes_before_a_call_of_another_context() -> Outcome {
    let (mock, first) = bare(Mock::builder().schedule(Schedule::Choices(vec![1])))?;
    let second = Context::new(&mock.devices(), Stack::new())?;
    let (marker, (sender, called)) = (first.queue().marker()?, mpsc::channel());
    marker.wait()?;
    marker.on_complete(move |_| _ = sender.send(()))?;
    assert_eq!(mock.choices().map(|made| Schedule::replaying(&made)), "v1:1".parse().ok());
    second.queue().flush()?;
    Ok(called.try_recv()?)
}

fn another_thread_may_set_the_event_or_flush_the_queue_late() -> Outcome {
    let (_, gpu) = bare(Mock::builder())?;
    let (gate, producer) = (gpu.user_event()?, gpu.new_queue(QueueFlags::empty())?);
    let (sender, receiver) = mpsc::channel();
    let helper = thread::spawn(move || {
        _ = sender.send(producer.after([gate.event()]).marker()?);
        thread::sleep(Duration::from_millis(20));
        producer.flush()?;
        thread::sleep(Duration::from_millis(20));
        gate.complete()
    });
    gpu.queue().after([&receiver.recv()?]).marker()?.wait()?;
    Ok(helper.join().map_err(|_| "the helper panicked")??)
}

fn a_callback_may_open_the_gate_that_the_host_waits_behind() -> Outcome {
    sealed().every_order().try_run(|gpu| {
        let (gate, first) = (gpu.user_event()?, gpu.queue().marker()?);
        let second = gpu.queue().after([gate.event()]).marker()?;
        first.on_complete(move |_| _ = gate.complete())?;
        Ok(second.wait()?)
    })?;
    Ok(())
}

fn a_callback_may_need_a_lock_that_the_host_holds() -> Outcome {
    let (mock, gpu) = bare(Mock::builder())?;
    let count = Arc::new(Mutex::new(0));
    let guard = count.lock();
    for _ in 0..50 {
        let (marker, count) = (gpu.queue().marker()?, Arc::clone(&count));
        marker.on_complete(move |_| *count.lock().unwrap() += 1)?;
        marker.wait()?;
    }
    drop((guard, gpu));
    mock.finish()?;
    assert_eq!(*count.lock()?, 50);
    Ok(())
}

fn a_busy_host_is_not_taken_to_wait_for_a_callback() -> Outcome {
    let (mock, gpu) = bare(Mock::builder().patience(Duration::from_millis(10)))?;
    let (marker, (sender, receiver)) = (gpu.queue().marker()?, mpsc::channel());
    marker.on_complete(move |_| _ = sender.send(()))?;
    // The host is busy until well after the mock has lost its patience.
    receiver.recv()?;
    thread::sleep(Duration::from_millis(250));
    gpu.queue().finish()?;
    assert!(mock.findings().is_empty());
    Ok(())
}

fn a_callback_may_own_the_last_object() -> Outcome {
    sealed().try_run(|gpu| {
        let numbers = gpu.buffer::<i32>(4)?;
        let filled = gpu.queue().with_event().fill(&numbers, 1)?;
        Ok(filled.on_complete(move |_| drop(numbers))?)
    })?;
    Ok(())
}

fn many_threads_share_a_context_without_a_finding() -> Outcome {
    sealed().seeds(3).try_run(|gpu| {
        let shared = gpu.zeros::<i32>(8)?;
        let work = |own: usize| {
            let queue = gpu.new_queue(QueueFlags::empty())?;
            for round in 0..30 {
                let filled = queue.with_event().fill(shared.range(own..=own), round)?;
                if round % 2 == 0 {
                    pollster::block_on(filled)?;
                }
                assert_eq!(gpu.queue().read(&shared)?[own], round);
            }
            cladding::Result::<()>::Ok(())
        };
        thread::scope(|scope| {
            let workers = Vec::from_iter((0..8).map(|own| scope.spawn(move || work(own))));
            workers.into_iter().try_for_each(|worker| Ok(worker.join().unwrap()?))
        })
    })?;
    Ok(())
}
