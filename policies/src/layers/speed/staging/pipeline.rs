//! One staged transfer: the device moves some chunks while threads copy others.

use std::collections::VecDeque;

use cladding_core::Result;
use cladding_core::backend::{
    Backend, Command, EventId, Loan, Pitch, QueueId, Region, Site, Source, Submission, Target,
};

use super::crew::{Crew, Piece};
use super::cursor::Cursor;
use super::shelf::Chunk;

/// How many chunks the device has at a time, so that it does not idle between two.
pub(super) const IN_FLIGHT: usize = 3;

/// Where a transfer goes, or comes from.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub(super) next: &'a dyn Backend,
    pub(super) queue: QueueId,
    pub(super) after: &'a [EventId],
    pub(super) site: Site,
    pub(super) cursor: Cursor,
    pub(super) element_bytes: usize,
}

pub(super) struct Pipeline<'a> {
    route: Route<'a>,
    piece_bytes: usize,
    free: &'a mut Vec<Chunk>,
    flying: VecDeque<(EventId, Loan)>,
    /// The event of the latest piece that has ended.
    landed: Option<EventId>,
}

impl<'a> Pipeline<'a> {
    /// `free` must hold a chunk, and gets back all that the transfer is done with.
    pub(super) fn new(route: Route<'a>, piece_bytes: usize, free: &'a mut Vec<Chunk>) -> Self {
        Self { route, piece_bytes, free, flying: VecDeque::new(), landed: None }
    }

    /// Moves all the bytes. Whatever the outcome, every command has been waited for.
    pub(super) fn run<'m>(
        mut self,
        crew: &mut Crew<'_, 'm>,
        host: Piece<'m>,
        wants_event: bool,
    ) -> Result<Option<EventId>> {
        let moved = match host {
            Piece::Source(source) => self.upload(crew, source),
            Piece::Target(target) => self.download(crew, target),
        };
        // Only a failure leaves anything behind, and that first error is the one to report.
        while !self.flying.is_empty() {
            let chunk = self.land();
            self.free.extend(chunk);
        }
        while !crew.is_idle() {
            self.free.extend(crew.collect());
        }
        if moved.is_ok() && wants_event {
            return Ok(self.landed);
        }
        moved.and(self.replace_landed(None)).map(|()| None)
    }

    fn upload<'m>(&mut self, crew: &mut Crew<'_, 'm>, source: &'m [u8]) -> Result<()> {
        let mut unfilled = source.chunks(self.piece_bytes);
        for piece in source.chunks(self.piece_bytes) {
            if self.flying.len() >= IN_FLIGHT || (crew.is_idle() && self.free.is_empty()) {
                let chunk = self.land()?;
                self.free.push(chunk);
            }
            let startable = self.free.len().saturating_sub(unfilled.len());
            for (chunk, piece) in self.free.drain(startable..).zip(&mut unfilled) {
                crew.start(chunk, Piece::Source(piece));
            }
            self.send(crew.collect()?, piece.len(), |loan, to| Command::Write {
                from: Source::Owned(loan),
                to,
                pitch: Pitch::TIGHT,
            })?;
        }
        while !self.flying.is_empty() {
            let chunk = self.land()?;
            self.free.push(chunk);
        }
        Ok(())
    }

    fn download<'m>(&mut self, crew: &mut Crew<'_, 'm>, target: &'m mut [u8]) -> Result<()> {
        let mut unsent = target.len();
        for piece in target.chunks_mut(self.piece_bytes) {
            while unsent > 0 && self.flying.len() < IN_FLIGHT {
                let chunk = match self.free.pop() {
                    Some(chunk) => chunk,
                    None if crew.is_idle() => break,
                    None => crew.collect()?,
                };
                let bytes = unsent.min(self.piece_bytes);
                unsent -= bytes;
                self.send(chunk, bytes, |loan, from| Command::Read {
                    from,
                    to: Target::Owned(loan),
                    pitch: Pitch::TIGHT,
                })?;
            }
            crew.start(self.land()?, Piece::Target(piece));
        }
        while !crew.is_idle() {
            self.free.push(crew.collect()?);
        }
        Ok(())
    }

    /// Enqueues the next piece.
    fn send(
        &mut self,
        chunk: Chunk,
        bytes: usize,
        command: impl FnOnce(Loan, Region) -> Command<'static>,
    ) -> Result<()> {
        let Route { next, queue, after, site, element_bytes, .. } = self.route;
        let loan = Loan::new(chunk);
        let event = next.enqueue(Submission {
            queue,
            command: command(loan.clone(), self.route.cursor.take(bytes)),
            after,
            wants_event: true,
            element_bytes,
            site,
        })?;
        let missing =
            || cladding_core::error!(INVALID_EVENT, "the backend gave no event for a transfer");
        self.flying.push_back((event.ok_or_else(missing)?, loan));
        next.flush(queue)
    }

    /// Waits for the oldest piece, and takes back its chunk.
    fn land(&mut self) -> Result<Chunk> {
        let (event, loan) =
            self.flying.pop_front().expect("a chunk is free, with the crew or in flight");
        let waited = self.route.next.wait(&[event], self.route.site);
        waited.and(self.replace_landed(Some(event)))?;
        loan.take()
    }

    fn replace_landed(&mut self, event: Option<EventId>) -> Result<()> {
        let earlier = std::mem::replace(&mut self.landed, event);
        earlier.map_or(Ok(()), |event| self.route.next.release(event.into(), self.route.site))
    }
}
