//! The strings and limits of the built-in personas.

use cladding_core::backend::QueueFlags;
use cladding_core::info::{AtomicCapabilities, DeviceInfo, DeviceType, FpConfig, Version};

use crate::default_device;

/// One persona. What is not here is as on the mock's own device.
pub(super) struct Facts {
    pub(super) name: &'static str,
    /// The platform's name, vendor and version.
    platform: [&'static str; 3],
    /// The device's name, vendor, version, driver version and OpenCL C version.
    device: [&'static str; 5],
    vendor_id: u32,
    kind: DeviceType,
    shares_memory: bool,
    /// The most work-items in a group, and then along each axis.
    items: (usize, [usize; 3]),
    /// The bytes of local memory, of the largest buffer, and of global memory.
    bytes: [u64; 3],
    align_bits: u32,
    /// Parts of the names of the extensions and features of OpenCL C that it lacks.
    lacks: &'static [&'static str],
    amend: fn(&mut DeviceInfo),
    pub(super) assumed: &'static str,
}

const GIB: u64 = 1 << 30;
const AMD: &str = "AMD Accelerated Parallel Processing";
const AMD_INC: &str = "Advanced Micro Devices, Inc.";
const INTEL: &str = "Intel(R) Corporation";
const MALI: &str = "OpenCL 2.1 v1.g6p0-01eac0.efb75e2978d783a80fe78be1bfb0efc1";

macro_rules! adreno {
    ($($more:literal)?) => {
        concat!(
            "OpenCL 2.0 QUALCOMM build: commit #191610ae03 changeid #Ic907de5ed0 Date: 09/17/20 Thu ",
            "Local Branch:  Remote Branch: refs/tags/AU_LINUX_ANDROID_LA.UM.9.12.10.00.00.582.274",
            $($more)?
        )
    };
}

#[rustfmt::skip]
pub(super) const TABLE: &[Facts] = &[
    Facts {
        name: "nvidia-h100",
        platform: ["NVIDIA CUDA", "NVIDIA Corporation", "OpenCL 3.0 CUDA 13.0.100"],
        device: ["NVIDIA H100 80GB HBM3", "NVIDIA Corporation", "OpenCL 3.0 CUDA", "580.178.04", "OpenCL C 1.2 "],
        vendor_id: 0x10DE, kind: DeviceType::GPU, shares_memory: false,
        items: (1024, [1024, 1024, 64]), bytes: [49152, 21_254_373_376, 85_017_493_504], align_bits: 4096,
        lacks: &["fp16", "c_atomic", "generic", "program_scope", "read_write", "collective"],
        amend: |it| {
            (it.max_compute_units, it.max_clock_mhz) = (132, 1980);
            (it.max_parameter_bytes, it.max_constant_args) = (32764, 9);
            (it.image2d_max_width, it.image2d_max_height) = (32768, 32768);
            (it.max_read_image_args, it.max_write_image_args, it.max_samplers) = (256, 32, 32);
            indivisible(it);
        },
        assumed: "minor limits",
    },
    Facts {
        name: "amd-app",
        platform: [AMD, AMD_INC, "OpenCL 2.0 AMD-APP (2261.3)"],
        device: ["Tonga", AMD_INC, "OpenCL 1.2 AMD-APP (2261.3)", "2261.3", "OpenCL C 1.2 "],
        vendor_id: 0x1002, kind: DeviceType::GPU, shares_memory: false,
        items: (256, [256; 3]), bytes: [32768, 4_244_635_648, 8 * GIB], align_bits: 2048,
        lacks: &[],
        amend: indivisible,
        assumed: "global memory, minor limits",
    },
    Facts {
        name: "amd-rocm",
        platform: [AMD, AMD_INC, "OpenCL 2.1 AMD-APP (2982.0)"],
        device: ["gfx902+xnack", AMD_INC, "OpenCL 2.0 ", "2982.0 (HSA1.1,LC)", "OpenCL C 2.0 "],
        vendor_id: 0x1002, kind: DeviceType::GPU, shares_memory: true,
        items: (256, [1024; 3]), bytes: [65536, 6_694_833_049, 8 * GIB], align_bits: 1024,
        lacks: &[],
        amend: indivisible,
        assumed: "global memory and that the host shares it, minor limits",
    },
    Facts {
        name: "intel-cpu",
        platform: ["Intel(R) OpenCL", INTEL, "OpenCL 3.1 LINUX"],
        device: ["AMD EPYC", INTEL, "OpenCL 3.1 (Build 0)", "2026.22.10.0.01_160000", "OpenCL C 3.1 "],
        vendor_id: 0x8086, kind: DeviceType::CPU, shares_memory: true,
        items: (8192, [8192; 3]), bytes: [262_144, 12_636_766_208, 25_273_532_416], align_bits: 1024,
        lacks: &[],
        amend: |it| {
            it.non_uniform_work_group_support = Some(true);
            (it.max_parameter_bytes, it.max_constant_args, it.max_constant_buffer_bytes) = (3840, 480, 128 << 10);
        },
        assumed: "compute units, minor limits",
    },
    Facts {
        name: "intel-gpu",
        platform: ["Intel(R) OpenCL Graphics", INTEL, "OpenCL 3.0 "],
        device: ["Intel(R) Iris(R) Xe Graphics", INTEL, "OpenCL 3.0 NEO ", "23.43.027642", "OpenCL C 1.2 "],
        vendor_id: 0x8086, kind: DeviceType::GPU, shares_memory: true,
        items: (512, [512; 3]), bytes: [65536, 4 * GIB, 12 * GIB], align_bits: 1024,
        lacks: &["fp64"],
        amend: |it| {
            it.non_uniform_work_group_support = Some(true);
            indivisible(it);
        },
        assumed: "platform version, local and global memory, extensions and features, minor limits",
    },
    Facts {
        name: "apple-m1",
        platform: ["Apple", "Apple", "OpenCL 1.2 (Dec 21 2020 17:26:51)"],
        device: ["Apple M1", "Apple", "OpenCL 1.2 ", "1.2 1.0", "OpenCL C 1.2 "],
        vendor_id: 0x0102_7F00, kind: DeviceType::GPU, shares_memory: true,
        items: (256, [256; 3]), bytes: [32768, GIB, 10922 << 20], align_bits: 32768,
        lacks: &["fp64", "fp16", "khr_int64"],
        amend: |it| {
            in_order_only(it);
            indivisible(it);
        },
        assumed: "OpenCL C version, alignment and extensions (an M4's), queue properties, minor limits",
    },
    Facts {
        name: "mali",
        platform: ["ARM Platform", "ARM", MALI],
        device: ["Mali-LODX r0p0", "ARM", MALI, "2.1", "OpenCL C 2.0 v1.g6p0-01eac0.efb75e2978d783a80fe78be1bfb0efc1"],
        vendor_id: 0xA867_0000, kind: DeviceType::GPU, shares_memory: true,
        items: (1024, [1024; 3]), bytes: [32768, 8_055_664_640, 8_055_664_640], align_bits: 1024,
        lacks: &["fp64"],
        amend: indivisible,
        assumed: "global memory, minor limits, that it has the older generations' launch backlog",
    },
    Facts {
        name: "adreno",
        platform: ["QUALCOMM Snapdragon(TM)", "QUALCOMM", adreno!()],
        device: ["QUALCOMM Adreno(TM)", "QUALCOMM", "OpenCL 2.0 Adreno(TM) 650", adreno!(" Compiler E031.37.12.01"), "OpenCL C 2.0 Adreno(TM) 650"],
        vendor_id: 0x5143, kind: DeviceType::GPU, shares_memory: true,
        items: (1024, [1024; 3]), bytes: [32768, 998_073_344, 4 * 998_073_344], align_bits: 1024,
        lacks: &["fp64", "khr_int64"],
        amend: indivisible,
        assumed: "global memory, 64-bit atomics, minor limits",
    },
    Facts {
        name: "pocl",
        platform: ["Portable Computing Language", "The pocl project", "OpenCL 3.0 PoCL 3.1+debian  Linux, None+Asserts, RELOC, SPIR, LLVM 15.0.6, SLEEF, DISTRO, POCL_DEBUG"],
        device: ["pthread-skylake-avx512-AMD EPYC", "AuthenticAMD", "OpenCL 3.0 PoCL HSTR: pthread-x86_64-pc-linux-gnu-skylake-avx512", "3.1+debian", "OpenCL C 1.2 PoCL"],
        vendor_id: 0x8086, kind: DeviceType::CPU, shares_memory: true,
        items: (4096, [4096; 3]), bytes: [1 << 20, 8 * GIB, 23_126_048_768], align_bits: 1024,
        lacks: &["fp16", "all_devices", "generic", "program_scope", "collective"],
        amend: |it| (it.max_parameter_bytes, it.max_constant_buffer_bytes) = (1024, 1 << 20),
        assumed: "compute units, minor limits",
    },
    Facts {
        name: "rusticl",
        platform: ["rusticl", "Mesa/X.org", "OpenCL 3.0 "],
        device: ["llvmpipe (LLVM 15.0.6, 256 bits)", "Mesa/X.org", "OpenCL 3.0 ", "22.3.6", "OpenCL C 1.2 "],
        vendor_id: 0, kind: DeviceType::CPU, shares_memory: true,
        items: (1024, [1024; 3]), bytes: [32768, 2 * GIB, 2 * GIB], align_bits: 4096,
        lacks: &["fp64", "fp16", "khr_int64", "c_atomic", "generic", "program_scope", "read_write", "collective"],
        amend: |it| {
            (it.max_parameter_bytes, it.max_constant_args, it.max_constant_buffer_bytes) = (1576, 1024, 128 << 20);
            in_order_only(it);
            indivisible(it);
        },
        assumed: "minor limits",
    },
    Facts {
        name: "minimal",
        platform: ["cladding minimal", "cladding", "OpenCL 3.0 minimal"],
        device: ["minimal", "cladding", "OpenCL 3.0 minimal", "1.0", "OpenCL C 1.2 minimal"],
        vendor_id: 0, kind: DeviceType::ACCELERATOR, shares_memory: false,
        items: (1, [1; 3]), bytes: [32768, 32 << 20, 128 << 20], align_bits: 1024,
        lacks: &["fp64", "fp16", "khr_int64", "image", "c_atomic", "generic", "program_scope", "collective"],
        amend: |it| {
            (it.max_compute_units, it.max_parameter_bytes, it.printf_buffer_bytes) = (1, 1024, Some(1 << 20));
            (it.single_fp_config, it.preferred_work_group_size_multiple) = (FpConfig::ROUND_TO_NEAREST | FpConfig::INF_NAN, Some(1));
            (it.image_support, it.max_read_image_args, it.max_write_image_args, it.max_samplers) = (false, 0, 0, 0);
            it.platform.host_timer_resolution_ns = Some(0);
            in_order_only(it);
            indivisible(it);
        },
        assumed: "",
    },
];

fn in_order_only(device: &mut DeviceInfo) {
    device.queue_on_host_properties = QueueFlags::PROFILING;
}

fn indivisible(device: &mut DeviceInfo) {
    (device.partition_max_sub_devices, device.partition_properties) = (Some(0), Some(Vec::new()));
}

impl Facts {
    pub(super) fn device(&self) -> DeviceInfo {
        let mut it = default_device();
        let [name, vendor, version, driver, language] = self.device.map(String::from);
        [it.platform.name, it.platform.vendor, it.platform.version] =
            self.platform.map(String::from);
        (it.name, it.vendor, it.version, it.driver_version) = (name, vendor, version, driver);
        (it.opencl_c_version, it.vendor_id, it.kind) = (Some(language), self.vendor_id, self.kind);
        (it.numeric_version, it.platform.numeric_version) =
            (Version::find(&it.version), Version::find(&it.platform.version));
        (it.max_work_group_size, it.max_work_item_sizes) = (self.items.0, self.items.1.into());
        [it.local_mem_bytes, it.max_mem_alloc_bytes, it.global_mem_bytes] = self.bytes;
        (it.mem_base_addr_align_bits, it.host_unified_memory) =
            (self.align_bits, Some(self.shares_memory));
        it.non_uniform_work_group_support = Some(false);
        self.remove_what_it_lacks(&mut it);
        (self.amend)(&mut it);
        it
    }

