//! The behaviour suite on every driver: bare, under the default layers, and under each layer alone.
//!
//! The mock runs in this process and must have no finding. A real driver runs in child processes,
//! and must fail exactly the cases that its known deviations name.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;
use std::{env, io};

use cladding::mock::{Allowance, Kind, Mock, default_device};
use cladding::{Device, Match, Place, Policy, Stack, layers};
use cladding_conformance::{
    Case, Course, Deviation, Hazard, Isolated, LEFT_MAPPED, Need, Report, Subject, Verdict, serve,
};
use libtest_mimic::{Completion, Failed, Trial};

use crate::sabotage::{HARMS, doing};
use crate::stacks::{general_layers, rules};
use crate::support::{self, ALL, On, plain};

const BARE: &str = "bare";
const DEFAULT: &str = "default";

/// Tells a child which of [`ALL`] it serves.
const PLACE: &str = "CLADDING_TEST_SERVE";

/// Set to run the cases that take gigabytes and may hang a GPU.
const RISKY: &str = "CLADDING_TEST_RISK_GPU_HANG";

/// The cases that a layer fails by design on drivers other than the one that it is for.
const UNSUITED: &[(&str, &str)] = &[
    ("refuse-linked-binaries", "linking::the_binary_of_a_linked_program_loads"),
    ("refuse-linked-binaries", "linking::the_binary_of_an_object_is_linked"),
    ("refuse-sub-buffers", "sub_buffers::a_kernel_sees_only_the_part"),
    ("refuse-images", "images::a_buffer_image_transfers"),
    ("scale-profiles", "profiling::times_are_nanoseconds"),
    ("defer-flush", "callbacks::a_callback_sets_a_user_event"),
    ("pack-rows", "images::rows_with_gaps_are_transferred"),
    ("unquote-includes", "programs::a_folder_with_spaces_is_searched_for_includes"),
];

/// The cases whose callbacks make calls. A driver may lock an event during its callbacks, and
/// there a layer that looks at its events on such a call needs `move-callbacks` above it.
const REENTRANT: [&str; 3] = [
    "callbacks::a_callback_asks_about_its_own_event",
    "callbacks::a_callback_enqueues_and_releases",
    "callbacks::a_callback_sets_a_user_event",
];

/// The environment before any loader has run, since one of them cuts `OCL_ICD_FILENAMES` short.
static ENVIRONMENT: OnceLock<Vec<(OsString, OsString)>> = OnceLock::new();

/// Does not return in a child process.
pub(crate) fn serve_if_child() {
    ENVIRONMENT.get_or_init(|| env::vars_os().collect());
    if let Some(place) =
        env::var(PLACE).ok().and_then(|index| ALL.get(index.parse::<usize>().ok()?))
    {
        let device = place.find().expect("the parent has found it").device;
        serve(|layers| subject(&device, layers));
    }
}

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = plain![
        every_deviation_names_cases_that_exist,
        a_broken_backend_fails,
        a_child_that_never_starts_is_no_verdict,
        what_a_layer_hides_is_skipped,
        remote_faults_explain_nothing_on_a_local_device
    ];
    for case in Case::all() {
        trials.extend(support::on_or_skip(
            ALL,
            &format!("conformance::{}", case.name()),
            move |target| match [BARE, DEFAULT].map(|layers| (layers, judge(target, layers, case)))
            {
                verdicts if verdicts.iter().any(|(_, verdict)| verdict.is_fault()) => Err(verdicts
                    .map(|(layers, verdict)| format!("{layers}: {verdict}"))
                    .join("\n")
                    .into()),
                [_, (_, Verdict::Skipped(why))] => Ok(Completion::ignored_with(why)),
                _ => Ok(Completion::Completed),
            },
        ));
    }
    for layer in general_layers() {
        let name = format!("conformance::under::{}", layer.name());
        // PoCL and rusticl deadlock on a query from inside a callback.
        let places = if layer.name() == "recheck-callbacks" { &[On::Mock] } else { ALL };
        trials.extend(support::on(places, &name, move |target| {
            let report: Report =
                Case::all().map(|case| (case, judge(target, layer.name(), case))).collect();
            if report.is_clean() { Ok(()) } else { Err(report.into()) }
        }));
    }
    trials
}

fn subject(device: &Device, layers: &str) -> cladding::Result<Subject> {
    let stack = match layers {
        BARE => Stack::new(),
        DEFAULT => rules().stack([device.info()]),
        names => names.split('+').filter_map(|name| rules().layer(name)).cloned().collect(),
    };
    Ok(Subject::new(device).beside(&Device::all(device.driver())?).under(stack))
}

