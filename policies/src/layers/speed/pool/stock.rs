//! The pool's books: which commands may still use each buffer, and which buffers are spare.

use std::collections::VecDeque;

use cladding_core::backend::{
    Arg, Command, EventId, HandleMap, MemoryId, MemoryInfo, Object, QueueId, Submission,
};
use cladding_core::{Result, ensure};
use smallvec::SmallVec;

use crate::layers::speed::ledger::{Ledger, Mark};

/// Bounds the search, and the driver's objects that small buffers tie up.
const MAX_SPARES: usize = 64;

struct Record {
    info: MemoryInfo,
    /// Its last command on each queue.
    uses: SmallVec<[Mark; 4]>,
    mappings: usize,
    spare: bool,
}

impl Record {
    /// Notes a command. An earlier one that it waits for then needs no watching of its own.
    #[cold]
    fn add_use(&mut self, this: Mark, after: &[EventId], ledger: &Ledger<u64>) {
        let awaited = after.iter().filter_map(|&event| ledger.mark_of(event));
        for mark in awaited.chain([this]) {
            self.uses.retain(|last| last.queue != mark.queue || last.number > mark.number);
        }
        self.uses.push(this);
    }
}

struct Spare {
    buffer: MemoryId,
    /// Whether a command still used it when that was last looked up, and none has ended since.
    is_busy: bool,
}

pub(super) struct Stock {
    /// The note on each queue is how many of its commands are known to have ended.
    pub(super) ledger: Ledger<u64>,
    /// The buffers that may be reused, spare or not.
    records: HandleMap<MemoryId, Record>,
    /// Oldest first.
    spares: VecDeque<Spare>,
    spare_bytes: usize,
    limit: usize,
}

impl Stock {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            ledger: Ledger::default(),
            records: HandleMap::default(),
            spares: VecDeque::new(),
            spare_bytes: 0,
            limit,
        }
    }

    pub(super) fn track(&mut self, buffer: MemoryId, info: MemoryInfo) {
        let record = Record { info, uses: SmallVec::new(), mappings: 0, spare: false };
        self.records.insert(buffer, record);
    }

    /// Rules out the reuse of a live buffer.
    pub(super) fn forget(&mut self, buffer: MemoryId) {
        if self.records.get(&buffer).is_some_and(|record| !record.spare) {
            self.records.remove(&buffer);
        }
    }

    pub(super) fn stop_keeping(&mut self) {
        self.limit = 0;
    }

    /// Makes a released buffer a spare if it can be one.
    pub(super) fn keep(&mut self, buffer: MemoryId) -> Result<bool> {
        let Some(record) = self.records.get_mut(&buffer) else {
            return Ok(false);
        };
        ensure!(!record.spare, INVALID_MEM_OBJECT, "{buffer} has been released");
        // Nothing more will be heard of a released queue.
        let can_end = |last: &Mark| self.ledger.lanes.contains_key(&last.queue);
        let bytes = record.info.bytes();
        record.spare =
            record.mappings == 0 && bytes <= self.limit && record.uses.iter().all(can_end);
        if record.spare {
            self.spares.push_back(Spare { buffer, is_busy: false });
            self.spare_bytes += bytes;
        }
        Ok(record.spare)
    }

    /// The latest spare of this kind that no command uses: the likeliest to be in a cache.
    pub(super) fn take_idle(&mut self, info: MemoryInfo) -> Option<MemoryId> {
        let index = self.spares.iter_mut().rposition(|spare| {
            !spare.is_busy && {
                let record = &self.records[&spare.buffer];
                spare.is_busy = !record.uses.iter().all(|last| has_ended(&self.ledger, last));
                !spare.is_busy && record.info == info
            }
        })?;
        self.take(index)
    }

    /// The oldest spare, if there are too many.
    pub(super) fn take_excess(&mut self) -> Option<MemoryId> {
        (self.spare_bytes > self.limit || self.spares.len() > MAX_SPARES).then(|| self.take(0))?
    }

    pub(super) fn take_all(&mut self) -> Vec<MemoryId> {
        std::iter::from_fn(|| self.take(0)).collect()
    }

    fn take(&mut self, index: usize) -> Option<MemoryId> {
        let spare = self.spares.remove(index)?.buffer;
        self.spare_bytes -= self.records.remove(&spare)?.info.bytes();
        Some(spare)
    }

    pub(super) fn released(&mut self, object: Object) {
        match object {
            Object::Memory(buffer) => self.forget(buffer),
            Object::Queue(_) => {
                for record in self.records.values_mut() {
                    record.uses.retain(|last| !has_ended(&self.ledger, last));
                }
            }
            _ => {}
        }
        self.ledger.release(object);
    }

    pub(super) fn now(&self, queue: QueueId) -> Mark {
        self.ledger.now(queue)
    }

    pub(super) fn ended(&mut self, mark: Mark) {
        if let Some(lane) = self.ledger.lanes.get_mut(&mark.queue) {
            lane.notes = lane.notes.max(mark.number);
            self.spares.iter_mut().for_each(|spare| spare.is_busy = false);
        }
    }

    pub(super) fn completed(&mut self, events: &[EventId]) {
        for &event in events {
            if let Some(mark) = self.ledger.mark_of(event) {
                self.ended(mark);
            }
        }
    }

    /// Notes an accepted command. `before` is where its queue stood when the call began.
    #[inline]
    pub(super) fn enqueued(
        &mut self,
        submission: &Submission<'_>,
        unmapped: Option<MemoryId>,
        before: Option<Mark>,
        event: Option<EventId>,
    ) {
        let queue = submission.queue;
        let (number, in_order) =
            self.ledger.lanes.get_mut(&queue).map_or((u64::MAX, false), |lane| {
                lane.issued += 1;
                (lane.issued, lane.in_order)
            });
        let this = Mark { queue, number };
        let mut uses = |buffer: MemoryId, mappings: isize| {
            let Some(record) = self.records.get_mut(&buffer) else {
                return;
            };
            match &mut record.uses[..] {
                [last] if last.queue == queue => *last = this,
                _ => record.add_use(this, submission.after, &self.ledger),
            }
            record.mappings = record.mappings.saturating_add_signed(mappings);
        };
        match &submission.command {
            Command::Launch(launch) => {
                for arg in launch.args() {
                    if let Arg::Memory(buffer) = *arg {
                        uses(buffer, 0);
                    }
                }
            }
            Command::Read { from, .. } => uses(from.memory, 0),
            Command::Write { to, .. } | Command::Fill { to, .. } => uses(to.memory, 0),
            Command::Copy { from, to } => [from, to].iter().for_each(|end| uses(end.memory, 0)),
            Command::Map { request, .. } => uses(request.region.memory, 1),
            Command::Unmap(_) => unmapped.into_iter().for_each(|buffer| uses(buffer, -1)),
            Command::Migrate(buffers, _) => buffers.iter().for_each(|&buffer| uses(buffer, 0)),
            Command::Marker | Command::Barrier => {}
        }

        let Some(before) = before.filter(|_| in_order) else {
            return;
        };
        // Where another thread's command came between, either may be first in the driver's queue.
        let proves = if number == before.number + 1 { this } else { before };
        if let Some(event) = event {
            self.ledger.add_event(event, proves);
        }
        // A blocking write may return as soon as the driver has copied its source.
        if submission.command.blocks() && !matches!(submission.command, Command::Write { .. }) {
            self.ended(proves);
        }
    }
}

fn has_ended(ledger: &Ledger<u64>, mark: &Mark) -> bool {
    ledger.lanes.get(&mark.queue).is_some_and(|lane| lane.notes >= mark.number)
}
