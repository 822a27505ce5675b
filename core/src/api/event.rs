//! Events: to wait for, to await, and to be called back by.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::callback::{reporting, shield};
use super::owned::Owned;
use super::queue::QueueInner;
use crate::backend::{EventId, Profile, QueueId, Site, Stage, Status};
use crate::{Error, Result};

/// The progress of a command or a [`UserEvent`](super::UserEvent). Clones are cheap and equal.
///
/// It is a future, tied to no runtime, that resolves once the command has completed or failed.
/// The first poll flushes the queue and registers a callback; until then none exists. The queue of
/// an adopted event is for its owner to flush.
pub struct Event {
    inner: Arc<Inner>,
    waiter: Waiter,
}

struct Inner {
    owned: Owned<EventId>,
    /// `None` for a user event, or an adopted one.
    queue: Option<Arc<QueueInner>>,
    site: Site,
}

impl Event {
    pub(super) fn new(owned: Owned<EventId>, queue: Option<Arc<QueueInner>>, site: Site) -> Self {
        Self { inner: Arc::new(Inner { owned, queue, site }), waiter: Waiter::default() }
    }

    pub(super) fn owned(&self) -> &Owned<EventId> {
        &self.inner.owned
    }

    pub(super) fn queue_id(&self) -> Option<QueueId> {
        self.inner.queue.as_ref().map(|queue| queue.owned.id)
    }

    pub(super) fn is_user(&self) -> bool {
        self.inner.queue.is_none()
    }

    /// Its handle beneath the typed API.
    pub fn id(&self) -> EventId {
        self.owned().id
    }

    /// Names the event in errors, findings and traces.
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        self.owned().label(label);
        self
    }

    /// How far it has come. This flushes nothing, and unflushed work may never start.
    pub fn status(&self) -> Result<Status> {
        self.owned().backend().status(self.id())
    }

    /// Blocks until it has ended, and fails if it failed.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.wait_from(Site::here())
    }

    pub(super) fn wait_from(&self, site: Site) -> Result<()> {
        let waited = self.owned().backend().wait(&[self.id()], site);
        waited.map_err(|error| self.inner.explain(error))
    }

    /// Blocks until all these events of one context have ended, and fails if any failed.
    #[track_caller]
    pub fn wait_all<'a>(events: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let events: SmallVec<[_; 16]> = events.into_iter().collect();
        let Some(first) = events.first() else {
            return Ok(());
        };
        let ids: SmallVec<[_; 16]> = events.iter().map(|event| event.id()).collect();
        let waited = first.owned().backend().wait(&ids, Site::here());
        let has_failed = |event: &&&Self| matches!(event.status(), Ok(Status::Failed(_)));
        waited.map_err(|error| match events.iter().find(has_failed) {
            Some(failed) => failed.inner.explain(error),
            None => error,
        })
    }

    /// A future that resolves once the command is submitted, running or complete, or has failed.
    pub fn reached(&self, stage: Stage) -> Reached {
        Reached { event: self.clone(), stage }
    }

    /// Calls `callback` once the event has ended: on any thread, and perhaps before this returns.
    ///
    /// The callback must not block, build, or create a queue. If it panics, the panic stops there.
    #[track_caller]
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.on_stage(Stage::Complete, |status| callback(status.check()))
    }

    /// [`on_complete`](Self::on_complete) for any stage.
    #[track_caller]
    pub fn on_stage(
        &self,
        stage: Stage,
        callback: impl FnOnce(Status) + Send + 'static,
    ) -> Result<()> {
        let (hook, site) = (self.owned().shared.on_panic.lock().clone(), Site::here());
        let callback = shield(reporting(callback, hook, site));
        self.owned().backend().on_stage(self.id(), stage, callback, site)
    }

    /// When the command ran. It must have completed, on a queue with profiling.
    pub fn profile(&self) -> Result<Profile> {
        self.owned().backend().profile(self.id())
    }

    fn poll_stage(&mut self, stage: Stage, waker: &Waker) -> Poll<Result<()>> {
        let inner = &*self.inner;
        if let Some(slot) = &self.waiter.0 {
            match &mut *slot.lock() {
                Some(parked) => parked.clone_from(waker),
                // Called back already. Should the status lag behind, look again.
                None => waker.wake_by_ref(),
            }
        }
        // The status is asked for, not taken from the callback, which some drivers get wrong.
        if let Poll::Ready(outcome) = inner.poll_status(stage) {
            return Poll::Ready(outcome);
        }
        if self.waiter.0.is_some() {
            return Poll::Pending;
        }
        let slot = Arc::new(Mutex::new(Some(waker.clone())));
        let called = Arc::downgrade(&slot);
        self.waiter.0 = Some(slot);
        let wake = shield(move |_| {
            let waker = called.upgrade().and_then(|slot| slot.lock().take());
            waker.into_iter().for_each(Waker::wake);
        });
        let backend = inner.owned.backend();
        backend.on_stage(inner.owned.id, stage, wake, inner.site)?;
        inner.queue.iter().try_for_each(|queue| backend.flush(queue.owned.id))?;
        // Some drivers never call back for an event that ended just before the registration.
        inner.poll_status(stage)
    }
}

impl Inner {
    fn explain(&self, error: Error) -> Error {
        match self.queue {
            Some(_) => self.owned.shared.explain_failure(self.owned.id, error),
            None => error,
        }
    }

    fn poll_status(&self, stage: Stage) -> Poll<Result<()>> {
        let (backend, id) = (self.owned.backend(), self.owned.id);
        match backend.status(id)? {
            status if !status.has_reached(stage) => Poll::Pending,
            status => Poll::Ready(
                status.check().map_err(|error| self.explain(error.during("await").on(id))),
            ),
        }
    }
}

/// Where a polled future's waker waits for the callback, which takes it.
#[derive(Default)]
struct Waiter(Option<Arc<Mutex<Option<Waker>>>>);

impl Future for Event {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.poll_stage(Stage::Complete, context.waker())
    }
}

/// The future of [`Event::reached`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Reached {
    event: Event,
    stage: Stage,
}

impl Future for Reached {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let stage = self.stage;
        self.event.poll_stage(stage, context.waker())
    }
}

impl Clone for Event {
    fn clone(&self) -> Self {
        Self { inner: Arc::clone(&self.inner), waiter: Waiter::default() }
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Event {}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({} from {})", self.id(), self.inner.site)
    }
}
