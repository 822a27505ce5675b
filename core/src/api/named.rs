//! Ad hoc kernels, which a context keeps by name.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use parking_lot::Mutex;

use super::builder::is_identifier;
use super::{Context, Kernel};
use crate::{Error, Result, ensure, error};

#[derive(Default)]
pub(super) struct NamedKernels(Mutex<BTreeMap<String, Named>>);

struct Named {
    kernel: Kernel,
    source: String,
}

impl Named {
    fn taken(&self, source: &str) -> Error {
        let which = if self.source == source { "the same" } else { "a different" };
        error!(INVALID_KERNEL_NAME, "the name {:?} is taken, by {which} source", self.kernel.name())
            .during("compile_kernel")
    }
}

impl Context {
    /// Builds `source` and keeps its kernel `name` under that name, which must be free.
    #[track_caller]
    pub fn compile_kernel(&self, name: &str, source: &str) -> Result<Kernel> {
        if let Some(named) = self.named.0.lock().get(name) {
            return Err(named.taken(source));
        }
        self.add_kernel(name, || source.into(), |named| Err(named.taken(source)))
    }

    /// The kernel kept under `name`; if there is none, it is built from `source()` and kept.
    #[track_caller]
    pub fn find_or_compile_kernel<S: Into<String>>(
        &self,
        name: &str,
        source: impl FnOnce() -> S,
    ) -> Result<Kernel> {
        match self.find_kernel(name) {
            Some(kernel) => Ok(kernel),
            None => self.add_kernel(name, || source().into(), |named| Ok(named.kernel.clone())),
        }
    }

    /// The kernel kept under `name`, if any.
    pub fn find_kernel(&self, name: &str) -> Option<Kernel> {
        self.named.0.lock().get(name).map(|named| named.kernel.clone())
    }

    /// Whether a kernel is kept under `name`.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.find_kernel(name).is_some()
    }

    /// The kernel kept under `name`. The error lists the names that are kept.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.find_kernel(name).ok_or_else(|| {
            let kernels = self.named.0.lock();
            let names: Vec<_> = kernels.keys().collect();
            error!(INVALID_KERNEL_NAME, "no kernel is kept as {name:?}; the names are {names:?}")
        })
    }

    /// Builds with no lock held, so `lost` decides what happens if another thread was faster.
    #[track_caller]
    fn add_kernel(
        &self,
        name: &str,
        source: impl FnOnce() -> String,
        lost: impl FnOnce(&Named) -> Result<Kernel>,
    ) -> Result<Kernel> {
        // Checked first, since callers write the name into the source.
        ensure!(is_identifier(name), INVALID_KERNEL_NAME, "{name:?} is no name for a kernel");
        let source = source();
        let kernel = self.build(&source)?.kernel(name)?;
        match self.named.0.lock().entry(name.into()) {
            Entry::Occupied(entry) => lost(entry.get()),
            Entry::Vacant(entry) => Ok(entry.insert(Named { kernel, source }).kernel.clone()),
        }
    }
}
