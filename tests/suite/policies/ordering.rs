//! The ordering layer. The mock reports any conflict that it leaves unordered.

use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use cladding::backend::{Command, QueueFlags, QueueInfo, Region, Site, Submission};
use cladding::{Buffer, Code, Context, Kernel, Queue, Result, Stack};
use libtest_mimic::Trial;
use proptest::prelude::*;

use super::mock;
use super::scenarios::reuse_a_buffer_after_a_failure;
use super::spy::Spy;
use crate::support::{ALL, Outcome, Subject, cases, plain, runner};

pub(super) fn trials() -> Vec<Trial> {
    let mut trials = cases![ALL => independent_work_overtakes_a_blocked_queue, threads_that_share_a_buffer_lose_no_update];
    trials.extend(plain![
        conflicts_race_without_the_layer_and_not_with_it,
        one_in_order_queue_gets_no_event,
        a_late_queue_waits_only_if_it_conflicts,
        a_late_queue_does_not_wait_for_an_unrelated_gate,
        a_failure_does_not_poison_a_buffer,
        a_failed_writer_does_not_hide_the_one_before_it,
        a_blocked_read_does_not_block_the_thread_that_would_free_it,
        events_are_dropped_once_the_second_queue_is_gone,
        few_events_are_kept_however_many_commands_pass,
        queues_that_never_conflict_stop_making_events_until_they_do,
        random_programs_wait_for_their_conflicts_and_nothing_else,
    ]);
    trials
}

const ADD: &str = "kernel void add(global uint *to, global const uint *from) {
    to[get_global_id(0)] += from[get_global_id(0)];
}";

fn add(queue: &Queue, kernel: &Kernel, to: &Buffer<u32>, from: &Buffer<u32>) -> Result<()> {
    // SAFETY: there is one work-item per element of the shorter buffer.
    unsafe { queue.launch(kernel, to.len().min(from.len()), (to, from)) }
}

pub(super) fn in_order(gpu: &Context) -> Result<Queue> {
    gpu.new_queue(QueueFlags::empty())
}

type Program = fn(&Context, &Buffer<u32>) -> Result<Vec<u32>>;

/// Each leaves ones in the buffer, or returns them, if its commands run as they were written.
const CONFLICTS: &[(&str, Program)] = &[
    ("read after write", |gpu, data| {
        let other = in_order(gpu)?;
        gpu.queue().fill(data, 1)?;
        let read = other.read(data);
        gpu.queue().finish().and(read)
    }),
    ("write after read", |gpu, data| {
        let (other, ones) = (in_order(gpu)?, gpu.upload(&vec![1; data.len()])?);
        gpu.queue().copy(&ones, data)?;
        other.fill(&ones, 2)?;
        other.finish().and_then(|()| gpu.queue().read(data))
    }),
    ("write after write, out of order", |gpu, data| {
        let queue = gpu.new_queue(QueueFlags::OUT_OF_ORDER)?;
        queue.fill(data, 2)?;
        queue.fill(data, 1)?;
        queue.finish().and_then(|()| queue.read(data))
    }),
    ("a queue that appears later", |gpu, data| {
        add(
            gpu.queue(),
            &gpu.build(ADD)?.only_kernel()?,
            data,
            &gpu.upload(&vec![1; data.len()])?,
        )?;
        let read = in_order(gpu)?.read(data);
        gpu.queue().finish().and(read)
    }),
    ("sub-buffers of a parent that is gone", |gpu, data| {
        let (other, parent) = (in_order(gpu)?, gpu.buffer(4 * data.len())?);
        let (first, second) = (parent.slice(..2 * data.len())?, parent.slice(data.len()..)?);
        drop(parent);
        gpu.queue().fill(&first, 1)?;
        let read = other.read(second.range(..data.len()));
        gpu.queue().finish().and(read)
    }),
    // Beneath the typed API, which would look at the queue's last command.
    ("a queue that is gone", |gpu, data| {
        let (backend, site) = (gpu.backend(), Site::here());
        let queue = backend.create_queue(QueueInfo::default(), site)?;
        let to = Region::span(data.id(), 0, data.size_bytes());
        let pattern = &1_u32.to_ne_bytes();
        backend.enqueue(Submission::new(queue, Command::Fill { to, pattern }))?;
        backend.release(queue.into(), site)?;
        gpu.queue().read(data)
    }),
];

