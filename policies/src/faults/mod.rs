//! Fault injection: a layer that makes calls fail, over the mock or a real driver.
//!
//! ```
//! use cladding_core::Stack;
//! use cladding_core::backend::CommandKind;
//! use cladding_policies::faults::{Call, Fault, Faults};
//!
//! let faults = Faults::new([
//!     Fault::nth(Call::CreateMemory, 3).at_first_use(),
//!     Fault::by_chance(CommandKind::Launch, 0.01, 7).through_event(),
//!     "memory-limit=1048576".parse()?,
//! ]);
//! let stack = Stack::new().with(faults.policy());
//! # Ok::<(), cladding_core::Error>(())
//! ```

mod call;
mod fault;
mod layer;

use std::collections::BTreeMap;
use std::sync::Arc;

use cladding_core::{Place, Policy};
use parking_lot::Mutex;

pub use call::Call;
pub use fault::{Fault, Injected};

/// Some faults, with a count of the calls that they could strike.
///
/// Clones are the same value, and the count runs over every context that has its
/// [`policy`](Self::policy).
#[derive(Clone, Debug, Default)]
pub struct Faults(Arc<Plan>);

#[derive(Debug, Default)]
struct Plan {
    faults: Vec<Fault>,
    tally: Mutex<Tally>,
}

#[derive(Debug, Default)]
struct Tally {
    calls: BTreeMap<Call, u64>,
    struck: u64,
}

impl Faults {
    /// Plans these faults. With none, the layer only counts.
    pub fn new(faults: impl IntoIterator<Item = Fault>) -> Self {
        Self(Arc::new(Plan { faults: faults.into_iter().collect(), tally: Mutex::default() }))
    }

    /// `faults`: the layer that injects them, beneath every other policy.
    pub fn policy(&self) -> Policy {
        let faults = self.clone();
        Policy::new("faults", move |_| layer::Injector::new(faults.clone())).at(Place::Faults)
    }

    /// How often a fault has struck.
    pub fn struck(&self) -> u64 {
        self.0.tally.lock().struck
    }

    /// Every way in which one of the calls so far could have failed: a sweep tries each.
    pub fn points(&self) -> Vec<Fault> {
        let calls = self.0.tally.lock().calls.clone();
        let each = |(call, count): (Call, u64)| (1..=count).flat_map(move |n| Fault::all(call, n));
        calls.into_iter().flat_map(each).collect()
    }

    /// Counts a call, and gives the fault that strikes it.
    fn strike(&self, call: Call) -> Option<Fault> {
        let tally = &mut *self.0.tally.lock();
        let count = tally.calls.entry(call).or_default();
        *count += 1;
        let fault = self.0.faults.iter().find(|it| it.strikes(call, *count))?;
        tally.struck += 1;
        Some(*fault)
    }

    /// The memory limit that `bytes` in use would exceed.
    fn overflow(&self, bytes: u128) -> Option<Fault> {
        let fault = self.0.faults.iter().find(|it| it.refuses_memory(bytes))?;
        self.0.tally.lock().struck += 1;
        Some(*fault)
    }
}
