//! Errors and warnings, and their rendering as a build log.

use std::fmt;

/// Whether a diagnostic stops the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The program is built all the same.
    Warning,
    /// The program is not built.
    Error,
}

/// One error or warning. It prints with its excerpt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the build.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// The file that it is in.
    pub file: String,
    /// The line that it is on, from 1.
    pub line: u32,
    rendered: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

/// Everything that one step reported. It prints as the build log.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|each| writeln!(f, "{each}\n"))
    }
}

/// The log itself, so that `unwrap` shows something readable.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}

impl Diagnostics {
    pub(crate) fn unsupported(source: &str) -> Self {
        let message = "this version cannot compile OpenCL C".to_owned();
        Self(vec![Diagnostic {
            severity: Severity::Error,
            rendered: format!("error: {message}"),
            message,
            file: source.to_owned(),
            line: 1,
        }])
    }
}
