//! Mapped memory: what keeps it valid, and what it forbids.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use cladding_core::backend::{
    Area, Block, ImageKind, MapAccess, MapRequest, Mapping, Pitch, RawHandle,
};
use cladding_core::{Result, ensure, error};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
use parking_lot::Mutex;

use crate::call::V1_2;
use crate::event::Event;
use crate::memory::Memory;
use crate::queue::{Queue, Slot, enqueue};

/// One allocation of the driver's, and the parts of it that are mapped.
pub(crate) struct Storage {
    /// The address of the `cl_mem` that owns the allocation.
    pub(crate) root: usize,
    /// Each mapped block, and whether the host may write to it.
    mapped: Mutex<Vec<(Block, bool)>>,
    /// The length of `mapped`, which spares most commands the lock.
    count: AtomicUsize,
}

impl Storage {
    pub(crate) fn new(root: RawHandle) -> Arc<Self> {
        Arc::new(Self { root: root.addr(), mapped: Mutex::default(), count: 0.into() })
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        self.count.load(Ordering::Acquire) > 0
    }

    /// Fails if a command on `block` would race with whoever holds a mapping.
    #[inline]
    pub(crate) fn check(&self, block: &Block, writes: bool) -> Result<()> {
        if self.is_mapped() { conflict(&self.mapped.lock(), block, writes) } else { Ok(()) }
    }
}

fn conflict(mapped: &[(Block, bool)], block: &Block, writes: bool) -> Result<()> {
    match mapped
        .iter()
        .find(|(other, host_writes)| (writes || *host_writes) && other.overlaps(block))
    {
        Some((other, _)) => Err(error!(INVALID_OPERATION, "bytes {:?} are mapped", other.hull())
            .with_cure("unmap them first")),
        None => Ok(()),
    }
}

/// An entry in a [`Storage`]'s list, removed on drop.
struct Reservation(Arc<Storage>, (Block, bool));

impl Reservation {
    fn new(storage: &Arc<Storage>, block: Block, writes: bool) -> Result<Self> {
        let mut mapped = storage.mapped.lock();
        conflict(&mapped, &block, writes)?;
        mapped.push((block, writes));
        storage.count.store(mapped.len(), Ordering::Release);
        Ok(Self(Arc::clone(storage), (block, writes)))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut mapped = self.0.mapped.lock();
        if let Some(index) = mapped.iter().position(|entry| *entry == self.1) {
            mapped.swap_remove(index);
        }
        self.0.count.store(mapped.len(), Ordering::Release);
    }
}

/// A live map. It keeps the memory object alive, and unmaps on drop unless a command has.
pub(crate) struct Mapped {
    memory: Arc<Memory>,
    queue: Arc<Queue>,
    pointer: NonNull<u8>,
    bytes: usize,
    pitch: Pitch,
    is_unmapped: AtomicBool,
    /// The event of a map that did not block, for an unmap on drop to wait for.
    pub(crate) event: Option<Arc<Event>>,
    _reservation: Reservation,
}

// SAFETY: mapped memory may be used from any thread.
unsafe impl Send for Mapped {}
// SAFETY: as above.
unsafe impl Sync for Mapped {}

