//! What a program is built from, and what a build produces.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Options, ProgramId, Site};
use crate::BuildLog;

/// A request to build a program.
#[derive(Clone, Debug)]
pub struct Build {
    /// What to build.
    pub input: Input,
    /// The compiler's options or, for [`Input::Link`], the linker's.
    pub options: Options,
    /// The devices to build for, by index; at least one.
    pub devices: Vec<usize>,
    /// Who asks.
    pub site: Site,
}

/// What a program is built from.
#[derive(Clone, Debug)]
pub enum Input {
    /// OpenCL C, to compile and link into an executable.
    Source(Arc<str>),
    /// OpenCL C, to compile into an object.
    Compile {
        /// The text.
        source: Arc<str>,
        /// Files that it may include without their being on disk.
        headers: Vec<Header>,
    },
    /// Objects and libraries, to link into an executable or, with `-create-library`, a library.
    Link(Vec<ProgramId>),
    /// A saved binary for each of the build's devices. The program is of the kind that was saved.
    Binaries(Vec<Binary>),
    /// A module in an intermediate language, such as SPIR-V.
    Il(Binary),
}

impl Input {
    /// Whether the build takes compiler options, as all but a link do.
    pub fn is_compiled(&self) -> bool {
        !matches!(self, Self::Link(_))
    }
}

/// An included file that is given in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The name in `#include`.
    pub name: String,
    /// The text.
    pub source: Arc<str>,
}

/// Compiled code that someone has vouched for.
#[derive(Clone)]
pub struct Binary(Arc<[u8]>);

impl Binary {
    /// Vouches for a binary.
    ///
    /// # Safety
    ///
    /// Drivers do not check binaries thoroughly, and some run code from them on the host. The bytes
    /// must be a valid module, or what this same driver gave for this same device.
    pub unsafe fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(bytes.into())
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Binary({} bytes)", self.0.len())
    }
}

/// How far a program has been linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    /// Compiled, and to be linked.
    Object,
    /// Linked from objects, and to be linked again.
    Library,
    /// Ready to give kernels.
    Executable,
}

/// What a build produced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramInfo {
    /// How far it has been linked.
    pub kind: ProgramKind,
    /// The devices that it was built for, by index.
    pub devices: Vec<usize>,
    /// The log for each of those devices.
    pub logs: Vec<BuildLog>,
    /// The options that reached the driver.
    pub options: Options,
    /// An executable's kernels.
    pub kernel_names: Vec<String>,
    /// The size of its variables in the global address space.
    pub global_variable_bytes: usize,
}
