//! How a mock is set up.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use cladding_core::Policy;
use cladding_core::info::DeviceInfo;
use cladding_opencl_c::run::Settings;

use crate::device::Model;
use crate::persona::Defects;
use crate::stub::Body;
use crate::{Allowance, Finding, Mock, Persona, Reporter, Schedule, Stub};

/// What becomes of a context once a command has failed, which OpenCL leaves to the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AfterFailure {
    /// Only commands that name the failed one in their wait list fail with it.
    #[default]
    Continues,
    /// So do the commands that were already behind it in its queue.
    FailsQueue,
    /// Every command that has not yet run fails, and no new one is accepted but an unmap.
    Poisoned,
}

type Bug = Arc<dyn Fn(Reporter) -> Policy + Send + Sync>;
type Sink<T> = Arc<dyn Fn(&T) + Send + Sync>;

/// A recipe for a [`Mock`]. Mocks that are built from one recipe share no state.
#[derive(Clone)]
#[must_use]
pub struct MockBuilder {
    pub(crate) devices: Vec<Arc<Model>>,
    pub(crate) schedule: Schedule,
    pub(crate) after_failure: Option<AfterFailure>,
    pub(crate) patience: Duration,
    pub(crate) allowed: Vec<Allowance>,
    pub(crate) settings: Settings,
    pub(crate) stubs: Vec<(String, Body)>,
    pub(crate) defects: Defects,
    pub(crate) bugs: Vec<Bug>,
    pub(crate) on_finding: Option<Sink<Finding>>,
    pub(crate) on_print: Option<Sink<[u8]>>,
    pub(crate) findings_fail_calls: bool,
    pub(crate) always_describes_arguments: bool,
    pub(crate) log_capacity: usize,
}

impl Default for MockBuilder {
    fn default() -> Self {
        Self {
            devices: vec![Model::standard()],
            schedule: Schedule::default(),
            after_failure: None,
            patience: Duration::from_secs(3),
            allowed: Vec::new(),
            settings: Settings::default(),
            stubs: Vec::new(),
            defects: Defects::default(),
            bugs: Vec::new(),
            on_finding: None,
            on_print: None,
            findings_fail_calls: true,
            always_describes_arguments: false,
            log_capacity: 4096,
        }
    }
}

impl MockBuilder {
    /// Has these devices in place of the [default](crate::default_device) one. Their limits are
    /// enforced, and their versions, extensions and features decide what the compiler accepts.
    pub fn devices(mut self, devices: impl IntoIterator<Item = DeviceInfo>) -> Self {
        self.devices = devices.into_iter().map(Model::new).collect();
        self
    }

    /// Plays a persona: has its devices and its defects, in place of any others.
    pub fn persona(mut self, persona: &Persona) -> Self {
        self.defects = Defects::of(persona.devices());
        self.devices(persona.devices().iter().cloned())
    }

    /// Changes the facts of each device.
    pub fn amend_devices(self, mut amend: impl FnMut(&mut DeviceInfo)) -> Self {
        let mut devices: Vec<_> = self.devices.iter().map(|it| it.info().clone()).collect();
        devices.iter_mut().for_each(&mut amend);
        self.devices(devices)
    }

    /// Follows a seed or a saved [`Schedule`].
    pub fn schedule(mut self, schedule: impl Into<Schedule>) -> Self {
        self.schedule = schedule.into();
        self
    }

    /// Sets what a failed command does to its context, whatever a persona says.
    pub fn after_failure(mut self, after_failure: AfterFailure) -> Self {
        self.after_failure = Some(after_failure);
        self
    }

    /// Sets how long nothing may happen while the host waits for what only another thread could
    /// bring about, such as a user event, before that is a finding. The default is 3 seconds.
    /// A host that polls or awaits a callback, and so might merely be busy, gets ten times that.
    pub fn patience(mut self, patience: Duration) -> Self {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        self.patience = patience.min(YEAR);
        self
    }

    /// Leaves some findings out.
    pub fn allow(mut self, allowance: impl Into<Allowance>) -> Self {
        let allowance = allowance.into();
        self.settings.allowed.extend(allowance.for_executor());
        self.allowed.push(allowance);
        self
    }

    /// Sets the steps that a work-item, or a group that has barriers, may take before it counts as
    /// endless. A step is about one simple operation, and the default is worth about a second.
    pub fn step_budget(mut self, steps: u64) -> Self {
        self.settings.step_budget = steps;
        self.settings.launch_step_budget = self.settings.launch_step_budget.max(steps);
        self
    }

    /// Also reports work-items that write one same value to one place.
    pub fn report_same_value_races(mut self) -> Self {
        self.settings.same_value_races = true;
        self
    }

    /// Runs a closure in place of each kernel of this name. See [`Stub`].
    pub fn stub<Args>(mut self, kernel: impl Into<String>, stub: impl Stub<Args>) -> Self {
        self.stubs.push((kernel.into(), stub.into_body()));
        self
    }

    /// Puts a layer inside the driver, around each backend that it opens, to model a defect.
    /// Such layers are ordered as in a [`Stack`](cladding_core::Stack), after those of a persona.
    pub fn bug(mut self, make: impl Fn(Reporter) -> Policy + Send + Sync + 'static) -> Self {
        self.bugs.push(Arc::new(make));
        self
    }

    /// Tells `sink` of each new finding as it arises. It must not call the mock.
    pub fn on_finding(mut self, sink: impl Fn(&Finding) + Send + Sync + 'static) -> Self {
        self.on_finding = Some(Arc::new(sink));
        self
    }

    /// Gives what kernels print to `sink`, and not to standard output.
    pub fn on_print(mut self, sink: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        self.on_print = Some(Arc::new(sink));
        self
    }

    /// Sets whether a finding fails the next blocking call, as it does by default. Without that,
    /// a program sees the codes of a real driver, except where that driver would hang.
    pub fn findings_fail_calls(mut self, fail: bool) -> Self {
        self.findings_fail_calls = fail;
        self
    }

    /// Describes the arguments of every kernel. By default, as OpenCL allows, the mock does so
    /// only for source that was built with `-cl-kernel-arg-info`.
    pub fn always_describe_arguments(mut self) -> Self {
        self.always_describes_arguments = true;
        self
    }

    /// Sets how many of the latest records [`Mock::log`] keeps. The default is 4,096.
    pub fn log_capacity(mut self, records: usize) -> Self {
        self.log_capacity = records;
        self
    }

    /// Makes the mock.
    pub fn build(self) -> Mock {
        Mock::from_recipe(self)
    }
}

impl fmt::Debug for MockBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.devices.iter().map(|it| &it.info().name).collect();
        f.debug_struct("MockBuilder")
            .field("devices", &devices)
            .field("schedule", &self.schedule)
            .finish_non_exhaustive()
    }
}
