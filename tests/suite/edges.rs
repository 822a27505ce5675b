//! The `edges` example: its sketch against the reference, and the files that it reads.

#[path = "../../examples/edges/picture.rs"]
mod picture;
#[path = "../../examples/edges/pipeline.rs"]
pub(crate) mod pipeline;
#[path = "../../examples/edges/reference.rs"]
pub(crate) mod reference;

use std::fs;
use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, ImageEncoder, ImageFormat, RgbImage};
use libtest_mimic::{Failed, Trial};

use crate::support::{ALL, Outcome, Subject, cases, plain};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = cases![ALL => the_sketch_matches_the_reference];
    trials.extend(plain![
        the_reference_draws_a_step_as_a_line,
        every_kind_of_png_reads_alike_under_any_name,
        a_photograph_is_turned_upright,
        a_truncated_file_is_an_error,
    ]);
    trials
}

fn the_sketch_matches_the_reference(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    for (width, height) in [(131, 67), (1, 1), (1, 9)] {
        let mut picture = picture::draw(width, height);
        for (x, y, pixel) in picture.enumerate_pixels_mut() {
            pixel[3] = 255 - (x * y % 97) as u8;
        }
        let size = [width as usize, height as usize];
        assert!(
            pipeline::sketch(&gpu, &picture, size)? == reference::sketch(&picture, size),
            "{size:?}"
        );
    }
    Ok(gpu.close()?)
}

fn the_reference_draws_a_step_as_a_line() -> Outcome {
    // Blurred, the step from 0 to 64 is 4, 20, 44, 60. Its slopes are then 8, 40, 80, 80, 40, 8.
    let row = [[0, 0, 0, 255].repeat(5), [64, 64, 64, 255].repeat(5)].concat();
    let line = [255, 255, 230, 128, 0, 0, 128, 230, 255, 255];
    assert_eq!(reference::sketch(&row.repeat(3), [10, 3]), line.repeat(3));
    Ok(())
}

fn read(name: &str, bytes: &[u8]) -> Result<image::RgbaImage, Failed> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(name);
    fs::write(&path, bytes)?;
    Ok(picture::read(&path)?)
}

fn encode(picture: &DynamicImage, format: ImageFormat) -> Result<Vec<u8>, Failed> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format)?;
    Ok(file.into_inner())
}

fn every_kind_of_png_reads_alike_under_any_name() -> Outcome {
    let grey = DynamicImage::from(picture::draw(20, 10)).into_luma8();
    let grey = DynamicImage::from(grey);
    let kinds = [
        grey.clone(),
        grey.to_luma16().into(),
        grey.to_luma_alpha8().into(),
        grey.to_rgba16().into(),
    ];
    for (kind, name) in kinds.iter().zip(["a.png", "a.jpg", "a", "a.txt"]) {
        assert_eq!(read(name, &encode(kind, ImageFormat::Png)?)?, grey.to_rgba8(), "{name}");
    }
    Ok(())
}

fn a_photograph_is_turned_upright() -> Outcome {
    // A big-endian TIFF header, and one entry: orientation 6, a quarter turn clockwise.
    let exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let dark_on_the_left =
        RgbImage::from_fn(32, 16, |x, _| [if x < 16 { 0 } else { 255 }; 3].into());
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(exif.into())?;
    encoder.write_image(&dark_on_the_left, 32, 16, ExtendedColorType::Rgb8)?;
    let upright = read("a.jpg", &file)?;
    assert_eq!(upright.dimensions(), (16, 32));
    assert!(upright[(8, 2)][0] < 20 && upright[(8, 30)][0] > 235);
    Ok(())
}

fn a_truncated_file_is_an_error() -> Outcome {
    let picture = DynamicImage::from(picture::draw(200, 120)).into_rgb8().into();
    for format in [ImageFormat::Png, ImageFormat::Jpeg] {
        let file = encode(&picture, format)?;
        for kept in [0, 20, file.len() / 2] {
            assert!(read("a.png", &file[..kept]).is_err(), "{kept} bytes of {format:?}");
        }
    }
    Ok(())
}
