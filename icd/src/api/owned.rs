//! Objects of a context's backend, which are released when their owner is dropped.

use cladding_core::backend::{Backend, Handle};

use super::context::Context;
use crate::c::call;
use crate::c::handle::Ref;

pub(crate) struct Owned<H: Handle> {
    pub(crate) context: Ref<Context>,
    pub(crate) id: H,
}

impl<H: Handle> Owned<H> {
    pub(crate) fn new(context: &Ref<Context>, id: H) -> Self {
        Self { context: context.clone(), id }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.context.backend
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        // The handle is live, so only an injected fault fails this, and the object is gone anyway.
        let _ = self.backend().release(self.id.into(), call::site());
    }
}
