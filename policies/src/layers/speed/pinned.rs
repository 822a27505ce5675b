//! Tells the program's pinned memory, which needs no staging, from its ordinary memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use cladding_core::backend::HostMemory;
use parking_lot::Mutex;

/// The end of each range, by its start.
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
