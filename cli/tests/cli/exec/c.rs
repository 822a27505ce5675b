//! C programs: what the API answers, the bugs that only C allows, and the options that steer a run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::{Outcome, exec, expect, given, library, source};
use crate::{program, run};

type Compiled = LazyLock<Result<PathBuf, String>>;

static API: Compiled = LazyLock::new(|| compile("api"));
static BUGS: Compiled = LazyLock::new(|| compile("bugs"));

/// Each case of `bugs.c`, the options that find it, and what its report must mention.
const FOUND: &[(&str, &[&str], &[&str])] = &[
    ("source_changed_in_flight", &[], &["host-memory-changed", "call 1 of clEnqueueWriteBuffer"]),
    ("target_changed_in_flight", &[], &["host-memory-changed", "call 1 of clEnqueueReadBuffer"]),
    (
        "argument_released",
        &[],
        &["released-argument", "`global int* a`", "call 1 of clReleaseMemObject"],
    ),
    (
        "released_twice",
        &[],
        &["over-release", "call 1 of clCreateBuffer", "call 2 of clReleaseMemObject"],
    ),
    ("released_twice_while_held", &[], &["over-release", "call 2 of clReleaseContext"]),
    ("used_after_release", &[], &["use-after-release", "call 1 of clReleaseEvent"]),
    ("kernel_out_of_bounds", &[], &["out-of-bounds", "call 1 of clEnqueueNDRangeKernel"]),
    ("leaked", &["--check", "leak"], &["leak", "call 1 of clCreateBuffer"]),
    ("unwritten_read_back", &["--check", "unwritten-read"], &["unwritten-read"]),
];

macro_rules! on_bugs {
    ($($test:ident),*) => {
        [$(given(stringify!($test), || BUGS.clone(), |bugs| $test(&bugs))),*]
    };
}

pub(super) fn trials() -> Vec<Trial> {
    let topics = include_str!("programs/api.c").lines();
    let topics = topics.filter_map(|line| line.trim().strip_prefix("CASE(")?.strip_suffix("),"));
    let api = topics.map(|topic| {
        let test = move |api| expect(exec(&[]).arg(api).arg(topic), 0, &[]).map(drop);
        given(&format!("api::{topic}"), || API.clone(), test)
    });
    let bugs = FOUND.iter().map(|&(bug, options, mentions)| {
        let test = move |bugs: PathBuf| {
            expect(exec(options).arg(&bugs).arg(bug), 86, mentions)?;
            expect(exec(options).arg(&bugs).args([bug, "mended"]), 0, &[])?;
            if !options.is_empty() {
                expect(exec(&[]).arg(&bugs).arg(bug), 0, &[])?;
            }
            Ok(())
        };
        given(&format!("finds::{bug}"), || BUGS.clone(), test)
    });
    let options = on_bugs![
        an_icd_file_alone_prints_findings,
        wrong_settings_leave_no_platform_and_say_why,
        an_allowance_covers_its_kind_in_its_kernel_only,
        the_printed_command_replays_the_run,
        the_report_lists_every_run,
        a_trace_holds_the_commands,
        a_fault_fails_its_call,
        a_sweep_finds_an_unchecked_status,
        findings_of_every_process_count
    ];
    api.chain(bugs).chain(options).collect()
}

fn compile(name: &str) -> Result<PathBuf, String> {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut cc = Command::new("cc");
    cc.arg(source(name).with_extension("c")).arg("-o").arg(&program).args(["-pthread", "-lOpenCL"]);
    match run(&mut cc) {
        Ok(ran) if ran.code == Some(0) => Ok(program),
        failed => {
            Err(format!("a C compiler with OpenCL's headers and loader is needed: {failed:?}"))
        }
    }
}

/// The program, on a system whose one `.icd` file names the library.
fn registered(bugs: &Path, vendors: &Path) -> std::io::Result<Command> {
    fs::write(vendors.join("mock.icd"), library().to_string_lossy().as_bytes())?;
    let mut command = program(&bugs.to_string_lossy(), &["kernel_out_of_bounds"]);
    command.env("OCL_ICD_VENDORS", vendors);
    Ok(command)
}

fn an_icd_file_alone_prints_findings(bugs: &Path) -> Outcome {
    let vendors = tempfile::tempdir()?;
    expect(&mut registered(bugs, vendors.path())?, 0, &["cladding: out-of-bounds"]).map(drop)
}

