//! How each driver is recognised.

use cladding_core::info::DeviceType;

use super::{Match, Text};

pub(super) fn gpu() -> Match {
    Match::kind(DeviceType::GPU)
}

pub(super) fn nvidia() -> Match {
    Text::Platform.starts_with("NVIDIA")
}

/// The APP SDK, ROCm and PAL, which only the driver version tells apart.
pub(super) fn amd() -> Match {
    Text::Platform.starts_with("AMD")
}

/// The CPU runtime and the graphics drivers.
pub(super) fn intel() -> Match {
    Text::Platform.starts_with("Intel(R) OpenCL")
}

pub(super) fn pocl() -> Match {
    Text::Platform.starts_with("Portable Computing Language")
}

pub(super) fn rusticl() -> Match {
    Text::Platform.starts_with("rusticl")
}
