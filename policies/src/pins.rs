//! How a layer gives up objects: its own at once, and those in use outside its lock later.

use cladding_core::backend::{Backend, EventId, HandleMap, Object, Site};
use cladding_core::{Code, Result};

/// The objects that a layer is using outside its lock, and the releases that wait for that to end.
#[derive(Default)]
pub(crate) struct Pins {
    pinned: HandleMap<Object, Pin>,
    due: Vec<Object>,
}

#[derive(Default)]
struct Pin {
    users: usize,
    releases: usize,
}

impl Pins {
    pub(crate) fn pin(&mut self, object: impl Into<Object>) {
        self.pinned.entry(object.into()).or_default().users += 1;
    }

    pub(crate) fn unpin(&mut self, object: impl Into<Object>) {
        let object = object.into();
        let Some(pin) = self.pinned.get_mut(&object) else {
            return;
        };
        pin.users -= 1;
        if pin.users == 0 {
            self.due.extend(std::iter::repeat_n(object, pin.releases));
            self.pinned.remove(&object);
        }
    }

    /// Takes over one release of the object if it is pinned, and says whether it was.
    pub(crate) fn postpone(&mut self, object: Object) -> bool {
        let pin = self.pinned.get_mut(&object);
        pin.map(|pin| pin.releases += 1).is_some()
    }

    /// Makes one release of the object due, now or once it is unpinned.
    pub(crate) fn release(&mut self, object: impl Into<Object>) {
        let object = object.into();
        if !self.postpone(object) {
            self.due.push(object);
        }
    }

    /// Makes every postponed release due.
    pub(crate) fn unpin_all(&mut self) {
        for (object, pin) in self.pinned.drain() {
            self.due.extend(std::iter::repeat_n(object, pin.releases));
        }
    }

    pub(crate) fn any_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub(crate) fn pop_due(&mut self) -> Option<Object> {
        self.due.pop()
    }
}

/// Gives up an object on a layer's own account, where there is no caller to tell of a failure.
pub(crate) fn discard(next: &dyn Backend, object: impl Into<Object>) {
    let object = object.into();
    if let Err(error) = next.release(object, Site::here()) {
        tracing::warn!("a layer could not release {object}: {error}");
    }
}

/// The event to hand up, of a command that was given one whether or not it was `wanted`.
pub(crate) fn keep_if(
    wanted: bool,
    next: &dyn Backend,
    mut event: Option<EventId>,
) -> Option<EventId> {
    if let Some(unwanted) = event.take_if(|_| !wanted) {
        discard(next, unwanted);
    }
    event
}

/// Waits for a layer's own event, and gives it up. It has ended even if it failed, which the
/// program learns from its own events.
pub(crate) fn outwait(next: &dyn Backend, event: EventId, site: Site) -> Result<()> {
    let waited = next.wait(&[event], site);
    discard(next, event);
    waited.or_else(|error| match error.code() {
        Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Ok(()),
        _ => Err(error),
    })
}

/// Releases what is due. `pop` takes the layer's lock for one [`Pins::pop_due`], since a release
/// may run or drop a callback.
pub(crate) fn release_due(next: &dyn Backend, pop: impl FnMut() -> Option<Object>) {
    std::iter::from_fn(pop).for_each(|object| discard(next, object));
}
