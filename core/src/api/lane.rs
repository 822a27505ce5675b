//! Lets a map wait for a queue that has used its memory, also after that queue was dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::owned::Owned;
use super::shared::Shared;
use crate::backend::{EventId, QueueId, QueueInfo, Site, Status, Submission};
use crate::{Error, Result, error};

/// A queue as memory objects remember it, which does not keep it from being released.
pub(super) struct Lane {
    pub(super) id: QueueId,
    in_order: bool,
    /// Once the queue is dropped, a marker behind its last command.
    last: Mutex<Option<Arc<Result<Owned<EventId>>>>>,
    /// Set in place of that where a layer orders maps.
    is_dropped: AtomicBool,
}

impl Lane {
    pub(super) fn new(id: QueueId, info: QueueInfo) -> Self {
        Self { id, in_order: info.is_in_order(), last: Mutex::new(None), is_dropped: false.into() }
    }

    /// Whether a new command here runs after the earlier ones of `queue`.
    pub(super) fn follows(&self, queue: QueueId) -> bool {
        self.in_order && self.id == queue
    }

    /// Called as the queue is dropped, in case a memory object has yet to wait for it.
    pub(super) fn retire(this: &Arc<Self>, shared: &Arc<Shared>) {
        if shared.stack.orders_maps() {
            this.is_dropped.store(true, Ordering::Relaxed);
        } else if Arc::strong_count(this) > 1 {
            let marker = this.mark(shared, Site::here());
            *this.last.lock() = Some(Arc::new(marker));
        }
    }

    fn mark(&self, shared: &Arc<Shared>, site: Site) -> Result<Owned<EventId>> {
        let marker = Submission::marker(self.id, site);
        let withheld = || error!(INVALID_EVENT, "a layer withheld a marker's event");
        shared.create(site, |backend| backend.enqueue(marker)?.ok_or_else(withheld))
    }

    /// Blocks until the commands that are now in the queue have ended.
    pub(super) fn drain(&self, shared: &Arc<Shared>, site: Site) -> Result<()> {
        let last = || self.last.lock().clone();
        let marker = last().unwrap_or_else(|| match self.mark(shared, site) {
            // Another thread may have dropped the queue just now.
            Err(error) => last().unwrap_or_else(|| Arc::new(Err(error))),
            marker => Arc::new(marker),
        });
        shared.backend.wait(&[marker.as_ref().as_ref().map_err(Error::clone)?.id], site)
    }

    /// Whether no map will have to wait for it any more.
    pub(super) fn has_ended(&self) -> bool {
        let last = self.last.lock().clone();
        match last.as_deref() {
            Some(Ok(marker)) => marker.backend().status(marker.id).is_ok_and(Status::has_ended),
            _ => self.is_dropped.load(Ordering::Relaxed),
        }
    }
}
