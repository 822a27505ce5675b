//! Non-blocking transfers, which own their host memory.

use std::sync::Arc;

use super::prelude::*;

cases! {
    ALWAYS =>
        a_write_hands_its_memory_back,
        a_read_is_awaited,
        pinned_memory_carries_both_ways,
        many_transfers_are_under_way_at_once,
        a_rectangle_is_transferred,
        one_element_is_read_a_thousand_times;
    ALWAYS.risking(Hazard::Process) =>
        a_read_waits_for_its_events,
        a_dropped_write_keeps_its_memory_until_it_has_run,
        a_dropped_read_harms_nothing;
}

fn a_write_hands_its_memory_back(lab: &Lab) -> Outcome {
    let (buffer, data) = (lab.buffer(100)?, numbers(100));
    let address = data.as_ptr();
    let returned = lab.queue().write_async(&buffer, data)?.wait()?;
    same(returned.as_ptr(), address)?;
    same_items(&lab.queue().read(&buffer)?, returned)
}

fn a_read_is_awaited(lab: &Lab) -> Outcome {
    let read = lab.queue().read_async(&lab.upload(&numbers(100))?)?;
    same_items(&lab.block_on(read)??, numbers(100))
}

fn pinned_memory_carries_both_ways(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.buffer(1000)?);
    let (mut from, to) = (lab.pinned::<u32>(1000)?, lab.pinned::<u32>(1000)?);
    same_items(&to, [0; 1000])?;
    from.copy_from_slice(&numbers(1000));
    let write = queue.write_async(&buffer, from)?;
    let read = queue.read_into_async(&buffer, to)?;
    same_items(&read.wait()?, write.wait()?.iter().copied())
}

fn many_transfers_are_under_way_at_once(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.buffer::<u32>(16)?);
    let mut reads = Vec::new();
    for round in 0..40 {
        queue.write_async(&buffer, vec![round; 16])?;
        reads.push((round, queue.read_async(&buffer)?));
    }
    reads.into_iter().rev().try_for_each(|(round, read)| same(read.wait()?, [round; 16]))
}

fn a_rectangle_is_transferred(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.zeros::<u32>(9)?);
    queue.write_async(buffer.rect([3, 3], [1, 1], [2, 2]), vec![1, 2, 3, 4])?;
    same(queue.read_async(buffer.rect([3, 3], [2, 0], [1, 3]))?.wait()?, [0, 2, 4])
}

/// Some drivers have lost a read whose event was released at once.
fn one_element_is_read_a_thousand_times(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[7_u32])?;
    for _ in 0..20 {
        let reads: Result<Vec<_>, _> = (0..50).map(|_| lab.queue().read_async(&buffer)).collect();
        reads?.into_iter().rev().try_for_each(|read| same(read.wait()?, [7]))?;
    }
    Ok(())
}

fn a_read_waits_for_its_events(lab: &Lab) -> Outcome {
    let (buffer, gate) = (lab.upload(&[1_u32])?, lab.user_event()?);
    let read = lab.queue().after([gate.event()]).read_async(&buffer)?;
    lab.other_queue()?.write(&lab.buffer(1)?, &[0_u32])?;
    require!(!read.event().status()?.has_ended(), "the read ran before its event");
    gate.complete()?;
    same(read.wait()?, [1])
}

fn a_dropped_write_keeps_its_memory_until_it_has_run(lab: &Lab) -> Outcome {
    let (buffer, gate) = (lab.buffer(1000)?, lab.user_event()?);
    let data: Arc<[u32]> = numbers(1000).into();
    drop(lab.queue().after([gate.event()]).write_async(&buffer, Arc::clone(&data))?);
    require!(Arc::strong_count(&data) == 2, "the memory was freed before the write ran");
    gate.complete()?;
    same_items(&lab.queue().read(&buffer)?, numbers(1000))
}

fn a_dropped_read_harms_nothing(lab: &Lab) -> Outcome {
    let (buffer, gate) = (lab.upload(&numbers(1000))?, lab.user_event()?);
    drop(lab.queue().after([gate.event()]).read_async(&buffer)?);
    // The allocator would give this the read's memory, had that been freed.
    let bystander = vec![0_u32; 1000];
    gate.complete()?;
    lab.queue().finish()?;
    same_items(std::hint::black_box(&bystander), [0; 1000])
}
