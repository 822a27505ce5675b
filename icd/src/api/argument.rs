//! Kernel arguments, which C sets one by one, and the launch that takes them all.

use std::sync::Arc;

use cladding_core::backend::{Arg, Command, Extent, KernelInfo, Launch, NdRange, Param, ParamKind};
use cladding_core::validation::{check_argument, check_memory_argument};
use cladding_core::{Code, Error, Result, ensure, error};
use cladding_mock::{Finding, Kind};
use opencl_sys::{CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_TASK};

use super::kernel::Kernel;
use super::memory::Memory;
use super::queue::Order;
use super::sampler::Sampler;
use crate::c::call;
use crate::c::handle::{Dead, Handle, Unretained};
use crate::c::pointer::{Address, In};
use crate::session;

/// The value of an argument. A kernel keeps none of its arguments alive.
#[derive(Clone)]
pub(crate) enum Argument {
    Bytes(Arc<[u8]>),
    Memory(Unretained<Memory>),
    Null,
    Local(usize),
    Sampler(Unretained<Sampler>),
}

impl Argument {
    /// Reads `arg_value` as its parameter takes it.
    fn read(signature: &KernelInfo, index: usize, bytes: usize, value: In<u8>) -> Result<Self> {
        let param = signature.params.get(index);
        let param =
            param.ok_or_else(|| error!(INVALID_ARG_INDEX, "there is no argument {index}"))?;
        let kind = param.as_ref().map(Param::kind);
        let is_handle = bytes == size_of::<Address>();
        let handle = is_handle.then(|| value.cast().get()).flatten().unwrap_or(Address::NULL);
        let (memory, sampler) = (Handle::<Memory>::new(handle), Handle::<Sampler>::new(handle));
        // Where a typedef or the backend hides the kind, a live handle gives itself away.
        let kind = match kind {
            None | Some(ParamKind::Value) if sampler.find().is_some() => ParamKind::Sampler,
            None if memory.find().is_some() => ParamKind::Buffer,
            None if value.is_null() => ParamKind::Local,
            _ => kind.unwrap_or(ParamKind::Value),
        };
        ensure!(
            kind == ParamKind::Buffer || value.is_null() == (kind == ParamKind::Local),
            INVALID_ARG_VALUE,
            "`arg_value` must be null for local memory, and for nothing else but a buffer"
        );
        ensure!(
            is_handle || matches!(kind, ParamKind::Value | ParamKind::Local),
            INVALID_ARG_SIZE,
            "a handle has {} bytes, not {bytes}",
            size_of::<Address>()
        );
        Ok(match kind {
            ParamKind::Value => {
                // The size is checked before anything is read by it.
                let value = value.bytes(bytes.min(isize::MAX.cast_unsigned()), "arg_value")?;
                check_argument(signature, index, &Arg::Bytes(value))?;
                Self::Bytes(value.into())
            }
            ParamKind::Local => Self::Local(bytes),
            ParamKind::Buffer if handle.is_null() => Self::Null,
            ParamKind::Buffer | ParamKind::Image(_) => {
                let memory = memory.get()?;
                param.iter().try_for_each(|param| check_memory_argument(param, &memory.info))?;
                Self::Memory(Unretained::new(&memory))
            }
            ParamKind::Sampler => Self::Sampler(Unretained::new(&sampler.get()?)),
        })
    }

    /// The argument as a backend takes it.
    fn resolve(&self) -> Result<Arg<'_>, Dead> {
        Ok(match self {
            Self::Bytes(bytes) => Arg::Bytes(bytes),
            Self::Memory(memory) => Arg::Memory(memory.get()?.owned.id),
            Self::Null => Arg::Null,
            Self::Local(bytes) => Arg::Local(*bytes),
            Self::Sampler(sampler) => Arg::Sampler(sampler.get()?.owned.id),
        })
    }

    pub(crate) fn local_bytes(&self) -> u64 {
        if let Self::Local(bytes) = self { *bytes as u64 } else { 0 }
    }
}

pub(crate) fn set(kernel: Handle<Kernel>, index: u32, bytes: usize, value: In<u8>) -> Result<()> {
    let (kernel, index) = (kernel.get()?, index as usize);
    let signature = kernel.signature();
    let read = || {
        let argument = Argument::read(signature, index, bytes, value)?;
        argument.resolve().map_or(Ok(()), |arg| check_argument(signature, index, &arg))?;
        Ok(argument)
    };
    let argument =
        read().map_err(|error: Error| error.on(format_args!("kernel `{}`", signature.name)))?;
    kernel.arguments.lock()[index] = Some(argument);
    Ok(())
}

pub(crate) fn launch(
    order: &Order,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<()> {
    let kernel = kernel.get()?;
    let zeroes = [0; 3].get(..dimensions as usize).and_then(Extent::new);
    let nothing = zeroes.ok_or_else(|| {
        error!(INVALID_WORK_DIMENSION, "a launch cannot have {dimensions} dimensions")
    })?;
    let extent = |sizes: In<usize>| {
        Extent::new(&sizes.items().take(dimensions as usize).collect::<Vec<_>>())
    };
    // No global size means no work, which validation accepts from OpenCL 2.1 on.
    let range = NdRange::from(extent(global).unwrap_or(nothing));
    let range = extent(local).map_or(range, |local| range.local(local));
    let range = extent(offset).map_or(range, |offset| range.offset(offset));
    submit(order, CL_COMMAND_NDRANGE_KERNEL, &kernel, &range)
}

pub(crate) fn launch_task(order: &Order, kernel: Handle<Kernel>) -> Result<()> {
    submit(order, CL_COMMAND_TASK, &*kernel.get()?, &NdRange::from(1).local(1))
}

fn submit(order: &Order, kind: u32, kernel: &Kernel, range: &NdRange) -> Result<()> {
    let signature = kernel.signature();
    let name = &signature.name;
    ensure!(
        Arc::ptr_eq(&kernel.program.context, &order.queue.context),
        INVALID_CONTEXT,
        "`{name}` belongs to another context"
    );
    let variant = kernel.on(order.queue.info.device).ok_or_else(|| {
        error!(INVALID_PROGRAM_EXECUTABLE, "`{name}` was not built for the queue's device")
    })?;
    // A copy, because a callback that runs during the call may set arguments too.
    let arguments = kernel.arguments.lock().clone();
    let mut args = Vec::with_capacity(arguments.len());
    for (index, argument) in arguments.iter().enumerate() {
        let param = || signature.describe(index);
        let argument = argument
            .as_ref()
            .ok_or_else(|| error!(INVALID_KERNEL_ARGS, "{} of `{name}` is not set", param()))?;
        args.push(argument.resolve().map_err(|dead| {
            let cause = format!("{} of `{name}` has been released", param());
            let finding = dead.testify(Finding::new(Kind::ReleasedArgument, &cause));
            let cure = "a kernel does not retain its arguments, so release them after the launch";
            session::report(&finding.at("launch", call::site()).with_cure(cure));
            Error::new(Code::INVALID_KERNEL_ARGS, cause)
        })?);
    }
    // SAFETY: the C caller vouches for its kernel, as it would to any driver.
    let launch = unsafe { Launch::new(variant.owned.id, range, &args) };
    order.submit(kind, Command::Launch(launch))
}
