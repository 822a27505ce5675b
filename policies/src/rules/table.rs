//! The built-in rules.

use super::Evidence::{Reported, Specified};
use super::drivers::{amd, gpu, intel, pocl, rusticl};
use super::{Rule, Standing, Text};
use crate::layers;

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule::new(
            "unheard-notices",
            "what a driver reports outside any call is lost",
        )
        .adds(layers::log_notices())
        .evidence(Specified, "`clCreateContext`"),
        Rule::new(
            "create-kernel-race",
            "creating kernels on several threads is unsafe",
        )
        .on(intel())
        .adds(layers::lock_kernel_creation())
        .evidence(Reported, "Compute.scala"),
        Rule::new(
            "intel-concurrent-build",
            "the compiler crashes when several threads build",
        )
        .on(intel())
        .adds(layers::lock_builds())
        .evidence(Reported, "intel/opencl-clang"),
        Rule::new(
            "amd-create-queue-race",
            "creating queues on several threads crashes",
        )
        .on(amd())
        .adds(layers::lock_queue_creation())
        .evidence(Reported, "AiDotNet.Tensors"),
        Rule::new(
            "layered-driver",
            "it reaches the hardware through another interface",
        )
        .on(rusticl() | Text::Platform.starts_with("clvk") | (pocl() & gpu()))
        .ranks(Standing::Layered),
        Rule::new(
            "last-resort-driver",
            "it is incomplete, or simulates its device",
        )
        .on(Text::Platform.starts_with("Clover")
            | Text::Platform.starts_with("OpenCLOn12")
            | Text::Platform.starts_with("Oclgrind")
            | Text::Platform.contains("FPGA Emulation")
            | Text::DeviceVersion.contains("beignet"))
        .ranks(Standing::Last),
    ]
}
