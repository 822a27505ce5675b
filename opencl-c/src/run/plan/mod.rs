//! Prepares a kernel for code generation: one flat function, and all that can be proved about it.
//!
//! Nothing here depends on a launch's sizes or values, and nothing here knows Cranelift.

mod facts;
mod inline;
mod liveness;
mod regions;
mod simplify;
mod usage;

use std::ops::Range;

pub(super) use facts::{Doubt, Facts, Fixed, divides};
pub(super) use liveness::Liveness;
pub(super) use regions::{Region, RegionId, Regions, Source, WIDEST_GRANULE};

use super::LaunchError;
use super::cell::{PerSpace, Racers};
use super::taint::{Cause, Causes};
use crate::ir::{Function, Kernel, Location, Module, Op, Order, ParamKind, Space, Var};

/// A kernel, ready for code generation.
#[derive(Debug)]
pub(super) struct Plan {
    /// The code, in reverse postorder and with no calls.
    pub function: Function,
    /// The live variables, less those that are fixed.
    pub liveness: Liveness,
    pub regions: Regions,
    /// Whether several arguments may view one memory.
    pub aliased: bool,
    /// Where the value of each argument lies among the bytes of all of them.
    pub arguments: Vec<Range<usize>>,
    /// The size of a work-item's private variables.
    pub private_bytes: u64,
    /// The places whose accesses may race.
    pub racers: PerSpace<Racers>,
    /// The sources of undefined values that regions account for.
    pub causes: Causes,
    /// Whether some barrier may fence global memory.
    pub fences_global: bool,
    /// Whether some atomic operation may order other accesses.
    pub synchronises: bool,
    /// Whether there is a fence, which lends its order to relaxed atomic operations.
    pub has_fence: bool,
    facts: Vec<Facts>,
    escaped: Vec<RegionId>,
}

impl Plan {
    pub(super) fn new(
        module: &Module,
        kernel: &Kernel,
        aliased: bool,
    ) -> Result<Self, LaunchError> {
        let mut function = inline::flatten(module, kernel.function)?;
        simplify::order_blocks(&mut function);
        let liveness = Liveness::new(&function)?;
        simplify::remove_unused(&mut function, &liveness);

        let regions = Regions::new(module, kernel, &function)?;
        let (arguments, params) = place_arguments(kernel, &function, &regions);
        let facts = facts::infer(&function, &params, &regions);
        let mut liveness = Liveness::new(&function)?;
        liveness.retain(|var| facts[var.index()].fixed.is_none());
        let mut plan = Self {
            function,
            liveness,
            regions,
            aliased,
            arguments,
            private_bytes: 0,
            racers: PerSpace::default(),
            causes: Causes::default(),
            fences_global: false,
            synchronises: false,
            has_fence: false,
            facts,
            escaped: Vec::new(),
        };
        plan.find_reachable();
        plan.find_contention();
        plan.find_ordering();
        plan.place_regions();
        Ok(plan)
    }

    pub(super) fn facts(&self, var: Var) -> &Facts {
        &self.facts[var.index()]
    }

    pub(super) fn ops(&self) -> impl Iterator<Item = &(Op, Location)> {
        self.function
            .blocks
            .iter()
            .flat_map(|(_, block)| &block.ops)
    }

    fn find_ordering(&mut self) {
        let (mut atomics, mut ordered, mut fences, mut global) = (false, false, false, false);
        for (op, _) in self.ops() {
            match *op {
                Op::Atomic { order, .. } => {
                    atomics = true;
                    ordered |= order != Order::Relaxed;
                }
                Op::Fence { order } => fences |= order != Order::Relaxed,
                Op::Barrier { flags } => {
                    global |= !matches!(self.facts(flags).fixed, Some(Fixed::Bits(0 | 1)));
                }
                _ => {}
            }
        }
        self.synchronises = ordered || atomics && fences;
        (self.has_fence, self.fences_global) = (fences, global);
    }

    fn place_regions(&mut self) {
        for id in self.regions.filter(|region| region.used) {
            let region = &mut self.regions[id];
            if region.space == Space::Private {
                region.frame_offset = self.private_bytes;
                self.private_bytes += region.size.next_multiple_of(8);
            }
            if matches!(region.source, Source::Argument(_) | Source::Slot) {
                region.taint = self
                    .causes
                    .taint(Cause::Region(id), region.space == Space::Global);
            }
        }
    }
}

/// The bytes of each argument, and the value of each of the function's parameters.
fn place_arguments(
    kernel: &Kernel,
    function: &Function,
    regions: &Regions,
) -> (Vec<Range<usize>>, Vec<Fixed>) {
    let (mut places, mut values) = (Vec::new(), Vec::new());
    let mut own_regions = regions
        .filter(|it| matches!(it.source, Source::Argument(_)))
        .into_iter();
    let mut end = 0;
    for param in &kernel.params {
        let start = end;
        let lanes = match param.kind {
            ParamKind::Lanes(lanes) => lanes,
            ParamKind::Sampler => 1,
            ParamKind::Aggregate(_) | ParamKind::Pointer { .. } | ParamKind::Image => {
                let region = own_regions
                    .next()
                    .expect("each such parameter has a region");
                end += regions[region].size as usize;
                values.push(Fixed::Start(region));
                0
            }
        };
        for _ in 0..lanes {
            let size = function.vars[function.params[values.len()]].size();
            values.push(Fixed::Argument(end));
            end += size as usize;
        }
        places.push(start..end);
    }
    (places, values)
}
