//! The ownership of handles, from the call that makes one to its drop.

use std::fmt;
use std::sync::Arc;

use super::counted::Counted;
use super::shared::Shared;
use crate::Result;
use crate::backend::{Backend, Handle, Site};

/// The owner of a handle, which releases it when dropped and keeps its context open till then.
pub(super) struct Owned<H: Handle> {
    pub(super) id: H,
    pub(super) shared: Arc<Shared>,
}

impl<H: Handle> Owned<H> {
    #[inline]
    pub(super) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    /// A label serves messages only, so failing to set one is no error.
    pub(super) fn label(&self, label: &str) {
        _ = self.backend().label(self.id.into(), label);
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        self.shared.release(self.id.into());
    }
}

impl<H: Handle> fmt::Debug for Owned<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.id, f)
    }
}

/// A call that is under way.
pub(super) struct Call<'a> {
    pub(super) shared: &'a Arc<Shared>,
    pub(super) _counted: Counted<'a>,
}

impl Call<'_> {
    /// Takes charge of an object that this call has made.
    pub(super) fn own<H: Handle>(&self, id: H, site: Site) -> Owned<H> {
        self.shared.objects.add(id.into(), site);
        Owned { id, shared: Arc::clone(self.shared) }
    }
}

impl Shared {
    /// Creates an object and takes charge of it.
    pub(super) fn create<H: Handle>(
        self: &Arc<Self>,
        site: Site,
        create: impl FnOnce(&dyn Backend) -> Result<H>,
    ) -> Result<Owned<H>> {
        let call = self.enter()?;
        Ok(call.own(create(&*self.backend)?, site))
    }
}
