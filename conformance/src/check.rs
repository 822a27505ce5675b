//! The assertions of the cases, which fail with a message rather than a panic.

use std::fmt::{Debug, Display};
use std::panic::Location;
use std::path::Path;
use std::pin::pin;
use std::task::{Context, Waker};

use cladding_core::{Code, Error};

pub(crate) type Outcome<T = ()> = Result<T, Stop>;

/// Why a case ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    Failed(String),
    Skipped(String),
}

impl Stop {
    #[track_caller]
    pub(crate) fn failed(how: impl Display) -> Self {
        let at = Location::caller();
        let file = Path::new(at.file()).file_name().unwrap_or_default();
        Self::Failed(format!("{how} [{}:{}]", file.display(), at.line()))
    }
}

impl<E: std::error::Error> From<E> for Stop {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

/// Fails with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::check::Stop::failed(format_args!($($message)+))),
        }
    };
}

pub(crate) use require;

#[track_caller]
pub(crate) fn same<T: PartialEq<U> + Debug, U: Debug>(actual: T, expected: U) -> Outcome {
    require!(actual == expected, "got {actual:?}, not {expected:?}");
    Ok(())
}

/// [`same`] for lists, of which it shows only the first difference.
#[track_caller]
pub(crate) fn same_items<T: PartialEq + Debug>(
    actual: &[T],
    expected: impl IntoIterator<Item = T>,
) -> Outcome {
    let expected: Vec<_> = expected.into_iter().collect();
    let (got, wanted) = (actual.len(), expected.len());
    require!(got == wanted, "got {got} elements, not {wanted}");
    for (index, (got, wanted)) in actual.iter().zip(&expected).enumerate() {
        require!(got == wanted, "element {index} is {got:?}, not {wanted:?}");
    }
    Ok(())
}

#[track_caller]
pub(crate) fn near(actual: &[f32], expected: &[f32], tolerance: f32) -> Outcome {
    same(actual.len(), expected.len())?;
    for (index, (got, wanted)) in actual.iter().zip(expected).enumerate() {
        require!((got - wanted).abs() <= tolerance, "element {index} is {got}, not {wanted}");
    }
    Ok(())
}

/// The call must have failed with this code.
#[track_caller]
pub(crate) fn refused<T>(result: Result<T, impl Into<Error>>, code: Code) -> Outcome<Error> {
    match result.map_err(Into::into) {
        Err(error) if error.code() == code => Ok(error),
        Err(error) => Err(Stop::failed(format_args!("{code} was due, but it is: {error}"))),
        Ok(_) => Err(Stop::failed(format_args!("{code} was due, but the call succeeded"))),
    }
}

/// Polls once, which registers the future's callback, and fails in these words if it is ready.
#[track_caller]
pub(crate) fn still_pending(future: impl Future, otherwise: &str) -> Outcome {
    let poll = pin!(future).poll(&mut Context::from_waker(Waker::noop()));
    require!(poll.is_pending(), "{otherwise}");
    Ok(())
}

/// Says which of several rounds of a case has failed.
pub(crate) fn during(round: impl Display, run: impl FnOnce() -> Outcome) -> Outcome {
    run().map_err(|stop| match stop {
        Stop::Failed(how) => Stop::Failed(format!("{round}: {how}")),
        skipped => skipped,
    })
}