/// Runs a case, and holds its verdict against what is known of the driver.
fn judge(target: &support::Subject, layers: &str, case: &Case) -> Verdict {
    let info = target.device.info();
    let deviation = Deviation::find(info, case).filter(|known| known.shows(layers == DEFAULT));
    if case.hazard() == Hazard::Device && (env::var_os(RISKY).is_none() || layers != DEFAULT) {
        return Verdict::Skipped(format!("it may hang a GPU; {RISKY}=1 runs it"));
    }
    if UNSUITED.contains(&(layers, case.name())) {
        return Verdict::Skipped("the layer is for another driver".into());
    }
    let is_alone = layers != BARE && layers != DEFAULT;
    let limit = match deviation {
        Some(known) if is_alone || known.course == Course::Fatal => {
            return Verdict::Skipped(format!("known deviation: {}", known.explanation));
        }
        _ if is_alone
            && target.on != On::Mock
            && (is_slow_and_beside_the_point(layers, case) || REENTRANT.contains(&case.name())) =>
        {
            return Verdict::Skipped("the mock runs it under this layer".into());
        }
        None if !case.is_required() && layers != DEFAULT => {
            return Verdict::Skipped("only the default layers promise it".into());
        }
        _ => deviation.and(Deviation::time_limit(case)).unwrap_or(Duration::from_secs(120)),
    };
    let verdict = match target.on {
        On::Mock => on_mock(layers, case),
        place => in_child(place, layers, case, limit).map_err(Failed::from),
    };
    // One driver's `clFinish` returns early now and then, which any case may run into.
    if deviation.is_none()
        && layers != DEFAULT
        && verdict.as_ref().is_ok_and(Verdict::is_fault)
        && rules().stack([info]).get("wait-by-event").is_some()
        && matches!(
            in_child(target.on, &format!("{layers}+wait-by-event"), case, limit),
            Ok(Verdict::Passed)
        )
    {
        return Verdict::Skipped("known deviation: a wait may return early".into());
    }
    match (verdict, deviation) {
        (Err(error), _) => Verdict::Failed(error.message().unwrap_or_default().into()),
        (Ok(Verdict::Passed), Some(known)) if known.is_certain_on(info) => {
            Verdict::Failed(format!("it passes, so this is out of date: {}", known.explanation))
        }
        (Ok(verdict), Some(known)) if verdict.is_fault() => {
            Verdict::Skipped(format!("known deviation: {}", known.explanation))
        }
        (Ok(verdict), _) => verdict,
    }
}

/// Real drivers take long to compile, so cases with programs of their own, or with the image
/// kernels, run only under the layers that have to do with builds.
fn is_slow_and_beside_the_point(layer: &str, case: &Case) -> bool {
    let needs = |need| case.needs().contains(&need);
    let is_slow = needs(Need::Builds) || needs(Need::Compiler) && needs(Need::Images);
    let place = rules().layer(layer).map(Policy::place);
    is_slow
        && !matches!(place, Some(Place::Options | Place::Cache))
        && !layer.contains("builds")
        && !layer.contains("includes")
}

fn on_mock(layers: &str, case: &Case) -> Result<Verdict, Failed> {
    let mock = Mock::builder()
        .devices([default_device(), default_device()])
        .allow(Allowance::new(Kind::Leak).on_buffer(LEFT_MAPPED))
        .build();
    let verdict = subject(&Device::all(Arc::new(mock.clone()))?[0], layers)?.run(case);
    if !verdict.is_fault() {
        mock.finish()?;
    }
    Ok(verdict)
}

fn in_child(place: On, layers: &str, case: &Case, limit: Duration) -> io::Result<Verdict> {
    /// A place, and whether the stack is bare or the default. The single layers share their children.
    type Key = (usize, Option<bool>);
    static IDLE: LazyLock<Mutex<HashMap<Key, Vec<Isolated>>>> = LazyLock::new(Mutex::default);
    let index = ALL.iter().position(|&other| other == place).unwrap_or_default();
    let key = (index, [BARE, DEFAULT].contains(&layers).then_some(layers == BARE));
    let mut command = Command::new(env::current_exe()?);
    command.envs(ENVIRONMENT.get().into_iter().flatten().cloned());
    command.env(PLACE, index.to_string()).stderr(Stdio::null());
    let idle = IDLE.lock().unwrap().entry(key).or_default().pop();
    let mut child = idle.unwrap_or_else(|| Isolated::new(command));
    let verdict = child.run(layers, case, limit);
    IDLE.lock().unwrap().entry(key).or_default().push(child);
    verdict
}

fn every_deviation_names_cases_that_exist() -> support::Outcome {
    for name in Deviation::ALL.iter().flat_map(|known| known.cases) {
        let is_named = |case: &Case| [case.name(), case.group()].contains(name);
        assert!(Case::all().any(is_named), "there is no case or group {name}");
    }
    Ok(())
}

fn a_broken_backend_fails() -> support::Outcome {
    for (harm, name) in HARMS {
        let device = &Device::all(Arc::new(Mock::new()))?[0];
        let verdict = Subject::new(device).under(doing(harm)).run(Case::named(name).ok_or(name)?);
        assert!(verdict.is_fault(), "{name} {verdict}");
    }
    Ok(())
}

fn what_a_layer_hides_is_skipped() -> support::Outcome {
    let hide =
        layers::amend_devices("hide", Match::always(), |device| device.image_support = false);
    let mut subject = Subject::new(&Mock::new().devices()[0]).under(Stack::new().with(hide));
    let case = Case::named("images::a_2d_image_transfers").ok_or("there is no such case")?;
    assert_eq!(subject.run(case), Verdict::Skipped("it needs images".into()));
    Ok(())
}

fn remote_faults_explain_nothing_on_a_local_device() -> support::Outcome {
    let case = Case::named("images::a_2d_image_transfers").ok_or("there is no such case")?;
    for is_remote in [false, true] {
        let devices = crate::remote::disguised(is_remote).devices();
        let (info, crash) = (devices[0].info(), Verdict::Crashed("signal: 11".into()));
        assert_eq!(Deviation::find(info, case).is_some(), is_remote);
        assert_eq!(Deviation::find_stray(info, &crash).is_some(), is_remote);
        assert!(Deviation::find_stray(info, &Verdict::Failed("a wrong sum".into())).is_none());
    }
    Ok(())
}

fn a_child_that_never_starts_is_no_verdict() -> support::Outcome {
    let mut command = Command::new(env::current_exe()?);
    command.arg("--no-such-option").stderr(Stdio::null());
    let case = Case::all().next().ok_or("there is no case")?;
    let error = Isolated::new(command).run(BARE, case, Duration::from_secs(60)).unwrap_err();
    assert!(error.to_string().contains("end before they open a context"), "{error}");
    Ok(())
}
