//! Why a test failed, and how to see it fail again.

use std::fmt;

use cladding_core::Error;
use cladding_mock::{Findings, Kind, Record};

use super::Case;

/// A failed run of a test.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Failure {
    /// The smallest case that was found to fail in this way.
    pub case: Case,
    /// What the mock found.
    pub findings: Findings,
    /// The error that the test returned, unless a fault excuses it or a finding caused it.
    pub error: Option<String>,
    /// The test's panic, unless a finding caused it.
    pub panic: Option<String>,
    /// The latest calls, and the order in which commands ran.
    pub log: Vec<Record>,
    /// How many runs passed before the first that failed.
    pub passed: u64,
    /// Whether no run could start, since the check itself was set up wrongly.
    is_misuse: bool,
}

impl Failure {
    pub(super) fn of(case: &Case, findings: Findings) -> Self {
        Self { case: case.clone(), findings, ..Self::default() }
    }

    /// What a smaller case must keep, so that shrinking does not wander to another bug.
    pub(super) fn signature(&self) -> (Option<Kind>, bool) {
        let kind = self.findings.first().map(|finding| finding.kind);
        (kind, kind.is_none() && self.panic.is_some())
    }
}

impl From<Error> for Box<Failure> {
    fn from(error: Error) -> Self {
        Box::new(Failure { error: Some(error.to_string()), is_misuse: true, ..Failure::default() })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(error) = self.error.as_ref().filter(|_| self.is_misuse) {
            return write!(f, "the check cannot be made: {error}");
        }
        for finding in self.findings.iter() {
            write!(f, "{finding}\n\n")?;
        }
        if let Some(error) = &self.error {
            write!(f, "the test returned an error: {error}\n\n")?;
        }
        if let Some(panic) = &self.panic {
            write!(f, "{panic}\n\n")?;
        }
        // The path of a persona may hold a quote, which must not end the shell's.
        write!(f, "replay with CLADDING_SEED='{}'", self.case.to_string().replace('\'', r"'\''"))
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

impl std::error::Error for Failure {}
