//! One seed gives one run, in any process and beside any number of threads.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, thread};

use cladding::backend::NdRange;
use cladding::mock::{Mock, Schedule};
use cladding::{Context, Event, QueueFlags};
use libtest_mimic::Trial;

use super::{kernel, sealed};
use crate::support::{Outcome, plain};

/// Makes the test print its runs, made on this many threads at once, in place of comparing them.
const THREADS: &str = "CLADDING_TEST_REPLAY_THREADS";

pub(super) fn trials() -> Vec<Trial> {
    plain![a_seed_gives_the_same_run_in_another_process_and_on_more_threads]
}

/// Everything that a schedule decides: a race, work-groups, polls, callbacks that enqueue, times.
fn observe(gpu: &Context) -> Result<String, Box<dyn std::error::Error>> {
    let queue = gpu.new_queue(QueueFlags::OUT_OF_ORDER | QueueFlags::PROFILING)?.with_event();
    let (next, turns, raced) = (gpu.upload(&[0])?, gpu.buffer::<i32>(9)?, gpu.buffer::<i32>(1)?);
    let range = NdRange::from(9).local(1);
    // SAFETY: one work-group for each turn.
    let launch = unsafe { queue.launch(&kernel(gpu, "take_turns")?, range, (&next, &turns)) }?;
    let fills = [1, 2, 3].map(|value| queue.fill(&raced, value));
    let fills = fills.into_iter().collect::<Result<Vec<_>, _>>()?;
    let called = Arc::new(Mutex::new(Vec::new()));
    for (index, fill) in fills.iter().enumerate() {
        let (called, other) = (Arc::clone(&called), gpu.queue().clone());
        fill.on_complete(move |_| {
            called.lock().unwrap().push(index);
            _ = other.marker();
        })?;
    }
    queue.flush()?;
    let polled = launch.status()?;
    let awaited = pollster::block_on(launch.clone());
    _ = Event::wait_all(&fills);
    let data = (queue.read(&turns), queue.read(&raced));
    Ok(format!("{polled:?} {awaited:?} {data:?} {:?} {called:?}", launch.profile()))
}

fn transcript(seed: u64) -> String {
    let mut text = String::new();
    let check = sealed().manual_ordering().case(Schedule::Seed(seed).into());
    let failure = check.try_run(|gpu| {
        text = observe(gpu)?;
        let log = Mock::of(gpu).ok_or("no mock")?.log();
        Ok(write!(text, "{log:?}")?)
    });
    let failure = failure.expect_err("the fills race");
    assert!(text.contains("run launch"), "{failure}");
    format!("{text} {failure}")
}

fn a_seed_gives_the_same_run_in_another_process_and_on_more_threads() -> Outcome {
    let transcripts = || Vec::from_iter((0..12).map(transcript));
    if let Ok(threads) = env::var(THREADS) {
        let threads =
            Vec::from_iter((0..threads.parse()?).map(|_: usize| thread::spawn(transcripts)));
        for thread in threads {
            println!("\nruns: {:?}", thread.join().map_err(|_| "a run panicked")?);
        }
        return Ok(());
    }
    let ours = transcripts();
    assert_eq!(BTreeSet::from_iter(&ours).len(), ours.len(), "seeds should differ");
    for threads in [1, 8] {
        let mut child = Command::new(env::current_exe()?);
        child.arg("a_seed_gives_the_same_run").env(THREADS, threads.to_string());
        let output = String::from_utf8(child.output()?.stdout)?;
        let theirs = Vec::from_iter(output.lines().filter_map(|it| it.strip_prefix("runs: ")));
        assert_eq!(theirs, vec![format!("{ours:?}"); threads]);
    }
    Ok(())
}
