//! Keeps mappings and commands apart. This state lies above every layer, so no stack can remove it.
//!
//! A guard hands out a Rust slice, so nothing may change the memory beneath it. Commands therefore
//! sign in here, at the cost of a lock but no event: they note their queue, and a later map waits
//! for a marker on each queue that was noted, unless a layer orders it more finely. A queue that is
//! noted for all of the memory holds a pass until the next map, with which its commands skip the lock.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Event;
use super::counted::Counted;
use super::lane::Lane;
use super::shared::{PAUSE, Shared};
use crate::backend::{Handle, QueueId, Site};
use crate::{Error, Result, error};

/// How many visits a memory object remembers before it looks for those that are over.
const CROWD: usize = 16;

type Bytes = Range<usize>;

fn meet(a: &Bytes, b: &Bytes) -> bool {
    a.start < b.end && b.start < a.end
}

/// Who uses the memory of one buffer or image, through whichever clone or sub-buffer.
pub(super) struct Usage {
    bytes: usize,
    /// The numbers of the queues that may read, and write, without signing in; or 0.
    passes: [AtomicU64; 2],
    state: Mutex<State>,
    /// How many reading and writing commands have signed in but are not yet in their queue.
    enqueuing: [AtomicUsize; 2],
}

#[derive(Default)]
struct State {
    locks: Vec<Lock>,
    visits: SmallVec<[Visit; 2]>,
    /// Unmaps that may not have run yet, with the objects that they concern.
    unmaps: Vec<(Bytes, Event)>,
}

/// A live mapping.
#[derive(Clone, PartialEq)]
pub(super) struct Lock {
    /// The whole mapped object, which is what the specification bars commands from.
    pub(super) object: Bytes,
    /// The mapped bytes, which is what other maps are barred from.
    pub(super) mapped: Bytes,
    pub(super) writes: bool,
    pub(super) site: Site,
}

impl Lock {
    fn refusal(&self) -> Error {
        let purpose = if self.writes { "writing" } else { "reading" };
        error!(INVALID_OPERATION, "its memory was mapped for {purpose} at {}", self.site)
            .with_cure("drop that guard first")
    }
}

/// A queue that has read, or written, somewhere within `bytes`.
#[derive(Clone)]
struct Visit {
    lane: Arc<Lane>,
    writes: bool,
    bytes: Bytes,
}

impl Usage {
    pub(super) fn new(bytes: usize) -> Self {
        let (passes, state, enqueuing) = Default::default();
        Self { bytes, passes, state, enqueuing }
    }

    /// Whether a command need not sign in. The answer holds during an express call that has begun.
    #[inline]
    pub(super) fn has_pass(&self, queue: QueueId, writes: bool) -> bool {
        self.passes[usize::from(writes)].load(Ordering::SeqCst) == queue.serial()
    }

