//! The behaviour suite for any [`Backend`](cladding_core::backend::Backend): cladding's own, yours,
//! or a real driver beneath one.
//!
//! Each [`Case`] drives the typed API, and is skipped, with the reason, on a device that lacks what
//! it [needs](Need). So a backend with no compiler, or no images, passes by saying so in its
//! [`DeviceInfo`](cladding_core::info::DeviceInfo).
//!
//! ```
//! use std::sync::Arc;
//!
//! use cladding_conformance::Subject;
//! use cladding_core::{Device, Result, backend::Driver};
//!
//! fn conforms(driver: impl Driver) -> Result<()> {
//!     let devices = Device::all(Arc::new(driver))?;
//!     let report = Subject::new(&devices[0]).run_all();
//!     assert!(report.is_clean(), "{report}");
//!     Ok(())
//! }
//! ```
//!
//! Real drivers hang and abort. [`Isolated`] runs cases in a child process with a time limit, and
//! [`Deviation`] lists what each driver is known to get wrong.

mod case;
mod cases;
mod check;
mod deviations;
mod isolated;
mod lab;
mod subject;
mod verdict;

pub use case::{Case, Hazard, Need};
pub use deviations::{Course, Deviation};
pub use isolated::{Isolated, serve};
pub use subject::Subject;
pub use verdict::{Report, Verdict};

/// The label of the buffers that cases leave mapped on purpose, for a backend that finds leaks.
pub const LEFT_MAPPED: &str = "left mapped";
