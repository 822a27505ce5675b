//! Keeps back the binaries that a driver cannot load again.

use std::collections::BTreeSet;

use cladding_core::backend::{Backend, Build, Input, Layer, Object, ProgramId, Site};
use cladding_core::{Place, Policy, Result, error};
use parking_lot::Mutex;

/// `refuse-linked-binaries`: a program that was compiled or linked as a step of its own gives no
/// binary.
pub fn refuse_linked_binaries() -> Policy {
    Policy::new("refuse-linked-binaries", |_| RefuseBinaries::default())
        .at(Place::Driver)
        .allowing_repeats()
}

#[derive(Default)]
struct RefuseBinaries(Mutex<BTreeSet<Object>>);

impl Layer for RefuseBinaries {
    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        let is_step = matches!(build.input, Input::Compile { .. } | Input::Link(_));
        next.build(build)
            .inspect(|&program| self.0.lock().extend(is_step.then_some(Object::from(program))))
    }

    fn program_binary(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        device: usize,
    ) -> Result<Vec<u8>> {
        if self.0.lock().contains(&program.into()) {
            let error = error!(INVALID_OPERATION, "the driver would crash on loading this binary");
            return Err(error.with_cure("build the program from source in one step"));
        }
        next.program_binary(program, device)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.0.lock().remove(&object);
        next.release(object, site)
    }
}
