//! Stacks: which layers a context gets, in what order, and why.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, thread};

use crate::backend::{Around, Backend, Layer, Layers, wrap};
use crate::traffic::{Counter, Traffic};

/// Where a layer sits in a [`Stack`], from outermost to innermost.
///
/// A layer sees the calls of the layers above it, and none of those beneath it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The program's own layers, whose commands are ordered like any other.
    #[default]
    Application,
    /// Adds the waits and flushes that the program left out.
    Ordering,
    /// Records the program's commands, with the waits that ordering has added.
    Trace,
    /// Recycles allocations and reroutes transfers.
    Memory,
    /// Adds build options.
    Options,
    /// Caches builds, by the options that the layers above have settled.
    Cache,
    /// Delivers callbacks, and waits for and releases events.
    Events,
    /// Works around the driver's own defects, and so must see every call that reaches it.
    Driver,
    /// Injects faults, which every policy then has to survive.
    Faults,
    /// Keeps the driver from crashing when a user event fails, as an injected fault may make one.
    Guard,
}

type Wrap = dyn Fn(&mut Layers, Box<dyn Backend>) -> Box<dyn Backend> + Send + Sync;

/// A named recipe for a [`Layer`]. Each context makes its own layer from it.
#[derive(Clone)]
pub struct Policy {
    name: Cow<'static, str>,
    place: Place,
    reason: Cow<'static, str>,
    allows_repeats: bool,
    orders_maps: bool,
    prepare: Option<fn()>,
    wrap: Arc<Wrap>,
}

impl Policy {
    /// A policy at [`Place::Application`]. `make` is handed the backend beneath the new layer.
    pub fn new<L: Layer>(
        name: impl Into<Cow<'static, str>>,
        make: impl Fn(&dyn Backend) -> L + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            place: Place::default(),
            reason: "asked for by the program".into(),
            allows_repeats: false,
            orders_maps: false,
            prepare: None,
            wrap: Arc::new(move |layers, next| layers.wrap(make(&*next), next)),
        }
    }

    /// Moves the policy to another place in the stack.
    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// Records why the policy was chosen.
    #[must_use]
    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Gives the policy another name, so that a stack can hold two of one kind.
    #[must_use]
    pub fn named(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Lets repeated launches pass the layer by, which suits any that leaves launches as they are.
    /// If all layers allow it, a repeat goes straight to the backend, and they hear of it afterwards
    /// through [`Layer::repeated`].
    ///
    /// A repeat has the kernel, the range and the arguments of a recent launch, except for the
    /// contents of values, and neither has an event or a wait list. There are none once a context
    /// has had a second queue, a user event, a callback, a listener, a raw handle or an adopted
    /// object, through the program or a layer at [`Place::Application`].
    #[must_use]
    pub fn allowing_repeats(self) -> Self {
        Self { allows_repeats: true, ..self }
    }

    /// Relieves the typed API of making a map wait for other queues, which it can only do for
    /// whole queues.
    ///
    /// # Safety
    ///
    /// The layer must make a map wait for each earlier command that conflicts with it, among which
    /// is any migration of its memory.
    #[must_use]
    pub unsafe fn ordering_maps(self) -> Self {
        Self { orders_maps: true, ..self }
    }

    /// Has `work` done on another thread while the driver opens a context, which can take long.
    #[must_use]
    pub fn preparing(self, work: fn()) -> Self {
        Self { prepare: Some(work), ..self }
    }

    /// The name by which a stack prints, replaces and removes it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its place in a stack.
    pub fn place(&self) -> Place {
        self.place
    }

    /// Why it was chosen.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    fn is_called(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// An ordered list of policies: by [`Place`], and within a place as they were added.
///
/// ```
/// # use cladding_core::{Place, Policy, Stack, backend::Layer};
/// struct Forward;
/// impl Layer for Forward {}
///
/// let stack = Stack::new()
///     .with(Policy::new("inner", |_| Forward).at(Place::Driver))
///     .with(Policy::new("outer", |_| Forward));
/// assert_eq!(stack.to_string(), "outer, inner");
/// assert_eq!(stack.without("Inner").to_string(), "outer");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Stack(Vec<Policy>);

impl Stack {
    /// A stack with no policy.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a policy, in place of any that has its name.
    #[must_use]
    pub fn with(self, policy: impl Into<Policy>) -> Self {
        let policy = policy.into();
        let Self(mut policies) = self.without(&policy.name);
        let index = policies.partition_point(|other| other.place <= policy.place);
        policies.insert(index, policy);
        Self(policies)
    }

    /// Removes the policy of that name, in any letter case, if there is one.
    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|policy| !policy.is_called(name));
        self
    }

    /// Removes automatic ordering and flushing, for code that orders its own commands.
    #[must_use]
    pub fn manual_ordering(mut self) -> Self {
        self.0.retain(|policy| policy.place != Place::Ordering);
        self
    }

    /// The policy of that name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&Policy> {
        self.0.iter().find(|policy| policy.is_called(name))
    }

    /// The policies, outermost first.
    pub fn policies(&self) -> &[Policy] {
        &self.0
    }

    /// Whether every policy is [allowing repeats](Policy::allowing_repeats).
    pub fn allows_repeats(&self) -> bool {
        self.0.iter().all(|policy| policy.allows_repeats)
    }

    pub(crate) fn orders_maps(&self) -> bool {
        self.0.iter().any(|policy| policy.orders_maps)
    }

    /// Calls `open`, and meanwhile does what the policies have to [prepare](Policy::preparing).
    pub(crate) fn prepare_during<T>(&self, open: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            for work in self.0.iter().filter_map(|policy| policy.prepare) {
                if thread::Builder::new().spawn_scoped(scope, work).is_err() {
                    work();
                }
            }
            open()
        })
    }

    /// Wraps a backend in a fresh layer for each policy.
    pub fn apply(&self, backend: Box<dyn Backend>) -> Box<dyn Backend> {
        apply(&self.0, &mut Layers::default(), backend)
    }

    /// [`apply`](Self::apply), which also gives the layers, and counts the calls that the program's
    /// own layers make as the program's.
    pub(crate) fn apply_counting(
        &self,
        backend: Box<dyn Backend>,
        traffic: &Arc<Traffic>,
    ) -> (Box<dyn Backend>, Layers) {
        let (own, others) =
            self.0.split_at(self.0.partition_point(|it| it.place == Place::Application));
        let mut layers = Layers::default();
        let mut backend = apply(others, &mut layers, backend);
        if !own.is_empty() {
            backend = apply(own, &mut layers, wrap(Around(Counter::new(traffic)), backend));
        }
        (backend, layers)
    }
}

fn apply(policies: &[Policy], layers: &mut Layers, backend: Box<dyn Backend>) -> Box<dyn Backend> {
    policies.iter().rev().fold(backend, |next, policy| (policy.wrap)(layers, next))
}

impl FromIterator<Policy> for Stack {
    fn from_iter<I: IntoIterator<Item = Policy>>(policies: I) -> Self {
        policies.into_iter().fold(Self::new(), Self::with)
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(Policy::name).collect();
        f.pad(&if names.is_empty() { "none".into() } else { names.join(", ") })
    }
}
