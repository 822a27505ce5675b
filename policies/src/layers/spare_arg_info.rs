//! Builds without argument info where asking for it breaks the driver's assembler.

use cladding_core::backend::{Backend, Build, Layer, Options, ProgramId};
use cladding_core::{Error, Place, Policy, Result};

/// `spare-arg-info`: if a build fails in `ptxas` with a parsing error, builds again without
/// `-cl-kernel-arg-info`. The arguments of all that program's kernels then go unchecked.
pub fn spare_arg_info() -> Policy {
    Policy::new("spare-arg-info", |_| Spare).at(Place::Driver).allowing_repeats()
}

struct Spare;

/// The driver writes the assembly itself, so no source can be to blame for its syntax.
fn is_misassembled(error: &Error) -> bool {
    let mut lines = error.logs().iter().flat_map(|log| log.text.lines());
    lines.any(|line| line.starts_with("ptxas") && line.contains("Parsing error"))
}

impl Layer for Spare {
    fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
        match next.build(build.clone()) {
            Err(error) if is_misassembled(&error) && build.options.contains(Options::ARG_INFO) => {
                build.options.remove(Options::ARG_INFO);
                next.build(build)
            }
            built => built,
        }
    }
}
