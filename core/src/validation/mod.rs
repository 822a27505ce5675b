//! The specification's error checks, written once and run above every backend.
//!
//! Because they sit outside the policy layers too, the mock and every driver refuse the same calls
//! in the same words. They cover what the specification gives an error code for. What it leaves
//! undefined is for the typed API to prevent, and for the mock to find.

mod command;
mod entrance;
mod image;
mod launch;
mod layer;
mod memory;
mod program;
mod queue;
mod state;

use std::sync::Arc;

pub use launch::{check_argument, check_memory_argument};

use crate::Result;
use crate::backend::{Around, Backend, wrap};
use crate::traffic::{Counter, Traffic};

/// Puts the specification's checks around a backend.
pub fn validate(backend: Box<dyn Backend>) -> Result<Box<dyn Backend>> {
    validate_counting(backend, &Arc::default())
}

/// [`validate`], keeping count of the calls.
pub(crate) fn validate_counting(
    backend: Box<dyn Backend>,
    traffic: &Arc<Traffic>,
) -> Result<Box<dyn Backend>> {
    let validation = layer::Validation::new(backend.devices()?);
    let entrance = entrance::Entrance { closed: false.into(), counter: Counter::new(traffic) };
    Ok(wrap(Around(entrance), wrap(validation, backend)))
}
