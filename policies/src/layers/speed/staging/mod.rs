//! Moves large transfers of ordinary memory through pinned chunks, copying on several threads.

mod crew;
mod cursor;
mod pipeline;
mod relay;
mod shelf;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cladding_core::backend::{
    Adopted, Area, Backend, Callback, Command, Contents, EventId, Foreign, Handle, HandleMap,
    HostMemory, Layer, MemoryId, NewMemory, Object, Pitch, QueueFlags, QueueId, QueueInfo, Region,
    Shape, Site, Source, Stage, Status, Submission, Target,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::{Mutex, RecursiveRwLock};

use super::pinned::PinnedRanges;
use crate::gates::{Gates, in_callback, marked, watch_gates};
use crate::pins::discard;
use crew::{Crew, Piece, Threads};
use cursor::Cursor;
use pipeline::{IN_FLIGHT, Pipeline, Route};
use relay::Relay;
use shelf::Shelf;

/// Queues share this many locks, which spares a launch the look-up of its own.
const TURNS: usize = 64;
/// How long a transfer waits for other threads to leave its queue before it goes unstaged.
const TURN_TIMEOUT: Duration = Duration::from_millis(100);

/// `staged-transfers`: large transfers of ordinary memory run at the speed of pinned memory, or
/// near it.
///
/// A driver copies ordinary memory to its own pinned memory on one thread, which is several times
/// slower than the bus. This layer does that copy on several, which start when first needed.
///
/// Blocking transfers go in chunks: spans of buffers, flat images, and new buffers' initial
/// contents. The layer stands aside inside callbacks, while a command waits on an unset user event,
/// and for an event that will be profiled.
///
/// A non-blocking transfer of a span goes through one pinned block, once six of its size have gone
/// without, and unless the context has had a user event. The blocks take at most 512 MiB. A write
/// is copied in the call that starts it, and a read in the call or callback that finds it ended.
pub fn staged_transfers() -> Policy {
    Staging::default().into()
}

/// The settings of [`staged_transfers`].
///
/// ```
/// # use cladding_core::Stack;
/// # use cladding_policies::layers::Staging;
/// let stack = Stack::new().with(Staging { threads: Some(4), ..Staging::default() });
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Staging {
    /// The most threads that copy. By default three quarters of the cores, up to 12; and nothing
    /// is staged with fewer than four cores, where it would not pay.
    pub threads: Option<usize>,
    /// The size of a chunk.
    pub chunk_bytes: usize,
    /// Smaller transfers are left to the driver. Where the host's cache holds them, waking the
    /// threads takes longer than they save.
    pub min_bytes: usize,
    /// From this size on, a new buffer's contents are written after it is made, staged or not. That
    /// is faster than handing them to the driver with the request, and lets a pool supply the memory.
    pub min_contents_bytes: usize,
    /// Pinning the chunks takes as long as moving about this much unstaged, so staging starts once
    /// a context's large transfers add up to it.
    pub warm_up_bytes: usize,
}

impl Default for Staging {
    fn default() -> Self {
        Self {
            threads: None,
            chunk_bytes: 2 << 20,
            min_bytes: 32 << 20,
            min_contents_bytes: 256 << 10,
            warm_up_bytes: 256 << 20,
        }
    }
}

impl Staging {
    fn threads(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        self.threads.unwrap_or_else(|| if *CORES < 4 { 0 } else { (*CORES * 3 / 4).min(12) })
    }
}

impl From<Staging> for Policy {
    fn from(mut settings: Staging) -> Self {
        settings.chunk_bytes = settings.chunk_bytes.max(1);
        let make = move |_: &dyn Backend| {
            let threads = Arc::new(Threads::new(settings.threads()));
            Stager {
                settings,
                shelf: Shelf::new(settings.chunk_bytes, 64),
                relay: Arc::new(Relay::new(Arc::clone(&threads))),
                threads,
                pinned: PinnedRanges::default(),
                traffic: AtomicUsize::new(0),
                queues: Mutex::default(),
                pixel_bytes: Mutex::default(),
                own_queues: Mutex::default(),
                turns: std::array::from_fn(|_| Turn::default()),
                gates: Gates::default(),
            }
        };
        Self::new("staged-transfers", make).at(Place::Memory).allowing_repeats()
    }
}

/// Held to read by every enqueue, and to write by a staged transfer. So no other thread's command
/// gets between the pieces of what the program sees as one command.
#[derive(Default)]
#[repr(align(64))]
struct Turn(RecursiveRwLock<()>);

struct Stager {
    settings: Staging,
    shelf: Shelf,
    threads: Arc<Threads>,
    relay: Arc<Relay>,
    pinned: PinnedRanges,
    /// The bytes of large transfers so far, up to the warm-up.
    traffic: AtomicUsize,
    queues: Mutex<HandleMap<QueueId, QueueInfo>>,
    /// Of each image.
    pixel_bytes: Mutex<HandleMap<MemoryId, usize>>,
    /// Idle queues for filling new buffers.
    own_queues: Mutex<Vec<QueueId>>,
    turns: [Turn; TURNS],
    gates: Gates,
}

impl Stager {
    fn turn(&self, queue: QueueId) -> &RecursiveRwLock<()> {
        &self.turns[queue.serial() as usize % TURNS].0
    }

