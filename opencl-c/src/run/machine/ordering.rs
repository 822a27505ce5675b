//! Order between work-items that comes from releasing and acquiring through atomic objects.
//!
//! An access counts as ordered if its work-item has released, and the current one has acquired
//! from an object that something was released through. Which object is not followed, since that
//! takes memory in the square of the work-items: this can miss a race, but never invents one.

use std::collections::{BTreeMap, HashSet};

use super::Machine;
use crate::ir::{Order, Space};
use crate::run::cell::{Clock, PerSpace, fenced};

#[derive(Default)]
pub(super) struct Ordering {
    /// The addresses of the objects that something was released through.
    objects: HashSet<usize>,
    /// The stamps of the work-items that have released.
    released: PerSpace<HashSet<u64>>,
    /// The stamps that their groups' barriers had ordered before that, as starts and ends.
    released_spans: BTreeMap<u64, u64>,
    acquired: PerSpace<Acquired>,
}

/// Who has acquired one space, each time as the first stamp of the group in which they last did.
#[derive(Default)]
struct Acquired {
    by_item: Vec<u64>,
    by_anyone: u64,
    /// The last acquisition that a barrier has shared.
    by_all: u64,
}

impl Ordering {
    /// A barrier passes what one work-item acquired on to the others.
    pub(super) fn share(&mut self, space: Space) {
        self.acquired[space].by_all = self.acquired[space].by_anyone;
    }
}

impl Machine<'_> {
    fn group_stamp(&self) -> u64 {
        self.context.clocks[Space::Global].ordered_from
    }

    pub(super) fn fence(&mut self, flags: u64, order: Order) {
        if !matches!(order, Order::Release | Order::AcquireRelease) {
            return;
        }
        for space in fenced(flags).filter(|&space| !self.job.plan.racers[space].is_empty()) {
            let clock = self.context.clocks[space];
            self.ordering.released[space].insert(clock.now);
            if space == Space::Global {
                self.ordering.released_spans.insert(clock.ordered_from, clock.ordered_until);
            }
        }
    }

    /// Notes an atomic write to `object`.
    pub(super) fn release(&mut self, object: *mut u8, order: Order) {
        let plan = self.job.plan;
        let has_fence = plan.has_fence[Space::Local] || plan.has_fence[Space::Global];
        if plan.synchronises
            && (has_fence || matches!(order, Order::Release | Order::AcquireRelease))
        {
            self.fence(u64::MAX, order);
            self.ordering.objects.insert(object.addr());
        }
    }

    /// Notes an atomic read of `object`.
    pub(super) fn acquire(&mut self, object: *mut u8, order: Order) {
        let is_ordered = matches!(order, Order::Acquire | Order::AcquireRelease);
        let spaces = PerSpace::<Clock>::SPACES;
        let acquires = spaces.map(|space| is_ordered || self.job.plan.has_fence[space]);
        if !acquires.contains(&true) || !self.ordering.objects.contains(&object.addr()) {
            return;
        }
        let group = self.group_stamp();
        for (space, _) in spaces.into_iter().zip(acquires).filter(|it| it.1) {
            let acquired = &mut self.ordering.acquired[space];
            acquired.by_item.resize(self.job.geometry.group_items, 0);
            acquired.by_item[self.context.item as usize] = group;
            acquired.by_anyone = group;
        }
    }

    /// Whether the access in `cell` was released to the current work-item.
    pub(super) fn is_synchronised(&self, space: Space, cell: u64) -> bool {
        let (ordering, group) = (&self.ordering, self.group_stamp());
        let Acquired { by_item, by_all, .. } = &ordering.acquired[space];
        if by_item.get(self.context.item as usize) != Some(&group) && *by_all != group {
            return false;
        }
        let stamp = cell - cell % self.tick(space);
        let span = ordering.released_spans.range(..=stamp).next_back();
        ordering.released[space].contains(&stamp)
            || space == Space::Global && span.is_some_and(|(_, &end)| stamp < end)
    }
}
