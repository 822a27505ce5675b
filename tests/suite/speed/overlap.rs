//! The layers that put waiting time to use must not make one thread depend on another.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

use cladding::backend::{Backend, Command, EventId, KernelId, Layer, Submission};
use cladding::layers::{preload_compiler, take_turns, twin_kernels};
use cladding::{Device, QueueFlags, Result};
use libtest_mimic::Trial;

use super::{PLACES, beneath, bump, bump_kernel, checked_cases, open};
use crate::support::Outcome;

pub(super) fn trials() -> Vec<Trial> {
    checked_cases![PLACES =>
        a_launch_that_blocks_does_not_keep_its_turn_for_good,
        threads_launch_one_kernel_through_handles_of_their_own,
        preparing_ends_before_the_context_is_used,
    ]
}

/// Keeps a launch back until a second one has come.
#[derive(Clone)]
struct Pairs(Arc<Barrier>);

impl Layer for Pairs {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Launch(_) = submission.command {
            self.0.wait();
        }
        next.enqueue(submission)
    }
}

fn a_launch_that_blocks_does_not_keep_its_turn_for_good(device: &Device) -> Outcome {
    let pairs = beneath("pairs", &Pairs(Arc::new(Barrier::new(2))));
    let (context, _) = open(device, [take_turns(), pairs])?;
    let (kernel, buffer) = (bump_kernel(&context)?, context.zeros::<u32>(4)?);
    let bumps = || (0..5).try_for_each(|_| bump(context.queue(), &kernel, &buffer, 1));
    std::thread::scope(|scope| {
        let other = scope.spawn(bumps);
        bumps().and(other.join().unwrap())
    })?;
    assert_eq!(context.queue().read(&buffer)?, [10; 4]);
    Ok(())
}

/// Notes the handle of each kernel that is launched.
#[derive(Clone, Default)]
struct Handles(Arc<Mutex<HashSet<KernelId>>>);

impl Layer for Handles {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Launch(launch) = submission.command {
            self.0.lock().unwrap().insert(launch.kernel());
        }
        next.enqueue(submission)
    }
}

fn threads_launch_one_kernel_through_handles_of_their_own(device: &Device) -> Outcome {
    let (seen, pairs) = (Handles::default(), Pairs(Arc::new(Barrier::new(2))));
    let (context, _) =
        open(device, [twin_kernels(), beneath("handles", &seen), beneath("pairs", &pairs)])?;
    let kernel = bump_kernel(&context)?;
    let queues = [context.queue().clone(), context.new_queue(QueueFlags::empty())?];
    let handles_used = || {
        std::thread::scope(|scope| {
            for (queue, amount) in queues.iter().zip([1, 2]) {
                let (kernel, context) = (&kernel, &context);
                scope.spawn(move || {
                    let buffer = context.upload(&[0_u32; 4]).unwrap();
                    bump(queue, kernel, &buffer, amount).unwrap();
                    assert_eq!(queue.read(&buffer).unwrap(), [amount; 4]);
                });
            }
        });
        seen.0.lock().unwrap().len()
    };
    assert_eq!([handles_used(), handles_used(), handles_used()], [2, 3, 3]);
    if kernel.as_raw().is_ok() {
        seen.0.lock().unwrap().clear();
        assert_eq!(handles_used(), 1, "other code may have changed the kernel");
    }
    Ok(())
}

fn preparing_ends_before_the_context_is_used(device: &Device) -> Outcome {
    static IS_PREPARED: AtomicBool = AtomicBool::new(false);
    let slow = take_turns().preparing(|| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        IS_PREPARED.store(true, Relaxed);
    });
    // Where the compiler is missing, opening succeeds all the same.
    open(device, [slow, preload_compiler()])?;
    assert!(IS_PREPARED.load(Relaxed));
    Ok(())
}
