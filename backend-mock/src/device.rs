//! The default device, and what a device's facts mean to the compiler.

use std::sync::{Arc, LazyLock};

use cladding_core::backend::QueueFlags;
use cladding_core::info::{
    AffinityDomains, AtomicCapabilities, CacheType, DeviceInfo, DeviceType, EnqueueCapabilities,
    ExecutionCapabilities, FpConfig, LocalMemoryType, NamedVersion, PartitionProperty,
    PlatformInfo, SvmCapabilities, Version,
};
use cladding_opencl_c::{Target, Version as Language};

/// A device's facts, with the compiler's view of them.
#[derive(Debug)]
pub(crate) struct Model {
    /// A list of one, which every context over this device alone shares.
    pub(crate) alone: Arc<[DeviceInfo]>,
    pub(crate) target: Target,
}

impl Model {
    pub(crate) fn new(info: DeviceInfo) -> Arc<Self> {
        Arc::new(Self { target: target(&info), alone: Arc::new([info]) })
    }

    pub(crate) fn standard() -> Arc<Self> {
        static STANDARD: LazyLock<Arc<Model>> = LazyLock::new(|| Model::new(default_device()));
        Arc::clone(&STANDARD)
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        &self.alone[0]
    }
}

fn target(info: &DeviceInfo) -> Target {
    let short = |version: Version| Language::new(version.major as u8, version.minor as u8);
    let everything = Target::default();
    let stated = info.opencl_c_version.as_deref().and_then(Version::find);
    let stated = short(stated.unwrap_or(Version::new(1, 0)));
    let listed = info.opencl_c_all_versions.iter().flatten();
    let is_spoken = |language: &Language| {
        *language <= stated || listed.clone().any(|it| short(it.version) == *language)
    };
    let has_feature = |name: &String| match &info.opencl_c_features {
        Some(features) => features.iter().any(|feature| feature.name == *name),
        // Before 3.0 they were no options, but a part of OpenCL C 2.0.
        None if name == "__opencl_c_fp64" => info.has_fp64(),
        None => stated >= Language::V2_0,
    };
    let has_extension =
        |name: &String| info.has_extension(name) || (name == "cl_khr_fp64" && info.has_fp64());
    let languages = everything.language_versions.into_iter();
    Target {
        device_version: short(info.opencl_version()),
        language_versions: languages.filter(is_spoken).collect(),
        extensions: (everything.extensions.into_iter().filter(has_extension)).collect(),
        features: (everything.features.into_iter().filter(has_feature)).collect(),
        images: info.image_support,
    }
}

pub(crate) fn versioned(names: &[&str], version: Version) -> Option<Vec<NamedVersion>> {
    let named = |name: &&str| NamedVersion { name: (*name).to_owned(), version };
    Some(names.iter().map(named).collect())
}

fn platform() -> PlatformInfo {
    const EXTENSIONS: &[&str] = &["cl_khr_icd"];
    let mut platform = PlatformInfo::default();
    platform.name = "cladding mock".into();
    platform.vendor = "cladding".into();
    platform.version = concat!("OpenCL 3.0 cladding ", env!("CARGO_PKG_VERSION")).into();
    platform.profile = "FULL_PROFILE".into();
    platform.extensions = EXTENSIONS.join(" ");
    platform.extensions_with_version = versioned(EXTENSIONS, Version::new(1, 0));
    platform.host_timer_resolution_ns = Some(1);
    platform.numeric_version = Some(Version::new(3, 0));
    platform
}

