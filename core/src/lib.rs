//! The core of cladding: the typed API, validation, and the traits that backends and layers implement.
//!
//! Programs depend on the `cladding` crate, which re-exports this one and adds start-up. This crate
//! knows no driver and no policy.

pub mod backend;
mod code;
mod constants;
mod error;
pub mod info;
mod stack;

pub use code::Code;
pub use error::{BuildLog, Error, Result};
pub use stack::{Place, Policy, Stack};