    /// Whether staging pays for this memory. Counts it towards the warm-up.
    fn is_worthwhile(&self, host: &[u8]) -> bool {
        let Staging { min_bytes, warm_up_bytes, .. } = self.settings;
        let warms_up =
            |traffic: usize| (traffic < warm_up_bytes).then(|| traffic.saturating_add(host.len()));
        let is_warm = || {
            _ = self.traffic.fetch_update(Ordering::Relaxed, Ordering::Relaxed, warms_up);
            self.traffic.load(Ordering::Relaxed) >= warm_up_bytes
        };
        host.len() >= min_bytes.max(1)
            && self.settings.threads() > 0
            && !self.pinned.contain(host)
            && is_warm()
    }

    /// Stages a transfer, unless chunks or threads cannot be had.
    fn stage(
        &self,
        route: Route<'_>,
        host: Piece<'_>,
        wants_event: bool,
    ) -> Option<Result<Option<EventId>>> {
        let bytes = host.bytes().len();
        let chunk_bytes = self.settings.chunk_bytes;
        let share = self.settings.threads().div_ceil(self.shelf.leases() + 1);
        let threads = share.min(bytes.div_ceil(chunk_bytes / 2 + 1));
        // Two pieces or more for each thread, so that copying and moving overlap.
        let piece_bytes = bytes.div_ceil(2 * threads).next_multiple_of(4096).min(chunk_bytes);
        let piece_bytes = NonZero::new(piece_bytes - piece_bytes % route.cursor.grain)?.get();
        let wanted = bytes.div_ceil(piece_bytes).min(threads + threads / 2 + IN_FLIGHT);
        let mut lease = self.shelf.lease(route.next, wanted);
        if lease.free.len() < wanted.min(IN_FLIGHT + 2) {
            return None;
        }
        let pipeline = Pipeline::new(route, piece_bytes, &mut lease.free);
        Some(Crew::of(self.threads.pool()?, |crew| pipeline.run(crew, host, wants_event)))
    }

    #[inline(never)]
    fn try_staged(
        &self,
        next: &dyn Backend,
        submission: Submission<'_>,
    ) -> Option<Result<Option<EventId>>> {
        let Submission { queue, command, after, wants_event, element_bytes, site } = submission;
        let (region, pitch, host) = match command {
            Command::Write { from: Source::Slice(source), to, pitch } => {
                (to, pitch, Piece::Source(source))
            }
            Command::Read { from, to: Target::Slice(target), pitch } => {
                (from, pitch, Piece::Target(target))
            }
            _ => return None,
        };
        let unit = match region.area {
            Area::Pixels { .. } => *self.pixel_bytes.lock().get(&region.memory)?,
            _ => element_bytes,
        };
        let cursor = Cursor::new(region, pitch, unit)?;
        let host = host.prefix(cursor.bytes).filter(|host| self.is_worthwhile(host.bytes()))?;
        let info = *self.queues.lock().get(&queue)?;
        if wants_event && info.flags.contains(QueueFlags::PROFILING) {
            return None;
        }
        let _alone = match info.is_in_order() {
            true => Some(self.turn(queue).try_write_for(TURN_TIMEOUT)?),
            false => None,
        };
        // The thread that would set the event might first need this queue.
        self.gates.are_open().then_some(())?;
        self.stage(Route { next, queue, after, site, cursor, element_bytes }, host, wants_event)
    }

