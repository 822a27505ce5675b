//! Loads a driver's compiler in time that would otherwise be spent waiting.

use cladding_core::backend::Layer;
use cladding_core::{Place, Policy};

/// `preload-compiler`: on Linux, loads NVIDIA's compiler while the context is being opened. The
/// driver would load it for the first program, which takes far longer than loading a binary does.
pub fn preload_compiler() -> Policy {
    let policy = Policy::new("preload-compiler", |_| Preloaded).at(Place::Cache).allowing_repeats();
    if cfg!(target_os = "linux") { policy.preparing(load) } else { policy }
}

fn load() {
    #[allow(unsafe_code)]
    // SAFETY: the library is part of the driver, which would run its initialisers too.
    match unsafe { libloading::Library::new("libnvidia-nvvm.so.4") } {
        Ok(library) => std::mem::forget(library),
        Err(error) => tracing::debug!(%error, "the compiler was not loaded ahead"),
    }
}

struct Preloaded;

impl Layer for Preloaded {}
