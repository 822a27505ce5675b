//! Mapping, and what a guard bars while it lives.

use std::thread;

use cladding_core::{Queue, QueueFlags};

use super::prelude::*;
use super::sub_buffers::three_steps;
use crate::LEFT_MAPPED;

cases! {
    ALWAYS =>
        a_map_shows_what_earlier_commands_wrote,
        writes_through_a_map_reach_the_buffer,
        an_overwriting_map_keeps_the_rest,
        a_sub_buffer_maps_from_its_start,
        readers_share_a_mapped_buffer,
        disjoint_ranges_are_mapped_for_writing_at_once,
        a_guard_bars_every_clone,
        another_queue_sees_what_a_guard_wrote,
        a_guard_outlives_its_buffer_and_queue,
        a_forgotten_guard_leaves_the_buffer_locked;
    given(&[Need::Overlaps]) => a_guard_bars_the_parent_and_overlapping_parts;
    ALWAYS.risking(Hazard::Process) =>
        a_map_waits_for_a_write_on_another_queue,
        a_map_waits_for_a_queue_that_was_dropped,
        a_writing_map_waits_for_a_reader;
    given(&[Need::Queues(QueueFlags::OUT_OF_ORDER)]).risking(Hazard::Process) =>
        a_map_waits_on_its_own_unordered_queue;
    given(&[Need::Compiler]) => a_guard_bars_kernels_as_their_signatures_say;
}

const BARRED: Code = Code::INVALID_OPERATION;

fn a_map_shows_what_earlier_commands_wrote(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32, 2, 3, 4])?;
    lab.queue().fill(buffer.range(2..), 7)?;
    same(&lab.queue().map(buffer.range(1..3))?[..], [2, 7])
}

fn writes_through_a_map_reach_the_buffer(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32, 2, 3, 4])?;
    let mut guard = lab.queue().map_mut(buffer.range(1..))?;
    guard[1] += 10;
    guard.unmap()?;
    same(lab.queue().read(&buffer)?, [1, 2, 13, 4])
}

fn an_overwriting_map_keeps_the_rest(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32, 2, 3, 4])?;
    lab.queue().map_overwrite(buffer.range(1..3))?.fill(7);
    same(lab.queue().read(&buffer)?, [1, 7, 7, 4])
}

fn a_sub_buffer_maps_from_its_start(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let mut expected = numbers(3 * step);
    let mut guard = lab.queue().map_mut(parent.slice(step..)?.range(2..4))?;
    same(&guard[..], &expected[step + 2..step + 4])?;
    (guard[1], expected[step + 3]) = (7, 7);
    drop(guard);
    same_items(&lab.queue().read(&parent)?, expected)
}

fn readers_share_a_mapped_buffer(lab: &Lab) -> Outcome {
    let (queue, buffer, copy) = (lab.queue(), lab.upload(&[1_u32, 2])?, lab.buffer(2)?);
    let (first, second) = (queue.map(&buffer)?, queue.map(buffer.range(1..))?);
    queue.copy(&buffer, &copy)?;
    same((queue.read(&buffer)?, queue.read(&copy)?), (first.to_vec(), vec![1, second[0]]))?;
    drop(first);
    refused(queue.fill(&buffer, 0), BARRED)?;
    refused(queue.map_mut(&buffer), BARRED)?;
    drop(second);
    Ok(queue.fill(&buffer, 0)?)
}

fn disjoint_ranges_are_mapped_for_writing_at_once(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.upload(&[1_u32, 2, 3, 4])?);
    let (mut low, mut high) =
        (queue.map_mut(buffer.range(..2))?, queue.map_mut(buffer.range(2..))?);
    refused(queue.map_mut(buffer.range(1..3)), BARRED)?;
    low.swap_with_slice(&mut high);
    drop((low, high));
    same(queue.read(&buffer)?, [3, 4, 1, 2])
}

fn a_guard_bars_every_clone(lab: &Lab) -> Outcome {
    let (other, buffer) = (lab.other_queue()?, lab.upload(&[1_u32, 2])?);
    let guard = lab.queue().map_mut(buffer.range(..1))?;
    refused(other.read(&buffer.clone()), BARRED)?;
    refused(other.fill(buffer.cast::<u8>()?.range(4..), 0), BARRED)?;
    refused(other.map(&buffer), BARRED)?;
    drop(guard);
    same(other.read(&buffer)?, [1, 2])
}

