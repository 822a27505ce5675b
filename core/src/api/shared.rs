//! What all objects of a context share, and when each of them is released.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::{Mutex, RecursiveRwLock};

use super::counted::Counted;
use super::express::{Express, ExpressLane};
use super::repeats::Bypass;
use super::{Device, callback};
use crate::backend::{Backend, EventId, Handle, HandleMap, Object, QueueId, Site, Status};
use crate::info::DeviceInfo;
use crate::traffic::Traffic;
use crate::validation::validate_counting;
use crate::{Code, Error, Result, Stack, ensure, error};

/// The code with which a user event fails if it is dropped, or its context closed, while unset.
pub(super) const ABANDONED: Code = Code::INVALID_EVENT;

/// How long to sleep while another thread ends a call.
pub(super) const PAUSE: Duration = Duration::from_micros(50);

pub(super) struct Shared {
    pub(super) backend: Box<dyn Backend>,
    pub(super) devices: Vec<Device>,
    pub(super) infos: Arc<[DeviceInfo]>,
    pub(super) stack: Stack,
    pub(super) on_panic: Mutex<Option<callback::PanicHook>>,
    objects: Mutex<Objects>,
    closed: AtomicBool,
    /// How many [`Call`]s are under way.
    calls: AtomicUsize,
    pub(super) express: ExpressLane,
    /// Every call into the stack, also waits, flushes and queries.
    pub(super) traffic: Arc<Traffic>,
    /// Present if all layers allow repeats.
    pub(super) bypass: Option<Bypass>,
    /// Read-locked during a release, so that no command starts to wait on a user event meanwhile.
    releasing: RecursiveRwLock<()>,
}

#[derive(Default)]
struct Objects {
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

impl Shared {
    pub(super) fn new(
        backend: Box<dyn Backend>,
        devices: &[Device],
        stack: Stack,
    ) -> Result<Arc<Self>> {
        let traffic = Arc::default();
        let (layered, layers) = stack.apply_counting(backend.clone(), &traffic);
        let bypass = Bypass { bare: backend, layers, traffic: Arc::clone(&traffic) };
        let bypass = stack.allows_repeats().then_some(bypass);
        let opened = validate_counting(layered.clone(), &traffic)
            .and_then(|backend| Ok((backend.devices()?, backend)));
        let (infos, backend) = opened.inspect_err(|_| _ = layered.close())?;
        let (objects, closed, calls, express, releasing) = Default::default();
        Ok(Arc::new(Self {
            backend,
            devices: devices.into(),
            infos,
            stack,
            on_panic: Mutex::default(),
            objects,
            closed,
            calls,
            express,
            traffic,
            bypass,
            releasing,
        }))
    }

    /// Admits a call that makes, keeps or frees objects, which closing then waits for.
    #[inline]
    pub(super) fn enter(self: &Arc<Self>) -> Result<Call<'_>> {
        let call = Call { shared: self, _counted: Counted::new(&self.calls) };
        ensure!(!self.closed.load(SeqCst), INVALID_CONTEXT, "the context is closed");
        Ok(call)
    }

