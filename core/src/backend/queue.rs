//! What a command queue is made from.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// `cl_command_queue_properties`. With none set, a queue runs its commands in order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct QueueFlags: u64 {
        /// Only events and barriers order the commands.
        const OUT_OF_ORDER = 1;
        /// Events record when their commands ran.
        const PROFILING = 1 << 1;
        /// Kernels enqueue to it, and the host cannot.
        const ON_DEVICE = 1 << 2;
        /// It is the queue that `get_default_queue()` gives a kernel.
        const ON_DEVICE_DEFAULT = 1 << 3;
    }
}

/// A queue's device and properties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueInfo {
    /// The device's index in its context.
    pub device: usize,
    /// The properties.
    pub flags: QueueFlags,
}

impl QueueInfo {
    /// Whether each command starts only after the one before it has ended.
    pub fn is_in_order(&self) -> bool {
        !self.flags.contains(QueueFlags::OUT_OF_ORDER)
    }
}
