//! The search for a failure: runs cases until one fails, and finds that one's handiest form.

use cladding_core::error;
use cladding_mock::Schedule;

use super::runner::{Run, Runner};
use super::shrink::shrink;
use super::{Case, Failure, Summary};

/// More choices than this are unfit for a command line, so a seed that needs them stays a seed.
const MOST_SAVED: usize = 256;

pub(super) struct Search<'a> {
    pub(super) runner: Runner<'a>,
    pub(super) shrinks: bool,
    pub(super) summary: &'a mut Summary,
}

impl Search<'_> {
    pub(super) fn run(&mut self, case: &Case) -> Result<Run, Box<Failure>> {
        let mut run = self.runner.run(case);
        let Some(first) = run.failure.take() else {
            self.summary.runs += 1;
            self.summary.faulted += u64::from(run.faults.struck() > 0);
            return Ok(run);
        };
        let mut failure = first.clone();
        match run.choices {
            Some(choices) if self.shrinks => failure = shrink(&mut self.runner, failure, choices),
            Some(choices) => failure.case.schedule = Schedule::replaying(&choices),
            None => {}
        }
        if let (Schedule::Seed(_), Schedule::Choices(saved)) =
            (&case.schedule, &failure.case.schedule)
            && saved.len() > MOST_SAVED
        {
            failure = first;
        }
        failure.passed = self.summary.runs;
        Err(failure)
    }

    pub(super) fn run_under(
        &mut self,
        base: &Case,
        schedule: Schedule,
    ) -> Result<Run, Box<Failure>> {
        self.run(&Case { schedule, ..base.clone() })
    }

    /// Tries every order after that of `first`, which was the default one.
    pub(super) fn walk(&mut self, base: &Case, first: &Run, most: u64) -> Result<(), Box<Failure>> {
        let mut choices = first.choices.clone();
        for _ in 0..most {
            let Some(made) = choices else { break };
            let Some(schedule) = Schedule::following(&made) else {
                return Ok(());
            };
            choices = self.run_under(base, schedule)?.choices;
        }
        let cure = "make it smaller, try seeds, or allow more with `every_order_within`";
        Err(error!(INVALID_VALUE, "the test has more than {most} orders").with_cure(cure).into())
    }
}
