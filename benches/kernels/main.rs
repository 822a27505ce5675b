//! The same kernels on the mock, on Oclgrind and on PoCL, with all of the first two's checks on.
//!
//! `cargo bench --bench kernels` prints Markdown tables. Every result is compared with PoCL's.

mod measure;
mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Parser;

use measure::{Contender, Task};
use workloads::{Contents, Workload};

const CONTENDERS: [&str; 3] = ["mock", "oclgrind", "pocl"];

#[derive(Parser)]
struct Options {
    /// Oclgrind's driver library.
    #[arg(long, default_value = "/usr/lib/oclgrind/liboclgrind-rt-icd.so")]
    oclgrind: PathBuf,
    /// The device for a single measurement.
    #[arg(long, default_value = "mock")]
    on: Contender,
    #[command(subcommand)]
    task: Option<Task>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true, global = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(task) = &options.task {
        return task.run(options.on, &options.oclgrind);
    }
    options.kernels()?;
    println!("\n| | Mock | Oclgrind | PoCL |\n|---|--:|--:|--:|");
    let first = each(|contender| options.first_result(contender))?;
    println!("| Context to first result | {} |", first.map(duration).join(" | "));
    for element in ["float", "uchar"] {
        let bytes = each(|contender| options.memory(contender, element))?;
        let cells = bytes.map(|bytes| format!("{bytes:.1}")).join(" | ");
        println!("| Bytes per byte of a `{element}` buffer that is read and written | {cells} |");
    }
    Ok(())
}

fn each<T>(measure: impl Fn(&str) -> Result<T>) -> Result<[T; 3]> {
    let [mock, oclgrind, pocl] = CONTENDERS;
    Ok([measure(mock)?, measure(oclgrind)?, measure(pocl)?])
}

fn duration(seconds: f64) -> String {
    let decimals =
        usize::from(seconds < 0.1) + usize::from(seconds < 0.01) + usize::from(seconds < 0.001);
    format!("{:.decimals$} ms", seconds * 1e3)
}

impl Options {
    /// The numbers that a task prints, in a new process with no cache of built programs.
    fn ask(&self, contender: &str, task: &[&str]) -> Result<Vec<f64>> {
        let cache = tempfile::tempdir()?;
        let output = Command::new(env::current_exe()?)
            .args(["--on", contender, "--oclgrind"])
            .arg(&self.oclgrind)
            .args(task)
            .envs([("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNINITIALIZED", "1")])
            .envs([("CLADDING_CACHE_DIR", cache.path()), ("POCL_CACHE_DIR", cache.path())])
            .output()?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        // Printing findings would take a checker's time.
        ensure!(
            output.status.success() && complaints.is_empty(),
            "{contender} {task:?}: {complaints:.2000}"
        );
        Ok(str::from_utf8(&output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
    }

    fn kernels(&self) -> Result<()> {
        let results = tempfile::tempdir()?;
        let times = each(|contender| {
            let folder = results.path().join(contender);
            fs::create_dir(&folder)?;
            self.ask(contender, &["kernels", &folder.to_string_lossy()])
        })?;

        println!(
            "| Kernel | Mock | Oclgrind | PoCL | Mock against Oclgrind |\n|---|--:|--:|--:|--:|"
        );
        let row = |name: &str, times: [f64; 3]| {
            println!(
                "| {name} | {} | {:.0}x |",
                times.map(duration).join(" | "),
                times[1] / times[0]
            );
        };
        for (index, workload) in workloads::all().iter().enumerate() {
            compare(workload, results.path())?;
            row(workload.kernel, times.each_ref().map(|times| times[index]));
        }
        let mean = |times: Vec<f64>| {
            (times.iter().map(|it| it.ln()).sum::<f64>() / times.len() as f64).exp()
        };
        row("Geometric mean", times.map(mean));
        Ok(())
    }

    /// The median of five processes.
    fn first_result(&self, contender: &str) -> Result<f64> {
        let runs = (0..5).map(|_| Ok(self.ask(contender, &["first-result"])?[0]));
        let mut seconds = runs.collect::<Result<Vec<_>>>()?;
        seconds.sort_by(f64::total_cmp);
        Ok(seconds[2])
    }

    /// How peak memory grows with the size of a buffer. Oclgrind has time only for small ones.
    fn memory(&self, contender: &str, element: &str) -> Result<f64> {
        let bytes: usize = if contender == "oclgrind" { 1 << 18 } else { 1 << 24 };
        let peak = |bytes: usize| self.ask(contender, &["memory", element, &bytes.to_string()]);
        Ok((peak(2 * bytes)?[0] - peak(bytes)?[0]) / bytes as f64)
    }
}

/// Checks the others' results against PoCL's: integers exactly, and floats to 1 part in 1,000.
fn compare(workload: &Workload, results: &Path) -> Result<()> {
    let [mock, oclgrind, pocl] =
        each(|contender| Ok(fs::read(results.join(contender).join(workload.kernel))?))?;
    for (contender, result) in CONTENDERS.iter().zip([mock, oclgrind]) {
        let same = match workload.buffers[0] {
            Contents::Floats(_) | Contents::Float4s(_) => {
                let [ours, theirs] =
                    [&result, &pocl].map(|it| bytemuck::pod_collect_to_vec::<u8, f32>(it));
                ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= 1e-3 * b.abs().max(1.0))
            }
            _ => result == pocl,
        };
        ensure!(same, "{contender} and PoCL disagree on {}", workload.kernel);
    }
    Ok(())
}
