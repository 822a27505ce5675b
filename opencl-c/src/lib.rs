//! An OpenCL C compiler and checking executor, in Rust.
//!
//! [`build`] turns source into a [`Program`], or into [`Diagnostics`] that print as a build log,
//! and [`run`] launches its kernels. No driver, LLVM or C toolchain is involved.
//!
//! ```
//! use cladding_opencl_c::{Options, Source, Target, build};
//!
//! let source = Source::new("scale.cl", "kernel void scale(global float4 *v) { *v *= 0.5; }");
//! let log = build(&source, &Options::default(), &Target::default()).unwrap_err();
//! assert_eq!(log[0].message, "`*` cannot be applied to `float4` and `double`");
//! ```
//!
//! A source passes through these stages, each a module:
//!
//! | Stage | Gives |
//! |---|---|
//! | `lex`, `preprocess` | tokens, each with the macros that it came through |
//! | `parse`, which calls `check` | a typed `tree`, with calls of each `builtin` resolved |
//! | `link`, which calls `lower` | the `ir` of everything that a kernel reaches |
//! | [`run`] | machine code with its checks, when a kernel is first launched |

mod arena;
mod builtin;
mod cache;
mod check;
mod constant;
mod diagnostic;
mod dialect;
mod ir;
mod lex;
pub mod limits;
mod link;
mod lower;
mod operator;
mod options;
mod parse;
mod preprocess;
mod program;
pub mod run;
mod signature;
mod source;
mod stack;
mod target;
mod tree;
mod types;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use options::{OptionError, Options};
pub use program::{Object, Program, build, compile, link, link_library};
pub use signature::{ImageAccess, ImageKind, Parameter, ParameterKind, Signature};
pub use source::{IncludedFile, Source};
pub use target::{Target, Version};