fn a_guard_bars_the_parent_and_overlapping_parts(lab: &Lab) -> Outcome {
    let (queue, (parent, step)) = (lab.queue(), three_steps(lab)?);
    let (middle, overlapping) = (parent.slice(step..2 * step)?, parent.slice(..=step)?);
    let guard = queue.map_mut(&middle)?;
    refused(queue.read(&parent), BARRED)?;
    refused(queue.fill(&overlapping, 0), BARRED)?;
    refused(queue.map(&overlapping), BARRED)?;
    queue.fill(&parent.slice(2 * step..)?, 7)?;
    drop(guard);
    let guard = queue.map(&parent)?;
    refused(queue.fill(&middle, 0), BARRED)?;
    same(guard[2 * step], 7)
}

fn another_queue_sees_what_a_guard_wrote(lab: &Lab) -> Outcome {
    let (other, buffer) = (lab.other_queue()?, lab.upload(&[0_u32; 1000])?);
    lab.queue().map_mut(&buffer)?.fill(7);
    same_items(&other.read(&buffer)?, [7; 1000])
}

fn a_guard_outlives_its_buffer_and_queue(lab: &Lab) -> Outcome {
    let guard = lab.other_queue()?.map(&lab.upload(&numbers(100))?)?;
    same_items(&guard, numbers(100))
}

fn a_forgotten_guard_leaves_the_buffer_locked(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let (queue, buffer) = (context.queue(), context.upload(&[1_u32])?.labelled(LEFT_MAPPED));
    std::mem::forget(queue.map_mut(&buffer)?);
    refused(queue.read(&buffer), BARRED)?;
    refused(queue.map(&buffer), BARRED).map(drop)
}

/// Runs `enqueue` on a queue whose commands are held back until `map` has been blocked a moment.
fn held_back<T>(
    lab: &Lab,
    queue: Queue,
    enqueue: impl FnOnce(Queue) -> Outcome<T>,
    map: impl FnOnce(T) -> Outcome,
) -> Outcome {
    let gate = lab.user_event()?;
    let held = queue.after([gate.event()]);
    drop(queue);
    let enqueued = enqueue(held)?;
    let opener = thread::spawn(|| {
        thread::sleep(A_MOMENT);
        gate.complete()
    });
    let mapped = map(enqueued);
    opener.join().map_err(|_| Stop::failed("setting a user event panicked"))??;
    mapped
}

fn a_map_waits_for_a_write_on_another_queue(lab: &Lab) -> Outcome {
    let ((parent, step), other) = (three_steps(lab)?, lab.other_queue()?);
    let part = parent.slice(step..)?;
    let fill = |held: Queue| Ok(held.fill(&part, 7)?);
    held_back(lab, other.clone(), fill, |()| same(lab.queue().map(&parent)?[step], 7))
}

fn a_map_waits_for_a_queue_that_was_dropped(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32])?;
    let fill = |held: Queue| Ok(held.fill(&buffer, 7)?);
    held_back(lab, lab.other_queue()?, fill, |()| same(lab.queue().map(&buffer)?[0], 7))
}

fn a_writing_map_waits_for_a_reader(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32])?;
    let read = |held: Queue| Ok(held.read_async(&buffer)?);
    held_back(lab, lab.other_queue()?, read, |read| {
        lab.queue().map_mut(&buffer)?[0] = 7;
        same(read.wait()?, [1])
    })
}

fn a_map_waits_on_its_own_unordered_queue(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.new_queue(QueueFlags::OUT_OF_ORDER)?, lab.upload(&[1_u32])?);
    let fill = |held: Queue| Ok(held.fill(&buffer, 7)?);
    held_back(lab, queue.clone(), fill, |()| same(queue.map(&buffer)?[0], 7))
}

fn a_guard_bars_kernels_as_their_signatures_say(lab: &Lab) -> Outcome {
    let (queue, add) = (lab.queue(), lab.kernel("add")?);
    let (mapped, free) = (lab.upload(&[1_u32, 2, 3, 4])?, lab.zeros::<u32>(4)?);
    let _guard = queue.map(&mapped)?;
    refused(queue.run(&add, 4, (&mapped, &free, &free)), BARRED)?;
    queue.run(&add, 4, (&free, &mapped, &mapped))?;
    same(queue.read(&free)?, [2, 4, 6, 8])
}
