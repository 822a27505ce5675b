//! How each type of answer to a query is laid out in C, and how it prints.

use super::{
    AffinityDomains, AtomicCapabilities, CacheType, DeviceType, EnqueueCapabilities,
    ExecutionCapabilities, FpConfig, LocalMemoryType, NamedVersion, PartitionProperty,
    SvmCapabilities, Version,
};
use crate::backend::QueueFlags;

pub(super) trait Answer: Sized {
    /// Reads the bytes that a driver gave, unless they have the wrong size.
    fn decode(bytes: &[u8]) -> Option<Self>;

    /// The bytes that a driver would give.
    fn encode(&self) -> Vec<u8>;

    fn show(&self) -> String;
}

/// An answer of constant size, of which there can be lists.
trait Item: Answer {
    const BYTES: usize;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Answer for $type {
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.try_into().ok().map(Self::from_ne_bytes)
            }

            fn encode(&self) -> Vec<u8> {
                self.to_ne_bytes().into()
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

numbers!(u32, u64, usize, isize);

/// Answers that are numbers in C.
macro_rules! wrapped {
    ($($($type:ty),+ as $raw:ty: $from:expr, $to:expr, $show:expr;)*) => {$($(
        impl Answer for $type {
            fn decode(bytes: &[u8]) -> Option<Self> {
                // PoCL 3.1 gives one bit field as a `cl_uint`.
                let narrow = || u32::decode(bytes).and_then(|raw| <$raw>::try_from(raw).ok());
                <$raw>::decode(bytes).or_else(narrow).map($from)
            }

            fn encode(&self) -> Vec<u8> {
                let to: fn(Self) -> $raw = $to;
                to(*self).encode()
            }

            fn show(&self) -> String {
                $show(self)
            }
        }
    )+)*};
}

wrapped! {
    bool as u32: |raw| raw != 0, u32::from, Self::to_string;
    Version as u32: Self::from_packed, Self::to_packed, Self::to_string;
    CacheType, LocalMemoryType as u32: Self, |value| value.0, Self::to_string;
    PartitionProperty as isize: Self, |value| value.0, Self::to_string;
    AffinityDomains, AtomicCapabilities, DeviceType, EnqueueCapabilities, ExecutionCapabilities,
    FpConfig, QueueFlags, SvmCapabilities as u64:
        Self::from_bits_retain, |flags| flags.bits(), show_flags;
}

fn show_flags(flags: &impl bitflags::Flags<Bits = u64>) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = bitflags::parser::to_writer(flags, &mut text);
    text
}

impl Answer for String {
    fn decode(bytes: &[u8]) -> Option<Self> {
        bytes.split(|&byte| byte == 0).next().map(|text| Self::from_utf8_lossy(text).into_owned())
    }

    fn encode(&self) -> Vec<u8> {
        [self.as_bytes(), &[0]].concat()
    }

    fn show(&self) -> String {
        self.clone()
    }
}

impl Answer for NamedVersion {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let (version, name) = bytes.split_at_checked(size_of::<u32>())?;
        Some(Self { version: Version::decode(version)?, name: String::decode(name)? })
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = [self.version.encode(), self.name.encode()].concat();
        bytes.resize(Self::BYTES - 1, 0);
        bytes.push(0);
        bytes
    }

    fn show(&self) -> String {
        format!("{}:{}", self.name, self.version)
    }
}

impl Item for NamedVersion {
    const BYTES: usize = size_of::<u32>() + 64;
}

impl Item for usize {
    const BYTES: usize = size_of::<Self>();
}

impl Item for PartitionProperty {
    const BYTES: usize = size_of::<isize>();
}

impl<T: Item> Answer for Vec<T> {
    fn decode(bytes: &[u8]) -> Option<Self> {
        bytes.chunks(T::BYTES).map(T::decode).collect()
    }

    fn encode(&self) -> Vec<u8> {
        self.iter().flat_map(T::encode).collect()
    }

    fn show(&self) -> String {
        self.iter().map(T::show).collect::<Vec<_>>().join(" ")
    }
}
