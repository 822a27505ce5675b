//! What all objects of a context share, from its opening to its closing.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;

use super::counted::Counted;
use super::express::{Express, ExpressLane};
use super::objects::{ABANDONED, Objects};
use super::owned::Call;
use super::repeats::Bypass;
use super::{Device, callback};
use crate::backend::{Backend, Object, QueueId, Site};
use crate::info::DeviceInfo;
use crate::traffic::Traffic;
use crate::validation::validate_counting;
use crate::{Result, Stack, ensure, error};

/// How long to sleep while another thread ends a call.
pub(super) const PAUSE: Duration = Duration::from_micros(50);

pub(super) struct Shared {
    pub(super) backend: Box<dyn Backend>,
    pub(super) devices: Vec<Device>,
    pub(super) infos: Arc<[DeviceInfo]>,
    pub(super) stack: Stack,
    pub(super) on_panic: Mutex<Option<callback::PanicHook>>,
    pub(super) objects: Objects,
    closed: AtomicBool,
    /// How many [`Call`]s are under way.
    calls: AtomicUsize,
    pub(super) express: ExpressLane,
    /// Every call into the stack, also waits, flushes and queries.
    traffic: Arc<Traffic>,
    /// Present if all layers allow repeats.
    pub(super) bypass: Option<Bypass>,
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
        let (objects, closed, calls, express) = Default::default();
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

    pub(super) fn index_of(&self, device: &Device) -> Result<usize> {
        let foreign =
            || error!(INVALID_DEVICE, "{} is not a device of this context", device.name());
        self.devices.iter().position(|own| own == device).ok_or_else(foreign)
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
            for event in self.objects.unset() {
                // Another thread may set it first, which is as good.
                _ = self.set_user_event(event, Err(ABANDONED), site);
            }
            if is_last {
                break;
            }
            std::thread::sleep(PAUSE);
        }
        let live = self.objects.take_all();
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
