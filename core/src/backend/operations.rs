//! The list of operations, from which [`Backend`], [`Layer`] and [`Operation`] are all made.

use std::fmt;
use std::sync::Arc;

use dyn_clone::DynClone;

use super::{
    Adopted, Build, Callback, EventId, Foreign, HostMemory, ImageFormat, ImageKind, KernelId,
    KernelInfo, Listener, MemoryFlags, MemoryId, NewMemory, Object, Profile, ProgramId,
    ProgramInfo, QueueId, QueueInfo, RawHandle, RawOf, SamplerId, SamplerInfo, Site, Stage, Status,
    Submission,
};
use crate::info::DeviceInfo;
use crate::{Code, Result};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident: fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty;)*) => {
        /// One OpenCL context over one or more devices. Clones share their state.
        ///
        /// Validation normally runs above a backend, but layers run beneath validation. So a
        /// backend need not explain every invalid call well, yet it must stay memory-safe under any,
        /// and answer a stale or foreign handle with an error. Any operation may be called from any
        /// thread, and from inside a callback: hold no lock while running or dropping one.
        pub trait Backend: DynClone + Send + Sync + 'static {
            $($(#[$doc])* fn $name(&self, $($arg: $type),*) -> Result<$output>;)*
        }

        /// A policy around a [`Backend`]. Each operation forwards to `next` unless overridden.
        ///
        /// A layer that works in the background may keep [`clone_box(next)`](super::clone_box). One
        /// that holds objects or threads gives them up in [`close`](Layer::close), then forwards it.
        pub trait Layer: Send + Sync + 'static {
            $(
                #[doc = concat!("Intercepts [`Backend::", stringify!($name), "`].")]
                #[inline]
                fn $name(&self, next: &dyn Backend, $($arg: $type),*) -> Result<$output> {
                    next.$name($($arg),*)
                }
            )*

            /// Hears of a launch that has [passed it by](crate::Policy::allowing_repeats), before
            /// any later call. It hears of equal ones only once until another call comes. Other
            /// threads' calls wait meanwhile, so this must not wait for them.
            fn repeated(&self, _launch: &Submission<'_>) {}
        }

        /// Names one method of [`Backend`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Operation {
            $(#[doc = concat!("[`Backend::", stringify!($name), "`]")] $variant,)*
        }

        impl Operation {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The method's name.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($name),)*
                }
            }
        }

        impl<L: Layer> Backend for Layered<L> {
            $(fn $name(&self, $($arg: $type),*) -> Result<$output> {
                let Floor { next, layer } = &*self.0;
                layer.$name(&**next, $($arg),*)
            })*
        }

        impl<I: Interceptor> Layer for Around<I> {
            $(fn $name(&self, next: &dyn Backend, $($arg: $type),*) -> Result<$output> {
                self.0.around(Operation::$variant, || next.$name($($arg),*))
            })*
        }
    };
}

