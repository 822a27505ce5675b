//! Maps and unmaps. C knows a mapping by its pointer alone, so its memory object keeps it.

use cladding_core::backend::{Command, MapAccess, MapRequest, Mapping, Pitch, Region};
use cladding_core::{Result, ensure, error};
use opencl_sys::{
    CL_COMMAND_MAP_BUFFER, CL_COMMAND_MAP_IMAGE, CL_COMMAND_UNMAP_MEM_OBJECT, CL_FALSE,
    CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION,
};

use super::image::pitch_to_c;
use super::memory::Memory;
use super::queue::Order;
use super::transfer::{Triple, pixels, span};
use crate::c::handle::Handle;
use crate::c::pointer::{Address, Out};

fn address(mapping: &Mapping) -> Address {
    Address(mapping.as_ptr().as_ptr().cast())
}

fn enqueue(
    order: &Order,
    kind: u32,
    memory: &Memory,
    region: Region,
    blocking: u32,
    flags: u64,
) -> Result<(Address, Pitch)> {
    let access = match flags {
        CL_MAP_READ => MapAccess::Read,
        CL_MAP_WRITE_INVALIDATE_REGION => MapAccess::Overwrite,
        _ if flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 => MapAccess::Write,
        _ => return Err(error!(INVALID_VALUE, "{flags:#x} are no flags of a map")),
    };
    let request = MapRequest { region, access, blocking: blocking != CL_FALSE };
    let mut mapping = None;
    order.submit(kind, Command::Map { request, mapping: &mut mapping })?;
    let mapping = mapping.ok_or_else(|| error!(MAP_FAILURE, "the backend mapped nothing"))?;
    let result = (address(&mapping), mapping.pitch());
    memory.mappings.lock().push(mapping);
    Ok(result)
}

pub(crate) fn map(
    order: &Order,
    buffer: Handle<Memory>,
    blocking: u32,
    flags: u64,
    offset: usize,
    bytes: usize,
) -> Result<Address> {
    let buffer = buffer.get()?;
    let region = span(&buffer, offset, bytes);
    Ok(enqueue(order, CL_COMMAND_MAP_BUFFER, &buffer, region, blocking, flags)?.0)
}

pub(crate) fn map_image(
    order: &Order,
    image: Handle<Memory>,
    blocking: u32,
    flags: u64,
    origin: Triple,
    size: Triple,
    row: Out<usize>,
    slice: Out<usize>,
) -> Result<Address> {
    let image = image.get()?;
    let (kind, region) = (image.image()?.kind, pixels(&image, origin, size)?);
    let has_slices = pitch_to_c(kind, Pitch { row: 1, slice: 1 })[1] != 0;
    ensure!(
        !(row.is_null() || has_slices && slice.is_null()),
        INVALID_VALUE,
        "there is no room for a pitch of the {kind}"
    );
    let (address, pitch) = enqueue(order, CL_COMMAND_MAP_IMAGE, &image, region, blocking, flags)?;
    // A backend may say "tightly packed", for which C has no word.
    let pitch = region.area.locate(&image.info)?.on_host(pitch, usize::MAX)?.pitch();
    let pitches = pitch_to_c(kind, pitch);
    row.set(pitches[0]);
    slice.set(pitches[1]);
    Ok(address)
}

pub(crate) fn unmap(order: &Order, memory: Handle<Memory>, pointer: Address) -> Result<()> {
    let memory = memory.get()?;
    let mut mapping = {
        let mut mappings = memory.mappings.lock();
        let index = mappings.iter().rposition(|mapping| address(mapping) == pointer);
        index.map(|index| mappings.remove(index))
    };
    ensure!(
        mapping.is_some(),
        INVALID_VALUE,
        "{} is not mapped at {:p}",
        memory.owned.id,
        pointer.0
    );
    let result = order.submit(CL_COMMAND_UNMAP_MEM_OBJECT, Command::Unmap(&mut mapping));
    // A refused unmap leaves the mapping in force.
    memory.mappings.lock().extend(mapping);
    result
}
