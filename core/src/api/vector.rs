//! The vector types of OpenCL C, with its sizes and alignments.
//!
//! They serve as elements, arguments, and fields of `#[repr(C)]` structs. Each derefs to an array
//! of its lanes. A three-wide vector is as large as a four-wide one.
//!
//! ```
//! use cladding_core::vector::Float3;
//!
//! let mut position = Float3::new([1.0, 2.0, 3.0]);
//! position[2] += 1.0;
//! assert_eq!(*position, [1.0, 2.0, 4.0]);
//! assert_eq!((size_of::<Float3>(), align_of::<Float3>()), (16, 16));
//! ```

use std::any::TypeId;
use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
pub use half::f16;

use super::types::{BuiltIn, Scalar};

/// Each row is a scalar with its vectors: name, lanes, and size in bytes.
macro_rules! vectors {
    ($($scalar:ident $lane:ty: $($name:ident $width:literal $bytes:literal),*;)*) => {
        $($(
            #[doc = concat!($width, " lanes of `", stringify!($lane), "` in ", $bytes, " bytes.")]
            #[derive(Clone, Copy, Default)]
            #[repr(C, align($bytes))]
            pub struct $name {
                lanes: [$lane; $width],
                padding: [u8; $bytes - size_of::<[$lane; $width]>()],
            }

            // SAFETY: the fields are numbers, and fill the whole size.
            unsafe impl Zeroable for $name {}
            // SAFETY: as above.
            unsafe impl Pod for $name {}

            impl $name {
                /// The vector with these lanes.
                pub const fn new(lanes: [$lane; $width]) -> Self {
                    Self { lanes, padding: [0; _] }
                }
            }

            impl From<[$lane; $width]> for $name {
                fn from(lanes: [$lane; $width]) -> Self {
                    Self::new(lanes)
                }
            }

            impl Deref for $name {
                type Target = [$lane; $width];

                fn deref(&self) -> &Self::Target {
                    &self.lanes
                }
            }

            impl DerefMut for $name {
                fn deref_mut(&mut self) -> &mut Self::Target {
                    &mut self.lanes
                }
            }

            impl PartialEq for $name {
                fn eq(&self, other: &Self) -> bool {
                    self.lanes == other.lanes
                }
            }

            impl fmt::Debug for $name {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    self.lanes.fmt(f)
                }
            }
        )*)*

        /// The vector that `T` is. Folds to a constant.
        #[inline]
        pub(super) fn find<T: 'static>() -> Option<BuiltIn> {
            $($(if TypeId::of::<T>() == TypeId::of::<$name>() {
                return Some(BuiltIn { scalar: Scalar::$scalar, width: $width });
            })*)*
            None
        }
    };
}

vectors! {
    Char i8: Char2 2 2, Char3 3 4, Char4 4 4, Char8 8 8, Char16 16 16;
    Uchar u8: Uchar2 2 2, Uchar3 3 4, Uchar4 4 4, Uchar8 8 8, Uchar16 16 16;
    Short i16: Short2 2 4, Short3 3 8, Short4 4 8, Short8 8 16, Short16 16 32;
    Ushort u16: Ushort2 2 4, Ushort3 3 8, Ushort4 4 8, Ushort8 8 16, Ushort16 16 32;
    Int i32: Int2 2 8, Int3 3 16, Int4 4 16, Int8 8 32, Int16 16 64;
    Uint u32: Uint2 2 8, Uint3 3 16, Uint4 4 16, Uint8 8 32, Uint16 16 64;
    Long i64: Long2 2 16, Long3 3 32, Long4 4 32, Long8 8 64, Long16 16 128;
    Ulong u64: Ulong2 2 16, Ulong3 3 32, Ulong4 4 32, Ulong8 8 64, Ulong16 16 128;
    Half f16: Half2 2 4, Half3 3 8, Half4 4 8, Half8 8 16, Half16 16 32;
    Float f32: Float2 2 8, Float3 3 16, Float4 4 16, Float8 8 32, Float16 16 64;
    Double f64: Double2 2 16, Double3 3 32, Double4 4 32, Double8 8 64, Double16 16 128;
}
