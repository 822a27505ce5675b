//! Pinned host memory: the chunks that transfers are staged through, and the program's own.

use std::collections::BTreeMap;
use std::sync::Arc;

use cladding_core::backend::{Backend, HostMemory};
use parking_lot::Mutex;

pub(super) type Chunk = Box<dyn HostMemory>;

/// Chunks of one size, allocated as they are first needed.
pub(super) struct Shelf {
    chunk_bytes: usize,
    capacity: usize,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    idle: Vec<Chunk>,
    lent: usize,
    leases: usize,
}

/// One transfer's chunks. Those in `free` go back to the shelf when this is dropped.
pub(super) struct Lease<'a> {
    shelf: &'a Shelf,
    count: usize,
    pub(super) free: Vec<Chunk>,
}

impl Shelf {
    pub(super) fn new(chunk_bytes: usize, capacity: usize) -> Self {
        Self { chunk_bytes, capacity, stock: Mutex::default() }
    }

    /// How many transfers are under way.
    pub(super) fn leases(&self) -> usize {
        self.stock.lock().leases
    }

    /// Up to `wanted` chunks: fewer if other transfers have the rest, or no more can be pinned.
    pub(super) fn lease(&self, next: &dyn Backend, wanted: usize) -> Lease<'_> {
        let mut stock = self.stock.lock();
        let count = wanted.min(self.capacity - stock.lent);
        stock.lent += count;
        stock.leases += 1;
        let rest = stock.idle.len().saturating_sub(count);
        let mut free = stock.idle.split_off(rest);
        drop(stock);
        let missing = free.len()..count;
        free.extend(missing.map_while(|_| next.allocate_host(self.chunk_bytes).ok()));
        Lease { shelf: self, count, free }
    }

    pub(super) fn clear(&self) {
        let idle = std::mem::take(&mut self.stock.lock().idle);
        drop(idle);
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut stock = self.shelf.stock.lock();
        stock.lent -= self.count;
        stock.leases -= 1;
        stock.idle.append(&mut self.free);
    }
}

/// Where the program's pinned memory lies, as the end of each range by its start. Such memory
/// needs no staging.
#[derive(Clone, Default)]
pub(super) struct PinnedRanges(Arc<Mutex<BTreeMap<usize, usize>>>);

impl PinnedRanges {
    /// The same memory, listed here while it lives.
    pub(super) fn list(&self, memory: Box<dyn HostMemory>) -> Box<dyn HostMemory> {
        let range = memory.bytes().as_ptr_range();
        let start = range.start.addr();
        self.0.lock().insert(start, range.end.addr());
        let ranges = self.clone();
        Box::new(Listed { memory, start, ranges })
    }

    pub(super) fn contain(&self, bytes: &[u8]) -> bool {
        let address = bytes.as_ptr().addr();
        let ranges = self.0.lock();
        ranges.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}

struct Listed {
    memory: Box<dyn HostMemory>,
    start: usize,
    ranges: PinnedRanges,
}

impl HostMemory for Listed {
    fn bytes(&self) -> &[u8] {
        self.memory.bytes()
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        self.memory.bytes_mut()
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.ranges.0.lock().remove(&self.start);
    }
}
