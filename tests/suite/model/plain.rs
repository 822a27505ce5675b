//! The model: plain vectors, on which every call takes effect at once.

use std::ops::Range;

use cladding::backend::MapAccess;
use cladding::{Code, MemoryFlags, Migration};

use super::call::{Call, Flaw, GRID, GUARDS, ITEMS, OBJECTS, Part, View, elements};

/// The elements that a call gives, or the code of each rule that it breaks.
pub(super) type Expected = Result<Vec<u32>, Vec<Code>>;

/// All memory is one vector, so objects share elements exactly if their ranges meet.
#[derive(Default)]
pub(super) struct Model {
    memory: Vec<u32>,
    objects: [Option<Object>; OBJECTS],
    guards: [Option<Place>; GUARDS],
    later: Vec<u32>,
    broken: Vec<Code>,
    /// Every slice that was asked for, since a command or a guard may keep a dropped one alive.
    slices: Vec<Range<usize>>,
}

#[derive(Clone)]
struct Object {
    cells: Range<usize>,
    /// Where the buffer starts that it was cut from, or where it does itself.
    base: usize,
    flags: MemoryFlags,
    is_image: bool,
}

/// What a view covers, which is nothing if it is invalid.
#[derive(Clone)]
struct Place {
    object: Object,
    cells: Vec<usize>,
    /// The width and height, unless it is a range of a buffer.
    shape: Option<[usize; 2]>,
    writes: bool,
}

impl Place {
    fn is_rect(&self) -> bool {
        self.shape.is_some() && !self.object.is_image
    }

    fn hull(&self) -> Range<usize> {
        self.cells.first().map_or(0..0, |&first| first..self.cells[self.cells.len() - 1] + 1)
    }
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

impl Model {
    /// `None` if the call names an empty variable or would be undefined, and so must be left out.
    pub(super) fn call(&mut self, call: Call) -> Option<Expected> {
        self.broken.clear();
        let saved =
            (self.memory.clone(), self.objects.clone(), self.guards.clone(), self.later.clone());
        let data = self.apply(call)?;
        if self.broken.is_empty() {
            return Some(Ok(data));
        }
        (self.memory, self.objects, self.guards, self.later) = saved;
        Some(Err(self.broken.clone()))
    }

    fn apply(&mut self, call: Call) -> Option<Vec<u32>> {
        match call {
            Call::Upload { slot, len, flags, seed } => {
                self.create(slot, elements(seed, len), flags, false)
            }
            Call::UploadImage { slot, seed } => {
                self.create(slot, elements(seed, GRID[0] * GRID[1]), MemoryFlags::empty(), true);
            }
            Call::Slice { slot, parent, start, len, flags } => {
                let parent = self.objects[parent].clone().filter(|parent| !parent.is_image)?;
                self.objects[slot] = Some(self.slice(parent, start, len, flags));
            }
            Call::Forget { slot } => self.objects[slot] = None,
            Call::Read(view) => {
                let from = self.transfer(view, false)?;
                return Some(self.load(&from));
            }
            Call::ReadLater(view) => {
                let from = self.transfer(view, false)?;
                self.later.extend(self.load(&from));
            }
            Call::Collect { .. } => return Some(std::mem::take(&mut self.later)),
            Call::Write { to, seed, .. } => {
                let to = self.transfer(to, true)?;
                self.store(&to, elements(seed, to.cells.len()));
            }
            Call::Copy(from, to) => self.copy(from, to)?,
            Call::Fill(view, value) => {
                let to = self.command(view, true)?;
                self.require(!to.is_rect(), Code::INVALID_VALUE);
                self.store(&to, std::iter::repeat(value));
            }
            Call::Migrate(slot, how) => {
                let all = self.command(View { slot, part: Part::Whole }, true)?;
                if how == Migration::DISCARD {
                    self.store(&all, std::iter::repeat(0));
                }
            }
            Call::Launch { to, from, flaw } => self.launch(to, from, flaw)?,
            Call::Map { guard, view, access, seed } => return self.map(guard, view, access, seed),
            Call::Unmap { guard } => {
                return self.guards[guard].take().map(|place| self.load(&place));
            }
            // The order of commands is the order of the calls, whatever the queues do.
            Call::Use { .. }
            | Call::ReplaceQueue { .. }
            | Call::Hold
            | Call::Barrier
            | Call::Flush
            | Call::Finish => {}
        }
        Some(Vec::new())
    }

