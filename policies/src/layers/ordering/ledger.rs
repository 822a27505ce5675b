//! The commands that may not have ended, and what each uses. Nothing here calls the backend.

use cladding_core::Result;
use cladding_core::backend::{
    Access, Block, Catalog, Command, EventId, HandleMap, MemoryId, MemoryInfo, QueueFlags, QueueId,
    QueueInfo,
};
use smallvec::SmallVec;

use super::index::{Index, Ticket};
use super::record::{Calls, Queue, Record};
use super::run::Run;
use crate::pins::Pins;

pub(super) type Accesses = SmallVec<[Access; 8]>;
pub(super) type Tickets = SmallVec<[Ticket; 8]>;

/// A memory object with its sub-buffers, any of which may outlive it.
#[derive(Default)]
struct Family {
    members: usize,
    index: Index,
}

/// A moment, to tell later which commands had been enqueued by then.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    clock: u64,
    /// The run and its number of calls, if they had all returned.
    run: Option<(Ticket, u64)>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) catalog: Catalog,
    pub(super) pins: Pins,
    families: HandleMap<MemoryId, Family>,
    pub(super) queues: HandleMap<QueueId, Queue>,
    /// Present exactly while there is one queue, and it is in order.
    run: Option<Run>,
    clock: u64,
    /// The commands that were entered since the last sweep, and how many it left.
    unswept: usize,
    survivors: usize,
}

impl Ledger {
    pub(super) fn add_memory(&mut self, id: MemoryId, info: MemoryInfo) {
        self.catalog.add_memory(id, info);
        let root = self.catalog.memory(id).map_or(id, |record| record.root);
        self.families.entry(root).or_default().members += 1;
    }

    pub(super) fn remove_memory(&mut self, id: MemoryId) {
        let Ok(root) = self.catalog.memory(id).map(|record| record.root) else {
            return;
        };
        let _ = self.catalog.remove(id.into());
        let family = self.families.entry(root).or_default();
        family.members = family.members.saturating_sub(1);
        if family.members == 0 {
            self.families.remove(&root);
            self.run.iter_mut().for_each(|run| run.forget(root));
        }
    }

    pub(super) fn add_queue(&mut self, id: QueueId, info: QueueInfo) {
        if !info.flags.contains(QueueFlags::ON_DEVICE) {
            let records = HandleMap::default();
            let queue = Queue {
                in_order: info.is_in_order(),
                released: false,
                records,
                lacks_event: false,
                streak: 0,
                open: Vec::new(),
            };
            self.queues.insert(id, queue);
            self.review_queues();
        }
    }

