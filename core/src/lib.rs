//! The core of cladding: the typed API, validation, and the traits that backends and layers implement.
//!
//! Programs depend on the `cladding` crate, which re-exports this one and adds start-up. This crate
//! knows no driver and no policy.

mod api;
pub mod backend;
mod code;
mod constants;
mod error;
pub mod info;
mod stack;
mod traffic;
pub mod validation;

pub use api::*;
pub use backend::{
    Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, MemoryFlags, Migration,
    NdRange, Partition, Profile, QueueFlags, SamplerInfo, Stage, Status,
};
pub use bytemuck::{Pod, Zeroable};
pub use code::Code;
pub use error::{BuildLog, Error, Result};
pub use stack::{Place, Policy, Stack};
