//! Under the ordering layer, a map waits for what conflicts with it and for nothing else.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use cladding::backend::{Backend, Command, EventId, Layer, Migration, Submission};
use cladding::{Policy, Result};
use libtest_mimic::Trial;

use super::mock;
use super::ordering::in_order;
use crate::support::plain;

pub(super) fn trials() -> Vec<Trial> {
    plain![
        a_map_does_not_wait_for_an_unrelated_gate,
        nor_for_a_read_that_the_first_gate_overtakes,
        a_map_does_not_fail_with_a_dropped_queues_other_work,
        a_map_waits_for_a_migration_on_another_queue,
    ]
}

fn a_map_does_not_wait_for_an_unrelated_gate() -> Result<()> {
    (0..10).try_for_each(|seed| {
        mock(seed).run(
            |stack| stack,
            |gpu| {
                let (first, second) = (gpu.queue(), in_order(gpu)?);
                let (data, other) = (gpu.zeros::<u32>(8)?, gpu.zeros::<u32>(8)?);
                first.fill(&data, 1)?;
                let gate = gpu.user_event()?;
                first.after([gate.event()]).fill(&other, 2)?;
                thread::scope(|scope| {
                    let blocked = scope.spawn(|| first.read(&other));
                    // Long enough for the read to begin, though the map must succeed either way.
                    thread::sleep(Duration::from_millis(5));
                    assert_eq!(*second.map(&data)?, [1; 8]);
                    gate.complete()?;
                    blocked.join().unwrap().map(|read| assert_eq!(read, [2; 8]))
                })
            },
        )
    })
}

/// Meets another thread twice in front of each read, which that thread can then overtake.
struct PauseReads(Arc<Barrier>);

impl Layer for PauseReads {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Read { .. } = submission.command {
            self.0.wait();
            self.0.wait();
        }
        next.enqueue(submission)
    }
}

fn nor_for_a_read_that_the_first_gate_overtakes() -> Result<()> {
    let meeting = Arc::new(Barrier::new(2));
    let theirs = Arc::clone(&meeting);
    mock(0).run(
        |stack| stack.with(Policy::new("pause", move |_| PauseReads(Arc::clone(&theirs)))),
        |gpu| {
            let (first, data, other) = (gpu.queue(), gpu.buffer(8)?, gpu.upload(&[1_u32; 8])?);
            first.copy(&other, &data)?;
            thread::scope(|scope| {
                let blocked = scope.spawn(|| first.read(&other));
                meeting.wait();
                let gate = gpu.user_event()?;
                first.after([gate.event()]).barrier()?;
                meeting.wait();
                assert_eq!(*in_order(gpu)?.map(&data)?, [1; 8]);
                gate.complete()?;
                blocked.join().unwrap().map(drop)
            })
        },
    )
}

fn a_map_does_not_fail_with_a_dropped_queues_other_work() -> Result<()> {
    mock(0).run(
        |stack| stack,
        |gpu| {
            let (dropped, data, gate) = (in_order(gpu)?, gpu.buffer::<u32>(8)?, gpu.user_event()?);
            dropped.fill(&data, 1)?;
            dropped.after([gate.event()]).fill(&gpu.buffer::<u32>(8)?, 2)?;
            drop((dropped, gate));
            gpu.queue().map(&data).map(|mapped| assert_eq!(*mapped, [1; 8]))
        },
    )
}

fn a_map_waits_for_a_migration_on_another_queue() -> Result<()> {
    mock(0).run(
        |stack| stack,
        |gpu| {
            let (other, data) = (in_order(gpu)?, gpu.upload(&[1_u32; 8])?);
            let migrated = other.with_event().migrate(&data, Migration::empty())?;
            let mapped = gpu.queue().map(&data)?;
            assert!(migrated.status()?.has_ended(), "it could move the bytes beneath {mapped:?}");
            Ok(())
        },
    )
}
