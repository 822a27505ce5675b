//! The drivers that this build has.

use std::sync::Arc;

use cladding_core::Result;
use cladding_core::backend::Driver;

use super::variables::Variables;

/// The library that `CLADDING_DRIVER` names, or else the system's drivers.
#[cfg(feature = "opencl")]
pub(super) fn real(variables: &Variables) -> Result<Arc<dyn Driver>> {
    use cladding_opencl::OpenCl;

    // SAFETY: whoever sets the process's environment vouches for the library, as for `LD_PRELOAD`.
    let named = variables.with_driver(|path| unsafe { OpenCl::load(path) })?;
    Ok(Arc::new(named.map_or_else(OpenCl::system, Ok)?))
}

#[cfg(not(feature = "opencl"))]
pub(super) fn real(variables: &Variables) -> Result<Arc<dyn Driver>> {
    variables.with_driver(|_| Err::<(), _>(lacking("opencl")))?;
    Err(lacking("opencl"))
}

/// A fresh mock, on the schedule that `CLADDING_SEED` gives.
#[cfg(feature = "mock")]
pub(super) fn mock(persona: Option<&str>, variables: &Variables) -> Result<Arc<dyn Driver>> {
    use cladding_mock::{Mock, Persona, Schedule};

    let schedule: Option<Schedule> = variables.with_seed(str::parse)?;
    let mut recipe = Mock::builder().schedule(schedule.unwrap_or_default());
    if let Some(name) = persona {
        recipe = recipe.persona(&Persona::named(name)?);
    }
    Ok(Arc::new(recipe.build()))
}

#[cfg(not(feature = "mock"))]
pub(super) fn mock(_: Option<&str>, _: &Variables) -> Result<Arc<dyn Driver>> {
    Err(lacking("mock"))
}

#[cfg(not(all(feature = "mock", feature = "opencl")))]
fn lacking(feature: &str) -> cladding_core::Error {
    cladding_core::error!(
        PLATFORM_NOT_FOUND_KHR,
        "cladding was built without its `{feature}` feature"
    )
}
