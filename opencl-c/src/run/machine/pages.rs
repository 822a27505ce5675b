//! The pages in which a launch records its accesses to global memory, and the footprints that
//! they add up to.
//!
//! A page is made when its part of a memory is first touched and lasts only for the launch, so a
//! launch pays for what it touches, whatever the size of its buffers.

use std::ops::Range;
use std::slice;

use smallvec::{SmallVec, smallvec};

use super::Machine;
use crate::run::abi::{MARK_READ, MARK_WRITTEN};
use crate::run::memory::{PAGE, run_length};
use crate::run::zeroed::Zeroed;
use crate::run::{Argument, Footprint};

/// How one memory is recorded.
#[derive(Clone, Copy, Default)]
pub(super) struct Watch {
    pub granule: usize,
    pub contended: bool,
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
            let Watch { granule, contended } = self.pages.watches[memory];
            let cell = if contended { self.job.compiled.tables.cell_bytes } else { 0 };
            match Zeroed::new(PAGE / granule * (1 + cell)) {
                Ok(storage) => {
                    *entry = storage.as_ptr();
                    self.pages.made.push(Page { memory, number, storage });
                }
                Err(error) => {
                    (self.failure, self.halted) = (Some(error.into()), true);
                    return None;
                }
            }
        }
        Some(*entry)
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
