//! The context: some devices, a stack of layers, and a default queue.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::array::ArrayCaches;
use super::named::NamedKernels;
use super::shared::Shared;
use super::{Device, Queue};
use crate::backend::{Backend, Notice, QueueInfo, Site};
use crate::info::DeviceInfo;
use crate::{Result, Stack, ensure};

/// One or more devices, and everything made for them. Clones are cheap and share it all.
///
/// Every object keeps its context open, so things can be dropped in any order. The last drop waits
/// for the commands that are still running.
#[derive(Clone)]
pub struct Context {
    pub(super) shared: Arc<Shared>,
    queue: Queue,
    // These hold objects, which hold `shared`, and so cannot be part of it.
    pub(super) named: Arc<NamedKernels>,
    pub(super) arrays: Arc<ArrayCaches>,
}

impl Context {
    /// Opens a context over devices of one platform, with exactly these layers.
    ///
    /// `cladding::open` chooses both the device and its layers.
    #[track_caller]
    pub fn new(devices: &[Device], stack: Stack) -> Result<Self> {
        let opened = stack.prepare_during(|| Device::open_backend(devices));
        Self::over(opened.map_err(|error| error.during("open"))?, devices, stack)
    }

    /// Puts a context over a backend that is already open on `devices`.
    #[track_caller]
    pub fn over(backend: Box<dyn Backend>, devices: &[Device], stack: Stack) -> Result<Self> {
        let shared = Shared::new(backend, devices, stack)?;
        let (given, actual) = (devices.len(), shared.infos.len());
        ensure!(given == actual, INVALID_DEVICE, "the backend has {actual} devices, not {given}");
        let queue = Queue::create(&shared, QueueInfo::default(), Site::here())?;
        Ok(Self { shared, queue, named: Arc::default(), arrays: Arc::default() })
    }

    /// The default queue: in order, on the first device.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The first device.
    pub fn device(&self) -> &Device {
        &self.shared.devices[0]
    }

    /// All its devices.
    pub fn devices(&self) -> &[Device] {
        &self.shared.devices
    }

    /// The facts about each device, as amended by layers that know its driver overstates them.
    pub fn device_infos(&self) -> &[DeviceInfo] {
        &self.shared.infos
    }

    /// Its layers, and why each is there.
    pub fn stack(&self) -> &Stack {
        &self.shared.stack
    }

    /// The validated stack beneath the typed API, which gives none of its guarantees.
    pub fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    /// Calls `listener`, on any thread, for each notice that the driver gives about this context.
    pub fn on_notice(&self, listener: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Result<()> {
        self.backend().listen(Arc::new(listener))
    }

    /// Tells `hook` of each panic in a callback that is registered from now on, with where that
    /// was. Such a panic cannot unwind into the driver, and is otherwise only logged.
    pub fn on_callback_panic(
        &self,
        hook: impl Fn(&(dyn Any + Send), Site) + Send + Sync + 'static,
    ) {
        *self.shared.on_panic.lock() = Some(Arc::new(hook));
    }

    /// Shuts down now, although objects may still be alive, and reports what dropping only logs.
    ///
    /// Unset user events fail, commands run to their end, and everything is released in order.
    /// Objects that outlive this give errors when used.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.shared.close(Site::here())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("devices", &self.devices())
            .field("stack", self.stack())
            .finish()
    }
}
