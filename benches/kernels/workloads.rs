//! The launches that the benchmark times.

pub(crate) const SOURCE: &str = include_str!("kernels.cl");

/// One launch of a kernel in [`SOURCE`]. Its first argument holds the result.
pub(crate) struct Workload {
    pub kernel: &'static str,
    pub global: [usize; 2],
    pub local: [usize; 2],
    pub buffers: Vec<Contents>,
    /// A last argument, if there is one.
    pub scalar: Option<Scalar>,
}

/// What a buffer holds at the start, and how many elements.
#[derive(Clone, Copy)]
pub(crate) enum Contents {
    Floats(usize),
    Float4s(usize),
    Words(usize),
    Bytes(usize),
}

#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Float(f32),
    Int(i32),
}

/// The same well-mixed words in every run.
pub(crate) fn words(count: usize) -> impl Iterator<Item = u32> {
    (1..=count as u64).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32)
}

/// Floats from 0 to 1.
pub(crate) fn floats(count: usize) -> impl Iterator<Item = f32> {
    words(count).map(|word| word as f32 / u32::MAX as f32)
}

/// Each is sized to keep Oclgrind busy for a few seconds.
#[rustfmt::skip]
pub(crate) fn all() -> Vec<Workload> {
    use Contents::{Bytes, Float4s, Floats, Words};
    const K: usize = 1024;
    let line = |kernel, items, buffers| Workload { kernel, global: [items, 1], local: [256, 1], buffers, scalar: None };
    let square = |kernel, side, buffers| Workload { global: [side; 2], local: [16; 2], ..line(kernel, 0, buffers) };
    vec![
        Workload { scalar: Some(Scalar::Float(2.0)), ..line("saxpy", 256 * K, vec![Floats(256 * K); 2]) },
        Workload { scalar: Some(Scalar::Int(80)), ..square("tiled_product", 80, vec![Floats(80 * 80); 3]) },
        line("scan", 24 * K, vec![Words(24 * K); 2]),
        line("histogram", 64 * K, vec![Words(256), Words(64 * K)]),
        line("n_body", 512, vec![Float4s(512); 2]),
        line("hash", 16 * K, vec![Words(16 * K); 2]),
        line("transcendental", 128 * K, vec![Floats(128 * K); 2]),
        square("blur_bytes", 192, vec![Bytes(192 * 192); 2]),
        line("invert_bytes", 512 * K, vec![Bytes(512 * K)]),
        square("mandelbrot", 112, vec![Words(112 * 112)]),
        line("sparse_product", 32 * K, vec![Floats(32 * K), Floats(256 * K), Words(256 * K), Floats(32 * K)]),
        line("private_sort", 12 * K, vec![Words(12 * K), Words(9 * 12 * K)]),
    ]
}
