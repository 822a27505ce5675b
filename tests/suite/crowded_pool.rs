//! The queue pool with far more threads than queues.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{task, thread};

use cladding::backend::CommandKind::Fill;
use cladding::faults::{Fault, Faults};
use cladding::{QueueFlags, QueuePool, UserEvent};
use libtest_mimic::Trial;

use crate::support::{On, Outcome, Subject, cases};

const THREADS: usize = 16;
const JOBS: usize = 100_000;

pub(crate) fn trials() -> Vec<Trial> {
    cases![&[On::Mock, On::Pocl, On::Named] =>
        no_queue_or_job_is_lost_and_no_waiter_starves,
        every_thread_that_closes_the_pool_waits_for_its_jobs,
    ]
}

fn every_thread_that_closes_the_pool_waits_for_its_jobs(subject: &Subject) -> Outcome {
    let pool = subject.context()?.queue_pool(1, QueueFlags::empty())?;
    let lease = pool.acquire()?;
    thread::scope(|scope| {
        let closers = [(); 2].map(|()| scope.spawn(|| pool.close()));
        thread::sleep(Duration::from_millis(50));
        let have_waited = closers.iter().all(|closer| !closer.is_finished());
        drop(lease);
        assert!(have_waited);
    });
    Ok(())
}

fn no_queue_or_job_is_lost_and_no_waiter_starves(subject: &Subject) -> Outcome {
    let faults = Faults::new([Fault::by_chance(Fill, 0.01, 1)]);
    let gpu = subject.startup().layer(faults.policy()).open()?;
    let pool = gpu.queue_pool(3, QueueFlags::empty())?;
    let (served, refused, lent) =
        (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(HashSet::new()));

    let work = || -> cladding::Result<()> {
        let buffer = gpu.zeros::<u32>(1)?;
        for job in 0..JOBS / THREADS {
            let queue = match job % 2 {
                0 => pool.acquire()?,
                _ => acquire_in_turn(&pool, &served)?,
            };
            served.fetch_add(1, SeqCst);
            assert!(lent.lock().unwrap().insert(queue.id()), "a queue was lent twice");
            // One job in a hundred is refused, and another fails after it has returned its queue.
            let gate = (job % 100 == 0).then(|| gpu.user_event()).transpose()?;
            let gated = queue.after(gate.iter().map(UserEvent::event));
            let fill = gated.with_event().fill(&buffer, job as u32);
            lent.lock().unwrap().remove(&queue.id());
            drop((queue, gate));
            match fill.and_then(|fill| fill.wait()) {
                Ok(()) => assert_eq!(gpu.queue().read(&buffer)?, [job as u32]),
                Err(error) if error.code().is_exhaustion() => _ = refused.fetch_add(1, SeqCst),
                Err(error) => assert!(job % 100 == 0, "{error}"),
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;

    assert_eq!(served.into_inner(), JOBS);
    // The buffer pool retries a few, having given up its spares.
    assert!((500..=faults.struck()).contains(&(refused.into_inner() as u64)));
    let all = [pool.acquire()?, pool.acquire()?, pool.acquire()?];
    assert_eq!(all.iter().map(|queue| queue.id()).collect::<HashSet<_>>().len(), pool.size());
    Ok(())
}

/// Waits for a queue, and checks that it was handed over before any other thread was served twice.
fn acquire_in_turn(pool: &QueuePool, served: &AtomicUsize) -> cladding::Result<cladding::Lease> {
    let mut waiter = pin!(pool.acquire_async());
    let mut joined_at = None;
    pollster::block_on(std::future::poll_fn(|context: &mut task::Context<'_>| {
        let so_far = served.load(SeqCst);
        let poll = waiter.as_mut().poll(context);
        let joined_at = *joined_at.get_or_insert_with(|| served.load(SeqCst));
        assert!(poll.is_ready() || so_far < joined_at + THREADS, "a waiter was overtaken");
        poll
    }))
}
