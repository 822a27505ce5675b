//! Counted references to a driver's objects.

use std::marker::PhantomData;

use cladding_core::Result;
use cladding_core::backend::RawHandle;

use crate::call::{Answer, call, query};

/// One reference to an object, given up on drop. While it lives, the handle is valid.
pub(crate) struct Owned<K: Kind>(RawHandle, PhantomData<K>);

// SAFETY: from OpenCL 1.1 on, which `Context::open` insists on, every call may be made from any
// thread, except for setting a kernel's arguments, which `Kernel` does under a lock.
unsafe impl<K: Kind> Send for Owned<K> {}
// SAFETY: as above.
unsafe impl<K: Kind> Sync for Owned<K> {}

/// A type of object. Each function needs a live handle of that type.
pub(crate) trait Kind {
    unsafe fn retain(handle: RawHandle) -> Result<()>;
    unsafe fn release(handle: RawHandle) -> Result<()>;
    unsafe fn query(handle: RawHandle, name: u32) -> Result<Answer>;
}

macro_rules! kinds {
    ($($kind:ident: $retain:ident $release:ident $query:ident;)*) => {$(
        pub(crate) enum $kind {}

        impl Kind for $kind {
            unsafe fn retain(handle: RawHandle) -> Result<()> {
                // SAFETY: the caller vouches for the handle.
                unsafe { call!($retain(handle)) }
            }

            unsafe fn release(handle: RawHandle) -> Result<()> {
                // SAFETY: the caller vouches for the handle, and gives up its reference.
                unsafe { call!($release(handle)) }
            }

            unsafe fn query(handle: RawHandle, name: u32) -> Result<Answer> {
                // SAFETY: the caller vouches for the handle.
                unsafe { query!($query(handle, name)) }
            }
        }
    )*};
}

kinds! {
    ClDevice: clRetainDevice clReleaseDevice clGetDeviceInfo;
    ClContext: clRetainContext clReleaseContext clGetContextInfo;
    ClQueue: clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo;
    ClMemory: clRetainMemObject clReleaseMemObject clGetMemObjectInfo;
    ClSampler: clRetainSampler clReleaseSampler clGetSamplerInfo;
    ClProgram: clRetainProgram clReleaseProgram clGetProgramInfo;
    ClKernel: clRetainKernel clReleaseKernel clGetKernelInfo;
    ClEvent: clRetainEvent clReleaseEvent clGetEventInfo;
}

impl<K: Kind> Owned<K> {
    /// Takes over a reference.
    ///
    /// # Safety
    ///
    /// `handle` must be of this kind, and the caller must own a reference that it now gives up.
    pub(crate) unsafe fn new(handle: RawHandle) -> Self {
        Self(handle, PhantomData)
    }

    /// Adds a reference.
    ///
    /// # Safety
    ///
    /// `handle` must be live and of this kind.
    pub(crate) unsafe fn retain(handle: RawHandle) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and the new reference is ours.
        unsafe { K::retain(handle).map(|()| Self::new(handle)) }
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawHandle {
        self.0
    }

    pub(crate) fn query(&self, name: u32) -> Result<Answer> {
        // SAFETY: the handle is live.
        unsafe { K::query(self.0, name) }
    }
}

impl<K: Kind> Drop for Owned<K> {
    fn drop(&mut self) {
        // SAFETY: this reference is ours. If the driver will not take it back, it leaks.
        let _ = unsafe { K::release(self.0) };
    }
}

/// Calls a function that creates an object, and owns the result.
macro_rules! own {
    ($($call:tt)*) => {
        $crate::call::create!($($call)*).map(|handle| $crate::handle::Owned::new(handle))
    };
}

pub(crate) use own;
