//! The ways to run a test: under seeds, every order, faults and personas.

use cladding_core::{Context, Policy, Stack};
use cladding_mock::{Allowance, MockBuilder, Persona, Schedule};
use cladding_policies::faults::Fault;

use super::environment::Environment;
use super::runner::{Runner, Test};
use super::search::Search;
use super::{Case, Failure, Outcome};
use crate::Startup;

const DEFAULT_SEEDS: u64 = 16;

const DEFAULT_MOST_ORDERS: u64 = 20_000;

/// How to run a test. [`check`](super::check) is `Check::new().run(..)`.
///
/// Every run gets a fresh mock and context, so tests in parallel threads share no state.
///
/// ```
/// use cladding::QueueFlags;
/// use cladding::mock::Kind;
/// use cladding::testing::Check;
///
/// let failure = Check::new().manual_ordering().try_run(|gpu| {
///     let numbers = gpu.upload(&[0; 4])?;
///     gpu.new_queue(QueueFlags::empty())?.fill(&numbers, 7)?;
///     gpu.queue().read(&numbers)?;
///     Ok(())
/// });
/// assert_eq!(failure.unwrap_err().findings.kinds(), [Kind::MissingWait]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "a check does nothing until it is run"]
pub struct Check {
    recipe: MockBuilder,
    startup: Startup,
    base: Case,
    faults: Vec<Fault>,
    schedules: Schedules,
    sweeps: bool,
    personas: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
enum Schedules {
    Seeds(u64),
    /// At most this many.
    Every(u64),
    /// That of the base case, which the caller shrinks.
    Given,
}

/// What a check that passed has tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How often the test ran.
    pub runs: u64,
    /// In how many of those runs a fault struck.
    pub faulted: u64,
}

impl Default for Check {
    fn default() -> Self {
        Self::new()
    }
}

impl Check {
    /// The default schedule and 16 seeds, on the default mock, under the layers that a program gets.
    pub fn new() -> Self {
        Self {
            recipe: MockBuilder::default(),
            startup: Startup::new(),
            base: Case::default(),
            faults: Vec::new(),
            schedules: Schedules::Seeds(DEFAULT_SEEDS),
            sweeps: false,
            personas: Vec::new(),
        }
    }

    /// Tries this many seeds after the default schedule.
    pub fn seeds(mut self, count: u64) -> Self {
        self.schedules = Schedules::Seeds(count);
        self
    }

    /// Tries every order of commands and callbacks, and of up to four work-groups, in place of
    /// seeds. The check fails if there are more than 20,000.
    pub fn every_order(self) -> Self {
        self.every_order_within(DEFAULT_MOST_ORDERS)
    }

    /// [`every_order`](Self::every_order), with another limit on their number.
    pub fn every_order_within(mut self, most: u64) -> Self {
        self.schedules = Schedules::Every(most);
        self
    }

    /// Runs this one case, in place of seeds.
    pub fn case(mut self, case: Case) -> Self {
        (self.base, self.schedules) = (case, Schedules::Given);
        self
    }

    /// Also runs the test once for each way in which each of its calls can fail. See
    /// [`sweep`](super::sweep).
    pub fn sweep(mut self) -> Self {
        self.sweeps = true;
        self
    }

    /// Also runs all of the check on each built-in [`Persona`], under the layers that it gets.
    pub fn every_persona(mut self) -> Self {
        self.personas = Persona::names().map(str::to_owned).collect();
        self
    }

    /// Injects a fault into every run. Once it has struck, the test may return an error.
    pub fn fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    /// Removes automatic ordering and flushing, for code that orders its own commands.
    pub fn manual_ordering(self) -> Self {
        self.edit_stack(Stack::manual_ordering)
    }

    /// Adds a layer.
    pub fn layer(mut self, policy: impl Into<Policy>) -> Self {
        self.startup = self.startup.layer(policy);
        self
    }

    /// Changes the stack once the rules have chosen it.
    pub fn edit_stack(mut self, edit: impl Fn(Stack) -> Stack + Send + Sync + 'static) -> Self {
        self.startup = self.startup.edit_stack(edit);
        self
    }

    /// Takes the rules, layers and variables of the program's own start-up, in place of any that
    /// were given so far. The device is the mock all the same.
    pub fn startup(mut self, startup: Startup) -> Self {
        self.startup = startup;
        self
    }

    /// Changes the recipe of the mocks: their devices, stubs, patience and so on. The context is
    /// opened over all the devices.
    pub fn mock(mut self, edit: impl FnOnce(MockBuilder) -> MockBuilder) -> Self {
        self.recipe = edit(self.recipe);
        self
    }

    /// Leaves some findings out.
    pub fn allow(self, allowance: impl Into<Allowance>) -> Self {
        self.mock(|recipe| recipe.allow(allowance))
    }

    /// Runs the test.
    ///
    /// # Panics
    ///
    /// With the first [`Failure`].
    #[track_caller]
    pub fn run(&self, test: impl FnMut(&Context) -> Outcome) -> Summary {
        match self.try_run(test) {
            Ok(summary) => summary,
            Err(failure) => panic!("{failure}"),
        }
    }

    /// Runs the test, and returns the first failure.
    pub fn try_run(
        &self,
        mut test: impl FnMut(&Context) -> Outcome,
    ) -> Result<Summary, Box<Failure>> {
        let environment = Environment::read(self.startup.settings())?;
        let mut summary = Summary::default();
        if let Some(case) = &environment.replay {
            let case = &self.with_standing_faults(case.clone());
            let mut search = self.search(case, &mut test, &mut summary)?;
            search.shrinks = false;
            return search.run(case).map(|_| summary);
        }
        let personas = self.personas.iter().cloned().map(Some);
        for persona in [self.base.persona.clone()].into_iter().chain(personas) {
            let mut base = self.with_standing_faults(Case { persona, ..self.base.clone() });
            if let Schedules::Every(_) = self.schedules {
                // A walk from any other would leave out the orders before it.
                base.schedule = Schedule::default();
            }
            let mut search = self.search(&base, &mut test, &mut summary)?;
            let first = search.run(&base)?;
            match self.schedules {
                Schedules::Seeds(count) => {
                    for seed in environment.own_seeds(count) {
                        search.run_under(&base, Schedule::Seed(seed))?;
                    }
                }
                Schedules::Every(most) => search.walk(&base, &first, most)?,
                Schedules::Given => {}
            }
            if self.sweeps {
                for fault in environment.own_faults(first.faults.points()) {
                    let mut case = base.clone();
                    case.faults.push(fault);
                    search.run(&case)?;
                }
            }
        }
        Ok(summary)
    }

    /// Adds the faults of every run. A saved case has them already, and a bare seed does not.
    fn with_standing_faults(&self, mut case: Case) -> Case {
        for fault in &self.faults {
            if !case.faults.contains(fault) {
                case.faults.push(*fault);
            }
        }
        case
    }

    fn search<'a>(
        &self,
        case: &Case,
        test: Test<'a>,
        summary: &'a mut Summary,
    ) -> cladding_core::Result<Search<'a>> {
        // What has no saved form, such as a fault in call 0, tests nothing and could not be replayed.
        case.to_string().parse::<Case>()?;
        let runner = Runner::new(self.recipe.clone(), &self.startup, case, test)?;
        Ok(Search { runner, shrinks: !matches!(self.schedules, Schedules::Given), summary })
    }
}
