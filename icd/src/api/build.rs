//! Building, compiling, linking and loading programs.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use cladding_core::backend::{Binary, Build, Header, Input, ProgramKind};
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{CL_BUILD_ERROR, CL_BUILD_SUCCESS};

use super::context::Context;
use super::destructor::Callback;
use super::device::Device;
use super::owned::Owned;
use super::program::{Built, Origin, Program, State};
use crate::c::handle::{Handle, Ref};
use crate::c::pointer::{Address, In, Out, null};
use crate::c::{Created, call};

fn make(
    context: &Ref<Context>,
    input: Input,
    options: &str,
    devices: &[usize],
    blocks: bool,
) -> Result<Arc<Built>> {
    let build =
        Build { input, options: options.into(), devices: devices.to_vec(), site: call::site() };
    let build = || context.backend.build(build);
    // Every build of a backend blocks, which a callback must not. C's other builds are legal there.
    let id = if call::in_callback() && !blocks {
        thread::scope(|scope| scope.spawn(build).join())
            .unwrap_or_else(|panic| resume_unwind(panic))
    } else {
        build()
    };
    let owned = Owned::new(context, id?);
    let info = context.backend.program_info(owned.id)?;
    Ok(Arc::new(Built { owned, info }))
}

/// What a call to build, compile or link has in common.
struct Job {
    program: Ref<Program>,
    devices: Vec<usize>,
    options: String,
    notify: Callback,
    data: Address,
}

impl Job {
    fn new(
        program: Ref<Program>,
        mut devices: Vec<usize>,
        options: In<u8>,
        notify: Callback,
        data: Address,
    ) -> Result<Self> {
        data.check_user_data(notify)?;
        if devices.is_empty() {
            devices.clone_from(&program.devices);
        }
        devices.sort_unstable();
        devices.dedup();
        devices.iter().try_for_each(|&device| program.position(device).map(drop))?;
        ensure!(
            Arc::strong_count(&program.attached) == 1,
            INVALID_OPERATION,
            "the program still has kernels"
        );
        let options = options.text().unwrap_or_default();
        Ok(Self { program, devices, options, notify, data })
    }

    fn make(&self, input: Input, options: &str) -> Result<Arc<Built>> {
        make(&self.program.context, input, options, &self.devices, self.notify.is_none())
    }

    /// Records the outcome, and tells the caller's callback.
    fn conclude(&self, outcome: Result<Arc<Built>>) -> Result<()> {
        let outcome = self.record(outcome);
        self.tell();
        outcome
    }

    fn tell(&self) {
        if let Some(notify) = self.notify {
            notify(self.program.address(), self.data);
        }
    }

    /// Notes the outcome as the state of each device.
    fn record(&self, outcome: Result<Arc<Built>>) -> Result<()> {
        for (position, &device) in self.devices.iter().enumerate() {
            let (status, log) = match &outcome {
                Ok(built) => {
                    (CL_BUILD_SUCCESS, built.info.logs.get(position).map(|log| &*log.text))
                }
                Err(error) => (
                    CL_BUILD_ERROR,
                    Some(error.logs().get(position).map_or(error.cause(), |log| &log.text)),
                ),
            };
            let state = State {
                status,
                options: self.options.clone(),
                log: log.unwrap_or_default().into(),
                built: outcome.as_ref().ok().cloned(),
            };
            // The old build is released once the lock is free.
            let _old = std::mem::replace(&mut self.program.states.lock()[device], state);
        }
        outcome.map(drop)
    }
}

pub(crate) fn build(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<u8>,
    notify: Callback,
    data: Address,
) -> Result<()> {
    let program = program.get()?;
    let devices = program.context.indices(count, devices)?;
    let job = Job::new(program, devices, options, notify, data)?;
    let input = match &job.program.origin {
        Origin::Source(source) => Input::Source(source.clone()),
        Origin::Binaries(binaries) => {
            let binary = |&device| Ok(binaries[job.program.position(device)?].clone());
            Input::Binaries(job.devices.iter().map(binary).collect::<Result<_>>()?)
        }
        Origin::Link => {
            return Err(error!(INVALID_OPERATION, "a linked program cannot be built"));
        }
    };
    job.conclude(job.make(input, &job.options).and_then(|built| {
        match built.info.kind {
            ProgramKind::Executable => Ok(built),
            // A binary of an object or a library becomes an executable by a link of its own.
            _ => job.make(Input::Link(vec![built.owned.id]), "").map_err(|error| {
                error!(BUILD_PROGRAM_FAILURE, "{}", error.cause()).with_logs(error.logs().into())
            }),
        }
    }))
}

