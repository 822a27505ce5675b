//! The largest kernels that run. Anything beyond is refused with [`LaunchError::TooLarge`].
//!
//! [`LaunchError::TooLarge`]: super::LaunchError::TooLarge

/// Scalar operations in a kernel with all its calls inlined. An access to memory counts as 20.
pub const OPERATIONS: usize = 1_000_000;

/// Scalars outside memory that are live at one point.
pub const LIVE_AT_ONCE: usize = 4096;

/// The sum, over a kernel's basic blocks, of the variables that are live there.
pub const LIVE_VALUES: usize = 20_000_000;

/// Arguments, string literals and variables in memory that one kernel can name.
pub const ALLOCATIONS: usize = 60_000;

/// Bytes of private variables alive at once: one work-item's, or a group's if it has a barrier.
pub const PRIVATE_BYTES: usize = 512 << 20;

/// Bytes of local memory in a work-group.
pub const LOCAL_BYTES: usize = 256 << 20;

/// Work-items in a work-group.
pub const WORK_GROUP_ITEMS: usize = 1 << 20;