    /// Its commands stay in the ledger until they have ended.
    pub(super) fn remove_queue(&mut self, id: QueueId) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.released = true;
            queue.records.values_mut().for_each(|record| record.flushed = true);
            self.review_queues();
        }
    }

    /// Notes a command in the run and returns the run's ticket, if there is one on this queue.
    #[inline]
    pub(super) fn join_run(
        &mut self,
        queue: QueueId,
        command: &Command<'_>,
    ) -> Option<Result<Ticket>> {
        let run = self.run.as_mut().filter(|run| run.ticket.queue == queue)?;
        let noted = footprint(&self.catalog, command, |access| run.note(access));
        Some(noted.map(|()| {
            run.calls.begin();
            run.ticket
        }))
    }

    /// Turns the run into a record, and starts another if that is still possible.
    pub(super) fn end_run(&mut self) {
        self.file_run();
        self.review_queues();
    }

    /// Enters a command that is about to be enqueued.
    pub(super) fn begin(&mut self, queue: QueueId, accesses: Accesses) -> Ticket {
        let (ticket, mut calls) = (self.issue(queue), Calls::default());
        calls.begin();
        self.file(ticket, accesses, calls);
        ticket
    }

    /// Notes that a call has returned.
    #[inline]
    pub(super) fn settle(&mut self, ticket: Ticket) {
        if let Some(run) = self.run.as_mut().filter(|run| run.ticket == ticket) {
            run.calls.returned += 1;
            return;
        }
        let clock = self.tick();
        if let Some(record) = self.record(ticket) {
            record.calls.returned += 1;
            record.settled = clock;
            // A marker that was placed during the call may have come before its command.
            if let Some(marker) = record.event.take() {
                self.pins.release(marker);
                self.note_eventless(ticket.queue);
            }
        }
    }

    /// Takes over one reference to an event that ends no earlier than the ticket's commands.
    pub(super) fn attach(&mut self, ticket: Ticket, event: EventId) {
        let spare = match self.record(ticket) {
            Some(record) => {
                record.flushed = false;
                record.event.replace(event)
            }
            None => Some(event),
        };
        spare.into_iter().for_each(|event| self.pins.release(event));
    }

    /// Lets a command stand in for the earlier ones of its queue that it covers, so that a search
    /// does not meet every command of a long chain.
    pub(super) fn hide_behind(&mut self, ticket: Ticket) {
        let Some(queue) = self.queues.get(&ticket.queue) else {
            return;
        };
        let Some(record) = queue.records.get(&ticket.number) else {
            return;
        };
        let precedes = |number| {
            queue
                .records
                .get(&number)
                .is_some_and(|other| other.event.is_some() && other.precedes(ticket.number))
        };
        for access in record.accesses.iter().filter(|access| queue.in_order || access.writes) {
            if let Some(family) = self.families.get_mut(&access.root) {
                family.index.hide(ticket.queue, access, precedes);
            }
        }
    }

    /// Brings back what [`hide_behind`](Self::hide_behind) hid. A command that fails may do so
    /// before those that it stood in for have ended.
    pub(super) fn unhide(&mut self) {
        for (&id, queue) in &self.queues {
            for (&number, record) in &queue.records {
                each_entry(&mut self.families, Ticket { queue: id, number }, record, Index::insert);
            }
        }
    }

    /// The fewest tickets that a command with these accesses must wait for, in ascending order.
    pub(super) fn blockers(&self, queue: QueueId, accesses: &[Access]) -> Tickets {
        let skipped = Some(queue).filter(|queue| self.is_in_order(*queue));
        let mut tickets = Tickets::new();
        for access in accesses {
            if let Some(family) = self.families.get(&access.root) {
                tickets.extend(family.index.conflicts(access, skipped));
            }
        }
        tickets.sort_unstable_by(|a, b| b.cmp(a));
        tickets.dedup_by(|earlier, later| {
            let is_implied =
                || self.peek(*earlier).is_some_and(|record| record.precedes(later.number));
            earlier == later
                || (earlier.queue == later.queue && self.is_in_order(later.queue) && is_implied())
        });
        tickets.reverse();
        tickets
    }

    /// Forgets a ticket whose commands have ended, or were never enqueued.
    pub(super) fn retire(&mut self, ticket: Ticket) {
        let Some(queue) = self.queues.get_mut(&ticket.queue) else {
            return;
        };
        if let Some(record) = queue.records.remove(&ticket.number) {
            each_entry(&mut self.families, ticket, &record, Index::remove);
            record.event.into_iter().for_each(|event| self.pins.release(event));
        }
        if queue.released && queue.records.is_empty() {
            self.review_queues();
        }
    }

    pub(super) fn now(&self) -> Moment {
        let idle = self.run.as_ref().filter(|run| !run.calls.under_way());
        Moment { clock: self.clock, run: idle.map(|run| (run.ticket, run.calls.begun)) }
    }

    /// Forgets what a queue held at `moment`, now that it has ended. `own_calls` is how many of the
    /// run's calls since then are the caller's.
    pub(super) fn drained(&mut self, id: QueueId, moment: Moment, own_calls: u64) {
        if let Some(run) = self.run.as_mut().filter(|run| run.ticket.queue == id)
            && moment.run.is_some_and(|(ticket, begun)| {
                ticket == run.ticket && begun + own_calls == run.calls.begun
            })
        {
            run.forget_all();
        }
        let Some(queue) = self.queues.get_mut(&id).filter(|queue| !queue.records.is_empty()) else {
            return;
        };
        for (number, record) in
            queue.records.extract_if(|_, record| record.precedes(moment.clock + 1))
        {
            each_entry(&mut self.families, Ticket { queue: id, number }, &record, Index::remove);
            record.event.into_iter().for_each(|event| self.pins.release(event));
        }
        queue.records.shrink_to(4 * SWEEP_INTERVAL + 2 * queue.records.len());
    }

    /// The tickets of a queue that have come to rest without an event. They are open no longer.
    pub(super) fn eventless(&mut self, id: QueueId) -> Tickets {
        let Some(queue) = self.queues.get_mut(&id).filter(|queue| queue.lacks_event) else {
            return Tickets::new();
        };
        (queue.streak, queue.open) = (0, Vec::new());
        let eventless = queue.records.iter().filter(|(_, record)| record.event.is_none());
        queue.lacks_event = eventless.clone().next().is_some();
        let at_rest = eventless.filter(|(_, record)| !record.calls.under_way());
        at_rest.map(|(&number, _)| Ticket { queue: id, number }).collect()
    }

    pub(super) fn note_eventless(&mut self, id: QueueId) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.lacks_event = true;
        }
    }

    /// Whether enough has happened since the last sweep to pay for another.
    pub(super) fn sweep_is_due(&mut self) -> bool {
        let is_due = self.unswept >= self.survivors.max(SWEEP_INTERVAL);
        if is_due {
            self.unswept = 0;
        }
        is_due
    }

    pub(super) fn note_sweep(&mut self) {
        self.survivors = self.queues.values().map(|queue| queue.records.len()).sum();
    }

    /// Every ticket, in no particular order.
    pub(super) fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.queues.iter().flat_map(|(&queue, entry)| {
            entry.records.keys().map(move |&number| Ticket { queue, number })
        })
    }

    pub(super) fn record(&mut self, ticket: Ticket) -> Option<&mut Record> {
        self.queues.get_mut(&ticket.queue)?.records.get_mut(&ticket.number)
    }

    pub(super) fn peek(&self, ticket: Ticket) -> Option<&Record> {
        self.queues.get(&ticket.queue)?.records.get(&ticket.number)
    }

    pub(super) fn is_in_order(&self, id: QueueId) -> bool {
        self.queues.get(&id).is_some_and(|queue| queue.in_order)
    }

    pub(super) fn is_live(&self, id: QueueId) -> bool {
        self.queues.get(&id).is_some_and(|queue| !queue.released)
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn issue(&mut self, queue: QueueId) -> Ticket {
        Ticket { queue, number: self.tick() }
    }

    fn file(&mut self, ticket: Ticket, accesses: Accesses, calls: Calls) {
        let record = Record { accesses, calls, settled: self.tick(), event: None, flushed: false };
        if let Some(queue) = self.queues.get_mut(&ticket.queue) {
            each_entry(&mut self.families, ticket, &record, Index::insert);
            queue.records.insert(ticket.number, record);
            self.unswept += 1;
        }
    }

    fn file_run(&mut self) {
        let Some(run) = self.run.take() else { return };
        let accesses: Accesses = run.accesses().collect();
        if !accesses.is_empty() {
            self.file(run.ticket, accesses, run.calls);
            self.note_eventless(run.ticket.queue);
        }
    }

    /// Drops released queues that have run dry, and starts or ends the run to suit the rest.
    fn review_queues(&mut self) {
        self.queues.retain(|_, queue| !(queue.released && queue.records.is_empty()));
        let mut ids = self.queues.keys().copied();
        let only = ids
            .next()
            .filter(|&id| ids.next().is_none() && self.is_in_order(id) && self.is_live(id));
        if self.run.as_ref().map(|run| run.ticket.queue) != only {
            self.file_run();
            self.run = only.map(|queue| Run::new(self.issue(queue)));
        }
    }
}

/// The fewest commands between two sweeps for ended ones.
pub(super) const SWEEP_INTERVAL: usize = 64;

fn each_entry(
    families: &mut HandleMap<MemoryId, Family>,
    ticket: Ticket,
    record: &Record,
    change: fn(&mut Index, Ticket, usize, &Access),
) {
    for (place, access) in record.accesses.iter().enumerate() {
        if let Some(family) = families.get_mut(&access.root) {
            change(&mut family.index, ticket, place, access);
        }
    }
}

/// A command's footprint, in which a map or an unmap takes the whole object: the specification
/// forbids using any part of one that is mapped. A migration writes, since it moves the bytes from
/// under readers and mappings.
#[inline]
pub(super) fn footprint(
    catalog: &Catalog,
    command: &Command<'_>,
    mut visit: impl FnMut(Access),
) -> Result<()> {
    match command {
        Command::Map { .. } | Command::Unmap(_) => {
            let block = Block::span(0, usize::MAX)?;
            catalog.footprint(command, |access| visit(Access { block, ..access }))
        }
        Command::Migrate(..) => {
            catalog.footprint(command, |access| visit(Access { writes: true, ..access }))
        }
        _ => catalog.footprint(command, visit),
    }
}
