//! How a kernel uses each region, which decides how closely the region must be watched.

use std::collections::HashSet;

use smallvec::{SmallVec, smallvec};

use super::regions::{Backing, RegionId, WIDEST_GRANULE};
use super::{Fixed, Plan};
use crate::ir::{Address, AtomicOp, Op, Space, Type};

/// An access that an operation makes.
struct Touch {
    address: Address,
    /// It covers whole runs of this many bytes.
    granule: u64,
    writes: bool,
}

fn touches(op: &Op, plan: &Plan) -> SmallVec<[Touch; 2]> {
    let touch = |address: Address, size: u64, writes: bool| {
        let granule = 1 << (size | address.align | WIDEST_GRANULE).trailing_zeros();
        Touch { address, granule, writes }
    };
    let size = |lanes: &[_]| lanes.iter().map(|&lane| plan.function.vars[lane].size()).sum();
    let whole = |pointer, align| Address { pointer, space: None, align };
    match *op {
        Op::Load { ref dst, from } => smallvec![touch(from, size(dst), false)],
        Op::Store { to, ref src } => smallvec![touch(to, size(src), true)],
        Op::CopyBytes { to, from, size } => {
            smallvec![touch(to, size, true), touch(from, size, false)]
        }
        Op::Zero { to, size } => smallvec![touch(to, size, true)],
        Op::Atomic { dst, op, at, .. } => smallvec![touch(at, size(&[dst]), op != AtomicOp::Load)],
        Op::AsyncCopy { to, from, element_bytes: size, .. } => {
            smallvec![touch(whole(to, size), size, true), touch(whole(from, size), size, false)]
        }
        Op::ReadImage { image, .. } | Op::WriteImage { image, .. } => {
            let size = plan.image(image).map_or(1, |image| image.format.texel_bytes() as u64);
            smallvec![touch(whole(image, size), size, matches!(op, Op::WriteImage { .. }))]
        }
        _ => SmallVec::new(),
    }
}

impl Plan {
    /// The regions that an access may succeed in.
    pub(in crate::run) fn candidates(&self, address: &Address) -> SmallVec<[RegionId; 4]> {
        let facts = self.facts(address.pointer);
        let escaped = if facts.loaded { &self.escaped[..] } else { &[] };
        let possible = |id: &RegionId| {
            let region = &self.regions[*id];
            region.backing != Backing::Nothing && address.space.is_none_or(|it| it == region.space)
        };
        facts.regions.iter().chain(escaped).copied().filter(possible).collect()
    }

    /// Finds the regions that the kernel reaches, and those whose pointers escape.
    pub(super) fn find_reachable(&mut self) {
        for facts in &self.facts {
            if let Some(Fixed::Start(id)) = facts.fixed {
                self.regions[id].used = true;
            }
            facts.regions.iter().for_each(|&id| self.regions[id].used = true);
        }
        let mut escaped = Vec::new();
        for (op, _) in self.ops() {
            if let Op::Store { src, .. } | Op::Reinterpret { src, .. } = op {
                let pointers = src.iter().filter(|&&var| self.function.vars[var] == Type::Ptr);
                escaped.extend(pointers.flat_map(|&var| &self.facts(var).regions));
            }
        }
        // An initialiser or another kernel may have stored a pointer to any program variable, and
        // equal views share an address.
        if self.facts.iter().any(|facts| facts.loaded) {
            escaped.extend(self.regions.filter(|region| {
                matches!(region.backing, Backing::Global { .. })
                    || self.variant.aliased && region.is_view()
            }));
        }
        for id in escaped {
            (self.regions[id].used, self.regions[id].escapes) = (true, true);
        }
        self.escaped = self.regions.filter(|region| region.escapes);
    }

    /// Finds each region's granule, whether it is contended, and where races may happen.
    pub(super) fn find_contention(&mut self) {
        let mut accesses = Vec::new();
        for (op, location) in self.ops() {
            for touch in touches(op, self) {
                let only = self.facts(touch.address.pointer).region();
                if !only.is_some_and(|id| self.regions[id].is_constant()) {
                    accesses.push((self.candidates(&touch.address), touch, *location));
                }
            }
        }
        for (candidates, touch, _) in &accesses {
            for &id in candidates {
                let region = &mut self.regions[id];
                region.granule = region.granule.min(touch.granule);
                region.contended |= touch.writes && region.space != Space::Private;
            }
        }

        // One access has one piece of code, and one memory has one set of records, so the regions
        // that share either must be watched alike.
        let mut alike: HashSet<_> = accesses.iter().map(|access| access.0.clone()).collect();
        if self.variant.aliased {
            alike.insert(self.regions.filter(|region| region.is_view()).into());
        }
        while alike.iter().fold(false, |changed, set| self.level(set) | changed) {}

        for (candidates, _, location) in accesses {
            for region in candidates.into_iter().map(|id| &self.regions[id]) {
                if region.contended {
                    self.racers[region.space].insert(location);
                }
            }
        }
    }

    /// Gives the regions of `set` that share a space their finest watch. Says whether any changed.
    fn level(&mut self, set: &[RegionId]) -> bool {
        let mut changed = false;
        for space in [Space::Local, Space::Global] {
            let (mut granule, mut contended) = (WIDEST_GRANULE, false);
            for region in set.iter().map(|&id| &self.regions[id]).filter(|it| it.space == space) {
                granule = granule.min(region.granule);
                contended |= region.contended;
            }
            for &id in set {
                let region = &mut self.regions[id];
                if region.space == space {
                    changed |= (region.granule, region.contended) != (granule, contended);
                    (region.granule, region.contended) = (granule, contended);
                }
            }
        }
        changed
    }
}
