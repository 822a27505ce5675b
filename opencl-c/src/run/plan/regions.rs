//! The allocations that a kernel can point into, numbered.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::arena::{Arena, Id};
use crate::ir::{Function, Global, Kernel, Module, ParamKind, Slot, Space};
use crate::run::{LaunchError, limits};

/// The number of a [`Region`].
pub(in crate::run) type RegionId = Id<Region>;

/// No region is tracked in steps of more bytes than this, and every view starts at a multiple.
pub(in crate::run) const WIDEST_GRANULE: u64 = 16;

/// One allocation.
#[derive(Debug)]
pub(in crate::run) struct Region {
    pub name: Arc<str>,
    pub backing: Backing,
    pub space: Space,
    /// The size, unless an argument gives it.
    pub size: u64,
    pub element_bytes: u64,
    /// Whether the kernel may reach it.
    pub used: bool,
    /// Whether a pointer to it may pass through memory or an integer.
    pub escapes: bool,
    /// Whether accesses to it may race.
    pub contended: bool,
    /// Every aligned access covers whole runs of this many bytes, so one record serves each run.
    pub granule: u64,
    /// Where a private region starts among a work-item's variables.
    pub frame_offset: u64,
    /// The taint of a byte in it that nothing has written.
    pub taint: u8,
}

/// What provides a region's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::run) enum Backing {
    /// Nothing: a null or forged pointer.
    Nothing,
    Global {
        id: Id<Global>,
        writable: bool,
    },
    /// The argument at this position.
    Argument(usize),
    Slot,
}

impl Region {
    fn new(name: &Arc<str>, backing: Backing, space: Space, size: u64, element_bytes: u64) -> Self {
        Self {
            name: name.clone(),
            backing,
            space,
            size,
            element_bytes,
            used: matches!(backing, Backing::Argument(_)),
            escapes: false,
            contended: space == Space::Local,
            granule: WIDEST_GRANULE,
            frame_offset: 0,
            taint: 0,
        }
    }

    /// Whether it is always defined and never written.
    pub(in crate::run) fn is_constant(&self) -> bool {
        matches!(self.backing, Backing::Global { writable: false, .. })
    }

    /// Whether it is a buffer or an image.
    pub(in crate::run) fn is_view(&self) -> bool {
        matches!(self.backing, Backing::Argument(_)) && self.space == Space::Global
    }
}

/// All regions of a kernel. The program's variables come first, so that a pointer to one means
/// the same in every kernel.
#[derive(Debug)]
pub(in crate::run) struct Regions {
    all: Arena<Region>,
    first_slot: usize,
}

impl Regions {
    /// What a null pointer points into.
    pub(in crate::run) const NULL: RegionId = Id::new(0);
    /// What a pointer made from a meaningless integer points into.
    pub(in crate::run) const FORGED: RegionId = Id::new(1);

    pub(super) fn new(
        module: &Module,
        kernel: &Kernel,
        flat: &Function,
    ) -> Result<Self, LaunchError> {
        let mut all = Arena::default();
        for _ in [Self::NULL, Self::FORGED] {
            all.push(Region::new(&Arc::default(), Backing::Nothing, Space::Global, 0, 1));
        }
        for (id, global) in module.globals.iter() {
            let backing = Backing::Global { id, writable: global.writable };
            all.push(Region::new(
                &global.name,
                backing,
                Space::Global,
                global.size,
                global.element_bytes,
            ));
        }
        for (index, param) in kernel.params.iter().enumerate() {
            let (space, size, element_bytes) = match param.kind {
                ParamKind::Lanes(_) | ParamKind::Sampler => continue,
                ParamKind::Aggregate(size) => (Space::Private, size, size),
                ParamKind::Pointer { space, element_bytes } => (space, 0, element_bytes),
                ParamKind::Image => (Space::Global, 0, 1),
            };
            all.push(Region::new(
                &param.name,
                Backing::Argument(index),
                space,
                size,
                element_bytes,
            ));
        }
        let first_slot = all.len();
        for (_, slot) in flat.slots.iter() {
            all.push(Region::new(
                &slot.name,
                Backing::Slot,
                slot.space,
                slot.size,
                slot.element_bytes,
            ));
        }
        if all.len() > limits::ALLOCATIONS {
            let most = limits::ALLOCATIONS;
            return Err(LaunchError::TooLarge(format!(
                "it has more than {most} variables in memory"
            )));
        }
        Ok(Self { all, first_slot })
    }

    pub(in crate::run) fn of_global(global: Id<Global>) -> RegionId {
        Id::new(Self::FORGED.index() + 1 + global.index())
    }

    pub(in crate::run) fn of_slot(&self, slot: Id<Slot>) -> RegionId {
        Id::new(self.first_slot + slot.index())
    }

    pub(in crate::run) fn len(&self) -> usize {
        self.all.len()
    }

    pub(in crate::run) fn iter(&self) -> impl Iterator<Item = (RegionId, &Region)> {
        self.all.iter()
    }

    /// The regions for which `test` holds.
    pub(in crate::run) fn filter(&self, test: impl Fn(&Region) -> bool) -> Vec<RegionId> {
        self.iter().filter(|(_, region)| test(region)).map(|(id, _)| id).collect()
    }
}

impl Index<RegionId> for Regions {
    type Output = Region;

    fn index(&self, id: RegionId) -> &Region {
        &self.all[id]
    }
}

impl IndexMut<RegionId> for Regions {
    fn index_mut(&mut self, id: RegionId) -> &mut Region {
        &mut self.all[id]
    }
}
