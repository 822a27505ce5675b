//! Filters a stream of samples under tokio, on the best OpenCL device or else on the mock.
//!
//! ```text
//! cargo run --release --example stream
//! ```

mod filter;

use std::time::Instant;

use anyhow::{Result, ensure};
use cladding::Startup;
use filter::{Filter, reference};
use tokio::sync::mpsc;

const TAPS: [i16; 9] = [1, 8, 28, 56, 70, 56, 28, 8, 1];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let plan = Startup::new().or_mock().plan()?;
    println!("{plan}");
    let gpu = plan.open()?;

    let signal: Vec<i16> =
        (0..1_000_000).map(|tick| (f64::from(tick).sin() * 9e3) as i16).collect();
    let expected = reference(&TAPS, &signal);

    let (samples, input) = mpsc::channel(1);
    let (output, mut results) = mpsc::channel(1);
    let filter = tokio::spawn(Filter::new(&gpu, &TAPS)?.run(input, output));
    let start = Instant::now();
    tokio::spawn(async move {
        for chunk in signal.chunks(48_000) {
            if samples.send(chunk.to_vec()).await.is_err() {
                break;
            }
        }
    });

    let mut filtered = Vec::new();
    while let Some(chunk) = results.recv().await {
        filtered.extend(chunk);
    }
    filter.await??;
    println!("filtered {} samples in {:.0?}", filtered.len(), start.elapsed());
    ensure!(filtered == expected, "the result differs from the reference");
    println!("the result matches the reference");
    Ok(gpu.close()?)
}
