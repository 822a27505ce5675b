//! Built programs.

use std::sync::Arc;

use super::owned::Owned;
use super::{Device, Kernel};
use crate::backend::{Backend, ProgramId, ProgramInfo, ProgramKind, Site};
use crate::{BuildLog, Result, error};

/// Code that has been built for some devices. Clones are cheap and equal.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) owned: Arc<Owned<ProgramId>>,
    info: Arc<ProgramInfo>,
}

impl Program {
    pub(super) fn new(owned: Owned<ProgramId>) -> Result<Self> {
        Ok(Self { info: owned.backend().program_info(owned.id)?, owned: Arc::new(owned) })
    }

    /// The kernel of this name. The error for a name that it lacks lists those that it has.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let site = Site::here();
        let create = |backend: &dyn Backend| backend.create_kernel(self.id(), name, site);
        Kernel::new(self.owned.shared.create(site, create)?, Some(self.clone()))
    }

    /// All its kernels.
    #[track_caller]
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let mut kernels = Vec::new();
        for name in self.kernel_names() {
            kernels.push(self.kernel(name)?);
        }
        Ok(kernels)
    }

    /// Its one kernel. Fails if it has more, or none.
    #[track_caller]
    pub fn only_kernel(&self) -> Result<Kernel> {
        match self.kernel_names() {
            [name] => self.kernel(name),
            names => Err(error!(INVALID_KERNEL_NAME, "it has the kernels {names:?}, not just one")
                .during("create_kernel")
                .on(self.id())),
        }
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> &[String] {
        &self.info.kernel_names
    }

    /// Whether it is an object, a library or an executable.
    pub fn kind(&self) -> ProgramKind {
        self.info.kind
    }

    /// The devices that it was built for.
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.info.devices.iter().filter_map(|&index| self.owned.shared.devices.get(index))
    }

    /// What the compiler said, for each of those devices.
    pub fn logs(&self) -> &[BuildLog] {
        &self.info.logs
    }

    /// The options that reached the driver, with those that layers added.
    pub fn options(&self) -> String {
        self.info.options.to_string()
    }

    /// Its binary for one device, to [load again](super::Context::program_from_binaries).
    pub fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        self.owned.backend().program_binary(self.id(), self.owned.shared.index_of(device)?)
    }

    /// Its handle beneath the typed API.
    pub fn id(&self) -> ProgramId {
        self.owned.id
    }

    /// Names the program in errors, findings and traces.
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        self.owned.label(label);
        self
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Program {}
