//! Images of every kind: transfers, copies, fills, maps and kernels.

use cladding_core::{
    ChannelOrder, ChannelType, Image, ImageFormat, ImageKind, ImageShape, MemoryFlags,
};

use super::prelude::*;
use super::rects::indices;
use super::sub_buffers::three_steps;

cases! {
    given(&[Need::Images]) =>
        a_1d_image_transfers,
        a_1d_array_transfers,
        a_2d_image_transfers,
        a_2d_array_transfers,
        a_3d_image_transfers,
        a_buffer_image_shares_the_buffers_memory,
        rows_with_gaps_are_transferred,
        pixels_are_copied_to_and_from_a_buffer,
        a_slice_of_a_3d_image_is_copied_to_a_2d_image;
    given(&[Need::Images]).risking(Hazard::Process) =>
        a_buffer_image_transfers,
        pixels_are_copied_to_and_from_a_sub_buffer;
    given(&[Need::Images, Need::Compiler]) =>
        kernels_use_a_1d_image,
        kernels_use_a_1d_array,
        kernels_use_a_2d_image,
        kernels_use_a_2d_array,
        kernels_read_a_3d_image,
        kernels_use_a_buffer_image,
        access_flags_bar_the_wrong_parameter;
    given(&[Need::Images, Need::Compiler, Need::Extension("cl_khr_3d_image_writes")]) =>
        kernels_write_a_3d_image;
}

type Pixel = [u32; 4];

const FORMAT: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT32);

fn pixels(count: usize) -> Vec<Pixel> {
    numbers(4 * count).as_chunks().0.to_vec()
}

/// A small image of some kind, and the pixels that it holds.
fn image_of(lab: &Lab, kind: ImageKind) -> Outcome<(Image, Vec<Pixel>)> {
    let (shape, count): (ImageShape, _) = match kind {
        ImageKind::IMAGE1D_BUFFER => {
            return Ok((lab.upload(&pixels(5))?.as_image(FORMAT)?, pixels(5)));
        }
        ImageKind::IMAGE1D => ([5].into(), 5),
        ImageKind::IMAGE1D_ARRAY => (ImageShape::array_1d(5, 4), 20),
        ImageKind::IMAGE2D => ([5, 4].into(), 20),
        ImageKind::IMAGE2D_ARRAY => (ImageShape::array_2d([5, 4], 3), 60),
        _ => ([5, 4, 3].into(), 60),
    };
    Ok((lab.upload_image(shape, FORMAT, &pixels(count))?, pixels(count)))
}

/// Takes a region, which leaves out the first pixel of each axis, through every command.
fn transfers(lab: &Lab, kind: ImageKind) -> Outcome {
    let (queue, (image, mut expected)) = (lab.queue(), image_of(lab, kind)?);
    let origin = image.size().map(|extent| usize::from(extent > 1));
    let size = image.size().map(|extent| (extent - 1).max(1));
    let (region, places) =
        (image.region(origin, size).cast::<Pixel>(), indices(image.size(), origin, size));
    let mut holds = |step: &str, values: &[Pixel]| {
        places.iter().zip(values).for_each(|(&at, &value)| expected[at] = value);
        during(step, || {
            same_items(&queue.read(image.view::<Pixel>())?, expected.iter().copied())?;
            same_items(&queue.read(region.clone())?, places.iter().map(|&at| expected[at]))
        })
    };
    holds("after the upload", &[])?;

    let written: Vec<_> = (0..places.len() as u32).map(|index| [index; 4]).collect();
    queue.write(region.clone(), &written)?;
    holds("after a write", &written)?;

    queue.fill(region.clone(), [1, 2, 3, 4])?;
    holds("after a fill", &vec![[1, 2, 3, 4]; places.len()])?;

    let (source, data) = image_of(lab, kind)?;
    queue.copy(source.region([0; 3], size).cast(), region.clone())?;
    let copied: Vec<_> = indices(image.size(), [0; 3], size).iter().map(|&at| data[at]).collect();
    holds("after a copy", &copied)?;

    let mut guard = queue.map_mut(region.clone())?;
    let pitch = guard.pitch_bytes();
    for (index, (&old, &new)) in copied.iter().zip(&written).enumerate() {
        let (x, y, z) = (index % size[0], index / size[0] % size[1], index / size[0] / size[1]);
        let pixel = guard.get_mut(x + (y * pitch.row + z * pitch.slice) / size_of::<Pixel>());
        during("in a map", || same(pixel.map(|pixel| std::mem::replace(pixel, new)), Some(old)))?;
    }
    guard.unmap()?;
    holds("after a map", &written)
}

fn kernels_read(lab: &Lab, kind: ImageKind) -> Outcome {
    let (image, expected) = image_of(lab, kind)?;
    let load = lab.image_kernel(&format!("load_{}", kind.type_name().unwrap_or_default()))?;
    let out = lab.buffer::<Pixel>(expected.len())?;
    lab.queue().run(&load, image.size(), (&image, &out))?;
    same_items(&lab.queue().read(&out)?, expected)
}

