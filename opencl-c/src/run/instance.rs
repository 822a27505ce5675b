//! A program loaded on a device, and the way from a launch to its machine code.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::codegen::Compiled;
use super::machine::{Geometry, Job};
use super::plan::{Backing, Plan, Regions, Variant};
use super::{Argument, LaunchError, Memory, NdRange, OutOfMemory, Outcome, Settings, abi, cell};
use crate::Program;
use crate::ir::Global;

/// The variants that one kernel keeps. A new one beyond these replaces the oldest.
const VARIANTS: usize = 32;

type Lazy<T> = OnceLock<Result<T, LaunchError>>;

fn force<T>(
    lazy: &Lazy<T>,
    make: impl FnOnce() -> Result<T, LaunchError>,
) -> Result<&T, LaunchError> {
    lazy.get_or_init(make).as_ref().map_err(Clone::clone)
}

/// The machine code of a program's kernels, each compiled when first launched.
#[derive(Debug, Default)]
pub(crate) struct Code {
    kernels: Mutex<Vec<Vec<Arc<Entry>>>>,
}

#[derive(Debug)]
struct Entry {
    variant: Variant,
    plan: Lazy<Plan>,
    /// The code that every launch starts with.
    narrow: Lazy<Compiled>,
    /// The same with wide cells, for a launch that runs out of narrow stamps.
    wide: Lazy<Compiled>,
}

impl Code {
    fn entry(&self, kernel: usize, variant: Variant) -> Arc<Entry> {
        let mut kernels = self.kernels.lock();
        if kernels.len() <= kernel {
            kernels.resize_with(kernel + 1, Vec::new);
        }
        let entries = &mut kernels[kernel];
        if let Some(entry) = entries.iter().find(|entry| entry.variant == variant) {
            return entry.clone();
        }
        if entries.len() == VARIANTS {
            entries.remove(0);
        }
        let entry =
            Arc::new(Entry { variant, plan: Lazy::new(), narrow: Lazy::new(), wide: Lazy::new() });
        entries.push(entry.clone());
        entry
    }
}

/// A program with its own program-scope variables, which keep their values between launches.
///
/// ```
/// use cladding_opencl_c::run::{FindingKind, Instance, Memory, NdRange, Settings};
///
/// let source = "kernel void count(global int *out) { out[get_global_id(0)] = 7; }";
/// let program = cladding_opencl_c::build(&source.into(), &Default::default(), &Default::default())?;
/// let out = Memory::new(4 * 60)?;
/// let range = NdRange::new([64], [16]);
/// let outcome = Instance::new(&program).launch(0, &range, &[(&out).into()], &Settings::default())?;
///
/// let finding = &outcome.findings[0];
/// assert_eq!((finding.kind(), finding.count), (FindingKind::OutOfBounds, 4));
/// assert_eq!(finding.work_item.global[0], 60);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Instance {
    program: Program,
    globals: Vec<OnceLock<Result<Memory, OutOfMemory>>>,
}

impl Instance {
    /// Loads a program. Nothing is compiled before a launch needs it.
    pub fn new(program: &Program) -> Self {
        let globals = program.module().globals.iter().map(|_| OnceLock::new()).collect();
        Self { program: program.clone(), globals }
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Runs the kernel at position `kernel` of [`Program::kernels`] to its end.
    pub fn launch(
        &self,
        kernel: usize,
        range: &NdRange,
        arguments: &[Argument<'_>],
        settings: &Settings,
    ) -> Result<Outcome, LaunchError> {
        let (module, number) = (self.program.module(), kernel);
        let kernel = module.kernels.get(number).ok_or(LaunchError::NoSuchKernel(number))?;
        let (expected, given) = (kernel.params.len(), arguments.len());
        if expected != given {
            return Err(LaunchError::ArgumentCount { expected, given });
        }
        let geometry = &Geometry::new(range, &settings.group_order)?;
        let entry = self.program.code().entry(number, Variant::of(arguments));
        let plan = force(&entry.plan, || Plan::new(module, kernel, entry.variant.clone()))?;
        let compiled = force(&entry.narrow, || Compiled::new(plan, cell::NARROW))?;
        let wide = &|| force(&entry.wide, || Compiled::new(plan, cell::WIDE));

        let mut globals = SmallVec::<[_; 4]>::new();
        for (id, region) in plan.regions.iter().filter(|(_, region)| region.used) {
            if let Backing::Global { id: global, .. } = region.backing {
                let memory =
                    self.globals[global.index()].get_or_init(|| load(&module.globals[global]));
                globals.push((id, memory.as_ref().map_err(|error| *error)?));
            }
        }
        let globals = &globals;
        Job { module, kernel, plan, compiled, wide, geometry, arguments, globals, settings }.run()
    }
}

fn load(global: &Global) -> Result<Memory, OutOfMemory> {
    let memory = Memory::new(global.size as usize)?;
    memory.define(0..memory.len());
    memory.write(0, &global.bytes);
    for pointer in &global.pointers {
        let start = abi::start_address(Regions::of_global(pointer.target));
        memory.write(pointer.at as usize, &start.wrapping_add_signed(pointer.offset).to_le_bytes());
    }
    Ok(memory)
}
