//! Checks on a launch's arguments and range.

use super::command::Verdict;
use super::memory::check_alignment;
use super::state::State;
use crate::backend::{
    Arg, ImageAccess, KernelInfo, KernelLimits, Launch, MemoryInfo, NdRange, Param, ParamKind,
};
use crate::info::{DeviceInfo, Version};
use crate::{Code, Error, Result, ensure, error};

#[inline]
pub(super) fn check(
    state: &State,
    device: &DeviceInfo,
    device_index: usize,
    launch: &Launch<'_>,
) -> Result<Verdict> {
    let kernel = state.catalog.kernel(launch.kernel())?;
    let Some(Some(limits)) = kernel.limits.get(device_index) else {
        let name = device.name.trim();
        return Err(error!(INVALID_PROGRAM_EXECUTABLE, "its program was not built for {name}"));
    };
    let (given, needed) = (launch.args().len(), kernel.params.len());
    ensure!(given == needed, INVALID_KERNEL_ARGS, "it takes {needed} arguments, and got {given}");

    let mut local_bytes = limits.local_bytes;
    for (index, arg) in launch.args().iter().enumerate() {
        check_argument(kernel, index, arg)?;
        let checked = match *arg {
            Arg::Memory(id) => state.catalog.memory(id).and_then(|record| {
                check_alignment(device, record.offset)?;
                kernel.params[index]
                    .iter()
                    .try_for_each(|param| check_memory_argument(param, &record.info))
            }),
            Arg::Sampler(id) => state.check(id.into()),
            Arg::Local(bytes) => {
                local_bytes = local_bytes.saturating_add(bytes as u64);
                Ok(())
            }
            Arg::Bytes(_) | Arg::Null => Ok(()),
        };
        checked.map_err(|error| at_argument(kernel, index, error.code(), error.cause()))?;
    }
    ensure!(
        local_bytes <= device.local_mem_bytes,
        OUT_OF_RESOURCES,
        "it needs {local_bytes} bytes of local memory, and the device has {}",
        device.local_mem_bytes
    );

    let range = launch.range();
    check_global(device, range)?;
    if range.local_size().is_some() || limits.required_group_size.is_some() {
        let uneven = || state.non_uniform.contains_key(&launch.kernel());
        check_local(device, limits, range, || uneven() && device.has_non_uniform_groups())?;
    }
    Ok(if range.is_empty() { Verdict::Nothing } else { Verdict::Run })
}

/// Checks that an argument is of the sort that its parameter takes, as `clSetKernelArg` does.
#[inline]
pub fn check_argument(kernel: &KernelInfo, index: usize, arg: &Arg<'_>) -> Result<()> {
    let count = kernel.params.len();
    ensure!(
        index < count,
        INVALID_ARG_INDEX,
        "it takes {count} arguments, and has no argument {index}"
    );
    if matches!(arg, Arg::Local(0) | Arg::Bytes([])) {
        return Err(at_argument(kernel, index, Code::INVALID_ARG_SIZE, "its size is zero"));
    }
    let Some(param) = &kernel.params[index] else {
        return Ok(());
    };
    if let (Some(needed), Arg::Bytes(given)) = (param.value_bytes, arg)
        && given.len() != needed
    {
        let cause = format!("it takes {needed} bytes, and got {}", given.len());
        return Err(at_argument(kernel, index, Code::INVALID_ARG_SIZE, &cause));
    }
    let (code, needed) = match (param.kind(), arg) {
        (ParamKind::Value, Arg::Bytes(_))
        | (ParamKind::Buffer, Arg::Memory(_) | Arg::Null)
        | (ParamKind::Local, Arg::Local(_))
        | (ParamKind::Image(_), Arg::Memory(_))
        | (ParamKind::Sampler, Arg::Sampler(_)) => return Ok(()),
        (ParamKind::Value, Arg::Sampler(_)) if !crate::api::is_built_in(param) => return Ok(()),
        (ParamKind::Value, _) => (Code::INVALID_ARG_VALUE, "a value"),
        (ParamKind::Buffer, _) => (Code::INVALID_MEM_OBJECT, "a buffer"),
        (ParamKind::Local, _) => (Code::INVALID_ARG_VALUE, "a size of local memory"),
        (ParamKind::Image(_), _) => (Code::INVALID_MEM_OBJECT, "an image"),
        (ParamKind::Sampler, _) => (Code::INVALID_SAMPLER, "a sampler"),
    };
    let given = match arg {
        Arg::Bytes(_) => "a value",
        Arg::Memory(_) => "a memory object",
        Arg::Null => "a null pointer",
        Arg::Local(_) => "a size of local memory",
        Arg::Sampler(_) => "a sampler",
    };
    Err(at_argument(kernel, index, code, &format!("it takes {needed}, and got {given}")))
}

