//! Kernels: their signatures, and launches that set only the arguments that changed.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cladding_core::backend::{
    AddressSpace, Area, Arg, ImageAccess, KernelInfo, KernelLimits, Launch, MemoryId, NdRange,
    Param, Qualifiers, SamplerId,
};
use cladding_core::{Code, Error, Result, ensure, error};
use opencl3::kernel::{
    CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_NAME,
    CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ATTRIBUTES,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_FUNCTION_NAME, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_NUM_ARGS, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_KERNEL_PRIVATE_MEM_SIZE,
    CL_KERNEL_WORK_GROUP_SIZE,
};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::call::{Answer, V1_2, c_string, call, query};
use crate::context::Context;
use crate::device::Device;
use crate::handle::{ClKernel, Owned, own};
use crate::memory::Memory;
use crate::prepared::Held;
use crate::program::Program;
use crate::queue::{Slot, enqueue};

pub(crate) struct Kernel {
    pub(crate) handle: Owned<ClKernel>,
    pub(crate) info: Arc<KernelInfo>,
    /// Whether other code has the handle, and so may set arguments unseen.
    pub(crate) is_shared: AtomicBool,
    /// What the driver has for each parameter. The lock is held from the first argument to the enqueue.
    bound: Mutex<Vec<Bound>>,
}

/// An argument that has been set. Objects go by their ids, which unlike addresses are never reused.
#[derive(Clone)]
enum Bound {
    Unknown,
    Bytes(SmallVec<[u8; 16]>),
    Memory(MemoryId),
    Null,
    Local(usize),
    Sampler(SamplerId),
}

impl Bound {
    #[inline]
    fn is(&self, arg: Arg<'_>) -> bool {
        match (self, arg) {
            (Self::Bytes(old), Arg::Bytes(new)) => **old == *new,
            (Self::Memory(old), Arg::Memory(new)) => *old == new,
            (Self::Null, Arg::Null) => true,
            (Self::Local(old), Arg::Local(new)) => *old == new,
            (Self::Sampler(old), Arg::Sampler(new)) => *old == new,
            _ => false,
        }
    }

    #[inline]
    fn set(&mut self, arg: Arg<'_>) {
        match (self, arg) {
            (Self::Bytes(old), Arg::Bytes(new)) if old.len() == new.len() => {
                old.copy_from_slice(new)
            }
            (this, Arg::Bytes(new)) => *this = Self::Bytes(SmallVec::from_slice(new)),
            (this, Arg::Memory(id)) => *this = Self::Memory(id),
            (this, Arg::Null) => *this = Self::Null,
            (this, Arg::Local(bytes)) => *this = Self::Local(bytes),
            (this, Arg::Sampler(id)) => *this = Self::Sampler(id),
        }
    }
}

impl Kernel {
    pub(crate) fn new(context: &Context, program: &Program, name: &str) -> Result<Self> {
        program.check_has_kernel(name)?;
        let name = c_string(name, "the name", Code::INVALID_KERNEL_NAME)?;
        // SAFETY: the program is live, and the name is a C string.
        let handle = unsafe { own!(clCreateKernel(program.handle.raw(), name.as_ptr())) }?;
        Self::describe(context, handle, &program.info.devices)
    }

    /// Reads the facts of a kernel that was built for these devices.
    pub(crate) fn describe(
        context: &Context,
        handle: Owned<ClKernel>,
        devices: &[usize],
    ) -> Result<Self> {
        let has_signature = context.version >= V1_2;
        let count: u32 = handle.query(CL_KERNEL_NUM_ARGS)?.one()?;
        let attributes = has_signature.then(|| handle.query(CL_KERNEL_ATTRIBUTES).ok());
        let limits = context.devices.iter().enumerate().map(|(index, device)| {
            devices.contains(&index).then(|| limits(&handle, device)).transpose()
        });
        let info = KernelInfo {
            name: handle.query(CL_KERNEL_FUNCTION_NAME)?.text(),
            attributes: attributes.flatten().map(Answer::text).unwrap_or_default(),
            params: (0..count)
                .map(|index| has_signature.then(|| param(&handle, index)).flatten())
                .collect(),
            limits: limits.collect::<Result<_>>()?,
        };
        let bound = Mutex::new(vec![Bound::Unknown; info.params.len()]);
        Ok(Self { handle, info: Arc::new(info), is_shared: false.into(), bound })
    }

