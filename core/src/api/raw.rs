//! The way out to the driver's own handles and in from them, for code that uses the C API too.

use std::sync::Arc;

use bytemuck::Pod;

use super::memory::Memory;
use super::owned::Owned;
use super::{Buffer, Context, Device, DeviceQueue, Event, Image, Kernel, Program, Queue, Sampler};
use crate::backend::{Adopted, Foreign, ForeignKind, Handle, RawHandle, RawOf, Site};
use crate::{Result, error};

impl<H: Handle> Owned<H> {
    fn raw(&self) -> Result<RawHandle> {
        self.backend().raw(RawOf::Object(self.id.into()))
    }
}

macro_rules! raw_handles {
    ($([$($generics:tt)*] $type:ty, $c_type:literal, |$this:ident| $owned:expr;)*) => {$(
        impl<$($generics)*> $type {
            #[doc = concat!("Its `", $c_type, "`, valid while this lives. See [`Context::as_raw`].")]
            pub fn as_raw(&self) -> Result<RawHandle> {
                let $this = self;
                $owned.raw()
            }
        }
    )*};
}

raw_handles! {
    [Out] Queue<Out>, "cl_command_queue", |queue| queue.inner.owned;
    [] DeviceQueue, "cl_command_queue", |queue| queue.0.inner.owned;
    [T] Buffer<T>, "cl_mem", |buffer| buffer.memory.owned;
    [] Image, "cl_mem", |image| image.memory.owned;
    [] Sampler, "cl_sampler", |sampler| sampler.0;
    [] Program, "cl_program", |program| program.owned;
    [] Kernel, "cl_kernel", |kernel| kernel.owned();
    [] Event, "cl_event", |event| event.owned();
}

macro_rules! adoptions {
    ($($name:ident[$($generics:tt)*] $c_type:literal $kind:ident($id:ident $(, $info:ident)?) -> $type:ty,
       |$owned:ident, $site:pat_param| $make:expr;)*) => {$(
        #[doc = concat!("Retains a `", $c_type, "` of this context that other code made.")]
        ///
        /// # Safety
        ///
        /// The handle must be live and of that type. Mapping guards cannot see what other code does
        /// with it, or with another object over the same memory, so that must not conflict with them.
        #[track_caller]
        pub unsafe fn $name<$($generics)*>(&self, handle: RawHandle) -> Result<$type> {
            let (call, site) = (self.shared.enter()?, Site::here());
            // SAFETY: the caller vouches for the handle.
            let foreign = unsafe { Foreign::new(ForeignKind::$kind, &handle) };
            match self.backend().adopt(foreign, site)? {
                Adopted::$kind($id $(, $info)?) => {
                    let ($owned, $site) = (call.own($id, site), site);
                    $make
                }
                other => Err(error!(INVALID_VALUE, "a layer turned it into {}", other.object())),
            }
        }
    )*};
}

impl Context {
    /// Its `cl_context`, valid while this lives. The mock has no raw handles, and gives an error.
    ///
    /// Layers and mapping guards do not see what is done through raw handles. Put such commands on
    /// the same in-order queue as those that they depend on, or exchange events.
    pub fn as_raw(&self) -> Result<RawHandle> {
        self.backend().raw(RawOf::Context)
    }

    /// The `cl_device_id` of one of its devices.
    pub fn raw_device(&self, device: &Device) -> Result<RawHandle> {
        self.backend().raw(RawOf::Device(self.shared.index_of(device)?))
    }

    adoptions! {
        adopt_queue[] "cl_command_queue" Queue(id, info) -> Queue,
            |owned, _| Ok(Queue::new(owned, info));
        adopt_buffer[T: Pod] "cl_mem" Memory(id, info) -> Buffer<T>,
            |owned, _| Buffer::of(Memory::new(owned, info, None));
        adopt_image[] "cl_mem" Memory(id, info) -> Image,
            |owned, _| Image::of(Memory::new(owned, info, None));
        adopt_sampler[] "cl_sampler" Sampler(id) -> Sampler,
            |owned, _| Ok(Sampler(Arc::new(owned)));
        adopt_program[] "cl_program" Program(id) -> Program,
            |owned, _| Program::new(owned);
        adopt_kernel[] "cl_kernel" Kernel(id) -> Kernel,
            |owned, _| Kernel::new(owned, None);
        adopt_event[] "cl_event" Event(id) -> Event,
            |owned, site| Ok(Event::new(owned, None, site));
    }
}
