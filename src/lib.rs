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