fn conflicts_race_without_the_layer_and_not_with_it() -> Result<()> {
    for (name, program) in CONFLICTS {
        let test = |gpu: &Context| program(gpu, &gpu.upload(&[0; 1024])?);
        let error = mock(0).run(Stack::manual_ordering, test).map(drop).expect_err(name);
        assert!(super::is_finding(&error), "{name}: {error}");
        for seed in 0..10 {
            assert_eq!(mock(seed).run(|stack| stack, test)?, [1; 1024], "{name}");
        }
    }
    Ok(())
}

/// Any false dependency would wait for the gate, which opens only afterwards.
fn independent_work_overtakes_a_blocked_queue(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    let (kernel, other) = (gpu.build(ADD)?.only_kernel()?, in_order(&gpu)?);
    let (shared, halves) = (gpu.upload(&[5; 2048])?, gpu.upload(&[0; 2048])?);
    let (low, high) = (halves.slice(..1024)?, halves.slice(1024..)?);
    let earlier = gpu.buffer(4)?;
    gpu.queue().fill(&earlier, 9)?;
    gpu.queue().finish()?;

    let gate = gpu.user_event()?;
    add(&gpu.queue().after([gate.event()]), &kernel, &low, &shared)?;
    let (done, is_done) = mpsc::channel();
    let overtook = thread::scope(|scope| {
        scope.spawn(|| {
            let results = add(&other, &kernel, &high, &shared)
                .and_then(|()| Ok((other.read(&high)?, other.read(&earlier)?)));
            done.send(results)
        });
        let overtook = is_done.recv_timeout(super::LONG);
        gate.complete().map(|()| overtook)
    })?;
    assert_eq!(overtook??, (vec![5; 1024], vec![9; 4]));
    assert_eq!(other.read(&halves)?, [5; 2048]);
    Ok(())
}

