//! Facts about platforms and devices: every query of OpenCL 1.0 to 3.0, typed.

mod answer;
mod device;
mod flags;
mod platform;
mod queries;
mod version;

pub use device::DeviceInfo;
pub use flags::{
    AffinityDomains, AtomicCapabilities, CacheType, DeviceType, EnqueueCapabilities,
    ExecutionCapabilities, FpConfig, LocalMemoryType, PartitionProperty, SvmCapabilities,
};
pub use platform::PlatformInfo;
pub use queries::Entry;
pub use version::{NamedVersion, Version};
