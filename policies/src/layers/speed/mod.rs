//! The layers that win time, and the book-keeping that they share.

mod cache;
mod doze;
mod ledger;
mod pool;
mod staging;

pub use cache::{ProgramCache, program_cache};
pub use doze::doze;
pub use pool::{buffer_pool, buffer_pool_within};
pub use staging::{Staging, staged_transfers};
