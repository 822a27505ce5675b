//! The layers that put waiting time to use must not make one thread depend on another.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

use cladding::backend::{Backend, Command, EventId, Layer, Submission};
use cladding::layers::{preload_compiler, take_turns};
use cladding::{Device, Result};
use libtest_mimic::Trial;

use super::{PLACES, beneath, bump, bump_kernel, checked_cases, open};
use crate::support::Outcome;

pub(super) fn trials() -> Vec<Trial> {
    checked_cases![PLACES =>
        a_launch_that_blocks_does_not_keep_its_turn_for_good,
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