    /// Each optional feature shows in several queries, which have to agree.
    fn remove_what_it_lacks(&self, it: &mut DeviceInfo) {
        let has = |name: &str| !self.lacks.iter().any(|part| name.contains(part));
        it.extensions =
            it.extensions.split(' ').filter(|name| has(name)).collect::<Vec<_>>().join(" ");
        it.opencl_c_features
            .iter_mut()
            .for_each(|features| features.retain(|feature| has(&feature.name)));
        it.generic_address_space_support = Some(has("generic"));
        it.work_group_collective_functions_support = Some(has("collective"));
        if !has("fp64") {
            it.double_fp_config = Some(FpConfig::empty());
            (it.preferred_vector_width_double, it.native_vector_width_double) = (0, Some(0));
        }
        if !has("fp16") {
            (it.half_fp_config, it.preferred_vector_width_half, it.native_vector_width_half) =
                (None, Some(0), Some(0));
        }
        if !has("read_write_images") {
            it.max_read_write_image_args = Some(0);
        }
        if !has("program_scope") {
            (it.max_global_variable_bytes, it.global_variable_preferred_total_bytes) =
                (Some(0), Some(0));
        }
        if !has("c_atomic") {
            let least = AtomicCapabilities::ORDER_RELAXED | AtomicCapabilities::SCOPE_WORK_GROUP;
            it.atomic_memory_capabilities = Some(least);
            it.atomic_fence_capabilities = Some(least | AtomicCapabilities::ORDER_ACQ_REL);
        }
    }
}
