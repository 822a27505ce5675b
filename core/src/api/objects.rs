//! A context's live objects, and the user events behind which their releases have to wait.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RecursiveRwLock};

use super::owned::Owned;
use super::shared::Shared;
use crate::backend::{EventId, HandleMap, Object, Site, Status};
use crate::{Code, Error, Result};

/// The code with which a user event fails if it is dropped, or its context closed, while unset.
pub(super) const ABANDONED: Code = Code::INVALID_EVENT;

#[derive(Default)]
pub(super) struct Objects {
    state: Mutex<State>,
    /// Read-locked during a release, so that no command starts to wait on a user event meanwhile.
    releasing: RecursiveRwLock<()>,
}

#[derive(Default)]
struct State {
    /// Everything not yet released, with where it was made.
    live: HandleMap<Object, Site>,
    /// The unset user events, and whether a command waits on each.
    unset: HandleMap<EventId, bool>,
    /// How many of those a command waits on. While any, only events may be released.
    gates: usize,
    deferred: Vec<Object>,
    /// The last user event that was failed, and its code.
    failed: Option<(EventId, Code)>,
}

impl Objects {
    pub(super) fn add(&self, object: Object, site: Site) {
        self.state.lock().live.insert(object, site);
    }

    /// The unset user events, oldest first.
    pub(super) fn unset(&self) -> Vec<EventId> {
        let mut unset: Vec<_> = self.state.lock().unset.keys().copied().collect();
        unset.sort_unstable();
        unset
    }

    /// Takes out the live objects, in an order in which they can be released.
    pub(super) fn take_all(&self) -> Vec<(Object, Site)> {
        let mut live: Vec<_> = self.state.lock().live.drain().collect();
        live.sort_unstable_by_key(|(object, _)| *object);
        live
    }
}

impl Shared {
    pub(super) fn create_user_event(self: &Arc<Self>, site: Site) -> Result<Owned<EventId>> {
        self.create(site, |backend| {
            let event = backend.create_user_event(site)?;
            self.objects.state.lock().unset.insert(event, false);
            Ok(event)
        })
    }

    /// Notes that a command is about to wait on a user event.
    pub(super) fn gate(&self, event: EventId) {
        let mut state = self.objects.state.lock();
        if let Some(gating @ false) = state.unset.get_mut(&event) {
            *gating = true;
            state.gates += 1;
            drop(state);
            // The limit is for a release on this very thread, from which a driver called back.
            drop(self.objects.releasing.try_write_for(Duration::from_secs(1)));
        }
    }

    /// Sets a user event, then makes the releases that had to wait for it.
    pub(super) fn set_user_event(
        self: &Arc<Self>,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        // First, since failing it wakes those who will ask.
        if let Err(code @ Code(..0)) = outcome
            && let mut state = self.objects.state.lock()
            && state.unset.contains_key(&event)
        {
            state.failed = Some((event, code));
        }
        self.backend.set_user_event(event, outcome, site)?;
        let mut state = self.objects.state.lock();
        state.gates -= usize::from(state.unset.remove(&event) == Some(true));
        if state.gates == 0 {
            let deferred = std::mem::take(&mut state.deferred);
            drop(state);
            deferred.into_iter().for_each(|object| self.release(object));
        }
        Ok(())
    }

    /// Names the user event behind a command's failure. Drivers pass its code on to the command,
    /// or give a status that says only that something failed.
    #[cold]
    pub(super) fn explain_failure(&self, command: EventId, error: Error) -> Error {
        const FAILED: Code = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let failed = self.objects.state.lock().failed;
        let (Some((user, code)), Ok(Status::Failed(status))) =
            (failed, self.backend.status(command))
        else {
            return error;
        };
        if error.code() != FAILED
            || error.has_payload()
            || ![code, FAILED, Code(-1)].contains(&status)
        {
            return error;
        }
        let how = match code {
            ABANDONED => "which was dropped unset".into(),
            code => format!("with {code}"),
        };
        error.because(format!(
            "it waited for an event that failed; the last user event to fail was {user}, {how}"
        ))
    }

    /// Releases an object, now or once no command waits on an unset user event.
    pub(super) fn release(self: &Arc<Self>, object: Object) {
        // Closing releases whatever is left.
        let Ok(_call) = self.enter() else { return };
        let is_event = matches!(object, Object::Event(_));
        let _releasing = (!is_event).then(|| self.objects.releasing.read());
        let mut state = self.objects.state.lock();
        if state.gates > 0 && !is_event {
            state.deferred.push(object);
        } else if let Some(site) = state.live.remove(&object) {
            drop(state);
            if let Err(error) = self.backend.release(object, site) {
                tracing::warn!(%error, "a release failed");
            }
        }
    }
}
