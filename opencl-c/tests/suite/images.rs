//! Images: formats, shapes, and what samplers make of coordinates.

use cladding_opencl_c::ImageKind;
use cladding_opencl_c::run::{
    Addressing, Argument, Filter, Image, ImageFormat, Memory, NdRange, Sampler,
};

use crate::launch::{contents, memory, run};

pub(crate) const RGBA_FLOAT: (u32, u32) = (0x10B5, 0x10DE);
const R_FLOAT: (u32, u32) = (0x10B0, 0x10DE);

fn shaped(memory: &Memory, format: (u32, u32), kind: ImageKind, size: [usize; 3]) -> Argument<'_> {
    let format = ImageFormat::new(format.0, format.1).unwrap();
    let row = size[0] * format.texel_bytes();
    Argument::Image(Image {
        view: memory.into(),
        kind,
        format,
        size,
        pitch_bytes: [row, row * size[1]],
    })
}

pub(crate) fn image(
    memory: &Memory,
    format: (u32, u32),
    [width, height]: [usize; 2],
) -> Argument<'_> {
    shaped(memory, format, ImageKind::Image2d, [width, height, 1])
}

/// The first lane at each of `places` in an image whose texels hold 10, 20, 30 and so on.
fn sample(kind: ImageKind, size: [usize; 3], sampler: Sampler, places: &[[f32; 4]]) -> Vec<f32> {
    let (name, lanes) = match kind {
        ImageKind::Image1dArray => ("image1d_array_t", "xy"),
        ImageKind::Image2d => ("image2d_t", "xy"),
        ImageKind::Image2dArray => ("image2d_array_t", "xyzw"),
        ImageKind::Image3d => ("image3d_t", "xyzw"),
        _ => ("image1d_t", "x"),
    };
    let source = format!(
        "kernel void k(global float *out, global float4 *at, {name} image, sampler_t sampler) {{
            out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].{lanes}).x;
        }}"
    );
    let texels: Vec<_> = (1..=size.iter().product()).map(|n: usize| 10.0 * n as f32).collect();
    let (out, at, texels) =
        (Memory::new(4 * places.len()).unwrap(), memory(places), memory(&texels));
    let arguments = [
        (&out).into(),
        (&at).into(),
        shaped(&texels, R_FLOAT, kind, size),
        Argument::Sampler(sampler),
    ];
    run(&source, NdRange::new([places.len()], [1]), &arguments);
    contents(&out)
}

#[test]
fn each_addressing_mode_decides_what_lies_outside() {
    use {Addressing::*, Filter::*};
    let places = [-0.375, 0.0, 0.375, 0.5, 1.0, 1.375].map(|x| [x; 4]);
    for (addressing, filter, expected) in [
        (ClampToEdge, Nearest, [10.0, 10.0, 20.0, 30.0, 40.0, 40.0]),
        (Clamp, Nearest, [0.0, 10.0, 20.0, 30.0, 0.0, 0.0]),
        (Repeat, Nearest, [30.0, 10.0, 20.0, 30.0, 10.0, 20.0]),
        (MirroredRepeat, Nearest, [20.0, 10.0, 20.0, 30.0, 40.0, 30.0]),
        (ClampToEdge, Linear, [10.0, 10.0, 20.0, 25.0, 40.0, 40.0]),
        (Clamp, Linear, [0.0, 5.0, 20.0, 25.0, 20.0, 0.0]),
        (Repeat, Linear, [30.0, 25.0, 20.0, 25.0, 25.0, 20.0]),
        (MirroredRepeat, Linear, [20.0, 10.0, 20.0, 25.0, 40.0, 30.0]),
    ] {
        let sampler = Sampler { normalized: true, addressing, filter };
        assert_eq!(
            sample(ImageKind::Image1d, [4, 1, 1], sampler, &places),
            expected,
            "{sampler:?}"
        );
    }
}

