//! `cladding doctor`: the behaviour suite on a real driver, bare and under its layers.

mod report;

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cladding::{Device, Startup};
use cladding_conformance::{Case, Course, Deviation, Hazard, Isolated, Subject, Verdict, serve};

use crate::printed;
use report::{Diagnosis, Row};

/// Test a driver, with and without the layers that it gets
///
/// Shows what the driver gets wrong, what the layers mend and what is left. Cases run in a child
/// process, so a driver may hang or abort. The device and the layers follow CLADDING_DEVICE,
/// CLADDING_LAYERS and CLADDING_DRIVER. Exits with 1 if a fault is left that is not a known one.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the cases whose names contain one of these
    #[arg(value_name = "CASE")]
    filters: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The seconds after which a case counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
    /// Also run the cases that take gigabytes and are known to hang some GPUs
    #[arg(long)]
    risk_gpu_hang: bool,
    /// Be the child process
    #[arg(long, hide = true)]
    serve: bool,
}

const BARE: &str = "bare";
const LAYERED: &str = "layered";

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    // The Khronos loader cuts `OCL_ICD_FILENAMES` short in the environment, so that is copied first.
    let (mut bare, mut layered) = (child()?, child()?);
    let plan = Startup::new().plan()?;
    let device = &plan.devices[0];
    if args.serve {
        serve(|name| {
            let bare = Subject::new(device).beside(&Device::all(device.driver())?);
            Ok(if name == LAYERED { bare.under(plan.stack.clone()) } else { bare })
        });
    }
    let cases = args.cases()?;
    let mut rows = Vec::new();
    for (index, &case) in cases.iter().enumerate() {
        show_progress(&format!("[{}/{}] {}", index + 1, cases.len(), case.name()));
        let deviation = Deviation::find(device.info(), case);
        let verdict = |child: &mut Isolated, subject| {
            if case.hazard() == Hazard::Device && !args.risk_gpu_hang {
                return Ok(Verdict::Skipped("it may hang a GPU; --risk-gpu-hang runs it".into()));
            }
            if let Some(known) = deviation.filter(|known| known.course == Course::Fatal) {
                return Ok(Verdict::Skipped(known.explanation.into()));
            }
            let mut limit = Duration::from_secs(args.time_limit.into());
            if deviation.is_some_and(|known| {
                known.is_certain_on(device.info()) && known.shows(subject == LAYERED)
            }) {
                limit = limit.min(Deviation::time_limit(case).unwrap_or(limit));
            }
            child
                .run(subject, case, limit)
                .with_context(|| format!("{} could not be run", case.name()))
        };
        let mut row = Row {
            case,
            bare: verdict(&mut bare, BARE)?,
            layered: verdict(&mut layered, LAYERED)?,
            deviation,
        };
        for (first, child, subject) in
            [(&row.bare, &mut bare, BARE), (&row.layered, &mut layered, LAYERED)]
        {
            if let Some(stray) = Deviation::find_stray(device.info(), first)
                && !matches!(verdict(child, subject)?, Verdict::Crashed(_))
            {
                row.deviation = Some(stray);
            }
        }
        rows.push(row);
    }
    show_progress("");

    let diagnosis = Diagnosis { plan, rows };
    let mut out = io::stdout().lock();
    printed(if args.json {
        writeln!(out, "{:#}", diagnosis.to_json())
    } else {
        writeln!(out, "{diagnosis}")
    })?;
    Ok(if diagnosis.has_unknown_fault() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Args {
    fn cases(&self) -> Result<Vec<&'static Case>> {
        let matches = |case: &Case, filter: &str| case.name().contains(&filter.to_lowercase());
        let mut groups: Vec<_> = Case::all().map(Case::group).collect();
        groups.dedup();
        for filter in &self.filters {
            ensure!(
                Case::all().any(|case| matches(case, filter)),
                "no case has {filter:?} in its name; the groups are {}",
                groups.join(", ")
            );
        }
        let is_wanted = |case: &&Case| {
            self.filters.is_empty() || self.filters.iter().any(|filter| matches(case, filter))
        };
        Ok(Case::all().filter(is_wanted).collect())
    }
}

fn child() -> Result<Isolated> {
    let mut command = Command::new(env::current_exe()?);
    command.envs(env::vars_os());
    // Compilers print the errors of the cases that are meant not to build.
    command.args(["doctor", "--serve"]).stderr(Stdio::null());
    Ok(Isolated::new(command))
}

/// Rewrites one line on a terminal, and gives a log a line per case.
fn show_progress(text: &str) {
    let mut err = io::stderr();
    // Progress that cannot be shown is no reason to stop.
    if err.is_terminal() {
        _ = write!(err, "\r{text:79.79}\r");
    } else if !text.is_empty() {
        _ = writeln!(err, "{text}");
    }
}
