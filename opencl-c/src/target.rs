//! What the device that a program is compiled for can do.

use std::fmt;

/// A version of OpenCL or of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u8,
    /// The number after the dot.
    pub minor: u8,
}

impl Version {
    /// Version 1.0.
    pub const V1_0: Self = Self::new(1, 0);
    /// Version 1.1.
    pub const V1_1: Self = Self::new(1, 1);
    /// Version 1.2.
    pub const V1_2: Self = Self::new(1, 2);
    /// Version 2.0.
    pub const V2_0: Self = Self::new(2, 0);
    /// Version 3.0.
    pub const V3_0: Self = Self::new(3, 0);

    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// The value of macros such as `__OPENCL_VERSION__`.
    pub(crate) fn number(self) -> u32 {
        u32::from(self.major) * 100 + u32::from(self.minor) * 10
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The device facts that decide which macros are predefined and which constructs are refused.
///
/// Every target is little-endian with 64-bit addresses. The default has everything that this
/// crate implements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The device's OpenCL version.
    pub device_version: Version,
    /// What `-cl-std` may ask for. Without that option, the highest 1.x version is used.
    pub language_versions: Vec<Version>,
    /// Extension names. `cl_khr_fp64` allows `double`, and `cl_khr_fp16` arithmetic on `half`.
    pub extensions: Vec<String>,
    /// The optional features of OpenCL C 3.0, such as `__opencl_c_generic_address_space`.
    pub features: Vec<String>,
    /// Whether the device has images and samplers.
    pub images: bool,
}

impl Target {
    /// The extensions that this crate implements.
    pub const EXTENSIONS: &[&str] = &[
        "cl_khr_3d_image_writes",
        "cl_khr_byte_addressable_store",
        "cl_khr_fp16",
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
    ];

    /// The optional features of OpenCL C 3.0 that this crate implements.
    pub const FEATURES: &[&str] = &[
        "__opencl_c_3d_image_writes",
        "__opencl_c_atomic_order_acq_rel",
        "__opencl_c_atomic_order_seq_cst",
        "__opencl_c_atomic_scope_all_devices",
        "__opencl_c_atomic_scope_device",
        "__opencl_c_fp64",
        "__opencl_c_generic_address_space",
        "__opencl_c_images",
        "__opencl_c_int64",
        "__opencl_c_program_scope_global_variables",
        "__opencl_c_read_write_images",
        "__opencl_c_work_group_collective_functions",
    ];

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|known| known == name)
    }
}

impl Default for Target {
    fn default() -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self {
            device_version: Version::V3_0,
            language_versions: vec![
                Version::V1_0,
                Version::V1_1,
                Version::V1_2,
                Version::V2_0,
                Version::V3_0,
            ],
            extensions: owned(Self::EXTENSIONS),
            features: owned(Self::FEATURES),
            images: true,
        }
    }
}
