//! Converts profiling times that a driver gives in ticks.

use std::num::NonZeroU32;

use cladding_core::backend::{Backend, EventId, Layer, Profile};
use cladding_core::{Place, Policy, Result};

/// `scale-profiles`: for a driver whose clock counts `ticks` in every `nanoseconds`.
pub fn scale_profiles(nanoseconds: u32, ticks: NonZeroU32) -> Policy {
    Policy::new("scale-profiles", move |_| Scale { nanoseconds, ticks })
        .at(Place::Driver)
        .allowing_repeats()
}

struct Scale {
    nanoseconds: u32,
    ticks: NonZeroU32,
}

impl Layer for Scale {
    fn profile(&self, next: &dyn Backend, event: EventId) -> Result<Profile> {
        let scale = |time: u64| {
            let scaled =
                u128::from(time) * u128::from(self.nanoseconds) / u128::from(self.ticks.get());
            scaled.try_into().unwrap_or(u64::MAX)
        };
        let raw = next.profile(event)?;
        Ok(Profile {
            queued_ns: scale(raw.queued_ns),
            submitted_ns: scale(raw.submitted_ns),
            started_ns: scale(raw.started_ns),
            ended_ns: scale(raw.ended_ns),
        })
    }
}
