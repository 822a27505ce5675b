//! Call sites: where in the user's program something was asked for.

use std::fmt;
use std::panic::Location;

/// The place that a call came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// A line of Rust.
    Source(&'static Location<'static>),
    /// A call of the C API, whose line is unknown.
    Call {
        /// The entry point.
        function: &'static str,
        /// Which call of that entry point it was, counted from 1.
        ordinal: u64,
    },
}

impl Site {
    /// The caller's line, or that of its caller where it is `#[track_caller]`.
    #[track_caller]
    #[inline]
    pub fn here() -> Self {
        Self::Source(Location::caller())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(location) => location.fmt(f),
            Self::Call { function, ordinal } => write!(f, "call {ordinal} of {function}"),
        }
    }
}