    /// Sets the arguments and enqueues. `held` has an entry for each argument.
    #[inline]
    pub(crate) fn launch(
        &self,
        slot: &mut Slot<'_>,
        launch: Launch<'_>,
        held: &[Held],
    ) -> Result<()> {
        let (range, args, expected) = (launch.range(), launch.args(), self.info.params.len());
        // An argument left over from an earlier launch may be a buffer that is gone.
        ensure!(
            args.len() == expected,
            INVALID_KERNEL_ARGS,
            "the kernel takes {expected} arguments, not {}",
            args.len()
        );
        check_range(range)?;
        let mut bound = self.bound.lock();
        let is_shared = self.is_shared.load(Ordering::Relaxed);
        for (index, ((&arg, object), bound)) in args.iter().zip(held).zip(&mut *bound).enumerate() {
            if let Held::Memory(_, memory) = object
                && memory.storage.is_mapped()
            {
                self.check_unmapped(index, memory)?;
            }
            if is_shared || !bound.is(arg) {
                if let Err(error) = self.set(index, arg, object) {
                    *bound = Bound::Unknown;
                    return Err(self.blame(index, &error));
                }
                bound.set(arg);
            }
        }
        if range.is_empty() {
            return slot.nothing();
        }
        let or_null = |sizes: Option<&[usize]>| sizes.map_or(ptr::null(), <[usize]>::as_ptr);
        let (offset, global, local) =
            (or_null(range.global_offset()), range.global_size(), or_null(range.local_size()));
        // SAFETY: the kernel and its arguments are live, the three arrays are equally long, and
        // whoever made the `Launch` vouches for what the kernel does.
        unsafe {
            enqueue!(slot, call clEnqueueNDRangeKernel(self.handle.raw(), global.len() as u32, offset, global.as_ptr(), local))
        }
    }

    /// The caller holds the lock on `bound`.
    #[inline]
    fn set(&self, index: usize, arg: Arg<'_>, object: &Held) -> Result<()> {
        let handle = match object {
            Held::Memory(_, memory) => memory.handle.raw(),
            Held::Sampler(_, sampler) => sampler.raw(),
            Held::Nothing => ptr::null_mut(),
        };
        let (bytes, value): (_, *const c_void) = match arg {
            Arg::Bytes([]) | Arg::Local(0) => {
                return Err(error!(INVALID_ARG_SIZE, "it has no bytes"));
            }
            Arg::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Arg::Local(bytes) => (bytes, ptr::null()),
            Arg::Memory(_) | Arg::Null | Arg::Sampler(_) => {
                (size_of_val(&handle), (&raw const handle).cast())
            }
        };
        // SAFETY: no other thread sets this kernel's arguments, `value` is null or has that many
        // bytes, and whoever made the `Launch` vouches that it suits the parameter.
        unsafe { call!(clSetKernelArg(self.handle.raw(), index as u32, bytes, value)) }
    }

    #[cold]
    fn check_unmapped(&self, index: usize, memory: &Memory) -> Result<()> {
        // A kernel from a binary may have no signature here, although the program cache above knows
        // that the parameter is `const`. Whoever made the launch vouches for it.
        let writes = self.info.params[index].as_ref().is_some_and(Param::writes)
            && memory.info.flags.kernel_writes();
        let access = memory.access(Area::whole(&memory.info), writes);
        access.map(drop).map_err(|error| self.blame(index, &error))
    }

    #[cold]
    fn blame(&self, index: usize, error: &Error) -> Error {
        Error::new(error.code(), format!("{}: {}", self.info.describe(index), error.cause()))
    }
}

/// The driver reads one number per dimension from each array, and divides by the local size.
#[inline]
fn check_range(range: &NdRange) -> Result<()> {
    let global = range.global_size();
    if let Some(local) = range.local_size() {
        ensure!(
            local.len() == global.len() && !local.contains(&0),
            INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not suit the global size {global:?}"
        );
    }
    if let Some(offset) = range.global_offset() {
        ensure!(
            offset.len() == global.len(),
            INVALID_GLOBAL_OFFSET,
            "the offset {offset:?} does not suit the global size {global:?}"
        );
    }
    Ok(())
}

/// A parameter, unless the driver withholds any part of its description.
fn param(kernel: &Owned<ClKernel>, index: u32) -> Option<Param> {
    // SAFETY: the kernel is live, and of OpenCL 1.2 or later.
    let ask = |name| unsafe { query!(clGetKernelArgInfo(kernel.raw(), index, name)) }.ok();
    Some(Param {
        type_name: ask(CL_KERNEL_ARG_TYPE_NAME)
            .map(Answer::text)
            .filter(|name| !name.is_empty())?,
        name: ask(CL_KERNEL_ARG_NAME)?.text(),
        space: AddressSpace(ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.one().ok()?),
        access: ImageAccess(ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.one().ok()?),
        qualifiers: Qualifiers::from_bits_retain(ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.one().ok()?),
        value_bytes: None,
    })
}

fn limits(kernel: &Owned<ClKernel>, device: &Device) -> Result<KernelLimits> {
    // SAFETY: the kernel and the device are live.
    let ask = |name| unsafe { query!(clGetKernelWorkGroupInfo(kernel.raw(), device.raw(), name)) };
    let required = ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).and_then(Answer::one::<[usize; 3]>);
    Ok(KernelLimits {
        max_group_size: ask(CL_KERNEL_WORK_GROUP_SIZE)?.one()?,
        required_group_size: required.ok().filter(|size| !size.contains(&0)),
        preferred_group_multiple: ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
            .and_then(Answer::one)
            .unwrap_or(1),
        local_bytes: ask(CL_KERNEL_LOCAL_MEM_SIZE).and_then(Answer::one).unwrap_or(0),
        private_bytes: ask(CL_KERNEL_PRIVATE_MEM_SIZE).and_then(Answer::one).unwrap_or(0),
    })
}
