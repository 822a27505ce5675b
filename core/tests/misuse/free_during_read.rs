use cladding_core::{Buffer, Queue, Result};

pub fn run(queue: &Queue, buffer: &Buffer<u8>, data: Vec<u8>) -> Result<Vec<u8>> {
    let transfer = queue.read_into_async(buffer, data)?;
    drop(data);
    Ok(transfer.wait()?)
}

fn main() {}
