//! Global memory that knows which of its bytes hold a value.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::zeroed::Zeroed;
use super::{Origin, OutOfMemory};

/// The state of a byte that holds a value. Any other state is even: twice the number of its origin.
pub(super) const DEFINED: u8 = 1;

/// A launch tracks its accesses in pages of this many bytes, each made when first touched.
pub(super) const PAGE: usize = 1024;

/// The bytes of a buffer or an image, which start out undefined.
///
/// A launch locks the memories that it is given, so other calls on them wait for it.
/// Every method panics on a range that is not inside the memory.
///
/// ```
/// use cladding_opencl_c::run::Memory;
///
/// let memory = Memory::new(16)?;
/// memory.write(0, &[7; 12]);
/// assert_eq!(memory.undefined(0..16)[0].range, 12..16);
/// # Ok::<(), cladding_opencl_c::run::OutOfMemory>(())
/// ```
#[derive(Debug)]
pub struct Memory {
    data: *mut u8,
    len: usize,
    _owned: Option<Zeroed>,
    shadow: Mutex<Shadow>,
}

// SAFETY: we reach the bytes behind `data` only while we hold the lock on `shadow`.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

/// A run of bytes that hold no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undefined {
    /// The bytes, counted from the start of the memory.
    pub range: Range<usize>,
    /// Where they were copied from, or this very memory if nothing has written them.
    pub origin: Origin,
}

impl Memory {
    /// Allocates `len` bytes, aligned to 128. Pages that nothing touches cost nothing.
    pub fn new(len: usize) -> Result<Self, OutOfMemory> {
        let owned = Zeroed::new(len)?;
        Ok(Self {
            data: owned.as_ptr(),
            len,
            _owned: Some(owned),
            shadow: Mutex::new(Shadow::new(len)?),
        })
    }

    /// Uses the caller's bytes, at any alignment. They all count as defined.
    ///
    /// # Safety
    ///
    /// The `len` bytes at `data` must be valid to read and write whenever a method of this memory,
    /// or a launch that takes it, is running, and nothing else may touch those that it touches.
    pub unsafe fn over(data: NonNull<u8>, len: usize) -> Result<Self, OutOfMemory> {
        let mut shadow = Shadow::new(len)?;
        shadow.states().fill(DEFINED);
        Ok(Self { data: data.as_ptr(), len, _owned: None, shadow: Mutex::new(shadow) })
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the size is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the bytes, which never changes. Call [`define`](Self::define) after
    /// writing through it.
    pub fn as_ptr(&self) -> *mut u8 {
        self.data
    }

    /// Names this memory as the [`Origin`] of the bytes that nothing has written.
    pub fn set_label(&self, label: &str) {
        self.lock().label = Some(label.into());
    }

    /// Copies `bytes` in at `offset`.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let mut shadow = self.lock();
        shadow.states()[offset..][..bytes.len()].fill(DEFINED);
        // SAFETY: indexing the states proved the range, and we hold the lock.
        unsafe { ptr::copy(bytes.as_ptr(), self.data.add(offset), bytes.len()) }
    }

    /// Copies the bytes at `offset` out, defined or not.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let mut shadow = self.lock();
        let len = shadow.states()[offset..][..bytes.len()].len();
        // SAFETY: indexing the states proved the range, and we hold the lock.
        unsafe { ptr::copy(self.data.add(offset), bytes.as_mut_ptr(), len) }
    }

    /// Repeats `pattern`, which must not be empty, over `range`.
    pub fn fill(&self, range: Range<usize>, pattern: &[u8]) {
        assert!(!pattern.is_empty(), "a fill needs a pattern");
        let mut shadow = self.lock();
        shadow.states()[range.clone()].fill(DEFINED);
        // SAFETY: indexing the states proved the range, and we hold the lock.
        let bytes = unsafe { slice::from_raw_parts_mut(self.data.add(range.start), range.len()) };
        let mut done = pattern.len().min(bytes.len());
        bytes[..done].copy_from_slice(&pattern[..done]);
        while done < bytes.len() {
            let more = done.min(bytes.len() - done);
            bytes.copy_within(..more, done);
            done += more;
        }
    }

    /// Copies `range` of `source`, which may be this memory, to `offset`. Undefined bytes stay
    /// undefined and keep their origin.
    pub fn copy(&self, offset: usize, source: &Self, range: Range<usize>) {
        let undefined = source.undefined(range.clone());
        let mut locks = lock_all(&[self, source]);
        let own = locks.iter_mut().find(|(memory, _)| ptr::eq(*memory, self));
        let (_, shadow) = own.expect("every memory was locked");
        shadow.states()[offset..][..range.len()].fill(DEFINED);
        for run in undefined {
            let state = shadow.state_for(&run.origin);
            let start = offset + (run.range.start - range.start);
            shadow.states()[start..][..run.range.len()].fill(state);
        }
        // SAFETY: indexing the states proved both ranges, and we hold both locks.
        unsafe {
            let from = source.data.add(range.start);
            ptr::copy(from, self.data.add(offset), range.len());
        }
    }

    /// Counts `range` as written.
    pub fn define(&self, range: Range<usize>) {
        self.lock().states()[range].fill(DEFINED);
    }

    /// Counts `range` as never written.
    pub fn undefine(&self, range: Range<usize>) {
        self.lock().states()[range].fill(0);
    }

    /// The undefined runs within `range`, in order.
    ///
    /// The padding of a struct or of a three-wide vector is often undefined in a correct program,
    /// so blame an element only when all of it is.
    pub fn undefined(&self, range: Range<usize>) -> Vec<Undefined> {
        let mut shadow = self.lock();
        let mut found = Vec::new();
        let mut start = range.start;
        while let states @ &mut [state, ..] = &mut shadow.states()[start..range.end] {
            let end = start + run_length(states);
            if state != DEFINED {
                let (range, origin) = (start..end, shadow.origin(state));
                found.push(Undefined { range, origin });
            }
            start = end;
        }
        found
    }

    fn lock(&self) -> MutexGuard<'_, Shadow> {
        self.shadow.lock()
    }
}