#[cold]
fn at_argument(kernel: &KernelInfo, index: usize, code: Code, cause: &str) -> Error {
    Error::new(code, format!("{}: {cause}", kernel.describe(index)))
}

/// Checks that a memory object suits the parameter that it is passed to, as `clSetKernelArg` does.
#[inline]
pub fn check_memory_argument(param: &Param, memory: &MemoryInfo) -> Result<()> {
    let Some(image) = memory.image() else {
        let takes_image = param.access != ImageAccess::NONE;
        ensure!(!takes_image, INVALID_MEM_OBJECT, "it takes an image, and got a buffer");
        return Ok(());
    };
    let ParamKind::Image(kind) = param.kind() else {
        return Err(error!(INVALID_MEM_OBJECT, "it takes a buffer, and got an image"));
    };
    let given = image.kind;
    ensure!(kind.is_none_or(|kind| kind == given), INVALID_ARG_VALUE, "it got a {given}");
    let allowed = (param.access == ImageAccess::WRITE_ONLY || memory.flags.kernel_reads())
        && (param.access == ImageAccess::READ_ONLY || memory.flags.kernel_writes());
    ensure!(allowed, INVALID_ARG_VALUE, "the image's {:?} forbid that access", memory.flags);
    Ok(())
}

#[inline]
fn check_global(device: &DeviceInfo, range: &NdRange) -> Result<()> {
    let global = range.global_size();
    for other in [range.local_size(), range.global_offset()].into_iter().flatten() {
        ensure!(
            other.len() == global.len(),
            INVALID_WORK_DIMENSION,
            "{other:?} does not have the dimensions of the global size {global:?}"
        );
    }
    let max = if device.address_bits == 32 { u32::MAX as usize } else { usize::MAX };
    let items = global.iter().try_fold(1_usize, |items, &size| items.checked_mul(size));
    ensure!(
        items.is_some() && global.iter().all(|&size| size <= max),
        INVALID_GLOBAL_WORK_SIZE,
        "the global size {global:?} overflows"
    );
    ensure!(
        items != Some(0) || device.opencl_version() >= Version::new(2, 1),
        INVALID_GLOBAL_WORK_SIZE,
        "the global size {global:?} is empty, which needs OpenCL 2.1"
    );
    if let Some(offset) = range.global_offset() {
        ensure!(
            offset.iter().zip(global).all(|(&offset, &size)| offset <= max - size),
            INVALID_GLOBAL_OFFSET,
            "the end of {global:?} work-items at {offset:?} overflows"
        );
    }
    Ok(())
}

fn check_local(
    device: &DeviceInfo,
    limits: &KernelLimits,
    range: &NdRange,
    allows_uneven: impl FnOnce() -> bool,
) -> Result<()> {
    let global = range.global_size();
    let required = limits.required_group_size.unwrap_or([1; 3]);
    let local = range.local_size().unwrap_or(&required[..global.len()]);
    ensure!(
        range.local_size().is_some() || device.opencl_version() >= Version::new(2, 0),
        INVALID_WORK_GROUP_SIZE,
        "it requires groups of {required:?}, and no local size is given"
    );
    ensure!(!local.contains(&0), INVALID_WORK_GROUP_SIZE, "the local size {local:?} is empty");
    ensure!(
        limits.required_group_size.is_none()
            || (0..3).all(|axis| *local.get(axis).unwrap_or(&1) == required[axis]),
        INVALID_WORK_GROUP_SIZE,
        "it requires groups of {required:?}, not {local:?}"
    );
    let max_items = limits.max_group_size.min(device.max_work_group_size);
    if local.iter().copied().fold(1, usize::saturating_mul) > max_items {
        return Err(error!(
            INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} exceeds its limit of {max_items} work-items"
        )
        .with_cure("ask the kernel for its limit on each device, or give no local size"));
    }
    let max_sizes = &device.max_work_item_sizes;
    ensure!(
        local.iter().zip(max_sizes).all(|(size, max)| size <= max),
        INVALID_WORK_ITEM_SIZE,
        "the local size {local:?} exceeds the device's {max_sizes:?}"
    );
    if global.iter().zip(local).all(|(size, &group)| size.is_multiple_of(group)) || allows_uneven()
    {
        return Ok(());
    }
    Err(error!(INVALID_WORK_GROUP_SIZE, "the local size {local:?} does not divide {global:?}")
        .with_cure("round the global size up, and let the kernel skip the extra work-items"))
}
