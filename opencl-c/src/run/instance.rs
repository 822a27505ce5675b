//! A program loaded on a device.

use super::{Argument, LaunchError, NdRange, Outcome, Settings};
use crate::Program;

/// The machine code of a program's kernels, each compiled when first launched.
#[derive(Debug, Default)]
pub(crate) struct Code {}

/// A program with its own program-scope variables, which keep their values between launches.
#[derive(Debug)]
pub struct Instance {
    program: Program,
}

impl Instance {
    /// Loads a program. Nothing is compiled or allocated before a launch needs it.
    pub fn new(program: &Program) -> Self {
        Self {
            program: program.clone(),
        }
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Runs the kernel at position `kernel` of [`Program::kernels`] to its end.
    pub fn launch(
        &self,
        kernel: usize,
        _range: &NdRange,
        _arguments: &[Argument<'_>],
        _settings: &Settings,
    ) -> Result<Outcome, LaunchError> {
        Err(LaunchError::NoSuchKernel(kernel))
    }
}
