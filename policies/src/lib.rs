//! The built-in [`layers`], and the [`Rules`] that choose among them from a device's facts.
//!
//! Nothing here knows which backend is beneath, so the mock runs the layers that a GPU would get.
//!
//! ```
//! use cladding_core::info::DeviceInfo;
//! use cladding_policies::{Rules, layers};
//!
//! let mut device = DeviceInfo::default();
//! device.platform.name = "Intel(R) OpenCL".into();
//!
//! let rules = Rules::builtin().edited("-lock-builds")?;
//! let stack = rules.stack([&device]).with(layers::build_options("-DN=4"));
//! assert!(stack.get("lock-kernel-creation").is_some());
//! assert!(stack.get("lock-builds").is_none());
//! # Ok::<(), cladding_core::Error>(())
//! ```

#![deny(unsafe_code)]

pub mod faults;
mod gates;
pub mod layers;
mod memories;
mod naps;
mod pieces;
mod pins;
mod rules;
mod threads;

pub use rules::{Evidence, Match, Rank, Remedy, Rule, Rules, Standing, Text};
