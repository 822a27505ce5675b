//! An OpenCL C compiler and checking executor, in Rust.

mod diagnostic;
pub mod limits;
mod options;
mod program;
pub mod run;
mod signature;
mod source;
mod target;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use options::{OptionError, Options};
pub use program::{Object, Program, build, compile, link, link_library};
pub use signature::{ImageAccess, ImageKind, Parameter, ParameterKind, Signature};
pub use source::Source;
pub use target::{Target, Version};

pub mod ir;
