//! Reads, writes, copies, fills and migrations.

use std::ops::Range;

use cladding_core::backend::{Area, Block, Command, Migration, Pitch, Region, Source, Target};
use cladding_core::{Result, ensure};
use opencl_sys::{
    CL_COMMAND_COPY_BUFFER, CL_COMMAND_COPY_BUFFER_RECT, CL_COMMAND_COPY_BUFFER_TO_IMAGE,
    CL_COMMAND_COPY_IMAGE, CL_COMMAND_COPY_IMAGE_TO_BUFFER, CL_COMMAND_FILL_BUFFER,
    CL_COMMAND_FILL_IMAGE, CL_COMMAND_MIGRATE_MEM_OBJECTS, CL_COMMAND_READ_BUFFER,
    CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_READ_IMAGE, CL_COMMAND_WRITE_BUFFER,
    CL_COMMAND_WRITE_BUFFER_RECT, CL_COMMAND_WRITE_IMAGE, CL_DEPTH, CL_FALSE,
};

use super::image::{pitch_from_c, pitch_to_c};
use super::memory::Memory;
use super::queue::Order;
use crate::c::handle::Handle;
use crate::c::pointer::{Host, In};

/// An origin or a region.
pub(crate) type Triple = In<[usize; 3]>;

pub(crate) fn span(buffer: &Memory, offset: usize, bytes: usize) -> Region {
    buffer.region(Area::Span { offset, bytes })
}

fn rect(buffer: &Memory, origin: Triple, size: Triple, row: usize, slice: usize) -> Result<Region> {
    Ok(buffer.region(Area::Rect {
        origin: origin.required("origin")?,
        size: size.required("region")?,
        pitch: Pitch { row, slice },
    }))
}

pub(crate) fn pixels(image: &Memory, origin: Triple, size: Triple) -> Result<Region> {
    image.image()?;
    Ok(image.region(Area::Pixels {
        origin: origin.required("origin")?,
        size: size.required("region")?,
    }))
}

/// The two sides of a read or a write: a region, and the host's bytes from its first to its last.
struct Transfer {
    region: Region,
    extent: Range<usize>,
    pitch: Pitch,
}

impl Transfer {
    fn new(memory: &Memory, region: Region, pitch: Pitch) -> Result<Self> {
        let rows = region.area.locate(&memory.info).map_err(|error| error.on(region.memory))?;
        let extent = rows.on_host(pitch, usize::MAX)?.hull();
        Ok(Self { region, extent, pitch })
    }

    fn span(buffer: Handle<Memory>, offset: usize, bytes: usize) -> Result<Self> {
        let buffer = buffer.get()?;
        Self::new(&buffer, span(&buffer, offset, bytes), Pitch::TIGHT)
    }

    fn rect(
        buffer: Handle<Memory>,
        origin: Triple,
        host_origin: Triple,
        size: Triple,
        row: usize,
        slice: usize,
        host_row: usize,
        host_slice: usize,
    ) -> Result<Self> {
        let buffer = buffer.get()?;
        let pitch = Pitch { row: host_row, slice: host_slice };
        let transfer = Self::new(&buffer, rect(&buffer, origin, size, row, slice)?, pitch)?;
        let rows =
            Block::new(host_origin.required("host_origin")?, size.required("region")?, pitch)?;
        Ok(Self { extent: rows.hull(), ..transfer })
    }

    fn pixels(
        image: Handle<Memory>,
        origin: Triple,
        size: Triple,
        row: usize,
        slice: usize,
    ) -> Result<Self> {
        let image = image.get()?;
        let kind = image.image()?.kind;
        let pitch = pitch_from_c(kind, row, slice);
        ensure!(
            slice == 0 || pitch_to_c(kind, pitch)[1] != 0,
            INVALID_VALUE,
            "a {kind} has no slice pitch"
        );
        Self::new(&image, pixels(&image, origin, size)?, pitch)
    }

    fn read(self, blocking: u32, host: &mut Host) -> Result<Command<'_>> {
        let to = match blocking {
            CL_FALSE => Target::Unmanaged(host.unmanaged(self.extent)?),
            _ => Target::Slice(host.bytes_mut(self.extent)?),
        };
        Ok(Command::Read { from: self.region, to, pitch: self.pitch })
    }

    fn write(self, blocking: u32, host: &mut Host) -> Result<Command<'_>> {
        let from = match blocking {
            CL_FALSE => Source::Unmanaged(host.unmanaged(self.extent)?),
            _ => Source::Slice(host.bytes(self.extent)?),
        };
        Ok(Command::Write { from, to: self.region, pitch: self.pitch })
    }
}

