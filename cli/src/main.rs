//! The `cladding` command. Each subcommand is a module with its `Args` and a `run`.

mod check;
mod devices;
mod doctor;
mod exec;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Tools for OpenCL programs and drivers.
#[derive(Parser)]
#[command(name = "cladding", version)]
enum Command {
    Devices(devices::Args),
    Check(check::Args),
    Doctor(doctor::Args),
    Exec(Box<exec::Args>),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Devices(args) => devices::run(args),
        Command::Check(args) => check::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Exec(args) => exec::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        complain(&error);
        ExitCode::FAILURE
    })
}

/// A closed standard error must not change the exit status, as a panic would.
fn complain(error: &anyhow::Error) {
    _ = writeln!(io::stderr(), "error: {error:#}");
}

/// A reader such as `head` may stop whenever it has seen enough, and that changes no exit status.
fn printed(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
