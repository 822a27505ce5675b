//! Stages non-blocking transfers, each through one pinned block of its whole size.
//!
//! The backend gets the same command with the block in place of the program's memory. A write is
//! copied before it is enqueued. A read is copied as soon as a call could tell that it has ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cladding_core::Result;
use cladding_core::backend::{
    Area, Backend, Claim, Command, EventId, Loan, Source, Submission, Target,
};
use parking_lot::Mutex;

use super::crew::Threads;
use super::shelf::Chunk;

/// The most memory that the blocks of one context pin.
const MOST_BYTES: usize = 512 << 20;
/// Pinning a block takes as long as is won by this many uses of it.
const USES_TO_REPAY: usize = 6;

pub(super) struct Relay {
    threads: Arc<Threads>,
    blocks: Mutex<Blocks>,
    /// Locked during a copy, so that no thread reports an end before the memory is back.
    flights: Mutex<Vec<Flight>>,
    has_flights: AtomicBool,
}

#[derive(Default)]
struct Blocks {
    idle: Vec<Chunk>,
    /// Of all blocks, idle or not.
    bytes: usize,
    /// The bytes that went unstaged for lack of a block, and have not yet paid for one.
    missed: usize,
}

struct Flight {
    block: Loan,
    claim: Claim,
    /// How many bytes the program gets from the block.
    read_bytes: usize,
    /// Keeps the memory's own `Drop` from running under the lock.
    loan: Loan,
}

impl Relay {
    pub(super) fn new(threads: Arc<Threads>) -> Self {
        let (blocks, flights, has_flights) = Default::default();
        Self { threads, blocks, flights, has_flights }
    }

    /// Stages a transfer of owned memory that `is_worthwhile`, unless no block can be had.
    #[inline(never)]
    pub(super) fn start(
        &self,
        next: &dyn Backend,
        submission: &Submission<'_>,
        is_worthwhile: impl FnOnce(&[u8]) -> bool,
    ) -> Option<Result<Option<EventId>>> {
        let (region, pitch, loan, is_read) = match &submission.command {
            Command::Write { from: Source::Owned(loan), to, pitch } => (*to, *pitch, loan, false),
            Command::Read { from, to: Target::Owned(loan), pitch } => (*from, *pitch, loan, true),
            _ => return None,
        };
        let Area::Span { bytes: bytes @ ..=MOST_BYTES, .. } = region.area else {
            return None;
        };
        let mut claim = loan.claim().ok()?;
        let is_usable = !is_read || claim.bytes_mut().is_ok_and(|target| target.len() >= bytes);
        let host = claim.bytes().get(..bytes).filter(|host| is_usable && is_worthwhile(host))?;
        self.land();
        let mut block = self.block(next, bytes)?;
        if !is_read {
            self.threads.copy(block.bytes_mut()?.get_mut(..bytes)?, host);
        }
        let block = Loan::new(block);
        let command = match is_read {
            true => Command::Read { from: region, to: Target::Owned(block.clone()), pitch },
            false => Command::Write { from: Source::Owned(block.clone()), to: region, pitch },
        };
        let enqueued = next.enqueue(Submission { command, ..*submission });
        let read_bytes = if is_read && enqueued.is_ok() { bytes } else { 0 };
        let mut flights = self.flights.lock();
        flights.push(Flight { block, claim, read_bytes, loan: loan.clone() });
        self.has_flights.store(true, Ordering::Release);
        drop(flights);
        // It may have been refused, or have ended in a wait of another thread's.
        Some(self.landed(enqueued))
    }

    /// Passes on the news that commands have ended, once their memory is back with the program.
    #[inline]
    pub(super) fn landed<T>(&self, news: T) -> T {
        if self.has_flights.load(Ordering::Acquire) {
            self.land();
        }
        news
    }

    #[cold]
    fn land(&self) {
        let (mut flights, mut loans) = (self.flights.lock(), Vec::new());
        for mut flight in std::mem::take(&mut *flights) {
            let Ok(block) = flight.block.take() else {
                flights.push(flight);
                continue;
            };
            let part = ..flight.read_bytes;
            if let Some(target) = flight.claim.bytes_mut().ok().and_then(|all| all.get_mut(part)) {
                self.threads.copy(target, &block.bytes()[part]);
            }
            self.blocks.lock().idle.push(block);
            loans.push(flight.loan);
        }
        self.has_flights.store(!flights.is_empty(), Ordering::Release);
        drop(flights);
    }

    /// The smallest idle block that holds so many bytes, or a new one if that has been earned.
    fn block(&self, next: &dyn Backend, bytes: usize) -> Option<Chunk> {
        let size = |block: &Chunk| block.bytes().len();
        let mut blocks = self.blocks.lock();
        let fitting = blocks.idle.iter().enumerate().filter(|(_, block)| size(block) >= bytes);
        if let Some((index, _)) = fitting.min_by_key(|(_, block)| size(block)) {
            return Some(blocks.idle.swap_remove(index));
        }
        blocks.missed = blocks.missed.saturating_add(bytes);
        let idle_bytes: usize = blocks.idle.iter().map(size).sum();
        (blocks.bytes - idle_bytes + bytes <= MOST_BYTES).then_some(())?;
        blocks.missed = blocks.missed.checked_sub((USES_TO_REPAY + 1) * bytes)?;
        // The idle ones are all too small.
        let outgrown = std::mem::take(&mut blocks.idle);
        blocks.bytes = blocks.bytes - idle_bytes + bytes;
        drop(blocks);
        drop(outgrown);
        next.allocate_host(bytes).inspect_err(|_| self.blocks.lock().bytes -= bytes).ok()
    }

    pub(super) fn clear(&self) {
        let idle = std::mem::take(&mut self.blocks.lock().idle);
        drop(idle);
    }
}
