//! The code of the tutorial in `docs/testing.md`.

use cladding::testing::{Check, Outcome, strategies};
use cladding::{Buffer, Context, Event, Queue, QueueFlags, Result};
use proptest::prelude::*;

const SOURCE: &str = "
    kernel void square(global const int *chunk, global int *out, int start) {
        size_t i = get_global_id(0);
        out[start + i] = chunk[i] * chunk[i];
    }";
const CHUNK: usize = 4;

pub(super) struct Slot {
    buffer: Buffer<i32>,
    last_launch: Option<Event>,
}

pub(super) type Refill = fn(&Queue, &Slot, &[i32]) -> Result<Event>;

fn squares(gpu: &Context, numbers: &[i32], refill: Refill) -> Result<Vec<i32>> {
    let square = gpu.build(SOURCE)?.kernel("square")?;
    let uploads = gpu.new_queue(QueueFlags::empty())?.labelled("uploads");
    let compute = gpu.new_queue(QueueFlags::empty())?.labelled("compute");
    let out = gpu.buffer::<i32>(numbers.len())?;
    let mut slots = Vec::new();
    for label in ["front", "back"] {
        let buffer = gpu.buffer(CHUNK)?.labelled(label);
        let last_launch = None;
        slots.push(Slot { buffer, last_launch });
    }
    for (index, chunk) in numbers.chunks(CHUNK).enumerate() {
        let slot = &mut slots[index % 2];
        let uploaded = refill(&uploads, slot, chunk)?;
        uploads.flush()?;
        let queue = compute.after([&uploaded]).with_event();
        let args = (&slot.buffer, &out, (index * CHUNK) as i32);
        // SAFETY: the chunk lies within both buffers.
        slot.last_launch = Some(unsafe { queue.launch(&square, chunk.len(), args) }?);
        compute.flush()?;
    }
    compute.read(&out)
}

pub(super) fn refill(uploads: &Queue, slot: &Slot, chunk: &[i32]) -> Result<Event> {
    let to = slot.buffer.range(..chunk.len());
    Ok(uploads.write_async(to, chunk.to_vec())?.event().clone())
}

pub(super) fn mended_refill(uploads: &Queue, slot: &Slot, chunk: &[i32]) -> Result<Event> {
    refill(&uploads.after(&slot.last_launch), slot, chunk)
}

fn squares_are_right(gpu: &Context, numbers: &[i32], refill: Refill) -> Outcome {
    let expected: Vec<_> = numbers.iter().map(|n| n * n).collect();
    assert_eq!(squares(gpu, numbers, refill)?, expected);
    Ok(())
}

pub(super) fn one_example(refill: Refill) {
    let check = Check::new().manual_ordering();
    check.run(|gpu| squares_are_right(gpu, &[1, 2, 3, 4, 5, 6], refill));
}

pub(super) fn any_numbers(refill: Refill, config: ProptestConfig) {
    let inputs = (strategies::cases(), prop::collection::vec(0..100, 1..50));
    proptest!(config, |((case, numbers) in inputs)| {
        let check = Check::new().manual_ordering().case(case);
        check.try_run(|gpu| squares_are_right(gpu, &numbers, refill))?;
    });
}

pub(super) fn every_fault(refill: Refill) -> String {
    let check = Check::new().manual_ordering().sweep();
    let summary = check.run(|gpu| squares_are_right(gpu, &[7; 9], refill));
    format!("{summary:?}")
}
