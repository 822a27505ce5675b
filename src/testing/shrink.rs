//! Turns a failing seed into the fewest explicit choices that still fail.

use cladding_mock::{Choice, Schedule};

use super::runner::Runner;
use super::{Case, Failure};

/// How often the test is run again, at most.
const MOST_RUNS: usize = 200;

/// Among how many of the first options a plainer one is sought. A shuffle has thousands.
const MOST_LOWER_OPTIONS: u32 = 8;

struct Shrinker<'a, 'b> {
    runner: &'a mut Runner<'b>,
    smallest: Box<Failure>,
    choices: Vec<Choice>,
    runs: usize,
}

/// If the explicit choices do not fail again, as may be with several threads, the seed stays.
pub(super) fn shrink(
    runner: &mut Runner<'_>,
    failure: Box<Failure>,
    choices: Vec<Choice>,
) -> Box<Failure> {
    let mut shrinker = Shrinker { runner, smallest: failure, choices: choices.clone(), runs: 0 };
    if shrinker.smallest.case.schedule != Schedule::default() && shrinker.attempt(&choices) {
        shrinker.zero_stretches();
        shrinker.lower_choices();
    }
    shrinker.smallest
}

impl Shrinker<'_, '_> {
    /// Keeps these choices if the test fails under them in the same way.
    fn attempt(&mut self, choices: &[Choice]) -> bool {
        self.runs += 1;
        let case = Case { schedule: Schedule::replaying(choices), ..self.smallest.case.clone() };
        let run = self.runner.run(&case);
        let is_alike = |it: &Failure| it.signature() == self.smallest.signature();
        let Some((failure, made)) = run.failure.filter(|it| is_alike(it)).zip(run.choices) else {
            return false;
        };
        (self.smallest, self.choices) = (failure, made);
        self.smallest.case.schedule = Schedule::replaying(&self.choices);
        true
    }

    /// Takes the first option throughout ever shorter stretches.
    fn zero_stretches(&mut self) {
        let mut length = self.choices.len().next_power_of_two();
        while length > 0 {
            for start in (0..self.choices.len()).step_by(length).rev() {
                let mut stretch = self.choices.iter().skip(start).take(length);
                if self.runs < MOST_RUNS && stretch.any(|choice| choice.taken != 0) {
                    let mut plainer = self.choices.clone();
                    plainer[start..].iter_mut().take(length).for_each(|choice| choice.taken = 0);
                    self.attempt(&plainer);
                }
            }
            length /= 2;
        }
    }

    /// Takes an earlier option where the first will not do.
    fn lower_choices(&mut self) {
        for index in 0..self.choices.len() {
            let taken = self.choices.get(index).map_or(0, |choice| choice.taken);
            for lower in 1..taken.min(MOST_LOWER_OPTIONS) {
                if self.runs >= MOST_RUNS {
                    return;
                }
                let mut plainer = self.choices.clone();
                plainer[index].taken = lower;
                if self.attempt(&plainer) {
                    break;
                }
            }
        }
    }
}
