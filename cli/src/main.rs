//! The `cladding` command. Each subcommand is a module with its `Args` and a `run`.

mod check;
mod devices;
mod doctor;
mod exec;

use std::io;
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
        // A reader such as `head` may stop whenever it has seen enough.
        if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
