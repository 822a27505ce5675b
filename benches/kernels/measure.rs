//! The measurements. Each runs in a process of its own, on one device.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use bytemuck::Pod;
use cladding::vector::Float4;
use cladding::{ArgList, Buffer, Context, NdRange, OpenCl, Startup};
use clap::{Subcommand, ValueEnum};

use crate::workloads::{self, Contents, SOURCE, Scalar, Workload, floats, words};

/// A kernel is launched again until it has had this much time.
const TIME_PER_KERNEL: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Contender {
    Mock,
    Oclgrind,
    Pocl,
}

#[derive(Subcommand)]
pub(crate) enum Task {
    /// Prints the seconds of each kernel's best launch, and leaves its result in a folder.
    Kernels { results: PathBuf },
    /// Prints the seconds from opening a context to a first result.
    FirstResult,
    /// Prints the process's peak bytes after one pass over a buffer.
    Memory { element: String, bytes: usize },
}

impl Task {
    pub(crate) fn run(&self, contender: Contender, oclgrind: &Path) -> Result<()> {
        let startup = match contender {
            Contender::Mock => Startup::new().mock(),
            // SAFETY: whoever runs the benchmark names the library.
            Contender::Oclgrind => Startup::new().driver(unsafe { OpenCl::load(oclgrind) }?),
            Contender::Pocl => Startup::new().driver(OpenCl::system()?).named("Portable Computing"),
        };
        let start = Instant::now();
        let context = startup.open()?;
        match self {
            Self::Kernels { results } => {
                for workload in workloads::all() {
                    println!("{}", time(&context, &workload, results)?.as_secs_f64());
                }
            }
            Self::FirstResult => {
                increment::<f32>(&context, "float", 1024)?;
                println!("{}", start.elapsed().as_secs_f64());
            }
            Self::Memory { element, bytes } => {
                match element.as_str() {
                    "float" => increment::<f32>(&context, element, *bytes)?,
                    _ => increment::<u8>(&context, element, *bytes)?,
                }
                println!("{}", peak_bytes()?);
            }
        }
        Ok(context.close()?)
    }
}

fn time(context: &Context, workload: &Workload, results: &Path) -> Result<Duration> {
    let kernel = context.build(SOURCE)?.kernel(workload.kernel)?;
    let mut args = kernel.args();
    let buffers = workload.buffers.iter().map(|&contents| pass(context, &mut args, contents));
    let result = buffers.collect::<Result<Vec<_>>>()?.remove(0);
    match workload.scalar {
        Some(Scalar::Float(value)) => args.push(value)?,
        Some(Scalar::Int(value)) => args.push(value)?,
        None => &mut args,
    };

    let (queue, range) = (context.queue(), NdRange::from(workload.global).local(workload.local));
    let launch = || -> Result<Duration> {
        queue.finish()?;
        let start = Instant::now();
        // SAFETY: each workload's buffers suit its range, as the mock's checks confirm.
        unsafe { queue.launch(&kernel, range, &args) }?;
        queue.finish()?;
        Ok(start.elapsed())
    };
    let mut best = launch()?;
    fs::write(results.join(workload.kernel), queue.read(&result)?)?;
    let start = Instant::now();
    while start.elapsed() < TIME_PER_KERNEL {
        best = best.min(launch()?);
    }
    Ok(best)
}

/// Makes the next argument, and gives its bytes.
fn pass(context: &Context, args: &mut ArgList, contents: Contents) -> Result<Buffer<u8>> {
    fn buffer<T: Pod, U: Pod>(
        context: &Context,
        args: &mut ArgList,
        values: impl Iterator<Item = U>,
    ) -> Result<Buffer<u8>> {
        let buffer = context.upload(&values.collect::<Vec<_>>())?;
        args.push(buffer.cast::<T>()?)?;
        Ok(buffer.cast()?)
    }
    match contents {
        Contents::Floats(count) => buffer::<f32, _>(context, args, floats(count)),
        Contents::Float4s(count) => buffer::<Float4, _>(context, args, floats(4 * count)),
        Contents::Words(count) => buffer::<u32, _>(context, args, words(count)),
        Contents::Bytes(count) => {
            buffer::<u8, _>(context, args, words(count).map(|word| word as u8))
        }
    }
}

/// Builds a kernel that increments a buffer's elements in place, runs it, and reads the first back.
fn increment<T: Pod>(context: &Context, element: &str, bytes: usize) -> Result<()> {
    let source =
        format!("kernel void increment(global {element} *data) {{ data[get_global_id(0)] += 1; }}");
    let kernel = context.build(source)?.only_kernel()?;
    let (queue, data) = (context.queue(), context.buffer::<u8>(bytes)?);
    // Oclgrind takes only a write of the whole buffer for defined. Fresh zeros take no memory.
    queue.write(&data, &vec![0; bytes])?;
    let range = NdRange::from(bytes / size_of::<T>()).local(256);
    // SAFETY: there is a work-item for each element.
    unsafe { queue.launch(&kernel, range, (&data.cast::<T>()?,)) }?;
    ensure!(queue.read(data.range(..4))? != [0; 4], "the kernel did nothing");
    Ok(())
}

fn peak_bytes() -> Result<u64> {
    let status =
        fs::read_to_string("/proc/self/status").context("peak memory is read as on Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib = line.and_then(|line| line.split_whitespace().next()).context("no VmHWM")?;
    Ok(kib.parse::<u64>()? * 1024)
}
