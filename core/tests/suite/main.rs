//! Tests of what needs no backend. The typed API is covered by the behaviour suite.

mod facts;
mod geometry;
mod tables;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[test]
fn misuse_of_host_memory_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