impl Mapped {
    /// Enqueues a map. `queue` is the slot's.
    pub(crate) fn new(
        slot: &mut Slot<'_>,
        queue: Arc<Queue>,
        memory: Arc<Memory>,
        (area, access, blocking): (Area, MapAccess, bool),
    ) -> Result<Self> {
        let block = area.locate(&memory.info)?.shifted(memory.offset);
        ensure!(block.bytes() > 0, INVALID_VALUE, "an empty region cannot be mapped");
        let reservation = Reservation::new(&memory.storage, block, access.writes())?;
        let flags = match access {
            MapAccess::Read => CL_MAP_READ,
            MapAccess::Overwrite if queue.version >= V1_2 => CL_MAP_WRITE_INVALIDATE_REGION,
            // `CL_MAP_WRITE` fetches the contents too, and unlike `CL_MAP_READ` suits an object
            // that the host only writes.
            MapAccess::Write | MapAccess::Overwrite => CL_MAP_WRITE,
        };
        let (raw, blocking, mut pitch) = (memory.handle.raw(), blocking.into(), Pitch::TIGHT);
        let pointer = match area {
            // SAFETY: the object is a live buffer, and the span lies within it.
            Area::Span { offset, bytes } => unsafe {
                enqueue!(slot, create clEnqueueMapBuffer(raw, blocking, flags, offset, bytes))
            },
            // SAFETY: the object is a live image, and the pixels lie within it.
            Area::Pixels { origin, size } => unsafe {
                let (row, slice) = (&raw mut pitch.row, &raw mut pitch.slice);
                enqueue!(slot, create clEnqueueMapImage(raw, blocking, flags, origin.as_ptr(), size.as_ptr(), row, slice))
            },
            Area::Rect { .. } => {
                Err(error!(INVALID_VALUE, "a rectangle of a buffer cannot be mapped"))
            }
        }?;
        let mut mapped = Self {
            pointer: NonNull::new(pointer.cast())
                .ok_or_else(|| error!(MAP_FAILURE, "the driver gave no pointer"))?,
            memory,
            queue,
            bytes: block.bytes(),
            pitch,
            is_unmapped: false.into(),
            event: None,
            _reservation: reservation,
        };
        if let Some(image) = mapped.memory.info.image() {
            let pitch = match image.kind {
                ImageKind::IMAGE3D | ImageKind::IMAGE2D_ARRAY => pitch,
                ImageKind::IMAGE1D_ARRAY if pitch.slice > 0 => Pitch { row: pitch.slice, slice: 0 },
                _ => Pitch { slice: 0, ..pitch },
            };
            let rows = Block::new([0; 3], block.size(), pitch)?;
            (mapped.bytes, mapped.pitch) = (rows.hull().end, rows.pitch());
        }
        Ok(mapped)
    }

    /// The first mapped byte.
    pub(crate) fn pointer(&self) -> NonNull<u8> {
        self.pointer
    }

    pub(crate) fn into_mapping(self: Box<Self>, request: MapRequest) -> Mapping {
        let memory = NonNull::slice_from_raw_parts(self.pointer, self.bytes);
        // SAFETY: the driver mapped the region there, and `self` holds the map and the object.
        unsafe { Mapping::new(request, memory, self.pitch, self) }
    }

    /// Enqueues the unmap of a mapping, and takes it away.
    pub(crate) fn unmap(slot: &mut Slot<'_>, mapping: &mut Option<Mapping>) -> Result<()> {
        let this = mapping.as_ref().and_then(Mapping::keep::<Self>);
        let this = this
            .ok_or_else(|| error!(INVALID_VALUE, "there is no mapping of this backend's to end"))?;
        let context_of =
            |queue: &Queue| queue.handle.query(opencl3::command_queue::CL_QUEUE_CONTEXT)?.handle();
        ensure!(
            std::ptr::eq(slot.queue, &*this.queue)
                || context_of(slot.queue)? == context_of(&this.queue)?,
            INVALID_CONTEXT,
            "the mapping belongs to another context"
        );
        this.enqueue_unmap(slot)?;
        *mapping = None;
        Ok(())
    }

    fn enqueue_unmap(&self, slot: &mut Slot<'_>) -> Result<()> {
        let (memory, pointer) = (self.memory.handle.raw(), self.pointer.as_ptr().cast());
        // SAFETY: the pointer is mapped from that object, and both callers go on to drop `self`.
        unsafe { enqueue!(slot, call clEnqueueUnmapMemObject(memory, pointer)) }?;
        self.is_unmapped.store(true, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let has_failed = |event: &Event| event.status().and_then(|status| status.check()).is_err();
        if *self.is_unmapped.get_mut() || self.event.as_deref().is_some_and(has_failed) {
            return;
        }
        let map = self.event.as_ref().map(|event| event.handle.raw());
        // SAFETY: `self` keeps the event alive.
        let mut slot = unsafe { Slot::behind(&self.queue, map.as_slice(), false) };
        let _ = self.enqueue_unmap(&mut slot).and_then(|()| self.queue.flush());
    }
}
