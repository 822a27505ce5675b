//! Image formats and shapes, and samplers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::MemoryId;
use crate::constants::constants;

constants! {
    /// Which channels a pixel has, and in what order.
    pub struct ChannelOrder(u32), prefix "CL_" {
        R = 0x10B0, A = 0x10B1, RG = 0x10B2, RA = 0x10B3, RGB = 0x10B4, RGBA = 0x10B5,
        BGRA = 0x10B6, ARGB = 0x10B7, INTENSITY = 0x10B8, LUMINANCE = 0x10B9, RX = 0x10BA,
        RGX = 0x10BB, RGBX = 0x10BC, DEPTH = 0x10BD, SRGB = 0x10BF, SRGBX = 0x10C0,
        SRGBA = 0x10C1, SBGRA = 0x10C2, ABGR = 0x10C3,
    }
}

constants! {
    /// How a channel is stored.
    pub struct ChannelType(u32), prefix "CL_" {
        SNORM_INT8 = 0x10D0, SNORM_INT16 = 0x10D1, UNORM_INT8 = 0x10D2, UNORM_INT16 = 0x10D3,
        UNORM_SHORT_565 = 0x10D4, UNORM_SHORT_555 = 0x10D5, UNORM_INT_101010 = 0x10D6,
        SIGNED_INT8 = 0x10D7, SIGNED_INT16 = 0x10D8, SIGNED_INT32 = 0x10D9,
        UNSIGNED_INT8 = 0x10DA, UNSIGNED_INT16 = 0x10DB, UNSIGNED_INT32 = 0x10DC,
        HALF_FLOAT = 0x10DD, FLOAT = 0x10DE, UNORM_INT_101010_2 = 0x10E0,
    }
}

/// The layout of one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageFormat {
    /// Its channels.
    pub order: ChannelOrder,
    /// How each is stored.
    pub channel: ChannelType,
}

impl ImageFormat {
    /// Four bytes that a kernel sees as floats from 0 to 1.
    pub const RGBA8: Self = Self::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8);
    /// Four floats.
    pub const RGBA32F: Self = Self::new(ChannelOrder::RGBA, ChannelType::FLOAT);

    /// The format with these channels, each stored in this way.
    pub const fn new(order: ChannelOrder, channel: ChannelType) -> Self {
        Self { order, channel }
    }

    /// The size of a pixel, or 0 if the specification defines no such format.
    pub fn pixel_bytes(self) -> usize {
        use {ChannelOrder as O, ChannelType as T};
        let (channel_bytes, is_integer) = match (self.channel, self.order) {
            (T::UNORM_SHORT_565 | T::UNORM_SHORT_555, O::RGB | O::RGBX) => return 2,
            (T::UNORM_INT_101010, O::RGB | O::RGBX) | (T::UNORM_INT_101010_2, O::RGBA) => return 4,
            (T::SNORM_INT8 | T::UNORM_INT8, _) => (1, false),
            (T::SNORM_INT16 | T::UNORM_INT16 | T::HALF_FLOAT, _) => (2, false),
            (T::FLOAT, _) => (4, false),
            (T::SIGNED_INT8 | T::UNSIGNED_INT8, _) => (1, true),
            (T::SIGNED_INT16 | T::UNSIGNED_INT16, _) => (2, true),
            (T::SIGNED_INT32 | T::UNSIGNED_INT32, _) => (4, true),
            _ => return 0,
        };
        let channels = match self.order {
            O::R | O::A => 1,
            O::INTENSITY | O::LUMINANCE | O::DEPTH if !is_integer => 1,
            O::RG | O::RA | O::RX => 2,
            O::RGX => 3,
            O::SRGB if channel_bytes == 1 => 3,
            O::RGBA => 4,
            O::BGRA | O::ARGB | O::ABGR | O::SRGBA | O::SBGRA | O::SRGBX if channel_bytes == 1 => 4,
            _ => 0,
        };
        channels * channel_bytes
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.order, self.channel)
    }
}

constants! {
    /// An image's dimensions.
    pub struct ImageKind(u32), prefix "CL_MEM_OBJECT_" {
        IMAGE2D = 0x10F1, IMAGE3D = 0x10F2, IMAGE2D_ARRAY = 0x10F3,
        IMAGE1D = 0x10F4, IMAGE1D_ARRAY = 0x10F5, IMAGE1D_BUFFER = 0x10F6,
    }
}

impl ImageKind {
    /// The type of a kernel parameter that takes such an image.
    pub fn type_name(self) -> Option<&'static str> {
        Some(match self {
            Self::IMAGE1D => "image1d_t",
            Self::IMAGE1D_BUFFER => "image1d_buffer_t",
            Self::IMAGE1D_ARRAY => "image1d_array_t",
            Self::IMAGE2D => "image2d_t",
            Self::IMAGE2D_ARRAY => "image2d_array_t",
            Self::IMAGE3D => "image3d_t",
            _ => return None,
        })
    }
}

/// An image's kind, format and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    /// Its dimensions.
    pub kind: ImageKind,
    /// Its pixels' layout.
    pub format: ImageFormat,
    /// Its extent along each axis, and 1 along those that it lacks. The layers of an array are its
    /// last axis, so a 1D array is `[width, layers, 1]` and its layers count as rows.
    pub size: [usize; 3],
    /// For [`ImageKind::IMAGE1D_BUFFER`], the buffer that holds the pixels.
    pub buffer: Option<MemoryId>,
}

impl ImageInfo {
    pub(super) fn bytes(&self) -> usize {
        self.size.into_iter().fold(self.format.pixel_bytes(), usize::saturating_mul)
    }
}

constants! {
    /// What a sampler reads outside the image.
    pub struct Addressing(u32), prefix "CL_ADDRESS_" {
        NONE = 0x1130, CLAMP_TO_EDGE = 0x1131, CLAMP = 0x1132,
        REPEAT = 0x1133, MIRRORED_REPEAT = 0x1134,
    }
}

constants! {
    /// What a sampler reads between pixels.
    pub struct Filter(u32), prefix "CL_FILTER_" {
        NEAREST = 0x1140, LINEAR = 0x1141,
    }
}

/// How a kernel reads an image. The default takes the nearest pixel and clamps to the edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerInfo {
    /// Whether coordinates run from 0 to 1, rather than counting pixels.
    pub normalized: bool,
    /// What is read outside the image.
    pub addressing: Addressing,
    /// What is read between pixels.
    pub filter: Filter,
}

impl Default for SamplerInfo {
    fn default() -> Self {
        Self { normalized: false, addressing: Addressing::CLAMP_TO_EDGE, filter: Filter::NEAREST }
    }
}
