//! Devices: their facts and timers, sub-devices, and contexts over several.

use std::slice;

use cladding_core::info::{PartitionProperty, Version};
use cladding_core::{Context, Device, Migration, Partition, Queue, QueueFlags};

use super::prelude::*;
use super::programs::{ANSWER, answer};

cases! {
    ALWAYS =>
        the_facts_are_plausible,
        the_default_device_queue_exists_where_it_is_claimed;
    given(&[Need::Timers]) => both_timers_advance;
    given(&[Need::Partition(PartitionProperty::EQUALLY)]).risking(Hazard::Process) =>
        a_device_splits_equally;
    given(&[Need::Partition(PartitionProperty::BY_COUNTS)]).risking(Hazard::Process) =>
        a_device_splits_by_counts;
    given(&[Need::Partition(PartitionProperty::BY_AFFINITY_DOMAIN)]).risking(Hazard::Process) =>
        a_device_splits_by_affinity;
    given(&[Need::TwoDevices]).risking(Hazard::Process) =>
        a_buffer_passes_between_devices,
        a_buffer_migrates_between_devices;
    given(&[Need::TwoDevices, Need::Builds]).risking(Hazard::Process) =>
        a_program_runs_on_both_devices,
        a_program_is_built_for_the_second_device_only,
        a_failed_build_has_a_log_per_device;
}

fn the_facts_are_plausible(lab: &Lab) -> Outcome {
    let info = &lab.device_infos()[0];
    require!(!info.name.trim().is_empty(), "the device has no name");
    require!(info.opencl_version() >= Version::new(1, 0), "{:?} is no version", info.version);
    require!(info.max_compute_units > 0, "it has no compute unit");
    same(info.max_work_item_sizes.len(), info.max_work_item_dimensions as usize)?;
    let (largest, all) = (info.max_mem_alloc_bytes, info.global_mem_bytes);
    require!((1..=all).contains(&largest), "it allocates up to {largest} of {all} bytes");
    let align = info.mem_base_addr_align_bits;
    require!(align.is_power_of_two() && align >= 512, "it aligns to {align} bits");
    Ok(())
}

fn the_default_device_queue_exists_where_it_is_claimed(lab: &Lab) -> Outcome {
    let is_claimed =
        lab.device().info().queue_on_device_properties.is_some_and(|flags| !flags.is_empty());
    same(lab.open()?.default_device_queue(lab.device())?.is_some(), is_claimed)
}

fn both_timers_advance(lab: &Lab) -> Outcome {
    let before = lab.device().timers()?;
    std::thread::sleep(A_MOMENT);
    let after = lab.device().timers()?;
    let advance = after.device_ns > before.device_ns && after.host_ns > before.host_ns;
    require!(advance, "{after:?} does not follow {before:?}");
    Ok(())
}

/// Splits the device, tries out the last part, and gives the compute units of each.
fn split(lab: &Lab, how: Partition) -> Outcome<Vec<u32>> {
    let parts = lab.device().partition(how.clone())?;
    let last = parts.last().ok_or_else(|| Stop::failed("there is no part"))?;
    same((last.parent(), last.partitioned_by()), (Some(lab.device()), Some(&how)))?;
    let context = lab.open_on(slice::from_ref(last))?;
    same(context.queue().read(&context.zeros::<u32>(2)?)?, [0, 0])?;
    Ok(parts.iter().map(|part| part.info().max_compute_units).collect())
}

fn a_device_splits_equally(lab: &Lab) -> Outcome {
    let units = lab.device().info().max_compute_units;
    same(
        split(lab, Partition::Equally(units / 2))?,
        vec![units / 2; (units / (units / 2)) as usize],
    )
}

fn a_device_splits_by_counts(lab: &Lab) -> Outcome {
    let counts = vec![1, lab.device().info().max_compute_units - 1];
    same(split(lab, Partition::ByCounts(counts.clone()))?, counts)
}

fn a_device_splits_by_affinity(lab: &Lab) -> Outcome {
    let info = lab.device().info();
    let domain = info.partition_affinity_domain.and_then(|domains| domains.iter().next());
    let how = Partition::ByAffinity(domain.ok_or_else(|| Stop::failed("it lists no domain"))?);
    if lab
        .device()
        .partition(how.clone())
        .is_err_and(|error| error.code() == Code::DEVICE_PARTITION_FAILED)
    {
        return Err(Stop::Skipped("it needs more than one cache or memory node".into()));
    }
    let units: u32 = split(lab, how)?.iter().sum();
    require!(units <= info.max_compute_units, "the parts have {units} compute units");
    Ok(())
}

/// A context over two devices, with a queue on each.
fn pair(lab: &Lab) -> Outcome<(Context, Queue, Queue)> {
    let context = lab.open_pair()?;
    same(context.devices().len(), 2)?;
    let second = context.new_queue_on(&context.devices()[1], QueueFlags::empty())?;
    Ok((context.clone(), context.queue().clone(), second))
}

fn a_buffer_passes_between_devices(lab: &Lab) -> Outcome {
    let (context, first, second) = pair(lab)?;
    let buffer = context.buffer::<u32>(3)?;
    let filled = first.with_event().fill(&buffer, 1)?;
    first.flush()?;
    second.after([&filled]).write(buffer.range(1..2), &[2])?;
    second.finish()?;
    same(first.read(&buffer)?, [1, 2, 1])
}

fn a_buffer_migrates_between_devices(lab: &Lab) -> Outcome {
    let (context, first, second) = pair(lab)?;
    let buffer = context.buffer(100)?;
    first.write(&buffer, &numbers(100))?;
    first.finish()?;
    second.migrate(&buffer, Migration::empty())?;
    same_items(&second.read(&buffer)?, numbers(100))
}

fn a_program_runs_on_both_devices(lab: &Lab) -> Outcome {
    let (context, _, second) = pair(lab)?;
    let program = context.program(ANSWER).define("ANSWER", 42).build()?;
    same(program.logs().len(), 2)?;
    same(answer(&context, &program)?, 42)?;
    let out = context.buffer::<i32>(1)?;
    second.run(&program.only_kernel()?, (), (&out, 1))?;
    same(second.read(&out)?, [43])
}

fn a_program_is_built_for_the_second_device_only(lab: &Lab) -> Outcome {
    let (context, first, second) = pair(lab)?;
    let only: [&Device; 1] = [second.device()];
    let built = context.program(ANSWER).define("ANSWER", 42).devices(only).build()?;
    refused(built.binary(first.device()), Code::INVALID_DEVICE)?;
    let binary = built.binary(second.device())?;
    // SAFETY: the driver has just given this binary for this device.
    let loaded = unsafe { context.program_from_binaries([binary]) }.devices(only).build()?;
    for program in [built, loaded] {
        same(program.devices().collect::<Vec<_>>(), only)?;
        let (kernel, out) = (program.only_kernel()?, context.buffer::<i32>(1)?);
        refused(first.run(&kernel, (), (&out, 0)), Code::INVALID_PROGRAM_EXECUTABLE)?;
        second.run(&kernel, (), (&out, 0))?;
        same(second.read(&out)?, [42])?;
    }
    Ok(())
}

fn a_failed_build_has_a_log_per_device(lab: &Lab) -> Outcome {
    let error = refused(lab.open_pair()?.build("misspelt"), Code::BUILD_PROGRAM_FAILURE)?;
    same(error.logs().len(), 2)?;
    require!(error.logs()[0].text.contains("misspelt"), "the error is: {error}");
    Ok(())
}
