//! Samplers: coordinates, addressing and filtering.

use cladding_core::{Addressing, Filter, Image, ImageFormat, SamplerInfo};

use super::prelude::*;

cases! {
    given(&[Need::Images, Need::Compiler]) =>
        the_edge_extends_outwards,
        the_border_is_black,
        normalized_coordinates_span_the_image,
        the_image_repeats,
        the_image_repeats_mirrored,
        neighbours_are_blended,
        a_sampler_dropped_under_a_launch_lasts_until_its_end,
        a_kernel_has_its_own_sampler_and_knows_the_size,
        a_kernel_knows_the_channel_order;
}

/// Two rows, whose reds are 10 to 40 and 50 to 80.
fn ramp(lab: &Lab) -> Outcome<Image> {
    let pixels: Vec<_> = (1..=8_u8).map(|step| [f32::from(10 * step), 0.0, 0.0, 1.0]).collect();
    Ok(lab.upload_image([4, 2], ImageFormat::RGBA32F, &pixels)?)
}

fn samples(lab: &Lab, info: SamplerInfo, places: [[f32; 2]; 4], reds: [f32; 4]) -> Outcome {
    let out = lab.buffer::<f32>(4)?;
    let sampler = lab.sampler(info)?;
    let args = (ramp(lab)?, &sampler, lab.upload(&places)?, &out);
    lab.queue().run(&lab.image_kernel("sample")?, 4, args)?;
    // GPUs blend with weights of eight bits.
    near(&lab.queue().read(&out)?, &reds, 0.25)
}

fn nearest(normalized: bool, addressing: Addressing) -> SamplerInfo {
    SamplerInfo { normalized, addressing, filter: Filter::NEAREST }
}

const AROUND: [[f32; 2]; 4] = [[1.5, 0.5], [-2.5, 0.5], [6.5, 0.5], [2.5, 3.5]];
const BEYOND: [[f32; 2]; 4] = [[0.375, 0.25], [1.125, 0.25], [-0.125, 0.25], [0.625, 1.25]];

fn the_edge_extends_outwards(lab: &Lab) -> Outcome {
    samples(lab, SamplerInfo::default(), AROUND, [20.0, 10.0, 40.0, 70.0])
}

fn the_border_is_black(lab: &Lab) -> Outcome {
    samples(lab, nearest(false, Addressing::CLAMP), AROUND, [20.0, 0.0, 0.0, 0.0])
}

fn normalized_coordinates_span_the_image(lab: &Lab) -> Outcome {
    let places = [[0.125, 0.25], [0.875, 0.25], [0.375, 0.75], [0.875, 0.75]];
    samples(lab, nearest(true, Addressing::NONE), places, [10.0, 40.0, 60.0, 80.0])
}

fn the_image_repeats(lab: &Lab) -> Outcome {
    samples(lab, nearest(true, Addressing::REPEAT), BEYOND, [20.0, 10.0, 40.0, 30.0])
}

fn the_image_repeats_mirrored(lab: &Lab) -> Outcome {
    samples(lab, nearest(true, Addressing::MIRRORED_REPEAT), BEYOND, [20.0, 40.0, 10.0, 70.0])
}

fn neighbours_are_blended(lab: &Lab) -> Outcome {
    let linear = SamplerInfo { filter: Filter::LINEAR, ..SamplerInfo::default() };
    let places = [[1.5, 0.5], [1.0, 0.5], [2.75, 0.5], [2.0, 1.0]];
    samples(lab, linear, places, [20.0, 15.0, 32.5, 45.0])
}

fn a_sampler_dropped_under_a_launch_lasts_until_its_end(lab: &Lab) -> Outcome {
    let (image, places, out) = (ramp(lab)?, lab.upload(&AROUND)?, lab.buffer::<f32>(4)?);
    let (queue, sample) = (lab.queue(), lab.image_kernel("sample")?);
    // This keeps the launch waiting. A user event would put off the release too.
    queue.fill(&lab.buffer(1 << 20)?, 0_u32)?;
    queue.run(&sample, 4, (&image, lab.sampler(SamplerInfo::default())?, &places, &out))?;
    let _in_its_place = lab.sampler(nearest(false, Addressing::CLAMP))?;
    same(queue.read(&out)?, [20.0, 10.0, 40.0, 70.0])
}

/// The image's width and height, whether it is RGBA, and the red of its last pixel.
fn describe(lab: &Lab) -> Outcome<[i32; 4]> {
    let out = lab.buffer::<[i32; 4]>(1)?;
    lab.queue().run(&lab.image_kernel("describe")?, (), (ramp(lab)?, &out))?;
    Ok(lab.queue().read(&out)?[0])
}

fn a_kernel_has_its_own_sampler_and_knows_the_size(lab: &Lab) -> Outcome {
    let [width, height, _, corner] = describe(lab)?;
    same([width, height, corner], [4, 2, 80])
}

fn a_kernel_knows_the_channel_order(lab: &Lab) -> Outcome {
    require!(describe(lab)?[2] == 1, "the order of an RGBA image is not `CLK_RGBA`");
    Ok(())
}