fn kernels_write(lab: &Lab, kind: ImageKind) -> Outcome {
    let (image, mut expected) = image_of(lab, kind)?;
    expected.reverse();
    let store = lab.image_kernel(&format!("store_{}", kind.type_name().unwrap_or_default()))?;
    lab.queue().run(&store, image.size(), (&image, lab.upload(&expected)?))?;
    same_items(&lab.queue().read(image.view::<Pixel>())?, expected)
}

fn kernels_use(lab: &Lab, kind: ImageKind) -> Outcome {
    during("reading", || kernels_read(lab, kind))?;
    during("writing", || kernels_write(lab, kind))
}

macro_rules! by_kind {
    ($($name:ident: $check:ident $kind:ident,)*) => {$(
        fn $name(lab: &Lab) -> Outcome {
            $check(lab, ImageKind::$kind)
        }
    )*};
}

by_kind! {
    a_1d_image_transfers: transfers IMAGE1D,
    a_1d_array_transfers: transfers IMAGE1D_ARRAY,
    a_2d_image_transfers: transfers IMAGE2D,
    a_2d_array_transfers: transfers IMAGE2D_ARRAY,
    a_3d_image_transfers: transfers IMAGE3D,
    a_buffer_image_transfers: transfers IMAGE1D_BUFFER,
    kernels_use_a_1d_image: kernels_use IMAGE1D,
    kernels_use_a_1d_array: kernels_use IMAGE1D_ARRAY,
    kernels_use_a_2d_image: kernels_use IMAGE2D,
    kernels_use_a_2d_array: kernels_use IMAGE2D_ARRAY,
    kernels_read_a_3d_image: kernels_read IMAGE3D,
    kernels_write_a_3d_image: kernels_write IMAGE3D,
    kernels_use_a_buffer_image: kernels_use IMAGE1D_BUFFER,
}

fn a_buffer_image_shares_the_buffers_memory(lab: &Lab) -> Outcome {
    let (queue, buffer) = (lab.queue(), lab.upload(&[[0_u32; 4]; 2])?);
    let image = buffer.as_image(FORMAT)?;
    queue.write(buffer.range(..1), &[[1; 4]])?;
    queue.finish()?;
    queue.write(image.region(1, 1).cast(), &[[2_u32; 4]])?;
    queue.finish()?;
    same(queue.read(image.view::<Pixel>())?, [[1; 4], [2; 4]])?;
    same(queue.read(&buffer)?, [[1; 4], [2; 4]])
}

fn rows_with_gaps_are_transferred(lab: &Lab) -> Outcome {
    let (queue, image) = (lab.queue(), lab.image([2, 2], ImageFormat::RGBA8)?);
    queue.write_async(image.view::<u32>().host_pitch(3, 0), vec![1, 2, 0, 3, 4])?;
    let mut host = [9; 6];
    queue.read_into(image.view::<u32>().host_pitch(4, 0), &mut host)?;
    same(host, [1, 2, 9, 9, 3, 4])
}

fn pixels_are_copied_to_and_from_a_buffer(lab: &Lab) -> Outcome {
    let (queue, (image, data)) = (lab.queue(), image_of(lab, ImageKind::IMAGE2D)?);
    let buffer = lab.zeros::<Pixel>(5)?;
    queue.copy(image.region([3, 1], [2, 2]).cast(), buffer.range(1..))?;
    same_items(&queue.read(&buffer)?, [[0; 4], data[8], data[9], data[13], data[14]])?;
    queue.copy(buffer.range(2..), image.region([1, 1], [1, 3]).cast())?;
    same_items(
        &queue.read(image.region([1, 0], [1, 4]).cast())?,
        [data[1], data[9], data[13], data[14]],
    )
}

fn pixels_are_copied_to_and_from_a_sub_buffer(lab: &Lab) -> Outcome {
    let ((parent, step), image) = (three_steps(lab)?, lab.image([2, 2], ImageFormat::RGBA8)?);
    let part = parent.slice(step..)?;
    lab.queue().copy(part.range(1..5), image.view())?;
    lab.queue().copy(image.view(), part.range(8..12))?;
    let mut expected = numbers(3 * step);
    expected.copy_within(step + 1..step + 5, step + 8);
    same_items(&lab.queue().read(&parent)?, expected)
}

fn a_slice_of_a_3d_image_is_copied_to_a_2d_image(lab: &Lab) -> Outcome {
    let ((volume, data), plane) = (image_of(lab, ImageKind::IMAGE3D)?, lab.image([5, 4], FORMAT)?);
    lab.queue().copy(volume.region([0, 0, 2], [5, 4, 1]), &plane)?;
    same_items(&lab.queue().read(plane.view::<Pixel>())?, data[40..].iter().copied())
}

fn access_flags_bar_the_wrong_parameter(lab: &Lab) -> Outcome {
    let image = lab.image_with([5, 4], FORMAT, MemoryFlags::WRITE_ONLY)?;
    let (queue, args) = (lab.queue(), (&image, &lab.upload(&pixels(20))?));
    refused(
        queue.run(&lab.image_kernel("load_image2d_t")?, [5, 4, 1], args),
        Code::INVALID_ARG_VALUE,
    )?;
    queue.run(&lab.image_kernel("store_image2d_t")?, [5, 4, 1], args)?;
    same_items(&queue.read(image.view::<Pixel>())?, pixels(20))
}
