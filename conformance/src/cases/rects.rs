//! Rectangular transfers.

use super::prelude::*;
use super::sub_buffers::three_steps;

cases! {
    ALWAYS =>
        a_rectangle_is_read,
        a_box_is_read,
        a_box_is_written,
        gaps_in_host_memory_are_left_alone,
        a_box_is_copied_between_two_layouts,
        interleaved_rows_are_copied_within_one_buffer,
        a_rectangle_of_a_sub_buffer_counts_from_its_start;
    ALWAYS.risking(Hazard::Process) =>
        a_rectangle_is_copied_between_sub_buffers,
        a_box_is_copied_between_siblings_of_two_layouts;
}

const GRID: [usize; 3] = [7, 5, 4];
const CELLS: usize = GRID[0] * GRID[1] * GRID[2];

/// The index in `grid` of each element of a box, row by row.
pub(super) fn indices(grid: [usize; 3], origin: [usize; 3], size: [usize; 3]) -> Vec<usize> {
    let axis = |axis: usize| origin[axis]..origin[axis] + size[axis];
    let rows = axis(2).flat_map(|z| axis(1).map(move |y| (z * grid[1] + y) * grid[0]));
    rows.flat_map(|row| axis(0).map(move |x| row + x)).collect()
}

fn a_rectangle_is_read(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&(0..20).collect::<Vec<u8>>())?;
    same(lab.queue().read(buffer.rect([5, 4], [1, 2], [3, 2]))?, [11, 12, 13, 16, 17, 18])
}

fn a_box_is_read(lab: &Lab) -> Outcome {
    let (data, origin, size) = (numbers(CELLS), [2, 1, 2], [5, 4, 2]);
    let read = lab.queue().read(lab.upload(&data)?.rect(GRID, origin, size))?;
    same_items(&read, indices(GRID, origin, size).iter().map(|&at| data[at]))
}

fn a_box_is_written(lab: &Lab) -> Outcome {
    let (buffer, origin, size) = (lab.zeros(CELLS)?, [1, 2, 1], [3, 2, 2]);
    lab.queue().write(buffer.rect(GRID, origin, size), &numbers(12))?;
    let mut expected = vec![0; CELLS];
    for (at, value) in indices(GRID, origin, size).into_iter().zip(numbers(12)) {
        expected[at] = value;
    }
    same_items(&lab.queue().read(&buffer)?, expected)
}

fn gaps_in_host_memory_are_left_alone(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.zeros::<u16>(8)?);
    let all = || buffer.rect([2, 2, 2], [0, 0, 0], [2, 2, 2]);
    queue.write(all().host_pitch(3, 0), &[1, 2, 0, 3, 4, 0, 5, 6, 0, 7, 8])?;
    same(queue.read(&buffer)?, [1, 2, 3, 4, 5, 6, 7, 8])?;
    let mut host = [9; 14];
    queue.read_into(all().host_pitch(3, 9), &mut host)?;
    same(host, [1, 2, 9, 3, 4, 9, 9, 9, 9, 5, 6, 9, 7, 8])
}

fn a_box_is_copied_between_two_layouts(lab: &Lab) -> Outcome {
    let (data, grid, size) = (numbers(CELLS), [4, 4, 3], [3, 2, 2]);
    let (from, to) = (lab.upload(&data)?, lab.zeros(48)?);
    lab.queue().copy(from.rect(GRID, [4, 3, 2], size), to.rect(grid, [1, 0, 1], size))?;
    let mut expected = vec![0; 48];
    for (from, to) in indices(GRID, [4, 3, 2], size).into_iter().zip(indices(grid, [1, 0, 1], size))
    {
        expected[to] = data[from];
    }
    same_items(&lab.queue().read(&to)?, expected)
}

fn interleaved_rows_are_copied_within_one_buffer(lab: &Lab) -> Outcome {
    let buffer = lab.upload(&[1_u32, 2, 0, 0, 3, 4, 0, 0])?;
    let columns = |first| buffer.rect([4, 2], [first, 0], [2, 2]);
    refused(lab.queue().copy(columns(0), columns(1)), Code::MEM_COPY_OVERLAP)?;
    lab.queue().copy(columns(0), columns(2))?;
    same(lab.queue().read(&buffer)?, [1, 2, 1, 2, 3, 4, 3, 4])
}

fn a_rectangle_of_a_sub_buffer_counts_from_its_start(lab: &Lab) -> Outcome {
    let (parent, step) = three_steps(lab)?;
    let (part, data) = (parent.slice(step..)?, numbers(3 * step));
    let column = |x| part.rect([4, 3], [x, 1], [1, 2]);
    same(lab.queue().read(column(1))?, [data[step + 5], data[step + 9]])?;
    lab.queue().write(column(2), &[7, 8])?;
    same(lab.queue().read(parent.range(step + 6..step + 7))?, [7])
}

fn a_rectangle_is_copied_between_sub_buffers(lab: &Lab) -> Outcome {
    let ((source, step), (target, _)) = (three_steps(lab)?, three_steps(lab)?);
    let (from, to) = (source.slice(step..)?, target.slice(2 * step..)?);
    lab.queue().copy(from.rect([3, 3], [1, 1], [2, 2]), to.rect([5, 2], [3, 0], [2, 2]))?;
    let mut expected = numbers(3 * step);
    expected.copy_within(step + 4..step + 6, 2 * step + 3);
    expected.copy_within(step + 7..step + 9, 2 * step + 8);
    same_items(&lab.queue().read(&target)?, expected)
}

/// One buffer may not be given two layouts, but two of its parts may.
fn a_box_is_copied_between_siblings_of_two_layouts(lab: &Lab) -> Outcome {
    let ((parent, step), size) = (three_steps(lab)?, [2, 2, 2]);
    let (from, to) = (parent.slice(step..2 * step)?, parent.slice(2 * step..)?);
    let (narrow, wide) = ([3, 2, 2], [4, 2, 2]);
    lab.queue().copy(from.rect(narrow, [1, 0, 0], size), to.rect(wide, [2, 0, 0], size))?;
    let mut expected = numbers(3 * step);
    for (from, to) in
        indices(narrow, [1, 0, 0], size).into_iter().zip(indices(wide, [2, 0, 0], size))
    {
        expected[2 * step + to] = expected[step + from];
    }
    same_items(&lab.queue().read(&parent)?, expected)
}
