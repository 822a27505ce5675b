//! Bugs on the paths that only a failing call takes.

use std::mem::ManuallyDrop;

use cladding::Context;
use cladding::testing::Outcome;

use crate::testing::kernel;

pub(super) fn allocation_unwrapped(gpu: &Context, bug: bool) -> Outcome {
    let numbers = gpu.upload(&[1; 4]);
    let numbers = if bug { numbers.unwrap() } else { numbers? };
    assert_eq!(gpu.queue().read(&numbers)?, [1; 4]);
    Ok(())
}

pub(super) fn launch_error_dropped(gpu: &Context, bug: bool) -> Outcome {
    let out = gpu.upload(&[0; 4])?;
    // SAFETY: one work-item for each element.
    let launched = unsafe { gpu.queue().launch(&kernel(gpu, "count")?, 4, (&out,)) };
    if !bug {
        launched?;
    }
    assert_eq!(gpu.queue().read(&out)?, [0, 1, 2, 3]);
    Ok(())
}

pub(super) fn failed_event_ignored(gpu: &Context, bug: bool) -> Outcome {
    let numbers = gpu.upload(&[0; 4])?;
    let waited = gpu.queue().with_event().fill(&numbers, 1)?.wait();
    if !bug {
        waited?;
    }
    assert_eq!(gpu.queue().read(&numbers)?, [1; 4]);
    Ok(())
}

pub(super) fn error_path_leaks(gpu: &Context, bug: bool) -> Outcome {
    let scratch = ManuallyDrop::new(gpu.buffer::<i32>(4)?);
    let filled = gpu.queue().fill(&*scratch, 0);
    if bug {
        filled.clone()?;
    }
    drop(ManuallyDrop::into_inner(scratch));
    Ok(filled?)
}
