//! `cladding::testing`: the kit itself, the bugs that it must find, and the library under it.

mod determinism;
mod faults;
mod kit;
mod planted;
mod properties;
mod sweeps;
mod tutorial;

use cladding::testing::Check;
use cladding::{Context, Kernel, Result, Startup};
use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    let topics = [
        determinism::trials,
        faults::trials,
        kit::trials,
        planted::trials,
        properties::trials,
        sweeps::trials,
        tutorial::trials,
    ];
    topics.iter().flat_map(|topic| topic()).collect()
}

/// Whether whoever runs the tests has changed how many runs a check makes.
fn is_search_resized() -> bool {
    ["CLADDING_SEEDS", "CLADDING_SHARD"].iter().any(|name| std::env::var_os(name).is_some())
}

/// A check that no variable of the environment changes.
pub(crate) fn sealed() -> Check {
    under([])
}

fn under<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Check {
    Check::new().startup(Startup::new().variables(variables))
}

/// One of the kernels in `kernels.cl`.
#[track_caller]
pub(crate) fn kernel(gpu: &Context, name: &str) -> Result<Kernel> {
    gpu.build(include_str!("kernels.cl"))?.kernel(name)
}
