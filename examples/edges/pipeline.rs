//! The OpenCL host code: five kernels on two queues. It is the same for a GPU and for the mock.

use cladding::vector::Uchar4;
use cladding::{Context, QueueFlags, Result};

/// Sketches the edges of a picture of `[width, height]` pixels, given as bytes of red, green, blue
/// and alpha. The sketch has one byte per pixel.
pub(crate) fn sketch(gpu: &Context, rgba: &[u8], size: [usize; 2]) -> Result<Vec<u8>> {
    let pixels = size[0] * size[1];
    assert_eq!(rgba.len(), 4 * pixels);
    let count = u32::try_from(pixels)
        .map_err(|_| cladding::error!(INVALID_VALUE, "the picture is too large"))?;

    let program = gpu.build(include_str!("edges.cl"))?;
    let kernel = |name| program.kernel(name);
    let plane = |label| Result::<_>::Ok(gpu.buffer::<u8>(pixels)?.labelled(label));

    let colours = gpu.upload(rgba)?.cast::<Uchar4>()?;
    let (grey, smooth, edges) = (plane("grey")?, plane("smooth")?, plane("edges")?);
    let totals = gpu.buffer::<u32>(256)?.labelled("totals");

    // No event is needed between the queues: a layer sees which commands share memory, and orders
    // those. So the totals are cleared while the filters run, and counted once `edges` is ready.
    let filters = gpu.new_queue(QueueFlags::empty())?.labelled("filters");
    let statistics = gpu.new_queue(QueueFlags::empty())?.labelled("statistics");
    statistics.fill(&totals, 0)?;
    // SAFETY: each kernel stays within `pixels` elements of a picture, and 256 of the totals.
    unsafe {
        filters.launch(&kernel("brightness")?, size, (&colours, &grey))?;
        filters.launch(&kernel("blur")?, size, (&grey, &smooth))?;
        filters.launch(&kernel("sobel")?, size, (&smooth, &edges))?;
        statistics.launch(
            &kernel("histogram")?,
            pixels.div_ceil(4096) * 64,
            (&edges, count, &totals),
        )?;
    }

    let black = black_level(&statistics.read(&totals)?);
    // SAFETY: as above, and `black` is not zero.
    unsafe { filters.launch(&kernel("ink")?, size, (&edges, black, &grey)) }?;
    filters.read(&grey)
}

/// The strength that only the strongest 3% of the edges reach, so that a misty picture is drawn as
/// boldly as a sunny one. A floor keeps the grain of a plain one pale.
pub(crate) fn black_level(histogram: &[u32]) -> i32 {
    let mut stronger: u64 = histogram.iter().copied().map(u64::from).sum();
    let few = stronger * 3 / 100;
    let levels = histogram.iter().take_while(|&&count| {
        stronger -= u64::from(count);
        stronger > few
    });
    (levels.count() as i32).max(16)
}
