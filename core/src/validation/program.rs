//! Checks on builds and kernel names.

use super::queue;
use super::state::State;
use crate::backend::{Build, Input, ProgramInfo, ProgramKind};
use crate::info::{DeviceInfo, Version};
use crate::{Code, Error, Result, ensure, error};

pub(super) fn check_build(state: &State, devices: &[DeviceInfo], build: &Build) -> Result<()> {
    ensure!(!build.devices.is_empty(), INVALID_VALUE, "the list of devices is empty");
    for (position, &index) in build.devices.iter().enumerate() {
        let device = queue::device(devices, index)?;
        let name = device.name.trim();
        ensure!(
            !build.devices[..position].contains(&index),
            INVALID_DEVICE,
            "{name} is named twice"
        );
        check_tools(device, &build.input)?;
    }
    let has_nul = build.options.words().iter().any(|word| word.contains('\0'));
    ensure!(!has_nul, INVALID_BUILD_OPTIONS, "the options hold a NUL character");
    match &build.input {
        Input::Source(_) => {}
        Input::Compile { headers, .. } => {
            for name in headers.iter().map(|header| &header.name) {
                let usable = !name.is_empty() && !name.contains('\0');
                ensure!(usable, INVALID_VALUE, "{name:?} cannot be a header's name");
            }
        }
        Input::Link(programs) => {
            ensure!(!programs.is_empty(), INVALID_VALUE, "there is nothing to link");
            for &id in programs {
                check_linkable(state.programs.get(id)?, build).map_err(|e| state.blame(id, e))?;
            }
        }
        Input::Binaries(binaries) => {
            let (given, needed) = (binaries.len(), build.devices.len());
            ensure!(given == needed, INVALID_VALUE, "{given} binaries came for {needed} devices");
            let empty = binaries.iter().any(|binary| binary.bytes().is_empty());
            ensure!(!empty, INVALID_VALUE, "a binary is empty");
        }
        Input::Il(module) => ensure!(!module.bytes().is_empty(), INVALID_VALUE, "the IL is empty"),
    }
    Ok(())
}

fn check_tools(device: &DeviceInfo, input: &Input) -> Result<()> {
    let name = device.name.trim();
    match input {
        Input::Source(_) | Input::Compile { .. } => {
            ensure!(device.compiler_available, COMPILER_NOT_AVAILABLE, "{name} has no compiler");
        }
        Input::Link(_) => {
            let available = device.linker_available == Some(true);
            ensure!(available, LINKER_NOT_AVAILABLE, "{name} has no linker");
        }
        Input::Il(_) => {
            let listed = device.il_version.as_ref().is_some_and(|list| !list.trim().is_empty());
            let available = listed || device.has_extension("cl_khr_il_program");
            ensure!(available, INVALID_OPERATION, "{name} takes no intermediate language");
        }
        Input::Binaries(_) => {}
    }
    Ok(())
}

fn check_linkable(input: &ProgramInfo, build: &Build) -> Result<()> {
    ensure!(
        input.kind != ProgramKind::Executable,
        INVALID_OPERATION,
        "it is an executable, and only objects and libraries can be linked"
    );
    ensure!(
        build.devices.iter().all(|device| input.devices.contains(device)),
        INVALID_OPERATION,
        "it was not compiled for every device of the link"
    );
    Ok(())
}

/// Puts a failed build in the same words on every backend. What differs is in the logs.
pub(super) fn reword(error: Error) -> Error {
    let cause = match error.code() {
        _ if error.logs().is_empty() || error.has_payload() => return error,
        Code::BUILD_PROGRAM_FAILURE | Code::COMPILE_PROGRAM_FAILURE => "the program has errors",
        Code::LINK_PROGRAM_FAILURE => "the programs do not link",
        _ => return error,
    };
    error.because(cause)
}

pub(super) fn check_kernel_name(program: &ProgramInfo, name: &str) -> Result<()> {
    if program.kind != ProgramKind::Executable {
        return Err(
            error!(INVALID_PROGRAM_EXECUTABLE, "it is not an executable").with_cure("link it")
        );
    }
    let names = &program.kernel_names;
    ensure!(
        names.iter().any(|other| other == name),
        INVALID_KERNEL_NAME,
        "it has no kernel {name:?}; it has {}",
        if names.is_empty() { "none".into() } else { names.join(", ") }
    );
    Ok(())
}

/// Uneven groups came with OpenCL C 2.0, which a program has to ask for.
pub(super) fn allows_uneven_groups(program: &ProgramInfo) -> bool {
    let mut words = program.options.words().iter();
    let language = words.rfind(|word| word.starts_with("-cl-std=")).and_then(|w| Version::find(w));
    language >= Some(Version::new(2, 0)) && !program.options.contains("-cl-uniform-work-group-size")
}
