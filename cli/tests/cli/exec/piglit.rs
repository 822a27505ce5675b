//! piglit's OpenCL tests, each run under `cladding exec` with the default checks.
//!
//! They take a minute or two, and so run only with `--ignored`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

use super::verdicts::{self, Verdict};
use super::{Outcome, exec, given};
use crate::run;

/// A test's name, and the command that runs it.
type Test = (String, Vec<PathBuf>);

pub(super) fn trials() -> Vec<Trial> {
    let tests = crate::check_piglit::root()
        .and_then(|root| tests(&root).map_err(|error| error.to_string()));
    let listed = tests.clone().unwrap_or_default().into_iter().map(|(name, command)| {
        Trial::test(format!("exec::piglit::{name}"), move || judge(&name, &command))
    });
    let asked = Arguments::from_args();
    let is_asked = asked.ignored || asked.include_ignored;
    let whole = given("piglit::every_test_is_there", move || tests, every_test_is_there);
    let trials = listed.filter(|_| is_asked).chain([whole]);
    trials.map(|trial| trial.with_ignored_flag(true)).collect()
}

fn tests(root: &Path) -> io::Result<Vec<Test>> {
    let mut tests = Vec::new();
    let tester = root.join("bin/cl-program-tester");
    for entry in fs::read_dir(root.join("bin"))? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        let name = name.to_string_lossy();
        // The one test of interop needs a display.
        if let Some(name) =
            name.strip_prefix("cl-").filter(|name| path != tester && !name.starts_with("interop"))
        {
            tests.push((name.to_owned(), vec![path]));
        }
    }
    for folder in ["tests/cl", "generated_tests/cl"].map(|folder| root.join(folder)) {
        let mut programs = Vec::new();
        crate::check_piglit::programs_under(&folder, &mut programs)?;
        for program in programs {
            let name = program.strip_prefix(&folder).ok().filter(|name| name.iter().count() > 1);
            // Those at the top are templates.
            let name = name.map(|name| name.to_string_lossy().into_owned());
            tests.extend(name.map(|name| (name, vec![tester.clone(), program])));
        }
    }
    tests.sort();
    Ok(tests)
}

fn every_test_is_there(tests: Vec<Test>) -> Outcome {
    assert!(tests.len() >= 712, "piglit has only {} tests", tests.len());
    for pattern in verdicts::patterns() {
        assert!(
            tests.iter().any(|test| verdicts::matches(pattern, &test.0)),
            "no test is called {pattern}"
        );
    }
    Ok(())
}

/// A test must end exactly as its verdict says, so that no exception outlives its reason.
fn judge(name: &str, command: &[PathBuf]) -> Outcome {
    let report = tempfile::NamedTempFile::new()?;
    let mut under_exec = exec(&["--report", &report.path().to_string_lossy()]);
    let ran = run(under_exec.args(["timeout", "100"]).args(command))?;
    let report: Value = serde_json::from_slice(&fs::read(report.path())?)?;

    let mut lines = ran.out.lines().filter_map(|line| line.strip_prefix("PIGLIT: "));
    let last: Value = serde_json::from_str(lines.next_back().unwrap_or("null"))?;
    let has_exited = matches!(report["runs"][0]["status"].as_i64(), Some(0 | 1));
    let findings = report["runs"][0]["findings"].as_array().into_iter().flatten();
    let mut findings: Vec<_> = findings.filter_map(|finding| finding["kind"].as_str()).collect();
    findings.sort_unstable();
    findings.dedup();
    let verdict = Verdict {
        result: last["result"].as_str().filter(|_| has_exited).unwrap_or("crash"),
        findings,
    };
    let expected = verdicts::of(name);
    if verdict == expected {
        return Ok(());
    }
    let complaints =
        ran.out.lines().filter(|line| line.contains("Error") || line.contains("\"fail\""));
    let complaints: Vec<_> = complaints.take(20).collect();
    Err(format!("{verdict:?}, not {expected:?}\n{}\n{}", complaints.join("\n"), ran.err).into())
}
