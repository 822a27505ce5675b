//! Errors and warnings, and their rendering as a build log.

use std::fmt;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::lex::Symbols;
use crate::source::{SourceMap, Span};
use crate::{Options, limits};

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
    /// The line that it is on, from 1. It is 0 for a fault of the whole source.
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

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(all: I) -> Self {
        Self(all.into_iter().collect())
    }
}

impl Diagnostics {
    /// An error that has no place in the source.
    pub(crate) fn general(file: &str, message: String) -> Self {
        let title = Group::with_title(Level::ERROR.primary_title(&message));
        Self(vec![Diagnostic {
            severity: Severity::Error,
            rendered: Renderer::plain().render(&[title]),
            message,
            file: file.to_owned(),
            line: 0,
        }])
    }
}

/// The result of a step that stops at its first error.
pub(crate) type Result<T> = std::result::Result<T, Box<Report>>;

/// A diagnostic that is not yet rendered.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    severity: Severity,
    /// Whether to give up on the source, since going on would only repeat the error.
    pub is_fatal: bool,
    /// Whether it only follows from an error that was already reported.
    pub is_echo: bool,
    span: Span,
    message: String,
    note: Option<(Span, String)>,
    help: Option<String>,
}

pub(crate) fn error(span: Span, message: impl Into<String>) -> Box<Report> {
    Box::new(Report {
        severity: Severity::Error,
        is_fatal: false,
        is_echo: false,
        span,
        message: message.into(),
        note: None,
        help: None,
    })
}

/// The error for going past one of the [`limits`](crate::limits).
pub(crate) fn past_limit(span: Span, what: &str, limit: impl fmt::Display) -> Box<Report> {
    let mut report = error(span, format!("{what}: the limit is {limit}"));
    report.is_fatal = true;
    report
}

pub(crate) fn nested_too_deeply(span: Span) -> Box<Report> {
    past_limit(span, "nested too deeply", limits::NESTING)
}

pub(crate) fn object_too_large(span: Span) -> Box<Report> {
    past_limit(span, "too many bytes in one object", limits::OBJECT_BYTES)
}

pub(crate) fn too_many_tokens(span: Span) -> Box<Report> {
    past_limit(span, "too many tokens", limits::TOKENS)
}

/// The error for a call of `what` with the wrong number of arguments.
pub(crate) fn wrong_count(span: Span, what: &str, expected: usize, given: usize) -> Box<Report> {
    let plural = if expected == 1 { "" } else { "s" };
    error(span, format!("{what} takes {expected} argument{plural}, not {given}"))
}

/// Returns an error at a span, with a formatted message.
macro_rules! bail {
    ($span:expr, $($message:tt)*) => {
        return Err($crate::diagnostic::error($span, format!($($message)*)))
    };
}
pub(crate) use bail;

/// Macros shown at each end of a long trail.
const TRAIL_ENDS: usize = 3;

/// Bytes of a long line kept after the start of a span.
const EXCERPT_REACH: usize = 200;

impl Report {
    /// Points at a second place.
    pub(crate) fn note(mut self: Box<Self>, span: Span, text: impl Into<String>) -> Box<Self> {
        self.note = Some((span, text.into()));
        self
    }

    /// Says what to do about it.
    pub(crate) fn help(mut self: Box<Self>, text: impl Into<String>) -> Box<Self> {
        self.help = Some(text.into());
        self
    }

    pub(crate) fn render(&self, sources: &SourceMap, symbols: &Symbols) -> Diagnostic {
        let level = match self.severity {
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let site = sources.call_site(self.span);
        let note =
            |span, text: String| Level::NOTE.secondary_title(text).element(excerpt(sources, span));
        let mut first = level.primary_title(&self.message).element(excerpt(sources, site));
        if let Some(help) = &self.help {
            first = first.element(Level::HELP.message(help));
        }
        let mut groups = vec![first];

        let mut inside = self.span;
        let mut trail: Vec<_> = sources
            .trail(self.span)
            .map(|step| (step.name, std::mem::replace(&mut inside, step.call)))
            .collect();
        if trail.len() > 2 * TRAIL_ENDS {
            trail.drain(TRAIL_ENDS..trail.len() - TRAIL_ENDS);
        }
        for (name, span) in trail.into_iter().rev() {
            groups.push(note(span, format!("in the macro `{}`", &symbols[name])));
        }
        if let Some((span, text)) = &self.note {
            groups.push(note(sources.call_site(*span), text.clone()));
        }

        let position = sources.position(site);
        Diagnostic {
            severity: self.severity,
            message: self.message.clone(),
            file: position.file.to_string(),
            line: position.line,
            rendered: Renderer::plain().render(&groups),
        }
    }
}

/// The reports of one compilation.
#[derive(Debug, Default)]
pub(crate) struct Log {
    warnings: Vec<Report>,
    errors: Vec<Report>,
}

impl Log {
    pub(crate) fn warn(&mut self, span: Span, message: impl Into<String>) {
        if self.warnings.len() < limits::DIAGNOSTICS {
            self.warnings.push(Report { severity: Severity::Warning, ..*error(span, message) });
        }
    }

    pub(crate) fn error(&mut self, report: Report) {
        self.errors.push(report);
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Whether another error would leave room for a last one.
    pub(crate) fn has_room(&self) -> bool {
        self.errors.len() + 1 < limits::DIAGNOSTICS
    }

    /// The warnings and then the errors, as `Err` if any of them stops the build.
    pub(crate) fn render(
        self,
        options: &Options,
        sources: &SourceMap,
        symbols: &Symbols,
    ) -> std::result::Result<Diagnostics, Diagnostics> {
        let Self { mut warnings, mut errors } = self;
        if options.no_warnings {
            warnings.clear();
        }
        errors.retain(|report| !report.is_echo);
        errors.dedup_by(|a, b| a.span == b.span);
        if options.warnings_are_errors {
            let promoted =
                warnings.drain(..).map(|report| Report { severity: Severity::Error, ..report });
            errors.splice(..0, promoted);
        }
        let all =
            warnings.iter().chain(&errors).map(|report| report.render(sources, symbols)).collect();
        if errors.is_empty() { Ok(all) } else { Err(all) }
    }
}

fn excerpt(sources: &SourceMap, span: Span) -> Snippet<'_, Annotation<'_>> {
    let position = sources.position(span);
    let (text, range) = (position.text, position.range);
    let text = &text[..text.floor_char_boundary(range.start + EXCERPT_REACH)];
    Snippet::source(text)
        .path(&**position.file)
        .line_start(position.line as usize)
        .annotation(AnnotationKind::Primary.span(range.start..range.end.min(text.len())))
}
