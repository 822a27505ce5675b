//! The strategies for proptest.

use cladding::mock::default_device;
use cladding::testing::{self, Case, strategies};
use cladding::{Context, Rules};
use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::test_runner::{FileFailurePersistence, TestError, TestRunner};

use super::{kernel, sealed};
use crate::support::{Outcome, config, plain, property};

pub(super) fn trials() -> Vec<Trial> {
    plain![
        a_correct_program_passes_in_any_case_and_shape,
        every_case_survives_its_saved_form,
        a_failure_shrinks_to_one_fault_and_replays_from_the_regression_file,
    ]
}

fn a_correct_program_passes_in_any_case_and_shape() -> Outcome {
    const SOURCE: &str = "kernel void tally(global int *n) { atomic_inc(n); }";
    let inputs = strategies::cases().prop_flat_map(|case| {
        let mut device = default_device();
        case.limits.apply(&mut device);
        (Just(case), strategies::launch_shapes(&device, [96, 12, 4]))
    });
    property(200, inputs, |(case, range)| {
        sealed().case(case).try_run(|gpu| {
            let tally = gpu.zeros::<i32>(1)?;
            // SAFETY: every work-item counts in the one element.
            unsafe { gpu.queue().launch(&gpu.build(SOURCE)?.only_kernel()?, range, (&tally,)) }?;
            let items: usize = range.global_size().iter().product();
            assert_eq!(gpu.queue().read(&tally)?, [items as i32]);
            Ok(())
        })?;
        Ok(())
    })
}

fn every_case_survives_its_saved_form() -> Outcome {
    let rules = Rules::builtin();
    property(200, strategies::cases(), |case| {
        prop_assert_eq!(&case.to_string().parse::<Case>()?, &case);
        rules.clone().edited(&case.layers)?;
        Ok(())
    })
}

/// Loses the error of its second launch, which only data of more than four elements needs.
fn careless(gpu: &Context, numbers: &[i32]) -> testing::Outcome {
    let (add, sum) = (kernel(gpu, "add")?, gpu.zeros::<i32>(4)?);
    for (index, chunk) in numbers.chunks(4).enumerate() {
        let more = gpu.upload(chunk)?;
        // SAFETY: neither buffer is shorter than the chunk.
        let launched = unsafe { gpu.queue().launch(&add, chunk.len(), (&sum, &more)) };
        if index == 0 {
            launched?;
        }
    }
    let total: i32 = gpu.queue().read(&sum)?.iter().sum();
    if total != numbers.iter().sum::<i32>() {
        // An error would be excused by the fault, and this spares the test's output a message.
        std::panic::resume_unwind(Box::new("a wrong total"));
    }
    Ok(())
}

fn a_failure_shrinks_to_one_fault_and_replays_from_the_regression_file() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("regressions.txt").display().to_string().leak();
    let inputs = (strategies::cases(), prop::collection::vec(0..100, 0..20));
    // With no new cases, the second round has only the file to go by.
    for cases in [1000, 0] {
        let mut runner = TestRunner::new(ProptestConfig {
            failure_persistence: Some(Box::new(FileFailurePersistence::Direct(path))),
            max_shrink_iters: 5000,
            ..config(cases)
        });
        let outcome = runner.run(&inputs, |(case, numbers)| {
            sealed().case(case).try_run(|gpu| careless(gpu, &numbers))?;
            Ok(())
        });
        let Err(TestError::Fail(_, (case, numbers))) = outcome else { panic!("{outcome:?}") };
        let before_the_last_chunk = numbers.len() - 1;
        assert_eq!(numbers.iter().sum::<i32>(), 1, "{numbers:?}");
        let launch = before_the_last_chunk / 4 + 1;
        assert_eq!(case.to_string(), format!("v1:/fault=launch@{launch}"));
    }
    Ok(())
}