#[test]
fn filters_blend_every_dimension_but_never_layers() {
    let sampler =
        Sampler { normalized: false, addressing: Addressing::ClampToEdge, filter: Filter::Linear };
    let at = |kind, size, place| sample(kind, size, sampler, &[place])[0];
    assert_eq!(at(ImageKind::Image2d, [2, 2, 1], [1.0; 4]), 25.0);
    assert_eq!(at(ImageKind::Image3d, [2, 2, 2], [1.0; 4]), 45.0);
    assert_eq!(at(ImageKind::Image1dArray, [2, 2, 1], [1.0, 0.6, 0.0, 0.0]), 35.0);
    assert_eq!(at(ImageKind::Image2dArray, [2, 2, 2], [1.0, 1.0, 9.0, 0.0]), 65.0);
}

/// The suffix of the functions for a format, and the type of their colours.
fn functions(format: ImageFormat) -> (&'static str, &'static str) {
    match format.channel_type() {
        0x10D7..=0x10D9 => ("i", "int4"),
        0x10DA..=0x10DC => ("ui", "uint4"),
        _ => ("f", "float4"),
    }
}

#[test]
fn every_format_gives_back_the_lanes_that_it_stores() {
    for format in ImageFormat::all() {
        let codes = (format.channel_order(), format.channel_type());
        let (suffix, ty) = functions(format);
        let source = format!(
            "kernel void k(global int4 *out, read_write image2d_t image) {{
                write_image{suffix}(image, (int2)0, ({ty})(1, 0, 1, 0));
                *out = convert_int4(read_image{suffix}(image, (int2)0));
            }}"
        );
        let (out, texel) = (Memory::new(16).unwrap(), Memory::new(format.texel_bytes()).unwrap());
        run(&source, NdRange::new([1], [1]), &[(&out).into(), image(&texel, codes, [1, 1])]);
        let expected = match codes.0 {
            0x10B0 | 0x10B2 => [1, 0, 0, 1], // CL_R, CL_RG
            0x10B1 => [0, 0, 0, 0],          // CL_A
            0x10B3 => [1, 0, 0, 0],          // CL_RA
            0x10B8 | 0x10B9 => [1, 1, 1, 1], // CL_INTENSITY, CL_LUMINANCE
            _ => [1, 0, 1, 0],
        };
        assert_eq!(contents::<i32>(&out), expected, "{format:?}");
    }
}

#[test]
fn a_kernel_writes_the_texels_that_a_fill_packs() {
    let colours = [[-2.0, 0.5, 70_000.0, 0.3].map(f32::to_bits), [200, u32::MAX, 70_000, 5]];
    let stores = |format: &ImageFormat| format.channel_order() == 0x10B5;
    for format in ImageFormat::all().filter(stores) {
        let codes = (format.channel_order(), format.channel_type());
        let (suffix, ty) = functions(format);
        let source = format!(
            "kernel void k(write_only image2d_t image, {ty} colour) {{
                write_image{suffix}(image, (int2)0, colour);
            }}"
        );
        let colour = colours[usize::from(suffix != "f")];
        let texel = Memory::new(format.texel_bytes()).unwrap();
        let arguments =
            [image(&texel, codes, [1, 1]), Argument::Bytes(bytemuck::bytes_of(&colour))];
        run(&source, NdRange::new([1], [1]), &arguments);
        assert_eq!(contents::<u8>(&texel), format.pack(colour)[..texel.len()], "{format:?}");
    }
}

#[test]
fn packing_rounds_and_saturates() {
    let pack = |channel_type, colour| {
        ImageFormat::new(0x10B5, channel_type).unwrap().pack(colour)[..4].to_vec()
    };
    let floats = [-2.0, 0.5, 2.0, f32::NAN].map(f32::to_bits);
    assert_eq!(pack(0x10D2, floats), [0, 128, 255, 0]);
    assert_eq!(pack(0x10D0, floats), [0x80, 64, 127, 0]);
    assert_eq!(pack(0x10D7, [-200, -1, 5, 200].map(|n: i32| n as u32)), [0x80, 0xFF, 5, 127]);
    assert_eq!(pack(0x10DA, [0, 255, 256, u32::MAX]), [0, 255, 255, 255]);
}
