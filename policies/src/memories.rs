//! Tells a layer what the memory objects that commands name are.

use cladding_core::Result;
use cladding_core::backend::{
    Adopted, Backend, Catalog, Foreign, MemoryId, NewMemory, Object, Site,
};
use parking_lot::{RwLock, RwLockReadGuard};

/// A context's live memory objects. [`watch_memories`] keeps them up to date.
#[derive(Default)]
pub(crate) struct Memories(RwLock<Catalog>);

impl Memories {
    /// It knows no kernel, and is not to be held across a call of the backend.
    pub(crate) fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.0.read()
    }

    pub(crate) fn create(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        next.create_memory(new).inspect(|&id| self.0.write().add_memory(id, new.info))
    }

    pub(crate) fn adopt(
        &self,
        next: &dyn Backend,
        foreign: Foreign<'_>,
        site: Site,
    ) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        if let Adopted::Memory(id, info) = adopted {
            self.0.write().add_memory(id, info);
        }
        Ok(adopted)
    }

    #[inline]
    pub(crate) fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Memory(_) = object {
            self.0.write().remove(object)?;
        }
        next.release(object, site)
    }
}

/// The methods by which a layer with a field `memories` learns of memory objects.
macro_rules! watch_memories {
    () => {
        fn create_memory(
            &self,
            next: &dyn cladding_core::backend::Backend,
            new: cladding_core::backend::NewMemory<'_>,
        ) -> cladding_core::Result<cladding_core::backend::MemoryId> {
            self.memories.create(next, new)
        }

        fn adopt(
            &self,
            next: &dyn cladding_core::backend::Backend,
            foreign: cladding_core::backend::Foreign<'_>,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<cladding_core::backend::Adopted> {
            self.memories.adopt(next, foreign, site)
        }

        fn release(
            &self,
            next: &dyn cladding_core::backend::Backend,
            object: cladding_core::backend::Object,
            site: cladding_core::backend::Site,
        ) -> cladding_core::Result<()> {
            self.memories.release(next, object, site)
        }
    };
}

pub(crate) use watch_memories;
