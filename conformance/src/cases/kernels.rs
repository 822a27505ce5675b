//! Kernels: what they say about themselves, and the ranges that they run over.

use std::hash::{BuildHasher, RandomState};

use cladding_core::backend::{AddressSpace, Extent, Param};
use cladding_core::{Local, NdRange};

use super::prelude::*;
use super::rects::indices;

cases! {
    given(&[Need::Builds]) => a_kernel_without_arguments_runs;
    given(&[Need::Compiler]) =>
        a_kernel_knows_its_name_and_program,
        a_kernel_knows_its_signature,
        a_kernel_knows_its_limits,
        a_required_group_size_is_known_and_used,
        launches_run_in_order,
        a_scalar_launch_runs_once,
        every_work_item_runs_once,
        ids_follow_a_range_of_one_dimension,
        ids_follow_a_range_of_two_dimensions,
        ids_follow_a_range_of_three_dimensions,
        a_group_shares_local_memory,
        threads_share_a_kernel,
        threads_create_kernels_at_once,
        hundreds_of_launches_need_no_flush;
    given(&[Need::Compiler, Need::Version(2, 1)]) => an_empty_range_runs_nothing;
}

fn a_kernel_knows_its_name_and_program(lab: &Lab) -> Outcome {
    let kernel = lab.kernel("affine")?;
    same((kernel.name(), kernel.program()), ("affine", Some(lab.kernels()?)))?;
    same(&kernel.clone(), &kernel)?;
    require!(kernel != lab.kernel("add")?, "two kernels are equal");
    let hasher = RandomState::new();
    same(hasher.hash_one(kernel.clone()), hasher.hash_one(&kernel))
}

fn a_kernel_knows_its_signature(lab: &Lab) -> Outcome {
    let signatures = [
        ("add", "add(global uint* sum, global const uint* left, constant uint* right)"),
        ("reverse_groups", "reverse_groups(global uint* data, local uint* scratch)"),
        ("translate", "translate(global float3* points, float3 by)"),
    ];
    for (name, signature) in signatures {
        same(lab.kernel(name)?.to_string(), signature)?;
    }
    let advance = lab.kernel("advance")?;
    let space = |param: &Option<Param>| param.as_ref().map(|param| param.space);
    same_items(
        &advance.params().iter().map(space).collect::<Vec<_>>(),
        [Some(AddressSpace::GLOBAL), Some(AddressSpace::PRIVATE)],
    )
}

fn a_kernel_knows_its_limits(lab: &Lab) -> Outcome {
    let limits = lab.kernel("affine")?.limits(lab.device())?;
    let most = lab.device().info().max_work_group_size;
    require!(
        (1..=most).contains(&limits.max_group_size),
        "{limits:?}, on a device that allows {most}"
    );
    require!(limits.preferred_group_multiple > 0, "{limits:?}");
    same(limits.required_group_size, None)?;
    let local_bytes = lab.kernel("solitary")?.limits(lab.device())?.local_bytes;
    require!(local_bytes >= 256, "a local array of 256 bytes counts as {local_bytes}");
    Ok(())
}

fn a_required_group_size_is_known_and_used(lab: &Lab) -> Outcome {
    let (kernel, sizes) = (lab.kernel("solitary")?, lab.buffer::<u32>(4)?);
    same(kernel.limits(lab.device())?.required_group_size, Some([1, 1, 1]))?;
    let pairs = NdRange::from(4).local(2);
    refused(lab.queue().run(&kernel, pairs, (&sizes,)), Code::INVALID_WORK_GROUP_SIZE)?;
    lab.queue().run(&kernel, 4, (&sizes,))?;
    same(lab.queue().read(&sizes)?, [1; 4])
}

fn launches_run_in_order(lab: &Lab) -> Outcome {
    let (affine, data) = (lab.kernel("affine")?, lab.upload(&[0_u32, 1, 2, 3])?);
    for digit in [7_u32, 8, 9] {
        lab.queue().run(&affine, 4, (&data, 10_u32, digit))?;
    }
    same(lab.queue().read(&data)?, [789, 1789, 2789, 3789])
}

/// How many work-items run in `launches` launches over a range.
fn count(lab: &Lab, range: NdRange, launches: usize) -> Outcome<u32> {
    let (kernel, counter) = (lab.kernel("count")?, lab.zeros::<u32>(1)?);
    (0..launches).try_for_each(|_| lab.queue().run(&kernel, range, (&counter,)))?;
    Ok(lab.queue().read(&counter)?[0])
}

