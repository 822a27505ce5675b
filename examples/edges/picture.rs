//! Where the picture comes from: a file, or a formula.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgba, RgbaImage};

/// Reads a PNG or a JPEG, whatever its name, and turns it upright.
pub(crate) fn read(path: &Path) -> Result<RgbaImage> {
    let file = fs::read(path)?;
    let format = image::guess_format(&file)?;
    ensure!(format != ImageFormat::Jpeg || is_whole_jpeg(&file), "the file is cut short");
    let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
    Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgba8())
}

/// Whether an end marker follows the first scan. The decoder would paint what is missing grey.
fn is_whole_jpeg(mut rest: &[u8]) -> bool {
    loop {
        rest = match *rest {
            [0xFF, 0xDA, ..] => return rest.windows(2).any(|marker| marker == [0xFF, 0xD9]),
            // A segment is skipped whole, since it may hold a thumbnail with markers of its own.
            [0xFF, 0xC0..=0xCF | 0xDB..=0xFE, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([high, low]));
                rest.get(2 + length..).unwrap_or_default()
            }
            [_, ..] => &rest[1..],
            [] => return false,
        }
    }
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
        let steps = orbit.take(63).take_while(|(x, y)| x * x + y * y < 4.0).count() as u8;
        Rgba([4 * steps, 4 * steps, 128 + 2 * steps, 255])
    })
}
