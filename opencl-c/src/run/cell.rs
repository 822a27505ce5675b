//! Cells: the record of who last touched each granule of contended memory.
//!
//! Work-items run one after another, so time can order them. Each address space has a clock that
//! counts *intervals*: one starts with each work-group, and at each barrier that fences the space.
//! A *stamp* numbers an actor within an interval, and a cell is
//!
//! ```text
//! | stamp | number of the place in the source | MORE | SHARED | ATOMIC | WRITE |
//! ```
//!
//! or zero if nothing has touched the granule. An earlier access is ordered before the current one
//! if it has the same stamp, or one from an earlier interval of the same group.
//!
//! Generated code handles the cases where one cell says it all. The rest go to the machine, which
//! keeps a second cell for the granule.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::AccessKind;
use crate::ir::{Location, Space};

pub(super) const WRITE: u64 = 1;
pub(super) const ATOMIC: u64 = 2;
/// Others made the same kind of access, with nothing to order them.
pub(super) const SHARED: u64 = 4;
/// There is a second cell.
pub(super) const MORE: u64 = 8;
const FLAG_BITS: u32 = 4;

/// The bytes in a cell of global memory, for as long as a launch's stamps fit.
pub(super) const NARROW: usize = 4;
/// The bytes in one from then on, and in every cell of local memory.
pub(super) const WIDE: usize = 8;

/// The flags that stand for `kind`.
pub(super) fn flags(kind: AccessKind) -> u64 {
    match kind {
        AccessKind::Read => 0,
        AccessKind::Write => WRITE,
        AccessKind::AtomicRead => ATOMIC,
        AccessKind::AtomicWrite => ATOMIC | WRITE,
    }
}

/// The kind of access in `cell`.
pub(super) fn kind(cell: u64) -> AccessKind {
    match cell & (ATOMIC | WRITE) {
        0 => AccessKind::Read,
        WRITE => AccessKind::Write,
        ATOMIC => AccessKind::AtomicRead,
        _ => AccessKind::AtomicWrite,
    }
}

/// The time in one address space. Each field is a stamp, shifted as in a cell.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Clock {
    /// The first stamp whose accesses are ordered before the current interval.
    pub ordered_from: u64,
    /// The first whose accesses are not, which is that of this interval's first work-item.
    pub ordered_until: u64,
    /// The current actor.
    pub now: u64,
}

/// The places in the source whose accesses to one space may race, numbered.
#[derive(Debug, Default)]
pub(super) struct Racers {
    places: Vec<Location>,
    numbers: HashMap<Location, u64>,
    number_bits: u32,
}

impl Racers {
    pub(super) fn insert(&mut self, location: Location) {
        self.numbers.entry(location).or_insert_with(|| {
            let number = self.places.len() as u64;
            self.places.push(location);
            self.number_bits = u64::BITS - number.leading_zeros();
            number
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// The position of the stamp in a cell.
    pub(super) fn shift(&self) -> u32 {
        FLAG_BITS + self.number_bits
    }

    /// The bits of a cell that stand for `location`.
    pub(super) fn bits(&self, location: Location) -> u64 {
        self.numbers.get(&location).map_or(0, |number| number << FLAG_BITS)
    }

    pub(super) fn location(&self, cell: u64) -> Option<Location> {
        let number = (cell >> FLAG_BITS) % (1 << self.number_bits);
        self.places.get(number as usize).copied()
    }
}

/// One `T` for local memory and one for global. Private memory has no races, and borrows the first.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct PerSpace<T>([T; 2]);

/// The spaces that the flags of a barrier or a fence name. Images count as global memory.
pub(super) fn fenced(flags: u64) -> impl Iterator<Item = Space> {
    let named = move |(space, bits)| (flags & bits != 0).then_some(space);
    [(Space::Local, 1), (Space::Global, 6)].into_iter().filter_map(named)
}

impl<T> PerSpace<T> {
    pub(super) const SPACES: [Space; 2] = [Space::Local, Space::Global];

    pub(super) const fn offset_of(space: Space) -> usize {
        matches!(space, Space::Global) as usize * size_of::<T>()
    }
}

impl<T> Index<Space> for PerSpace<T> {
    type Output = T;

    fn index(&self, space: Space) -> &T {
        &self.0[matches!(space, Space::Global) as usize]
    }
}

impl<T> IndexMut<Space> for PerSpace<T> {
    fn index_mut(&mut self, space: Space) -> &mut T {
        &mut self.0[matches!(space, Space::Global) as usize]
    }
}
