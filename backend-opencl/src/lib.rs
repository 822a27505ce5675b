//! The backend of cladding that runs on real OpenCL drivers.
//!
//! The system's OpenCL loader is opened at run time, so this crate builds with no SDK, and a program
//! that uses it starts with no driver. It knows no vendor: workarounds are layers.
//!
//! ```
//! use cladding_core::backend::Driver;
//! use cladding_opencl::OpenCl;
//!
//! match OpenCl::system().and_then(|driver| driver.platforms()) {
//!     Ok(platforms) => println!("{} platforms", platforms.len()),
//!     Err(error) => println!("{error}"),
//! }
//! ```
//!
//! Layers run beneath validation, so the backend itself checks whatever a driver would take on
//! trust and memory safety depends on: handles, bounds, and the size and lifetime of host memory.

mod adopt;
mod backend;
mod call;
mod callback;
mod context;
mod device;
mod driver;
mod enqueue;
mod event;
mod explain;
mod handle;
mod image;
mod kernel;
mod mapping;
mod memory;
mod notice;
mod outstanding;
mod pinned;
mod prepared;
mod program;
mod queue;
mod realign;
mod sampler;
mod transfer;

pub use driver::OpenCl;
