//! Random programs, valid and invalid, give the same data and the same errors on a plain model, on
//! the mock under any stack of layers, and on real drivers.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a run longer, or another.

mod call;
mod plain;
mod real;

use std::collections::HashSet;
use std::sync::Arc;

use cladding::mock::Mock;
use cladding::{Code, Context, Device, Policy, Result, Stack};
use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::strategy::ValueTree;

use crate::sabotage::{HARMS, doing};
use crate::stacks::{general_layers, rules};
use crate::support::{Outcome, REAL, Subject, cases, plain, property, runner};
use call::{Call, program};
use plain::{Expected, Model};
use real::Machine;

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = plain![
        the_mock_agrees_under_any_stack,
        a_broken_backend_disagrees,
        the_programs_reach_every_call_and_every_error
    ];
    trials.extend(cases![REAL => a_driver_agrees_with_only_its_worst_faults_mended, a_driver_agrees_under_its_layers]);
    trials
}

/// The calls that the model lets a program make, and what it expects of each.
fn expectations(program: &[Call]) -> (Vec<Call>, Vec<Expected>) {
    let mut model = Model::default();
    program.iter().filter_map(|&call| Some((call, model.call(call)?))).unzip()
}

/// Runs a program and holds it against the model. Gives the code of each error.
fn agree(machine: &Machine, program: &[Call]) -> Result<Vec<Option<Code>>, TestCaseError> {
    let (calls, expected) = expectations(program);
    let actual = machine.run(&calls)?;
    for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        let agrees = match (actual, expected) {
            (Ok(actual), Ok(expected)) => actual == expected,
            (Err(error), Err(codes)) => codes.contains(&error.code()),
            _ => false,
        };
        prop_assert!(
            agrees,
            "{:?} gave {actual:x?}, not {expected:x?}, in {:?}",
            calls[index],
            &calls[..=index]
        );
    }
    Ok(actual.iter().map(|result| Some(result.as_ref().err()?.code())).collect())
}

fn on_mock(seed: u64, stack: Stack, program: &[Call]) -> Result<Vec<Option<Code>>, TestCaseError> {
    let mock = Mock::builder().schedule(seed).build();
    let context = Context::new(&Device::all(Arc::new(mock.clone()))?, stack)?;
    let codes = agree(&Machine::new(context)?, program)?;
    mock.finish()?;
    Ok(codes)
}

/// The program without the slices that a layer of the stack would refuse by design.
fn suited_to(stack: &Stack, mut program: Vec<Call>) -> Vec<Call> {
    if stack.get("refuse-overlaps").is_some() {
        let mut model = Model::default();
        program.retain(|&call| !model.would_overlap(call) && model.call(call).is_some());
    }
    program
}

/// Each layer with a chance of one in three, but for those whose refusals the model does not know.
fn stacks() -> impl Strategy<Value = Stack> {
    let maybe = |layer: &Policy| prop::option::weighted(0.33, Just(layer.clone()));
    let chosen = general_layers()
        .filter(|layer| !["refuse-sub-buffers", "hide-images"].contains(&layer.name()))
        .map(maybe)
        .collect::<Vec<_>>();
    chosen.prop_map(|layers| layers.into_iter().flatten().collect())
}

fn the_mock_agrees_under_any_stack() -> Outcome {
    let inputs = (any::<u64>(), stacks(), program());
    property(300, inputs, |(seed, stack, program)| {
        let program = suited_to(&stack, program);
        on_mock(seed, stack, &program).map(drop)
    })
}

fn a_broken_backend_disagrees() -> Outcome {
    for (harm, name) in HARMS {
        let mut runner = runner(0);
        let mut programs = (0..100).map(|_| program().new_tree(&mut runner).unwrap().current());
        assert!(programs.any(|program| on_mock(0, doing(harm), &program).is_err()), "{name}");
    }
    Ok(())
}

/// Where a call breaks several rules the model allows any of them, so the mock has the last word.
fn driver_agrees(subject: &Subject, stack: Stack) -> Outcome {
    let device = std::slice::from_ref(&subject.device);
    let machine = Machine::new(Context::new(device, stack.clone())?)?;
    property(100, program(), |program| {
        let program = suited_to(&stack, program);
        prop_assert_eq!(agree(&machine, &program)?, on_mock(0, Stack::new(), &program)?);
        Ok(())
    })
}

fn a_driver_agrees_with_only_its_worst_faults_mended(subject: &Subject) -> Outcome {
    let layers = rules().stack([subject.device.info()]);
    let mends = ["copy-via-parent", "refuse-overlaps", "skip-migrations", "wait-by-event"];
    driver_agrees(subject, mends.iter().filter_map(|name| layers.get(name)).cloned().collect())
}

fn a_driver_agrees_under_its_layers(subject: &Subject) -> Outcome {
    driver_agrees(subject, rules().stack([subject.device.info()]))
}

/// Programs whose calls all failed would agree everywhere, and show nothing.
fn the_programs_reach_every_call_and_every_error() -> Outcome {
    let (mut runner, mut valid, mut codes) = (runner(0), HashSet::new(), HashSet::new());
    let (mut passed, mut all) = (0, 0);
    for _ in 0..100 {
        let (calls, expected) = expectations(&program().new_tree(&mut runner)?.current());
        for (call, expected) in calls.iter().zip(expected) {
            all += 1;
            match expected {
                Ok(_) => {
                    passed += 1;
                    valid.insert(std::mem::discriminant(call));
                }
                Err(broken) => codes.extend(broken),
            }
        }
    }
    assert_eq!((valid.len(), codes.len()), (20, 8), "{codes:?}");
    assert!((60..90).contains(&(100 * passed / all)), "{passed} of {all} calls are valid");
    Ok(())
}
