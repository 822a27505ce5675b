//! Kernels: the compiler's signatures, in the terms of the backend.

use std::sync::Arc;

use cladding_core::backend::{
    AddressSpace, ImageAccess, ImageKind, KernelInfo, KernelLimits, Param, Qualifiers,
};
use cladding_core::info::DeviceInfo;
use cladding_core::{Result, ensure, error};
use cladding_opencl_c::run::Instance;
use cladding_opencl_c::{self as compiler, Parameter, ParameterKind, Signature};

use crate::MockBuilder;
use crate::program::Program;
use crate::stub::Body;

/// A kernel of a program.
pub(crate) struct Kernel {
    pub(crate) name: Arc<str>,
    pub(crate) info: Arc<KernelInfo>,
    pub(crate) stub: Option<Body>,
    /// For each device of the context, the executable and the kernel's position in it.
    pub(crate) entries: Vec<Option<Entry>>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) instance: Arc<Instance>,
    pub(crate) index: usize,
}

impl Entry {
    pub(crate) fn signature(&self) -> &Signature {
        &self.instance.program().kernels()[self.index]
    }
}

impl Kernel {
    pub(crate) fn new(
        program: &Program,
        name: &str,
        devices: &[DeviceInfo],
        recipe: &MockBuilder,
    ) -> Result<Self> {
        ensure!(
            (0..devices.len()).any(|device| program.instance(device).is_some()),
            INVALID_PROGRAM_EXECUTABLE,
            "the program has not been linked into an executable"
        );
        let entry = |device| {
            let instance = Arc::clone(program.instance(device)?);
            let kernels = instance.program().kernels();
            let index = kernels.iter().position(|kernel| kernel.name == name)?;
            Some(Entry { instance, index })
        };
        let entries: Vec<_> = (0..devices.len()).map(entry).collect();
        let signature = entries.iter().flatten().next().map(Entry::signature);
        let signature = signature
            .ok_or_else(|| error!(INVALID_KERNEL_NAME, "the program has no kernel `{name}`"))?;
        let describes = program.describes_arguments || recipe.always_describes_arguments;
        let params = signature.parameters.iter();
        let on_device = |(entry, device): (&Option<Entry>, _)| {
            Some(limits(entry.as_ref()?.signature(), device))
        };
        let info = KernelInfo {
            name: name.to_owned(),
            attributes: signature.attributes.clone(),
            params: params.map(|it| describes.then(|| param(it))).collect(),
            limits: entries.iter().zip(devices).map(on_device).collect(),
        };
        let stub = recipe.stubs.iter().rfind(|(kernel, _)| kernel == name);
        Ok(Self {
            name: name.into(),
            info: Arc::new(info),
            stub: stub.map(|(_, body)| Arc::clone(body)),
            entries,
        })
    }
}

fn limits(signature: &Signature, device: &DeviceInfo) -> KernelLimits {
    KernelLimits {
        max_group_size: device.max_work_group_size,
        required_group_size: signature.required_work_group_size,
        preferred_group_multiple: device.preferred_work_group_size_multiple.unwrap_or(1),
        local_bytes: signature.local_memory_bytes,
        private_bytes: signature.private_memory_bytes,
    }
}

fn param(parameter: &Parameter) -> Param {
    let space = match parameter.kind {
        ParameterKind::Global | ParameterKind::Image(..) => AddressSpace::GLOBAL,
        ParameterKind::Constant => AddressSpace::CONSTANT,
        ParameterKind::Local => AddressSpace::LOCAL,
        ParameterKind::Value { .. } | ParameterKind::Sampler => AddressSpace::PRIVATE,
    };
    let access = match parameter.kind {
        ParameterKind::Image(_, compiler::ImageAccess::ReadOnly) => ImageAccess::READ_ONLY,
        ParameterKind::Image(_, compiler::ImageAccess::WriteOnly) => ImageAccess::WRITE_ONLY,
        ParameterKind::Image(_, compiler::ImageAccess::ReadWrite) => ImageAccess::READ_WRITE,
        _ => ImageAccess::NONE,
    };
    let mut qualifiers = Qualifiers::empty();
    qualifiers.set(Qualifiers::CONST, parameter.is_const);
    qualifiers.set(Qualifiers::RESTRICT, parameter.is_restrict);
    qualifiers.set(Qualifiers::VOLATILE, parameter.is_volatile);
    Param {
        name: parameter.name.clone(),
        type_name: parameter.type_name.clone(),
        space,
        access,
        qualifiers,
        value_bytes: match parameter.kind {
            ParameterKind::Value { bytes } => Some(bytes),
            _ => None,
        },
    }
}

/// The kind of image that a parameter takes.
pub(crate) fn image_kind(kind: compiler::ImageKind) -> ImageKind {
    match kind {
        compiler::ImageKind::Image1d => ImageKind::IMAGE1D,
        compiler::ImageKind::Image1dBuffer => ImageKind::IMAGE1D_BUFFER,
        compiler::ImageKind::Image1dArray => ImageKind::IMAGE1D_ARRAY,
        compiler::ImageKind::Image2d => ImageKind::IMAGE2D,
        compiler::ImageKind::Image2dArray => ImageKind::IMAGE2D_ARRAY,
        compiler::ImageKind::Image3d => ImageKind::IMAGE3D,
    }
}
