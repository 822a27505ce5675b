//! Build options, as a list of words that layers can add to and take from.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The options of a build. They print joined by single spaces, each word as it was written.
///
/// ```
/// # use cladding_core::backend::Options;
/// let mut options = Options::from(r#"-w   -I "my kernels""#);
/// options.push("-DN=4 -cl-mad-enable");
/// options.remove("-w");
/// assert_eq!(options.to_string(), r#"-I "my kernels" -DN=4 -cl-mad-enable"#);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options(Vec<String>);

impl Options {
    /// The option without which a driver need not describe a kernel's parameters.
    pub const ARG_INFO: &str = "-cl-kernel-arg-info";

    /// Appends options, split at white space that is not within double quotes or after a backslash.
    pub fn push(&mut self, options: &str) {
        let (mut quoted, mut escaped) = (false, false);
        let ends_word = |c: char| {
            let literal = std::mem::replace(&mut escaped, false);
            escaped = c == '\\' && !literal;
            quoted ^= c == '"' && !literal;
            c.is_whitespace() && !quoted && !literal
        };
        self.0.extend(options.split(ends_word).filter(|word| !word.is_empty()).map(str::to_owned));
    }

    /// Removes every occurrence of a word.
    pub fn remove(&mut self, word: &str) {
        self.0.retain(|other| other != word);
    }

    /// Whether the word is among them.
    pub fn contains(&self, word: &str) -> bool {
        self.0.iter().any(|other| other == word)
    }

    /// The words, with their quotes.
    pub fn words(&self) -> &[String] {
        &self.0
    }

    /// The words, to rewrite.
    pub fn words_mut(&mut self) -> &mut Vec<String> {
        &mut self.0
    }
}

impl From<&str> for Options {
    fn from(text: &str) -> Self {
        let mut options = Self::default();
        options.push(text);
        options
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}
