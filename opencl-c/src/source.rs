//! Source text, and positions in it.

use std::sync::Arc;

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
        Self {
            name: name.into(),
            text: text.trim_start_matches('\u{feff}').into(),
        }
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
