//! Tables keyed by handle, which tell a stale handle from a foreign one.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};

use super::Handle;
use crate::{Error, Result, error};

/// A plain map keyed by handles. It hashes in one multiplication, and alike in every run.
pub type HandleMap<H, T> = HashMap<H, T, BuildHasherDefault<SerialHasher>>;

#[doc(hidden)]
#[derive(Debug, Default)]
pub struct SerialHasher(u64);

impl Hasher for SerialHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u32::from_le_bytes(word).into()));
        rest.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0.rotate_left(5) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// The objects of one kind in one context.
///
/// A backend gives out handles with [`add`](Self::add). A layer files what it knows of the handles
/// from beneath it with [`insert`](Self::insert).
#[derive(Debug)]
pub struct Table<H, T> {
    entries: HandleMap<H, T>,
    owner: Option<u32>,
    serial: u64,
}

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Self { entries: HandleMap::default(), owner: None, serial: 0 }
    }
}

impl<H: Handle, T> Table<H, T> {
    /// Stores a value under a handle that is new to the process.
    pub fn add(&mut self, value: T) -> H {
        static OWNERS: AtomicU32 = AtomicU32::new(0);
        let owner = *self.owner.get_or_insert_with(|| OWNERS.fetch_add(1, Ordering::Relaxed));
        self.serial += 1;
        let handle = H::new(owner, self.serial);
        self.entries.insert(handle, value);
        handle
    }

    /// Stores a value under a handle that was made elsewhere.
    pub fn insert(&mut self, handle: H, value: T) {
        self.owner.get_or_insert(handle.owner());
        self.entries.insert(handle, value);
    }

    /// The value of a live handle.
    #[inline]
    pub fn get(&self, handle: H) -> Result<&T> {
        self.entries.get(&handle).ok_or_else(|| missing(self.owner, handle))
    }

    /// The value of a live handle, to change.
    #[inline]
    pub fn get_mut(&mut self, handle: H) -> Result<&mut T> {
        self.entries.get_mut(&handle).ok_or_else(|| missing(self.owner, handle))
    }

    /// Takes a value out, which makes its handle stale.
    pub fn remove(&mut self, handle: H) -> Result<T> {
        self.entries.remove(&handle).ok_or_else(|| missing(self.owner, handle))
    }

    /// The live handles and their values, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (H, &T)> {
        self.entries.iter().map(|(handle, value)| (*handle, value))
    }

    /// Takes out every value, in no particular order.
    pub fn drain(&mut self) -> impl Iterator<Item = (H, T)> {
        self.entries.drain()
    }

    /// The number of live handles.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether no handle is live.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

#[cold]
fn missing<H: Handle>(owner: Option<u32>, handle: H) -> Error {
    if owner == Some(handle.owner()) {
        Error::new(H::INVALID, format!("{handle} has been released"))
    } else {
        error!(INVALID_CONTEXT, "{handle} belongs to another context")
    }
}