fn source_of(program: &Program) -> Result<Arc<str>> {
    match &program.origin {
        Origin::Source(source) => Ok(source.clone()),
        _ => Err(error!(INVALID_OPERATION, "the program has no source")),
    }
}

pub(crate) fn compile(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<u8>,
    length: u32,
    headers: In<Handle<Program>>,
    names: In<In<u8>>,
    notify: Callback,
    data: Address,
) -> Result<()> {
    let program = program.get()?;
    let devices = program.context.indices(count, devices)?;
    let headers = headers.list(length, "input_headers", Code::INVALID_VALUE)?;
    let names = names.list(length, "header_include_names", Code::INVALID_VALUE)?;
    let header = |(header, name): (Handle<Program>, In<u8>)| {
        Ok(Header {
            name: name.text().ok_or_else(|| null("header_include_names[i]"))?,
            source: source_of(&*header.get()?)?,
        })
    };
    let headers = headers.into_iter().zip(names).map(header).collect::<Result<_>>()?;
    let job = Job::new(program, devices, options, notify, data)?;
    let source = source_of(&job.program)?;
    job.conclude(job.make(Input::Compile { source, headers }, &job.options))
}

pub(crate) fn link(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<u8>,
    length: u32,
    inputs: In<Handle<Program>>,
    notify: Callback,
    data: Address,
) -> Result<Created> {
    let context = context.get()?;
    let devices = context.indices(count, devices)?;
    let inputs = inputs.some(length, "input_programs")?.into_iter();
    let inputs: Vec<_> = inputs.map(Handle::get).collect::<Result<_>>()?;
    ensure!(
        inputs.iter().all(|input| Arc::ptr_eq(&input.context, &context)),
        INVALID_PROGRAM,
        "an input belongs to another context"
    );
    let mut job =
        Job::new(Program::new(context, Origin::Link, devices), Vec::new(), options, notify, data)?;

    // Devices whose inputs came from the same builds are linked together.
    let mut groups: Vec<(Vec<_>, Vec<usize>)> = Vec::new();
    for &device in &job.devices {
        let built = inputs.iter().filter_map(|input| input.state(device).built);
        let ids: Vec<_> = built.map(|built| built.owned.id).collect();
        match groups.iter_mut().find(|group| group.0 == ids) {
            Some(group) => group.1.push(device),
            None if ids.len() == inputs.len() => groups.push((ids, vec![device])),
            None => ensure!(
                ids.is_empty(),
                INVALID_OPERATION,
                "only some inputs are compiled for a device"
            ),
        }
    }
    ensure!(!groups.is_empty(), INVALID_OPERATION, "the inputs have not been compiled");

    let mut outcome = Ok(());
    for (ids, devices) in groups {
        job.devices = devices;
        match job.record(job.make(Input::Link(ids), &job.options)) {
            Err(error) if error.code() != Code::LINK_PROGRAM_FAILURE => return Err(error),
            result => outcome = outcome.and(result),
        }
    }
    let program = job.program.retain();
    job.tell();
    Ok(Created(program, outcome))
}

pub(crate) fn load(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<i32>,
) -> Result<Address> {
    let context = context.get()?;
    let devices = context.indices(count, devices)?;
    let given = binaries.some(count, "binaries")?.into_iter().zip(lengths.some(count, "lengths")?);
    let load = |(&device, (bytes, length)): (&usize, (In<u8>, usize))| {
        ensure!(length > 0, INVALID_VALUE, "a binary is empty");
        // SAFETY: the C caller vouches for its binary, as it would to any driver.
        let binary = unsafe { Binary::new(bytes.bytes(length, "binaries[i]")?) };
        let built = make(&context, Input::Binaries(vec![binary.clone()]), "", &[device], false)?;
        Ok((binary, built))
    };
    let loaded: Vec<Result<_>> = devices.iter().zip(given).map(load).collect();
    let codes =
        loaded.iter().map(|result| result.as_ref().map_or_else(|error| error.code().0, |_| 0));
    statuses.fill(&codes.collect::<Vec<_>>());
    let (binaries, built): (Vec<_>, Vec<_>) = loaded.into_iter().collect::<Result<_>>()?;
    let program = Program::new(context, Origin::Binaries(binaries), devices);
    for (&device, built) in program.devices.iter().zip(built) {
        program.states.lock()[device].built = Some(built);
    }
    Ok(program.retain())
}
