//! The layers, the rules that choose them, and the personas that they are proven on.

mod callbacks;
mod identification;
mod maps;
mod ordering;
mod page;
mod personas;
mod real;
mod rules;
mod scenarios;
mod settings;
mod spy;
mod stress;
mod workarounds;

use std::time::Duration;

use cladding::mock::{Finding, Mock, MockBuilder};
use cladding::{Code, Context, Error, Result, Stack, Startup};
use libtest_mimic::Trial;

/// How long a test waits for what should happen at once.
const LONG: Duration = Duration::from_secs(60);

pub(crate) fn trials() -> Vec<Trial> {
    let topics = [
        callbacks::trials,
        identification::trials,
        maps::trials,
        ordering::trials,
        page::trials,
        personas::trials,
        real::trials,
        rules::trials,
        settings::trials,
        stress::trials,
        workarounds::trials,
    ];
    topics.into_iter().flat_map(|topic| topic()).collect()
}

/// A mock on which to run one test.
struct Rig(MockBuilder);

fn mock(seed: u64) -> Rig {
    Rig(Mock::builder().schedule(seed))
}

impl Rig {
    /// Runs a test under an edit of the stack that start-up picks, and fails on any finding.
    fn run<T>(
        self,
        edit: impl FnOnce(Stack) -> Stack,
        test: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        let mock = self.0.build();
        let plan = Startup::new().driver(mock.clone()).all().plan()?;
        // Cached programs would carry state from one run to the next.
        let stack = edit(plan.stack).without("program-cache");
        let result = test(&Context::new(&plan.devices, stack)?);
        mock.finish().map_err(|findings| Error::from(findings[0].clone()))?;
        result
    }
}

fn is_finding(error: &Error) -> bool {
    error.payload::<Finding>().is_some()
}

/// Fails, without a panic, unless a driver has behaved.
fn expect(holds: bool, otherwise: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::new(Code::INVALID_OPERATION, otherwise))
}
