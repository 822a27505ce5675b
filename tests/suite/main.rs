//! The tests that span crates. Each module lists its trials; [`support`] finds their drivers.

#[expect(dead_code, reason = "a benchmark uses the rest")]
mod allocator;
mod arrays;
mod conformance;
mod crowded_pool;
mod edges;
mod examples;
mod generated;
mod interop;
mod mistakes;
mod mock;
mod model;
mod native;
mod pack_rows;
mod policies;
mod refuse_images;
mod remote;
mod sabotage;
mod speed;
mod stacks;
mod startup;
mod support;
mod testing;
mod time_limit;
mod trace;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

const TOPICS: &[fn() -> Vec<Trial>] = &[
    arrays::trials,
    crowded_pool::trials,
    conformance::trials,
    edges::trials,
    examples::trials,
    generated::trials,
    interop::trials,
    mock::trials,
    mistakes::trials,
    model::trials,
    native::trials,
    pack_rows::trials,
    policies::trials,
    refuse_images::trials,
    remote::trials,
    speed::trials,
    startup::trials,
    testing::trials,
    time_limit::trials,
    trace::trials,
];

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { support::prepare_environment() };
    conformance::serve_if_child();
    let trials = TOPICS.iter().flat_map(|topic| topic()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
