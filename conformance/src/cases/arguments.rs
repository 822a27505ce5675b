//! What a kernel is given: scalars, vectors, structs, null, and lists built at run time.

use bytemuck::{Pod, Zeroable};
use cladding_core::vector::{Char2, Float3, Float16, Int4, Short3, Uchar3, Uchar8};
use cladding_core::{KernelArg, Null};

use super::prelude::*;

cases! {
    given(&[Need::Compiler]) =>
        scalars_of_every_width_arrive,
        vectors_of_every_width_arrive,
        three_wide_vectors_are_padded,
        structs_are_elements_and_values,
        a_null_pointer_arrives_also_after_a_buffer,
        one_buffer_serves_two_parameters,
        a_cast_buffer_serves_a_vector_parameter,
        a_cursor_sets_arguments_one_by_one,
        a_list_keeps_its_buffers_alive,
        wide_values_are_narrowed_on_request;
    given(&[Need::Compiler]).risking(Hazard::Process) => values_are_taken_at_the_launch;
    given(&[Need::Compiler, Need::Doubles]) => doubles_keep_their_precision;
}

fn scalars_of_every_width_arrive(lab: &Lab) -> Outcome {
    let out = lab.buffer::<i64>(9)?;
    let args = (
        &out,
        -3_i8,
        250_u8,
        -300_i16,
        65_000_u16,
        i32::MIN,
        u32::MAX,
        i64::MIN + 1,
        1_u64 << 40,
        1.0_f32,
    );
    lab.queue().run(&lab.kernel("scalars")?, (), args)?;
    let expected =
        [-3, 250, -300, 65_000, -1 << 31, (1 << 32) - 1, i64::MIN + 1, 1 << 40, 0x3F80_0000];
    same(lab.queue().read(&out)?, expected)
}

fn vectors_of_every_width_arrive(lab: &Lab) -> Outcome {
    let out = lab.buffer::<i32>(6)?;
    let args = (
        &out,
        Char2::new([1, -2]),
        Short3::new([1, 2, -3]),
        Int4::new([1, 2, 3, -4]),
        Uchar8::new([1, 2, 3, 4, 5, 6, 7, 8]),
        Float16::new(std::array::from_fn(|lane| lane as f32)),
        Uchar3::new([1, 2, 33]),
    );
    lab.queue().run(&lab.kernel("vectors")?, (), args)?;
    same(lab.queue().read(&out)?, [-2, -3, -4, 8, 15, 33])
}

fn three_wide_vectors_are_padded(lab: &Lab) -> Outcome {
    let points = lab.upload(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]].map(Float3::new))?;
    lab.queue().run(&lab.kernel("translate")?, 2, (&points, Float3::new([10.0, 20.0, 30.0])))?;
    same(lab.queue().read(&points)?, [[11.0, 22.0, 33.0], [14.0, 25.0, 36.0]].map(Float3::new))
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: Float3,
    id: i64,
    steps: i32,
    charge: i16,
    kind: u8,
    spare: u8,
}

fn structs_are_elements_and_values(lab: &Lab) -> Outcome {
    let particle = |n: u8| Particle {
        position: Float3::new([1.0, 2.0, 3.0].map(|lane| lane * f32::from(n))),
        id: i64::from(n) << 33,
        steps: i32::from(n) << 17,
        charge: -i16::from(n),
        kind: n,
        spare: 9,
    };
    let particles = lab.upload(&[1, 2].map(particle))?;
    lab.queue().run(&lab.kernel("advance")?, 2, (&particles, particle(10)))?;
    same_items(&lab.queue().read(&particles)?, [11, 12].map(particle))
}

fn a_null_pointer_arrives_also_after_a_buffer(lab: &Lab) -> Outcome {
    let (kernel, out, five) =
        (lab.kernel("first_or")?, lab.buffer::<u32>(1)?, lab.upload(&[5_u32])?);
    for (maybe, expected) in [(&Null as &dyn KernelArg, 7), (&five, 5), (&Null, 7)] {
        lab.queue().run(&kernel, (), &[&out, maybe, &7_u32][..])?;
        same(lab.queue().read(&out)?, [expected])?;
    }
    Ok(())
}