/// A read and a write that take the same parameters, and describe them by one constructor of
/// [`Transfer`].
macro_rules! transfers {
    ($($layout:ident $parameters:tt: $($name:ident $direction:ident $kind:ident),*;)*) => {
        $($(transfers!(@ $name $direction $kind $layout $parameters);)*)*
    };
    (@ $name:ident $direction:ident $kind:ident $layout:ident ($($arg:ident: $type:ty),*)) => {
        pub(crate) fn $name(
            order: &Order,
            memory: Handle<Memory>,
            blocking: u32,
            $($arg: $type,)*
            mut host: Host,
        ) -> Result<()> {
            let transfer = Transfer::$layout(memory, $($arg),*)?;
            order.submit($kind, transfer.$direction(blocking, &mut host)?)
        }
    };
}

transfers! {
    span(offset: usize, bytes: usize):
        read read CL_COMMAND_READ_BUFFER,
        write write CL_COMMAND_WRITE_BUFFER;
    rect(origin: Triple, host_origin: Triple, size: Triple, row: usize, slice: usize, host_row: usize, host_slice: usize):
        read_rect read CL_COMMAND_READ_BUFFER_RECT,
        write_rect write CL_COMMAND_WRITE_BUFFER_RECT;
    pixels(origin: Triple, size: Triple, row: usize, slice: usize):
        read_image read CL_COMMAND_READ_IMAGE,
        write_image write CL_COMMAND_WRITE_IMAGE;
}

pub(crate) fn copy(
    order: &Order,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_offset: usize,
    to_offset: usize,
    bytes: usize,
) -> Result<()> {
    let from = span(&*from.get()?, from_offset, bytes);
    let to = span(&*to.get()?, to_offset, bytes);
    order.submit(CL_COMMAND_COPY_BUFFER, Command::Copy { from, to })
}

pub(crate) fn copy_rect(
    order: &Order,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: Triple,
    to_origin: Triple,
    size: Triple,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
) -> Result<()> {
    let from = rect(&*from.get()?, from_origin, size, from_row, from_slice)?;
    let to = rect(&*to.get()?, to_origin, size, to_row, to_slice)?;
    order.submit(CL_COMMAND_COPY_BUFFER_RECT, Command::Copy { from, to })
}

pub(crate) fn copy_image(
    order: &Order,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: Triple,
    to_origin: Triple,
    size: Triple,
) -> Result<()> {
    let from = pixels(&*from.get()?, from_origin, size)?;
    let to = pixels(&*to.get()?, to_origin, size)?;
    order.submit(CL_COMMAND_COPY_IMAGE, Command::Copy { from, to })
}

/// Some pixels, and the span of a buffer that holds as many.
fn pixels_and_span(
    image: Handle<Memory>,
    origin: Triple,
    size: Triple,
    buffer: Handle<Memory>,
    offset: usize,
) -> Result<(Region, Region)> {
    let image = image.get()?;
    let pixels = pixels(&image, origin, size)?;
    let bytes = pixels.area.locate(&image.info)?.bytes();
    Ok((pixels, span(&*buffer.get()?, offset, bytes)))
}

pub(crate) fn image_to_buffer(
    order: &Order,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    size: Triple,
    offset: usize,
) -> Result<()> {
    let (from, to) = pixels_and_span(image, origin, size, buffer, offset)?;
    order.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, Command::Copy { from, to })
}

pub(crate) fn buffer_to_image(
    order: &Order,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    size: Triple,
) -> Result<()> {
    let (to, from) = pixels_and_span(image, origin, size, buffer, offset)?;
    order.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, Command::Copy { from, to })
}

pub(crate) fn fill(
    order: &Order,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    pattern_bytes: usize,
    offset: usize,
    bytes: usize,
) -> Result<()> {
    let to = span(&*buffer.get()?, offset, bytes);
    let pattern = pattern.bytes(pattern_bytes, "pattern")?;
    order.submit(CL_COMMAND_FILL_BUFFER, Command::Fill { to, pattern })
}

pub(crate) fn fill_image(
    order: &Order,
    image: Handle<Memory>,
    colour: In<u8>,
    origin: Triple,
    size: Triple,
) -> Result<()> {
    let image = image.get()?;
    let to = pixels(&image, origin, size)?;
    // The colour of a depth image is one float.
    let bytes = if image.image()?.format.order.0 == CL_DEPTH { 4 } else { 16 };
    let mut pattern = [0; 16];
    pattern[..bytes].copy_from_slice(colour.bytes(bytes, "fill_color")?);
    order.submit(CL_COMMAND_FILL_IMAGE, Command::Fill { to, pattern: &pattern })
}

pub(crate) fn migrate(
    order: &Order,
    count: u32,
    objects: In<Handle<Memory>>,
    flags: u64,
) -> Result<()> {
    let objects = objects.some(count, "mem_objects")?.into_iter();
    let ids: Vec<_> = objects.map(|memory| Ok(memory.get()?.owned.id)).collect::<Result<_>>()?;
    let command = Command::Migrate(&ids, Migration::from_bits_retain(flags));
    order.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, command)
}
