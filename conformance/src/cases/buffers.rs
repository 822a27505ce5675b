//! Buffers: creation, blocking transfers, copies, fills, flags and migration.

use cladding_core::{MemoryFlags, Migration, Pod};

use super::prelude::*;

cases! {
    ALWAYS =>
        an_upload_reads_back,
        an_upload_does_not_keep_the_slice,
        a_write_changes_only_its_range,
        a_write_is_done_with_its_slice_when_it_returns,
        odd_sizes_and_offsets_transfer,
        megabytes_transfer,
        a_copy_moves_a_range,
        a_copy_works_within_one_buffer,
        a_fill_takes_every_pattern_size,
        a_fill_of_one_element_changes_one,
        zeros_are_zero_where_a_buffer_was_before,
        empty_commands_change_nothing,
        host_access_flags_bar_only_the_host,
        host_allocated_memory_works_like_any,
        migration_keeps_the_contents,
        a_discarded_buffer_can_be_written_again,
        a_buffer_dropped_under_a_command_lasts_until_its_end,
        a_buffer_is_not_adopted_beside_its_owner;
    given(&[Need::Compiler]) => kernels_use_read_only_and_write_only_buffers;
}

fn an_upload_reads_back(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&numbers(1000))?;
    same((buffer.len(), buffer.size_bytes()), (1000, 4000))?;
    same_items(&lab.queue().read(&buffer)?, numbers(1000))?;
    same(lab.queue().read(buffer.range(10..13))?, &numbers(13)[10..])
}

fn an_upload_does_not_keep_the_slice(lab: &Lab) -> Outcome {
    let mut data = numbers(4096);
    let buffer = lab.upload(&data)?;
    data.fill(0);
    same_items(&lab.queue().read(&buffer)?, numbers(4096))
}

fn a_write_changes_only_its_range(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32; 6])?;
    lab.queue().write(buffer.range(2..5), &[7, 8, 9])?;
    same(lab.queue().read(&buffer)?, [1, 1, 7, 8, 9, 1])
}

fn a_write_is_done_with_its_slice_when_it_returns(lab: &Lab) -> Outcome {
    let (buffer, mut data) = (lab.buffer(1 << 14)?, numbers(1 << 14));
    lab.queue().write(&buffer, &data)?;
    data.fill(0);
    same_items(&lab.queue().read(&buffer)?, numbers(1 << 14))
}

fn odd_sizes_and_offsets_transfer(lab: &Lab) -> Outcome {
    let bytes: Vec<u8> = (1..=255).collect();
    for len in [1, 3, 67, 251] {
        let buffer = lab.upload(&vec![0_u8; len + 3])?;
        lab.queue().write(buffer.range(3..), &bytes[1..=len])?;
        let mut host = vec![0; len + 1];
        lab.queue().read_into(buffer.range(3..), &mut host[1..])?;
        same(&host[1..], &bytes[1..=len])?;
    }
    Ok(())
}

/// Drivers and layers take another path for large transfers, often in chunks.
fn megabytes_transfer(lab: &Lab) -> Outcome {
    let data = numbers(1021).repeat(1300);
    let buffer = lab.zeros(data.len() + 1)?;
    lab.queue().write(buffer.range(1..), &data)?;
    require!(lab.queue().read(buffer.range(1..))? == data, "5 MB came back changed");
    same(lab.queue().read(buffer.range(..1))?, [0])
}

fn a_copy_moves_a_range(lab: &Lab) -> Outcome {
    let (from, to) = (lab.upload(&[1_u16, 2, 3, 4, 5])?, lab.upload(&[0; 6])?);
    lab.queue().copy(from.range(1..4), to.range(2..5))?;
    same(lab.queue().read(&to)?, [0, 0, 2, 3, 4, 0])?;
    same(lab.queue().read(&from)?, [1, 2, 3, 4, 5])
}

fn a_copy_works_within_one_buffer(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.upload(&[1_u32, 2, 3, 4, 5])?);
    refused(queue.copy(buffer.range(..3), buffer.range(2..)), Code::MEM_COPY_OVERLAP)?;
    queue.copy(buffer.range(..2), buffer.range(2..4))?;
    same(queue.read(&buffer)?, [1, 2, 1, 2, 5])
}

fn a_fill_takes_every_pattern_size(lab: &Lab) -> Outcome {
    fn fill<const BYTES: usize>(lab: &Lab) -> Outcome
    where
        [u8; BYTES]: Pod,
    {
        let (blank, pattern) = ([0; BYTES], std::array::from_fn(|index| index as u8 + 1));
        let buffer = lab.upload(&[blank; 5])?;
        lab.queue().fill(buffer.range(1..4), pattern)?;
        same_items(&lab.queue().read(&buffer)?, [blank, pattern, pattern, pattern, blank])
    }
    let sizes = [
        fill::<1>,
        fill::<2>,
        fill::<4>,
        fill::<8>,
        fill::<16>,
        fill::<32>,
        fill::<64>,
        fill::<128>,
    ];
    sizes.iter().try_for_each(|fill| fill(lab))
}

