//! What defects remember about events: for as long as one lives, or until a user event is set.

use cladding_core::backend::{EventId, HandleMap, Object};
use parking_lot::Mutex;

/// A value for some of a context's events, with the count of the program's references.
pub(super) struct Notes<T>(Mutex<HandleMap<EventId, (T, usize)>>);

impl<T> Default for Notes<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Copy> Notes<T> {
    /// Notes a new event, if there is one.
    pub(super) fn add(&self, event: Option<EventId>, value: T) {
        self.0.lock().extend(event.map(|event| (event, (value, 1))));
    }

    pub(super) fn get(&self, event: EventId) -> Option<T> {
        self.0.lock().get(&event).map(|note| note.0)
    }

    pub(super) fn retain(&self, event: EventId) {
        self.0.lock().entry(event).and_modify(|note| note.1 += 1);
    }

    /// Counts a release, and returns the note if that was the last of a noted event.
    pub(super) fn release(&self, object: Object) -> Option<T> {
        let Object::Event(event) = object else {
            return None;
        };
        let mut notes = self.0.lock();
        let (value, references) = notes.remove(&event)?;
        if references > 1 {
            notes.insert(event, (value, references - 1));
        }
        (references == 1).then_some(value)
    }
}

/// [`Layer::retain_event`](cladding_core::backend::Layer::retain_event) for a field `notes`.
macro_rules! count_references {
    () => {
        fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
            next.retain_event(event).inspect(|()| self.notes.retain(event))
        }
    };
}

pub(super) use count_references;

/// The user events that are not yet set, each with a value for every command that waits for it.
pub(super) struct Gates<T>(Mutex<HandleMap<EventId, Vec<T>>>);

impl<T> Default for Gates<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Copy> Gates<T> {
    pub(super) fn add(&self, gate: EventId) {
        self.0.lock().insert(gate, Vec::new());
    }

    /// Notes a command with this wait list, and says whether that holds a gate.
    pub(super) fn note(&self, after: &[EventId], waiter: T) -> bool {
        let (mut gates, mut is_gated) = (self.0.lock(), false);
        for event in after {
            if let Some(waiters) = gates.get_mut(event) {
                waiters.push(waiter);
                is_gated = true;
            }
        }
        is_gated
    }

    pub(super) fn find(&self, is_meant: impl Fn(&T) -> bool) -> Option<T> {
        self.0.lock().values().flatten().copied().find(is_meant)
    }

    /// Forgets a user event that is being set, and returns what waited for it.
    pub(super) fn open(&self, gate: EventId) -> Vec<T> {
        self.0.lock().remove(&gate).unwrap_or_default()
    }
}
