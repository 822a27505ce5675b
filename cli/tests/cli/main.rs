//! The `cladding` command, run as a user runs it. Each module lists its trials.

mod check;
mod check_piglit;
mod clinfo;
mod devices;
mod doctor;
mod exec;

use std::env;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

const TOPICS: &[fn() -> Vec<Trial>] = &[
    check::trials,
    check_piglit::trials,
    clinfo::trials,
    devices::trials,
    doctor::trials,
    exec::trials,
];

fn main() -> ExitCode {
    if let Some(status) = exec::act_as_program() {
        return status;
    }
    let trials = TOPICS.iter().flat_map(|topic| topic()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The command, with none of the developer's settings.
fn cladding(arguments: &[&str]) -> Command {
    program(env!("CARGO_BIN_EXE_cladding"), arguments)
}

/// A program that sees rusticl's software device too.
fn program(path: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(path);
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CLADDING_"))
    {
        command.env_remove(name);
    }
    command.args(arguments).env("RUSTICL_ENABLE", "llvmpipe");
    command
}

/// What a command did.
#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

fn run(command: &mut Command) -> Result<Ran, Failed> {
    let output = command.output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Ran { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) })
}

/// The end of a test that lacks a driver or a tool: skipped, except in CI, which installs them.
fn missing(why: &str) -> Result<Completion, Failed> {
    match env::var_os("CI") {
        Some(_) => Err(why.into()),
        None => Ok(Completion::ignored_with(why)),
    }
}

/// A trial that needs a device of the system's, named as in `CLADDING_DEVICE`.
fn needing(
    device: &'static str,
    name: &str,
    test: impl FnOnce() -> Result<(), Failed> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(name, move || {
        let found = run(cladding(&["devices"]).env("CLADDING_DEVICE", device))?;
        match found.code {
            Some(0) => test().map(|()| Completion::Completed),
            _ => missing(found.err.trim()),
        }
    })
}
