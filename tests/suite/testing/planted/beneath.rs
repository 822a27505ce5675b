//! Bugs that only code beneath the typed API can have, as C code can.

use std::ptr::NonNull;

use cladding::backend::{
    Command, MapAccess, MapRequest, Mapping, NewMemory, Pitch, Region, Site, Source, Submission,
    Unmanaged,
};
use cladding::testing::Outcome;
use cladding::{Buffer, Context, Result};

#[track_caller]
fn enqueue(gpu: &Context, command: Command<'_>) -> Result<()> {
    gpu.backend().enqueue(Submission::new(gpu.queue().id(), command)).map(drop)
}

fn map(gpu: &Context, bytes: &Buffer<u8>, access: MapAccess) -> Result<Option<Mapping>> {
    let request = MapRequest { region: Region::span(bytes.id(), 0, 4), access, blocking: true };
    let mut mapped = None;
    let mapping = &mut mapped;
    enqueue(gpu, Command::Map { request, mapping })?;
    Ok(mapped)
}

pub(super) fn fill_while_mapped(gpu: &Context, bug: bool) -> Outcome {
    let bytes = gpu.upload(&[0_u8; 8])?;
    let mut mapping = map(gpu, &bytes, MapAccess::Write)?;
    // A mapping forbids all of its buffer, even the bytes outside it.
    let fill = || gpu.queue().fill(bytes.range(4..), 1);
    if bug {
        fill()?;
    }
    enqueue(gpu, Command::Unmap(&mut mapping))?;
    Ok(fill()?)
}

pub(super) fn write_through_a_read_map(gpu: &Context, bug: bool) -> Outcome {
    let bytes = gpu.upload(&[0_u8; 4])?;
    let access = if bug { MapAccess::Read } else { MapAccess::Write };
    let mut mapping = map(gpu, &bytes, access)?;
    // SAFETY: the map has completed, and the mock's mappings are all writable.
    unsafe { mapping.as_ref().ok_or("no mapping")?.as_ptr().as_mut() }.fill(6);
    enqueue(gpu, Command::Unmap(&mut mapping))?;
    assert_eq!(gpu.queue().read(&bytes)?, [6; 4]);
    Ok(())
}

pub(super) fn source_reused_in_flight(gpu: &Context, bug: bool) -> Outcome {
    let (bytes, mut staging) = (gpu.buffer::<u8>(4)?, [1_u8; 4]);
    let mut memory = NonNull::from(&mut staging[..]);
    let write = Command::Write {
        // SAFETY: the array outlives the blocking read below.
        from: Source::Unmanaged(unsafe { Unmanaged::new(memory) }),
        to: Region::span(bytes.id(), 0, 4),
        pitch: Pitch::TIGHT,
    };
    enqueue(gpu, write)?;
    if !bug {
        gpu.queue().finish()?;
    }
    // SAFETY: the mock touches the array only within calls of this thread.
    unsafe { memory.as_mut() }.fill(2);
    assert_eq!(gpu.queue().read(&bytes)?, [1; 4]);
    Ok(())
}

/// Enqueues a marker behind a new user event.
fn gate(gpu: &Context) -> Result<cladding::backend::EventId> {
    let gate = gpu.backend().create_user_event(Site::here())?;
    let marker = Submission::new(gpu.queue().id(), Command::Marker);
    gpu.backend().enqueue(Submission { after: &[gate], ..marker })?;
    Ok(gate)
}

pub(super) fn release_behind_a_gate(gpu: &Context, bug: bool) -> Outcome {
    let backend = gpu.backend();
    let (spare, gate) = (backend.create_memory(NewMemory::buffer(4))?, gate(gpu)?);
    let release = || backend.release(spare.into(), Site::here());
    let open = || backend.set_user_event(gate, Ok(()), Site::here());
    if bug {
        release().and(open())?;
    } else {
        open().and(release())?;
    }
    Ok(backend.release(gate.into(), Site::here())?)
}

pub(super) fn gate_released_unset(gpu: &Context, bug: bool) -> Outcome {
    let gate = gate(gpu)?;
    if !bug {
        gpu.backend().set_user_event(gate, Ok(()), Site::here())?;
    }
    gpu.backend().release(gate.into(), Site::here())?;
    Ok(gpu.queue().finish()?)
}

pub(super) fn event_retained_once_too_often(gpu: &Context, bug: bool) -> Outcome {
    let marker = gpu.queue().marker()?;
    for _ in 0..=u8::from(bug) {
        gpu.backend().retain_event(marker.id())?;
    }
    Ok(gpu.backend().release(marker.id().into(), Site::here())?)
}
