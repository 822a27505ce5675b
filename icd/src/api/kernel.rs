//! Kernels and their queries.

use std::sync::Arc;

use cladding_core::backend::{KernelId, KernelInfo, Options};
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{
    CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_NAME,
    CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ATTRIBUTES,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_CONTEXT, CL_KERNEL_FUNCTION_NAME,
    CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_NUM_ARGS, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
    CL_KERNEL_PRIVATE_MEM_SIZE, CL_KERNEL_PROGRAM, CL_KERNEL_REFERENCE_COUNT,
    CL_KERNEL_WORK_GROUP_SIZE,
};
use parking_lot::Mutex;

use super::argument::Argument;
use super::device::Device;
use super::owned::Owned;
use super::program::{Origin, Program};
use crate::c::call::{self, Notifier};
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In, null};
use crate::c::reply::{Listing, Reply, unknown_query};

pub(crate) struct Kernel {
    /// One for each build of the program that is in force; at least one. Clones share them, since a
    /// backend takes the arguments with the launch.
    variants: Arc<[Variant]>,
    pub(crate) arguments: Mutex<Vec<Option<Argument>>>,
    pub(crate) program: Ref<Program>,
    _attached: Arc<()>,
}

/// A kernel of the backend, and the devices that it serves.
pub(crate) struct Variant {
    pub(crate) owned: Owned<KernelId>,
    info: Arc<KernelInfo>,
    devices: Vec<usize>,
}

impl Kind for Kernel {
    const NOUN: &'static str = "kernel";
    const INVALID: Code = Code::INVALID_KERNEL;

    fn notifier(&self) -> Option<Notifier> {
        self.program.notifier()
    }
}

impl Kernel {
    fn new(program: &Ref<Program>, name: &str) -> Result<Self> {
        let backend = &program.context.backend;
        let mut builds: Vec<(_, Vec<usize>)> = Vec::new();
        for (device, state) in program.states.lock().iter().enumerate() {
            let Some(built) = state.executable() else {
                continue;
            };
            match builds.iter_mut().find(|build| Arc::ptr_eq(&build.0, built)) {
                Some(build) => build.1.push(device),
                None => builds.push((built.clone(), vec![device])),
            }
        }
        let mut variants = Vec::new();
        for (built, devices) in builds {
            let id = backend.create_kernel(built.owned.id, name, call::site())?;
            let owned = Owned::new(&program.context, id);
            variants.push(Variant { owned, info: backend.kernel_info(id)?, devices });
        }
        let first = variants
            .first()
            .ok_or_else(|| error!(INVALID_PROGRAM_EXECUTABLE, "no executable has been built"))?;
        ensure!(
            variants.iter().all(|variant| variant.info.params == first.info.params),
            INVALID_KERNEL_DEFINITION,
            "`{name}` has different parameters on different devices"
        );
        Ok(Self {
            arguments: Mutex::new(vec![None; first.info.params.len()]),
            variants: variants.into(),
            program: program.clone(),
            _attached: program.attached.clone(),
        })
    }

    pub(crate) fn signature(&self) -> &KernelInfo {
        &self.variants[0].info
    }

    pub(crate) fn on(&self, device: usize) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.devices.contains(&device))
    }

    /// Whether the program itself asked for argument information, without which none is promised.
    fn is_described(&self) -> bool {
        let options = self.program.state(self.variants[0].devices[0]).options;
        match self.program.origin {
            Origin::Source(_) => Options::from(&*options).contains(Options::ARG_INFO),
            Origin::Binaries(_) => false,
            Origin::Link => true,
        }
    }
}

pub(crate) fn create(program: Handle<Program>, name: In<u8>) -> Result<Address> {
    let program = program.get()?;
    let name = name.text().ok_or_else(|| null("kernel_name"))?;
    Kernel::new(&program, &name).map(Object::publish)
}

pub(crate) fn create_all(program: Handle<Program>, listing: &Listing<Address>) -> Result<()> {
    let program = program.get()?;
    let built = program.executable()?;
    let names = &built.info.kernel_names;
    listing.create(names.len(), || {
        let kernels = names.iter().map(|name| Kernel::new(&program, name));
        Ok(kernels.collect::<Result<Vec<_>>>()?.into_iter().map(Object::publish).collect())
    })
}

pub(crate) fn duplicate(kernel: Handle<Kernel>) -> Result<Address> {
    let kernel = kernel.get()?;
    let arguments = kernel.arguments.lock().clone();
    Ok(Object::publish(Kernel {
        variants: kernel.variants.clone(),
        arguments: Mutex::new(arguments),
        program: kernel.program.clone(),
        _attached: kernel.program.attached.clone(),
    }))
}

pub(crate) fn info(kernel: Handle<Kernel>, name: u32) -> Result<Reply> {
    let kernel = kernel.get()?;
    let signature = kernel.signature();
    Ok(match name {
        CL_KERNEL_FUNCTION_NAME => signature.name.as_str().into(),
        CL_KERNEL_NUM_ARGS => (signature.params.len() as u32).into(),
        CL_KERNEL_REFERENCE_COUNT => kernel.count(),
        CL_KERNEL_CONTEXT => (&kernel.program.context).into(),
        CL_KERNEL_PROGRAM => (&kernel.program).into(),
        CL_KERNEL_ATTRIBUTES => signature.attributes.as_str().into(),
        _ => return Err(unknown_query(name)),
    })
}

pub(crate) fn parameter_info(kernel: Handle<Kernel>, index: u32, name: u32) -> Result<Reply> {
    let kernel = kernel.get()?;
    let param = kernel.signature().params.get(index as usize);
    let param =
        param.ok_or_else(|| error!(INVALID_ARG_INDEX, "the kernel has no argument {index}"))?;
    let param = param.as_ref().filter(|_| kernel.is_described()).ok_or_else(|| {
        error!(KERNEL_ARG_INFO_NOT_AVAILABLE, "the program does not describe its arguments")
            .with_cure(format!("build it from source with {}", Options::ARG_INFO))
    })?;
    Ok(match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => param.space.0.into(),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => param.access.0.into(),
        CL_KERNEL_ARG_TYPE_NAME => param.type_name.as_str().into(),
        CL_KERNEL_ARG_TYPE_QUALIFIER => param.qualifiers.bits().into(),
        CL_KERNEL_ARG_NAME => param.name.as_str().into(),
        _ => return Err(unknown_query(name)),
    })
}

pub(crate) fn group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
) -> Result<Reply> {
    let kernel = kernel.get()?;
    let device = match kernel.program.devices[..] {
        [only] if device.is_null() => only,
        _ => kernel.program.context.index(device)?,
    };
    let limits = kernel.on(device).and_then(|variant| *variant.info.limits.get(device)?);
    let limits =
        limits.ok_or_else(|| error!(INVALID_DEVICE, "the kernel was not built for the device"))?;
    Ok(match name {
        CL_KERNEL_WORK_GROUP_SIZE => limits.max_group_size.into(),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            Reply::list(limits.required_group_size.unwrap_or_default())
        }
        CL_KERNEL_LOCAL_MEM_SIZE => {
            let arguments = kernel.arguments.lock();
            let sizes = arguments.iter().flatten().map(Argument::local_bytes);
            sizes.fold(limits.local_bytes, u64::saturating_add).into()
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits.preferred_group_multiple.into(),
        CL_KERNEL_PRIVATE_MEM_SIZE => limits.private_bytes.into(),
        _ => return Err(unknown_query(name)),
    })
}
