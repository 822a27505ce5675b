//! The pinned chunks that transfers are staged through.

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
