//! `cladding exec`: runs any OpenCL program on the mock.

mod child;
mod library;
mod options;
mod report;
mod signals;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cladding_icd::{Journal, Setting, Settings};

use crate::complain;
use child::Runner;
pub(crate) use options::Args;
use report::{Ending, Run};

/// Ends the process, since the program's status may be a signal, or wider than an `ExitCode`.
pub(crate) fn run(args: &Args) -> ! {
    // The folder of the job is gone before a signal ends this process.
    let ending = execute(args).unwrap_or_else(|error| {
        complain(&error);
        Ending::Status(error.downcast_ref().map_or(125, Unstartable::status))
    });
    match ending {
        Ending::Status(status) => std::process::exit(status),
        Ending::Signal(signal) => {
            signals::die_of(signal);
            std::process::exit(128 + signal)
        }
    }
}

fn execute(args: &Args) -> Result<Ending> {
    let settings = args.settings()?;
    let report = args.report.as_deref().map(create).transpose()?;
    args.trace.as_deref().map(create).transpose()?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    library::register(&library::find(args.library.as_deref())?, folder.path())?;
    let repeats = args.sweep || args.seeds.is_some();
    let mut job =
        Job { args, folder: folder.path(), runner: Runner::new(repeats)?, runs: Vec::new() };
    match args.seeds.clone() {
        None => _ = job.explore(settings)?,
        Some(seeds) => {
            for seed in seeds {
                let mut settings = settings.clone();
                settings.set(Setting::Seed, seed.to_string());
                if !job.explore(settings)? {
                    break;
                }
            }
        }
    }
    // Runs that were cut short have not passed, even if the program handled the signal.
    let ending = report::conclude(&job.runs, job.runner.interruption().filter(|_| repeats));
    if let Some(file) = report {
        report::write_json(file, &job.runs).context("cannot write the report")?;
    }
    Ok(ending)
}

/// A file is made before the first run, so that a wrong path costs no time.
fn create(path: &Path) -> Result<File> {
    File::create(path).with_context(|| format!("cannot write to {}", path.display()))
}

/// The runs of one command line.
struct Job<'a> {
    args: &'a Args,
    folder: &'a Path,
    runner: Runner,
    runs: Vec<Run>,
}

impl Job<'_> {
    /// Runs one schedule: as it is and, in a sweep, with each fault. Says whether to go on.
    fn explore(&mut self, settings: Settings) -> Result<bool> {
        let mut survey = settings.clone();
        survey.set(Setting::Survey, self.args.sweep.to_string());
        let Some(mut points) = self.run(&survey, false)? else {
            return Ok(false);
        };
        ensure!(
            !self.args.sweep || !points.is_empty(),
            "there is nothing to sweep: no process made a call that can fail and then exited normally"
        );
        // Each process of the program counts for itself, and so lists the same points.
        let mut seen = HashSet::new();
        points.retain(|point| seen.insert(point.clone()));
        for point in points {
            let mut settings = settings.clone();
            settings.set(Setting::Faults, point);
            if self.run(&settings, true)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs the program once. Gives the fault points that it passed, unless this run is the last.
    fn run(&mut self, settings: &Settings, is_swept: bool) -> Result<Option<Vec<String>>> {
        let path = self.folder.join("journal");
        create(&path)?;
        let program = &self.args.command[0];
        let mut command = Command::new(program);
        command.args(&self.args.command[1..]);
        settings.apply(&mut command);
        command.env(Setting::Journal.variable(), &path);
        library::confine(&mut command, self.folder);

        let status = self.runner.run(&mut command).map_err(Unstartable);
        let status = status.with_context(|| format!("cannot run {}", program.display()))?;
        let mut journal = Journal::read(&path).context("cannot read the driver's findings")?;
        let points = std::mem::take(&mut journal.fault_points);
        let is_interrupted = self.runner.interruption().is_some();
        let run = Run::new(
            self.args.replay(settings),
            settings,
            status,
            journal,
            is_swept && !is_interrupted,
        );
        let goes_on = run.has_passed() && !is_interrupted;
        self.runs.push(run);
        Ok(goes_on.then_some(points))
    }
}

/// The program could not be started.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Unstartable(io::Error);

impl Unstartable {
    /// The status that a shell would give.
    fn status(&self) -> i32 {
        if self.0.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}