    /// Admits a command that makes no object, unless another thread has the express lane.
    #[inline]
    pub(super) fn enter_express(&self, queue: QueueId) -> Option<Express<'_>> {
        self.express.enter(queue).filter(|_| !self.closed.load(SeqCst))
    }

    /// Creates an object and takes charge of it.
    pub(super) fn create<H: Handle>(
        self: &Arc<Self>,
        site: Site,
        create: impl FnOnce(&dyn Backend) -> Result<H>,
    ) -> Result<Owned<H>> {
        let call = self.enter()?;
        Ok(call.own(create(&*self.backend)?, site))
    }

    pub(super) fn index_of(&self, device: &Device) -> Result<usize> {
        let foreign =
            || error!(INVALID_DEVICE, "{} is not a device of this context", device.name());
        self.devices.iter().position(|own| own == device).ok_or_else(foreign)
    }

    pub(super) fn create_user_event(self: &Arc<Self>, site: Site) -> Result<Owned<EventId>> {
        self.create(site, |backend| {
            let event = backend.create_user_event(site)?;
            self.objects.lock().unset.insert(event, false);
            Ok(event)
        })
    }

    /// Notes that a command is about to wait on a user event.
    pub(super) fn gate(&self, event: EventId) {
        let mut objects = self.objects.lock();
        if let Some(gating @ false) = objects.unset.get_mut(&event) {
            *gating = true;
            objects.gates += 1;
            drop(objects);
            // The limit is for a release on this very thread, from which a driver called back.
            drop(self.releasing.try_write_for(Duration::from_secs(1)));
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
            && let mut objects = self.objects.lock()
            && objects.unset.contains_key(&event)
        {
            objects.failed = Some((event, code));
        }
        self.backend.set_user_event(event, outcome, site)?;
        let mut objects = self.objects.lock();
        objects.gates -= usize::from(objects.unset.remove(&event) == Some(true));
        if objects.gates == 0 {
            let deferred = std::mem::take(&mut objects.deferred);
            drop(objects);
            deferred.into_iter().for_each(|object| self.release(object));
        }
        Ok(())
    }

    /// Names the user event behind a command's failure. Drivers pass its code on to the command,
    /// or give a status that says only that something failed.
    #[cold]
    pub(super) fn explain_failure(&self, command: EventId, error: Error) -> Error {
        const FAILED: Code = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let failed = self.objects.lock().failed;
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

    fn release(self: &Arc<Self>, object: Object) {
        // Closing releases whatever is left.
        let Ok(_call) = self.enter() else { return };
        let is_event = matches!(object, Object::Event(_));
        let _releasing = (!is_event).then(|| self.releasing.read());
        let mut objects = self.objects.lock();
        if objects.gates > 0 && !is_event {
            objects.deferred.push(object);
        } else if let Some(site) = objects.live.remove(&object) {
            drop(objects);
            if let Err(error) = self.backend.release(object, site) {
                tracing::warn!(%error, "a release failed");
            }
        }
    }

    /// Fails the unset user events, lets commands end, and releases everything in order.
    /// Every step is taken, and the first error returned.
    pub(super) fn close(self: &Arc<Self>, site: Site) -> Result<()> {
        ensure!(!callback::is_running(), INVALID_OPERATION, "a callback must not block to close");
        if self.closed.swap(true, SeqCst) {
            return Ok(());
        }
        // Calls on other threads may be blocked by a user event, or be making one.
        loop {
            let is_last = self.calls.load(SeqCst) == 0 && self.express.is_free();
            let mut unset: Vec<_> = self.objects.lock().unset.keys().copied().collect();
            unset.sort_unstable();
            for event in unset {
                // Another thread may set it first, which is as good.
                _ = self.set_user_event(event, Err(ABANDONED), site);
            }
            if is_last {
                break;
            }
            std::thread::sleep(PAUSE);
        }
        let mut live: Vec<_> = self.objects.lock().live.drain().collect();
        live.sort_unstable_by_key(|(object, _)| *object);
        let mut result = Ok(());
        for (object, _) in &live {
            if let Object::Queue(queue) = *object {
                result = result.and(self.backend.finish(queue, site));
            }
        }
        for (object, site) in live {
            result = result.and(self.backend.release(object, site));
        }
        // A layer may have put off a release until a call that uses the object returns.
        while !self.traffic.tally().is_idle() {
            std::thread::sleep(PAUSE);
        }
        result.and(self.backend.close())
    }
}

/// A call that is under way.
pub(super) struct Call<'a> {
    shared: &'a Arc<Shared>,
    _counted: Counted<'a>,
}

impl Call<'_> {
    /// Takes charge of an object that this call has made.
    pub(super) fn own<H: Handle>(&self, id: H, site: Site) -> Owned<H> {
        self.shared.objects.lock().live.insert(id.into(), site);
        Owned { id, shared: Arc::clone(self.shared) }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if *self.closed.get_mut() {
            return;
        }
        let close = |backend: &dyn Backend| {
            if let Err(error) = backend.close() {
                tracing::warn!(%error, "closing a context failed");
            }
        };
        if !callback::is_running() {
            return close(&*self.backend);
        }
        // Closing blocks, which a callback must not, and may wait for this very callback.
        let backend = self.backend.clone();
        let closer = std::thread::Builder::new().name("cladding-close".into());
        if let Err(error) = closer.spawn(move || close(&*backend)) {
            tracing::warn!(%error, "a context was left open for lack of a thread");
        }
    }
}

/// The owner of a handle, which releases it when dropped and keeps its context open till then.
pub(super) struct Owned<H: Handle> {
    pub(super) id: H,
    pub(super) shared: Arc<Shared>,
}

impl<H: Handle> Owned<H> {
    #[inline]
    pub(super) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    /// A label serves messages only, so failing to set one is no error.
    pub(super) fn label(&self, label: &str) {
        _ = self.backend().label(self.id.into(), label);
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        self.shared.release(self.id.into());
    }
}

impl<H: Handle> fmt::Debug for Owned<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.id, f)
    }
}