operations! {
    // Device

    /// The context's devices. Other operations name a device by its index here.
    Devices: fn devices() -> Arc<[DeviceInfo]>;
    /// Creates a command queue.
    CreateQueue: fn create_queue(info: QueueInfo, site: Site) -> QueueId;
    /// Enqueues a command. Returns its event, which the caller then owns, exactly if one was wanted.
    ///
    /// If this fails, nothing was enqueued, or the command blocked and has ended.
    Enqueue: fn enqueue(submission: Submission<'_>) -> Option<EventId>;
    /// Sends a queue's commands to the device.
    Flush: fn flush(queue: QueueId) -> ();
    /// Flushes a queue and blocks until its commands have ended.
    Finish: fn finish(queue: QueueId, site: Site) -> ();
    /// Adds a listener for the driver's notices, which may still arrive after `close`.
    Listen: fn listen(listener: Listener) -> ();
    /// Gives an object a name for errors, findings and traces.
    Label: fn label(object: Object, label: &str) -> ();
    /// Gives up an object, or one reference to an event. Commands that use it still complete.
    Release: fn release(object: Object, site: Site) -> ();
    /// The driver's own handle, not retained. The caller may do anything with the object from now on.
    Raw: fn raw(of: RawOf) -> RawHandle;
    /// Retains an object that other code made in this context, and gives it a handle.
    Adopt: fn adopt(foreign: Foreign, site: Site) -> Adopted;
    /// Lets outstanding commands end and frees what is left. Later calls fail.
    Close: fn close() -> ();

    // Memory

    /// Creates a buffer, a sub-buffer or an image.
    CreateMemory: fn create_memory(new: NewMemory<'_>) -> MemoryId;
    /// Allocates zeroed host memory that transfers at full speed, aligned to at least 128 bytes.
    /// It frees itself when dropped, and stays valid after `close`.
    AllocateHost: fn allocate_host(bytes: usize) -> Box<dyn HostMemory>;
    /// Creates a sampler.
    CreateSampler: fn create_sampler(info: SamplerInfo, site: Site) -> SamplerId;
    /// The formats in which such an image can be made.
    ImageFormats: fn image_formats(kind: ImageKind, flags: MemoryFlags) -> Vec<ImageFormat>;

    // Program

    /// Creates and builds a program. A failure leaves no object, and carries a log per device.
    Build: fn build(build: Build) -> ProgramId;
    /// What a build produced.
    ProgramInfo: fn program_info(program: ProgramId) -> Arc<ProgramInfo>;
    /// A program's binary for one of the devices that it was built for.
    ProgramBinary: fn program_binary(program: ProgramId, device: usize) -> Vec<u8>;
    /// Creates a kernel, which keeps its program alive.
    CreateKernel: fn create_kernel(program: ProgramId, name: &str, site: Site) -> KernelId;
    /// A kernel's signature and limits.
    KernelInfo: fn kernel_info(kernel: KernelId) -> Arc<KernelInfo>;

    // Event

    /// Creates an event that the host will set.
    CreateUserEvent: fn create_user_event(site: Site) -> EventId;
    /// Completes a user event, or fails it with a negative code.
    SetUserEvent: fn set_user_event(event: EventId, outcome: Result<(), Code>, site: Site) -> ();
    /// Adds a reference to an event, to be given up by `release`. Other objects have one owner.
    RetainEvent: fn retain_event(event: EventId) -> ();
    /// How far an event has come. This flushes nothing.
    Status: fn status(event: EventId) -> Status;
    /// Flushes the events' own queues and blocks until all have ended. Fails if any of them failed.
    Wait: fn wait(events: &[EventId], site: Site) -> ();
    /// Calls back once the event reaches a stage or fails, perhaps before this returns. This flushes
    /// nothing, and some drivers never call back on failure.
    OnStage: fn on_stage(event: EventId, stage: Stage, callback: Callback, site: Site) -> ();
    /// The times of a completed command on a profiling queue.
    Profile: fn profile(event: EventId) -> Profile;
}

dyn_clone::clone_trait_object!(Backend);

impl fmt::Debug for dyn Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").finish_non_exhaustive()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Something that treats all operations alike: it locks, times, counts or fails them.
pub trait Interceptor: Send + Sync + 'static {
    /// Runs `call`, or returns an error instead.
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T>;
}

/// The [`Layer`] that passes every operation through an [`Interceptor`].
#[derive(Debug)]
pub struct Around<I>(pub I);

/// Puts one layer around a backend, which gives another backend.
pub fn wrap(layer: impl Layer, next: Box<dyn Backend>) -> Box<dyn Backend> {
    Layers::default().wrap(layer, next)
}

/// The layers of one context.
#[derive(Default)]
pub(crate) struct Layers(Vec<Arc<Floor<dyn Layer>>>);

impl Layers {
    /// [`wrap`], and keeps hold of the layer.
    pub(crate) fn wrap(&mut self, layer: impl Layer, next: Box<dyn Backend>) -> Box<dyn Backend> {
        let floor = Arc::new(Floor { next, layer });
        self.0.push(floor.clone());
        Box::new(Layered(floor))
    }

    pub(crate) fn tell_of_repeat(&self, launch: &Submission<'_>) {
        self.0.iter().for_each(|floor| floor.layer.repeated(launch));
    }
}

/// A layer, and what it stands on.
struct Floor<L: ?Sized> {
    next: Box<dyn Backend>,
    layer: L,
}

struct Layered<L>(Arc<Floor<L>>);

impl<L> Clone for Layered<L> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
