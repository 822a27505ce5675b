//! A pool of queues, over all the devices of a context.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::{Mutex, Once};

use super::{Context, Event, Queue};
use crate::backend::QueueFlags;
use crate::{Result, ensure};

/// Some queues on each device, lent to one job at a time. Clones share the pool.
///
/// Jobs get a queue in the order in which they asked. A queue comes back once its job's commands
/// have ended, well or badly, so a faster device does more of the work.
///
/// ```
/// # use cladding_core::{Buffer, Context, QueueFlags, Result};
/// # fn demo(gpu: &Context, tiles: &[Buffer<f32>]) -> Result<()> {
/// let pool = gpu.queue_pool(2, QueueFlags::empty())?;
/// for tile in tiles {
///     pool.acquire()?.fill(tile, 1.0)?;
/// }
/// pool.close();
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct QueuePool {
    inner: Arc<Inner>,
}

struct Inner {
    state: Mutex<State>,
    size: usize,
    drained: Once,
}

#[derive(Default)]
struct State {
    idle: VecDeque<Queue>,
    /// Queues whose lease has ended, but not yet its commands.
    draining: Vec<Draining>,
    /// Nobody waits while a queue is idle.
    line: VecDeque<Arc<Ticket>>,
    closed: bool,
}

struct Draining {
    queue: Queue,
    marker: Event,
    /// Whether the marker has a callback. It gets one only once somebody waits.
    watched: bool,
}

/// A place in the line, to which a queue is handed directly, so that no newcomer can snatch it.
type Ticket = Mutex<(Option<Queue>, Option<Waker>)>;

impl Context {
    /// Creates a pool with `per_device` queues on each of the context's devices.
    #[track_caller]
    pub fn queue_pool(&self, per_device: usize, flags: QueueFlags) -> Result<QueuePool> {
        ensure!(per_device > 0, INVALID_VALUE, "a pool needs at least one queue per device");
        let mut idle = VecDeque::new();
        for device in (0..per_device).flat_map(|_| self.devices()) {
            idle.push_back(self.new_queue_on(device, flags)?);
        }
        let (size, state) = (idle.len(), Mutex::new(State { idle, ..State::default() }));
        Ok(QueuePool { inner: Arc::new(Inner { state, size, drained: Once::new() }) })
    }
}

impl QueuePool {
    /// How many queues it has in all.
    pub fn size(&self) -> usize {
        self.inner.size
    }

    /// Blocks until a queue is free. Fails if the pool is closed.
    pub fn acquire(&self) -> Result<Lease> {
        Ok(self.block_on(self.join_line()?))
    }

    /// [`acquire`](Self::acquire) as a future. Dropping it gives up its place in the line.
    pub async fn acquire_async(&self) -> Result<Lease> {
        Ok(self.join_line()?.await)
    }

    /// Refuses new jobs, and blocks until those that hold or wait for a queue have ended.
    ///
    /// A thread that holds a [`Lease`] must drop it first.
    pub fn close(&self) {
        // Taking every queue, behind all who wait already, is what drains the pool.
        self.inner.drained.call_once(|| {
            let mut state = self.inner.state.lock();
            state.closed = true;
            let places: Vec<_> = (0..self.size()).map(|_| self.place(&mut state)).collect();
            drop(state);
            self.watch();
            places.into_iter().for_each(|place| self.block_on(place).pool = None);
        });
    }

    fn join_line(&self) -> Result<Place> {
        let mut state = self.inner.state.lock();
        ensure!(!state.closed, INVALID_OPERATION, "the queue pool is closed");
        let place = self.place(&mut state);
        drop(state);
        self.watch();
        Ok(place)
    }

    fn place(&self, state: &mut State) -> Place {
        let queue = state.idle.pop_front();
        let must_wait = queue.is_none();
        let ticket = Arc::new(Mutex::new((queue, None)));
        state.line.extend(must_wait.then(|| Arc::clone(&ticket)));
        Place { pool: self.clone(), ticket }
    }

    fn block_on(&self, mut place: Place) -> Lease {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut poll = || Pin::new(&mut place).poll(&mut task::Context::from_waker(&waker));
        let mut has_waited = false;
        loop {
            if let Poll::Ready(lease) = poll() {
                return lease;
            }
            if std::mem::replace(&mut has_waited, true) {
                self.reclaim_ended();
            }
            thread::park_timeout(Duration::from_millis(50));
        }
    }

    /// Without the layer that mends it, some drivers never call back for a failed command.
    fn reclaim_ended(&self) {
        let markers: Vec<_> =
            self.inner.state.lock().draining.iter().map(|it| it.marker.clone()).collect();
        for marker in markers {
            if !marker.status().is_ok_and(|status| !status.has_ended()) {
                self.reclaim(marker.id());
            }
        }
    }

    /// If somebody waits, has every draining queue report its end.
    fn watch(&self) {
        let mut state = self.inner.state.lock();
        if state.line.is_empty() {
            return;
        }
        let unwatched = state.draining.iter_mut().filter(|it| !it.watched);
        let markers: Vec<_> = unwatched
            .map(|it| {
                it.watched = true;
                it.marker.clone()
            })
            .collect();
        drop(state);
        for marker in markers {
            let (pool, id) = (Arc::downgrade(&self.inner), marker.id());
            let reclaim =
                move |_| pool.upgrade().into_iter().for_each(|inner| Self { inner }.reclaim(id));
            if marker.on_complete(reclaim).is_err() {
                self.reclaim(id);
            }
        }
    }

    fn reclaim(&self, marker: crate::backend::EventId) {
        let mut state = self.inner.state.lock();
        let index = state.draining.iter().position(|it| it.marker.id() == marker);
        let drained = index.map(|index| state.draining.remove(index));
        drop(state);
        drained.into_iter().for_each(|drained| self.hand_on(drained.queue));
    }

    fn hand_on(&self, queue: Queue) {
        let mut state = self.inner.state.lock();
        let Some(ticket) = state.line.pop_front() else {
            return state.idle.push_back(queue);
        };
        let (_, waker) = std::mem::replace(&mut *ticket.lock(), (Some(queue), None));
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl fmt::Debug for QueuePool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueuePool").field("size", &self.size()).finish_non_exhaustive()
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

struct Place {
    pool: QueuePool,
    ticket: Arc<Ticket>,
}

impl Future for Place {
    type Output = Lease;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Lease> {
        let parked = (None, Some(context.waker().clone()));
        let (queue, _) = std::mem::replace(&mut *self.ticket.lock(), parked);
        queue.map_or(Poll::Pending, |queue| {
            Poll::Ready(Lease { queue, pool: Some(self.pool.clone()) })
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.pool.inner.state.lock().line.retain(|other| !Arc::ptr_eq(other, &self.ticket));
        let unclaimed = self.ticket.lock().0.take();
        unclaimed.into_iter().for_each(|queue| self.pool.hand_on(queue));
    }
}

/// The use of one of a pool's queues. Dropping it flushes the queue, and does not block.
#[derive(Debug)]
pub struct Lease {
    queue: Queue,
    /// `None` once the pool has closed and keeps the queue.
    pool: Option<QueuePool>,
}

impl Deref for Lease {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (Some(pool), queue) = (&self.pool, self.queue.clone()) else {
            return;
        };
        match queue.marker().and_then(|marker| queue.flush().map(|()| marker)) {
            Ok(marker) => {
                pool.inner.state.lock().draining.push(Draining { queue, marker, watched: false });
                pool.watch();
            }
            // Its end cannot be known, and lending it early is better than losing it.
            Err(_) => pool.hand_on(queue),
        }
    }
}
