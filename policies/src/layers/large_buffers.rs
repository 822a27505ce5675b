//! Lets Intel's GPUs have buffers past the size that their driver reports.

use std::sync::Arc;

use cladding_core::backend::{
    Backend, Build, Layer, MemoryFlags, MemoryId, NewMemory, ProgramId, Shape,
};
use cladding_core::info::DeviceInfo;
use cladding_core::{Place, Policy, Result};

use super::limits::amended;

/// `CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL`
const UNRESTRICTED_SIZE: MemoryFlags = MemoryFlags::from_bits_retain(1 << 23);

/// `intel-large-buffers`: a buffer may be as large as the device's memory.
///
/// That takes a flag on the buffer and an option on every program; with the flag alone, kernels
/// silently use wrong addresses. The option costs some speed.
pub fn intel_large_buffers() -> Policy {
    Policy::new("intel-large-buffers", |_| LargeBuffers).at(Place::Options).allowing_repeats()
}

struct LargeBuffers;

impl Layer for LargeBuffers {
    fn devices(&self, next: &dyn Backend) -> Result<Arc<[DeviceInfo]>> {
        amended(next, |device| {
            device.max_mem_alloc_bytes = device.max_mem_alloc_bytes.max(device.global_mem_bytes);
        })
    }

    fn create_memory(&self, next: &dyn Backend, mut new: NewMemory<'_>) -> Result<MemoryId> {
        if let Shape::Buffer { bytes } = new.info.shape
            && next.devices()?.iter().any(|device| bytes as u64 > device.max_mem_alloc_bytes)
        {
            new.info.flags |= UNRESTRICTED_SIZE;
        }
        next.create_memory(new)
    }

    fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
        if build.input.is_compiled() {
            build.options.push("-cl-intel-greater-than-4GB-buffer-required");
        }
        next.build(build)
    }
}
