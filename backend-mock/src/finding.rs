//! Findings: the faults that the mock reports, as values.

use std::any::Any;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use cladding_core::backend::Site;
use cladding_core::{Code, Error};

use crate::{KernelFinding, Kind};

/// A fault of the program under test. Repeats at the same places fold into the first.
///
/// An [`Error`] that was caused by one gives it back as its [`payload`](Error::payload).
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its class.
    pub kind: Kind,
    /// What went wrong.
    pub message: String,
    /// The host's calls that are involved, the earliest first.
    pub calls: Vec<Involved>,
    /// The labels of the memory objects concerned.
    pub labels: Vec<Arc<str>>,
    /// The first bytes concerned, counted in the buffer that owns the memory.
    pub bytes: Option<Range<usize>>,
    /// For a fault inside a kernel, its line, work-item and access.
    pub in_kernel: Option<Box<KernelFinding>>,
    /// What would mend it.
    pub cure: Option<String>,
    /// How often it was raised.
    pub count: u64,
}

/// A call of the host that has a part in a [`Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Involved {
    /// What it did, such as ``launch of `blur` on queue 1``.
    pub what: String,
    /// The kernel, if it is a launch.
    pub kernel: Option<Arc<str>>,
    /// Where it was made.
    pub site: Site,
}

impl Involved {
    pub(crate) fn new(what: impl Into<String>, site: Site) -> Self {
        Self { what: what.into(), kernel: None, site }
    }

    /// A C program's calls have no line, so there all calls of one function count as one place.
    fn is_at_same_place(&self, other: &Self) -> bool {
        self.kernel == other.kernel
            && match (self.site, other.site) {
                (Site::Call { function: a, .. }, Site::Call { function: b, .. }) => a == b,
                (a, b) => a == b,
            }
    }
}

impl Finding {
    /// A finding with a message: a clause in lower case, with no full stop.
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            calls: Vec::new(),
            labels: Vec::new(),
            bytes: None,
            in_kernel: None,
            cure: None,
            count: 1,
        }
    }

    /// The finding for a panic that was caught in `what`, such as "a callback".
    pub fn of_panic(what: &str, payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let message = format!("{what} panicked: {}", text.unwrap_or("with no message"));
        Self::new(Kind::Panic, message)
    }

    /// Adds a call that is involved.
    #[must_use]
    pub fn at(self, what: impl Into<String>, site: Site) -> Self {
        self.involving(Involved::new(what, site))
    }

    /// Says what would mend it.
    #[must_use]
    pub fn with_cure(mut self, cure: impl Into<String>) -> Self {
        self.cure = Some(cure.into());
        self
    }

    pub(crate) fn involving(mut self, call: Involved) -> Self {
        self.calls.push(call);
        self
    }

    pub(crate) fn of_kernel(finding: KernelFinding) -> Self {
        let plain = Self::new(Kind::of_kernel(finding.kind()), finding.to_string());
        Self { in_kernel: Some(Box::new(finding)), ..plain }
    }

    pub(crate) fn repeats(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.calls, &other.calls);
        let same_place = |(a, b): (&Involved, &Involved)| a.is_at_same_place(b);
        self.kind == other.kind
            && ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(same_place)
            && match (&self.in_kernel, &other.in_kernel) {
                (Some(a), Some(b)) => a.place == b.place,
                _ => !ours.is_empty() || self.message == other.message,
            }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)?;
        for call in &self.calls {
            write!(f, "\n  {} at {}", call.what, call.site)?;
        }
        if self.count > 1 {
            write!(f, "\n  seen {} times", self.count)?;
        }
        match &self.cure {
            Some(cure) => write!(f, "\n  cure: {cure}"),
            None => Ok(()),
        }
    }
}

/// The report itself, so that `unwrap` and `assert_eq!` show something readable.
impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Finding {}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        // Not a code of exhaustion, which a layer would answer by trying again.
        Self::carrying(Code::INVALID_OPERATION, finding)
    }
}

/// Several findings, the likely causes before their symptoms.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Findings(pub(crate) Vec<Finding>);

impl Findings {
    /// The kind of each.
    pub fn kinds(&self) -> Vec<Kind> {
        self.iter().map(|finding| finding.kind).collect()
    }
}

impl Deref for Findings {
    type Target = [Finding];

    fn deref(&self) -> &[Finding] {
        &self.0
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<_> = self.iter().map(Finding::to_string).collect();
        f.write_str(&reports.join("\n\n"))
    }
}

impl fmt::Debug for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

impl std::error::Error for Findings {}

impl From<Findings> for Error {
    fn from(findings: Findings) -> Self {
        Self::carrying(Code::INVALID_OPERATION, findings)
    }
}
