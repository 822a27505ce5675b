//! OpenCL host code that runs on any driver and is tested on none.

mod startup;

pub use cladding_core::*;
#[cfg(feature = "opencl")]
pub use cladding_opencl::OpenCl;
pub use cladding_policies::{Evidence, Match, Rank, Remedy, Rule, Rules, Standing, Text, layers};
pub use startup::{Plan, Startup, devices, open};
