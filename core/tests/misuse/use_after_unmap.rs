use cladding_core::{Buffer, Queue, Result};

pub fn run(queue: &Queue, buffer: &Buffer<u8>) -> Result<u8> {
    let guard = queue.map(buffer)?;
    let bytes: &[u8] = &guard;
    guard.unmap()?;
    Ok(bytes[0])
}

fn main() {}
