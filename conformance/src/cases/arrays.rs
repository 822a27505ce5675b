//! Shaped arrays, and the kernels made from expressions.

use std::fmt::Debug;

use cladding_core::{ARRAY_INDEXING, Array, Number, QueueFlags};

use super::prelude::*;

cases! {
    ALWAYS =>
        every_element_type_is_stored_and_restored,
        swapped_arrays_exchange_their_memory,
        equal_layouts_share_one_buffer,
        storing_as_f32_rounds,
        an_array_is_copied_to_another_context;
    given(&[Need::Builds]) =>
        a_constant_array_becomes_actual_and_constant_again,
        slices_share_their_parents_memory,
        a_kernel_finds_the_elements_of_a_slice,
        an_expression_broadcasts_its_operands,
        integer_expressions_are_defined_for_every_value;
    given(&[Need::Builds, Need::Doubles]) => an_expression_keeps_double_precision;
    given(&[Need::TwoDevices]) => an_array_migrates_between_devices_and_the_host;
}

fn every_element_type_is_stored_and_restored(lab: &Lab) -> Outcome {
    fn check<T: Number + PartialEq + Debug + TryFrom<u8, Error: std::error::Error>>(
        lab: &Lab,
    ) -> Outcome {
        let of = |values: &[u8]| {
            values.iter().map(|&value| T::try_from(value)).collect::<Result<Vec<_>, _>>()
        };
        let array = lab.array(&[2, 3], &of(&[1, 2, 3, 4, 5, 6])?)?;
        array.slice(0, 1..)?.fill(9.try_into()?)?;
        array.set(&[0, 1], array.get(&[0, 2])?)?;
        array.write(4, &of(&[7, 8])?)?;
        same(array.read(1..4)?, of(&[3, 3, 9])?)?;
        same(array.to_vec()?, of(&[1, 3, 3, 9, 7, 8])?)?;
        refused(array.get(&[2, 0]), Code::INVALID_VALUE)?;
        refused(array.write(5, &of(&[0, 0])?), Code::INVALID_VALUE)?;
        same(lab.array::<T>(&[3, 0], &[])?.to_vec()?, [])
    }
    let integers = [check::<i8>, check::<i16>, check::<i32>, check::<i64>];
    let others =
        [check::<u8>, check::<u16>, check::<u32>, check::<u64>, check::<f32>, check::<f64>];
    integers.iter().chain(&others).try_for_each(|check| check(lab))
}

fn swapped_arrays_exchange_their_memory(lab: &Lab) -> Outcome {
    let (mut a, mut b) = (lab.array(&[1], &[1])?, lab.array(&[2], &[2, 3])?);
    let tail = b.slice(0, 1..)?;
    std::mem::swap(&mut a, &mut b);
    a.fill(4)?;
    drop(a);
    same((b.to_vec()?, tail.to_vec()?), (vec![1], vec![4]))
}

fn equal_layouts_share_one_buffer(lab: &Lab) -> Outcome {
    let a = lab.array(&[2, 3], &[0_u8; 6])?.slice(1, 1..)?.layout_buffer()?;
    let b = lab.array(&[2, 3], &[0.0_f32; 6])?.slice(1, 1..)?.layout_buffer()?;
    same(a.id(), b.id())?;
    same(lab.queue().read(&a)?, [2, 1, 2, 2, 3, 1])
}

fn storing_as_f32_rounds(lab: &Lab) -> Outcome {
    same(lab.array_as_f32(&[2], &[0.1_f64, 16_777_217.0])?.to_vec()?, [0.1, 16_777_216.0])
}

fn an_array_is_copied_to_another_context(lab: &Lab) -> Outcome {
    let other = lab.open()?;
    let copy = lab.array(&[2], &[5_i16, 6])?.copy_to(&other)?;
    same(other.queue().read(copy.buffer())?, [5, 6])
}

