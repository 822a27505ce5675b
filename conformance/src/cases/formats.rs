//! The image formats that every device with images has, and how their channels convert.

use bytemuck::{Pod, bytes_of, cast_slice};
use cladding_core::vector::f16;
use cladding_core::{ChannelOrder, ChannelType, Image, ImageFormat, ImageKind, MemoryFlags};

use super::prelude::*;

cases! {
    given(&[Need::Images]) =>
        the_required_formats_are_listed,
        every_listed_format_keeps_its_bytes,
        a_fill_converts_to_each_required_format;
    given(&[Need::Images, Need::Compiler]) =>
        kernels_read_each_required_format,
        kernels_write_each_required_format;
}

/// A colour as kernels see it.
#[derive(Clone, Copy)]
enum Colour {
    Real([f32; 4]),
    Signed([i32; 4]),
    Unsigned([u32; 4]),
}

/// Each required format, with one colour and the bytes that store it.
fn samples() -> Vec<(ImageFormat, Colour, Vec<u8>)> {
    use {ChannelType as T, Colour::*};
    fn rgba(channel: T, colour: Colour, stored: [impl Pod; 4]) -> (ImageFormat, Colour, Vec<u8>) {
        (ImageFormat::new(ChannelOrder::RGBA, channel), colour, bytes_of(&stored).into())
    }
    let (unit, real) = (Real([0.0, 0.2, 0.6, 1.0]), [-1.5, 0.25, 3.0, 1024.0]);
    vec![
        rgba(T::UNORM_INT8, unit, [0_u8, 51, 153, 255]),
        rgba(T::UNORM_INT16, unit, [0_u16, 13_107, 39_321, 65_535]),
        rgba(T::SIGNED_INT8, Signed([-128, -1, 2, 127]), [-128_i8, -1, 2, 127]),
        rgba(T::SIGNED_INT16, Signed([-32_768, -1, 2, 300]), [-32_768_i16, -1, 2, 300]),
        rgba(T::SIGNED_INT32, Signed([i32::MIN, -1, 2, 70_000]), [i32::MIN, -1, 2, 70_000]),
        rgba(T::UNSIGNED_INT8, Unsigned([0, 1, 128, 255]), [0_u8, 1, 128, 255]),
        rgba(T::UNSIGNED_INT16, Unsigned([0, 1, 300, 65_535]), [0_u16, 1, 300, 65_535]),
        rgba(T::UNSIGNED_INT32, Unsigned([0, 1, 70_000, u32::MAX]), [0, 1, 70_000, u32::MAX]),
        rgba(T::HALF_FLOAT, Real(real), real.map(f16::from_f32)),
        rgba(T::FLOAT, Real(real), real),
        (ImageFormat::new(ChannelOrder::BGRA, T::UNORM_INT8), unit, vec![153, 51, 0, 255]),
    ]
}

/// The size of the images here, which is also what the kernels on other images are launched over.
const SIZE: [usize; 2] = [5, 4];
const PIXELS: usize = SIZE[0] * SIZE[1];

/// Runs `check` on each format, and reports all that fail rather than the first.
fn each_format(check: impl Fn(ImageFormat, Colour, &[u8]) -> Outcome) -> Outcome {
    let mut failures = Vec::new();
    for (format, colour, bytes) in samples() {
        if let Err(Stop::Failed(how)) = check(format, colour, &bytes.repeat(PIXELS)) {
            failures.push(format!("{format}: {how}"));
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(Stop::Failed(failures.join("; "))) }
}

fn the_required_formats_are_listed(lab: &Lab) -> Outcome {
    for &(kind, _) in ImageKind::NAMED {
        let listed = lab.image_formats(kind, MemoryFlags::READ_ONLY)?;
        for (format, ..) in samples() {
            require!(listed.contains(&format), "there is no {kind} in {format}");
        }
    }
    Ok(())
}

fn every_listed_format_keeps_its_bytes(lab: &Lab) -> Outcome {
    let listed = lab.image_formats(ImageKind::IMAGE2D, MemoryFlags::empty())?;
    // Packed formats have bits that mean nothing, and vendors add formats of unknown size.
    let is_plain = |format: &ImageFormat| {
        format.pixel_bytes() > 0 && ![ChannelOrder::RGB, ChannelOrder::RGBX].contains(&format.order)
    };
    listed.into_iter().filter(is_plain).try_for_each(|format| {
        during(format, || {
            // Bytes below 0x3C form no infinity and no NaN, which a device may change.
            let bytes: Vec<_> = (8..0x3C_u8).cycle().take(PIXELS * format.pixel_bytes()).collect();
            same_items(&lab.queue().read(&lab.upload_image(SIZE, format, &bytes)?)?, bytes)
        })
    })
}

fn a_fill_converts_to_each_required_format(lab: &Lab) -> Outcome {
    each_format(|format, colour, bytes| {
        let (queue, image) = (lab.queue(), lab.image(SIZE, format)?);
        match colour {
            Colour::Real(colour) => queue.fill(image.view(), colour),
            Colour::Signed(colour) => queue.fill(image.view(), colour),
            Colour::Unsigned(colour) => queue.fill(image.view(), colour),
        }?;
        same_items(&queue.read(&image)?, bytes.iter().copied())
    })
}

/// Runs a load or a store between the image and a buffer of one colour, and reads that buffer.
fn exchange<T: Pod>(
    lab: &Lab,
    kernel: &str,
    image: &Image,
    colour: [T; 4],
) -> Outcome<Vec<[T; 4]>> {
    let buffer = lab.upload(&[colour; PIXELS])?;
    lab.queue().run(&lab.image_kernel(kernel)?, image.size(), (image, &buffer))?;
    Ok(lab.queue().read(&buffer)?)
}

fn kernels_read_each_required_format(lab: &Lab) -> Outcome {
    each_format(|format, colour, bytes| {
        let image = lab.upload_image(SIZE, format, bytes)?;
        match colour {
            Colour::Real(colour) => {
                let read = exchange(lab, "load_real", &image, [0.0_f32; 4])?;
                near(cast_slice(&read), &colour.repeat(PIXELS), 1e-6)
            }
            Colour::Signed(colour) => {
                same_items(&exchange(lab, "load_signed", &image, [0; 4])?, [colour; PIXELS])
            }
            Colour::Unsigned(colour) => {
                same_items(&exchange(lab, "load_image2d_t", &image, [0; 4])?, [colour; PIXELS])
            }
        }
    })
}

fn kernels_write_each_required_format(lab: &Lab) -> Outcome {
    each_format(|format, colour, bytes| {
        let image = lab.image(SIZE, format)?;
        match colour {
            Colour::Real(colour) => _ = exchange(lab, "store_real", &image, colour)?,
            Colour::Signed(colour) => _ = exchange(lab, "store_signed", &image, colour)?,
            Colour::Unsigned(colour) => _ = exchange(lab, "store_image2d_t", &image, colour)?,
        }
        same_items(&lab.queue().read(&image)?, bytes.iter().copied())
    })
}