fn one_buffer_serves_two_parameters(lab: &Lab) -> Outcome {
    let (terms, sum) = (lab.upload(&[1_u32, 2, 3, 4])?, lab.buffer::<u32>(4)?);
    lab.queue().run(&lab.kernel("add")?, 4, (&sum, &terms, &terms))?;
    same(lab.queue().read(&sum)?, [2, 4, 6, 8])
}

fn a_cast_buffer_serves_a_vector_parameter(lab: &Lab) -> Outcome {
    let (kernel, floats) = (lab.kernel("translate")?, lab.upload(&[1.0_f32; 8])?);
    let by = Float3::new([1.0, 2.0, 3.0]);
    refused(lab.queue().run(&kernel, 2, (&floats, by)), Code::INVALID_ARG_VALUE)?;
    lab.queue().run(&kernel, 2, (floats.cast::<Float3>()?, by))?;
    same(lab.queue().read(floats.range(4..7))?, [2.0, 3.0, 4.0])
}

fn a_cursor_sets_arguments_one_by_one(lab: &Lab) -> Outcome {
    let (queue, affine) = (lab.queue(), lab.kernel("affine")?);
    let (first, second) = (lab.upload(&[1_u32; 4])?, lab.upload(&[2_u32; 4])?);
    let mut args = affine.args();
    args.push(&first)?.push(10_u32)?;
    refused(queue.run(&affine, 4, &args), Code::INVALID_KERNEL_ARGS)?;
    same(args.push(3_u32)?.position(), 3)?;
    queue.run(&affine, 4, &args)?;
    args.rewind().push(&second)?.set(2, 4_u32)?;
    queue.run(&affine, 4, &args)?;
    same((queue.read(&first)?, queue.read(&second)?), (vec![13; 4], vec![24; 4]))
}

fn a_list_keeps_its_buffers_alive(lab: &Lab) -> Outcome {
    let (add, sum) = (lab.kernel("add")?, lab.buffer::<u32>(4)?);
    let mut args = add.args();
    args.set_all((&sum, lab.upload(&[1_u32; 4])?, lab.upload(&[2_u32; 4])?))?;
    let _same_size = lab.upload(&[100_u32; 4])?;
    lab.queue().run(&add, 4, &args)?;
    same(lab.queue().read(&sum)?, [3; 4])
}

fn wide_values_are_narrowed_on_request(lab: &Lab) -> Outcome {
    let (queue, kernel, out) = (lab.queue(), lab.kernel("mixed")?, lab.buffer::<f32>(1)?);
    let args = (&out, 0.5_f64, -20_i64, 300_u64);
    refused(queue.run(&kernel, (), args), Code::INVALID_ARG_VALUE)?;
    let too_wide = (&out, 0.5_f64, 1_i64 << 31, 0_u64);
    refused(queue.run(&kernel.narrowing(), (), too_wide), Code::INVALID_ARG_VALUE)?;
    queue.run(&kernel.narrowing(), (), args)?;
    same(queue.read(&out)?, [280.5])
}

fn values_are_taken_at_the_launch(lab: &Lab) -> Outcome {
    let (affine, gate) = (lab.kernel("affine")?, lab.user_event()?);
    let (first, second) = (lab.upload(&[1_u32; 4])?, lab.upload(&[1_u32; 4])?);
    lab.queue().after([gate.event()]).run(&affine, 4, (&first, 2_u32, 3_u32))?;
    lab.queue().run(&affine, 4, (&second, 4_u32, 5_u32))?;
    gate.complete()?;
    same((lab.queue().read(&first)?, lab.queue().read(&second)?), (vec![5; 4], vec![9; 4]))
}

fn doubles_keep_their_precision(lab: &Lab) -> Outcome {
    let (data, tiny) = (lab.upload(&[1.0_f64])?, f64::EPSILON);
    lab.queue().run(&lab.kernel("add_double")?.narrowing(), (), (&data, tiny))?;
    same(lab.queue().read(&data)?, [1.0 + tiny])
}
