//! A warm launch allocates nothing on our side. Drivers have allocators of their own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::slice;

use cladding::info::{DeviceInfo, DeviceType};
use cladding::{Context, Rules};
use libtest_mimic::Trial;

use super::{bump, bump_kernel};
use crate::support::{Outcome, REAL, Subject, cases};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does all the work. The other methods go through these two.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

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
        let before = ALLOCATIONS.get();
        for amount in 0..launches {
            bump(queue, &kernel, &buffers[amount as usize % 2], amount)?;
        }
        Ok(ALLOCATIONS.get() - before)
    };
    allocations_in(2)?;
    assert_eq!(allocations_in(100)?, 0);

    let before = ALLOCATIONS.get();
    assert_eq!(black_box(queue.read(&buffers[0])?), [49 * 50; 64]);
    assert!(ALLOCATIONS.get() > before, "the allocator counts nothing");
    Ok(())
}
