//! Logs what a driver reports about a context.

use std::sync::Arc;

use cladding_core::backend::{Layer, Notice};
use cladding_core::{Place, Policy};

/// `log-notices`: sends the driver's notices to `tracing` as warnings, with their private data in
/// hex. Those that arrive after the context has closed are logged too.
pub fn log_notices() -> Policy {
    Policy::new("log-notices", |next| {
        if let Err(error) = next.listen(Arc::new(log)) {
            tracing::warn!("the driver's notices will not be logged: {error}");
        }
        Listening
    })
    .at(Place::Events)
    .allowing_repeats()
}

fn log(notice: Notice<'_>) {
    let private: String = notice.private.iter().map(|byte| format!("{byte:02x}")).collect();
    tracing::warn!(private, "{}", notice.message);
}

struct Listening;

impl Layer for Listening {}
