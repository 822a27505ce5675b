//! Host memory as commands carry it: borrowed for the call, owned until the end, or unmanaged.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Result, error};

/// Where a write takes its bytes from. The variant decides whether the command blocks.
#[derive(Clone, Debug)]
pub enum Source<'a> {
    /// The call returns once the slice is no longer needed.
    Slice(&'a [u8]),
    /// The call returns at once, and the backend claims the memory until the command has ended.
    Owned(Loan),
    /// The call returns at once, and the caller keeps the memory alive.
    Unmanaged(Unmanaged<'a>),
}

/// Where a read puts its bytes. The variant decides whether the command blocks.
#[derive(Debug)]
pub enum Target<'a> {
    /// The call returns once the slice is filled.
    Slice(&'a mut [u8]),
    /// The call returns at once, and the backend claims the memory until the command has ended.
    Owned(Loan),
    /// The call returns at once, and the caller keeps the memory alive.
    Unmanaged(Unmanaged<'a>),
}

impl Source<'_> {
    /// The size of the host memory.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Slice(slice) => slice.len(),
            Self::Owned(loan) => loan.bytes,
            Self::Unmanaged(memory) => memory.as_ptr().len(),
        }
    }
}

impl Target<'_> {
    /// The size of the host memory.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Slice(slice) => slice.len(),
            Self::Owned(loan) => loan.bytes,
            Self::Unmanaged(memory) => memory.as_ptr().len(),
        }
    }

    /// The same target for a shorter time.
    pub fn reborrow(&mut self) -> Target<'_> {
        match self {
            Self::Slice(slice) => Target::Slice(slice),
            Self::Owned(loan) => Target::Owned(loan.clone()),
            Self::Unmanaged(memory) => Target::Unmanaged(*memory),
        }
    }
}

/// A value that owns some bytes.
///
/// Nothing obliges two calls to give the same slice, so a backend asks once and checks that answer.
pub trait HostMemory: Any + Send + Sync {
    /// The bytes.
    fn bytes(&self) -> &[u8];

    /// The bytes, unless they are read-only.
    fn bytes_mut(&mut self) -> Option<&mut [u8]>;
}

impl HostMemory for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(self)
    }
}

impl fmt::Debug for dyn HostMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostMemory({} bytes)", self.bytes().len())
    }
}

type Slot = Arc<Mutex<Option<Box<dyn HostMemory>>>>;

/// Host memory lent to a non-blocking transfer.
///
/// The lender keeps a clone. The backend [claims](Self::claim) the memory, and drops its claim
/// once the driver says that the command has ended, before it tells anyone else so through `wait`,
/// `finish`, `status` or a callback. The lender then [takes](Self::take) the memory back. Whatever
/// is dropped or forgotten in between, the driver never sees freed memory.
#[derive(Clone, Debug)]
pub struct Loan {
    slot: Slot,
    bytes: usize,
}

impl Loan {
    /// Lends `memory`.
    pub fn new(memory: Box<dyn HostMemory>) -> Self {
        Self { bytes: memory.bytes().len(), slot: Arc::new(Mutex::new(Some(memory))) }
    }

    /// Takes the memory until the claim is dropped. Fails if another has it.
    pub fn claim(&self) -> Result<Claim> {
        Ok(Claim { memory: Some(self.take()?), home: Arc::clone(&self.slot) })
    }

    /// Takes the memory for good. Fails while it is claimed.
    pub fn take(&self) -> Result<Box<dyn HostMemory>> {
        let memory = self.slot.lock().take();
        memory.ok_or_else(|| error!(INVALID_OPERATION, "a transfer still uses the host memory"))
    }
}

/// Sole use of a [`Loan`]'s memory, which goes back when this is dropped.
///
/// Moving a claim does not move the bytes.
#[derive(Debug)]
pub struct Claim {
    memory: Option<Box<dyn HostMemory>>,
    home: Slot,
}

impl Claim {
    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        self.memory.as_deref().map_or(&[], HostMemory::bytes)
    }

    /// The bytes, to fill. Fails if they are read-only.
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        let bytes = self.memory.as_deref_mut().and_then(HostMemory::bytes_mut);
        bytes.ok_or_else(|| error!(INVALID_VALUE, "the host memory is read-only"))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        *self.home.lock() = self.memory.take();
    }
}

/// Host memory whose lifetime the caller manages, as a C program does.
#[derive(Clone, Copy, Debug)]
pub struct Unmanaged<'a> {
    memory: NonNull<[u8]>,
    /// Keeps a layer from saving the pointer for a later command.
    call: PhantomData<&'a ()>,
}

// SAFETY: this is an address, and its maker has vouched for its use on any thread.
unsafe impl Send for Unmanaged<'_> {}
// SAFETY: as above.
unsafe impl Sync for Unmanaged<'_> {}

impl Unmanaged<'_> {
    /// Wraps a pointer.
    ///
    /// # Safety
    ///
    /// The memory must stay valid on every thread, and writable unless it is only a write's source,
    /// until the command has ended or the memory object is gone. A memory object's must be aligned
    /// for what kernels take it as, and an image's for its pixels. The caller trusts the layers of
    /// the stack to use it for this call alone, and to tell it truly when that use ends.
    pub unsafe fn new(memory: NonNull<[u8]>) -> Self {
        Self { memory, call: PhantomData }
    }

    /// The memory.
    pub fn as_ptr(&self) -> NonNull<[u8]> {
        self.memory
    }
}
