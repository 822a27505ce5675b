//! The order of commands: within a queue, in and out of order, and between queues.

use cladding_core::{Buffer, Event, Queue, QueueFlags, Status};

use super::prelude::*;

const UNORDERED: Need = Need::Queues(QueueFlags::OUT_OF_ORDER);
const ORDERING: Need = Need::Layer("ordering");

cases! {
    ALWAYS =>
        commands_run_in_order,
        an_idle_queue_flushes_and_finishes,
        finishing_ends_every_command,
        a_flushed_event_orders_another_queue,
        finishing_orders_another_queue,
        a_dropped_queue_still_runs_its_commands,
        threads_share_a_queue,
        threads_create_queues_at_once,
        properties_that_a_device_lacks_are_refused;
    ALWAYS.risking(Hazard::Process) => a_held_queue_does_not_hold_another;
    ALWAYS.unspecified() => an_unflushed_event_orders_another_queue;
    given(&[UNORDERED]) =>
        events_order_an_unordered_queue,
        barriers_order_an_unordered_queue,
        a_marker_follows_all_of_an_unordered_queue;
    given(&[ORDERING]) => conflicts_between_queues_are_ordered_unasked;
    given(&[ORDERING, UNORDERED]) => conflicts_in_an_unordered_queue_are_ordered_unasked;
}

/// Passes a value along a buffer with one copy per step, so that only the right order carries it.
fn relay(lab: &Lab, mut step: impl FnMut(&Buffer<u32>, usize) -> Outcome) -> Outcome<Buffer<u32>> {
    let buffer = lab.upload(&[7_u32, 0, 0, 0, 0, 0, 0, 0, 0])?;
    (0..8).try_for_each(|index| step(&buffer, index))?;
    Ok(buffer)
}

fn pass_on(queue: &Queue, buffer: &Buffer<u32>, index: usize) -> Outcome<Event> {
    Ok(queue.with_event().copy(buffer.range(index..=index), buffer.range(index + 1..=index + 1))?)
}

/// Relays over `queues` in turn, with each step waiting for the event of the one before.
fn relay_by_events(lab: &Lab, queues: &[Queue], flushes: bool) -> Outcome {
    let mut last = None;
    let buffer = relay(lab, |buffer, index| {
        let queue = &queues[index % queues.len()];
        last = Some(pass_on(&queue.after(&last), buffer, index)?);
        Ok(if flushes { queue.flush() } else { Ok(()) }?)
    })?;
    same(queues[0].after(&last).read(&buffer)?, [7; 9])
}

/// Relays over `queues` in turn, with only `between` to order the steps.
fn relay_with(
    lab: &Lab,
    queues: &[Queue],
    between: fn(&Queue) -> cladding_core::Result<()>,
) -> Outcome {
    let buffer = relay(lab, |buffer, index| {
        let queue = &queues[index % queues.len()];
        pass_on(queue, buffer, index)?;
        Ok(between(queue)?)
    })?;
    same(queues[0].read(&buffer)?, [7; 9])
}

fn two_queues(lab: &Lab) -> Outcome<[Queue; 2]> {
    Ok([lab.other_queue()?, lab.other_queue()?])
}

fn commands_run_in_order(lab: &Lab) -> Outcome {
    relay_with(lab, &[lab.other_queue()?], |_| Ok(()))
}

fn an_idle_queue_flushes_and_finishes(lab: &Lab) -> Outcome {
    let queue = lab.other_queue()?;
    queue.flush()?;
    queue.finish()?;
    same((queue.device(), queue.flags()), (lab.device(), QueueFlags::empty()))
}

fn finishing_ends_every_command(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue().with_event(), lab.buffer::<u32>(1000)?);
    let events = [queue.fill(&buffer, 1)?, queue.marker()?, queue.fill(&buffer, 2)?];
    queue.finish()?;
    events.iter().try_for_each(|event| same(event.status()?, Status::Complete))
}

fn a_flushed_event_orders_another_queue(lab: &Lab) -> Outcome {
    relay_by_events(lab, &two_queues(lab)?, true)
}

fn an_unflushed_event_orders_another_queue(lab: &Lab) -> Outcome {
    relay_by_events(lab, &two_queues(lab)?, false)
}

fn finishing_orders_another_queue(lab: &Lab) -> Outcome {
    relay_with(lab, &two_queues(lab)?, Queue::finish)
}

fn a_dropped_queue_still_runs_its_commands(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[0_u32; 1000])?;
    lab.other_queue()?.fill(&buffer, 7)?;
    same_items(&lab.queue().map(&buffer)?, [7; 1000])
}

fn fill_and_read(queue: &Queue, buffer: &Buffer<u32>, value: u32) -> Outcome {
    queue.fill(buffer, value)?;
    same_items(&queue.read(buffer)?, vec![value; buffer.len()])
}

fn threads_share_a_queue(lab: &Lab) -> Outcome {
    let context = &**lab;
    on_threads(|number| {
        let buffer = context.buffer(64)?;
        (0..10).try_for_each(|round| fill_and_read(context.queue(), &buffer, number * 100 + round))
    })
}

fn threads_create_queues_at_once(lab: &Lab) -> Outcome {
    let context = &**lab;
    on_threads(|number| {
        fill_and_read(&context.new_queue(QueueFlags::empty())?, &context.buffer(64)?, number)
    })
}

fn properties_that_a_device_lacks_are_refused(lab: &Lab) -> Outcome {
    for flags in [QueueFlags::OUT_OF_ORDER, QueueFlags::PROFILING] {
        let queue = lab.new_queue(flags);
        if lab.device_infos()[0].queue_on_host_properties.contains(flags) {
            same(queue?.flags(), flags)?;
        } else {
            refused(queue, Code::INVALID_QUEUE_PROPERTIES)?;
        }
    }
    Ok(())
}

fn a_held_queue_does_not_hold_another(lab: &Lab) -> Outcome {
    let ([held, free], gate) = (two_queues(lab)?, lab.user_event()?);
    let waiting = held.after([gate.event()]).marker()?;
    held.flush()?;
    fill_and_read(&free, &lab.buffer(4)?, 7)?;
    gate.complete()?;
    Ok(waiting.wait()?)
}

fn events_order_an_unordered_queue(lab: &Lab) -> Outcome {
    relay_by_events(lab, &[lab.new_queue(QueueFlags::OUT_OF_ORDER)?], false)
}

fn barriers_order_an_unordered_queue(lab: &Lab) -> Outcome {
    relay_with(lab, &[lab.new_queue(QueueFlags::OUT_OF_ORDER)?], Queue::barrier)
}

fn a_marker_follows_all_of_an_unordered_queue(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.new_queue(QueueFlags::OUT_OF_ORDER)?, lab.buffer::<u32>(8)?);
    (0..8).try_for_each(|index| queue.fill(buffer.range(index..=index), index as u32))?;
    same_items(&queue.after([&queue.marker()?]).read(&buffer)?, 0..8)
}

fn conflicts_between_queues_are_ordered_unasked(lab: &Lab) -> Outcome {
    relay_with(lab, &two_queues(lab)?, Queue::flush)
}

fn conflicts_in_an_unordered_queue_are_ordered_unasked(lab: &Lab) -> Outcome {
    relay_with(lab, &[lab.new_queue(QueueFlags::OUT_OF_ORDER)?], |_| Ok(()))
}
