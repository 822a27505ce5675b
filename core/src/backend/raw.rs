//! The way out to a driver's own handles, and in from them.

use std::ffi::c_void;

use super::{
    EventId, KernelId, MemoryId, MemoryInfo, Object, ProgramId, QueueId, QueueInfo, SamplerId,
};

/// A handle of the C API: a `cl_context`, a `cl_mem` and so on.
pub type RawHandle = *mut c_void;

/// Something that has a [`RawHandle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RawOf {
    /// The context.
    Context,
    /// One of its devices, by index.
    Device(usize),
    /// One of its objects.
    Object(Object),
}

/// The type of a [`Foreign`] handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForeignKind {
    /// `cl_command_queue`
    Queue,
    /// `cl_mem`
    Memory,
    /// `cl_sampler`
    Sampler,
    /// `cl_program`, already built
    Program,
    /// `cl_kernel`
    Kernel,
    /// `cl_event`
    Event,
}

/// A handle made by other code, which someone has vouched for.
#[derive(Debug)]
pub struct Foreign<'a> {
    kind: ForeignKind,
    handle: &'a RawHandle,
}

impl<'a> Foreign<'a> {
    /// Vouches for a handle.
    ///
    /// # Safety
    ///
    /// It must be a live handle of that type for as long as it is borrowed.
    pub unsafe fn new(kind: ForeignKind, handle: &'a RawHandle) -> Self {
        Self { kind, handle }
    }

    /// Its type.
    pub fn kind(&self) -> ForeignKind {
        self.kind
    }

    /// The handle.
    pub fn handle(&self) -> RawHandle {
        *self.handle
    }
}

/// An adopted object, with the facts that its creation would have shown to the layers.
#[derive(Clone, Copy, Debug)]
pub enum Adopted {
    /// A queue.
    Queue(QueueId, QueueInfo),
    /// A buffer or an image that shares memory with no other object of the backend.
    Memory(MemoryId, MemoryInfo),
    /// A sampler.
    Sampler(SamplerId),
    /// A program.
    Program(ProgramId),
    /// A kernel.
    Kernel(KernelId),
    /// An event.
    Event(EventId),
}

impl Adopted {
    /// Its handle.
    pub fn object(&self) -> Object {
        match *self {
            Self::Queue(id, _) => id.into(),
            Self::Memory(id, _) => id.into(),
            Self::Sampler(id) => id.into(),
            Self::Program(id) => id.into(),
            Self::Kernel(id) => id.into(),
            Self::Event(id) => id.into(),
        }
    }
}
