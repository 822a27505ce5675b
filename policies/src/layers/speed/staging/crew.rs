//! The threads that copy between ordinary memory and chunks during one transfer.
//!
//! They never call the backend, and their work is collected in the order it was given out. So the
//! backend sees the same calls from the same thread however they are scheduled.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, Scope};

use cladding_core::{Result, error};

use super::shelf::Chunk;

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
            Self::Source(source) => chunk
                .bytes_mut()?
                .get_mut(..source.len())?
                .copy_from_slice(source),
            Self::Target(target) => target.copy_from_slice(chunk.bytes().get(..target.len())?),
        }
        Some(())
    }
}

struct Worker<'a> {
    jobs: Sender<(Chunk, Piece<'a>)>,
    done: Receiver<Chunk>,
}

pub(super) struct Crew<'a> {
    workers: Vec<Worker<'a>>,
    started: usize,
    collected: usize,
}

impl<'a> Crew<'a> {
    /// Up to `threads` workers, or `None` if the system gives no thread at all.
    pub(super) fn hire<'scope>(scope: &'scope Scope<'scope, '_>, threads: usize) -> Option<Self>
    where
        'a: 'scope,
    {
        let hire = |_| {
            let (jobs, inbox) = channel::<(Chunk, Piece<'a>)>();
            let (outbox, done) = channel();
            let work = move || {
                inbox.into_iter().try_for_each(|(mut chunk, piece)| {
                    piece.copy(&mut chunk)?;
                    outbox.send(chunk).ok()
                })
            };
            let thread = Builder::new().name("cladding-staging".into());
            thread.spawn_scoped(scope, work).ok()?;
            Some(Worker { jobs, done })
        };
        let workers: Vec<_> = (0..threads).map_while(hire).collect();
        (!workers.is_empty()).then_some(Self {
            workers,
            started: 0,
            collected: 0,
        })
    }

    pub(super) fn start(&mut self, chunk: Chunk, piece: Piece<'a>) {
        // A worker that has given up is noticed when its work is collected.
        _ = self.workers[self.started % self.workers.len()]
            .jobs
            .send((chunk, piece));
        self.started += 1;
    }

    pub(super) fn is_idle(&self) -> bool {
        self.collected == self.started
    }

    /// Waits for the oldest copy, of which there must be one, and gives back its chunk.
    pub(super) fn collect(&mut self) -> Result<Chunk> {
        let worker = &self.workers[self.collected % self.workers.len()];
        self.collected += 1;
        let unusable = |_| {
            error!(
                OUT_OF_HOST_MEMORY,
                "the backend's pinned memory is short or read-only"
            )
        };
        worker.done.recv().map_err(unusable)
    }
}