fn threads_that_share_a_buffer_lose_no_update(subject: &Subject) -> Outcome {
    const THREADS: u32 = 4;
    const ROUNDS: u32 = 100;
    let gpu = subject.context()?;
    let (kernel, sum, ones) =
        (gpu.build(ADD)?.only_kernel()?, gpu.upload(&[0; 64])?, gpu.upload(&[1; 64])?);
    let work = |index| {
        let mut queue = gpu.queue().clone();
        for round in 0..ROUNDS {
            if round % 16 == index {
                queue = in_order(&gpu)?;
            }
            add(&queue, &kernel, &sum, &ones)?;
            if round % 5 == index {
                let seen = queue.read(&sum)?;
                assert!(seen[0] > round && seen.iter().all(|&value| value == seen[0]));
            }
        }
        Result::<_>::Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(gpu.queue().read(&sum)?, [THREADS * ROUNDS; 64]);
    Ok(())
}

/// Runs a test under the default stack, with a spy beneath it.
fn spied(seed: u64, test: impl FnOnce(&Context, &Spy) -> Result<()>) -> Result<()> {
    let spy = Spy::default();
    mock(seed).run(|stack| stack.with(spy.policy()), |gpu| test(gpu, &spy))?;
    assert!(spy.seen().events.is_empty());
    Ok(())
}

fn one_in_order_queue_gets_no_event() -> Result<()> {
    spied(0, |gpu, spy| {
        let (kernel, sum, ones) =
            (gpu.build(ADD)?.only_kernel()?, gpu.zeros(8)?, gpu.upload(&[1; 8])?);
        (0..100).try_for_each(|_| add(gpu.queue(), &kernel, &sum, &ones))?;
        assert_eq!(gpu.queue().read(&sum)?, [100; 8]);
        assert_eq!(spy.seen().most_events, 0);
        Ok(())
    })
}

fn a_late_queue_waits_only_if_it_conflicts() -> Result<()> {
    spied(0, |gpu, spy| {
        let (source, target, done) = (gpu.upload(&[1; 8])?, gpu.upload(&[0; 16])?, gpu.buffer(8)?);
        gpu.queue().write(&done, &[2; 8])?;
        gpu.queue().copy(&source, target.range(..8))?;
        let late = in_order(gpu)?;
        for view in [source.range(..), done.range(..), target.range(8..)] {
            late.read(view)?;
        }
        assert_eq!(spy.seen().most_events, 0);
        assert_eq!(late.read(target.range(..8))?, [1; 8]);
        Ok(())
    })
}

fn a_late_queue_does_not_wait_for_an_unrelated_gate() -> Result<()> {
    spied(0, |gpu, _| {
        let (early, gated, gate) = (gpu.buffer(4)?, gpu.buffer(4)?, gpu.user_event()?);
        gpu.queue().fill(&early, 1)?;
        gpu.queue().after([gate.event()]).fill(&gated, 2)?;
        let late = in_order(gpu)?;
        assert_eq!(late.read(&early)?, [1; 4]);
        gate.complete()?;
        assert_eq!(late.read(&gated)?, [2; 4]);
        Ok(())
    })
}

fn a_failure_does_not_poison_a_buffer() -> Result<()> {
    (0..10).try_for_each(|seed| spied(seed, |gpu, _| reuse_a_buffer_after_a_failure(gpu)))
}

fn a_failed_writer_does_not_hide_the_one_before_it() -> Result<()> {
    (0..10).try_for_each(|seed| {
        spied(seed, |gpu, _| {
            let (queue, data, gate) =
                (gpu.new_queue(QueueFlags::OUT_OF_ORDER)?, gpu.buffer(4)?, gpu.user_event()?);
            queue.fill(&data, 1)?;
            let doomed = queue.after([gate.event()]).with_event().fill(&data, 2)?;
            gate.fail(Code::OUT_OF_RESOURCES)?;
            assert!(doomed.wait().is_err());
            assert_eq!(gpu.queue().read(&data)?, [1; 4]);
            Ok(())
        })
    })
}

fn a_blocked_read_does_not_block_the_thread_that_would_free_it() -> Result<()> {
    spied(0, |gpu, _| {
        let (other, data, gate) = (in_order(gpu)?, gpu.upload(&[1; 4])?, gpu.user_event()?);
        let gated = gpu.queue().after([gate.event()]);
        thread::scope(|scope| {
            let reader = scope.spawn(|| gated.read(&data));
            thread::sleep(std::time::Duration::from_millis(50));
            other.fill(&data, 2)?;
            gate.complete()?;
            let read = reader.join().unwrap()?;
            assert!(read == [1; 4] || read == [2; 4]);
            other.finish()
        })
    })
}

fn events_are_dropped_once_the_second_queue_is_gone() -> Result<()> {
    spied(0, |gpu, spy| {
        let data = gpu.buffer(4)?;
        in_order(gpu)?.fill(&data, 1)?;
        for value in 0..500 {
            gpu.queue().fill(&data, value)?;
            gpu.queue().finish()?;
        }
        assert!(spy.seen().commands[250..].iter().all(|sent| sent.event.is_none()));
        Ok(())
    })
}

fn queues_that_never_conflict_stop_making_events_until_they_do() -> Result<()> {
    spied(0, |gpu, spy| {
        let (kernel, ones) = (gpu.build(ADD)?.only_kernel()?, gpu.upload(&[1; 4])?);
        let (queues, sums) =
            ([gpu.queue().clone(), in_order(gpu)?], [gpu.upload(&[0; 4])?, gpu.upload(&[0; 4])?]);
        for round in 1..=2 {
            (0..800)
                .try_for_each(|turn| add(&queues[turn % 2], &kernel, &sums[turn % 2], &ones))?;
            assert!(spy.seen().commands.iter().rev().take(200).all(|sent| sent.event.is_none()));
            // Neither a gate behind the eventless launches nor their lack of events gets in the way.
            let (gate, other) = (gpu.user_event()?, gpu.buffer(1)?);
            queues[0].after([gate.event()]).fill(&other, 0)?;
            assert_eq!(queues[1].read(&sums[0])?, [400 * round; 4]);
            gate.complete()?;
            assert_eq!(queues[0].read(&sums[1])?, [400 * round; 4]);
        }
        Ok(())
    })
}

fn few_events_are_kept_however_many_commands_pass() -> Result<()> {
    const COMMANDS: usize = 20_000;
    spied(0, |gpu, spy| {
        let queues =
            [gpu.queue().clone(), in_order(gpu)?, gpu.new_queue(QueueFlags::OUT_OF_ORDER)?];
        let data = gpu.buffer(COMMANDS)?;
        // No command covers another, and the program neither flushes nor waits.
        (0..COMMANDS)
            .try_for_each(|index| queues[index % 3].fill(data.range(index..=index), 1_u8))?;
        let most_events = spy.seen().most_events;
        assert!(most_events < COMMANDS / 4, "{most_events}");
        assert_eq!(gpu.queue().read(&data)?, [1; COMMANDS]);
        Ok(())
    })
}

/// A fill of one range, or a copy into it from another buffer's, on one of three queues.
#[derive(Clone, Debug)]
struct Step {
    queue: usize,
    buffer: usize,
    range: Range<usize>,
    copies: bool,
}

impl Step {
    fn conflicts_with(&self, other: &Self) -> bool {
        let overlap = self.range.start < other.range.end && other.range.start < self.range.end;
        overlap && (self.buffer == other.buffer || self.copies || other.copies)
    }
}

fn run_steps(gpu: &Context, spy: &Spy, steps: &[Step]) -> Result<()> {
    let queues = [gpu.queue().clone(), in_order(gpu)?, gpu.new_queue(QueueFlags::OUT_OF_ORDER)?];
    let (buffers, mut model) = ([gpu.upload(&[0; 64])?, gpu.upload(&[0; 64])?], [[0; 64]; 2]);
    for (step, value) in steps.iter().zip(1..) {
        let (queue, range, source) = (&queues[step.queue], || step.range.clone(), 1 - step.buffer);
        let to = buffers[step.buffer].range(range());
        if step.copies {
            queue.copy(buffers[source].range(range()), to)?;
            let from = model[source];
            model[step.buffer][range()].copy_from_slice(&from[range()]);
        } else {
            queue.fill(to, value)?;
            model[step.buffer][range()].fill(value);
        }
    }
    let seen = spy.seen();
    for (step, sent) in steps.iter().zip(&seen.commands) {
        for event in &sent.after {
            let awaited =
                seen.commands.iter().position(|other| other.event == Some(*event)).unwrap();
            assert!(
                step.conflicts_with(&steps[awaited]),
                "{step:?} waits for {:?}",
                steps[awaited]
            );
        }
    }
    drop(seen);
    assert_eq!([queues[2].read(&buffers[0])?, queues[1].read(&buffers[1])?], model);
    Ok(())
}

fn random_programs_wait_for_their_conflicts_and_nothing_else() -> Result<()> {
    let step = (0..3_usize, 0..2_usize, 0..32_usize, 0..6_u32, 0..2_usize, any::<bool>());
    let step = step.prop_map(|(queue, buffer, start, scale, less, copies)| {
        let range = start..start + ((1_usize << scale) - less).max(1);
        Step { queue, buffer, range, copies }
    });
    let property = |(seed, steps): (u64, Vec<Step>)| {
        spied(seed, |gpu, spy| run_steps(gpu, spy, &steps)).map_err(TestCaseError::from)
    };
    runner(200).run(&(any::<u64>(), prop::collection::vec(step, 1..90)), property).unwrap();
    Ok(())
}
