//! Bugs of programs that order and flush their own commands.

use std::sync::mpsc;

use cladding::backend::ImageFormat;
use cladding::testing::Outcome;
use cladding::{Context, Event, Queue, QueueFlags, Result};

use crate::testing::kernel;

fn another_queue(gpu: &Context) -> Result<Queue> {
    gpu.new_queue(QueueFlags::empty())
}

/// The wait list that the bug leaves empty.
fn unless(bug: bool, event: &Event) -> Option<&Event> {
    (!bug).then_some(event)
}

pub(super) fn read_on_another_queue(gpu: &Context, bug: bool) -> Outcome {
    let (numbers, other) = (gpu.upload(&[0; 8])?, another_queue(gpu)?);
    let filled = other.with_event().fill(&numbers, 7)?;
    other.flush()?;
    assert_eq!(gpu.queue().after(unless(bug, &filled)).read(&numbers)?, [7; 8]);
    Ok(())
}

pub(super) fn input_overwritten_too_soon(gpu: &Context, bug: bool) -> Outcome {
    let (sum, input) = (gpu.upload(&[0; 8])?, gpu.upload(&[1; 8])?);
    let (compute, upload) = (gpu.queue().with_event(), another_queue(gpu)?);
    // SAFETY: one work-item for each element.
    let added = unsafe { compute.launch(&kernel(gpu, "add")?, 8, (&sum, &input)) }?;
    compute.flush()?;
    upload.after(unless(bug, &added)).write(&input, &[2; 8])?;
    assert_eq!(compute.read(&sum)?, [1; 8]);
    Ok(())
}

pub(super) fn no_barrier_out_of_order(gpu: &Context, bug: bool) -> Outcome {
    let queue = gpu.new_queue(QueueFlags::OUT_OF_ORDER)?;
    let (from, to) = (gpu.upload(&[0; 8])?, gpu.buffer(8)?);
    queue.fill(&from, 3)?;
    if !bug {
        queue.barrier()?;
    }
    queue.copy(&from, &to)?;
    queue.finish()?;
    assert_eq!(queue.read(&to)?, [3; 8]);
    Ok(())
}

pub(super) fn sub_buffers_overlap(gpu: &Context, bug: bool) -> Outcome {
    let whole = gpu.buffer::<i32>(64)?;
    let (low, high) = (whole.slice(..32 + usize::from(bug))?, whole.slice(32..)?);
    let other = another_queue(gpu)?;
    gpu.queue().fill(&low, 1)?;
    other.fill(&high, 2)?;
    other.finish()?;
    assert_eq!(gpu.queue().read(&whole)?, [[1; 32], [2; 32]].concat());
    Ok(())
}

pub(super) fn columns_overlap(gpu: &Context, bug: bool) -> Outcome {
    let (grid, other) = (gpu.buffer::<u8>(8 * 4)?, another_queue(gpu)?);
    let columns = |first, count| grid.rect([8, 4], [first, 0], [count, 4]);
    let width = 4 + usize::from(bug);
    let left = other.write_async(columns(0, width), vec![1; width * 4])?;
    gpu.queue().write(columns(4, 4), &[2; 16])?;
    left.wait()?;
    assert_eq!(gpu.queue().read(&grid)?, [1, 1, 1, 1, 2, 2, 2, 2].repeat(4));
    Ok(())
}

pub(super) fn kernels_write_one_stripe(gpu: &Context, bug: bool) -> Outcome {
    let (stripe, other) = (kernel(gpu, "stripe")?, another_queue(gpu)?);
    let out = gpu.upload(&[9; 16])?;
    // SAFETY: every other element of the sixteen is written.
    unsafe {
        gpu.queue().launch(&stripe, 8, (&out, 0))?;
        other.launch(&stripe, 8, (&out, i32::from(!bug)))?;
    }
    other.finish()?;
    assert_eq!(gpu.queue().read(&out)?, [0, 1].repeat(8));
    Ok(())
}

pub(super) fn marker_too_early(gpu: &Context, bug: bool) -> Outcome {
    let (numbers, other) = (gpu.upload(&[0; 8])?, another_queue(gpu)?);
    let early = other.marker()?;
    other.fill(&numbers, 5)?;
    let late = other.marker()?;
    other.flush()?;
    let marker = if bug { early } else { late };
    assert_eq!(gpu.queue().after([&marker]).read(&numbers)?, [5; 8]);
    Ok(())
}

pub(super) fn flush_taken_for_finish(gpu: &Context, bug: bool) -> Outcome {
    let (numbers, other) = (gpu.buffer::<i32>(8)?, another_queue(gpu)?);
    other.fill(&numbers, 1)?;
    if bug { other.flush() } else { other.finish() }?;
    // Both orders give the same data, so only happens-before can tell.
    gpu.queue().fill(&numbers, 1)?;
    Ok(())
}

pub(super) fn image_read_while_painted(gpu: &Context, bug: bool) -> Outcome {
    let image = gpu.upload_image([4, 4], ImageFormat::RGBA8, &[0_u32; 16])?;
    let other = another_queue(gpu)?;
    let painted = other.write_async(image.region([1, 1], [2, 2]), vec![9_u8; 16])?;
    other.flush()?;
    let queue = gpu.queue().after(unless(bug, painted.event()));
    assert_eq!(queue.read(image.region([2, 2], [1, 1]))?, [9; 4]);
    Ok(())
}

pub(super) fn producer_never_flushed(gpu: &Context, bug: bool) -> Outcome {
    let (numbers, other) = (gpu.buffer(8)?, another_queue(gpu)?);
    let filled = other.with_event().fill(&numbers, 7)?;
    if !bug {
        other.flush()?;
    }
    assert_eq!(gpu.queue().after([&filled]).read(&numbers)?, [7; 8]);
    Ok(())
}

pub(super) fn polling_without_flush(gpu: &Context, bug: bool) -> Outcome {
    let filled = gpu.queue().with_event().fill(&gpu.buffer(8)?, 7)?;
    if !bug {
        gpu.queue().flush()?;
    }
    while !filled.status()?.has_ended() {
        std::thread::yield_now();
    }
    Ok(())
}

pub(super) fn callback_without_flush(gpu: &Context, bug: bool) -> Outcome {
    let filled = gpu.queue().with_event().fill(&gpu.buffer(8)?, 7)?;
    let (sender, receiver) = mpsc::channel();
    filled.on_complete(move |outcome| _ = sender.send(outcome))?;
    if !bug {
        gpu.queue().flush()?;
    }
    Ok(receiver.recv()??)
}
