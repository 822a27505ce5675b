use cladding_core::{Buffer, Queue, Result};

pub fn run(queue: &Queue, buffer: &Buffer<u8>) -> Result<()> {
    let mut data = [0; 64];
    std::mem::forget(queue.read_into_async(buffer, &mut data)?);
    Ok(())
}

fn main() {}