fn a_fill_of_one_element_changes_one(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[0_u32; 3])?;
    lab.queue().fill(buffer.range(1..2), 9)?;
    same(lab.queue().read(&buffer)?, [0, 9, 0])
}

fn zeros_are_zero_where_a_buffer_was_before(lab: &Lab) -> Outcome {
    for len in [3, 4096] {
        let dirty = lab.buffer::<u8>(len)?;
        lab.queue().fill(&dirty, 0xFF)?;
        drop(dirty);
        same_items(&lab.queue().read(&lab.zeros::<u8>(len)?)?, vec![0; len])?;
    }
    Ok(())
}

fn empty_commands_change_nothing(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue().with_event(), lab.upload(&[1_u32, 2])?);
    queue.write(buffer.range(1..1), &[])?.wait()?;
    queue.fill(buffer.range(2..), 9)?.wait()?;
    queue.copy(buffer.range(..0), buffer.range(1..1))?.wait()?;
    same(queue.read(buffer.range(1..1))?.len(), 0)?;
    same(queue.read(&buffer)?, [1, 2])
}

fn host_access_flags_bar_only_the_host(lab: &Lab) -> Outcome {
    let queue = lab.queue();
    let inlet = lab.buffer_with::<u32>(4, MemoryFlags::HOST_WRITE_ONLY)?;
    let hidden = lab.buffer_with::<u32>(4, MemoryFlags::HOST_NO_ACCESS)?;
    let outlet = lab.buffer_with::<u32>(4, MemoryFlags::HOST_READ_ONLY)?;
    queue.write(&inlet, &[1, 2, 3, 4])?;
    queue.copy(&inlet, &hidden)?;
    queue.fill(hidden.range(3..), 9)?;
    queue.copy(&hidden, &outlet)?;
    refused(queue.read(&inlet), Code::INVALID_OPERATION)?;
    refused(queue.map(&hidden), Code::INVALID_OPERATION)?;
    refused(queue.write(&outlet, &[0; 4]), Code::INVALID_OPERATION)?;
    same(queue.read(&outlet)?, [1, 2, 3, 9])
}

fn host_allocated_memory_works_like_any(lab: &Lab) -> Outcome {
    let buffer = lab.upload_with(&[1_u32, 2, 3], MemoryFlags::ALLOC_HOST_PTR)?;
    lab.queue().fill(buffer.range(..1), 7)?;
    lab.queue().map_mut(&buffer)?[2] = 8;
    same(lab.queue().read(&buffer)?, [7, 2, 8])
}

fn migration_keeps_the_contents(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.upload(&[1_u32, 2, 3])?);
    queue.migrate(&buffer, Migration::empty())?;
    queue.fill(buffer.range(..1), 7)?;
    queue.with_event().migrate(&buffer, Migration::TO_HOST)?.wait()?;
    same(queue.read(&buffer)?, [7, 2, 3])
}

fn a_discarded_buffer_can_be_written_again(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32, 2])?;
    refused(lab.queue().migrate(buffer.range(..1), Migration::DISCARD), Code::INVALID_VALUE)?;
    lab.queue().migrate(&buffer, Migration::DISCARD)?;
    lab.queue().write(&buffer, &[3, 4])?;
    same(lab.queue().read(&buffer)?, [3, 4])
}

fn a_buffer_dropped_under_a_command_lasts_until_its_end(lab: &Lab) -> Outcome {
    let (queue, other, to) = (lab.queue(), lab.other_queue()?, lab.buffer::<u32>(4096)?);
    let from = lab.buffer(4096)?;
    queue.fill(&from, 7)?;
    queue.copy(&from, &to)?;
    drop(from);
    // This one would get the same memory, were that freed too early.
    other.write(&lab.buffer(4096)?, &[9_u32; 4096])?;
    same_items(&queue.read(&to)?, [7; 4096])
}

fn a_buffer_is_not_adopted_beside_its_owner(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32, 2])?;
    let Ok(raw) = buffer.as_raw() else {
        return Err(Stop::Skipped("it needs raw handles".into()));
    };
    // Two owners of one memory would let a command slip past a guard.
    // SAFETY: the handle is a live buffer of this context, and is not mapped.
    let adopted = unsafe { lab.adopt_buffer::<u32>(raw) };
    refused(adopted, Code::INVALID_MEM_OBJECT)?;
    same(lab.queue().read(&buffer)?, [1, 2])
}

fn kernels_use_read_only_and_write_only_buffers(lab: &Lab) -> Outcome {
    let terms = lab.upload_with(&[1_u32, 2, 3, 4], MemoryFlags::READ_ONLY)?;
    let sum = lab.buffer_with::<u32>(4, MemoryFlags::WRITE_ONLY)?;
    lab.queue().run(&lab.kernel("add")?, 4, (&sum, &terms, &terms))?;
    same(lab.queue().read(&sum)?, [2, 4, 6, 8])
}
