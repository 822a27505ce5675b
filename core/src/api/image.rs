//! Images and samplers.

use std::sync::Arc;

use bytemuck::Pod;

use super::memory::Memory;
use super::owned::Owned;
use super::{Buffer, Context};
use crate::backend::{
    Contents, ImageFormat, ImageInfo, ImageKind, MemoryFlags, MemoryId, MemoryInfo, Pitch,
    SamplerId, SamplerInfo, Shape, Site,
};
use crate::{Result, error};

/// Pixels in device memory, which kernels read through samplers. Clones share the memory.
#[derive(Clone, Debug)]
pub struct Image {
    pub(super) memory: Arc<Memory>,
    info: ImageInfo,
}

/// The kind and size of a new image. An array of one to three extents converts into a plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape(ImageKind, [usize; 3]);

impl ImageShape {
    /// An `image1d_array_t`.
    pub fn array_1d(width: usize, layers: usize) -> Self {
        Self(ImageKind::IMAGE1D_ARRAY, [width, layers, 1])
    }

    /// An `image2d_array_t`.
    pub fn array_2d([width, height]: [usize; 2], layers: usize) -> Self {
        Self(ImageKind::IMAGE2D_ARRAY, [width, height, layers])
    }

    fn of(self, format: ImageFormat) -> ImageInfo {
        ImageInfo { kind: self.0, format, size: self.1, buffer: None }
    }
}

impl From<[usize; 1]> for ImageShape {
    fn from([width]: [usize; 1]) -> Self {
        Self(ImageKind::IMAGE1D, [width, 1, 1])
    }
}

impl From<[usize; 2]> for ImageShape {
    fn from([width, height]: [usize; 2]) -> Self {
        Self(ImageKind::IMAGE2D, [width, height, 1])
    }
}

impl From<[usize; 3]> for ImageShape {
    fn from(size: [usize; 3]) -> Self {
        Self(ImageKind::IMAGE3D, size)
    }
}

impl Context {
    /// Creates an image whose pixels are undefined.
    #[track_caller]
    pub fn image(&self, shape: impl Into<ImageShape>, format: ImageFormat) -> Result<Image> {
        self.image_with(shape, format, MemoryFlags::empty())
    }

    /// [`image`](Self::image), with flags that restrict or place it.
    #[track_caller]
    pub fn image_with(
        &self,
        shape: impl Into<ImageShape>,
        format: ImageFormat,
        flags: MemoryFlags,
    ) -> Result<Image> {
        let info = MemoryInfo { shape: Shape::Image(shape.into().of(format)), flags };
        Image::of(Memory::create(&self.shared, info, Contents::Undefined, None, Site::here())?)
    }

    /// Creates an image that holds a copy of `pixels`, which are tightly packed.
    #[track_caller]
    pub fn upload_image<T: Pod>(
        &self,
        shape: impl Into<ImageShape>,
        format: ImageFormat,
        pixels: &[T],
    ) -> Result<Image> {
        let info = MemoryInfo {
            shape: Shape::Image(shape.into().of(format)),
            flags: MemoryFlags::empty(),
        };
        let (given, needed) = (size_of_val(pixels), info.bytes());
        if given > needed && needed > 0 {
            let error = error!(INVALID_VALUE, "{given} bytes came for an image of {needed}");
            return Err(error.during("create_memory"));
        }
        let contents = Contents::Copy(bytemuck::cast_slice(pixels), Pitch::TIGHT);
        Image::of(Memory::create(&self.shared, info, contents, None, Site::here())?)
    }

    /// The formats in which an image of this kind and with these flags can be made.
    pub fn image_formats(&self, kind: ImageKind, flags: MemoryFlags) -> Result<Vec<ImageFormat>> {
        self.backend().image_formats(kind, flags)
    }

    /// Creates a sampler.
    #[track_caller]
    pub fn sampler(&self, info: SamplerInfo) -> Result<Sampler> {
        let site = Site::here();
        Ok(Sampler(Arc::new(
            self.shared.create(site, |backend| backend.create_sampler(info, site))?,
        )))
    }
}

impl<T: Pod> Buffer<T> {
    /// An `image1d_buffer_t` over this buffer's memory, with as many pixels as fit.
    #[track_caller]
    pub fn as_image(&self, format: ImageFormat) -> Result<Image> {
        let size = [self.size_bytes() / format.pixel_bytes().max(1), 1, 1];
        let image =
            ImageInfo { kind: ImageKind::IMAGE1D_BUFFER, format, size, buffer: Some(self.id()) };
        let info = MemoryInfo { shape: Shape::Image(image), flags: MemoryFlags::empty() };
        let shared = &self.memory.owned.shared;
        Image::of(Memory::create(
            shared,
            info,
            Contents::Undefined,
            Some(&self.memory),
            Site::here(),
        )?)
    }
}

impl Image {
    pub(super) fn of(memory: Arc<Memory>) -> Result<Self> {
        let not_image = || error!(INVALID_MEM_OBJECT, "it is a buffer, not an image");
        Ok(Self { info: *memory.info.image().ok_or_else(not_image)?, memory })
    }

    /// Its dimensions.
    pub fn kind(&self) -> ImageKind {
        self.info.kind
    }

    /// Its pixels' layout.
    pub fn format(&self) -> ImageFormat {
        self.info.format
    }

    /// Its extent in pixels, with 1 for each axis that it lacks. An array's layers are its last axis.
    pub fn size(&self) -> [usize; 3] {
        self.info.size
    }

    /// Its flags.
    pub fn flags(&self) -> MemoryFlags {
        self.memory.info.flags
    }

    /// Its handle beneath the typed API.
    pub fn id(&self) -> MemoryId {
        self.memory.owned.id
    }

    /// Names the image in errors, findings and traces.
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        self.memory.owned.label(label);
        self
    }
}

/// How a kernel reads an image: the argument for a `sampler_t`.
#[derive(Clone, Debug)]
pub struct Sampler(pub(super) Arc<Owned<SamplerId>>);
