//! The objects of the C API, and its functions in terms of a backend.

// The specification fixes these functions' parameters.
#![allow(clippy::too_many_arguments)]

pub(crate) mod argument;
pub(crate) mod build;
pub(crate) mod context;
mod destructor;
pub(crate) mod device;
pub(crate) mod event;
pub(crate) mod image;
pub(crate) mod kernel;
pub(crate) mod mapping;
pub(crate) mod memory;
mod owned;
pub(crate) mod platform;
pub(crate) mod program;
mod properties;
pub(crate) mod queue;
pub(crate) mod sampler;
pub(crate) mod transfer;
