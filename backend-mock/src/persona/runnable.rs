//! Takes from a real device's facts what the mock could not live up to.

use cladding_core::backend::QueueFlags;
use cladding_core::info::{
    DeviceInfo, ExecutionCapabilities, NamedVersion, PartitionProperty, PlatformInfo, Version,
};
use cladding_opencl_c::Target;

use crate::device::{default_device, versioned};

/// Tells a persona from the driver that it plays, so that no cache hands one the other's binaries.
const MARK: &str = "cl_cladding_mock";

pub(super) fn runnable(mut info: DeviceInfo) -> DeviceInfo {
    let mock = default_device();
    macro_rules! as_in_the_mock {
        ($($field:ident),+) => { $(info.$field = mock.$field;)+ };
    }
    as_in_the_mock! {
        address_bits, endian_little, built_in_kernels, built_in_kernels_with_version, il_version, ils_with_version,
        svm_capabilities, pipe_support, max_pipe_args, pipe_max_active_reservations, pipe_max_packet_bytes,
        device_enqueue_capabilities, queue_on_device_properties, max_on_device_queues, max_on_device_events,
        max_num_sub_groups, sub_group_independent_forward_progress, partition_affinity_domain
    }
    info.execution_capabilities = ExecutionCapabilities::KERNEL;
    info.queue_on_host_properties &= QueueFlags::OUT_OF_ORDER | QueueFlags::PROFILING;
    if let Some(ways) = &mut info.partition_properties {
        ways.retain(|way| *way != PartitionProperty::BY_AFFINITY_DOMAIN);
    }
    if let Some(features) = &mut info.opencl_c_features {
        features.retain(|feature| Target::FEATURES.contains(&&*feature.name));
    }
    let extensions: Vec<_> =
        Target::EXTENSIONS.iter().copied().filter(|name| info.has_extension(name)).collect();
    (info.extensions, info.extensions_with_version) = listed(&extensions);

    let mut platform = info.platform.clone();
    let mut extensions = vec!["cl_khr_icd", MARK];
    extensions
        .extend(["cl_amd_compile_options"].into_iter().filter(|name| platform.has_extension(name)));
    (platform.extensions, platform.extensions_with_version) = listed(&extensions);

    // Asking again leaves out the queries that these versions do not have.
    let platform = PlatformInfo::from_queries(|code| platform.answer(code));
    DeviceInfo::from_queries(platform, |code| info.answer(code))
}

fn listed(names: &[&str]) -> (String, Option<Vec<NamedVersion>>) {
    (names.join(" "), versioned(names, Version::new(1, 0)))
}
