use cladding_core::{Buffer, Queue, Result};

pub fn run(queue: &Queue, buffer: &Buffer<u8>, data: std::sync::Arc<[u8]>) -> Result<u8> {
    let _transfer = queue.read_into_async(buffer, data.clone());
    Ok(data[0])
}

fn main() {}
