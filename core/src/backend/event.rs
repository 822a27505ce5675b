//! What events report, and the callbacks that a driver makes.

use std::sync::Arc;
use std::time::Duration;

use crate::{Code, Error, Result, error};

/// How far a command or user event has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It is in its queue.
    Queued,
    /// It has been sent to the device. A user event stays here until it is set.
    Submitted,
    /// The device is running it.
    Running,
    /// It has ended well.
    Complete,
    /// It has ended badly, or something that it waited for has.
    Failed(Code),
}

/// A point in a command's life that one can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// It has been sent to the device.
    Submitted,
    /// The device has started it.
    Running,
    /// It has ended.
    Complete,
}

impl Status {
    /// The status that OpenCL's number stands for.
    pub fn from_raw(raw: i32) -> Self {
        match raw {
            ..0 => Self::Failed(Code(raw)),
            0 => Self::Complete,
            1 => Self::Running,
            2 => Self::Submitted,
            3.. => Self::Queued,
        }
    }

    /// OpenCL's number for this status.
    pub fn to_raw(self) -> i32 {
        match self {
            Self::Failed(code) => code.0,
            Self::Complete => 0,
            Self::Running => 1,
            Self::Submitted => 2,
            Self::Queued => 3,
        }
    }

    /// Whether waiting for `stage` is over: it was reached, or never will be.
    pub fn has_reached(self, stage: Stage) -> bool {
        self.to_raw() <= Self::from(stage).to_raw()
    }

    /// Whether it has completed or failed.
    pub fn has_ended(self) -> bool {
        self.has_reached(Stage::Complete)
    }

    /// The error of waiting for an event in this state, if it has failed.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Failed(code) => Err(failure(code)),
            _ => Ok(()),
        }
    }
}

fn failure(code: Code) -> Error {
    error!(
        EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        "the event, or one that it waited for, failed with status {code}"
    )
}

impl From<Stage> for Status {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Submitted => Self::Submitted,
            Stage::Running => Self::Running,
            Stage::Complete => Self::Complete,
        }
    }
}

/// Called once, with the status that an event has reached.
pub type Callback = Box<dyn FnOnce(Status) + Send>;

/// The times of a command, in nanoseconds on its device's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// When it was enqueued.
    pub queued_ns: u64,
    /// When it was sent to the device.
    pub submitted_ns: u64,
    /// When it started.
    pub started_ns: u64,
    /// When it ended.
    pub ended_ns: u64,
}

impl Profile {
    /// How long the command ran.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.ended_ns.saturating_sub(self.started_ns))
    }
}

/// Something that a driver reports about a context, outside any call.
#[derive(Clone, Copy, Debug)]
pub struct Notice<'a> {
    /// The driver's text.
    pub message: &'a str,
    /// Binary data whose meaning only the vendor knows.
    pub private: &'a [u8],
}

/// Called for each [`Notice`], on any thread.
pub type Listener = Arc<dyn Fn(Notice<'_>) + Send + Sync>;
