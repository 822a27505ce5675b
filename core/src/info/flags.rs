//! The bit fields and enumerations that device queries return.

use crate::constants::constants;

macro_rules! flags {
    ($($(#[$doc:meta])* $type:ident, prefix $prefix:literal { $($name:ident = $bit:literal,)* })*) => {$(
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            #[derive(serde::Serialize, serde::Deserialize)]
            pub struct $type: u64 {
                $(
                    #[doc = concat!("`", $prefix, stringify!($name), "`")]
                    const $name = 1 << $bit;
                )*
            }
        }
    )*};
}

flags! {
    /// What sort of device it is. Some devices claim several.
    DeviceType, prefix "CL_DEVICE_TYPE_" {
        DEFAULT = 0, CPU = 1, GPU = 2, ACCELERATOR = 3, CUSTOM = 4,
    }
    /// What a floating-point type supports. It is empty if the device lacks the type.
    FpConfig, prefix "CL_FP_" {
        DENORM = 0, INF_NAN = 1, ROUND_TO_NEAREST = 2, ROUND_TO_ZERO = 3, ROUND_TO_INF = 4,
        FMA = 5, SOFT_FLOAT = 6, CORRECTLY_ROUNDED_DIVIDE_SQRT = 7,
    }
    /// What sorts of kernel a device runs.
    ExecutionCapabilities, prefix "CL_EXEC_" {
        KERNEL = 0, NATIVE_KERNEL = 1,
    }
    /// The kinds of shared virtual memory that a device has.
    SvmCapabilities, prefix "CL_DEVICE_SVM_" {
        COARSE_GRAIN_BUFFER = 0, FINE_GRAIN_BUFFER = 1, FINE_GRAIN_SYSTEM = 2, ATOMICS = 3,
    }
    /// The memory orders and scopes of atomics or fences.
    AtomicCapabilities, prefix "CL_DEVICE_ATOMIC_" {
        ORDER_RELAXED = 0, ORDER_ACQ_REL = 1, ORDER_SEQ_CST = 2, SCOPE_WORK_ITEM = 3,
        SCOPE_WORK_GROUP = 4, SCOPE_DEVICE = 5, SCOPE_ALL_DEVICES = 6,
    }
    /// Whether kernels can enqueue kernels.
    EnqueueCapabilities, prefix "CL_DEVICE_QUEUE_" {
        SUPPORTED = 0, REPLACEABLE_DEFAULT = 1,
    }
    /// The boundaries along which a device can be split.
    AffinityDomains, prefix "CL_DEVICE_AFFINITY_DOMAIN_" {
        NUMA = 0, L4_CACHE = 1, L3_CACHE = 2, L2_CACHE = 3, L1_CACHE = 4, NEXT_PARTITIONABLE = 5,
    }
}

constants! {
    /// The cache in front of global memory.
    pub struct CacheType(u32), prefix "CL_" {
        NONE = 0, READ_ONLY_CACHE = 1, READ_WRITE_CACHE = 2,
    }
}

constants! {
    /// Whether local memory is dedicated, or a part of global memory.
    pub struct LocalMemoryType(u32), prefix "CL_" {
        NONE = 0, LOCAL = 1, GLOBAL = 2,
    }
}

constants! {
    /// A way to split a device, or a number in the description of a split.
    pub struct PartitionProperty(isize), prefix "CL_DEVICE_PARTITION_" {
        EQUALLY = 0x1086, BY_COUNTS = 0x1087, BY_AFFINITY_DOMAIN = 0x1088,
    }
}
