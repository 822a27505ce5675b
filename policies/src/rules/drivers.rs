//! How each driver is recognised.

use cladding_core::info::DeviceType;

use super::{Match, Text};

pub(super) fn gpu() -> Match {
    Match::kind(DeviceType::GPU)
}

pub(super) fn cpu() -> Match {
    Match::kind(DeviceType::CPU)
}

pub(super) fn nvidia() -> Match {
    Text::Platform.starts_with("NVIDIA")
}

/// The APP SDK, ROCm and PAL, which only the driver version tells apart.
pub(super) fn amd() -> Match {
    Text::Platform.starts_with("AMD")
}

/// Of those, ROCm and PAL: `2982.0 (HSA1.1,LC)`, `3592.0 (PAL,LC)`.
pub(super) fn amd_since_app() -> Match {
    Text::DriverVersion.contains("(HSA") | Text::DriverVersion.contains("(PAL")
}

/// The CPU runtime and the graphics drivers.
pub(super) fn intel() -> Match {
    Text::Platform.starts_with("Intel(R) OpenCL")
}

pub(super) fn apple() -> Match {
    Text::Platform.starts_with("Apple")
}

pub(super) fn mali() -> Match {
    Text::Platform.starts_with("ARM") & Text::Device.contains("Mali")
}

pub(super) fn valhall() -> Match {
    const MODELS: [&str; 9] = ["G57", "G68", "G77", "G78", "G310", "G510", "G610", "G710", "G715"];
    Match::when("it is of the Valhall generation", |device| {
        let mut words = device.name.split(|c: char| !c.is_ascii_alphanumeric());
        words.any(|word| MODELS.contains(&word))
    })
}

pub(super) fn adreno() -> Match {
    Text::Platform.starts_with("QUALCOMM")
}

/// The device's name lacks the model, which is in its version: `OpenCL 2.0 Adreno(TM) 650`.
pub(super) fn adreno_up_to(limit: u32) -> Match {
    let small = Match::when(format!("its model is {limit} or lower"), move |device| {
        let mut words =
            device.version.split_whitespace().skip_while(|word| !word.starts_with("Adreno"));
        words.nth(1).and_then(|model| model.parse::<u32>().ok()).is_some_and(|model| model <= limit)
    });
    adreno() & small
}

pub(super) fn powervr() -> Match {
    Text::Platform.starts_with("PowerVR")
}

pub(super) fn pocl() -> Match {
    Text::Platform.starts_with("Portable Computing Language")
}

pub(super) fn pocl_remote() -> Match {
    pocl() & Text::DeviceVersion.contains("pocl-remote")
}

pub(super) fn rusticl() -> Match {
    Text::Platform.starts_with("rusticl")
}

pub(super) fn oclgrind() -> Match {
    Text::Platform.starts_with("Oclgrind")
}
