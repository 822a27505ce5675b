//! Source text, and positions in it.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use crate::lex::Symbol;
use crate::limits;

/// A named text: a program or a header.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    name: Arc<str>,
    text: Arc<str>,
}

impl Source {
    /// A source that messages call `name`.
    ///
    /// If the name is a path, `#include "..."` looks in its folder first. A header is included
    /// by its name. Bytes that are not UTF-8 are harmless in comments.
    pub fn new(name: &str, text: impl AsRef<[u8]>) -> Self {
        let text = String::from_utf8_lossy(text.as_ref());
        Self { name: name.into(), text: text.trim_start_matches('\u{feff}').into() }
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// A program that has no file, which messages call `program.cl`.
impl From<&str> for Source {
    fn from(text: &str) -> Self {
        Self::new("program.cl", text)
    }
}

/// A file that `#include` has read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IncludedFile {
    /// Its text, named by the path that led to it.
    pub source: Source,
    /// One name for all the paths to it, by which `#pragma once` knows it.
    pub identity: String,
}

/// A range of bytes in a [`SourceMap`], and the macro expansion that it came through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
    pub expansion: Option<NonZeroU32>,
}

impl Span {
    /// From this span to the end of `other`, where both are in the same text.
    pub(crate) fn to(self, other: Self) -> Self {
        if self.expansion == other.expansion && self.start <= other.start {
            Self { end: other.end, ..self }
        } else if other.expansion.is_none() {
            other
        } else {
            self
        }
    }
}

/// One use of a macro.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expansion {
    pub name: Symbol,
    pub call: Span,
    /// The outermost call that led to this one.
    site: Span,
}

/// A position as users count it, after `#line`.
#[derive(Debug)]
pub(crate) struct Position<'a> {
    pub file: &'a Arc<str>,
    pub line: u32,
    /// The whole line, without its ending.
    pub text: &'a str,
    /// The part of `text` that the span covers.
    pub range: Range<usize>,
}

/// One text of a compilation, with its lines.
#[derive(Clone, Debug)]
pub(crate) struct File {
    source: Source,
    start: u32,
    line_starts: Vec<u32>,
    renumberings: Vec<Renumbering>,
}

impl File {
    /// Where some of its bytes are, as far as they lie on one line.
    pub(crate) fn position(&self, bytes: Range<u32>) -> Position<'_> {
        let index = self.line_at(bytes.start);
        let from = self.line_starts[index] as usize;
        let to = self.line_starts.get(index + 1).map_or(self.source.text.len(), |&to| to as usize);
        let text = self.source.text[from..to].trim_end_matches(['\n', '\r']);
        let column = |offset: u32| text.floor_char_boundary(offset as usize - from);
        let before = self.renumberings.partition_point(|each| each.from_index <= index);
        let (name, line) = match self.renumberings[..before].last() {
            Some(last) => (&last.file, last.line + (index - last.from_index) as u32),
            None => (&self.source.name, index as u32 + 1),
        };
        Position { file: name, line, text, range: column(bytes.start)..column(bytes.end) }
    }

    /// The index of the line that holds the byte at `offset`.
    fn line_at(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }
}

/// The effect of a `#line` directive.
#[derive(Clone, Debug)]
struct Renumbering {
    from_index: usize,
    line: u32,
    file: Arc<str>,
}

/// Every text of one compilation, laid end to end so that an offset names a file too.
#[derive(Debug, Default)]
pub(crate) struct SourceMap {
    files: Vec<File>,
    expansions: Vec<Expansion>,
    bytes: usize,
}

impl SourceMap {
    /// Adds a text and returns the offset of its first byte, unless there is too much source.
    pub(crate) fn add(&mut self, source: &Source) -> Option<u32> {
        let text = source.text.as_bytes();
        if self.bytes + text.len() > limits::SOURCE_BYTES {
            return None;
        }
        let start = (self.bytes + self.files.len()) as u32;
        self.bytes += text.len();
        let mut line_starts = vec![0];
        for (end, ending) in source.text.match_indices(['\n', '\r']) {
            if ending == "\n" || text.get(end + 1) != Some(&b'\n') {
                line_starts.push(end as u32 + 1);
            }
        }
        self.files.push(File {
            source: source.clone(),
            start,
            line_starts,
            renumberings: Vec::new(),
        });
        Some(start)
    }

    pub(crate) fn expand(&mut self, name: Symbol, call: Span) -> Option<NonZeroU32> {
        let site = self.call_site(call);
        self.expansions.push(Expansion { name, call, site });
        NonZeroU32::new(self.expansions.len() as u32)
    }

    /// The macros that `span` came through, innermost first.
    pub(crate) fn trail(&self, span: Span) -> impl Iterator<Item = Expansion> {
        let of = |span: Span| Some(self.expansions[span.expansion?.get() as usize - 1]);
        std::iter::successors(of(span), move |expansion| of(expansion.call))
    }

    /// The text outside any macro that `span` came from.
    pub(crate) fn call_site(&self, span: Span) -> Span {
        self.trail(span).next().map_or(span, |innermost| innermost.site)
    }

    /// Gives the line after the one that holds `directive` another number and file name.
    pub(crate) fn renumber(&mut self, directive: Span, line: u32, name: Option<Arc<str>>) {
        let name = name.unwrap_or_else(|| self.position(directive).file.clone());
        let (file, offset) = self.find(directive.start);
        let index = self.files[file].line_at(offset);
        let known = &mut self.files[file].renumberings;
        if known.last().is_none_or(|last| last.from_index <= index) {
            known.push(Renumbering { from_index: index + 1, line, file: name });
        }
    }

    pub(crate) fn position(&self, span: Span) -> Position<'_> {
        let (file, offset) = self.find(span.start);
        self.files[file].position(offset..offset + (span.end - span.start))
    }

    /// The index of the file that `span` came from, and its offset there.
    pub(crate) fn locate(&self, span: Span) -> (usize, u32) {
        self.find(self.call_site(span).start)
    }

    pub(crate) fn files(&self) -> &[File] {
        &self.files
    }

    fn find(&self, offset: u32) -> (usize, u32) {
        let file = self.files.partition_point(|file| file.start <= offset) - 1;
        (file, offset - self.files[file].start)
    }
}
