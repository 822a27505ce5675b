//! OpenCL host code that runs on any driver and is tested on none.
//!
//! One typed API runs on real drivers, under layers that work around their defects, and on a mock
//! that runs the kernels in the process and reports what a driver lets pass.
//!
//! ```
//! let gpu = cladding::Startup::new().or_mock().open()?;
//! let source = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }";
//! let scale = gpu.build(source)?.kernel("scale")?;
//! let numbers = gpu.upload(&[1.0_f32, 2.0, 3.0])?;
//! // SAFETY: there is one work-item for each element.
//! unsafe { gpu.queue().launch(&scale, numbers.len(), (&numbers, 10.0_f32)) }?;
//! assert_eq!(gpu.queue().read(&numbers)?, [10.0, 20.0, 30.0]);
//! # Ok::<(), cladding::Error>(())
//! ```
//!
//! | To | Start with |
//! |---|---|
//! | choose a device | [`open`], or [`Startup`], which also lists the environment variables |
//! | make memory and programs | [`Context`], then [`Buffer`], [`Image`], [`Array`] and [`Program`] |
//! | transfer, launch and wait | [`Queue`] and [`Event`], which is a future |
//! | share work among devices | [`QueuePool`] |
//! | test without a driver | `testing::check`, and [`faults`] to make calls fail |
//! | change the layers | [`layers`], [`Stack`] and [`Rule`] |
//! | write a layer or a backend | [`backend`] |
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `opencl` | yes | real drivers, which are loaded at run time |
//! | `mock` | yes | the modules `mock` and `testing`, with a compiler of OpenCL C |
//! | `proptest` | no | `testing::strategies` |
//! | `ndarray` | no | conversions between [`Array`] and the arrays of that crate |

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
    #[doc = include_str!("../docs/kernel-checks.md")]
    mod kernel_checks {}
    #[doc = include_str!("../docs/migrating.md")]
    mod migrating {}
    #[doc = include_str!("../docs/remote.md")]
    mod remote {}
    #[doc = include_str!("../docs/testing.md")]
    mod testing {}
}
