//! Callbacks that come too early, tell the wrong status, or never come.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use cladding_core::Result;
use cladding_core::backend::{
    Backend, Callback, EventId, HandleMap, Layer, Object, Site, Stage, Status, Submission,
};
use parking_lot::{Condvar, Mutex};

use super::Alarm;
use super::notes::{Notes, count_references};
use crate::Kind;

/// A failure whose callback was dropped may go unnoticed for the mock's patience, and at least for
/// this long, since `complete-callbacks` takes up to two seconds to ask.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);

/// A callback on an event that is already there runs inside its registration, during which the
/// driver holds no reference to the event.
pub(super) struct ReleasedInline {
    alarm: Alarm,
    notes: Notes<()>,
}

impl ReleasedInline {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, notes: Notes::default() }
    }
}

impl Layer for ReleasedInline {
    count_references!();

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        next.enqueue(submission).inspect(|&event| self.notes.add(event, ()))
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        next.create_user_event(site).inspect(|&event| self.notes.add(Some(event), ()))
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.notes.release(object);
        next.release(object, site)
    }

    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        if next.status(event)? != Status::Complete {
            return next.on_stage(event, stage, callback, site);
        }
        let was_live = self.notes.get(event).is_some();
        callback(stage.into());
        if was_live && self.notes.get(event).is_none() {
            let symptom = "the event was freed while its callback was being registered";
            return Err(self.alarm.crash(symptom, site));
        }
        Ok(())
    }
}

/// What becomes of a callback on an event that has ended.
pub(super) enum Late {
    /// If the event has failed, it is told of success.
    ClaimsSuccess,
    IsLost,
}

impl Layer for Late {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        match (self, next.status(event)?) {
            (Self::ClaimsSuccess, Status::Failed(_)) => callback(stage.into()),
            (Self::IsLost, status) if status.has_ended() => {}
            _ => return next.on_stage(event, stage, callback, site),
        }
        Ok(())
    }
}

/// The callbacks that an event has when it fails are dropped.
///
/// Dropping one is harmless if the program or a layer finds out about the failure by asking. If
/// nobody does, that is a hang, and the callback is made after all so that the test ends.
pub(super) struct LostOnFailure(Arc<Unnoticed>);

struct Unnoticed {
    alarm: Alarm,
    /// For each event, how many of its callbacks are outstanding, until it is seen to have failed.
    events: Mutex<HandleMap<EventId, usize>>,
    changed: Condvar,
}

impl LostOnFailure {
    pub(super) fn new(alarm: Alarm) -> Self {
        Self(Arc::new(Unnoticed { alarm, events: Mutex::default(), changed: Condvar::new() }))
    }
}

impl Unnoticed {
    fn forget_one(&self, event: EventId) {
        let mut events = self.events.lock();
        if let Some(count @ 2..) = events.remove(&event) {
            events.insert(event, count - 1);
        }
    }

    fn lose(self: Arc<Self>, event: EventId, deliver: impl FnOnce() + Send + 'static, site: Site) {
        let watch = move || {
            let patience = self.alarm.reporter.patience().max(LEAST_PATIENCE);
            let mut events = self.events.lock();
            self.changed.wait_while_for(
                &mut events,
                |events| events.contains_key(&event),
                patience,
            );
            if events.contains_key(&event) {
                drop(events);
                let symptom = "the event has failed, and the driver never makes its callback";
                self.alarm.report(Kind::DriverHang, symptom, site);
                deliver();
                self.forget_one(event);
            }
        };
        // Without a thread the callback is simply lost, as it is on the real driver.
        let _ = thread::Builder::new().name("mock lost callback".into()).spawn(watch);
    }
}

impl Layer for LostOnFailure {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        if next.status(event)?.has_ended() {
            return next.on_stage(event, stage, callback, site);
        }
        *self.0.events.lock().entry(event).or_default() += 1;
        let unnoticed = Arc::clone(&self.0);
        let relay = move |status| match status {
            Status::Failed(_) if !unnoticed.events.lock().contains_key(&event) => {}
            Status::Failed(_) => unnoticed.lose(event, move || callback(status), site),
            _ => {
                unnoticed.forget_one(event);
                callback(status);
            }
        };
        next.on_stage(event, stage, Box::new(relay), site).inspect_err(|_| self.0.forget_one(event))
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        let status = next.status(event)?;
        if matches!(status, Status::Failed(_)) {
            self.0.events.lock().remove(&event);
            self.0.changed.notify_all();
        }
        Ok(status)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let result = next.close();
        self.0.events.lock().clear();
        self.0.changed.notify_all();
        result
    }
}

/// The callback of an event that fails is told that it has reached its stage.
pub(super) struct AlwaysSuccess;

impl Layer for AlwaysSuccess {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        next.on_stage(event, stage, Box::new(move |_| callback(stage.into())), site)
    }
}