fn wrong_settings_leave_no_platform_and_say_why(bugs: &Path) -> Outcome {
    let vendors = tempfile::tempdir()?;
    let mut command = registered(bugs, vendors.path())?;
    expect(command.env("CLADDING_ICD_ALLOW", "typo"), 1, &["`typo`", "data-race", "-1001"])
        .map(drop)
}

fn an_allowance_covers_its_kind_in_its_kernel_only(bugs: &Path) -> Outcome {
    for (allowed, status) in [
        ("out-of-bounds", 0),
        ("leak,out-of-bounds:k", 0),
        ("out-of-bounds:other", 86),
        ("data-race", 86),
    ] {
        expect(exec(&["--allow", allowed]).arg(bugs).arg("kernel_out_of_bounds"), status, &[])?;
    }
    Ok(())
}

fn the_printed_command_replays_the_run(bugs: &Path) -> Outcome {
    let mut command = exec(&["--seeds", "5..9", "--check", "leak"]);
    command.args(["env", "A=it's $(exit 3) `x`"]).arg(bugs).arg("leaked");
    let first = expect(&mut command, 86, &["--seed 5 "])?;
    let (_, replay) = first.err.split_once("replay with: ").ok_or("no command")?;
    let again = expect(&mut program("sh", &["-c", replay]), 86, &[])?;
    assert_eq!(again.err, first.err);
    Ok(())
}

fn the_report_lists_every_run(bugs: &Path) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let path = file.path().to_string_lossy();
    let runs = || -> std::io::Result<Value> {
        Ok(serde_json::from_slice::<Value>(&fs::read(&*path)?)?["runs"].take())
    };
    let options = ["--seeds", "3", "--report", &path];
    expect(
        exec(&options).arg(bugs).args(["released_twice", "mended"]),
        0,
        &["no finding in 3 runs"],
    )?;
    assert_eq!((&runs()?[2]["seed"], &runs()?[2]["findings"]), (&json!("2"), &json!([])));
    expect(exec(&options).arg(bugs).arg("released_twice"), 86, &[])?;
    let run = &runs()?[0];
    assert_eq!((&run["status"], &run["findings"][0]["kind"]), (&json!(0), &json!("over-release")));
    assert_eq!(run["findings"][0]["calls"][0], "made at call 1 of clCreateBuffer");
    Ok(())
}

fn a_trace_holds_the_commands(bugs: &Path) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let options = ["--trace", &file.path().to_string_lossy()];
    // This case never releases its context.
    expect(exec(&options).arg(bugs).args(["kernel_out_of_bounds", "mended"]), 0, &[])?;
    let trace: Value = serde_json::from_slice(&fs::read(file.path())?)?;
    assert!(trace.to_string().contains("call 1 of clEnqueueNDRangeKernel"), "{trace}");
    Ok(())
}

fn a_fault_fails_its_call(bugs: &Path) -> Outcome {
    let with = |fault| {
        let mut command = exec(&["--explain", "--fault", fault]);
        command.arg(bugs).args(["released_twice", "mended"]);
        command
    };
    expect(
        &mut with("memory@1"),
        1,
        &["call 1 of clCreateBuffer", "CL_MEM_OBJECT_ALLOCATION_FAILURE"],
    )?;
    expect(&mut with("memory@2"), 0, &["no call that the fault could strike"]).map(drop)
}

fn a_sweep_finds_an_unchecked_status(bugs: &Path) -> Outcome {
    let sweep = || {
        let mut command = exec(&["--sweep"]);
        command.arg(bugs).arg("failure_unchecked");
        command
    };
    expect(exec(&[]).arg(bugs).arg("failure_unchecked"), 0, &[])?;
    expect(&mut sweep(), 86, &["crash", "--fault memory@1:first-use"])?;
    expect(sweep().arg("mended"), 0, &["no finding with"]).map(drop)
}

fn findings_of_every_process_count(bugs: &Path) -> Outcome {
    let script = r#"cd /; "$0" released_twice 2>&-; "$0" used_after_release 2>&-; kill -9 $$"#;
    let mentions = ["over-release", "use-after-release"];
    expect(exec(&[]).args(["sh", "-c", script]).arg(bugs), 86, &mentions).map(drop)
}
