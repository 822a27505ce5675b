//! OpenCL host code that runs on any driver and is tested on none.

pub use cladding_core::*;
