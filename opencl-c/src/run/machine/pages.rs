//! The pages in which a launch records its accesses to global memory, and the footprints that
//! they add up to.
//!
//! A page is made when its part of a memory is first touched and lasts only for the launch, so a
//! launch pays for what it touches, whatever the size of its buffers.

use std::ops::Range;
use std::slice;

use smallvec::{SmallVec, smallvec};

use super::Machine;
use super::race::Cell;
use crate::run::abi::{MARK_READ, MARK_WRITTEN};
use crate::run::cell::{NARROW, WIDE};
use crate::run::memory::{PAGE, run_length};
use crate::run::zeroed::Zeroed;
use crate::run::{Argument, Footprint, LaunchError, OutOfMemory};

/// How one memory is recorded.
#[derive(Clone, Copy, Default)]
pub(super) struct Watch {
    pub granule: usize,
    pub contended: bool,
}

impl Watch {
    fn granules(self) -> usize {
        PAGE / self.granule
    }

    /// The storage of an untouched page, whose cells have `width` bytes.
    fn allocate(self, width: usize) -> Result<Zeroed, OutOfMemory> {
        Zeroed::new(self.granules() * (1 + if self.contended { width } else { 0 }))
    }

    /// The cell of granule number `index` in `page`, which must be contended.
    pub(super) fn cell(self, page: *mut u8, index: usize, width: usize) -> Cell {
        Cell(page.wrapping_add(self.granules() + index * width), width)
    }
}

struct Page {
    memory: usize,
    number: usize,
    /// A mark for each granule, and then its cells.
    storage: Zeroed,
}

pub(super) struct Pages {
    /// One for each locked memory.
    pub watches: SmallVec<[Watch; 4]>,
    made: SmallVec<[Page; 4]>,
}

impl Pages {
    pub(super) fn new(memories: usize) -> Self {
        Self { watches: smallvec![Watch::default(); memories], made: SmallVec::new() }
    }

    pub(super) fn watch(&mut self, memory: usize, granule: usize, contended: bool) {
        self.watches[memory] = Watch { granule, contended };
    }
}

impl Machine<'_> {
    /// The page for the byte at `position`, which must be inside `memory`. If the host has no
    /// room for it, the launch fails.
    pub(super) fn page(&mut self, memory: usize, position: usize) -> Option<*mut u8> {
        let (owner, shadow) = &self.locks[memory];
        assert!(position < owner.len());
        let number = position / PAGE;
        // SAFETY: the table has an entry for each page of the memory, and we hold its lock.
        let entry = unsafe { &mut *shadow.page_table().add(number) };
        if entry.is_null() {
            match self.pages.watches[memory].allocate(self.code.tables.cell_bytes) {
                Ok(storage) => {
                    *entry = storage.as_ptr();
                    self.pages.made.push(Page { memory, number, storage });
                }
                Err(error) => {
                    self.fail(error.into());
                    return None;
                }
            }
        }
        Some(*entry)
    }

    /// Goes over to wide cells and to their code. After an error no cell may be touched.
    pub(super) fn widen_cells(&mut self) -> Result<(), LaunchError> {
        (self.code, self.time.narrow_until) = ((self.job.wide)()?, u64::MAX);
        // The new code resumes work-items from frames that the old one wrote.
        assert_eq!(self.code.tables.frame, self.job.compiled.tables.frame);
        for page in &mut self.pages.made {
            let watch = self.pages.watches[page.memory];
            if !watch.contended {
                continue;
            }
            let narrow = std::mem::replace(&mut page.storage, watch.allocate(WIDE)?);
            let (old, new) = (narrow.as_ptr(), page.storage.as_ptr());
            // SAFETY: both pages start with that many marks, and the entry is the one that `page`
            // set, under a lock that we still hold.
            unsafe {
                new.copy_from_nonoverlapping(old, watch.granules());
                *self.locks[page.memory].1.page_table().add(page.number) = new;
            }
            for index in 0..watch.granules() {
                self.time.move_cell(watch.cell(old, index, NARROW), watch.cell(new, index, WIDE));
            }
        }
        Ok(())
    }

    pub(super) fn footprints(&mut self) -> Vec<Footprint> {
        self.pages.made.sort_unstable_by_key(|page| (page.memory, page.number));
        self.job.arguments.iter().map(|argument| self.footprint(argument)).collect()
    }

    fn footprint(&self, argument: &Argument<'_>) -> Footprint {
        let mut footprint = Footprint::default();
        let Some(view) = argument.view() else {
            return footprint;
        };
        let memory = self.position_of(view.memory);
        let granule = self.pages.watches[memory].granule;
        let from = |position: usize| {
            self.pages
                .made
                .partition_point(|page| (page.memory, page.number * PAGE) < (memory, position))
        };
        for page in &self.pages.made[from(view.range.start / PAGE * PAGE)..from(view.range.end)] {
            // SAFETY: a page starts with that many marks, and no code runs any more.
            let mut marks = unsafe { slice::from_raw_parts(page.storage.as_ptr(), PAGE / granule) };
            let mut start = page.number * PAGE;
            while let Some(&mark) = marks.first() {
                let length = run_length(marks);
                let end = start + length * granule;
                let run = start.max(view.range.start)..end.min(view.range.end);
                match mark {
                    MARK_READ => extend(&mut footprint.read, run),
                    MARK_WRITTEN => extend(&mut footprint.written, run),
                    _ => {}
                }
                (marks, start) = (&marks[length..], end);
            }
        }
        footprint
    }
}

fn extend(ranges: &mut Vec<Range<usize>>, run: Range<usize>) {
    match ranges.last_mut() {
        _ if run.is_empty() => {}
        Some(last) if last.end == run.start => last.end = run.end,
        _ => ranges.push(run),
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        for page in &self.pages.made {
            // SAFETY: this is the entry that `page` set, and we still hold the lock.
            unsafe {
                *self.locks[page.memory].1.page_table().add(page.number) = std::ptr::null_mut()
            }
        }
    }
}
