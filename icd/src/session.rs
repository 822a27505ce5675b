//! The one mock of a process, set up as the settings say.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use cladding_core::backend::{Backend, DeviceId, Driver, Site};
use cladding_core::validation::validate;
use cladding_core::{Result, Stack, error};
use cladding_mock::{Allowance, Finding, Involved, Kind, Mock, MockBuilder, Persona, Schedule};
use cladding_policies::faults::{Fault, Faults};
use cladding_policies::{Rules, layers};

use crate::exit;
use crate::journal::{self, Record};
use crate::{Setting, Settings};

/// What correct C programs commonly do, and so is a finding only on request.
const ON_REQUEST: [Kind; 2] = [Kind::Leak, Kind::UnwrittenRead];

static SESSION: OnceLock<Option<Session>> = OnceLock::new();

pub(crate) struct Session {
    mock: Mock,
    pub(crate) stack: Stack,
    pub(crate) faults: Faults,
    journal: Option<PathBuf>,
    explains: bool,
    pub(crate) surveys: bool,
    pub(crate) finds_leaks: bool,
}

impl Session {
    /// The process's session, unless its settings are wrong.
    pub(crate) fn start() -> Option<&'static Self> {
        let start = || {
            let session = Self::new(&Settings::from_env()).inspect_err(say).ok()?;
            session.note(&Record::Started);
            Some(session)
        };
        SESSION.get_or_init(start).as_ref()
    }

    pub(crate) fn current() -> Option<&'static Self> {
        SESSION.get()?.as_ref()
    }

    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let journal = settings.get(Setting::Journal).map(PathBuf::from);
        let requested = requested(settings)?;
        let unrequested = ON_REQUEST.into_iter().filter(|kind| !requested.contains(kind));
        let sink = journal.clone();
        let mock = unrequested
            .fold(recipe(settings)?, MockBuilder::allow)
            .findings_fail_calls(false)
            .always_describe_arguments()
            .log_capacity(0)
            .on_print(print)
            .on_finding(move |finding| {
                if is_our_doing(finding) {
                    return;
                }
                let finding = journal::Finding::from(finding);
                if !note(sink.as_ref(), &Record::Finding(finding.clone())) {
                    say(&finding);
                }
            });
        let planned = settings.list(Setting::Faults).into_iter().map(|fault| fault.parse());
        let planned: Vec<Fault> = planned.collect::<Result<_>>()?;
        let surveys = settings.parsed(Setting::Survey)?.unwrap_or(false);
        let injects = surveys || !planned.is_empty();
        let (stack, faults) = (stack(settings)?, Faults::new(planned));
        Ok(Self {
            mock: mock.build(),
            stack: if injects { stack.with(faults.policy()) } else { stack },
            faults,
            surveys,
            journal,
            explains: settings.parsed(Setting::Explain)?.unwrap_or(false),
            finds_leaks: requested.contains(&Kind::Leak),
        })
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &self.mock
    }

    pub(crate) fn open(&self, devices: &[DeviceId]) -> Result<Box<dyn Backend>> {
        validate(self.stack.apply(exit::guard(self.mock.open(devices)?)))
    }

    pub(crate) fn note(&self, record: &Record) {
        note(self.journal.as_ref(), record);
    }
}

fn recipe(settings: &Settings) -> Result<MockBuilder> {
    let mut recipe = Mock::builder();
    if let Some(name) = settings.get(Setting::Persona) {
        recipe = recipe.persona(&Persona::named(&name.to_string_lossy())?);
    }
    if let Some(schedule) = settings.parsed::<Schedule>(Setting::Seed)? {
        recipe = recipe.schedule(schedule);
    }
    if let Some(seconds) = settings.parsed(Setting::Patience)? {
        let patience = Duration::try_from_secs_f64(seconds);
        recipe = recipe.patience(
            patience.map_err(|_| error!(INVALID_VALUE, "one cannot wait for {seconds} seconds"))?,
        );
    }
    if let Some(steps) = settings.parsed(Setting::StepBudget)? {
        recipe = recipe.step_budget(steps);
    }
    for item in settings.list(Setting::Allow) {
        recipe = recipe.allow(match item.split_once(':') {
            Some((kind, kernel)) => Allowance::new(kind.parse()?).in_kernel(kernel),
            None => Allowance::new(item.parse()?),
        });
    }
    Ok(recipe)
}

fn requested(settings: &Settings) -> Result<Vec<Kind>> {
    let parse = |name: &String| {
        let kind = ON_REQUEST.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
        let [first, second] = ON_REQUEST;
        kind.ok_or_else(|| {
            error!(INVALID_VALUE, "`{name}` is no check that is made on request")
                .with_cure(format!("choose {first} or {second}"))
        })
    };
    settings.list(Setting::Check).iter().map(parse).collect()
}

/// No policy applies unless it is named, so that the program meets the driver that it would meet.
fn stack(settings: &Settings) -> Result<Stack> {
    let edits = format!("none,{}", settings.list(Setting::Layers).join(","));
    let stack = Rules::builtin().edited(&edits)?.stack([]);
    Ok(match settings.get(Setting::Trace) {
        Some(path) => stack.with(layers::trace_to(path)),
        None => stack,
    })
}

/// We too release objects, as when a program is built anew, and the program is not to blame.
fn is_our_doing(finding: &Finding) -> bool {
    let is_release = |call: &Involved| {
        matches!(call.site, Site::Call { function, .. }
            if function.starts_with("clRelease") && function != "clReleaseEvent")
    };
    finding.kind == Kind::EarlyRelease && !finding.calls.iter().any(is_release)
}

/// Whether the record went into a journal.
fn note(journal: Option<&PathBuf>, record: &Record) -> bool {
    journal.is_some_and(|journal| record.append_to(journal).is_ok())
}

fn say(message: &impl Display) {
    // With standard error closed, there is nobody to tell.
    let _ = io::stderr().write_all(format!("cladding: {message}\n").as_bytes());
}

/// A C program never flushes Rust's standard output.
fn print(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

/// Raises a finding about the program's use of C handles.
pub(crate) fn report(finding: &Finding) {
    if let Some(session) = Session::current() {
        session.mock.reporter().report(finding);
    }
}

/// Prints why a call failed, if that was asked for.
pub(crate) fn explain(failure: &str) {
    if Session::current().is_some_and(|session| session.explains) {
        say(&failure);
    }
}
