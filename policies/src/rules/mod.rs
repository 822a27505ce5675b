//! The rule book: from the facts of devices to a stack of layers, and to an order of choice.

mod drivers;
mod edits;
mod matcher;
mod rank;
mod rule;
mod speed;
// Rustfmt would lay rules out in two ways, by the length of their symptoms.
#[rustfmt::skip]
mod table;

use cladding_core::info::DeviceInfo;
use cladding_core::{Policy, Result, Stack, error};

pub use matcher::{Match, Text};
pub use rank::{Rank, Standing};
pub use rule::{Evidence, Remedy, Rule};

use crate::layers::{self, ProgramCache};

/// Rules, and the catalogue of the layers that can be asked for by name.
///
/// A name is a layer's or a rule's, in any letter case.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    rules: Vec<Rule>,
    /// Within a place, a stack has its layers in this order.
    catalogue: Vec<Policy>,
    /// Layers that every context gets, unless a rule gives it one of that name.
    requested: Stack,
    /// Rules that were switched off, whose names stay valid.
    dormant: Vec<Rule>,
}

impl Rules {
    /// No rule and no layer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The rules and layers of this crate.
    pub fn builtin() -> Self {
        let catalogue = layers::catalogue().into_iter().fold(Self::new(), Self::offering);
        let rules = table::rules().into_iter().chain(speed::rules(ProgramCache::default()));
        rules.fold(catalogue, Self::with)
    }

    /// Adds a rule, in place of any with its id. Where two rules give a context layers of one name,
    /// the later one's is used.
    #[must_use]
    pub fn with(mut self, rule: Rule) -> Self {
        for rules in [&mut self.rules, &mut self.dormant] {
            rules.retain(|other| !same(&other.id, &rule.id));
        }
        if let Some(policy) = rule.layer_on_request().filter(|new| self.layer(new.name()).is_none())
        {
            self.catalogue.push(policy.clone());
        }
        self.rules.push(rule);
        self
    }

    /// Gives every context this layer, in place of any that has its name.
    #[must_use]
    pub fn with_layer(mut self, policy: impl Into<Policy>) -> Self {
        let policy = policy.into();
        self.switch_off(policy.name());
        self.requested = self.requested.with(policy.clone());
        self.offering(policy)
    }

    /// Puts a layer in the catalogue, for `+name` to switch on. It replaces any of that name there.
    #[must_use]
    pub fn offering(mut self, policy: impl Into<Policy>) -> Self {
        let policy = policy.into();
        match self.position(policy.name()) {
            Some(index) => self.catalogue[index] = policy,
            None => self.catalogue.push(policy),
        }
        self
    }

    /// Makes the built-in rules that add `program-cache` use this cache.
    #[must_use]
    pub fn caching_in(mut self, cache: ProgramCache) -> Self {
        let cached = Policy::from(cache.clone());
        let caches = |rule: &Rule| rule.layer().is_some_and(|layer| layer.name() == cached.name());
        for new in speed::rules(cache).into_iter().filter(caches) {
            let rules = self.rules.iter_mut().chain(&mut self.dormant);
            for rule in rules.filter(|rule| rule.id == new.id) {
                rule.remedy = new.remedy.clone();
            }
        }
        self.offering(cached)
    }

    /// Switches off a rule, or a layer with all the rules that add it.
    pub fn without(mut self, name: &str) -> Result<Self> {
        if let Some(policy) = self.find(name)? {
            // A rule's layer may also have been asked for by the rule's name.
            let by_this_name = |asked: &Policy| same(asked.reason(), &asked_for(name));
            if self.requested.get(policy.name()).is_some_and(by_this_name) {
                self.requested = self.requested.without(policy.name());
            }
        }
        self.switch_off(name);
        Ok(self)
    }

    /// The stack for one context: the layers of every rule that concerns one of its devices.
    pub fn stack<'a>(&self, devices: impl IntoIterator<Item = &'a DeviceInfo>) -> Stack {
        let devices: Vec<_> = devices.into_iter().collect();
        let applies = |rule: &&Rule| devices.iter().any(|device| rule.applies_to(device));
        let mut chosen = Stack::new();
        for rule in self.rules.iter().filter(applies) {
            let Some(policy) = rule.layer() else { continue };
            let reason = format!("{}: {}", rule.id, rule.symptom);
            let reason = match chosen.get(policy.name()) {
                Some(earlier) => format!("{}; {reason}", earlier.reason()),
                None => reason,
            };
            chosen = chosen.with(policy.clone().because(reason));
        }
        let choice = |name| chosen.get(name).or_else(|| self.requested.get(name));
        let names = self.catalogue.iter().map(Policy::name);
        names.filter_map(choice).cloned().collect()
    }

    /// A device's place in the order of choice: GPUs before accelerators before CPUs, then native
    /// drivers before layered ones, then a GPU with memory of its own, then the most cycles. Drivers
    /// of [`Standing::Last`] follow all those, and devices that cannot build programs come last.
    pub fn rank(&self, device: &DeviceInfo) -> Rank {
        let standings = self.matching(device).map(|rule| match rule.remedy {
            Remedy::Rank(standing) => standing,
            Remedy::Layer(_) => Standing::Native,
        });
        Rank::new(device, standings.max().unwrap_or_default())
    }

    /// The rules that are switched on.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Those of them that concern a device.
    pub fn matching(&self, device: &DeviceInfo) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.applies_to(device))
    }

    /// The catalogue: every layer that has a name, with its default settings.
    pub fn layers(&self) -> &[Policy] {
        &self.catalogue
    }

    /// The catalogue's layer of this name.
    pub fn layer(&self, name: &str) -> Option<&Policy> {
        self.position(name).map(|index| &self.catalogue[index])
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.catalogue.iter().position(|policy| same(policy.name(), name))
    }

    /// The layer that a name stands for, if any, or an error that lists the names.
    fn find(&self, name: &str) -> Result<Option<Policy>> {
        let rules = || self.rules.iter().chain(&self.dormant);
        let rule = || rules().find(|rule| same(&rule.id, name)).map(Rule::layer_on_request);
        self.layer(name).map(Some).or_else(rule).map(Option::<&Policy>::cloned).ok_or_else(|| {
            let layers: Vec<_> = self.catalogue.iter().map(Policy::name).collect();
            let ids: Vec<_> = rules().map(|rule| &*rule.id).collect();
            error!(INVALID_VALUE, "no layer or rule is called {name:?}").with_cure(format!(
                "the layers are {}; the rules are {}",
                layers.join(", "),
                ids.join(", ")
            ))
        })
    }

    fn switch_off(&mut self, name: &str) {
        self.retire(|rule| {
            same(&rule.id, name) || rule.layer().is_some_and(|layer| same(layer.name(), name))
        });
        self.requested = std::mem::take(&mut self.requested).without(name);
    }

    fn retire(&mut self, is_meant: impl Fn(&Rule) -> bool) {
        self.dormant.extend(self.rules.extract_if(.., |rule| is_meant(rule)));
    }
}

/// The reason of a layer that an edit has switched on.
fn asked_for(name: &str) -> String {
    format!("asked for with +{name}")
}

fn same(name: &str, other: &str) -> bool {
    name.eq_ignore_ascii_case(other)
}
