//! What buffers and images have in common.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::owned::Owned;
use super::shared::Shared;
use super::usage::Usage;
use crate::backend::{Contents, Handle, MemoryId, MemoryInfo, NewMemory, Site};
use crate::{Result, error};

pub(super) struct Memory {
    pub(super) owned: Owned<MemoryId>,
    pub(super) info: MemoryInfo,
    /// Its bytes within the object that owns the memory.
    pub(super) extent: Range<usize>,
    backing: Backing,
}

enum Backing {
    Own(Usage),
    Parent(Arc<Memory>),
}

impl Memory {
    /// `parent` is the object that `info` names as its parent.
    pub(super) fn create(
        shared: &Arc<Shared>,
        info: MemoryInfo,
        contents: Contents<'_>,
        parent: Option<&Arc<Self>>,
        site: Site,
    ) -> Result<Arc<Self>> {
        let new = NewMemory { info, contents, site };
        let owned = shared.create(site, |backend| backend.create_memory(new))?;
        Ok(Self::new(owned, info, parent))
    }

    pub(super) fn new(
        owned: Owned<MemoryId>,
        mut info: MemoryInfo,
        parent: Option<&Arc<Self>>,
    ) -> Arc<Self> {
        let (start, backing) = match (parent, info.parent()) {
            (Some(parent), Some((_, offset))) => {
                info.flags = info.flags.inheriting(parent.info.flags);
                (parent.extent.start + offset, Backing::Parent(Arc::clone(parent)))
            }
            _ => (0, Backing::Own(Usage::new(info.bytes()))),
        };
        Arc::new(Self { owned, info, extent: start..start + info.bytes(), backing })
    }

    /// The object that owns the memory.
    pub(super) fn root(self: &Arc<Self>) -> &Arc<Self> {
        match &self.backing {
            Backing::Own(_) => self,
            Backing::Parent(parent) => parent.root(),
        }
    }

    #[inline]
    pub(super) fn usage(&self) -> &Usage {
        match &self.backing {
            Backing::Own(usage) => usage,
            Backing::Parent(parent) => parent.usage(),
        }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.info.shape.noun(), self.owned.id.serial())
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} of {} bytes", self.extent.len())
    }
}

/// The size of `count` elements.
pub(super) fn bytes_of<T>(count: usize) -> Result<usize> {
    count.checked_mul(size_of::<T>()).ok_or_else(|| {
        let name = std::any::type_name::<T>();
        error!(INVALID_BUFFER_SIZE, "the size of {count} elements of {name} overflows")
    })
}

/// How many elements make up exactly `bytes`.
pub(super) fn count_of<T>(bytes: usize) -> Result<usize> {
    bytes.checked_div(size_of::<T>()).filter(|count| count * size_of::<T>() == bytes).ok_or_else(
        || {
            error!(
                INVALID_VALUE,
                "{bytes} bytes are no whole number of {}",
                std::any::type_name::<T>()
            )
        },
    )
}
