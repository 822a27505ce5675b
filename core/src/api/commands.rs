//! The commands that move data, and those that only order others.

use bytemuck::Pod;

use super::queue::Outcome;
use super::{Queue, View};
use crate::backend::{Area, Command, Migration, Site, Source, Target};
use crate::{Result, error};

impl<Out: Outcome> Queue<Out> {
    /// Reads into a new `Vec`, and blocks until that is done.
    #[track_caller]
    pub fn read<'a, T: Pod>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut data = from.host_vec()?;
        self.read_slice::<(), T>(&from, &mut data)?;
        Ok(data)
    }

    /// Reads into a slice of the same length, and blocks until that is done.
    #[track_caller]
    pub fn read_into<'a, T: Pod>(&self, from: impl Into<View<'a, T>>, to: &mut [T]) -> Result<Out> {
        self.read_slice(&from.into(), to)
    }

    #[track_caller]
    fn read_slice<O: Outcome, T: Pod>(&self, view: &View<'_, T>, data: &mut [T]) -> Result<O> {
        let from = view.region_for("read", data.len())?;
        let to = Target::Slice(bytemuck::cast_slice_mut(data));
        self.submit_reading(
            Command::Read { from, to, pitch: view.host_pitch },
            &[(view.memory, false)],
            view.element_bytes(),
            Site::here(),
        )
    }

    /// Writes a slice of the same length, and blocks until the slice is no longer needed.
    #[track_caller]
    pub fn write<'a, T: Pod>(&self, to: impl Into<View<'a, T>>, data: &[T]) -> Result<Out> {
        let view = to.into();
        let to = view.region_for("write", data.len())?;
        let from = Source::Slice(bytemuck::cast_slice(data));
        self.submit(
            Command::Write { from, to, pitch: view.host_pitch },
            &[(view.memory, true)],
            Site::here(),
        )
    }

    /// Copies between two views of one size, which must not overlap.
    ///
    /// A rectangle is copied only to a rectangle; pixels go to pixels or to a range of a buffer.
    #[track_caller]
    pub fn copy<'a, 'b, T: Pod>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<View<'b, T>>,
    ) -> Result<Out> {
        let (from, to) = (from.into(), to.into());
        let command = Command::Copy { from: from.region("copy")?, to: to.region("copy")? };
        self.submit(command, &[(from.memory, false), (to.memory, true)], Site::here())
    }

    /// Sets every element to `value`, whose size must be a power of two up to 128 bytes.
    ///
    /// An image takes a colour, as its kernels would write it: fill a view of `[f32; 4]`,
    /// `[i32; 4]` or `[u32; 4]`, whatever the size of its pixels.
    #[track_caller]
    pub fn fill<'a, T: Pod>(&self, to: impl Into<View<'a, T>>, value: T) -> Result<Out> {
        let to = to.into();
        let command = Command::Fill { to: to.region("fill")?, pattern: bytemuck::bytes_of(&value) };
        self.submit(command, &[(to.memory, true)], Site::here())
    }

    /// Moves a whole buffer or image to this queue's device, or to the host, ahead of its use.
    #[track_caller]
    pub fn migrate<'a, T: Pod>(
        &self,
        memory: impl Into<View<'a, T>>,
        how: Migration,
    ) -> Result<Out> {
        let view = memory.into();
        let memory = view.memory;
        if view.region("migrate")?.area != Area::whole(&memory.info) {
            let partial = error!(INVALID_VALUE, "only a whole buffer or image migrates");
            return Err(partial
                .with_cure("make the range a sub-buffer")
                .during("migrate")
                .on(memory));
        }
        // A migration may move the bytes from under a mapping, so it counts as a write.
        self.submit(Command::Migrate(&[memory.owned.id], how), &[(memory, true)], Site::here())
    }

    /// A command that ends after those it [waits for](Self::after) or, if none, after all before it.
    #[track_caller]
    pub fn marker(&self) -> Result<super::Event> {
        self.submit(Command::Marker, &[], Site::here())
    }

    /// A [`marker`](Self::marker) that also holds back every later command of this queue.
    #[track_caller]
    pub fn barrier(&self) -> Result<Out> {
        self.submit(Command::Barrier, &[], Site::here())
    }
}

impl<T: Pod> View<'_, T> {
    /// Zeroed host memory to read this view into. Large allocations are zeroed for free.
    pub(super) fn host_vec(&self) -> Result<Vec<T>> {
        let allocate = |len: Option<usize>| {
            let len = len.unwrap_or(0);
            bytemuck::try_zeroed_vec(len)
                .map_err(|()| error!(OUT_OF_HOST_MEMORY, "the host has no room for {len} elements"))
        };
        let data = self.host_len(&self.region("read")?).and_then(allocate);
        let mut data = data.map_err(|error| error.during("read").on(self.memory))?;
        super::pages::prefer_huge(bytemuck::cast_slice_mut(&mut data));
        Ok(data)
    }
}
