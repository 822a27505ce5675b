//! The table of device queries.

use super::queries::queries;
use super::{
    AffinityDomains, AtomicCapabilities, CacheType, DeviceType, EnqueueCapabilities,
    ExecutionCapabilities, FpConfig, LocalMemoryType, NamedVersion, PartitionProperty,
    PlatformInfo, SvmCapabilities, Version,
};
use crate::backend::QueueFlags;

queries! {
    /// What a device says about itself. Strings are kept exactly as the driver gave them.
    ///
    /// A field is `None` if the device's version lacks the query, or its driver refuses it. A backend
    /// starts from the default, a device that has nothing, and sets the fields that apply.
    pub struct DeviceInfo {
        /// The platform that it belongs to.
        pub platform: PlatformInfo,
    }
    always {
        0x102B CL_DEVICE_NAME name: String,
        0x102C CL_DEVICE_VENDOR vendor: String,
        0x1001 CL_DEVICE_VENDOR_ID vendor_id: u32,
        0x1000 CL_DEVICE_TYPE kind: DeviceType,
        0x102F CL_DEVICE_VERSION version: String,
        0x102D CL_DRIVER_VERSION driver_version: String,
        0x102E CL_DEVICE_PROFILE profile: String,
        0x1030 CL_DEVICE_EXTENSIONS extensions: String,
        0x1027 CL_DEVICE_AVAILABLE available: bool,
        0x1028 CL_DEVICE_COMPILER_AVAILABLE compiler_available: bool,
        0x1002 CL_DEVICE_MAX_COMPUTE_UNITS max_compute_units: u32,
        0x100C CL_DEVICE_MAX_CLOCK_FREQUENCY max_clock_mhz: u32,
        0x1003 CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS max_work_item_dimensions: u32,
        0x1005 CL_DEVICE_MAX_WORK_ITEM_SIZES max_work_item_sizes: Vec<usize>,
        0x1004 CL_DEVICE_MAX_WORK_GROUP_SIZE max_work_group_size: usize,
        0x1006 CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR preferred_vector_width_char: u32,
        0x1007 CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT preferred_vector_width_short: u32,
        0x1008 CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT preferred_vector_width_int: u32,
        0x1009 CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG preferred_vector_width_long: u32,
        0x100A CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT preferred_vector_width_float: u32,
        0x100B CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE preferred_vector_width_double: u32,
        0x100D CL_DEVICE_ADDRESS_BITS address_bits: u32,
        0x1026 CL_DEVICE_ENDIAN_LITTLE endian_little: bool,
        0x101B CL_DEVICE_SINGLE_FP_CONFIG single_fp_config: FpConfig,
        0x101F CL_DEVICE_GLOBAL_MEM_SIZE global_mem_bytes: u64,
        0x1010 CL_DEVICE_MAX_MEM_ALLOC_SIZE max_mem_alloc_bytes: u64,
        0x1019 CL_DEVICE_MEM_BASE_ADDR_ALIGN mem_base_addr_align_bits: u32,
        0x101A CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE min_data_type_align_bytes: u32,
        0x101C CL_DEVICE_GLOBAL_MEM_CACHE_TYPE global_mem_cache_type: CacheType,
        0x101E CL_DEVICE_GLOBAL_MEM_CACHE_SIZE global_mem_cache_bytes: u64,
        0x101D CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE global_mem_cacheline_bytes: u32,
        0x1022 CL_DEVICE_LOCAL_MEM_TYPE local_mem_type: LocalMemoryType,
        0x1023 CL_DEVICE_LOCAL_MEM_SIZE local_mem_bytes: u64,
        0x1020 CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE max_constant_buffer_bytes: u64,
        0x1021 CL_DEVICE_MAX_CONSTANT_ARGS max_constant_args: u32,
        0x1017 CL_DEVICE_MAX_PARAMETER_SIZE max_parameter_bytes: usize,
        0x1024 CL_DEVICE_ERROR_CORRECTION_SUPPORT error_correction_support: bool,
        0x1016 CL_DEVICE_IMAGE_SUPPORT image_support: bool,
        0x100E CL_DEVICE_MAX_READ_IMAGE_ARGS max_read_image_args: u32,
        0x100F CL_DEVICE_MAX_WRITE_IMAGE_ARGS max_write_image_args: u32,
        0x1018 CL_DEVICE_MAX_SAMPLERS max_samplers: u32,
        0x1011 CL_DEVICE_IMAGE2D_MAX_WIDTH image2d_max_width: usize,
        0x1012 CL_DEVICE_IMAGE2D_MAX_HEIGHT image2d_max_height: usize,
        0x1013 CL_DEVICE_IMAGE3D_MAX_WIDTH image3d_max_width: usize,
        0x1014 CL_DEVICE_IMAGE3D_MAX_HEIGHT image3d_max_height: usize,
        0x1015 CL_DEVICE_IMAGE3D_MAX_DEPTH image3d_max_depth: usize,
        0x1025 CL_DEVICE_PROFILING_TIMER_RESOLUTION profiling_timer_resolution_ns: usize,
        0x1029 CL_DEVICE_EXECUTION_CAPABILITIES execution_capabilities: ExecutionCapabilities,
        0x102A CL_DEVICE_QUEUE_ON_HOST_PROPERTIES queue_on_host_properties: QueueFlags,
    }
    since 1, 0 {
        0x1032 CL_DEVICE_DOUBLE_FP_CONFIG double_fp_config: FpConfig,
        0x1033 CL_DEVICE_HALF_FP_CONFIG half_fp_config: FpConfig,
    }
    since 1, 1 {
        0x103D CL_DEVICE_OPENCL_C_VERSION opencl_c_version: String,
        0x1035 CL_DEVICE_HOST_UNIFIED_MEMORY host_unified_memory: bool,
        0x1034 CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF preferred_vector_width_half: u32,
        0x1036 CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR native_vector_width_char: u32,
        0x1037 CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT native_vector_width_short: u32,
        0x1038 CL_DEVICE_NATIVE_VECTOR_WIDTH_INT native_vector_width_int: u32,
        0x1039 CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG native_vector_width_long: u32,
        0x103A CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT native_vector_width_float: u32,
        0x103B CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE native_vector_width_double: u32,
        0x103C CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF native_vector_width_half: u32,
    }
    since 1, 2 {
        0x103E CL_DEVICE_LINKER_AVAILABLE linker_available: bool,
        0x103F CL_DEVICE_BUILT_IN_KERNELS built_in_kernels: String,
        0x1040 CL_DEVICE_IMAGE_MAX_BUFFER_SIZE image_max_buffer_size: usize,
        0x1041 CL_DEVICE_IMAGE_MAX_ARRAY_SIZE image_max_array_size: usize,
        0x1043 CL_DEVICE_PARTITION_MAX_SUB_DEVICES partition_max_sub_devices: u32,
        0x1044 CL_DEVICE_PARTITION_PROPERTIES partition_properties: Vec<PartitionProperty>,
        0x1045 CL_DEVICE_PARTITION_AFFINITY_DOMAIN partition_affinity_domain: AffinityDomains,
        0x1046 CL_DEVICE_PARTITION_TYPE partition_type: Vec<PartitionProperty>,
        0x1047 CL_DEVICE_REFERENCE_COUNT reference_count: u32,
        0x1048 CL_DEVICE_PREFERRED_INTEROP_USER_SYNC preferred_interop_user_sync: bool,
        0x1049 CL_DEVICE_PRINTF_BUFFER_SIZE printf_buffer_bytes: usize,
    }
    since 2, 0 {
        0x104A CL_DEVICE_IMAGE_PITCH_ALIGNMENT image_pitch_alignment: u32,
        0x104B CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT image_base_address_alignment: u32,
        0x104C CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS max_read_write_image_args: u32,
        0x104D CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE max_global_variable_bytes: usize,
        0x1054 CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE global_variable_preferred_total_bytes: usize,
        0x104E CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES queue_on_device_properties: QueueFlags,
        0x104F CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE queue_on_device_preferred_bytes: u32,
        0x1050 CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE queue_on_device_max_bytes: u32,
        0x1051 CL_DEVICE_MAX_ON_DEVICE_QUEUES max_on_device_queues: u32,
        0x1052 CL_DEVICE_MAX_ON_DEVICE_EVENTS max_on_device_events: u32,
        0x1053 CL_DEVICE_SVM_CAPABILITIES svm_capabilities: SvmCapabilities,
        0x1055 CL_DEVICE_MAX_PIPE_ARGS max_pipe_args: u32,
        0x1056 CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS pipe_max_active_reservations: u32,
        0x1057 CL_DEVICE_PIPE_MAX_PACKET_SIZE pipe_max_packet_bytes: u32,
        0x1058 CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT preferred_platform_atomic_align_bytes: u32,
        0x1059 CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT preferred_global_atomic_align_bytes: u32,
        0x105A CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT preferred_local_atomic_align_bytes: u32,
    }
    since 2, 1 {
        0x105B CL_DEVICE_IL_VERSION il_version: String,
        0x105C CL_DEVICE_MAX_NUM_SUB_GROUPS max_num_sub_groups: u32,
        0x105D CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS sub_group_independent_forward_progress: bool,
    }
    since 3, 0 {
        0x105E CL_DEVICE_NUMERIC_VERSION numeric_version: Version,
        0x1060 CL_DEVICE_EXTENSIONS_WITH_VERSION extensions_with_version: Vec<NamedVersion>,
        0x1061 CL_DEVICE_ILS_WITH_VERSION ils_with_version: Vec<NamedVersion>,
        0x1062 CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION built_in_kernels_with_version: Vec<NamedVersion>,
        0x1066 CL_DEVICE_OPENCL_C_ALL_VERSIONS opencl_c_all_versions: Vec<NamedVersion>,
        0x106F CL_DEVICE_OPENCL_C_FEATURES opencl_c_features: Vec<NamedVersion>,
        0x1063 CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES atomic_memory_capabilities: AtomicCapabilities,
        0x1064 CL_DEVICE_ATOMIC_FENCE_CAPABILITIES atomic_fence_capabilities: AtomicCapabilities,
        0x1065 CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT non_uniform_work_group_support: bool,
        0x1067 CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE preferred_work_group_size_multiple: usize,
        0x1068 CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT work_group_collective_functions_support: bool,
        0x1069 CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT generic_address_space_support: bool,
        0x1070 CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES device_enqueue_capabilities: EnqueueCapabilities,
        0x1071 CL_DEVICE_PIPE_SUPPORT pipe_support: bool,
        0x1072 CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED latest_conformance_version_passed: String,
    }
}

impl DeviceInfo {
    /// Whether kernels can use `double`.
    pub fn has_fp64(&self) -> bool {
        self.has_extension("cl_khr_fp64") || self.double_fp_config.is_some_and(|fp| !fp.is_empty())
    }

    /// Whether kernels can compute in `half`.
    pub fn has_fp16(&self) -> bool {
        self.has_extension("cl_khr_fp16")
    }

    /// Whether the last work-group of a launch may be smaller, in OpenCL C 2.0 and later.
    pub fn has_non_uniform_groups(&self) -> bool {
        self.non_uniform_work_group_support.unwrap_or_else(|| self.opencl_version().major == 2)
    }

    /// What a sub-buffer's offset must be a multiple of.
    pub fn sub_buffer_align_bytes(&self) -> usize {
        (self.mem_base_addr_align_bits as usize / 8).max(1)
    }
}
