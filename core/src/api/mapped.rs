//! Guards through which the host uses a buffer's or an image's memory in place.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::memory::{Memory, count_of};
use super::usage::Lock;
use super::{Event, Queue, View};
use crate::backend::{Command, MapAccess, MapRequest, Mapping, Pitch, Site};
use crate::{Error, Result, ensure, error};

impl<Out> Queue<Out> {
    /// Maps a range or an image for reading, once earlier writes on every queue have ended.
    ///
    /// While the guard lives, a command or map that would write to the object is an error, through
    /// whichever clone, parent or overlapping sub-buffer it comes. A guard that is forgotten leaves
    /// the object locked.
    ///
    /// Under [manual ordering](crate::Stack::manual_ordering) it waits for all that is now in each
    /// queue that has ever used the memory in a conflicting way, so none of those may be held back
    /// by a user event that only this thread would set.
    #[track_caller]
    pub fn map<'a, T: Pod>(&self, view: impl Into<View<'a, T>>) -> Result<Mapped<T>> {
        self.map_as(&view.into(), MapAccess::Read)
    }

    /// [`map`](Self::map) for reading and writing, which bars every command from the object.
    #[track_caller]
    pub fn map_mut<'a, T: Pod>(&self, view: impl Into<View<'a, T>>) -> Result<MappedMut<T>> {
        self.map_as(&view.into(), MapAccess::Write).map(MappedMut)
    }

    /// [`map_mut`](Self::map_mut) without fetching the old contents: write every element.
    #[track_caller]
    pub fn map_overwrite<'a, T: Pod>(&self, view: impl Into<View<'a, T>>) -> Result<MappedMut<T>> {
        self.map_as(&view.into(), MapAccess::Overwrite).map(MappedMut)
    }

    #[track_caller]
    fn map_as<T: Pod>(&self, view: &View<'_, T>, access: MapAccess) -> Result<Mapped<T>> {
        let (memory, site) = (view.memory, Site::here());
        let request = MapRequest { region: view.region("map")?, access, blocking: true };
        let explain = |error: Error| error.during("map").on(memory);
        let shared = &self.inner.owned.shared;
        if !Arc::ptr_eq(shared, &memory.owned.shared) {
            let foreign = error!(INVALID_CONTEXT, "{} belongs to another context", memory.owned.id);
            return Err(foreign.during("map"));
        }
        let block = request.region.area.locate(&memory.info).map_err(explain)?;
        let mapped = block.shifted(memory.extent.start).hull();
        let lock = Lock { object: memory.extent.clone(), mapped, writes: access.writes(), site };
        memory.usage().lock(&lock).map_err(explain)?;

        // From here on, dropping the guard undoes whatever has been done.
        let queue = Queue::of(&self.inner);
        let mut guard =
            Guard { queue, memory: Arc::clone(memory), lock: Some(lock.clone()), mapping: None };
        memory.usage().settle(&lock, &self.inner.lane, shared).map_err(explain)?;
        let map = Command::Map { request, mapping: &mut guard.mapping };
        self.submit_reading::<()>(map, &[], view.element_bytes(), site)?;
        let elements = elements(guard.mapping.as_ref(), request).map_err(explain)?;
        Ok(Mapped { guard, elements })
    }
}

/// The mapped memory as elements, if it is the very mapping that was asked for.
fn elements<T>(mapping: Option<&Mapping>, request: MapRequest) -> Result<NonNull<[T]>> {
    let mapping = mapping.filter(|mapping| mapping.request() == request);
    let bytes = mapping.ok_or_else(|| error!(MAP_FAILURE, "a layer changed the map"))?.as_ptr();
    let start = bytes.cast::<T>();
    ensure!(
        start.is_aligned(),
        MAP_FAILURE,
        "it is not aligned for {}",
        std::any::type_name::<T>()
    );
    Ok(NonNull::slice_from_raw_parts(start, count_of::<T>(bytes.len())?))
}

struct Guard {
    queue: Queue,
    memory: Arc<Memory>,
    lock: Option<Lock>,
    mapping: Option<Mapping>,
}

impl Guard {
    /// If the unmap is refused the memory is still mapped, so the object stays locked.
    fn unmap(&mut self) -> Result<Option<Event>> {
        let Some(lock) = &self.lock else {
            return Ok(None);
        };
        let unmap = self
            .mapping
            .is_some()
            .then(|| self.queue.submit(Command::Unmap(&mut self.mapping), &[], lock.site));
        let event: Option<Event> = unmap.transpose()?;
        // Other queues will wait for the event.
        let flushed = event.as_ref().map_or(Ok(()), |_| self.queue.flush());
        self.memory.usage().unlock(lock, event.clone());
        self.lock = None;
        flushed.map(|()| event)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if let Err(error) = self.unmap() {
            tracing::warn!(%error, "an unmap failed");
        }
    }
}

/// Mapped memory, as a slice. Dropping it enqueues the unmap, which later commands wait for.
pub struct Mapped<T> {
    guard: Guard,
    elements: NonNull<[T]>,
}

// SAFETY: it stands for a `&mut [T]` at most, and mapped memory is tied to no thread.
unsafe impl<T: Send + Sync> Send for Mapped<T> {}
// SAFETY: shared access gives only `&[T]`.
unsafe impl<T: Sync> Sync for Mapped<T> {}

impl<T> Mapped<T> {
    /// For an image, the distances between its rows and slices here, which may include gaps.
    pub fn pitch_bytes(&self) -> Pitch {
        self.guard.mapping.as_ref().map(Mapping::pitch).unwrap_or_default()
    }

    /// Unmaps as dropping does, but reports a failure.
    pub fn unmap(mut self) -> Result<()> {
        self.guard.unmap().map(drop)
    }
}

impl<T: Pod> Deref for Mapped<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the guard holds the mapping, which keeps the memory valid, and the lock, which
        // keeps writers away. Size and alignment were checked, and any bytes are a valid `T`: also
        // those that nobody wrote, since they come from the driver and the compiler cannot know.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> fmt::Debug for Mapped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mapped({} elements of {})", self.elements.len(), self.guard.memory)
    }
}

/// Mapped memory, as a mutable slice. Dropping it enqueues the unmap, which later commands wait for.
#[derive(Debug)]
pub struct MappedMut<T>(Mapped<T>);

impl<T> MappedMut<T> {
    /// See [`Mapped::pitch_bytes`].
    pub fn pitch_bytes(&self) -> Pitch {
        self.0.pitch_bytes()
    }

    /// Unmaps as dropping does, but reports a failure.
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<T: Pod> Deref for MappedMut<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> DerefMut for MappedMut<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading; and this map is for writing, so its lock keeps readers away too.
        unsafe { self.0.elements.as_mut() }
    }
}
