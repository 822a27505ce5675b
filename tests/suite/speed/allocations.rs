//! A warm launch allocates nothing on our side. Drivers have allocators of their own.

use std::hint::black_box;
use std::slice;

use cladding::info::{DeviceInfo, DeviceType};
use cladding::{Context, Rules};
use libtest_mimic::Trial;

use super::{bump, bump_kernel};
use crate::allocator::allocations;
use crate::support::{Outcome, REAL, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    cases![REAL => a_warm_launch_allocates_nothing, nor_does_it_under_the_layers_of_an_nvidia_gpu]
}

fn a_warm_launch_allocates_nothing(subject: &Subject) -> Outcome {
    launches_without_allocating(&subject.context()?)
}

fn nor_does_it_under_the_layers_of_an_nvidia_gpu(subject: &Subject) -> Outcome {
    let mut gpu = DeviceInfo::default();
    gpu.platform.name = "NVIDIA CUDA".into();
    (gpu.kind, gpu.host_unified_memory) = (DeviceType::GPU, Some(false));
    let stack = Rules::builtin().stack([&gpu]);
    for name in ["staged-transfers", "buffer-pool", "program-cache", "doze"] {
        assert!(stack.get(name).is_some(), "{name} is not in {stack}");
    }
    launches_without_allocating(&Context::new(slice::from_ref(&subject.device), stack)?)
}

fn launches_without_allocating(context: &Context) -> Outcome {
    let (queue, kernel) = (context.queue(), bump_kernel(context)?);
    let buffers = [context.zeros::<u32>(64)?, context.zeros(64)?];
    let allocations_in = |launches: u32| -> cladding::Result<usize> {
        let before = allocations();
        for amount in 0..launches {
            bump(queue, &kernel, &buffers[amount as usize % 2], amount)?;
        }
        Ok(allocations() - before)
    };
    allocations_in(2)?;
    assert_eq!(allocations_in(100)?, 0);

    let before = allocations();
    assert_eq!(black_box(queue.read(&buffers[0])?), [49 * 50; 64]);
    assert!(allocations() > before, "the allocator counts nothing");
    Ok(())
}