    fn require(&mut self, holds: bool, code: Code) {
        self.broken.extend((!holds).then_some(code));
    }

    fn load(&self, place: &Place) -> Vec<u32> {
        place.cells.iter().map(|&cell| self.memory[cell]).collect()
    }

    fn store(&mut self, place: &Place, values: impl IntoIterator<Item = u32>) {
        place.cells.iter().zip(values).for_each(|(&cell, value)| self.memory[cell] = value);
    }

    fn check_new(&mut self, len: usize, flags: MemoryFlags) {
        self.require(len > 0, Code::INVALID_BUFFER_SIZE);
        self.require(
            !flags.contains(MemoryFlags::READ_ONLY | MemoryFlags::READ_WRITE),
            Code::INVALID_VALUE,
        );
    }

    fn create(&mut self, slot: usize, data: Vec<u32>, flags: MemoryFlags, is_image: bool) {
        self.check_new(data.len(), flags);
        let base = self.memory.len();
        self.memory.extend(data);
        self.objects[slot] = Some(Object { cells: base..self.memory.len(), base, flags, is_image });
    }

    /// Whether the call asks for a slice that overlaps an earlier one.
    pub(super) fn would_overlap(&self, call: Call) -> bool {
        let Call::Slice { parent, start, len, .. } = call else { return false };
        self.objects[parent].iter().map(|parent| parent.cells.start + start).any(|first| {
            self.slices.iter().any(|other| first < other.end && other.start < first + len)
        })
    }

    fn slice(&mut self, parent: Object, start: usize, len: usize, flags: MemoryFlags) -> Object {
        use MemoryFlags as F;
        self.check_new(len, flags);
        self.require(start + len <= parent.cells.len(), Code::INVALID_VALUE);
        let first = parent.cells.start + start;
        self.slices.push(first..first + len);
        self.require((first - parent.base).is_multiple_of(128), Code::MISALIGNED_SUB_BUFFER_OFFSET);
        let widens = [
            (F::READ_WRITE, F::READ_ONLY),
            (F::HOST_READ_ONLY, F::HOST_WRITE_ONLY | F::HOST_NO_ACCESS),
            (F::HOST_WRITE_ONLY, F::HOST_READ_ONLY | F::HOST_NO_ACCESS),
        ];
        let widens = widens
            .iter()
            .any(|&(own, theirs)| flags.contains(own) && parent.flags.intersects(theirs));
        self.require(!widens && !flags.contains(F::ALLOC_HOST_PTR), Code::INVALID_VALUE);
        // What a part may do is what both it and its parent allow.
        Object { cells: first..first + len, flags: flags | parent.flags, ..parent }
    }

    fn locate(&mut self, View { slot, part }: View, writes: bool) -> Option<Place> {
        let object = self.objects[slot].clone()?;
        let len = object.cells.len();
        let (indices, shape): (Option<Vec<_>>, _) = match part {
            Part::Rect { origin: [x, y], size: size @ [width, height] } => {
                let fits = width * height > 0 && x + width <= GRID[0] && y + height <= GRID[1];
                let rows =
                    (y..y + height).flat_map(|row| (x..x + width).map(move |x| row * GRID[0] + x));
                ((fits && len >= GRID[0] * GRID[1]).then(|| rows.collect()), Some(size))
            }
            Part::Range { start, end } if !object.is_image => {
                ((end <= len).then(|| (start..end).collect()), None)
            }
            _ => (Some((0..len).collect()), object.is_image.then_some(GRID)),
        };
        self.require(indices.is_some(), Code::INVALID_VALUE);
        let cells = indices.iter().flatten().map(|index| object.cells.start + index).collect();
        Some(Place { object, cells, shape, writes })
    }