    /// Signs a command in until it is in its queue, and adds to `unmaps` those that it must wait for.
    #[inline]
    pub(super) fn enter(
        &self,
        object: &Bytes,
        writes: bool,
        lane: &Arc<Lane>,
        unmaps: &mut Vec<Event>,
    ) -> Result<Counted<'_>> {
        let mut state = self.state.lock();
        let conflict = |lock: &&Lock| (writes || lock.writes) && meet(&lock.object, object);
        if let Some(lock) = state.locks.iter().find(conflict) {
            return Err(lock.refusal());
        }
        if !state.unmaps.is_empty() {
            unmaps.extend(state.unmaps_before(object, lane));
        }
        let same = |visit: &&mut Visit| visit.writes == writes && Arc::ptr_eq(&visit.lane, lane);
        let known = state.visits.iter_mut().find(same).map(|visit| {
            visit.bytes = visit.bytes.start.min(object.start)..visit.bytes.end.max(object.end);
        });
        if known.is_none() {
            state.visits.push(Visit { lane: Arc::clone(lane), writes, bytes: object.clone() });
        }
        if object.len() == self.bytes && state.locks.is_empty() && state.unmaps.is_empty() {
            self.passes[usize::from(writes)].store(lane.id.serial(), Ordering::Release);
        }
        let entered = Counted::new(&self.enqueuing[usize::from(writes)]);
        // Asking for a status orders commands in the mock's eyes, so lanes are asked about rarely.
        let is_crowded = known.is_none() && state.visits.len() > CROWD;
        let has_unmaps = !state.unmaps.is_empty();
        drop(state);
        if is_crowded {
            self.forget_ended_visits();
        }
        if has_unmaps {
            self.forget_ended_unmaps();
        }
        Ok(entered)
    }

    /// Bars conflicting commands and maps from now on.
    pub(super) fn lock(&self, lock: &Lock) -> Result<()> {
        let mut state = self.state.lock();
        let conflict =
            |other: &&Lock| (lock.writes || other.writes) && meet(&lock.mapped, &other.mapped);
        if let Some(other) = state.locks.iter().find(conflict) {
            return Err(other.refusal());
        }
        state.locks.push(lock.clone());
        self.passes.iter().for_each(|pass| pass.store(0, Ordering::SeqCst));
        Ok(())
    }

    /// Blocks until the earlier commands that conflict with `lock` have ended, except those that a
    /// map on `lane` will follow anyway.
    pub(super) fn settle(&self, lock: &Lock, lane: &Arc<Lane>, shared: &Arc<Shared>) -> Result<()> {
        let state = self.state.lock();
        let unmaps: Vec<_> = state.unmaps_before(&lock.object, lane).collect();
        let conflicts =
            |visit: &&Visit| (lock.writes || visit.writes) && meet(&visit.bytes, &lock.object);
        let mut visits: SmallVec<[_; 2]> = state.visits.iter().filter(conflicts).cloned().collect();
        drop(state);
        let conflicting = &self.enqueuing[usize::from(!lock.writes)..];
        while conflicting.iter().any(|count| count.load(Ordering::Acquire) > 0) {
            std::thread::sleep(PAUSE);
        }
        visits.iter().for_each(|visit| shared.express.outwait(visit.lane.id));
        visits.retain(|visit| !(lane.follows(visit.lane.id) || shared.stack.orders_maps()));
        visits.sort_by_key(|visit| visit.lane.id);
        visits.dedup_by_key(|visit| visit.lane.id);
        visits.iter().try_for_each(|visit| visit.lane.drain(shared, lock.site))?;
        unmaps.iter().try_for_each(|unmap| unmap.wait_from(lock.site))
    }

    /// Lifts a lock. Later commands wait for `unmap`, if there is one.
    pub(super) fn unlock(&self, lock: &Lock, unmap: Option<Event>) {
        self.forget_ended_visits();
        self.forget_ended_unmaps();
        let mut state = self.state.lock();
        if let Some(index) = state.locks.iter().position(|other| other == lock) {
            state.locks.swap_remove(index);
        }
        state.unmaps.extend(unmap.map(|event| (lock.object.clone(), event)));
    }

    // Backends may call back, so these two ask them with the lock released.

    #[cold]
    fn forget_ended_visits(&self) {
        let mut ended = self.state.lock().visits.clone();
        ended.retain(|visit| visit.lane.has_ended());
        let is_over = |visit: &Visit| ended.iter().any(|it| it.lane.id == visit.lane.id);
        self.state.lock().visits.retain(|visit| !is_over(visit));
    }

    #[cold]
    fn forget_ended_unmaps(&self) {
        let mut ended = self.state.lock().unmaps.clone();
        ended.retain(|unmap| unmap.1.status().is_ok_and(|status| status.has_ended()));
        self.state.lock().unmaps.retain(|unmap| !ended.contains(unmap));
    }
}

impl State {
    #[inline]
    fn unmaps_before(&self, object: &Bytes, lane: &Lane) -> impl Iterator<Item = Event> {
        let unordered = |event: &Event| !event.queue_id().is_some_and(|queue| lane.follows(queue));
        let pending = self
            .unmaps
            .iter()
            .filter(move |(bytes, event)| meet(bytes, object) && unordered(event));
        pending.map(|unmap| unmap.1.clone())
    }
}
