//! The machine: one launch in progress. It drives generated code group by group, and serves the
//! calls that the code makes.

mod access;
mod bind;
mod geometry;
mod groups;
mod meeting;
mod ordering;
mod pages;
mod printf;
mod race;
mod report;
mod stray;

use smallvec::SmallVec;

pub(super) use self::geometry::Geometry;
use super::abi::{Context, Descriptor, Operand, Site};
use super::codegen::Compiled;
use super::memory::Locks;
use super::plan::{Plan, RegionId};
use super::zeroed::Zeroed;
use super::{Argument, LaunchError, Memory, OutOfMemory, Outcome, Settings, steps};
use crate::ir::{Kernel, Location, Module, Op};
use crate::stack;

/// Code that takes more bytes of stack than this runs on a thread that is made for it.
const CALLERS_STACK: usize = 16 << 10;

/// All that a launch is given.
pub(super) struct Job<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub plan: &'a Plan,
    /// The code with narrow cells.
    pub compiled: &'a Compiled,
    /// Gives the code with wide ones.
    pub wide: &'a (dyn Fn() -> Result<&'a Compiled, LaunchError> + Sync),
    pub geometry: &'a Geometry,
    pub arguments: &'a [Argument<'a>],
    /// The memory of each program variable that the kernel uses.
    pub globals: &'a [(RegionId, &'a Memory)],
    pub settings: &'a Settings,
}

impl<'a> Job<'a> {
    pub(super) fn run(&'a self) -> Result<Outcome, LaunchError> {
        if self.compiled.stack_bytes <= CALLERS_STACK {
            return self.run_here();
        }
        let bytes = self.compiled.stack_bytes + (2 << 20);
        stack::run_with(bytes, || self.run_here()).map_err(|_| OutOfMemory { bytes })?
    }

    fn run_here(&'a self) -> Result<Outcome, LaunchError> {
        let mut machine = Machine::new(self)?;
        machine.run_groups();
        if let Some(error) = machine.failure.take() {
            return Err(error);
        }
        Ok(Outcome {
            footprints: machine.footprints(),
            steps: machine.steps(),
            findings: std::mem::take(&mut machine.reports.findings),
            printed: std::mem::take(&mut machine.printed),
        })
    }
}

#[repr(C)]
struct Machine<'a> {
    /// First, so that the address that generated code holds is also the machine's.
    context: Context,
    job: &'a Job<'a>,
    /// The job's code whose cells are as wide as those in `pages`.
    code: &'a Compiled,
    /// What the context points to, and local memory.
    _scratch: Zeroed,
    locks: Locks<'a>,
    /// For each region in global memory, the position of its memory in `locks`.
    memory_of: SmallVec<[usize; 16]>,
    pages: pages::Pages,
    /// The number of the current work-group.
    group: usize,
    time: race::Time,
    ordering: ordering::Ordering,
    copies: Vec<meeting::PendingCopy>,
    reports: report::Reports,
    margins: stray::Margins,
    printed: Vec<u8>,
    /// The steps that the machine has added to those of generated code.
    charged: u64,
    /// Whether the launch is to end early.
    halted: bool,
    failure: Option<LaunchError>,
}

/// The function that generated code calls, with the number of a [`Site`] and its two words.
///
/// # Safety
///
/// `context` must be the one that the machine passed to the calling code.
pub(super) unsafe extern "C" fn serve(context: *mut Context, site: usize, first: u64, second: u64) {
    // SAFETY: the context is a machine's first field, and the machine lent all of itself to the
    // code, which now waits for us.
    let machine = unsafe { &mut *context.cast::<Machine<'_>>() };
    machine.charge(steps::CALL);
    match &machine.code.tables.sites[site] {
        Site::Access(site) => machine.serve_access(site, first, second),
        Site::Undefined(usage, location) => machine.report_undefined(second, usage, *location),
        Site::Call(op, location) => machine.serve_call(op, *location),
        Site::Misuse(reason, location) => machine.report_call(*location, reason),
        Site::OutsideImage(kind, image, location) => {
            machine.report_outside(*kind, *image, *location)
        }
        Site::Exhausted(location) => machine.exhausted(machine.job.settings.step_budget, *location),
    }
}

impl Machine<'_> {
    fn serve_call(&mut self, op: &Op, location: Location) {
        match *op {
            Op::CopyBytes { to, from, size } => {
                let to = access::Target::new(self.operand(0), size, to.align, location);
                let from = access::Target::new(self.operand(1), size, from.align, location);
                self.copy(&to, &from);
            }
            Op::Zero { to, size } => {
                let to = access::Target::new(self.operand(0), size, to.align, location);
                self.write(&to, &vec![0; size as usize], None, false);
            }
            Op::Fence { order, .. } => self.fence(self.operand(0).bits, order),
            Op::Printf { ref args, .. } => self.printf(args, location),
            _ => unreachable!("generated code carries out {op:?} itself"),
        }
    }

    /// An input of the current call.
    fn operand(&self, index: usize) -> Operand {
        assert!(index < self.job.compiled.tables.operands);
        // SAFETY: the scratch memory has room for that many operands.
        unsafe { *self.context.operands.add(index) }
    }

    /// Sets a result of the current call.
    fn set_result(&mut self, index: usize, bits: u64, taints: u64) {
        assert!(index < self.job.compiled.tables.operands);
        // SAFETY: the scratch memory has room for that many operands.
        unsafe {
            *self.context.operands.add(index) = Operand { bits, taints, ..Operand::default() }
        }
    }

    fn descriptor(&self, region: RegionId) -> &Descriptor {
        assert!(region.index() < self.job.plan.regions.len());
        // SAFETY: there is one for each region, and they do not change once bound.
        unsafe { &*self.context.descriptors.add(region.index()) }
    }

    /// The address of a work-item's frame. With no meetings, all use one.
    fn frame(&self, item: u64) -> *mut u8 {
        let tables = &self.job.compiled.tables;
        let stride = if tables.meetings.is_empty() { 0 } else { tables.frame.size };
        self.context.frames.wrapping_add(item as usize * stride)
    }

    /// Ends the launch with an error.
    fn fail(&mut self, error: LaunchError) {
        (self.failure, self.halted) = (Some(error), true);
    }

    fn charge(&mut self, steps: u64) {
        self.charged += steps;
        self.context.step_limit = self.context.step_limit.saturating_sub_unsigned(steps);
    }

    fn steps(&self) -> u64 {
        self.context.steps as u64 + self.charged
    }
}
