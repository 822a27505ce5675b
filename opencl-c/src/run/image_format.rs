//! Image formats: how the four lanes of a colour are kept in a texel.

use half::f16;

use crate::ir::TexelKind;

/// A channel order with a channel type.
///
/// ```
/// use cladding_opencl_c::run::ImageFormat;
///
/// let bgra8 = ImageFormat::new(0x10B6, 0x10D2).unwrap(); // CL_BGRA, CL_UNORM_INT8
/// let orange = [1.0_f32, 0.5, 0.0, 1.0].map(f32::to_bits);
/// assert_eq!(bgra8.pack(orange)[..bgra8.texel_bytes()], [0, 128, 255, 255]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    order: &'static ChannelOrder,
    data: &'static ChannelType,
}

#[derive(Debug, PartialEq, Eq)]
struct ChannelOrder {
    code: u32,
    /// The lane that each channel in memory holds.
    lanes: &'static [usize],
    /// How many lanes the first channel fills when read.
    spread: usize,
}

#[derive(Debug, PartialEq, Eq)]
struct ChannelType {
    code: u32,
    bytes: usize,
    encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Snorm,
    Unorm,
    Signed,
    Unsigned,
    Float,
}

const fn order(code: u32, lanes: &'static [usize], spread: usize) -> ChannelOrder {
    ChannelOrder { code, lanes, spread }
}

static ORDERS: [ChannelOrder; 10] = [
    order(0x10B0, &[0], 1),          // CL_R
    order(0x10B1, &[3], 1),          // CL_A
    order(0x10B2, &[0, 1], 1),       // CL_RG
    order(0x10B3, &[0, 3], 1),       // CL_RA
    order(0x10B5, &[0, 1, 2, 3], 1), // CL_RGBA
    order(0x10B6, &[2, 1, 0, 3], 1), // CL_BGRA
    order(0x10B7, &[3, 0, 1, 2], 1), // CL_ARGB
    order(0x10B8, &[0], 4),          // CL_INTENSITY
    order(0x10B9, &[0], 3),          // CL_LUMINANCE
    order(0x10C3, &[3, 2, 1, 0], 1), // CL_ABGR
];

const fn data(code: u32, bytes: usize, encoding: Encoding) -> ChannelType {
    ChannelType { code, bytes, encoding }
}

static TYPES: [ChannelType; 12] = [
    data(0x10D0, 1, Encoding::Snorm),
    data(0x10D1, 2, Encoding::Snorm),
    data(0x10D2, 1, Encoding::Unorm),
    data(0x10D3, 2, Encoding::Unorm),
    data(0x10D7, 1, Encoding::Signed),
    data(0x10D8, 2, Encoding::Signed),
    data(0x10D9, 4, Encoding::Signed),
    data(0x10DA, 1, Encoding::Unsigned),
    data(0x10DB, 2, Encoding::Unsigned),
    data(0x10DC, 4, Encoding::Unsigned),
    data(0x10DD, 2, Encoding::Float),
    data(0x10DE, 4, Encoding::Float),
];

impl ImageFormat {
    /// The format of a `cl_channel_order` and a `cl_channel_type`, if it is supported.
    pub fn new(channel_order: u32, channel_type: u32) -> Option<Self> {
        let order = ORDERS.iter().find(|order| order.code == channel_order)?;
        let data = TYPES.iter().find(|data| data.code == channel_type)?;
        let format = Self { order, data };
        let allowed = match order.lanes {
            [_] if order.spread > 1 => format.texel_kind() == TexelKind::Float,
            [first, _, _, _] if *first != 0 => data.bytes == 1,
            _ => true,
        };
        allowed.then_some(format)
    }

    /// Every supported format, which includes all that OpenCL requires.
    pub fn all() -> impl Iterator<Item = Self> {
        let with = |order: &'static ChannelOrder| {
            TYPES.iter().filter_map(|data| Self::new(order.code, data.code))
        };
        ORDERS.iter().flat_map(with)
    }

    /// The `cl_channel_order`.
    pub fn channel_order(self) -> u32 {
        self.order.code
    }

    /// The `cl_channel_type`.
    pub fn channel_type(self) -> u32 {
        self.data.code
    }

    /// The size of one texel: a power of two up to 16.
    pub fn texel_bytes(self) -> usize {
        self.order.lanes.len() * self.data.bytes
    }

    /// The texel for a colour, in the first [`texel_bytes`](Self::texel_bytes) bytes. The colour
    /// is the bits of four `int`s or `uint`s for such a format, and of four `float`s otherwise.
    pub fn pack(self, colour: [u32; 4]) -> [u8; 16] {
        let mut texel = [0; 16];
        for (channel, &lane) in texel.chunks_mut(self.data.bytes).zip(self.order.lanes) {
            let bytes = self.encode(colour[lane]).to_le_bytes();
            channel.copy_from_slice(&bytes[..self.data.bytes]);
        }
        texel
    }

    /// The functions that suit this format.
    pub(super) fn texel_kind(self) -> TexelKind {
        match self.data.encoding {
            Encoding::Signed => TexelKind::Signed,
            Encoding::Unsigned => TexelKind::Unsigned,
            _ => TexelKind::Float,
        }
    }

    /// The lane that each channel in memory holds.
    pub(super) fn lanes(self) -> &'static [usize] {
        self.order.lanes
    }

    /// How many lanes the first one fills when read.
    pub(super) fn spread(self) -> usize {
        self.order.spread
    }

    pub(super) fn channel_bytes(self) -> usize {
        self.data.bytes
    }

    pub(super) fn encoding(self) -> Encoding {
        self.data.encoding
    }

    /// The greatest value of an integer channel, which in a normalised one stands for 1.
    pub(super) fn full_scale(self) -> u32 {
        let signed = matches!(self.data.encoding, Encoding::Snorm | Encoding::Signed);
        u32::MAX >> (32 - 8 * self.data.bytes + usize::from(signed))
    }

    fn encode(self, lane: u32) -> u32 {
        let (most, float) = (self.full_scale(), f32::from_bits(lane));
        let scaled = (float * most as f32).round_ties_even();
        let clamp = |value: i32| value.clamp(!(most as i32), most as i32) as u32;
        match self.data.encoding {
            Encoding::Snorm => clamp(scaled as i32),
            Encoding::Unorm => (scaled as u32).min(most),
            Encoding::Signed => clamp(lane as i32),
            Encoding::Unsigned => lane.min(most),
            Encoding::Float if self.data.bytes == 2 => f16::from_f32(float).to_bits().into(),
            Encoding::Float => lane,
        }
    }
}
