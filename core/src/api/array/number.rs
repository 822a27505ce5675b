//! The element types of arrays.

use std::str::FromStr;

use bytemuck::Pod;

/// An integer of 8 to 64 bits, `f32` or `f64`.
pub trait Number: sealed::Number {}

pub(super) mod sealed {
    use super::{FromStr, Pod};

    pub trait Number: Pod + FromStr + Send + Sync {
        /// The unsigned integer of the same size, as which elements are moved and literals written.
        type Bits: super::Number + Into<u64>;
        const CLASS: Class;
        fn to_f32(self) -> f32;
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Class {
        Signed,
        Unsigned,
        Float,
    }
}

macro_rules! numbers {
    ($($class:ident: $($type:ty as $bits:ty),*;)*) => {$($(
        impl Number for $type {}

        impl sealed::Number for $type {
            type Bits = $bits;
            const CLASS: sealed::Class = sealed::Class::$class;

            fn to_f32(self) -> f32 {
                self as f32
            }
        }
    )*)*};
}

numbers! {
    Signed: i8 as u8, i16 as u16, i32 as u32, i64 as u64;
    Unsigned: u8 as u8, u16 as u16, u32 as u32, u64 as u64;
    Float: f32 as u32, f64 as u64;
}

/// The name of `T` in OpenCL C.
pub(super) fn c_name<T: Number>() -> &'static str {
    crate::api::types::Type::of::<T>().built_in.map_or("", |built_in| built_in.scalar.name())
}
