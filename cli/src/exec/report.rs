//! What the runs came to: for the terminal, as JSON, and as an exit status.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::process::ExitStatus;

use cladding_icd::{Finding, Journal, Setting, Settings};
use serde::Serialize;

use super::signals;

/// The exit status for a finding.
const FOUND: i32 = 86;

/// How a process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ending {
    Status(i32),
    Signal(i32),
}

/// One run of the program, as the JSON report holds it.
#[derive(Serialize)]
pub(super) struct Run {
    replay: String,
    seed: Option<String>,
    faults: Option<String>,
    #[serde(flatten)]
    ending: Ending,
    loaded_driver: bool,
    findings: Vec<Finding>,
    /// Whether a sweep injected its fault, to which an error status is the right answer.
    #[serde(skip)]
    is_swept: bool,
    #[serde(skip)]
    was_struck: bool,
}

impl Run {
    pub(super) fn new(
        replay: String,
        settings: &Settings,
        status: ExitStatus,
        journal: Journal,
        is_swept: bool,
    ) -> Self {
        let ending = signals::killer(status)
            .map_or(Ending::Status(status.code().unwrap_or(1)), Ending::Signal);
        let text =
            |setting| settings.get(setting).map(|value| value.to_string_lossy().into_owned());
        let mut findings = journal.findings;
        if is_swept && matches!(ending, Ending::Signal(_)) {
            findings.push(Finding {
                kind: "crash".into(),
                message: format!("the program ended with {status} once a call had failed"),
                calls: Vec::new(),
                cure: Some("check the status of that call, which --explain shows".into()),
            });
        }
        Self {
            replay,
            seed: text(Setting::Seed),
            faults: text(Setting::Faults),
            ending,
            loaded_driver: journal.started,
            findings,
            was_struck: journal.struck,
            is_swept,
        }
    }

    pub(super) fn has_passed(&self) -> bool {
        self.findings.is_empty() && (self.is_swept || self.ending == Ending::Status(0))
    }
}

/// Tells the user of the last run, which is the only one that can have failed, and says how to end.
pub(super) fn conclude(runs: &[Run], interruption: Option<i32>) -> Ending {
    let Some(last) = runs.last() else {
        return Ending::Status(0);
    };
    let mut lines: Vec<_> = last.findings.iter().map(Finding::to_string).collect();
    let ending = match last.findings.len() {
        1.. => Ending::Status(FOUND),
        0 if !last.has_passed() => last.ending,
        0 => interruption.map_or(Ending::Status(0), Ending::Signal),
    };
    if !last.findings.is_empty() || !last.has_passed() && last.seed.is_some() {
        lines.push(format!("replay with: {}", last.replay));
    } else if runs.len() > 1 && ending == Ending::Status(0) {
        let failed = runs.iter().filter(|run| run.ending != Ending::Status(0)).count();
        lines.push(match runs.iter().filter(|run| run.is_swept).count() {
            0 => format!("no finding in {} runs", runs.len()),
            swept => format!(
                "no finding with {swept} faults, of which {failed} ended in an error status"
            ),
        });
    }
    if !runs.iter().any(|run| run.loaded_driver) {
        lines.push("the program never loaded the driver, so nothing was checked".into());
    } else if ending == Ending::Status(0)
        && last.faults.is_some()
        && !runs.iter().any(|run| run.was_struck || run.is_swept)
    {
        lines.push("the program made no call that the fault could strike".into());
    }
    // A closed standard error must not change the status.
    let _ = lines.iter().try_for_each(|line| writeln!(io::stderr(), "cladding: {line}"));
    ending
}

pub(super) fn write_json(file: File, runs: &[Run]) -> io::Result<()> {
    let mut file = BufWriter::new(file);
    serde_json::to_writer_pretty(&mut file, &serde_json::json!({ "version": 1, "runs": runs }))?;
    writeln!(file)?;
    file.flush()
}
