//! Bugs that the typed API and automatic ordering cannot prevent.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

use cladding::backend::{MemoryFlags, Migration, NdRange};
use cladding::testing::Outcome;
use cladding::{Buffer, Context, Event, Local, Result};

use crate::testing::kernel;

/// Waits in some way for a command that is behind a user event, which the bug sets too late.
fn behind_a_gate(gpu: &Context, bug: bool, wait: impl Fn(&Event) -> Result<()>) -> Outcome {
    let gate = gpu.user_event()?;
    let marker = gpu.queue().after([gate.event()]).marker()?;
    gpu.queue().flush()?;
    if bug {
        wait(&marker)?;
    }
    gate.complete()?;
    Ok(wait(&marker)?)
}

pub(super) fn read_before_the_gate_opens(gpu: &Context, bug: bool) -> Outcome {
    let numbers = gpu.upload(&[1; 4])?;
    behind_a_gate(gpu, bug, |_| gpu.queue().read(&numbers).map(drop))
}

pub(super) fn await_before_the_gate_opens(gpu: &Context, bug: bool) -> Outcome {
    behind_a_gate(gpu, bug, |event| pollster::block_on(event.clone()))
}

pub(super) fn poll_before_the_gate_opens(gpu: &Context, bug: bool) -> Outcome {
    behind_a_gate(gpu, bug, |event| {
        while !event.status()?.has_ended() {
            std::thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    })
}

pub(super) fn callback_reads(gpu: &Context, bug: bool) -> Outcome {
    let (numbers, queue) = (gpu.buffer(4)?, gpu.queue().clone());
    let filled = queue.with_event().fill(&numbers, 1)?;
    let (sender, receiver) = mpsc::channel();
    filled.on_complete(move |_| {
        if bug {
            _ = queue.read(&numbers);
        }
        _ = sender.send(numbers);
    })?;
    assert_eq!(gpu.queue().read(&receiver.recv()?)?, [1; 4]);
    Ok(())
}

pub(super) fn buffer_in_a_cycle(gpu: &Context, bug: bool) -> Outcome {
    struct Layer {
        _weights: Buffer<f32>,
        next: OnceCell<Rc<Layer>>,
    }
    let layer = Rc::new(Layer { _weights: gpu.buffer(4)?, next: OnceCell::new() });
    if bug {
        layer.next.get_or_init(|| Rc::clone(&layer));
    }
    Ok(())
}

pub(super) fn guard_forgotten(gpu: &Context, bug: bool) -> Outcome {
    let mut mapped = gpu.queue().map_mut(&gpu.buffer::<i32>(4)?)?;
    mapped.fill(1);
    if bug {
        std::mem::forget(mapped);
    }
    Ok(())
}

fn count_ten(gpu: &Context, range: NdRange, flags: MemoryFlags) -> Outcome {
    let out = gpu.buffer_with::<i32>(10, flags)?;
    // SAFETY: this runs only on the mock, which checks every access.
    unsafe { gpu.queue().launch(&kernel(gpu, "count")?, range, (&out,)) }?;
    assert_eq!(gpu.queue().read(&out)?, Vec::from_iter(0..10));
    Ok(())
}

pub(super) fn range_rounded_down(gpu: &Context, bug: bool) -> Outcome {
    let group = if bug { 4 } else { 5 };
    count_ten(gpu, NdRange::from(10 / group * group).local(group), MemoryFlags::empty())
}

pub(super) fn range_rounded_up(gpu: &Context, bug: bool) -> Outcome {
    let group = if bug { 4 } else { 5 };
    count_ten(gpu, NdRange::from(10).local(group).rounded_up(), MemoryFlags::empty())
}

pub(super) fn output_is_read_only(gpu: &Context, bug: bool) -> Outcome {
    let flags = if bug { MemoryFlags::READ_ONLY } else { MemoryFlags::WRITE_ONLY };
    count_ten(gpu, 10.into(), flags)
}

pub(super) fn sum_never_cleared(gpu: &Context, bug: bool) -> Outcome {
    let sum = if bug { gpu.buffer::<i32>(4) } else { gpu.zeros(4) }?;
    // SAFETY: one work-item for each element.
    unsafe { gpu.queue().launch(&kernel(gpu, "add")?, 4, (&sum, &gpu.upload(&[2; 4])?)) }?;
    assert_eq!(gpu.queue().read(&sum)?, [2; 4]);
    Ok(())
}

pub(super) fn local_memory_too_small(gpu: &Context, bug: bool) -> Outcome {
    let numbers = gpu.upload(&[1, 2, 3, 4])?;
    let tile = Local::<i32>::new(if bug { 1 } else { 4 });
    let range = NdRange::from(4).local(4);
    // SAFETY: this runs only on the mock, which checks every access.
    unsafe { gpu.queue().launch(&kernel(gpu, "reverse")?, range, (&numbers, tile)) }?;
    assert_eq!(gpu.queue().read(&numbers)?, [4, 3, 2, 1]);
    Ok(())
}

pub(super) fn contents_discarded(gpu: &Context, bug: bool) -> Outcome {
    let numbers = gpu.upload(&[1; 4])?;
    let how = if bug { Migration::DISCARD } else { Migration::empty() };
    gpu.queue().migrate(&numbers, how)?;
    assert_eq!(gpu.queue().read(&numbers)?, [1; 4]);
    Ok(())
}

pub(super) fn flag_never_raised(gpu: &Context, bug: bool) -> Outcome {
    let flag = gpu.upload(&[i32::from(!bug)])?;
    // SAFETY: this runs only on the mock, which stops an endless kernel.
    unsafe { gpu.queue().launch(&kernel(gpu, "spin")?, 1, (&flag,)) }?;
    Ok(gpu.queue().finish()?)
}