    /// A guard bars commands from the whole of its object, unless both only read.
    fn command(&mut self, view: View, writes: bool) -> Option<Place> {
        let place = self.locate(view, writes)?;
        let bars = |guard: &Place| {
            (writes || guard.writes) && meet(&guard.object.cells, &place.object.cells)
        };
        self.require(!self.guards.iter().flatten().any(bars), Code::INVALID_OPERATION);
        Some(place)
    }

    fn check_host_access(&mut self, place: &Place) {
        let other_way =
            if place.writes { MemoryFlags::HOST_READ_ONLY } else { MemoryFlags::HOST_WRITE_ONLY };
        let is_barred = place.object.flags.intersects(other_way | MemoryFlags::HOST_NO_ACCESS);
        self.require(!is_barred, Code::INVALID_OPERATION);
    }

    fn transfer(&mut self, view: View, writes: bool) -> Option<Place> {
        let place = self.command(view, writes)?;
        self.check_host_access(&place);
        Some(place)
    }

    fn copy(&mut self, from: View, to: View) -> Option<()> {
        let (from, to) = (self.command(from, false)?, self.command(to, true)?);
        let fits = match (from.shape, to.shape) {
            (Some(from), Some(to)) => from == to,
            _ => from.cells.len() == to.cells.len(),
        };
        self.require(fits && from.is_rect() == to.is_rect(), Code::INVALID_VALUE);
        self.require(
            !from.cells.iter().any(|cell| to.cells.contains(cell)),
            Code::MEM_COPY_OVERLAP,
        );
        self.store(&to, self.load(&from));
        Some(())
    }

    fn launch(&mut self, to: usize, from: usize, flaw: Option<Flaw>) -> Option<()> {
        let (target, source) = (self.objects[to].as_ref()?, self.objects[from].as_ref()?);
        if meet(&target.cells, &source.cells) || target.flags.contains(MemoryFlags::READ_ONLY) {
            return None;
        }
        let part = Part::Range { start: 0, end: ITEMS };
        let (to, from) = (
            self.command(View { slot: to, part }, true)?,
            self.command(View { slot: from, part }, false)?,
        );
        self.require(!to.object.is_image, Code::INVALID_MEM_OBJECT);
        self.broken.extend(flaw.map(|flaw| match flaw {
            Flaw::UnevenGroups => Code::INVALID_WORK_GROUP_SIZE,
            Flaw::MissingArgument => Code::INVALID_KERNEL_ARGS,
        }));
        let terms = self.load(&to).into_iter().zip(self.load(&from));
        self.store(&to, terms.map(|(old, term)| old.wrapping_mul(31).wrapping_add(term)));
        Some(())
    }

    /// A guard bars other maps only from the bytes that it maps.
    fn map(&mut self, guard: usize, view: View, access: MapAccess, seed: u32) -> Option<Vec<u32>> {
        if self.guards[guard].is_some() {
            return None;
        }
        let place = self.locate(view, access.writes())?;
        self.check_host_access(&place);
        self.require(!place.is_rect() && !place.cells.is_empty(), Code::INVALID_VALUE);
        let bars =
            |other: &Place| (place.writes || other.writes) && meet(&other.hull(), &place.hull());
        self.require(!self.guards.iter().flatten().any(bars), Code::INVALID_OPERATION);
        let seen = if access == MapAccess::Overwrite { Vec::new() } else { self.load(&place) };
        if place.writes {
            self.store(&place, elements(seed, place.cells.len()));
        }
        self.guards[guard] = Some(place);
        Some(seen)
    }
}
