//! The host code: bands of rows go to whichever queue of whichever device is free.

use std::collections::HashMap;

use cladding::{Context, Device, Kernel, Local, MemoryFlags, NdRange, QueueFlags, Result};

/// A matrix, row by row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Matrix {
    pub(crate) columns: usize,
    pub(crate) values: Vec<f32>,
}

/// The product of two matrices, worked out in jobs of `band` rows.
pub(crate) fn product(gpus: &Context, a: &Matrix, b: &Matrix, band: usize) -> Result<Matrix> {
    let (inner, columns) = (a.columns, b.columns);
    assert!(a.values.len().is_multiple_of(inner) && b.values.len() == inner * columns);
    let kernel = gpus.build(include_str!("product.cl"))?.only_kernel()?;
    // Each device gets a copy, since a driver may move a shared buffer back and forth.
    let mut copies = HashMap::new();
    for device in gpus.devices() {
        copies.insert(device.id(), gpus.upload_with(&b.values, MemoryFlags::READ_ONLY)?);
    }

    // With two queues, a device computes one band while it transfers another.
    let pool = gpus.queue_pool(2, QueueFlags::empty())?;
    let mut bands = Vec::new();
    for values in a.values.chunks(band * inner) {
        let queue = pool.acquire()?;
        let rows = values.len() / inner;
        let (a, c) = (gpus.upload(values)?, gpus.buffer::<f32>(rows * columns)?);
        let b = &copies[&queue.device().id()];
        let side = tile_side(&kernel, queue.device())?;
        let range = NdRange::from([columns, rows]).local([side, side]).rounded_up();
        let tile = Local::<f32>::new(side * side);
        let args = (&a, b, &c, rows as u64, inner as u64, columns as u64, tile, tile);
        // SAFETY: the buffers have the sizes that the kernel is told, and it checks every index.
        unsafe { queue.launch(&kernel, range, args) }?;
        bands.push(queue.read_async(&c)?);
    }

    let mut values = Vec::new();
    for band in bands {
        values.extend(band.wait()?);
    }
    Ok(Matrix { columns, values })
}

/// The side of the largest square work-group, up to 16, that this device runs the kernel in.
fn tile_side(kernel: &Kernel, device: &Device) -> Result<usize> {
    let square = kernel.limits(device)?.max_group_size.isqrt();
    Ok(device.info().max_work_item_sizes[..2]
        .iter()
        .fold(square.min(16), |side, &max| side.min(max)))
}

/// The same product in plain Rust.
pub(crate) fn reference(a: &Matrix, b: &Matrix) -> Matrix {
    let column = |index| b.values.iter().skip(index).step_by(b.columns);
    let dot = |row: &[f32], index| row.iter().zip(column(index)).map(|(a, b)| a * b).sum();
    let rows = a.values.chunks(a.columns);
    let values = rows.flat_map(|row| (0..b.columns).map(move |index| dot(row, index))).collect();
    Matrix { columns: b.columns, values }
}