    /// Writes a new buffer's contents, on a queue that holds nothing else.
    fn initialise(
        &self,
        next: &dyn Backend,
        memory: MemoryId,
        source: &[u8],
        site: Site,
    ) -> Result<()> {
        let idle = self.own_queues.lock().pop();
        let queue = idle.map_or_else(|| next.create_queue(QueueInfo::default(), site), Ok)?;
        let to = Region::span(memory, 0, source.len());
        let written = Cursor::new(to, Pitch::TIGHT, 1)
            .filter(|_| self.is_worthwhile(source))
            .map(|cursor| Route { next, queue, after: &[], site, cursor, element_bytes: 0 })
            .and_then(|route| self.stage(route, Piece::Source(source), false))
            .unwrap_or_else(|| {
                let write = Command::Write { from: Source::Slice(source), to, pitch: Pitch::TIGHT };
                next.enqueue(Submission { site, ..Submission::new(queue, write) })?;
                next.finish(queue, site).map(|()| None)
            });
        self.own_queues.lock().push(queue);
        written.map(drop)
    }
}

/// The length of a command's host memory.
#[inline]
fn host_bytes(command: &Command<'_>) -> usize {
    match command {
        Command::Write { from, .. } => from.bytes(),
        Command::Read { to, .. } => to.bytes(),
        _ => 0,
    }
}

impl Layer for Stager {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        self.gates.note(submission.after, || ());
        let blocks = submission.command.blocks();
        let is_large = host_bytes(&submission.command) >= self.settings.min_bytes.max(1);
        let may_stage = is_large && !in_callback();
        if may_stage
            && blocks
            && let Some(outcome) = self.try_staged(next, submission.reborrow())
        {
            return self.relay.landed(outcome);
        }
        // A staged transfer may be waiting for the very thread that runs a callback.
        let turn = self.turn(submission.queue);
        let shared = turn.try_read().or_else(|| (!in_callback()).then(|| turn.read()));
        // A read that a user event cuts short must leave its target as it was.
        if may_stage
            && !self.gates.any_ever()
            && let Some(outcome) = self.relay.start(next, &submission, |it| self.is_worthwhile(it))
        {
            return outcome;
        }
        let outcome = next.enqueue(submission);
        drop(shared);
        if blocks { self.relay.landed(outcome) } else { outcome }
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        self.relay.landed(next.finish(queue, site))
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        self.relay.landed(next.wait(events, site))
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        let status = next.status(event)?;
        Ok(if status.has_ended() { self.relay.landed(status) } else { status })
    }

    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        let relay = Arc::clone(&self.relay);
        let callback = Box::new(move |status| callback(relay.landed(status)));
        next.on_stage(event, stage, marked(callback), site)
    }

    watch_gates!(create_user_event);

    watch_gates!(set_user_event);

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let source = match (new.info.shape, new.contents) {
            (Shape::Buffer { bytes }, Contents::Copy(source, _)) => source.get(..bytes),
            _ => None,
        };
        let Some(source) = source.filter(|source| {
            new.info.flags.host_writes()
                && !in_callback()
                && source.len() >= self.settings.min_contents_bytes
                && self.gates.are_open()
        }) else {
            let memory = next.create_memory(new)?;
            if let Some(image) = new.info.image() {
                self.pixel_bytes.lock().insert(memory, image.format.pixel_bytes());
            }
            return Ok(memory);
        };
        let contents = Contents::Undefined;
        let memory = next.create_memory(NewMemory { contents, ..new })?;
        let written = self.initialise(next, memory, source, new.site);
        written.inspect_err(|_| discard(next, memory))?;
        Ok(memory)
    }

    fn allocate_host(&self, next: &dyn Backend, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(self.pinned.list(next.allocate_host(bytes)?))
    }

    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        let queue = next.create_queue(info, site)?;
        self.queues.lock().insert(queue, info);
        Ok(queue)
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        if let Adopted::Queue(queue, info) = adopted {
            self.queues.lock().insert(queue, info);
        }
        Ok(adopted)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        match object {
            Object::Queue(queue) => drop(self.queues.lock().remove(&queue)),
            Object::Memory(memory) => drop(self.pixel_bytes.lock().remove(&memory)),
            _ => {}
        }
        next.release(object, site)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        self.shelf.clear();
        let queues = std::mem::take(&mut *self.own_queues.lock());
        queues.into_iter().for_each(|queue| discard(next, queue));
        let closed = self.relay.landed(next.close());
        self.relay.clear();
        closed
    }
}
