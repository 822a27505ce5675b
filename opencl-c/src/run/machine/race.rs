//! The whole race check, for the cases that one cell does not settle. See [`cell`] for the terms.

use std::collections::BTreeMap;
use std::slice;

use super::Machine;
use super::access::{Spot, Target};
use super::report::Fold;
use crate::ir::Space;
use crate::run::abi::{MARK_READ, MARK_WRITTEN};
use crate::run::cell::{self, ATOMIC, Clock, MORE, NARROW, PerSpace, SHARED, WIDE, WRITE};
use crate::run::memory::PAGE;
use crate::run::{AccessKind, Problem, Racer, WorkItem, steps};

/// An interval has a stamp for each work-item, and these two for asynchronous copies.
const EXTRA_STAMPS: usize = 2;

/// Second cells are allocated in runs of this many.
const RUN: usize = 256;

/// What the clocks need beyond their hands.
#[derive(Default)]
pub(super) struct Time {
    intervals: PerSpace<u64>,
    /// A phase that starts later than this on the global clock needs wide cells.
    pub narrow_until: u64,
    /// The intervals of global memory that barriers have started. The rest were started by groups.
    extra: u64,
    /// The first interval and the turn of each group that follows one with extra intervals.
    landmarks: Vec<(u64, usize)>,
    /// Second cells, by the address of the first.
    second: BTreeMap<usize, Box<[u64; RUN]>>,
}

/// The address and width of a cell.
#[derive(Clone, Copy)]
pub(super) struct Cell(pub *mut u8, pub usize);

impl Cell {
    fn get(self) -> u64 {
        // SAFETY: a `Cell` is made only for a cell that exists, which is aligned to its width.
        unsafe { if self.1 == NARROW { u64::from(*self.0.cast::<u32>()) } else { *self.0.cast() } }
    }

    fn set(self, cell: u64) {
        // SAFETY: as in `get`.
        unsafe {
            if self.1 == NARROW { *self.0.cast() = cell as u32 } else { *self.0.cast() = cell }
        }
    }
}

impl Time {
    fn second(&mut self, cell: Cell) -> &mut u64 {
        let index = cell.0.addr() / NARROW;
        &mut self.second.entry(index / RUN).or_insert_with(|| Box::new([0; RUN]))[index % RUN]
    }

    /// Gives `to` what `from` holds, with its second cell.
    pub(super) fn move_cell(&mut self, from: Cell, to: Cell) {
        to.set(from.get());
        if from.get() & MORE != 0 {
            *self.second(to) = *self.second(from);
        }
    }
}

/// Whether accesses with these flags race when nothing orders them.
fn conflict(a: u64, b: u64) -> bool {
    (a | b) & WRITE != 0 && a & b & ATOMIC == 0
}

/// Whether `a` races with everything that `b` does.
fn covers(a: u64, b: u64) -> bool {
    (a & WRITE != 0 || b & WRITE == 0) && (a & ATOMIC == 0 || b & ATOMIC != 0)
}

