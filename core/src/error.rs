//! The one error type: an OpenCL code, and the words that explain it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Code;

/// The result of an OpenCL operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed operation: its code, the object concerned, the cause and, where known, the cure.
///
/// `Debug` prints the same text as `Display`, so `unwrap` and `main` report it readably.
///
/// ```
/// # use cladding_core::{Code, Error};
/// let error = Error::new(Code::INVALID_VALUE, "the pattern has 3 bytes")
///     .during("fill")
///     .on("buffer 1")
///     .with_cure("use a power of two");
/// assert_eq!(
///     error.to_string(),
///     "fill on buffer 1: the pattern has 3 bytes (CL_INVALID_VALUE); use a power of two",
/// );
/// ```
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
struct Details {
    code: Code,
    cause: String,
    operation: Option<&'static str>,
    object: Option<String>,
    cure: Option<String>,
    logs: Vec<BuildLog>,
    payload: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What the compiler said about a program, for one device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildLog {
    /// The device's name.
    pub device: String,
    /// The compiler's output, often empty.
    pub text: String,
}

impl Error {
    /// An error with a code and its cause: a clause in lower case, with no full stop.
    #[cold]
    pub fn new(code: Code, cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            cause: cause.into(),
            operation: None,
            object: None,
            cure: None,
            logs: Vec::new(),
            payload: None,
        }))
    }

    /// What [`error!`](crate::error) calls, so that a check costs its caller little code.
    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn formatted(code: Code, cause: fmt::Arguments<'_>) -> Self {
        Self::new(code, cause.to_string())
    }

    /// An error that is explained by a typed value, which [`Error::payload`] gives back.
    pub fn carrying(code: Code, payload: impl std::error::Error + Send + Sync + 'static) -> Self {
        let mut error = Self::new(code, payload.to_string());
        error.0.payload = Some(Arc::new(payload));
        error
    }

    /// Names the operation that failed, unless one is named already.
    #[must_use]
    pub fn during(mut self, operation: &'static str) -> Self {
        self.0.operation.get_or_insert(operation);
        self
    }

    /// Names the object concerned, unless one is named already.
    #[must_use]
    pub fn on(mut self, object: impl fmt::Display) -> Self {
        self.0.object.get_or_insert_with(|| object.to_string());
        self
    }

    /// Says what the caller can do about it.
    #[must_use]
    pub fn with_cure(mut self, cure: impl Into<String>) -> Self {
        self.0.cure = Some(cure.into());
        self
    }

    /// Attaches the logs of a failed build.
    #[must_use]
    pub fn with_logs(mut self, logs: Vec<BuildLog>) -> Self {
        self.0.logs = logs;
        self
    }

    /// The OpenCL code, exactly as the driver gave it.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What went wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The operation that failed.
    pub fn operation(&self) -> Option<&'static str> {
        self.0.operation
    }

    /// The object concerned, with its label if it has one.
    pub fn object(&self) -> Option<&str> {
        self.0.object.as_deref()
    }

    /// What the caller can do about it.
    pub fn cure(&self) -> Option<&str> {
        self.0.cure.as_deref()
    }

    /// One log per device if this is a failed build, and none otherwise.
    pub fn logs(&self) -> &[BuildLog] {
        &self.0.logs
    }

    /// The same error with its cause in other words.
    pub(crate) fn because(mut self, cause: impl Into<String>) -> Self {
        self.0.cause = cause.into();
        self
    }

    pub(crate) fn has_payload(&self) -> bool {
        self.0.payload.is_some()
    }

    /// The typed value behind this error, such as a finding of the mock.
    pub fn payload<T: std::error::Error + 'static>(&self) -> Option<&T> {
        self.0.payload.as_deref()?.downcast_ref()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.operation, &self.object) {
            (Some(operation), Some(object)) => write!(f, "{operation} on {object}: ")?,
            (Some(operation), None) => write!(f, "{operation}: ")?,
            (None, Some(object)) => write!(f, "{object}: ")?,
            (None, None) => {}
        }
        match self.code.name() {
            Some(name) => write!(f, "{} ({name})", self.cause)?,
            None => write!(f, "{} (unknown OpenCL status {})", self.cause, self.code)?,
        }
        if let Some(cure) = &self.cure {
            write!(f, "; {cure}")?;
        }
        for log in self.logs.iter().filter(|log| !log.text.trim().is_empty()) {
            write!(f, "\n--- log of {} ---\n{}", log.device, log.text.trim_end())?;
        }
        Ok(())
    }
}

/// Returns an [`Error`] with the given code and formatted cause unless the condition holds.
///
/// ```
/// # use cladding_core::{Result, ensure};
/// fn half(bytes: usize) -> Result<usize> {
///     ensure!(bytes % 2 == 0, INVALID_VALUE, "{bytes} bytes cannot be halved");
///     Ok(bytes / 2)
/// }
/// assert!(half(3).is_err());
/// ```
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $code:ident, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::error!($code, $($cause)+));
        }
    };
}

/// Makes an [`Error`] from the name of a [`Code`] and a formatted cause.
#[macro_export]
macro_rules! error {
    ($code:ident, $($cause:tt)+) => {
        $crate::Error::formatted($crate::Code::$code, format_args!($($cause)+))
    };
}
