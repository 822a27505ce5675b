//! Compiling and linking: the way from source to a program.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Diagnostics, Options, Signature, Source, Target};

/// A compiled source or a library, ready to be linked. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Object {
    warnings: Diagnostics,
}

impl Object {
    /// The warnings of its compilation.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }
}

/// A linked program. Clones are cheap and share machine code.
#[derive(Clone, Debug)]
pub struct Program(Arc<Linked>);

#[derive(Debug)]
struct Linked {
    kernels: Vec<Signature>,
    warnings: Diagnostics,
    included: Vec<PathBuf>,
    module: crate::ir::Module,
    code: crate::run::Code,
}

impl Program {
    pub(crate) fn module(&self) -> &crate::ir::Module {
        &self.0.module
    }

    pub(crate) fn code(&self) -> &crate::run::Code {
        &self.0.code
    }

    /// The kernels, in the order of their definitions.
    pub fn kernels(&self) -> &[Signature] {
        &self.0.kernels
    }

    /// The warnings of its build.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }

    /// The files that `#include` read.
    pub fn included_files(&self) -> &[PathBuf] {
        &self.0.included
    }
}

/// Compiles one source. `#include` finds `headers` by name, before any file.
pub fn compile(
    source: &Source,
    _headers: &[Source],
    _options: &Options,
    _target: &Target,
) -> Result<Object, Diagnostics> {
    Err(Diagnostics::unsupported(source.name()))
}

/// Links objects and libraries into a program.
pub fn link(_objects: &[Object]) -> Result<Program, Diagnostics> {
    Err(Diagnostics::unsupported(""))
}

/// Gathers objects and libraries into a library, which may leave names undefined.
pub fn link_library(_objects: &[Object]) -> Result<Object, Diagnostics> {
    Err(Diagnostics::unsupported(""))
}

/// Compiles and links one source.
pub fn build(source: &Source, options: &Options, target: &Target) -> Result<Program, Diagnostics> {
    link(&[compile(source, &[], options, target)?])
}
