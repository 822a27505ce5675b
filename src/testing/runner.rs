//! One run of a test: a fresh mock, the stack that ships, and the verdict.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cladding_core::{Context, Result, Stack};
use cladding_mock::{Choice, Finding, Mock, MockBuilder, Persona};
use cladding_policies::faults::Faults;

use super::{Case, Failure, Limits, Outcome};
use crate::Startup;

const PROGRAM_CACHE: &str = "program-cache";

pub(super) type Test<'a> = &'a mut dyn FnMut(&Context) -> Outcome;

/// Runs one test in cases that differ only in their schedule and faults.
pub(super) struct Runner<'a> {
    recipe: MockBuilder,
    stack: Stack,
    test: Test<'a>,
}

pub(super) struct Run {
    pub(super) failure: Option<Box<Failure>>,
    pub(super) choices: Option<Vec<Choice>>,
    pub(super) faults: Faults,
}

impl<'a> Runner<'a> {
    pub(super) fn new(
        mut recipe: MockBuilder,
        startup: &Startup,
        case: &Case,
        test: Test<'a>,
    ) -> Result<Self> {
        if let Some(name) = &case.persona {
            recipe = recipe.persona(&Persona::named(name)?);
        }
        if case.limits != Limits::default() {
            recipe = recipe.amend_devices(|device| case.limits.apply(device));
        }
        let devices = recipe.clone().build().devices();
        let startup = startup.clone().with_layers(&case.layers)?;
        let mut stack = startup.on(&devices).plan()?.stack;
        // Its files would carry state from one run to the next, and so change the calls.
        if !case.layers.to_ascii_lowercase().contains(PROGRAM_CACHE) {
            stack = stack.without(PROGRAM_CACHE);
        }
        Ok(Self { recipe, stack, test })
    }

    pub(super) fn run(&mut self, case: &Case) -> Run {
        let mock = self.recipe.clone().schedule(case.schedule.clone()).build();
        let faults = Faults::new(case.faults.iter().copied());
        let stack = self.stack.clone().with(faults.policy().named("test-faults"));
        let ended = catch_unwind(AssertUnwindSafe(|| self.attempt(&mock, stack)));
        Run {
            failure: judge(case, &mock, ended, faults.struck() > 0),
            choices: mock.choices(),
            faults,
        }
    }

    /// The error is turned into text here, since it may own objects of the context.
    fn attempt(&mut self, mock: &Mock, stack: Stack) -> Option<String> {
        let context = match Context::new(&mock.devices(), stack) {
            Ok(context) => context,
            Err(error) => return Some(error.to_string()),
        };
        let reporter = mock.reporter();
        context.on_callback_panic(move |payload, site| {
            reporter
                .report(&Finding::of_panic("a callback", payload).at("callback registered", site));
        });
        (self.test)(&context).err().map(|error| error.to_string())
    }
}

/// `is_excused` says that a fault has struck, so that the test may return an error.
fn judge(
    case: &Case,
    mock: &Mock,
    ended: std::thread::Result<Option<String>>,
    is_excused: bool,
) -> Option<Box<Failure>> {
    let findings = mock.finish().err().unwrap_or_default();
    let is_news = |text: &String| {
        let is_quoted = |finding: &Finding| text.contains(&finding.message);
        !findings.iter().any(is_quoted)
    };
    let (error, panic) = match ended {
        Ok(error) => (error.filter(|text| !is_excused && is_news(text)), None),
        Err(payload) => {
            let message = Finding::of_panic("the test", &*payload).message;
            (None, Some(message).filter(is_news))
        }
    };
    if findings.is_empty() && error.is_none() && panic.is_none() {
        return None;
    }
    let mut failure = Failure::of(case, findings);
    (failure.error, failure.panic, failure.log) = (error, panic, mock.log());
    Some(Box::new(failure))
}
