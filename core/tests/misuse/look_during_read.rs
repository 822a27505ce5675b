use cladding_core::{Buffer, Queue, Result};

pub fn run(queue: &Queue, buffer: &Buffer<u8>, data: Vec<u8>) -> Result<u8> {
    let _transfer = queue.read_into_async(buffer, data)?;
    Ok(data[0])
}

fn main() {}
