//! How a case ended, and how a whole run did.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Case;

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", content = "detail", rename_all = "lowercase")]
pub enum Verdict {
    /// The subject behaved.
    Passed,
    /// The case did not run, for this reason.
    Skipped(String),
    /// The subject misbehaved in this way.
    Failed(String),
    /// The case's process passed its time limit.
    Hung,
    /// The case's process ended with this status.
    Crashed(String),
}

impl Verdict {
    /// Whether the case ran and did not pass.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped(_))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => f.write_str("passed"),
            Self::Skipped(why) => write!(f, "skipped: {why}"),
            Self::Failed(how) => write!(f, "failed: {how}"),
            Self::Hung => f.write_str("hung"),
            Self::Crashed(status) => write!(f, "crashed: {status}"),
        }
    }
}

/// The verdicts of some cases. It prints the reasons for skips, each fault, and the totals.
#[derive(Clone, Debug, Default)]
pub struct Report(Vec<(&'static Case, Verdict)>);

impl Report {
    /// Each case with its verdict.
    pub fn verdicts(&self) -> &[(&'static Case, Verdict)] {
        &self.0
    }

    /// Whether some case passed, and none failed.
    pub fn is_clean(&self) -> bool {
        self.count(Verdict::is_fault) == 0 && self.passed() > 0
    }

    fn passed(&self) -> usize {
        self.count(|verdict| *verdict == Verdict::Passed)
    }

    fn count(&self, counts: impl Fn(&Verdict) -> bool) -> usize {
        self.0.iter().filter(|(_, verdict)| counts(verdict)).count()
    }
}

impl FromIterator<(&'static Case, Verdict)> for Report {
    fn from_iter<I: IntoIterator<Item = (&'static Case, Verdict)>>(verdicts: I) -> Self {
        Self(verdicts.into_iter().collect())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut skipped = BTreeMap::<&str, Vec<&str>>::new();
        for (case, verdict) in &self.0 {
            if let Verdict::Skipped(why) = verdict {
                skipped.entry(why).or_default().push(case.group());
            }
        }
        for (why, mut groups) in skipped {
            let count = groups.len();
            groups.dedup();
            writeln!(f, "{count} skipped in {}: {why}", groups.join(", "))?;
        }
        for (case, verdict) in self.0.iter().filter(|row| row.1.is_fault()) {
            writeln!(f, "{} {verdict}", case.name())?;
        }
        let (passed, failed) = (self.passed(), self.count(Verdict::is_fault));
        write!(f, "{passed} passed, {failed} failed, {} skipped", self.0.len() - passed - failed)
    }
}
