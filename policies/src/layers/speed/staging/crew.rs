//! The threads that copy between ordinary memory and chunks.
//!
//! They never call the backend, and their work is collected in the order it was given out. So the
//! backend sees the same calls from the same thread however they are scheduled.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::time::{Duration, Instant};

use cladding_core::{Result, error};
use rayon_core::{Scope, ThreadPool, ThreadPoolBuilder};

use super::shelf::Chunk;

/// A huge page, so that two threads seldom fault on the same one.
const PIECE_BYTES: usize = 2 << 20;
/// How long to poll for a copy. Waking from a sleep can take as long as the copy does.
const SPIN: Duration = Duration::from_millis(1);

/// A context's copying threads, which start when first needed.
pub(super) struct Threads {
    count: usize,
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub(super) fn new(count: usize) -> Self {
        Self { count, pool: OnceLock::new() }
    }

    pub(super) fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.count);
            builder.thread_name(|_| "cladding-copy".into()).build().ok()
        };
        self.pool.get_or_init(start).as_ref()
    }

    /// Copies between slices of one length, on all of them.
    pub(super) fn copy(&self, target: &mut [u8], source: &[u8]) {
        let Some(pool) = self.pool() else {
            return target.copy_from_slice(source);
        };
        let pieces = target.chunks_mut(PIECE_BYTES).zip(source.chunks(PIECE_BYTES));
        Crew::of(pool, |crew| {
            pieces.for_each(|(to, from)| crew.scope.spawn(|_| to.copy_from_slice(from)));
        });
    }
}

/// Some of the program's memory.
pub(super) enum Piece<'a> {
    Source(&'a [u8]),
    Target(&'a mut [u8]),
}

impl Piece<'_> {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Source(source) => source,
            Self::Target(target) => target,
        }
    }

    /// Its first bytes, if it has that many.
    pub(super) fn prefix(self, bytes: usize) -> Option<Self> {
        match self {
            Self::Source(source) => source.get(..bytes).map(Self::Source),
            Self::Target(target) => target.get_mut(..bytes).map(Self::Target),
        }
    }

    fn copy(self, chunk: &mut Chunk) -> Option<()> {
        match self {
            Self::Source(source) => {
                chunk.bytes_mut()?.get_mut(..source.len())?.copy_from_slice(source)
            }
            Self::Target(target) => target.copy_from_slice(chunk.bytes().get(..target.len())?),
        }
        Some(())
    }
}

/// The copies of one transfer.
pub(super) struct Crew<'s, 'a> {
    scope: &'s Scope<'a>,
    /// Oldest first.
    copies: VecDeque<Receiver<Chunk>>,
}

impl<'a> Crew<'_, 'a> {
    /// Runs a transfer, and returns once all its copies have ended.
    pub(super) fn of<T: Send>(
        threads: &ThreadPool,
        transfer: impl FnOnce(&mut Crew<'_, 'a>) -> T + Send,
    ) -> T {
        let run = || {
            threads.in_place_scope(|scope| transfer(&mut Crew { scope, copies: VecDeque::new() }))
        };
        if rayon_core::current_thread_index().is_none() {
            return run();
        }
        // A worker of the program's own pool would take up other jobs while it leaves the scope,
        // and those might wait for this very transfer.
        let outcome = std::thread::scope(|scope| scope.spawn(run).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(super) fn start(&mut self, mut chunk: Chunk, piece: Piece<'a>) {
        let (sender, receiver) = sync_channel(1);
        self.copies.push_back(receiver);
        self.scope.spawn(move |_| _ = piece.copy(&mut chunk).map(|()| sender.send(chunk)));
    }

    pub(super) fn is_idle(&self) -> bool {
        self.copies.is_empty()
    }

    /// Waits for the oldest copy, of which there must be one, and gives back its chunk.
    pub(super) fn collect(&mut self) -> Result<Chunk> {
        let (copy, start) = (self.copies.pop_front(), Instant::now());
        let chunk = copy.and_then(|copy| {
            loop {
                match copy.try_recv() {
                    Err(TryRecvError::Empty) if start.elapsed() < SPIN => std::thread::yield_now(),
                    polled => break polled.or_else(|_| copy.recv()).ok(),
                }
            }
        });
        chunk.ok_or_else(|| {
            error!(OUT_OF_HOST_MEMORY, "the backend's pinned memory is short or read-only")
        })
    }
}
