//! The making of images, and their queries.

use cladding_core::backend::{
    Area, ChannelOrder, ChannelType, ImageFormat, ImageInfo, ImageKind, MemoryFlags, Pitch, Shape,
};
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{
    _cl_image_desc as Description, CL_IMAGE_ARRAY_SIZE, CL_IMAGE_BUFFER, CL_IMAGE_DEPTH,
    CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_FORMAT, CL_IMAGE_HEIGHT, CL_IMAGE_NUM_MIP_LEVELS,
    CL_IMAGE_NUM_SAMPLES, CL_IMAGE_ROW_PITCH, CL_IMAGE_SLICE_PITCH, CL_IMAGE_WIDTH,
    CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR,
};

use super::context::Context;
use super::memory::{self, Memory, Request};
use super::properties::Properties;
use crate::c::handle::{Handle, Ref};
use crate::c::pointer::{Address, Host, In};
use crate::c::reply::{Listing, Reply, unknown_query};

/// A `cl_image_format`: the channels' order and type.
type Format = [u32; 2];

/// The layout of host memory for which C gives these pitches. A backend counts the layers of a 1D
/// array as rows, where C counts them as slices.
pub(crate) fn pitch_from_c(kind: ImageKind, row: usize, slice: usize) -> Pitch {
    match kind {
        ImageKind::IMAGE3D | ImageKind::IMAGE2D_ARRAY => Pitch { row, slice },
        ImageKind::IMAGE1D_ARRAY if slice != 0 => Pitch { row: slice, slice: 0 },
        _ => Pitch { row, slice: 0 },
    }
}

/// The row and slice pitch by which C describes a layout.
pub(crate) fn pitch_to_c(kind: ImageKind, pitch: Pitch) -> [usize; 2] {
    match kind {
        ImageKind::IMAGE3D | ImageKind::IMAGE2D_ARRAY => [pitch.row, pitch.slice],
        ImageKind::IMAGE1D_ARRAY => [pitch.row, pitch.row],
        _ => [pitch.row, 0],
    }
}

impl Memory {
    pub(crate) fn image(&self) -> Result<&ImageInfo> {
        let image = self.info.image();
        image.ok_or_else(|| {
            error!(INVALID_MEM_OBJECT, "{} is a buffer, not an image", self.owned.id)
        })
    }
}

/// An image as any of the four calls describes it.
struct Outline {
    kind: ImageKind,
    size: [usize; 3],
    pitches: [usize; 2],
    parent: Option<Ref<Memory>>,
    properties: Properties<u64>,
}

impl Outline {
    fn create(
        self,
        context: &Ref<Context>,
        flags: u64,
        format: In<Format>,
        host: Host,
    ) -> Result<Address> {
        let [order, channel] = format
            .get()
            .ok_or_else(|| error!(INVALID_IMAGE_FORMAT_DESCRIPTOR, "`image_format` is null"))?;
        let [row, slice] = self.pitches;
        let pitch = pitch_from_c(self.kind, row, slice);
        ensure!(
            pitch == Pitch::TIGHT || !host.address().is_null() || self.parent.is_some(),
            INVALID_IMAGE_DESCRIPTOR,
            "a pitch is given without host memory"
        );
        let request = Request {
            shape: Shape::Image(ImageInfo {
                kind: self.kind,
                format: ImageFormat::new(ChannelOrder(order), ChannelType(channel)),
                size: self.size,
                buffer: self.parent.as_ref().map(|parent| parent.owned.id),
            }),
            flags,
            host,
            pitch,
            parent: self.parent,
            properties: self.properties,
        };
        request.create(context)
    }
}

pub(crate) fn create(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    description: In<Description>,
    host: Host,
) -> Result<Address> {
    create_with_properties(context, In::NULL, flags, format, description, host)
}

