//! Start-up: from what the program asks for and what the environment says, to an open context.

mod choice;
mod drivers;
mod plan;
mod variables;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use cladding_core::backend::Driver;
use cladding_core::info::{DeviceInfo, DeviceType};
use cladding_core::{Context, Device, Error, Platform, Policy, Result, Stack};
use cladding_policies::{Rule, Rules};

use choice::Choice;
pub use plan::Plan;
pub(crate) use variables::Variables;

/// Opens the best device, with the layers that its driver needs.
///
/// This is [`Startup::new().open()`](Startup), so `CLADDING_DEVICE` and the other variables apply.
/// With no device it fails at once and says what was tried.
///
/// ```no_run
/// let gpu = cladding::open()?;
/// println!("{}, under {}", gpu.device(), gpu.stack());
/// # Ok::<(), cladding::Error>(())
/// ```
#[track_caller]
pub fn open() -> Result<Context> {
    Startup::new().open()
}

/// Every real device, in the order in which `cladding devices` numbers them.
pub fn devices() -> Result<Vec<Device>> {
    Startup::new().devices()
}

type Edit = Arc<dyn Fn(Stack) -> Stack + Send + Sync>;

/// Chooses devices and layers, and opens a context with them.
///
/// The program says what it would like, and whoever runs it has the last word:
///
/// | Variable | Meaning |
/// |---|---|
/// | `CLADDING_DEVICE` | `gpu`, `cpu`, `accelerator`, an index, part of a device's or a platform's name, `mock` or `mock:PERSONA` |
/// | `CLADDING_LAYERS` | changes to the stack, such as `+trace,-buffer-pool`, or `none` |
/// | `CLADDING_BUILD_OPTIONS` | added to every build |
/// | `CLADDING_DRIVER` | a vendor's library, used in place of the system's drivers |
/// | `CLADDING_CACHE_DIR` | where built programs are kept |
/// | `CLADDING_SEED` | replays one schedule of the mock |
/// | `CLADDING_TRACE_FILE` | adds the `trace` layer, which writes to this file |
/// | `CLADDING_TIME_LIMIT` | adds the `time-limit` layer, with this many seconds |
///
/// Only a device that the program names outright, with [`named`](Self::named), [`on`](Self::on) or
/// [`mock`](Self::mock), is not overridden.
///
/// ```
/// use cladding::{Startup, layers};
///
/// let plan = Startup::new().gpu().all().or_mock().layer(layers::fast_math()).plan()?;
/// println!("{plan}");
/// let context = plan.open()?;
/// assert!(context.stack().get("fast-math").is_some());
/// # Ok::<(), cladding::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Startup {
    variables: Variables,
    driver: Option<Arc<dyn Driver>>,
    choice: Choice,
    is_outright: bool,
    takes_all: bool,
    is_ranked: bool,
    falls_back: bool,
    rules: Rules,
    edits: Vec<Edit>,
}

impl Default for Startup {
    fn default() -> Self {
        Self::new()
    }
}

impl Startup {
    /// The best device and the built-in rules, under the process's environment as it is now.
    pub fn new() -> Self {
        Self {
            variables: Variables::read(|name| std::env::var_os(name)),
            driver: None,
            choice: Choice::Any,
            is_outright: false,
            takes_all: false,
            is_ranked: true,
            falls_back: false,
            rules: Rules::builtin(),
            edits: Vec::new(),
        }
    }

