//! Order between work-items that comes from releasing and acquiring through atomic objects.
//!
//! An access counts as ordered if its work-item has released, and the current one has acquired
//! from an object that something was released through. Which object is not followed, since that
//! takes memory in the square of the work-items: this can miss a race, but never invents one.

use std::collections::{BTreeMap, HashSet};

use super::Machine;
use crate::ir::{Order, Space};
use crate::run::cell::{Clock, PerSpace};

#[derive(Default)]
pub(super) struct Ordering {
    /// The addresses of the objects that something was released through.
    objects: HashSet<usize>,
    /// The stamps of the work-items that have released.
    released: PerSpace<HashSet<u64>>,
    /// The stamps that their groups' barriers had ordered before that, as starts and ends.
    released_spans: BTreeMap<u64, u64>,
    /// For each work-item of the group, the first stamp of the group in which it last acquired.
    acquired: Vec<u64>,
    /// The same for the last acquisition by anyone, and for the last that a barrier has shared.
    anyone_acquired: u64,
    all_acquired: u64,
}

impl Ordering {
    /// A barrier passes what one work-item acquired on to the others.
    pub(super) fn share(&mut self) {
        self.all_acquired = self.anyone_acquired;
    }
}

impl Machine<'_> {
    fn group_stamp(&self) -> u64 {
        self.context.clocks[Space::Global].ordered_from
    }

    pub(super) fn fence(&mut self, order: Order) {
        if matches!(order, Order::Release | Order::AcquireRelease) {
            for space in PerSpace::<Clock>::SPACES {
                if !self.job.plan.racers[space].is_empty() {
                    self.ordering.released[space].insert(self.context.clocks[space].now);
                }
            }
            let clock = self.context.clocks[Space::Global];
            self.ordering.released_spans.insert(clock.ordered_from, clock.ordered_until);
        }
    }

    /// Notes an atomic write to `object`.
    pub(super) fn release(&mut self, object: *mut u8, order: Order) {
        let plan = self.job.plan;
        if plan.synchronises
            && (plan.has_fence || matches!(order, Order::Release | Order::AcquireRelease))
        {
            self.fence(order);
            self.ordering.objects.insert(object.addr());
        }
    }

    /// Notes an atomic read of `object`.
    pub(super) fn acquire(&mut self, object: *mut u8, order: Order) {
        let acquires =
            self.job.plan.has_fence || matches!(order, Order::Acquire | Order::AcquireRelease);
        if acquires && self.ordering.objects.contains(&object.addr()) {
            let group = self.group_stamp();
            self.ordering.acquired.resize(self.job.geometry.group_items, 0);
            self.ordering.acquired[self.context.item as usize] = group;
            self.ordering.anyone_acquired = group;
        }
    }

    /// Whether the access in `cell` was released to the current work-item.
    pub(super) fn is_synchronised(&self, space: Space, cell: u64) -> bool {
        let (ordering, group) = (&self.ordering, self.group_stamp());
        let own = ordering.acquired.get(self.context.item as usize);
        if own != Some(&group) && ordering.all_acquired != group {
            return false;
        }
        let stamp = cell - cell % self.tick(space);
        let span = ordering.released_spans.range(..=stamp).next_back();
        ordering.released[space].contains(&stamp)
            || space == Space::Global && span.is_some_and(|(_, &end)| stamp < end)
    }
}
