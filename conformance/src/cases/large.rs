//! Buffers past the sizes at which 32-bit counts wrap.

use super::prelude::*;

const GIB: u64 = 1 << 30;

cases! {
    given(&[Need::Allocation(2 * GIB + 4096)]).risking(Hazard::Device) => a_fill_passes_2_gib;
    given(&[Need::Allocation(4 * GIB + 4096)]).risking(Hazard::Device) => a_buffer_of_over_4_gib_round_trips;
}

fn words(bytes: u64) -> Outcome<usize> {
    Ok(usize::try_from(bytes / 4)?)
}

fn a_fill_passes_2_gib(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let (queue, buffer) = (context.queue(), context.buffer::<u32>(words(2 * GIB + 4096)?)?);
    queue.fill(&buffer.cast::<u8>()?, 7)?;
    for start in [0, words(2 * GIB)? - 2, buffer.len() - 4] {
        same(queue.read(buffer.range(start..start + 4))?, [0x0707_0707; 4])?;
    }
    Ok(())
}

fn a_buffer_of_over_4_gib_round_trips(lab: &Lab) -> Outcome {
    let (context, len) = (lab.open()?, words(4 * GIB + 4096)?);
    let (queue, buffer) = (context.queue(), context.buffer::<u32>(len)?);
    // The period is a prime, so an offset that wraps meets other numbers.
    let period = numbers(65_521);
    let mut data = period.repeat(len.div_ceil(period.len()));
    data.truncate(len);
    queue.write(&buffer, &data)?;
    same(queue.read(buffer.range(len - 4..))?, &data[len - 4..])?;
    data.fill(0);
    queue.read_into(&buffer, &mut data)?;
    let changed = data.chunks(period.len()).position(|chunk| *chunk != period[..chunk.len()]);
    same(changed.map(|chunk| 4 * chunk * period.len()), None)
}
