use cladding_core::{Buffer, Queue, Result};

pub fn run(queue: &Queue, buffer: &Buffer<u8>, mut data: Vec<u8>) -> Result<Vec<u8>> {
    let transfer = queue.write_async(buffer, data)?;
    data[0] = 1;
    Ok(transfer.wait()?)
}

fn main() {}