fn a_constant_array_becomes_actual_and_constant_again(lab: &Lab) -> Outcome {
    let mut array = lab.constant_array(&[2, 2], 3_u32)?;
    same((array.buffer().len(), array.to_vec()?), (1, vec![3; 4]))?;
    refused(array.slice(0, 1..)?.fill(4), Code::INVALID_OPERATION)?;
    same((array.is_constant(), array.strides()), (true, &[0, 0][..]))?;
    array.make_actual()?;
    same((array.is_constant(), array.strides()), (false, &[2, 1][..]))?;
    array.set(&[1, 0], 4)?;
    refused(array.make_constant(), Code::INVALID_VALUE)?;
    same(array.to_vec()?, [3, 3, 4, 3])?;
    array.fill(5)?;
    array.make_constant()?;
    same((array.buffer().len(), array.get(&[1, 1])?), (1, 5))
}

fn slices_share_their_parents_memory(lab: &Lab) -> Outcome {
    let grid = lab.array(&[3, 4], &Vec::from_iter(0..12_u32))?;
    grid.slice_by(1, 1.., 2)?.fill(0)?;
    grid.permuted(&[1, 0])?.write(1, &[40, 80, 10])?;
    same(grid.to_vec()?, [0, 10, 2, 0, 40, 0, 6, 0, 80, 0, 10, 0])?;
    same(grid.slice(1, 2..3)?.read(1..)?, [6, 10])
}

fn a_kernel_finds_the_elements_of_a_slice(lab: &Lab) -> Outcome {
    let source = "kernel void number(global uint *data, global const ulong *layout) {
        data[array_position(layout, get_global_id(0))] = 1 + get_global_id(0);
    }";
    let kernel = lab.program(ARRAY_INDEXING).source(source).build()?.only_kernel()?;
    let grid = lab.array(&[2, 3], &[0_u32; 6])?;
    let part = grid.slice(1, 1..)?.permuted(&[1, 0])?;
    part.queue().run(&kernel, part.len(), (part.buffer(), part.layout_buffer()?))?;
    same(grid.to_vec()?, [0, 1, 3, 0, 2, 4])
}

fn an_expression_broadcasts_its_operands(lab: &Lab) -> Outcome {
    let row = lab.array(&[3], &[1.0_f32, 4.0, 9.0])?;
    let column = lab.array(&[2, 1], &[10.0, 20.0])?;
    // Names that mean something in OpenCL C are only names here.
    let operands = [("float", &row), ("out", &column), ("i", &lab.constant_array(&[], 0.5)?)];
    let result = Array::eval("out - -sqrt(float) * (i + 2.5e-1) / 3", &operands)?;
    same(result.shape(), [2, 3])?;
    near(&result.to_vec()?, &[10.25, 10.5, 10.75, 20.25, 20.5, 20.75], 1e-5)
}

fn integer_expressions_are_defined_for_every_value(lab: &Lab) -> Outcome {
    let a = lab.array(&[4], &[i32::MIN, 7, -7, i32::MAX])?;
    let b = lab.array(&[4], &[-1, 0, 2, 1])?;
    let result = Array::eval("a / b + a % b + b", &[("a", &a), ("b", &b)])?;
    same(result.to_vec()?, [i32::MAX, 0, -2, i32::MIN])
}

fn an_expression_keeps_double_precision(lab: &Lab) -> Outcome {
    let x = lab.array(&[1], &[1e15_f64])?;
    same(Array::eval("x + 0.25", &[("x", &x)])?.to_vec()?, [1e15 + 0.25])
}

fn an_array_migrates_between_devices_and_the_host(lab: &Lab) -> Outcome {
    let context = lab.open_pair()?;
    let second = &context.devices()[1];
    let mut array = context.array(&[2], &[1_u32, 2])?;
    array.slice(0, 1..)?.fill(3)?;
    array.migrate(&context.new_queue_on(second, QueueFlags::empty())?)?;
    same((array.queue().device(), array.to_vec()?), (second, vec![1, 3]))?;
    array.migrate_to_host()?;
    same(array.to_vec()?, [1, 3])
}
