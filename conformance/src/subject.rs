//! The subject of a run: a device under a stack of layers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cladding_core::{Device, Stack};

use crate::check::Stop;
use crate::lab::{Bench, Lab};
use crate::{Case, Deviation, Hazard, Report, Verdict};

/// A device under a stack of layers, on which cases run in this process.
///
/// The cases share one context and its programs for as long as they pass.
#[derive(Debug)]
pub struct Subject {
    pub(crate) device: Device,
    pub(crate) second: Option<Device>,
    pub(crate) stack: Stack,
    pub(crate) patience: Duration,
    bench: Option<Bench>,
}

impl Subject {
    /// A device under no layer.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            second: None,
            stack: Stack::new(),
            patience: Duration::from_secs(10),
            bench: None,
        }
    }

    /// Puts every context under these layers.
    #[must_use]
    pub fn under(self, stack: Stack) -> Self {
        Self { stack, bench: None, ..self }
    }

    /// Takes another device of the same platform from `devices`, if there is one, for the cases
    /// that need two.
    #[must_use]
    pub fn beside<'a>(self, devices: impl IntoIterator<Item = &'a Device>) -> Self {
        let platform = &self.device.info().platform;
        let fits = |other: &&Device| **other != self.device && other.info().platform == *platform;
        Self { second: devices.into_iter().find(fits).cloned(), ..self }
    }

    /// Runs one case, whatever its hazard.
    pub fn run(&mut self, case: &Case) -> Verdict {
        let mut bench = self.bench.take();
        let outcome = catch_unwind(AssertUnwindSafe(|| Lab::conduct(self, &mut bench, case)));
        self.bench = bench;
        match outcome {
            Ok(Ok(())) => Verdict::Passed,
            Ok(Err(Stop::Skipped(why))) => Verdict::Skipped(why),
            Ok(Err(Stop::Failed(how))) => Verdict::Failed(how),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                Verdict::Failed(format!("a panic: {}", text.unwrap_or("without a message")))
            }
        }
    }

    /// Runs every [required](Case::is_required) case that cannot hang a GPU, but none that the
    /// driver is [known to fail](Deviation): those may hang or end this process.
    pub fn run_all(&mut self) -> Report {
        let verdict = |case: &Case| match Deviation::find(self.device.info(), case) {
            Some(known) => Verdict::Skipped(format!("known deviation: {}", known.explanation)),
            _ if case.hazard() == Hazard::Device => Verdict::Skipped("it may hang a GPU".into()),
            _ if !case.is_required() => Verdict::Skipped("the specification leaves it open".into()),
            _ => self.run(case),
        };
        Case::all().zip(Case::all().map(verdict)).collect()
    }

    /// Opens the shared context, so that a time limit need not allow for a driver's start-up.
    pub(crate) fn warm_up(&mut self) {
        if self.bench.is_none() {
            // The case meets the same error again, and reports it.
            self.bench = Bench::open(self).ok();
        }
    }
}
