//! The same sketch in plain Rust, to check a device against.

use super::pipeline::black_level;

const BELL: [i32; 5] = [1, 4, 6, 4, 1];
const SMOOTHING: [i32; 3] = [1, 2, 1];
const SLOPE: [i32; 3] = [-1, 0, 1];

/// What [`pipeline::sketch`](super::pipeline::sketch) must give, byte for byte.
pub(crate) fn sketch(rgba: &[u8], size: [usize; 2]) -> Vec<u8> {
    let on_white = |&pixel: &[u8; 4]| {
        let [red, green, blue, alpha] = pixel.map(i32::from);
        let luma = (77 * red + 150 * green + 29 * blue) / 256;
        (luma * alpha + 255 * (255 - alpha)) / 255
    };
    let grey: Vec<_> = rgba.as_chunks().0.iter().map(on_white).collect();
    let smooth: Vec<_> = filter(&grey, size, &BELL, &BELL).map(|sum| (sum + 128) / 256).collect();
    let slopes =
        filter(&smooth, size, &SLOPE, &SMOOTHING).zip(filter(&smooth, size, &SMOOTHING, &SLOPE));
    let edges: Vec<_> =
        slopes.map(|(across, down)| ((across.abs() + down.abs()) / 2).min(255)).collect();

    let mut histogram = [0; 256];
    edges.iter().for_each(|&edge| histogram[edge as usize] += 1);
    let black = black_level(&histogram);
    edges.iter().map(|edge| 255 - (edge * 255 / black).min(255) as u8).collect()
}

/// The weighted sum around each pixel, with the border's pixels repeated outwards.
fn filter(
    picture: &[i32],
    [width, height]: [usize; 2],
    across: &[i32],
    down: &[i32],
) -> impl Iterator<Item = i32> {
    let near = |centre: usize, step: usize, end: usize| {
        (centre + step).saturating_sub(across.len() / 2).min(end - 1)
    };
    (0..picture.len()).map(move |index| {
        let mut sum = 0;
        for (row, vertical) in down.iter().enumerate() {
            for (column, horizontal) in across.iter().enumerate() {
                let (x, y) = (near(index % width, column, width), near(index / width, row, height));
                sum += vertical * horizontal * picture[y * width + x];
            }
        }
        sum
    })
}