impl Machine<'_> {
    fn stamps_per_interval(&self) -> u64 {
        (self.job.geometry.group_items + EXTRA_STAMPS) as u64
    }

    /// The step from one stamp to the next, as cells have them.
    pub(super) fn tick(&self, space: Space) -> u64 {
        1 << self.job.plan.racers[space].shift()
    }

    /// Works out how long narrow cells will do.
    pub(super) fn start_time(&mut self) {
        let interval = self.stamps_per_interval() * self.tick(Space::Global);
        // The barrier that ends a phase stamps copies with the next interval, so two must fit.
        let latest = (1_u64 << (8 * NARROW)).saturating_sub(2 * interval);
        self.time.narrow_until = match interval.saturating_mul(self.job.geometry.turns() as u64) {
            _ if self.job.plan.racers[Space::Global].is_empty() => u64::MAX,
            // The groups alone will use the stamps up, and now there is no cell to convert.
            by_groups if by_groups >= latest => 0,
            _ => latest,
        };
    }

    pub(super) fn start_group_time(&mut self, turn: usize) {
        let time = &mut self.time;
        let first = turn as u64 + 1 + time.extra;
        if time.extra != time.landmarks.last().map_or(0, |&(first, turn)| first - 1 - turn as u64) {
            time.landmarks.push((first, turn));
        }
        self.set_interval(Space::Local, self.time.intervals[Space::Local] + 1);
        self.context.clocks[Space::Global].ordered_from = self.set_interval(Space::Global, first);
    }

    /// Orders all accesses so far in `space` before the group's later ones.
    pub(super) fn start_interval(&mut self, space: Space) {
        self.time.extra += u64::from(space == Space::Global);
        self.set_interval(space, self.time.intervals[space] + 1);
    }

    /// Gives the interval's first stamp, which is that of finished copies, and is ordered.
    fn set_interval(&mut self, space: Space, interval: u64) -> u64 {
        let tick = self.tick(space);
        let first = interval.wrapping_mul(self.stamps_per_interval()).wrapping_mul(tick);
        self.time.intervals[space] = interval;
        self.context.clocks[space].ordered_until = first.wrapping_add(tick);
        first
    }

    /// Makes a work-item the current actor.
    pub(super) fn act_as(&mut self, item: u64) {
        self.context.item = item;
        self.set_actor(Space::Local, item);
        self.set_actor(Space::Global, item);
    }

    /// Makes unfinished copies the current actor. Findings name the first work-item.
    pub(super) fn act_as_copy(&mut self) {
        self.context.item = 0;
        for space in PerSpace::<Clock>::SPACES {
            self.set_actor(space, self.job.geometry.group_items as u64);
        }
    }

    fn set_actor(&mut self, space: Space, actor: u64) {
        let since = actor * self.tick(space);
        let clock = &mut self.context.clocks[space];
        clock.now = clock.ordered_until.wrapping_add(since);
    }

    /// Calls `each` with the offset and size of each granule's part of `target`, and with its
    /// mark and its cell if it has them.
    fn granules(
        &mut self,
        target: &Target,
        mut each: impl FnMut(&mut Self, (usize, usize), Option<*mut u8>, Option<Cell>),
    ) {
        let region = &self.job.plan.regions[target.region()];
        let descriptor = *self.descriptor(target.region());
        let memory = self.memory_of[target.region().index()];
        let granule = match region.space {
            Space::Private => return,
            Space::Local => region.granule as usize,
            Space::Global => self.pages.watches[memory].granule,
        };
        let first = (descriptor.start + target.pointer.bits) as usize;
        let (mut at, end) = (first, first + target.size as usize);
        self.charge(target.size / granule as u64 * steps::ELEMENT);
        while at < end {
            let next = end.min((at | (granule - 1)) + 1);
            let (mark, cell) = if region.space == Space::Local {
                (None, Some(Cell(descriptor.records.wrapping_add(at / granule * WIDE), WIDE)))
            } else {
                let Some(page) = self.page(memory, at) else {
                    return;
                };
                let (index, watch) = (at % PAGE / granule, self.pages.watches[memory]);
                let cell = watch.cell(page, index, self.code.tables.cell_bytes);
                (Some(page.wrapping_add(index)), watch.contended.then_some(cell))
            };
            // A misaligned access shares a granule with its neighbour's, and is reported anyway.
            each(self, (at - first, next - at), mark, cell.filter(|_| next - at == granule));
            at = next;
        }
    }

    /// Records an access that is within bounds, and reports its races. `new` is what it writes.
    pub(super) fn record(
        &mut self,
        target: &Target,
        spot: &Spot,
        kind: AccessKind,
        new: Option<&[u8]>,
    ) {
        let touched = if cell::flags(kind) & WRITE == 0 { MARK_READ } else { MARK_WRITTEN };
        let new = new.filter(|_| !self.job.settings.same_value_races);
        let mut raced = false;
        self.granules(target, |this, (offset, size), mark, cell| {
            if let Some(mark) = mark {
                // SAFETY: it is in a page of this launch.
                unsafe { *mark |= touched }
            }
            let Some(cell) = cell else { return };
            // SAFETY: the granule's part is within the spot.
            let old = unsafe { slice::from_raw_parts(spot.data.add(offset), size) };
            let unchanged = new.is_some_and(|new| new[offset..][..size] == *old);
            if let Some(other) = this.check(target, kind, cell, unchanged)
                && !std::mem::replace(&mut raced, true)
            {
                this.report_race(target, kind, other);
            }
        });
    }

    /// Enters an access in a granule's cells, and gives an earlier one that it races with.
    fn check(
        &mut self,
        target: &Target,
        kind: AccessKind,
        cell: Cell,
        unchanged: bool,
    ) -> Option<u64> {
        let space = self.job.plan.regions[target.region()].space;
        let Clock { ordered_from, ordered_until, now } = self.context.clocks[space];
        let tick = self.tick(space);
        let new = now | self.job.plan.racers[space].bits(target.location) | cell::flags(kind);
        let first = cell.get();
        let second = if first & MORE == 0 { 0 } else { *self.time.second(cell) };

        let (mut race, mut needed) = (None, true);
        let mut kept = [first & !MORE, second];
        for old in &mut kept {
            let ordered = ordered_from <= *old && *old < ordered_until;
            let own = *old ^ now < tick && *old & SHARED == 0;
            if *old == 0 || ordered && (space == Space::Local || covers(new, *old)) {
                *old = 0;
            } else if own && covers(*old, new) {
                needed = false;
            } else if own && covers(new, *old) {
                *old = 0;
            } else if ordered || own {
                // It stays, for later groups and other work-items to meet.
            } else if conflict(*old, new) {
                let same_value = unchanged && *old & (WRITE | ATOMIC) == WRITE;
                if !same_value && !self.is_synchronised(space, *old) {
                    race = Some(*old);
                }
            } else if covers(*old, new) && self.actor(space, new).is_some() {
                *old |= if *old ^ now < tick { 0 } else { SHARED };
                needed = false;
            }
        }

        // Of three, drop the one that the fewest accesses would race with, or else the later.
        let worth = |cell: u64| (cell != 0, cell & WRITE, cell & ATOMIC == 0, !cell);
        let [a, b] = kept;
        let (best, other) = if worth(a) >= worth(b) { (a, b) } else { (b, a) };
        let (first, second) = match (needed, a) {
            (true, _) => (new, best),
            (false, 0) => (best, other),
            (false, _) => (a, b),
        };
        if second != 0 {
            *self.time.second(cell) = second;
        }
        cell.set(if second == 0 { first } else { first | MORE });
        race
    }

    /// Gives the cells of the unfinished copy of `target` the stamp of the current interval's
    /// copies, finished or not.
    pub(super) fn restamp_copy(&mut self, target: &Target, finished: bool) {
        let space = self.job.plan.regions[target.region()].space;
        let (tick, clock) = (self.tick(space), self.context.clocks[space]);
        let stamp = if finished { clock.ordered_until.wrapping_sub(tick) } else { clock.now };
        let per_interval = self.stamps_per_interval();
        let restamp = |cell: u64| {
            let pending =
                cell >= clock.ordered_from && cell / tick % per_interval == per_interval - 1;
            if pending { stamp | (cell % tick) } else { cell }
        };
        self.granules(target, |this, _, _, cell| {
            let Some(cell) = cell else { return };
            cell.set(restamp(cell.get()));
            if cell.get() & MORE != 0 {
                let second = this.time.second(cell);
                *second = restamp(*second);
            }
        });
    }

    /// The position in its group of the work-item in a cell, unless that is a copy.
    fn actor(&self, space: Space, cell: u64) -> Option<u64> {
        let item = (cell / self.tick(space) % self.stamps_per_interval()).checked_sub(1)?;
        (item < self.job.geometry.group_items as u64).then_some(item)
    }

    fn work_item_in(&self, space: Space, cell: u64) -> Option<WorkItem> {
        let geometry = self.job.geometry;
        let group = if cell >= self.context.clocks[space].ordered_from {
            self.group
        } else {
            let interval = cell / self.tick(space) / self.stamps_per_interval();
            let landmarks = &self.time.landmarks;
            let next = landmarks.partition_point(|&(first, _)| first <= interval);
            let (first, turn) = next.checked_sub(1).map_or((1, 0), |last| landmarks[last]);
            let turn = turn + interval.saturating_sub(first) as usize;
            geometry.group_at(landmarks.get(next).map_or(turn, |next| turn.min(next.1 - 1)))?
        };
        Some(geometry.work_item(group, self.actor(space, cell)?))
    }

    fn report_race(&mut self, target: &Target, kind: AccessKind, other: u64) {
        let space = self.job.plan.regions[target.region()].space;
        let location = self.job.plan.racers[space].location(other).unwrap_or(target.location);
        self.report(target.location, (Fold::Race(location), target.region().index()), |this| {
            let own = other ^ this.context.clocks[space].now < this.tick(space);
            let work_item = this.work_item_in(space, other).filter(|_| !own);
            let other = Racer { kind: cell::kind(other), place: this.place(location), work_item };
            Problem::DataRace { access: this.access(target, kind), other }
        });
    }
}
