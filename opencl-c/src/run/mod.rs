//! Runs a program's kernels as machine code, with every access and value checked.
//!
//! A launch runs one work-item after another while its caller waits, so its data and its findings
//! depend only on its arguments and its [`Settings`].

mod abi;
mod cell;
mod codegen;
mod finding;
mod image_format;
mod instance;
mod launch;
pub mod limits;
mod machine;
mod math;
mod memory;
mod plan;
mod rounding;
mod settings;
mod steps;
mod taint;
mod wording;
mod zeroed;

pub use finding::{
    Access, AccessKind, Allocation, Finding, FindingKind, Origin, Place, Problem, Racer, Use,
    WorkItem,
};
pub use image_format::ImageFormat;
pub(crate) use instance::Code;
pub use instance::Instance;
pub use launch::{
    Addressing, Argument, Filter, Footprint, Image, LaunchError, NdRange, Outcome, Permission,
    Sampler, View,
};
pub use memory::{Memory, Undefined};
pub use settings::{Allowance, GroupOrder, Settings};
pub use zeroed::OutOfMemory;

pub use crate::ir::Space;
