//! The journal: a file in which the processes of one run leave what the driver saw.
//!
//! Each record is one line of JSON, appended in one write as it happens, so that neither a crash
//! nor a second process loses any.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A fault in the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Its class, by the name that allows it.
    pub kind: String,
    /// What went wrong.
    pub message: String,
    /// The host's calls that are involved, the earliest first.
    pub calls: Vec<String>,
    /// What would mend it.
    pub cure: Option<String>,
}

impl From<&cladding_mock::Finding> for Finding {
    fn from(finding: &cladding_mock::Finding) -> Self {
        let calls = finding.calls.iter();
        Self {
            kind: finding.kind.name().into(),
            message: finding.message.clone(),
            calls: calls.map(|call| format!("{} at {}", call.what, call.site)).collect(),
            cure: finding.cure.clone(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)?;
        self.calls.iter().try_for_each(|call| write!(f, "\n  {call}"))?;
        self.cure.iter().try_for_each(|cure| write!(f, "\n  cure: {cure}"))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    Started,
    Finding(Finding),
    FaultPoints(Vec<String>),
    Struck,
}

impl Record {
    pub(crate) fn append_to(&self, journal: &Path) -> io::Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        OpenOptions::new().append(true).open(journal)?.write_all(line.as_bytes())
    }
}

/// What the driver saw in one run of a program.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Journal {
    /// Whether any process loaded the driver.
    pub started: bool,
    /// The findings that were not allowed, oldest first.
    pub findings: Vec<Finding>,
    /// If they were asked for, the faults that could have been injected, in the form that
    /// [`Setting::Faults`](crate::Setting::Faults) takes.
    pub fault_points: Vec<String>,
    /// Whether an injected fault struck a process that then exited normally.
    pub struck: bool,
}

impl Journal {
    /// Reads the file that [`Setting::Journal`](crate::Setting::Journal) named.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut journal = Self::default();
        for line in fs::read_to_string(path)?.lines() {
            match serde_json::from_str(line)? {
                Record::Started => journal.started = true,
                Record::Finding(finding) => journal.findings.push(finding),
                Record::FaultPoints(points) => journal.fault_points.extend(points),
                Record::Struck => journal.struck = true,
            }
        }
        Ok(journal)
    }
}
