//! The mock, as a test holds it.

use std::any::Any;
use std::sync::Arc;

use cladding_core::backend::CommandKind;
use cladding_core::{Device, Error};
use parking_lot::Mutex;

use crate::context::Context;
use crate::driver::Devices;
use crate::shared::Shared;
use crate::{Action, Choice, Finding, Findings, Hold, MockBuilder, Record};

/// An OpenCL [`Driver`](cladding_core::backend::Driver) inside the process.
///
/// Clones are the same mock; two mocks share no state. Findings that nobody has read are printed
/// when the mock and its contexts are gone.
#[derive(Clone, Debug)]
pub struct Mock(pub(crate) Arc<Inner>);

#[derive(Debug)]
pub(crate) struct Inner {
    pub(crate) shared: Arc<Shared>,
    pub(crate) devices: Mutex<Devices>,
    pub(crate) contexts: Mutex<Vec<Arc<Context>>>,
}

impl Default for Mock {
    fn default() -> Self {
        Self::new()
    }
}

impl Mock {
    /// A mock with one [default](crate::default_device) device and every check on.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts the recipe for another sort of mock.
    pub fn builder() -> MockBuilder {
        MockBuilder::default()
    }

    /// The mock that a context runs on, if it does.
    pub fn of(context: &cladding_core::Context) -> Option<Self> {
        let driver: Arc<dyn Any> = context.device().driver();
        driver.downcast_ref().cloned()
    }

    /// Its devices, to open a context over.
    pub fn devices(&self) -> Vec<Device> {
        // Listing a mock's devices cannot fail.
        Device::all(Arc::new(self.clone())).unwrap_or_default()
    }

    pub(crate) fn from_recipe(recipe: MockBuilder) -> Self {
        Self(Arc::new(Inner {
            devices: Mutex::new(Devices::new(&recipe.devices)),
            shared: Arc::new(Shared::new(recipe)),
            contexts: Mutex::default(),
        }))
    }

    /// Ends a test: fails with every finding so far, even those that a call has already returned.
    ///
    /// Drop every object first. A context that is still open is closed, and what it holds has
    /// leaked.
    pub fn finish(&self) -> Result<(), Findings> {
        for context in self.contexts() {
            context.close_if_forgotten();
        }
        let findings = self.findings();
        if findings.is_empty() { Ok(()) } else { Err(findings) }
    }

    /// Every finding so far.
    pub fn findings(&self) -> Findings {
        self.0.shared.ledger.lock().read_all()
    }

    /// A handle by which other code raises findings of its own.
    pub fn reporter(&self) -> Reporter {
        Reporter(Arc::clone(&self.0.shared))
    }

    /// The latest calls, and the order in which commands ran.
    pub fn log(&self) -> Vec<Record> {
        self.0.shared.log.lock().latest()
    }

    /// How often something has been logged, however long ago: an
    /// [`Operation`](cladding_core::backend::Operation), an enqueued [`CommandKind`] or any [`Action`].
    pub fn count(&self, action: impl Into<Action>) -> u64 {
        self.0.shared.log.lock().count(action.into())
    }

    /// The first mebibyte that kernels have printed.
    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&self.0.shared.printed.lock()).into_owned()
    }

    /// The choices made so far, unless there were more than 65,536.
    pub fn choices(&self) -> Option<Vec<Choice>> {
        self.0.shared.chooser.lock().made()
    }

    /// How many objects have been created and not released.
    pub fn live_objects(&self) -> usize {
        self.contexts().iter().map(|it| it.live_objects()).sum()
    }

    /// Holds back the next command of this kind that is enqueued.
    pub fn hold(&self, kind: CommandKind) -> Hold {
        Hold::set(&self.0.shared, kind, None)
    }

    /// Holds back the next launch of this kernel.
    pub fn hold_kernel(&self, name: &str) -> Hold {
        Hold::set(&self.0.shared, CommandKind::Launch, Some(name))
    }

    /// Runs one flushed command that is ready, and tells which; or `None` if there is none.
    pub fn step(&self) -> Option<Record> {
        self.contexts().iter().find_map(Context::step)
    }

    fn contexts(&self) -> Vec<Arc<Context>> {
        self.0.contexts.lock().clone()
    }
}

/// Raises findings in a [`Mock`]. Its allowances apply, and its sink hears of them.
#[derive(Clone, Debug)]
pub struct Reporter(Arc<Shared>);

impl Reporter {
    /// Raises a finding, which fails the next blocking call.
    pub fn report(&self, finding: &Finding) {
        self.0.report(finding, false);
    }

    /// Raises a finding, and gives the error with which the current call should fail.
    pub fn fail(&self, finding: Finding) -> Error {
        self.0.report(&finding, true);
        finding.into()
    }

    pub(crate) fn patience(&self) -> std::time::Duration {
        self.0.recipe.patience
    }

    /// Whether this thread is inside a callback that a mock is making.
    pub fn is_in_callback(&self) -> bool {
        crate::context::is_in_callback()
    }
}
