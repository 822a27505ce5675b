//! Memory objects, and the storage that a buffer shares with its sub-buffers.

use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cladding_core::backend::{
    Area, Block, Contents, HostMemory, ImageInfo, MemoryInfo, NewMemory, Pitch, Site,
};
use cladding_core::{Code, Error, Result, ensure, error};
use cladding_opencl_c::run::{self, ImageFormat, OutOfMemory};
use parking_lot::Mutex;

use super::graph::Op;
use super::history::History;
use super::host::{HostRows, pair_runs};

/// The device memory that a context has left.
pub(super) type Budget = Arc<AtomicU64>;

pub(super) struct Storage {
    pub(super) memory: run::Memory,
    pub(super) usage: Mutex<Usage>,
    budget: Budget,
}

pub(super) struct Usage {
    pub(super) history: History,
    /// The maps that have run and whose unmaps have not.
    pub(super) maps: Vec<ActiveMap>,
}

pub(super) struct ActiveMap {
    pub(super) op: Arc<Op>,
    /// All of the mapped object, however little of it was mapped.
    pub(super) extent: Range<usize>,
    pub(super) writes: bool,
}

impl Storage {
    fn new(bytes: usize, budget: &Budget) -> Result<Arc<Self>> {
        let refusal = |cause| Error::carrying(Code::MEM_OBJECT_ALLOCATION_FAILURE, cause);
        let memory = run::Memory::new(bytes).map_err(refusal)?;
        let charge = |left: u64| left.checked_sub(bytes as u64);
        let charged = budget.fetch_update(Ordering::Relaxed, Ordering::Relaxed, charge);
        charged.map_err(|left| {
            let cause = format!("{bytes} bytes are needed, and the device has {left} left");
            Error::new(Code::MEM_OBJECT_ALLOCATION_FAILURE, cause)
        })?;
        let usage = Usage { history: History::new(bytes), maps: Vec::new() };
        Ok(Arc::new(Self { memory, usage: Mutex::new(usage), budget: Arc::clone(budget) }))
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        (self.budget).fetch_add(self.memory.len() as u64, Ordering::Relaxed);
    }
}

/// A buffer, a sub-buffer or an image, whose pixels are tightly packed.
pub(super) struct MemoryObject {
    pub(super) info: MemoryInfo,
    pub(super) storage: Arc<Storage>,
    pub(super) offset: usize,
    /// An image's format, as the executor names it.
    pub(super) format: Option<ImageFormat>,
    /// The caller's memory under `CL_MEM_USE_HOST_PTR`. As on a discrete GPU the device works on
    /// a copy, which only maps and unmaps bring up to date.
    pub(super) host: Option<HostRows>,
    label: Mutex<Option<Arc<str>>>,
    site: Site,
}

impl MemoryObject {
    pub(super) fn new(new: NewMemory<'_>, parent: Option<&Self>, budget: &Budget) -> Result<Self> {
        let mut info = new.info;
        let bytes = info.bytes();
        let texels = |image: &ImageInfo| {
            let format = image.format;
            ImageFormat::new(format.order.0, format.channel.0).ok_or_else(|| {
                error!(IMAGE_FORMAT_NOT_SUPPORTED, "the device has no images in {format}")
            })
        };
        let format = info.image().map(texels).transpose()?;
        ensure!(bytes > 0, INVALID_BUFFER_SIZE, "it would be empty");
        let (storage, offset, host) = match parent.zip(info.parent()) {
            Some((parent, (_, start))) => {
                let span = Area::Span { offset: start, bytes };
                span.locate(&parent.info)?;
                info.flags = info.flags.inheriting(parent.info.flags);
                let block = Area::whole(&info).locate(&info)?;
                let host = parent.host.map(|host| host.part(start, block));
                let storage = Arc::clone(&parent.storage);
                (storage, parent.offset + start, host.transpose()?)
            }
            None => {
                let storage = Storage::new(bytes, budget)?;
                let host = initialise(&storage.memory, &info, new.contents)?;
                (storage, 0, host)
            }
        };
        Ok(Self { info, storage, offset, format, host, label: Mutex::default(), site: new.site })
    }

    /// Its bytes within the storage.
    pub(super) fn extent(&self) -> Range<usize> {
        self.offset..self.offset + self.info.bytes()
    }

    pub(super) fn label(&self) -> Option<Arc<str>> {
        self.label.lock().clone()
    }

    pub(super) fn set_label(&self, label: &str) {
        if self.info.parent().is_none() {
            self.storage.memory.set_label(label);
        }
        *self.label.lock() = Some(label.into());
    }
}

/// Copies the first contents in, and returns the host's memory if the object goes on using it.
fn initialise(
    memory: &run::Memory,
    info: &MemoryInfo,
    contents: Contents<'_>,
) -> Result<Option<HostRows>> {
    let (host, pitch, stays) = match contents {
        Contents::Undefined | Contents::Leftover(_) => return Ok(None),
        Contents::Copy(bytes, pitch) => (NonNull::from(bytes), pitch, false),
        Contents::Use(host, pitch) => (host.as_ptr(), pitch, true),
    };
    let block = Area::whole(info).locate(info)?;
    let pitch = info.image().map_or(Pitch::TIGHT, |_| pitch);
    let rows = HostRows::new(host, block, pitch)?;
    // SAFETY: the caller lends the memory for at least this call.
    unsafe { rows.send(memory, block) };
    Ok(stays.then_some(rows))
}

impl fmt::Display for MemoryObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = self.info.shape.noun();
        match self.label() {
            Some(label) => write!(f, "{noun} `{label}`"),
            None => write!(f, "the {noun} made at {}", self.site),
        }
    }
}

/// Some rows of a memory object, counted within its storage.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) object: Arc<MemoryObject>,
    pub(super) block: Block,
}

impl Part {
    pub(super) fn new(object: &Arc<MemoryObject>, area: Area) -> Result<Self> {
        Ok(Self {
            block: area.locate(&object.info)?.shifted(object.offset),
            object: Arc::clone(object),
        })
    }

    pub(super) fn memory(&self) -> &run::Memory {
        &self.object.storage.memory
    }

    pub(super) fn copy_to(&self, to: &Self) {
        pair_runs(self.block, to.block, |from, at| {
            to.memory().copy(at, self.memory(), from);
        });
    }
}

/// Zeroed host memory, aligned for any OpenCL type.
pub(super) struct Aligned(run::Memory);

impl Aligned {
    pub(super) fn new(bytes: usize) -> Result<Self> {
        let refusal = |cause: OutOfMemory| error!(OUT_OF_HOST_MEMORY, "{cause}");
        run::Memory::new(bytes).map(Self).map_err(refusal)
    }

    pub(super) fn as_ptr(&self) -> NonNull<[u8]> {
        let start = NonNull::new(self.0.as_ptr()).unwrap_or(NonNull::dangling());
        NonNull::slice_from_raw_parts(start, self.0.len())
    }
}

impl HostMemory for Aligned {
    fn bytes(&self) -> &[u8] {
        // SAFETY: `self` owns these initialised bytes.
        unsafe { self.as_ptr().as_ref() }
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: as above, and `self` is borrowed exclusively.
        Some(unsafe { self.as_ptr().as_mut() })
    }
}
