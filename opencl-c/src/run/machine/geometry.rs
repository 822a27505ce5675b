//! The shape of a launch: its work-groups, their order, and the ids of their work-items.

use std::array;

use crate::run::{GroupOrder, LaunchError, NdRange, WorkItem, limits};

/// A seed shuffles at most this many runs of groups.
const SHUFFLED_RUNS: usize = 4096;

/// A valid range, with 1 for each size that it does not use.
#[derive(Debug)]
pub(in crate::run) struct Geometry {
    pub range: NdRange,
    /// The number of groups in each dimension.
    pub groups: [usize; 3],
    /// The most work-items in one group.
    pub group_items: usize,
    count: usize,
    /// Groups go in runs of `run_length`, in this order. Empty for ascending order.
    runs: Vec<usize>,
    run_length: usize,
}

impl Geometry {
    pub(in crate::run) fn new(range: &NdRange, order: &GroupOrder) -> Result<Self, LaunchError> {
        let mut range = *range;
        if !(1..=3).contains(&range.dimensions) {
            return Err(LaunchError::Range("a range has 1, 2 or 3 dimensions"));
        }
        for unused in range.dimensions..3 {
            (range.offset[unused], range.global[unused], range.local[unused]) = (0, 1, 1);
        }
        if range.local.contains(&0) {
            return Err(LaunchError::Range("a local size is zero"));
        }
        let product = |sizes: [usize; 3]| sizes.into_iter().try_fold(1, usize::checked_mul);
        let countable = product(range.global).is_some_and(|items| items <= isize::MAX as usize);
        if !countable || (0..3).any(|d| range.offset[d].checked_add(range.global[d]).is_none()) {
            return Err(LaunchError::Range("the range's ids do not fit in a size_t"));
        }
        let group_items = product(array::from_fn(|d| range.local[d].min(range.global[d])));
        let group_items =
            group_items.filter(|&items| items <= limits::WORK_GROUP_ITEMS).ok_or_else(|| {
                let most = limits::WORK_GROUP_ITEMS;
                LaunchError::TooLarge(format!("a work-group has more than {most} work-items"))
            })?;
        let groups = array::from_fn(|d| range.global[d].div_ceil(range.local[d]));
        let count = groups.iter().product();

        let (runs, run_length) = match order {
            GroupOrder::Seeded(seed) if count > 1 => {
                let length = usize::div_ceil(count, SHUFFLED_RUNS);
                (shuffled(usize::div_ceil(count, length), *seed), length)
            }
            GroupOrder::Explicit(order) => {
                let mut sorted = order.clone();
                sorted.sort_unstable();
                if !sorted.into_iter().eq(0..count) {
                    return Err(LaunchError::Range("the order does not name every group once"));
                }
                (order.clone(), 1)
            }
            _ => (Vec::new(), 1),
        };
        Ok(Self { range, groups, group_items, count, runs, run_length })
    }

    /// The number of turns. Each group has one, and a short last run leaves a few unused.
    pub(super) fn turns(&self) -> usize {
        self.count.next_multiple_of(self.run_length)
    }

    pub(super) fn group_at(&self, turn: usize) -> Option<usize> {
        let group = match self.runs.get(turn / self.run_length) {
            Some(run) => run * self.run_length + turn % self.run_length,
            None => turn,
        };
        (group < self.count).then_some(group)
    }

    /// The id of a group, and its size.
    pub(super) fn group(&self, number: usize) -> ([usize; 3], [usize; 3]) {
        let id = unflatten(number, self.groups);
        let NdRange { global, local, .. } = &self.range;
        let size = |d: usize| local[d].min(global[d] - id[d] * local[d]);
        (id, [size(0), size(1), size(2)])
    }

    pub(super) fn work_item(&self, group: usize, item: u64) -> WorkItem {
        let (group, size) = self.group(group);
        let local = unflatten(item as usize, size);
        let range = &self.range;
        let global = array::from_fn(|d| range.offset[d] + group[d] * range.local[d] + local[d]);
        WorkItem { dimensions: range.dimensions, global, local, group }
    }
}

fn unflatten(number: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [number % width, number / width % height, number / width / height]
}

/// The numbers below `count` in an order that `seed` alone decides. Saved seeds depend on this
/// generator, SplitMix64, so it is spelled out here.
fn shuffled(count: usize, mut seed: u64) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    for last in (1..count).rev() {
        seed = seed.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (seed ^ seed >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        order.swap(last, ((mixed ^ mixed >> 31) % (last as u64 + 1)) as usize);
    }
    order
}