fn a_scalar_launch_runs_once(lab: &Lab) -> Outcome {
    same(count(lab, ().into(), 1)?, 1)
}

fn every_work_item_runs_once(lab: &Lab) -> Outcome {
    same(count(lab, 10_007.into(), 1)?, 10_007)
}

fn hundreds_of_launches_need_no_flush(lab: &Lab) -> Outcome {
    same(count(lab, ().into(), 300)?, 300)
}

fn an_empty_range_runs_nothing(lab: &Lab) -> Outcome {
    same(count(lab, [4, 0].into(), 1)?, 0)
}

/// The specification lets a kernel allow no more than one work-item in a group.
fn group_or_skip(lab: &Lab, name: &str, items: usize) -> Outcome<cladding_core::Kernel> {
    let kernel = lab.kernel(name)?;
    if kernel.limits(lab.device())?.max_group_size < items {
        return Err(Stop::Skipped(format!("it needs groups of {items} work-items")));
    }
    Ok(kernel)
}

fn ids_follow(
    lab: &Lab,
    dimensions: usize,
    global: [usize; 3],
    local: [usize; 3],
    offset: [usize; 3],
) -> Outcome {
    let locate = group_or_skip(lab, "locate", local.iter().product())?;
    let extent = |values: [usize; 3]| Extent::new(&values[..dimensions]).unwrap_or(().into());
    let range = NdRange::from(extent(global)).local(extent(local)).offset(extent(offset));
    let out = lab.buffer::<[u32; 4]>(global.iter().product())?;
    lab.queue().run(&locate, range, (&out,))?;
    let ids = |index: usize| {
        let at = [index % global[0], index / global[0] % global[1], index / global[0] / global[1]];
        let pack = |id: &dyn Fn(usize) -> usize| (id(0) | id(1) << 8 | id(2) << 16) as u32;
        [
            pack(&|axis| at[axis] + offset[axis]),
            pack(&|axis| at[axis] % local[axis]),
            pack(&|axis| at[axis] / local[axis]),
            dimensions as u32,
        ]
    };
    same_items(&lab.queue().read(&out)?, indices(global, [0; 3], global).into_iter().map(ids))
}

fn ids_follow_a_range_of_one_dimension(lab: &Lab) -> Outcome {
    ids_follow(lab, 1, [12, 1, 1], [2, 1, 1], [5, 0, 0])
}

fn ids_follow_a_range_of_two_dimensions(lab: &Lab) -> Outcome {
    ids_follow(lab, 2, [6, 5, 1], [2, 1, 1], [1, 9, 0])
}

fn ids_follow_a_range_of_three_dimensions(lab: &Lab) -> Outcome {
    ids_follow(lab, 3, [4, 6, 4], [2, 3, 2], [3, 0, 7])
}

fn a_group_shares_local_memory(lab: &Lab) -> Outcome {
    let (kernel, data) =
        (group_or_skip(lab, "reverse_groups", 4)?, lab.upload(&[1_u32, 2, 3, 4, 5, 6, 7, 8])?);
    lab.queue().run(&kernel, NdRange::from(8).local(4), (&data, Local::<u32>::new(4)))?;
    same(lab.queue().read(&data)?, [4, 3, 2, 1, 8, 7, 6, 5])
}

fn a_kernel_without_arguments_runs(lab: &Lab) -> Outcome {
    let kernel = lab.build("kernel void nothing(void) {}")?.only_kernel()?;
    same(kernel.to_string(), "nothing()")?;
    Ok(lab.queue().with_event().run(&kernel, (), ())?.wait()?)
}

fn threads_share_a_kernel(lab: &Lab) -> Outcome {
    let (context, affine) = (&**lab, lab.kernel("affine")?);
    on_threads(|number| {
        let (queue, data) = (context.new_queue(Default::default())?, context.upload(&[0_u32; 4])?);
        (0..25).try_for_each(|_| queue.run(&affine, 4, (&data, 1_u32, number)))?;
        same(queue.read(&data)?, [25 * number; 4])
    })
}

fn threads_create_kernels_at_once(lab: &Lab) -> Outcome {
    let program = lab.kernels()?;
    on_threads(|_| {
        let kernels = program.kernels()?;
        same(kernels.iter().map(|kernel| kernel.name()).collect::<Vec<_>>(), program.kernel_names())
    })
}
