//! The `refuse-images` layer: on the drivers that need it, an image command is right or refused.

use cladding::{Code, ImageFormat, ImageShape, Result};
use libtest_mimic::Trial;

use crate::support::{ALL, Outcome, Subject, cases};

pub(crate) fn trials() -> Vec<Trial> {
    cases![ALL => a_buffer_image_is_filled_rightly_or_not_at_all, a_layer_is_mapped_rightly_or_not_at_all]
}

#[track_caller]
fn assert_right_or_refused(outcome: Result<Vec<u32>>, expected: &[u32]) {
    match outcome {
        Ok(pixels) => assert_eq!(pixels, expected),
        Err(error) => assert!(
            error.code() == Code::INVALID_OPERATION && error.cause().contains("the driver gets"),
            "{error}"
        ),
    }
}

fn a_buffer_image_is_filled_rightly_or_not_at_all(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    let (queue, buffer) = (gpu.queue(), gpu.upload(&[1_u32, 2, 3])?);
    let image = buffer.as_image(ImageFormat::RGBA8)?;
    assert_eq!(queue.read(image.view::<u32>())?, [1, 2, 3]);
    assert_right_or_refused(queue.read(image.region(2, 1).cast()), &[3]);
    let filled = queue.fill(image.region(1, 1).cast(), [1.0_f32; 4]);
    assert_right_or_refused(filled.and_then(|()| queue.read(&buffer)), &[1, u32::MAX, 3]);
    Ok(())
}

fn a_layer_is_mapped_rightly_or_not_at_all(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    let image =
        gpu.upload_image(ImageShape::array_1d(2, 3), ImageFormat::RGBA8, &[1_u32, 2, 3, 4, 5, 6])?;
    let mapped = gpu.queue().map(image.region([0, 1], [2, 1]).cast());
    assert_right_or_refused(mapped.map(|pixels| pixels.to_vec()), &[3, 4]);
    Ok(())
}