pub(crate) fn create_with_properties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: u64,
    format: In<Format>,
    description: In<Description>,
    host: Host,
) -> Result<Address> {
    let context = context.get()?;
    let given = description
        .get()
        .ok_or_else(|| error!(INVALID_IMAGE_DESCRIPTOR, "`image_desc` is null"))?;
    ensure!(
        given.num_mip_levels == 0 && given.num_samples == 0,
        INVALID_IMAGE_DESCRIPTOR,
        "an image has neither mip levels nor samples"
    );
    let kind = ImageKind(given.image_type);
    let [height, depth] = match kind {
        ImageKind::IMAGE1D_ARRAY => [given.image_array_size, 1],
        ImageKind::IMAGE2D => [given.image_height, 1],
        ImageKind::IMAGE2D_ARRAY => [given.image_height, given.image_array_size],
        ImageKind::IMAGE3D => [given.image_height, given.image_depth],
        _ => [1, 1],
    };
    let parent = Handle::new(Address(given.buffer));
    let parent = (!parent.is_null()).then(|| parent.get_or(Code::INVALID_IMAGE_DESCRIPTOR));
    let outline = Outline {
        kind,
        size: [given.image_width, height, depth],
        pitches: [given.image_row_pitch, given.image_slice_pitch],
        parent: parent.transpose()?,
        properties: memory::read_properties(properties)?,
    };
    outline.create(&context, flags, format, host)
}

pub(crate) fn create_2d(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    width: usize,
    height: usize,
    row: usize,
    host: Host,
) -> Result<Address> {
    create_as_in_1_1(context, flags, format, ImageKind::IMAGE2D, [width, height, 1], [row, 0], host)
}

pub(crate) fn create_3d(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: Host,
) -> Result<Address> {
    create_as_in_1_1(
        context,
        flags,
        format,
        ImageKind::IMAGE3D,
        [width, height, depth],
        [row, slice],
        host,
    )
}

/// The calls of OpenCL 1.1 have no descriptor to blame, and blame the size.
fn create_as_in_1_1(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    kind: ImageKind,
    size: [usize; 3],
    pitches: [usize; 2],
    host: Host,
) -> Result<Address> {
    let outline = Outline { kind, size, pitches, parent: None, properties: Properties::NONE };
    outline.create(&context.get()?, flags, format, host).map_err(|error| match error.code() {
        Code::INVALID_IMAGE_DESCRIPTOR => error!(INVALID_IMAGE_SIZE, "{}", error.cause()),
        _ => error,
    })
}

pub(crate) fn formats(
    context: Handle<Context>,
    flags: u64,
    kind: u32,
    listing: &Listing<Format>,
) -> Result<()> {
    let context = context.get()?;
    listing.check()?;
    let flags =
        MemoryFlags::from_bits_retain(flags & !(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR));
    let formats = context.backend.image_formats(ImageKind(kind), flags)?;
    let formats: Vec<_> = formats.into_iter().map(format_to_c).collect();
    listing.deliver(&formats);
    Ok(())
}

fn format_to_c(format: ImageFormat) -> Format {
    [format.order.0, format.channel.0]
}

pub(crate) fn info(image: Handle<Memory>, name: u32) -> Result<Reply> {
    let memory = image.get()?;
    let image = memory.image()?;
    let [height, depth, layers] = match (image.kind, image.size) {
        (ImageKind::IMAGE1D_ARRAY, [_, layers, _]) => [0, 0, layers],
        (ImageKind::IMAGE2D, [_, height, _]) => [height, 0, 0],
        (ImageKind::IMAGE2D_ARRAY, [_, height, layers]) => [height, 0, layers],
        (ImageKind::IMAGE3D, [_, height, depth]) => [height, depth, 0],
        _ => [0; 3],
    };
    let rows = Area::whole(&memory.info).locate(&memory.info)?.on_host(memory.pitch, usize::MAX)?;
    let [row, slice] = pitch_to_c(image.kind, rows.pitch());
    Ok(match name {
        CL_IMAGE_FORMAT => Reply::list(format_to_c(image.format)),
        CL_IMAGE_ELEMENT_SIZE => image.format.pixel_bytes().into(),
        CL_IMAGE_ROW_PITCH => row.into(),
        CL_IMAGE_SLICE_PITCH => slice.into(),
        CL_IMAGE_WIDTH => image.size[0].into(),
        CL_IMAGE_HEIGHT => height.into(),
        CL_IMAGE_DEPTH => depth.into(),
        CL_IMAGE_ARRAY_SIZE => layers.into(),
        CL_IMAGE_BUFFER => memory.parent.as_ref().into(),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0_u32.into(),
        _ => return Err(unknown_query(name)),
    })
}
