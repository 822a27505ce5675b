//! One rule: which devices it concerns, what is wrong with them, and what is done about it.

use std::borrow::Cow;

use cladding_core::Policy;
use cladding_core::info::DeviceInfo;

use super::{Match, Standing};

/// A fact about some drivers, with its remedy.
///
/// ```
/// # use cladding_policies::{Evidence, Rule, Text, layers};
/// let rule = Rule::new("acme-mad", "the optimiser miscompiles loops")
///     .on(Text::Platform.contains("Acme"))
///     .except(Text::DriverVersion.contains("beta"))
///     .adds(layers::build_options("-cl-opt-disable").named("unoptimised"))
///     .evidence(Evidence::Seen, "our nightly run on Acme 4.2");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// The name by which it is shown, replaced and switched off.
    pub id: Cow<'static, str>,
    /// What happens without it.
    pub symptom: Cow<'static, str>,
    /// The devices that it concerns.
    pub matches: Match,
    /// Those of them that it spares.
    pub excludes: Option<Match>,
    /// What it does.
    pub remedy: Remedy,
    /// How sure we are of the symptom.
    pub evidence: Evidence,
    /// Where the symptom was seen or reported.
    pub source: Cow<'static, str>,
    /// Its layer as it is for any device, if the remedy's spares those that do not match.
    unconditional: Option<Policy>,
}

/// What a [`Rule`] does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Remedy {
    /// Contexts with such a device get this layer.
    Layer(Policy),
    /// Such a device is chosen after others.
    Rank(Standing),
}

/// How sure we are of a rule's symptom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The specification allows it of any driver.
    Specified,
    /// It was reproduced on a real driver.
    Seen,
    /// Others report it, and it is only modelled here.
    Reported,
    /// Others work around it, but the symptom or the affected driver is unconfirmed.
    Assumed,
}

impl Rule {
    /// A rule for every device, which does nothing yet. `symptom` is a clause in lower case.
    pub fn new(id: impl Into<Cow<'static, str>>, symptom: impl Into<Cow<'static, str>>) -> Self {
        Self {
            id: id.into(),
            symptom: symptom.into(),
            matches: Match::always(),
            excludes: None,
            remedy: Remedy::Rank(Standing::Native),
            evidence: Evidence::Assumed,
            source: "".into(),
            unconditional: None,
        }
    }

    /// Limits it to these devices.
    #[must_use]
    pub fn on(self, matches: Match) -> Self {
        Self { matches, ..self }
    }

    /// Spares these devices, besides any that it spares already.
    #[must_use]
    pub fn except(mut self, excludes: Match) -> Self {
        self.excludes = Some(match self.excludes {
            Some(earlier) => earlier | excludes,
            None => excludes,
        });
        self
    }

    /// Makes a layer its remedy.
    #[must_use]
    pub fn adds(self, policy: impl Into<Policy>) -> Self {
        Self { remedy: Remedy::Layer(policy.into()), unconditional: None, ..self }
    }

    /// Limits it to these devices, with a layer that leaves the others of a context alone unless
    /// it is asked for by name.
    pub(super) fn amends(self, matches: Match, layer: impl Fn(Match) -> Policy) -> Self {
        let rule = self.adds(layer(matches.clone())).on(matches);
        Self { unconditional: Some(layer(Match::always())), ..rule }
    }

    /// Makes a lower rank its remedy.
    #[must_use]
    pub fn ranks(mut self, standing: Standing) -> Self {
        self.remedy = Remedy::Rank(standing);
        self
    }

    /// Says how sure we are, and why.
    #[must_use]
    pub fn evidence(mut self, evidence: Evidence, source: impl Into<Cow<'static, str>>) -> Self {
        (self.evidence, self.source) = (evidence, source.into());
        self
    }

    /// Whether it concerns this device.
    pub fn applies_to(&self, device: &DeviceInfo) -> bool {
        let spared = |excludes: &Match| excludes.holds(device);
        self.matches.holds(device) && !self.excludes.as_ref().is_some_and(spared)
    }

    /// The layer that `+name` adds.
    pub(super) fn layer_on_request(&self) -> Option<&Policy> {
        self.layer().map(|layer| self.unconditional.as_ref().unwrap_or(layer))
    }

    /// The layer that it adds, if it adds one.
    pub fn layer(&self) -> Option<&Policy> {
        match &self.remedy {
            Remedy::Layer(policy) => Some(policy),
            Remedy::Rank(_) => None,
        }
    }
}
