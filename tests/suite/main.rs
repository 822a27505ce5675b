//! The tests that span crates. Each module lists its trials; [`support`] finds their drivers.

mod native;
mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

const TOPICS: &[fn() -> Vec<Trial>] = &[native::trials];

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { support::prepare_environment() };
    let trials = TOPICS.iter().flat_map(|topic| topic()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
