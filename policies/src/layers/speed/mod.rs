//! The layers that win time, and the book-keeping that they share.

mod bounce;
mod cache;
mod doze;
mod ledger;
mod pinned;
mod pool;
mod preload;
mod staging;
mod turns;
mod twins;

pub use bounce::bounce_reads;
pub use cache::{ProgramCache, program_cache};
pub use doze::doze;
pub use pool::{buffer_pool, buffer_pool_within};
pub use preload::preload_compiler;
pub use staging::{Staging, staged_transfers};
pub use turns::take_turns;
pub use twins::twin_kernels;
