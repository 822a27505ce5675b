//! Turns faults into findings: describes the first, counts the repeats, drops the allowed.

use std::collections::BTreeMap;

use super::Machine;
use crate::ir::{Location, Space};
use crate::run::memory::DEFINED;
use crate::run::plan::{Backing, RegionId};
use crate::run::taint::{self, Cause};
use crate::run::{
    AccessKind, Allocation, Allowance, Argument, Finding, Image, Origin, Place, Problem, Use, steps,
};
use crate::source::Position;

/// The longest excerpt of a line, in characters.
const EXCERPT: usize = 160;

/// Faults at one place are repeats if they agree in this and in one number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fold {
    /// The number is a region, as it is for the next four.
    OutOfBounds,
    InvalidPointer,
    Misaligned,
    Permission,
    /// With this other place.
    Race(Location),
    /// The number is a taint.
    Undefined,
    /// Into this region. The number is a taint.
    UndefinedStored(usize),
    Divergence,
    Call,
}

#[derive(Default)]
pub(super) struct Reports {
    pub findings: Vec<Finding>,
    /// The position of each fault's finding, or `None` if it is allowed.
    seen: BTreeMap<(Location, Fold, usize), Option<usize>>,
    origins: BTreeMap<u8, Origin>,
}

impl Machine<'_> {
    /// Notes a fault of the current work-item, and says whether it counts.
    pub(super) fn report(
        &mut self,
        location: Location,
        (fold, number): (Fold, usize),
        describe: impl FnOnce(&mut Self) -> Problem,
    ) -> bool {
        let key = match fold {
            // A race is the same whichever of its places runs first.
            Fold::Race(other) => (location.min(other), Fold::Race(location.max(other)), number),
            _ => (location, fold, number),
        };
        let position = match self.reports.seen.get(&key) {
            Some(&position) => position.inspect(|&at| self.reports.findings[at].count += 1),
            None => {
                let problem = describe(self);
                let allowed = self.job.settings.allowed.iter().any(|it| self.allows(it, &problem));
                let position = (!allowed).then(|| self.add_finding(location, problem));
                *self.reports.seen.entry(key).or_insert(position)
            }
        };
        self.charge(if position.is_some() { steps::FAULT } else { 0 });
        position.is_some()
    }

    fn allows(&self, allowance: &Allowance, problem: &Problem) -> bool {
        allowance.kind == problem.kind()
            && allowance.kernel.as_ref().is_none_or(|name| *name == self.job.kernel.name)
            && allowance.buffer.as_ref().is_none_or(|name| problem.concerns(name))
    }

    pub(super) fn add_finding(&mut self, location: Location, problem: Problem) -> usize {
        self.reports.findings.push(Finding {
            kernel: self.job.kernel.name.as_str().into(),
            place: self.place(location),
            work_item: self.job.geometry.work_item(self.group, self.context.item),
            problem,
            count: 1,
        });
        self.reports.findings.len() - 1
    }

    /// Reports `usage` of a value with these `taints`, unless they are all zero.
    pub(super) fn report_undefined(&mut self, taints: u64, usage: &Use, location: Location) {
        if taints != 0 {
            let taint = taint::telling(&taints.to_le_bytes());
            self.report(location, (Fold::Undefined, taint.into()), |this| {
                Problem::UndefinedValue { usage: usage.clone(), origin: this.origin(taint) }
            });
        }
    }

    pub(super) fn report_call(&mut self, location: Location, reason: impl ToString) {
        self.report(location, (Fold::Call, 0), |_| Problem::InvalidCall(reason.to_string()));
    }

    /// Reports the texel whose coordinates are in the context's data.
    pub(super) fn report_outside(&mut self, kind: AccessKind, id: RegionId, location: Location) {
        self.report(location, (Fold::OutOfBounds, id.index()), |this| Problem::OutsideImage {
            kind,
            image: this.allocation(id),
            texel: bytemuck::pod_read_unaligned(&this.context.data[..size_of::<[i64; 3]>()]),
            size: this.image(id).map_or([0; 3], |image| image.size),
        });
    }

    fn image(&self, id: RegionId) -> Option<&Image<'_>> {
        let Backing::Argument(index) = self.job.plan.regions[id].backing else {
            return None;
        };
        match &self.job.arguments[index] {
            Argument::Image(image) => Some(image),
            _ => None,
        }
    }

    pub(super) fn place(&self, Location { file, offset }: Location) -> Place {
        let Position { file, line, text, range } =
            self.job.module.files[file].position(offset..offset);
        Place {
            file: file.clone(),
            line,
            column: text[..range.start].chars().count() as u32 + 1,
            excerpt: text.trim().chars().take(EXCERPT).collect::<String>().into(),
        }
    }

    pub(super) fn allocation(&self, id: RegionId) -> Allocation {
        let region = &self.job.plan.regions[id];
        Allocation {
            name: region.name.clone(),
            label: self.job.view(id).and_then(|view| view.label).map(Into::into),
            argument: match region.backing {
                Backing::Argument(index) => Some(index),
                _ => None,
            },
            space: region.space,
            bytes: self.job.size(region) as u64,
            element_bytes: self
                .image(id)
                .map_or(region.element_bytes, |it| it.format.texel_bytes() as u64),
        }
    }

    pub(super) fn origin(&mut self, taint: u8) -> Origin {
        if let Some(known) = self.reports.origins.get(&taint) {
            return known.clone();
        }
        let origin = match self.job.compiled.tables.causes.of(taint) {
            None => Origin::Unknown,
            Some(Cause::Variable(name)) => {
                Origin::Variable { name: name.clone(), space: Space::Private }
            }
            Some(Cause::Division(location)) => Origin::DivisionByZero(self.place(*location)),
            Some(Cause::Cast(location)) => Origin::WrongSpace(self.place(*location)),
            Some(&Cause::Region(id)) => match &self.job.plan.regions[id] {
                region if region.space != Space::Global => {
                    Origin::Variable { name: region.name.clone(), space: region.space }
                }
                _ => self.copied_from(id).unwrap_or_else(|| Origin::Argument(self.allocation(id))),
            },
        };
        self.reports.origins.entry(taint).or_insert(origin).clone()
    }

    /// Where the undefined bytes of a region were copied from, if all of them were.
    fn copied_from(&mut self, id: RegionId) -> Option<Origin> {
        let range = self.job.view(id)?.range;
        let shadow = &mut self.locks[self.memory_of[id.index()]].1;
        let states = &shadow.states()[range];
        let state =
            *states.iter().find(|&&state| state != DEFINED).filter(|_| !states.contains(&0))?;
        Some(shadow.origin(state))
    }
}
