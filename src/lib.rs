//! OpenCL host code that runs on any driver and is tested on none.

mod startup;
#[cfg(feature = "mock")]
pub mod testing;

pub use cladding_core::*;
#[cfg(feature = "mock")]
pub use cladding_mock as mock;
#[cfg(feature = "opencl")]
pub use cladding_opencl::OpenCl;
pub use cladding_policies::{
    Evidence, Match, Rank, Remedy, Rule, Rules, Standing, Text, faults, layers,
};
pub use startup::{Plan, Startup, devices, open};

/// Compiles and runs the Rust snippets of the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/getting-started.md")]
    mod getting_started {}
    #[doc = include_str!("../docs/layers.md")]
    mod layers {}
    #[doc = include_str!("../docs/backends.md")]
    mod backends {}
    #[doc = include_str!("../docs/command.md")]
    mod command {}
    #[doc = include_str!("../docs/migrating.md")]
    mod migrating {}
    #[doc = include_str!("../docs/remote.md")]
    mod remote {}
    #[doc = include_str!("../docs/testing.md")]
    mod testing {}
}
