//! Tests of host code that need no hardware, and find what a GPU hides.
//!
//! [`check`] runs a test on fresh mocks, under the layers that a program gets and under several
//! schedules. It fails on an error, a panic or any [`Finding`](crate::mock::Finding), even one that
//! the code under test swallowed or that arises at teardown.
//!
//! ```
//! cladding::testing::check(|gpu| {
//!     let program = gpu.build("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }")?;
//!     let numbers = gpu.upload(&[1, 2, 3])?;
//!     // SAFETY: there is one work-item for each element.
//!     unsafe { gpu.queue().launch(&program.kernel("twice")?, 3, (&numbers,)) }?;
//!     assert_eq!(gpu.queue().read(&numbers)?, [2, 4, 6]);
//!     Ok(())
//! });
//! ```
//!
//! [`sweep`] also makes each of its calls fail in turn. [`Check`] has the other ways to run a test.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CLADDING_SEED` | runs only this seed or saved [`Case`] |
//! | `CLADDING_SEEDS` | the number of seeds, whatever the test asks for |
//! | `CLADDING_SHARD` | such as `2/8`: the second of eight machines' share of the seeds and faults |

mod case;
mod check;
mod environment;
mod failure;
mod runner;
mod search;
mod shrink;
#[cfg(feature = "proptest")]
pub mod strategies;

use cladding_core::Context;

pub use case::{Case, Limits};
pub use check::{Check, Summary};
pub use failure::Failure;

/// What a test returns. `?` takes any error.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Runs a test under the default schedule and 16 seeds.
///
/// # Panics
///
/// With a [`Failure`], which ends with the value of `CLADDING_SEED` that replays it.
#[track_caller]
pub fn check(test: impl FnMut(&Context) -> Outcome) {
    Check::new().run(test);
}

/// Like [`check`], and then once more for each way in which each of the test's calls can fail.
///
/// Under a fault the test may return an error. It may not panic, so the assertions on its answer
/// must hold whenever it gets one, and it may not leak.
///
/// ```
/// cladding::testing::sweep(|gpu| {
///     let zeros = gpu.zeros::<u32>(4)?;
///     assert_eq!(gpu.queue().read(&zeros)?, [0; 4]);
///     Ok(())
/// });
/// ```
#[track_caller]
pub fn sweep(test: impl FnMut(&Context) -> Outcome) {
    Check::new().sweep().run(test);
}
