//! The language that one compilation accepts, given its options and its target.

use crate::diagnostic::{self, bail, error};
use crate::source::Span;
use crate::{Options, Target, Version};

/// The optional parts of OpenCL C that change what the compiler accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    Double,
    Half,
    Images,
    ImageWrites3d,
    ReadWriteImages,
    GenericAddressSpace,
    GlobalVariables,
    Collectives,
    Atomics64,
    /// The atomic functions that take no order.
    SequentialAtomics,
    /// Anything that came with OpenCL C 2.0 and stayed mandatory.
    Version2,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect<'a> {
    pub version: Version,
    pub options: &'a Options,
    pub target: &'a Target,
}

impl<'a> Dialect<'a> {
    /// Fails with a message if the target lacks the language version asked for.
    pub(crate) fn new(options: &'a Options, target: &'a Target) -> Result<Self, String> {
        let versions = &target.language_versions;
        let default = versions.iter().copied().filter(|version| version.major == 1).max();
        let version = options.language.or(default).unwrap_or(Version::V1_2);
        if !versions.contains(&version) {
            return Err(format!("the device does not support OpenCL C {version}"));
        }
        Ok(Self { version, options, target })
    }

    /// Whether the feature macro `name` is defined.
    pub(crate) fn has_named(&self, name: &str) -> bool {
        self.version >= Version::V2_0 && self.target.features.iter().any(|known| known == name)
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.support(feature).0
    }

    /// Whether the feature is there, and what a program needs in order to use it.
    fn support(&self, feature: Feature) -> (bool, &'static str) {
        let extension = |name| (self.target.has_extension(name), name);
        let named = |name| (self.version == Version::V2_0 || self.has_named(name), name);
        match feature {
            Feature::Double => extension("cl_khr_fp64"),
            Feature::Half => extension("cl_khr_fp16"),
            Feature::Images => (self.target.images, "image support"),
            Feature::ImageWrites3d => extension("cl_khr_3d_image_writes"),
            Feature::Atomics64 => extension("cl_khr_int64_base_atomics"),
            Feature::ReadWriteImages => named("__opencl_c_read_write_images"),
            Feature::GenericAddressSpace => named("__opencl_c_generic_address_space"),
            Feature::GlobalVariables => named("__opencl_c_program_scope_global_variables"),
            Feature::SequentialAtomics => named("__opencl_c_atomic_order_seq_cst"),
            Feature::Collectives => named("__opencl_c_work_group_collective_functions"),
            Feature::Version2 => (self.version >= Version::V2_0, "OpenCL C 2.0"),
        }
    }

    /// Refuses `what` unless the feature is there.
    pub(crate) fn require(
        &self,
        feature: Feature,
        what: &str,
        span: Span,
    ) -> diagnostic::Result<()> {
        let (present, needs) = self.support(feature);
        let is_newer = feature == Feature::Version2 || needs.starts_with("__opencl_c");
        if present {
            Ok(())
        } else if is_newer && self.version < Version::V2_0 {
            let message = format!("{what} is not part of OpenCL C {}", self.version);
            Err(error(span, message).help("build with `-cl-std=CL3.0`"))
        } else {
            bail!(span, "{what} needs {needs}, which the device does not have")
        }
    }
}
