//! Where the picture comes from: a file, or a formula.

use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Limits, Rgba, RgbaImage};

/// Reads a PNG or a JPEG, whatever its name, and turns it upright.
pub(crate) fn read(path: &Path) -> ImageResult<RgbaImage> {
    let mut decoder = ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()?;
    Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgba8())
}

/// A Julia set, which has edges at every scale.
pub(crate) fn draw(width: u32, height: u32) -> RgbaImage {
    let scale = 3.2 / width as f32;
    RgbaImage::from_fn(width, height, |column, row| {
        let centred = |position: u32, extent: u32| (position as f32 - extent as f32 / 2.0) * scale;
        let start = (centred(column, width), centred(row, height));
        let orbit = std::iter::successors(Some(start), |(x, y)| {
            Some((x * x - y * y - 0.8, 2.0 * x * y + 0.156))
        });
        let steps = orbit
            .take(63)
            .take_while(|(x, y)| x * x + y * y < 4.0)
            .count() as u8;
        Rgba([4 * steps, 4 * steps, 128 + 2 * steps, 255])
    })
}