/// Memories with their locks.
pub(super) type Locks<'a> = smallvec::SmallVec<[(&'a Memory, MutexGuard<'a, Shadow>); 4]>;

/// Locks each of `memories` once, in an order that all threads agree on.
pub(super) fn lock_all<'a>(memories: &[&'a Memory]) -> Locks<'a> {
    let mut sorted = smallvec::SmallVec::<[_; 8]>::from_slice(memories);
    sorted.sort_unstable_by_key(|memory| ptr::from_ref(*memory));
    sorted.dedup_by_key(|memory| ptr::from_ref(*memory));
    sorted.into_iter().map(|m| (m, m.lock())).collect()
}

/// What we know about a memory's bytes.
#[derive(Debug)]
pub(super) struct Shadow {
    /// A pointer for each [`PAGE`], all null between launches, and then a state for each byte.
    storage: Zeroed,
    len: usize,
    label: Option<Arc<str>>,
    /// The origins numbered from 1. Number 0 is this memory.
    origins: Vec<Origin>,
}

impl Shadow {
    fn new(len: usize) -> Result<Self, OutOfMemory> {
        Ok(Self {
            storage: Zeroed::new(len.saturating_add(Self::table_bytes(len)))?,
            len,
            label: None,
            origins: Vec::new(),
        })
    }

    fn table_bytes(len: usize) -> usize {
        len.div_ceil(PAGE) * size_of::<*mut u8>()
    }

    pub(super) fn page_table(&self) -> *mut *mut u8 {
        self.storage.as_ptr().cast()
    }

    pub(super) fn states_ptr(&self) -> *mut u8 {
        let table = Self::table_bytes(self.len);
        self.storage.as_ptr().wrapping_add(table)
    }

    pub(super) fn states(&mut self) -> &mut [u8] {
        // SAFETY: `new` allocated `len` states there, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.states_ptr(), self.len) }
    }

    /// Where a byte in an undefined `state` came from.
    pub(super) fn origin(&self, state: u8) -> Origin {
        match usize::from(state / 2).checked_sub(1) {
            None => Origin::Buffer(self.label.clone()),
            Some(index) => self.origins.get(index).cloned().unwrap_or(Origin::Unknown),
        }
    }

    /// The state of a byte that came from `origin`.
    pub(super) fn state_for(&mut self, origin: &Origin) -> u8 {
        const MOST: usize = 126;
        let known = self.origins.iter().position(|known| known == origin);
        let index = known.unwrap_or(self.origins.len());
        if known.is_none() && index < MOST {
            self.origins.push(origin.clone());
        }
        (index as u8 + 1) * 2
    }
}

/// How many bytes at the start of `bytes` equal the first.
///
/// Whole blocks go through `memcmp`, which is fast in a debug build too.
pub(super) fn run_length(bytes: &[u8]) -> usize {
    if bytes.is_empty() || bytes[1..] == bytes[..bytes.len() - 1] {
        return bytes.len();
    }
    let (mut same, mut block) = (1, 1);
    let mut growing = true;
    while block > 0 {
        if same + block <= bytes.len() && bytes[same..same + block] == bytes[..block] {
            same += block;
            block = if growing { same } else { block / 2 };
        } else {
            (growing, block) = (false, block / 2);
        }
    }
    same
}
