//! `cladding exec` and the driver library, under programs that know nothing of them.

mod c;
mod outside;
mod piglit;
mod process;
mod verdicts;

use std::env::{self, consts};
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Completion, Failed, Trial};

pub(crate) use outside::act_as_program;

use crate::{Ran, cladding, missing, run};

pub(crate) fn trials() -> Vec<Trial> {
    [c::trials, outside::trials, piglit::trials, process::trials]
        .iter()
        .flat_map(|topic| topic())
        .collect()
}

type Outcome = Result<(), Failed>;

/// Cargo builds the library for the command's dependency on it, and leaves it beside the tests.
fn library() -> PathBuf {
    let name = format!("{}cladding_icd{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    env::current_exe().unwrap().with_file_name(name)
}

/// `cladding exec OPTIONS --`, to which the program is still to be added.
fn exec(options: &[&str]) -> Command {
    let mut command = cladding(&["exec"]);
    command.arg("--library").arg(library()).args(options).arg("--");
    command
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/exec/programs").join(name)
}

/// A trial that is skipped unless `find` gives what it needs.
fn given<T>(
    name: &str,
    find: impl FnOnce() -> Result<T, String> + Send + 'static,
    test: impl FnOnce(T) -> Outcome + Send + 'static,
) -> Trial {
    Trial::ignorable_test(format!("exec::{name}"), move || match find() {
        Ok(found) => test(found).map(|()| Completion::Completed),
        Err(why) => missing(&why),
    })
}

/// Runs a command, and checks its status and what its standard error mentions.
#[track_caller]
fn expect(command: &mut Command, status: i32, mentions: &[&str]) -> Result<Ran, Failed> {
    let ran = run(command)?;
    assert_eq!(ran.code, Some(status), "{}", ran.err);
    for text in mentions {
        assert!(ran.err.contains(text), "no {text:?} in:\n{}", ran.err);
    }
    Ok(ran)
}
