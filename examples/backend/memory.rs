//! The bytes of buffers, and host memory that is aligned for any type.

use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use cladding::backend::{Block, HostMemory};

/// The bytes that a buffer shares with its sub-buffers.
pub(crate) type Storage = Arc<Mutex<Vec<u8>>>;

/// Some rows of a storage.
pub(crate) struct Rows {
    pub(crate) storage: Storage,
    pub(crate) block: Block,
}

impl Rows {
    pub(crate) fn load(&self) -> Vec<u8> {
        gather(&self.storage.lock().unwrap(), self.block)
    }

    pub(crate) fn store(&self, packed: &[u8]) {
        scatter(&mut self.storage.lock().unwrap(), self.block, packed);
    }
}

/// The rows of a block, with no gaps between them.
pub(crate) fn gather(memory: &[u8], block: Block) -> Vec<u8> {
    block.rows().map(|row| &memory[row]).collect::<Vec<_>>().concat()
}

pub(crate) fn scatter(memory: &mut [u8], block: Block, packed: &[u8]) {
    for (row, bytes) in block.rows().zip(packed.chunks(block.size()[0].max(1))) {
        memory[row].copy_from_slice(bytes);
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(128))]
struct Line([u8; 128]);

/// Host memory that starts at a multiple of 128 bytes.
pub(crate) struct Aligned {
    lines: Vec<Line>,
    len: usize,
}

impl Aligned {
    pub(crate) fn zeroed(len: usize) -> Self {
        Self { lines: vec![Line::zeroed(); len.div_ceil(size_of::<Line>())], len }
    }

    pub(crate) fn slice_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

impl HostMemory for Aligned {
    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(self.slice_mut())
    }
}
