//! Sketches the edges of a photograph, on the best OpenCL device or else on the mock.
//!
//! ```text
//! cargo run --release --example edges -- photo.jpg --output sketch.png
//! ```

mod picture;
mod pipeline;
mod reference;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cladding::Startup;
use clap::Parser;
use image::{ColorType, ImageFormat};

/// Sketches the edges of a photograph
#[derive(Parser)]
struct Args {
    /// A PNG or JPEG file; without one, a fractal is drawn
    picture: Option<PathBuf>,
    /// The PNG file to write
    #[arg(short, long, default_value = "edges.png")]
    output: PathBuf,
    /// Compare the sketch with one made in plain Rust
    #[arg(long)]
    check: bool,
}

fn main() -> Result<()> {
    let Args { picture, output, check } = Args::parse();
    let picture = match picture {
        Some(path) => {
            let picture =
                picture::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let is_output = output.canonicalize().ok() == Some(path.canonicalize()?);
            ensure!(!is_output, "the sketch would replace the picture; choose another --output");
            picture
        }
        None => picture::draw(960, 600),
    };
    let (width, height) = picture.dimensions();
    let size = [width as usize, height as usize];

    let plan = Startup::new().or_mock().plan()?;
    println!("{plan}");
    let gpu = plan.open()?;

    let start = Instant::now();
    let sketch = pipeline::sketch(&gpu, &picture, size)?;
    println!("built the kernels and sketched {width} x {height} pixels in {:.0?}", start.elapsed());
    gpu.close()?;

    image::save_buffer_with_format(
        &output,
        &sketch,
        width,
        height,
        ColorType::L8,
        ImageFormat::Png,
    )
    .with_context(|| format!("cannot write {}", output.display()))?;
    println!("wrote {}", output.display());

    if check {
        let expected = reference::sketch(&picture, size);
        let wrong = sketch.iter().zip(expected).filter(|(got, expected)| *got != expected).count();
        ensure!(wrong == 0, "{wrong} pixels differ from the reference");
        println!("every pixel matches the reference");
    }
    Ok(())
}
