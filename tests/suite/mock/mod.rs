//! What is particular to the mock. What it shares with real drivers is in the behaviour suite.

mod control;
mod findings;
mod progress;
mod unvalidated;

use cladding::mock::{Mock, MockBuilder};
use cladding::{Context, Result, Stack};
use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    let topics = [control::trials, findings::trials, progress::trials, unvalidated::trials];
    topics.iter().flat_map(|topic| topic()).collect()
}

/// A mock, and a context on it with no layer.
#[track_caller]
fn bare(recipe: MockBuilder) -> Result<(Mock, Context)> {
    let mock = recipe.build();
    let context = Context::new(&mock.devices(), Stack::new())?;
    Ok((mock, context))
}