    /// Takes the variables from this list, and none from the process's environment.
    ///
    /// `CLADDING_DRIVER` is an error here, since loading a library from code is `unsafe`: pass an
    /// `OpenCl::load` to [`driver`](Self::driver).
    pub fn variables<'a>(
        mut self,
        variables: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let variables: HashMap<_, _> = variables.into_iter().collect();
        self.variables =
            Variables::read(|name| variables.get(name).map(OsString::from)).untrusted();
        self
    }

    /// Chooses among this driver's devices, and not the system's.
    pub fn driver(mut self, driver: impl Driver) -> Self {
        self.driver = Some(Arc::new(driver));
        self
    }

    /// Considers only GPUs.
    pub fn gpu(self) -> Self {
        self.of_type(DeviceType::GPU)
    }

    /// Considers only CPUs.
    pub fn cpu(self) -> Self {
        self.of_type(DeviceType::CPU)
    }

    /// Considers only devices that have one of these types.
    pub fn of_type(self, types: DeviceType) -> Self {
        self.choosing(Choice::Type(types), false)
    }

    /// Considers only devices that pass a test, such as [`DeviceInfo::has_fp64`].
    pub fn matching(self, test: impl Fn(&DeviceInfo) -> bool + Send + Sync + 'static) -> Self {
        self.choosing(Choice::Matching(Arc::new(test)), false)
    }

    /// Names a device outright, in any of the ways of `CLADDING_DEVICE`.
    pub fn named(self, name: &str) -> Self {
        self.choosing(Choice::parse(name), true)
    }

    /// Names the devices outright. They must be of one platform.
    pub fn on(self, devices: &[Device]) -> Self {
        self.choosing(Choice::These(devices.into()), true)
    }

    /// Names the mock outright.
    #[cfg(feature = "mock")]
    pub fn mock(self) -> Self {
        self.choosing(Choice::Mock(None), true)
    }

    /// Uses the mock if the machine has no such device. [`Plan::fell_back`] then says why.
    ///
    /// A mistake in a variable is still an error.
    #[cfg(feature = "mock")]
    pub fn or_mock(mut self) -> Self {
        self.falls_back = true;
        self
    }

    /// Prefers the device that is listed first to the best one.
    pub fn first(mut self) -> Self {
        self.is_ranked = false;
        self
    }

    /// Takes, with the preferred device, all others of its platform that are considered.
    pub fn all(mut self) -> Self {
        self.takes_all = true;
        self
    }

    /// Replaces the rules, and the layers added so far. [`Rules::new`] gives no layer at all.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.rules = rules;
        self
    }

    /// Adds a rule, which gives a layer or a rank to the devices that it matches.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules = self.rules.with(rule);
        self
    }

    /// Adds a layer, whatever the device.
    pub fn layer(mut self, policy: impl Into<Policy>) -> Self {
        self.rules = self.rules.with_layer(policy);
        self
    }

    /// Changes the stack once the rules and `CLADDING_LAYERS` have chosen it.
    ///
    /// ```
    /// # use cladding::{Stack, Startup};
    /// let context = Startup::new().mock().edit_stack(Stack::manual_ordering).open()?;
    /// # Ok::<(), cladding::Error>(())
    /// ```
    pub fn edit_stack(mut self, edit: impl Fn(Stack) -> Stack + Send + Sync + 'static) -> Self {
        self.edits.push(Arc::new(edit));
        self
    }

    /// Opens the context.
    #[track_caller]
    pub fn open(&self) -> Result<Context> {
        self.plan()?.open()
    }

    /// Chooses the devices and the layers, and opens nothing yet.
    pub fn plan(&self) -> Result<Plan> {
        let rules = self.variables.edit(self.rules.clone())?;
        let (mut devices, fell_back) = self.search(&rules)?;
        if !matches!(self.choice, Choice::These(_)) {
            let platform = devices[0].info().platform.clone();
            devices.retain(|device| device.info().platform == platform);
            devices.truncate(if self.takes_all { usize::MAX } else { 1 });
        }
        let stack = rules.stack(devices.iter().map(Device::info));
        let stack = self.edits.iter().fold(stack, |stack, edit| edit(stack));
        Ok(Plan { devices, stack: self.variables.complete(stack)?, fell_back })
    }

    /// Every device that is considered, on whatever platform, the preferred one first.
    pub fn candidates(&self) -> Result<Vec<Device>> {
        Ok(self.search(&self.variables.edit(self.rules.clone())?)?.0)
    }

    /// Every platform that there is to choose from, those without a device too.
    pub fn platforms(&self) -> Result<Vec<Platform>> {
        match &self.driver {
            Some(driver) => Platform::all(Arc::clone(driver)),
            None => Platform::all(drivers::real(&self.variables)?),
        }
    }

    /// The devices of those platforms. An index in `CLADDING_DEVICE` counts in this list.
    pub fn devices(&self) -> Result<Vec<Device>> {
        Ok(self.platforms()?.into_iter().flat_map(|platform| platform.devices).collect())
    }

    #[cfg(feature = "mock")]
    pub(crate) fn settings(&self) -> &Variables {
        &self.variables
    }

    /// Applies changes in the form of `CLADDING_LAYERS`.
    #[cfg(feature = "mock")]
    pub(crate) fn with_layers(mut self, edits: &str) -> Result<Self> {
        self.rules = self.rules.edited(edits)?;
        Ok(self)
    }

    fn choosing(self, choice: Choice, is_outright: bool) -> Self {
        Self { choice, is_outright, ..self }
    }

    /// At least one device, and why they are the mock's if that is a fall-back.
    fn search(&self, rules: &Rules) -> Result<(Vec<Device>, Option<Error>)> {
        let find = |choice: &Choice| {
            let mut devices = choice.find(|| self.platforms(), &self.variables)?;
            if self.is_ranked && !matches!(choice, Choice::These(_)) {
                devices.sort_by_cached_key(|device| rules.rank(device.info()));
            }
            Ok(devices)
        };
        if !self.is_outright
            && let Some(devices) = self.variables.with_device(|name| find(&Choice::parse(name)))?
        {
            return Ok((devices, None));
        }
        match find(&self.choice) {
            Err(why) if self.falls_back && !self.variables.names_a_driver() => {
                Ok((find(&Choice::Mock(None))?, Some(why)))
            }
            found => Ok((found?, None)),
        }
    }
}

impl fmt::Debug for Startup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Startup")
            .field("choice", &format_args!("{}", self.choice))
            .field("variables", &self.variables)
            .finish_non_exhaustive()
    }
}
