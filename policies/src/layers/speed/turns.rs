//! Keeps threads from meeting inside a driver that is slower for it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cladding_core::backend::{Backend, Command, EventId, Layer, Submission};
use cladding_core::{Place, Policy, Result};

/// A thread that launches again this soon keeps the turn, and the driver's state stays in its cache.
const GRACE: Duration = Duration::from_micros(3);
/// After this long a waiting thread takes any gap. The turn is a courtesy, so after twice as long
/// it does without.
const PATIENCE: Duration = Duration::from_micros(300);

/// `take-turns`: threads launch in turns of up to 300 µs, and poll for theirs. On the driver's own
/// lock they would sleep, and waking takes longer than a launch does.
pub fn take_turns() -> Policy {
    Policy::new("take-turns", |_| Turns::default()).at(Place::Driver).allowing_repeats()
}

/// Counts the beginnings and the ends of launches, so it is odd during one.
#[derive(Default)]
struct Turns(AtomicU64);

struct Turn<'a>(&'a AtomicU64, u64);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.store(self.1, Relaxed);
    }
}

impl Turns {
    #[inline]
    fn take_at(&self, count: u64) -> Option<Turn<'_>> {
        count.is_multiple_of(2).then_some(())?;
        self.0.compare_exchange(count, count + 1, Relaxed, Relaxed).ok()?;
        Some(Turn(&self.0, count + 2))
    }

    #[cold]
    fn wait(&self) -> Option<Turn<'_>> {
        let start = Instant::now();
        while start.elapsed() < 2 * PATIENCE {
            let (count, look) = (self.0.load(Relaxed), Instant::now());
            while look.elapsed() < GRACE && start.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
            if let Some(turn) = self.take_at(count) {
                return Some(turn);
            }
        }
        None
    }
}

impl Layer for Turns {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let _turn = match submission.command {
            Command::Launch(_) => self.take_at(self.0.load(Relaxed)).or_else(|| self.wait()),
            _ => None,
        };
        next.enqueue(submission)
    }
}
