//! Generated programs with defined results give the same on the mock as on PoCL.
//!
//! `PROPTEST_CASES` sets how many programs run, and `PROPTEST_RNG_SEED` which.

mod expression;
mod program;
mod types;

use cladding::{Context, Result};
use libtest_mimic::Trial;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;

use crate::support::{On, Outcome, Subject, cases, runner};
use program::{INPUTS, PARAMETERS, PRELUDE, RESULTS};

pub(crate) fn trials() -> Vec<Trial> {
    cases![&[On::Pocl] => programs_give_the_same_results_on_the_mock]
}

/// Programs in one build, since most of a driver's time goes to each build's start.
const BATCH: usize = 32;

/// More numbers than nearly any program uses up.
const CHOICES: usize = 800;

const WORK_ITEMS: usize = 8;

/// Twice the loosest bound that the specification puts on the inexact functions used.
const UNITS_IN_THE_LAST_PLACE: u64 = 32;

/// Edge cases, and then values with no pattern.
fn inputs() -> (Vec<i64>, Vec<f64>) {
    let scattered = (1..).map(|n: i64| n.wrapping_mul(0x5851_f42d_4c95_7f2d) >> (n % 7 * 9));
    let edges = [0, 7, 8, 15, 16, 31, 32, 63]
        .into_iter()
        .flat_map(|bit| [1 << bit, (1_i64 << bit).wrapping_sub(1), -1 << bit]);
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -2.5,
        3.5,
        1e-40,
        1e30,
        255.5,
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
    ];
    let reals = scattered
        .clone()
        .map(|n| (n % 100_003) as f64 / [7.0, 9973.0, 100_003.0][n.rem_euclid(3) as usize]);
    (
        edges.chain(scattered).take(INPUTS).collect(),
        special.into_iter().chain(reals).take(INPUTS).collect(),
    )
}

/// The results of each program, for one work-item after another.
fn run(context: &Context, bodies: &[String]) -> Result<Vec<u64>> {
    let mut source = PRELUDE.to_owned();
    let mut calls = String::new();
    for (index, body) in bodies.iter().enumerate() {
        source +=
            &format!("__attribute__((noinline)) void program{index}({PARAMETERS}) {{\n{body}}}\n");
        calls += &format!(
            "program{index}(out + ({index} * {WORK_ITEMS} + id) * {RESULTS}, integers, floats, id);\n"
        );
    }
    source += &format!("kernel void run({PARAMETERS}) {{\nid += get_global_id(0);\n{calls}}}");

    let kernel = context.program(source).options("-w -cl-opt-disable").build()?.kernel("run")?;
    let (integers, floats) = inputs();
    let (integers, floats) = (context.upload(&integers)?, context.upload(&floats)?);
    let out = context.zeros::<u64>(bodies.len() * WORK_ITEMS * RESULTS)?;
    // SAFETY: each work-item of each program has its own `RESULTS`, and inputs are read modulo their length.
    unsafe { context.queue().launch(&kernel, WORK_ITEMS, (&out, &integers, &floats, 0_u32)) }?;
    context.queue().read(&out)
}

/// The first of `bodies` on which the two differ, and how.
fn disagreement(
    mock: &Context,
    driver: &Context,
    bodies: &[String],
) -> Result<Option<(usize, String)>> {
    let (ours, theirs) = (run(mock, bodies)?, run(driver, bodies)?);
    let allowed = |at: usize| {
        if at.is_multiple_of(RESULTS) { UNITS_IN_THE_LAST_PLACE } else { 0 }
    };
    let wrong = (0..ours.len()).find(|&at| ours[at].abs_diff(theirs[at]) > allowed(at));
    Ok(wrong.map(|at| {
        let (program, id, slot) =
            (at / RESULTS / WORK_ITEMS, at / RESULTS % WORK_ITEMS, at % RESULTS);
        let (ours, theirs) = (ours[at], theirs[at]);
        (
            program,
            format!(
                "id {id}, out[{slot}]: the mock has {ours:#x} and the driver {theirs:#x}\n{}",
                bodies[program]
            ),
        )
    }))
}

/// The difference in the simplest program that starts with the same choices and still has one.
///
/// Each try costs a driver's build, which rules out proptest's own thousands of steps.
fn shrink(
    mock: &Context,
    driver: &Context,
    choices: &[u16],
    mut difference: String,
) -> Result<String> {
    let (mut agrees, mut differs) = (0, choices.len());
    while differs - agrees > 1 {
        let length = agrees.midpoint(differs);
        match disagreement(mock, driver, &[program::body(&choices[..length])])? {
            Some((_, simpler)) => (differs, difference) = (length, simpler),
            None => agrees = length,
        }
    }
    Ok(difference)
}

fn programs_give_the_same_results_on_the_mock(subject: &Subject) -> Outcome {
    let mut runner = runner(256);
    let batches = (runner.config().cases as usize).div_ceil(BATCH);
    let batch = vec(vec(any::<u16>(), CHOICES), BATCH);
    for _ in 0..batches {
        let (mock, driver) = (On::Mock.find()?.context()?, subject.context()?);
        let choices = batch.new_tree(&mut runner)?.current();
        let bodies: Vec<_> = choices.iter().map(|choices| program::body(choices)).collect();
        if let Some((index, difference)) = disagreement(&mock, &driver, &bodies)? {
            return Err(shrink(&mock, &driver, &choices[index], difference)?.into());
        }
    }
    Ok(())
}
