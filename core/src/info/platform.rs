//! The table of platform queries.

use super::queries::queries;
use super::{NamedVersion, Version};

queries! {
    /// What a platform says about itself. Strings are kept exactly as the driver gave them.
    pub struct PlatformInfo {}
    always {
        0x0902 CL_PLATFORM_NAME name: String,
        0x0903 CL_PLATFORM_VENDOR vendor: String,
        0x0901 CL_PLATFORM_VERSION version: String,
        0x0900 CL_PLATFORM_PROFILE profile: String,
        0x0904 CL_PLATFORM_EXTENSIONS extensions: String,
    }
    since 2, 1 {
        0x0905 CL_PLATFORM_HOST_TIMER_RESOLUTION host_timer_resolution_ns: u64,
    }
    since 3, 0 {
        0x0906 CL_PLATFORM_NUMERIC_VERSION numeric_version: Version,
        0x0907 CL_PLATFORM_EXTENSIONS_WITH_VERSION extensions_with_version: Vec<NamedVersion>,
    }
}
