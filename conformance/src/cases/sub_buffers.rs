//! Sub-buffers, which share their parent's memory.

use cladding_core::{Buffer, MemoryFlags};

use super::prelude::*;

cases! {
    given(&[Need::Overlaps]).risking(Hazard::Process) =>
        a_copy_runs_between_siblings,
        a_part_of_a_part_adds_the_offsets,
        overlapping_parts_are_dropped_oldest_first;
    ALWAYS =>
        a_parent_and_its_part_see_each_others_writes,
        a_fill_stays_within_the_part,
        a_part_outlives_its_parent,
        a_part_inherits_and_narrows_flags,
        a_misaligned_part_is_refused;
    given(&[Need::Compiler]) => a_kernel_sees_only_the_part;
}

/// A buffer of three steps, and the step: the least offset at which a sub-buffer may start.
pub(super) fn three_steps(lab: &Lab) -> Outcome<(Buffer<u32>, usize)> {
    let step = lab.device_infos()[0].sub_buffer_align_bytes().max(64) / 4;
    Ok((lab.upload(&numbers(3 * step))?, step))
}

fn a_parent_and_its_part_see_each_others_writes(lab: &Lab) -> Outcome {
    let (queue, (parent, step)) = (lab.queue(), three_steps(lab)?);
    let part = parent.slice(step..step + 3)?;
    queue.write(part.range(..1), &[7])?;
    queue.write(parent.range(step + 2..step + 3), &[9])?;
    let expected = [7, numbers(step + 2)[step + 1], 9];
    same(queue.read(&part)?, expected)?;
    same(queue.read(parent.range(step..step + 3))?, expected)
}

fn a_fill_stays_within_the_part(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    lab.queue().fill(&parent.slice(step..step + 5)?, 7)?;
    let mut expected = numbers(3 * step);
    expected[step..step + 5].fill(7);
    same_items(&lab.queue().read(&parent)?, expected)
}

fn a_copy_runs_between_siblings(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let (from, to) = (parent.slice(step..)?, parent.slice(2 * step..)?);
    refused(lab.queue().copy(from.range(1..=step), &to), Code::MEM_COPY_OVERLAP)?;
    lab.queue().copy(from.range(1..4), to.range(2..5))?;
    let mut expected = numbers(3 * step);
    expected.copy_within(step + 1..step + 4, 2 * step + 2);
    same_items(&lab.queue().read(&parent)?, expected)
}

fn overlapping_parts_are_dropped_oldest_first(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let parts = [parent.slice(..)?, parent.slice(step..)?];
    for (part, value) in parts.iter().zip([7, 8]) {
        lab.queue().write(part.range(..1), &[value])?;
    }
    drop(parts);
    let all = lab.queue().read(&parent)?;
    same([all[0], all[step]], [7, 8])
}

fn a_part_of_a_part_adds_the_offsets(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let last = parent.slice(step..)?.slice(step..)?;
    same_items(&lab.queue().read(&last)?, numbers(3 * step).split_off(2 * step))
}

fn a_part_outlives_its_parent(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let part = parent.slice(2 * step..)?;
    drop(parent);
    let _same_size = lab.zeros::<u32>(3 * step)?;
    same_items(&lab.queue().read(&part)?, numbers(3 * step).split_off(2 * step))
}

fn a_part_inherits_and_narrows_flags(lab: &Lab) -> Outcome {
    let parent = lab.upload_with(&[1_u32, 2], MemoryFlags::READ_ONLY)?;
    refused(parent.slice_with(..1, MemoryFlags::READ_WRITE), Code::INVALID_VALUE)?;
    let part = parent.slice_with(..1, MemoryFlags::HOST_READ_ONLY)?;
    same(part.flags(), MemoryFlags::READ_ONLY | MemoryFlags::HOST_READ_ONLY)?;
    refused(lab.queue().write(&part, &[0]), Code::INVALID_OPERATION)?;
    same(lab.queue().read(&part)?, [1])
}

fn a_misaligned_part_is_refused(lab: &Lab) -> Outcome {
    let bytes = three_steps(lab)?.0.cast::<u8>()?;
    refused(bytes.slice(1..), Code::MISALIGNED_SUB_BUFFER_OFFSET).map(drop)
}

fn a_kernel_sees_only_the_part(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let part = parent.slice(step..step + 4)?;
    lab.queue().run(&lab.kernel("affine")?, 4, (&part, 0_u32, 7_u32))?;
    let mut expected = numbers(3 * step);
    expected[step..step + 4].fill(7);
    same_items(&lab.queue().read(&parent)?, expected)
}
