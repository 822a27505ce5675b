//! The options of `cladding exec`, as the driver's settings and as the command that replays a run.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use cladding_icd::{Setting, Settings};

/// Run any OpenCL program on the mock, and exit with 86 if that finds a fault
///
/// The program sees no other driver. Without a finding, the exit status is the program's own.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Pose as this real device, with its limits and its driver's defects
    #[arg(long, value_name = "NAME")]
    persona: Option<String>,
    /// Order commands by this seed
    #[arg(long, conflicts_with = "seeds")]
    seed: Option<String>,
    /// Run once for each of the seeds 0..N, or A..B, until a run fails
    #[arg(long, value_name = "N", value_parser = seeds)]
    pub(super) seeds: Option<Range<u64>>,
    /// Inject a fault, such as `memory@2`, `launch@1:event` or `memory-limit=1048576`
    #[arg(long, value_delimiter = ',', conflicts_with = "sweep")]
    fault: Vec<String>,
    /// Run once more for each call that can fail, failing it; a crash is then a finding
    #[arg(long)]
    pub(super) sweep: bool,
    /// Leave out a kind of finding, everywhere or in one kernel
    #[arg(long, value_name = "KIND[:KERNEL]", value_delimiter = ',')]
    allow: Vec<String>,
    /// Also find `leak`, objects alive at exit, or `unwritten-read`, never-written memory read back
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    check: Vec<String>,
    /// Apply a policy layer; by default there is none
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    layer: Vec<String>,
    /// How long a wait on an unset user event may last
    #[arg(long, value_name = "SECONDS")]
    patience: Option<f64>,
    /// The steps after which a kernel counts as endless
    #[arg(long, value_name = "STEPS")]
    step_budget: Option<u64>,
    /// Print the cause of each failed OpenCL call
    #[arg(long)]
    explain: bool,
    /// Write a Chrome trace of the last run
    #[arg(long, value_name = "FILE")]
    pub(super) trace: Option<PathBuf>,
    /// Write each run's status and findings as JSON
    #[arg(long, value_name = "FILE")]
    pub(super) report: Option<PathBuf>,
    /// The driver library, if it is neither beside this program nor in ../lib
    #[arg(long, value_name = "FILE")]
    pub(super) library: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub(super) command: Vec<OsString>,
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let (first, end) = text.split_once("..").unwrap_or(("0", text));
    let seeds = first.parse()?..end.parse()?;
    ensure!(!seeds.is_empty(), "there is no seed in {seeds:?}");
    Ok(seeds)
}

impl Args {
    /// The options that decide what a run finds, with their values; empty where they are not given.
    fn decisive(&self) -> [(&str, Setting, String); 8] {
        fn text(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        [
            ("--persona", Setting::Persona, text(self.persona.as_ref())),
            ("--seed", Setting::Seed, text(self.seed.as_ref())),
            ("--fault", Setting::Faults, self.fault.join(",")),
            ("--allow", Setting::Allow, self.allow.join(",")),
            ("--check", Setting::Check, self.check.join(",")),
            ("--layer", Setting::Layers, self.layer.join(",")),
            ("--patience", Setting::Patience, text(self.patience)),
            ("--step-budget", Setting::StepBudget, text(self.step_budget)),
        ]
    }

    /// The settings of the environment, overridden by the options.
    pub(super) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::from_env();
        for (_, setting, value) in self.decisive().into_iter().filter(|option| !option.2.is_empty())
        {
            settings.set(setting, value);
        }
        if self.explain {
            settings.set(Setting::Explain, "true");
        }
        if let Some(trace) = &self.trace {
            // The program may change its working directory.
            settings.set(Setting::Trace, path::absolute(trace)?);
        }
        settings.check()?;
        Ok(settings)
    }

    /// The shell command that repeats one run.
    pub(super) fn replay(&self, settings: &Settings) -> String {
        let this = std::env::args_os().next().unwrap_or_else(|| "cladding".into());
        let options = self.decisive().map(|(option, setting, _)| (option, settings.get(setting)));
        let library = ("--library", self.library.as_deref().map(OsStr::new));
        let mut words = vec![&*this, "exec".as_ref()];
        for (option, value) in options.into_iter().chain([library]) {
            words.extend(value.iter().flat_map(|value| [option.as_ref(), *value]));
        }
        words.push("--".as_ref());
        words.extend(self.command.iter().map(OsString::as_os_str));
        shell_words::join(words.iter().map(|word| word.to_string_lossy()))
    }
}
