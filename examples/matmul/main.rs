//! Multiplies two matrices on all the devices of the best platform, or else on the mock.
//!
//! ```text
//! cargo run --release --example matmul -- 1024
//! ```

mod product;

use std::num::NonZeroU16;
use std::time::Instant;

use anyhow::{Result, ensure};
use cladding::Startup;
use clap::Parser;
use product::{Matrix, product, reference};

/// Multiplies two square matrices on several devices
#[derive(Parser)]
struct Args {
    /// The number of rows and columns
    #[arg(default_value = "256")]
    size: NonZeroU16,
}

fn main() -> Result<()> {
    let size = usize::from(Args::parse().size.get());
    // Small whole numbers, whose sums are exact in any order.
    let matrix = |period| Matrix {
        columns: size,
        values: (0..size * size).map(|index| (index % period) as f32 - 3.0).collect(),
    };
    let (a, b) = (matrix(7), matrix(11));

    let plan = Startup::new().all().or_mock().plan()?;
    println!("{plan}");
    let gpus = plan.open()?;

    let start = Instant::now();
    let c = product(&gpus, &a, &b, 64)?;
    println!("built the kernel and multiplied {size} x {size} in {:.0?}", start.elapsed());
    ensure!(c == reference(&a, &b), "the product differs from the reference");
    println!("the product matches the reference");
    Ok(gpus.close()?)
}
