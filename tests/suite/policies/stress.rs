//! The layers together: under threads and callbacks at once, and under the mock's replay.

use std::sync::mpsc;
use std::{env, thread};

use cladding::backend::QueueFlags;
use cladding::mock::{Mock, Persona};
use cladding::{Buffer, Context, Kernel, Queue, Result, Startup};
use libtest_mimic::Trial;

use super::{LONG, Rig};
use crate::support::{Outcome, REAL, Subject, cases, plain};

const LEN: usize = 32;

pub(super) fn trials() -> Vec<Trial> {
    let mut trials = cases![REAL => threads_and_callbacks_lose_no_update];
    trials.extend(plain![
        threads_and_callbacks_raise_no_finding_on_any_persona,
        a_seed_replays_under_the_general_layers
    ]);
    trials
}

/// Set `CLADDING_TEST_ROUNDS` for a longer run.
fn rounds() -> usize {
    env::var("CLADDING_TEST_ROUNDS").map_or(24, |rounds| rounds.parse().unwrap())
}

fn count(queue: &Queue, kernel: &Kernel, counters: &Buffer<u32>) -> Result<()> {
    // SAFETY: there is one work-item per counter.
    unsafe { queue.launch(kernel, LEN, (counters,)) }
}

/// Counts once a round, in a way that changes from round to round.
fn work(gpu: &Context, kernel: &Kernel, counters: &Buffer<u32>, start: usize) -> Result<()> {
    let flags = gpu.device().info().queue_on_host_properties & QueueFlags::OUT_OF_ORDER;
    let ((sender, receiver), mut queue) = (mpsc::channel(), gpu.queue().clone());
    for round in start..start + rounds() {
        match round % 6 {
            0 => {
                let gate = gpu.user_event()?;
                count(&queue.after([gate.event()]), kernel, counters)?;
                drop(gpu.buffer::<u8>(1)?);
                gate.complete()?;
                continue;
            }
            1 => {
                let (sender, kernel, counters, other) =
                    (sender.clone(), kernel.clone(), counters.clone(), gpu.queue().clone());
                queue.marker()?.on_complete(move |_| {
                    let counted = count(&other, &kernel, &counters);
                    drop((other, kernel, counters));
                    drop(sender.send(counted));
                })?;
                continue;
            }
            2 => queue = gpu.new_queue(if round % 4 == 0 { flags } else { QueueFlags::empty() })?,
            3 => assert_whole(&queue.read(counters)?),
            4 => assert_whole(&pollster::block_on(queue.read_async(counters)?)?),
            _ => queue.copy(counters, &gpu.buffer(LEN)?)?,
        }
        count(&queue, kernel, counters)?;
    }
    drop(sender);
    std::iter::from_fn(|| receiver.recv_timeout(LONG).ok()).collect()
}

fn assert_whole(counters: &[u32]) {
    assert_eq!(counters, [counters[0]; LEN]);
}

fn count_on_threads(gpu: &Context, threads: usize) -> Result<()> {
    let kernel = &gpu
        .build("kernel void count(global uint *it) { it[get_global_id(0)]++; }")?
        .only_kernel()?;
    let counters = &gpu.zeros(LEN)?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|start| scope.spawn(move || work(gpu, kernel, counters, start)))
            .collect();
        workers.into_iter().try_for_each(|worker| worker.join().unwrap())
    })?;
    assert_eq!(gpu.queue().read(counters)?, [(threads * rounds()) as u32; LEN]);
    Ok(())
}

fn threads_and_callbacks_lose_no_update(subject: &Subject) -> Outcome {
    Ok(count_on_threads(&subject.context()?, 4)?)
}

fn threads_and_callbacks_raise_no_finding_on_any_persona() -> Result<()> {
    Persona::all().zip(0..).try_for_each(|(persona, seed)| {
        let rig = Rig(Mock::builder().persona(&persona).schedule(seed).patience(LONG));
        rig.run(|stack| stack, |gpu| count_on_threads(gpu, 3))
            .map_err(|error| error.on(persona.name()))
    })
}

fn a_seed_replays_under_the_general_layers() -> Result<()> {
    let log = |seed: u64| {
        let mock = Mock::builder().schedule(seed).build();
        let gpu = Startup::new().driver(mock.clone()).open()?;
        let (queues, counters) = (
            [gpu.queue().clone(), gpu.new_queue(QueueFlags::OUT_OF_ORDER)?],
            gpu.zeros::<u32>(LEN)?,
        );
        for round in 0..200 {
            let filled =
                queues[round % 3 % 2].with_event().fill(counters.range(round % LEN..), 1)?;
            if round % 20 == 0 {
                filled.on_complete(drop)?;
                filled.wait()?;
            }
        }
        gpu.close()?;
        Result::<_>::Ok(mock.log().iter().map(ToString::to_string).collect::<Vec<_>>())
    };
    for seed in 0..8 {
        assert_eq!(log(seed)?, log(seed)?, "seed {seed}");
    }
    Ok(())
}
