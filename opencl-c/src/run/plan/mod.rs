//! Prepares a kernel for code generation: one flat function, and all that can be proved about it.
//!
//! Nothing here depends on more of a launch than its [`Variant`], and nothing here knows Cranelift.

mod facts;
mod inline;
mod liveness;
mod regions;
mod simplify;
mod usage;
mod variant;

use std::ops::Range;

pub(super) use facts::{Doubt, Facts, Fixed, divides};
pub(super) use liveness::Liveness;
pub(super) use regions::{Backing, Region, RegionId, Regions, WIDEST_GRANULE};
pub(super) use variant::Variant;

use super::abi::ImageShape;
use super::cell::{PerSpace, Racers, fenced};
use super::taint::{Cause, Causes};
use super::{ImageFormat, LaunchError, limits};
use crate::ImageKind;
use crate::ir::{Function, Kernel, Location, Module, Op, Order, ParamKind, Space, Var};

/// A kernel, ready for code generation.
#[derive(Debug)]
pub(super) struct Plan {
    /// The code, in reverse postorder and with no calls.
    pub function: Function,
    /// The live variables, less those that are fixed.
    pub liveness: Liveness,
    pub regions: Regions,
    pub variant: Variant,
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
    /// Whether a fence may name the space, and so lend its order to relaxed atomic operations.
    pub has_fence: PerSpace<bool>,
    facts: Vec<Facts>,
    escaped: Vec<RegionId>,
}

/// An image that code is made for.
#[derive(Clone, Copy)]
pub(super) struct KnownImage {
    pub region: RegionId,
    pub kind: ImageKind,
    pub format: ImageFormat,
    /// The offset of its [`ImageShape`] among the arguments.
    pub shape: usize,
}

impl Plan {
    pub(super) fn new(
        module: &Module,
        kernel: &Kernel,
        variant: Variant,
    ) -> Result<Self, LaunchError> {
        let mut function = inline::flatten(module, kernel.function)?;
        simplify::order_blocks(&mut function);
        let liveness = Liveness::new(&function)?;
        if simplify::remove_unused(&mut function, &liveness) > limits::LIVE_AT_ONCE {
            let reason = format!("more than {} scalars are live at once", limits::LIVE_AT_ONCE);
            return Err(LaunchError::TooLarge(reason));
        }

        let regions = Regions::new(module, kernel, &function)?;
        let (arguments, params) = place_arguments(kernel, &function, &regions, &variant);
        let facts = facts::infer(&function, &params, &regions);
        let mut liveness = Liveness::new(&function)?;
        liveness.retain(|var| facts[var.index()].fixed.is_none());
        let mut plan = Self {
            function,
            liveness,
            regions,
            variant,
            arguments,
            private_bytes: 0,
            racers: PerSpace::default(),
            causes: Causes::default(),
            fences_global: false,
            synchronises: false,
            has_fence: PerSpace::default(),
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
        self.function.blocks.iter().flat_map(|(_, block)| &block.ops)
    }

    /// The image in `var`. OpenCL C has no way to choose one while a kernel runs.
    pub(super) fn image(&self, var: Var) -> Option<KnownImage> {
        let region = self.facts(var).region()?;
        let mut images = self.variant.images.iter();
        let &(index, kind, format) =
            images.find(|image| self.regions[region].backing == Backing::Argument(image.0))?;
        Some(KnownImage { region, kind, format, shape: self.arguments[index].start })
    }

    fn find_ordering(&mut self) {
        let mut is_read = vec![false; self.function.vars.len()];
        for (_, block) in self.function.blocks.iter() {
            let inputs = block.ops.iter().flat_map(|(op, _)| op.operands().0);
            for var in inputs.chain(block.end.0.inputs().iter().copied()) {
                is_read[var.index()] = true;
            }
        }
        let (mut observed, mut ordered, mut global) = (false, false, false);
        let mut fences = PerSpace::default();
        let named = |flags: Var| match self.facts(flags).fixed {
            Some(Fixed::Bits(bits)) => fenced(bits),
            _ => fenced(u64::MAX),
        };
        for (op, _) in self.ops() {
            match *op {
                Op::Atomic { dst, order, .. } => {
                    observed |= is_read[dst.index()];
                    ordered |= order != Order::Relaxed;
                }
                Op::Fence { flags, order } if order != Order::Relaxed => {
                    ordered = true;
                    named(flags).for_each(|space| fences[space] = true);
                }
                Op::Barrier { flags } => global |= named(flags).any(|it| it == Space::Global),
                _ => {}
            }
        }
        // A work-item that never looks at an atomic object cannot know what is ordered before it.
        self.synchronises = observed && ordered;
        (self.has_fence, self.fences_global) = (fences, global);
    }

    fn place_regions(&mut self) {
        for id in self.regions.filter(|region| region.used) {
            let region = &mut self.regions[id];
            if region.space == Space::Private {
                region.frame_offset = self.private_bytes;
                self.private_bytes += region.size.next_multiple_of(8);
            }
            if matches!(region.backing, Backing::Argument(_) | Backing::Slot) {
                region.taint = self.causes.taint(Cause::Region(id), region.space == Space::Global);
            }
        }
    }
}

/// The bytes of each argument, and the value of each of the function's parameters.
fn place_arguments(
    kernel: &Kernel,
    function: &Function,
    regions: &Regions,
    variant: &Variant,
) -> (Vec<Range<usize>>, Vec<Fixed>) {
    let (mut places, mut values) = (Vec::new(), Vec::new());
    let mut own_regions =
        regions.filter(|it| matches!(it.backing, Backing::Argument(_))).into_iter();
    let mut end = 0;
    for (index, param) in kernel.params.iter().enumerate() {
        let start = end;
        let lanes = match param.kind {
            ParamKind::Lanes(lanes) => lanes,
            ParamKind::Sampler => {
                let sampler = variant.samplers.iter().find(|sampler| sampler.0 == index);
                values.push(Fixed::Bits(sampler.map_or(0, |sampler| sampler.1.bits().into())));
                0
            }
            ParamKind::Aggregate(_) | ParamKind::Pointer { .. } | ParamKind::Image => {
                let region = own_regions.next().expect("each such parameter has a region");
                let is_image = param.kind == ParamKind::Image;
                end +=
                    if is_image { size_of::<ImageShape>() } else { regions[region].size as usize };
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