/// The facts of the mock's own device: an OpenCL 3.0 GPU with a modest card's limits, and with
/// every extension and feature that the compiler implements.
pub fn default_device() -> DeviceInfo {
    let mut info = DeviceInfo::default();
    macro_rules! set {
        ($($($field:ident),+: $value:expr;)*) => { $($(info.$field = $value;)+)* };
    }
    let floats = FpConfig::DENORM
        | FpConfig::INF_NAN
        | FpConfig::ROUND_TO_NEAREST
        | FpConfig::ROUND_TO_ZERO
        | FpConfig::ROUND_TO_INF
        | FpConfig::FMA;
    let languages = [(1, 0), (1, 1), (1, 2), (3, 0)].into_iter();
    let languages = languages.filter_map(|(a, b)| versioned(&["OpenCL C"], Version::new(a, b)));
    set! {
        platform: platform();
        name: "mock".into();
        vendor: "cladding".into();
        kind: DeviceType::GPU;
        version: "OpenCL 3.0 mock".into();
        numeric_version: Some(Version::new(3, 0));
        driver_version: env!("CARGO_PKG_VERSION").into();
        profile: "FULL_PROFILE".into();
        extensions: Target::EXTENSIONS.join(" ");
        extensions_with_version: versioned(Target::EXTENSIONS, Version::new(1, 0));
        opencl_c_version: Some("OpenCL C 1.2 mock".into());
        opencl_c_all_versions: Some(languages.flatten().collect());
        opencl_c_features: versioned(Target::FEATURES, Version::new(3, 0));
        latest_conformance_version_passed: Some("v0000-01-01-00".into());
        available, compiler_available, endian_little, image_support: true;
        linker_available, preferred_interop_user_sync: Some(true);
        execution_capabilities: ExecutionCapabilities::KERNEL;
        queue_on_host_properties: QueueFlags::OUT_OF_ORDER | QueueFlags::PROFILING;
        profiling_timer_resolution_ns: 1;
        printf_buffer_bytes: Some(16 << 20);
        reference_count: Some(1);

        max_compute_units: 8;
        max_clock_mhz: 1000;
        max_work_item_dimensions: 3;
        max_work_item_sizes: vec![1024, 1024, 64];
        max_work_group_size: 1024;
        preferred_work_group_size_multiple: Some(32);
        non_uniform_work_group_support, work_group_collective_functions_support,
            generic_address_space_support: Some(true);
        partition_max_sub_devices: Some(8);
        partition_properties: Some(vec![PartitionProperty::EQUALLY, PartitionProperty::BY_COUNTS]);
        partition_affinity_domain: Some(AffinityDomains::empty());
        partition_type: Some(Vec::new());

        preferred_vector_width_char, preferred_vector_width_short, preferred_vector_width_int,
            preferred_vector_width_long, preferred_vector_width_float,
            preferred_vector_width_double: 1;
        preferred_vector_width_half, native_vector_width_char, native_vector_width_short,
            native_vector_width_int, native_vector_width_long, native_vector_width_float,
            native_vector_width_double, native_vector_width_half: Some(1);
        single_fp_config: floats | FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT;
        double_fp_config, half_fp_config: Some(floats);
        atomic_fence_capabilities: Some(AtomicCapabilities::all());
        atomic_memory_capabilities:
            Some(AtomicCapabilities::all() - AtomicCapabilities::SCOPE_WORK_ITEM);

        address_bits: 64;
        global_mem_bytes: 4 << 30;
        max_mem_alloc_bytes: 1 << 30;
        mem_base_addr_align_bits: 1024;
        min_data_type_align_bytes: 128;
        global_mem_cache_type: CacheType::READ_WRITE_CACHE;
        global_mem_cache_bytes: 1 << 20;
        global_mem_cacheline_bytes: 64;
        local_mem_type: LocalMemoryType::LOCAL;
        local_mem_bytes: 48 << 10;
        max_constant_buffer_bytes: 64 << 10;
        max_constant_args: 8;
        max_parameter_bytes: 4096;
        max_global_variable_bytes, global_variable_preferred_total_bytes: Some(64 << 10);

        max_read_image_args: 128;
        max_write_image_args: 64;
        max_read_write_image_args: Some(64);
        max_samplers: 16;
        image2d_max_width, image2d_max_height: 16384;
        image3d_max_width, image3d_max_height, image3d_max_depth: 2048;
        image_max_buffer_size: Some(1 << 24);
        image_max_array_size: Some(2048);

        // What OpenCL 3.0 leaves optional, and the mock lacks.
        host_unified_memory, pipe_support, sub_group_independent_forward_progress: Some(false);
        built_in_kernels, il_version: Some(String::new());
        built_in_kernels_with_version, ils_with_version: Some(Vec::new());
        svm_capabilities: Some(SvmCapabilities::empty());
        device_enqueue_capabilities: Some(EnqueueCapabilities::empty());
        queue_on_device_properties: Some(QueueFlags::empty());
        image_pitch_alignment, image_base_address_alignment, queue_on_device_preferred_bytes,
            queue_on_device_max_bytes, max_on_device_queues, max_on_device_events, max_pipe_args,
            pipe_max_active_reservations, pipe_max_packet_bytes, max_num_sub_groups,
            preferred_platform_atomic_align_bytes, preferred_global_atomic_align_bytes,
            preferred_local_atomic_align_bytes: Some(0);
    }
    info
}
