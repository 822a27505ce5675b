//! Finds the driver library, and makes it the only driver that a program's loader sees.

use std::env::{self, consts};
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The library that was `given`, or else the one beside this program or in `../lib`.
pub(super) fn find(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(given) = given {
        ensure!(given.is_file(), "there is no driver library at {}", given.display());
        return Ok(path::absolute(given)?);
    }
    let name = format!("{}cladding_icd{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let program = env::current_exe()?.canonicalize()?;
    let places =
        [program.with_file_name(&name), program.with_file_name("..").join("lib").join(&name)];
    places.iter().find(|place| place.is_file()).cloned().with_context(|| {
        format!(
            "the driver library is neither at {} nor at {}\n\
             `cargo install` installs no shared library. In a checkout of cladding, run \
             `scripts/install`, or build it with `cargo build --release -p cladding-icd` and pass \
             its path to --library",
            places[0].display(),
            places[1].display(),
        )
    })
}

/// Registers the library in the folder `vendors`.
pub(super) fn register(library: &Path, vendors: &Path) -> Result<()> {
    let line = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
    Ok(fs::write(vendors.join("cladding.icd"), line)?)
}

/// Points a command's loader, ocl-icd or Khronos's, at that folder alone.
pub(super) fn confine(command: &mut Command, vendors: &Path) {
    command.env("OCL_ICD_VENDORS", vendors);
    // Each of these would add another driver, or choose one that is no longer there.
    for name in [
        "OCL_ICD_FILENAMES",
        "OCL_ICD_DEFAULT_PLATFORM",
        "CLADDING_DRIVER",
        "CLADDING_DEVICE",
        "PYOPENCL_CTX",
        "PYOPENCL_TEST",
    ] {
        command.env_remove(name);
    }
}
