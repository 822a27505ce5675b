//! The built-in rules for correctness and for the choice of a device.

use std::num::NonZeroU32;

use cladding_core::backend::CommandKind::{Fill, Launch, Map, Read};
use cladding_core::backend::ImageKind;
use cladding_core::info::Version;

use super::Evidence::{Assumed, Reported, Seen, Specified};
use super::drivers::{
    adreno, adreno_up_to, amd, amd_since_app, apple, cpu, gpu, intel, mali, nvidia, oclgrind, pocl,
    pocl_remote, powervr, rusticl, valhall,
};
use super::{Match, Rule, Standing, Text};
use crate::layers::{self, Delay, Executor};

const COMPUTE_SCALA: &str = "ThoughtWorksInc/Compute.scala, `OpenCL.scala`";
const HASHCAT: &str = "hashcat/hashcat, `src/backend.c`";
const LITERT: &str = "google-ai-edge/LiteRT, `tflite/delegates/gpu/cl/inference_context.cc`";

pub(super) fn rules() -> Vec<Rule> {
    [general(), events(), threads(), submission(), memory(), limits(), builds(), choice()].concat()
}

fn general() -> Vec<Rule> {
    vec![
        Rule::new("unordered-queues", "commands that conflict race unless something orders them")
            .adds(layers::ordering())
            .evidence(Specified, "the execution model"),
        Rule::new("unflushed-work", "a callback or another queue waits for ever on unflushed work")
            .adds(layers::auto_flush())
            .evidence(Seen, "rusticl 22.3; the specification allows it"),
        Rule::new("unheard-notices", "what a driver reports outside any call is lost")
            .adds(layers::log_notices())
            .evidence(Specified, "`clCreateContext`"),
        Rule::new("silent-failure", "a future would hang if the driver dropped its callback")
            .adds(layers::complete_callbacks())
            .evidence(Assumed, "a precaution, since two drivers do"),
    ]
}

fn events() -> Vec<Rule> {
    vec![
        Rule::new("lost-callback", "the callbacks of an event that fails are never made")
            .on(pocl() | rusticl())
            .adds(layers::complete_callbacks_promptly())
            .evidence(Seen, "PoCL 3.1, rusticl 22.3; https://github.com/pocl/pocl/issues/1430"),
        Rule::new("late-callback", "a callback on an event that has ended is lost, or told of success")
            .on(pocl() | oclgrind() | (intel() & cpu()))
            .adds(layers::settle_callbacks())
            .evidence(Seen, "PoCL 3.1, Oclgrind 21.10, Intel CPU runtime 2026.2"),
        Rule::new("inline-callback", "an event that is released during its callback's registration is used after")
            .on(pocl() | (amd() & amd_since_app()))
            .adds(layers::settle_callbacks())
            .evidence(Reported, "https://github.com/ROCm/rocm-systems/pull/2066, https://github.com/pocl/pocl/pull/2215"),
        Rule::new("wait-after-failure", "a command behind an event that has failed already hangs")
            .on(pocl())
            .adds(layers::contain_failures())
            .evidence(Seen, "PoCL 3.1"),
        Rule::new("failed-event-freed", "the process crashes when commands fail with a user event")
            .on(pocl())
            .adds(layers::contain_failures())
            .evidence(Seen, "PoCL 3.1"),
        Rule::new("failure-shown-as-complete", "a command that failed with a user event has the status of a complete one")
            .on(intel() & cpu())
            .adds(layers::confirm_status())
            .evidence(Seen, "Intel CPU runtime 2026.2"),
        Rule::new("lingering-failure", "for some 50 µs after a command has failed with a user event, new ones on its queue fail too")
            .on(nvidia())
            .adds(layers::outwait_failures())
            .evidence(Seen, "NVIDIA 580"),
        Rule::new("callback-told-of-success", "the callback of an event that fails is told of success")
            .on(nvidia())
            .adds(layers::recheck_callbacks())
            .evidence(Seen, "NVIDIA 580"),
        Rule::new("callback-reentry", "a call from inside a callback crashes or deadlocks")
            .on(amd() | intel())
            .adds(layers::move_callbacks(Executor::Shared))
            .evidence(Reported, COMPUTE_SCALA),
        Rule::new("locked-callback-event", "a callback that asks about its own event deadlocks")
            .on(rusticl() | pocl())
            .adds(layers::move_callbacks(Executor::Shared))
            .evidence(Seen, "rusticl 22.3; PoCL 3.1 holds the event's lock too, in `lib/CL/pocl_util.c`"),
        Rule::new("early-event-release", "releasing the event of a read soon after the read crashes")
            .on(amd())
            .except(amd_since_app())
            .adds(layers::delay_release(Delay::default()))
            .evidence(Assumed, COMPUTE_SCALA),
    ]
}

fn threads() -> Vec<Rule> {
    vec![
        Rule::new("create-kernel-race", "creating kernels on several threads is unsafe")
            .on(intel())
            .adds(layers::lock_kernel_creation())
            .evidence(Reported, COMPUTE_SCALA),
        Rule::new("build-race", "the compiler crashes when several threads build")
            .on(intel())
            .adds(layers::lock_builds())
            .evidence(Reported, "https://github.com/intel/opencl-clang/pull/449"),
        // Its reporter later traced the crash to launches, but the lock costs nothing.
        Rule::new("create-queue-race", "creating queues on several threads crashes")
            .on(amd())
            .adds(layers::lock_queue_creation())
            .evidence(Assumed, "https://github.com/ooples/AiDotNet.Tensors/pull/418"),
    ]
}

fn submission() -> Vec<Rule> {
    const MACH_TICKS: NonZeroU32 = NonZeroU32::new(3).unwrap();
    vec![
        Rule::new("blocking-flush", "a flush hangs while a command waits for an unset user event")
            .on(oclgrind())
            .adds(layers::defer_flush())
            .evidence(Seen, "Oclgrind 21.10"),
        Rule::new("concurrent-kernels", "a kernel does nothing while another thread runs one")
            .on(oclgrind())
            .adds(layers::lock_running())
            .evidence(Seen, "Oclgrind 21.10"),
        Rule::new("early-finish", "a finish does not wait for commands that were flushed before")
            .on(rusticl())
            .adds(layers::wait_by_event())
            .evidence(Seen, "rusticl 22.3"),
        Rule::new("mali-long-batch", "more than 24 unflushed launches run slower")
            .on(mali())
            .adds(layers::flush_every(24, Launch))
            .evidence(Reported, LITERT),
        Rule::new("mobile-long-batch", "more than 16 unflushed launches run slower")
            .on(powervr() | adreno_up_to(630))
            .adds(layers::flush_every(16, Launch))
            .evidence(Reported, LITERT),
        Rule::new("mali-launch-backlog", "the driver's memory grows while the host runs ahead")
            .on(mali())
            .except(valhall())
            .adds(layers::throttle_launches(256))
            .evidence(Reported, LITERT),
        Rule::new(
            "amd-unflushed-read",
            "a non-blocking read that stays unflushed stalls the device",
        )
        .on(amd() & gpu())
        .adds(layers::flush_every(1, Read))
        .evidence(Reported, "https://github.com/openmm/openmm/pull/3973"),
        Rule::new("apple-profile-ticks", "profiling times are about 42 times too short")
            .on(apple() & Text::Device.starts_with("Apple M"))
            .adds(layers::scale_profiles(125, MACH_TICKS))
            .evidence(Reported, "https://github.com/openmm/openmm/issues/2489"),
    ]
}

fn memory() -> Vec<Rule> {
    let over_4_gib =
        Match::when("it has over 4 GiB of memory", |device| device.global_mem_bytes > 4 << 30);
    vec![
        Rule::new("nvidia-large-fill", "a fill of 2 GiB or more hangs, or breaks a later call")
            .on(nvidia())
            .adds(layers::split_fills(1 << 30))
            .evidence(Reported, "inducer/pyopencl, `pyopencl/array.py`"),
        Rule::new("remote-host-pitch", "rectangular and image transfers ignore the pitch of host memory")
            .on(pocl_remote())
            .adds(layers::pack_rows())
            .evidence(Seen, "PoCL-Remote 6.0"),
        Rule::new("remote-sub-buffers", "a kernel that is given a sub-buffer works on the start of its parent")
            .on(pocl_remote())
            .adds(layers::refuse_sub_buffers())
            .evidence(Seen, "PoCL-Remote 6.0"),
        Rule::new("remote-images", "image arrays and mapped images hold wrong pixels")
            .amends(pocl_remote(), |these| layers::amend_devices("hide-images", these, |it| it.image_support = false))
            .evidence(Seen, "PoCL-Remote 6.0"),
        Rule::new("remote-initial-contents", "a buffer loses its initial contents if its first command fails")
            .on(pocl_remote())
            .adds(layers::upload_early())
            .evidence(Seen, "PoCL-Remote 6.0"),
        Rule::new("sub-buffer-copy", "copying a sub-buffer's rectangle, or between a sub-buffer and an image, crashes or takes other bytes")
            .on(pocl() | rusticl())
            .adds(layers::copy_via_parent())
            .evidence(Seen, "PoCL 3.1, rusticl 22.3"),
        Rule::new("overlapping-sub-buffers", "sub-buffers that overlap each other lose data, and crash once one is released")
            .on(nvidia())
            .adds(layers::refuse_overlaps())
            .evidence(Seen, "NVIDIA 580"),
        Rule::new("buffer-image-fill", "filling a 1D buffer image crashes")
            .on(pocl() & Text::DriverVersion.starts_with("3."))
            .adds(layers::refuse_images(|command, kind, _| {
                (command == Fill && kind == ImageKind::IMAGE1D_BUFFER).then_some("fill its buffer")
            }))
            .evidence(Seen, "PoCL 3.1"),
        Rule::new("1d-image-offset", "offsets in 1D buffer images and mapped 1D arrays are wrong")
            .on(rusticl() & Text::DriverVersion.starts_with("22."))
            .adds(layers::refuse_images(|command, kind, origin| match kind {
                ImageKind::IMAGE1D_BUFFER if origin[0] > 0 => Some("use its buffer"),
                ImageKind::IMAGE1D_ARRAY if command == Map => Some("read or write it"),
                _ => None,
            }))
            .evidence(Seen, "rusticl 22.3"),
        Rule::new("apple-eventless-fill", "later commands do not wait for a fill that has no event")
            .on(apple())
            .adds(layers::fill_events())
            .evidence(Reported, "gromacs/gromacs, `src/gromacs/gpu_utils/devicebuffer_ocl.h`"),
        Rule::new("apple-static-write", "a write from static memory is refused")
            .on(apple() & gpu())
            .adds(layers::heap_writes())
            .evidence(Reported, "https://github.com/hashcat/hashcat/pull/2935"),
        Rule::new("intel-over-4gib", "buffers past 4 GiB need both a flag and a build option")
            .on(intel() & gpu() & over_4_gib)
            .adds(layers::intel_large_buffers())
            .evidence(Reported, "ProjectPhysX/OpenCL-Wrapper, `src/opencl.hpp`"),
        Rule::new("late-allocation", "a buffer that does not fit is created, and fails at its first use")
            .on(nvidia())
            .adds(layers::allocate_early(64 << 20))
            .evidence(Reported, "inducer/pyopencl, `src/wrap_mempool.cpp`; the specification allows it"),
        Rule::new("fatal-migration", "a migration crashes behind a user event, or if it takes a buffer with sub-buffers to the host")
            .on(nvidia())
            .adds(layers::skip_migrations())
            .evidence(Seen, "NVIDIA 580"),
        Rule::new("passing-out-of-memory", "memory runs out although pending commands are about to free some")
            .on(adreno())
            .adds(layers::retry_when_full(2))
            .evidence(Reported, "ggml-org/ggml, `src/ggml-opencl/ggml-opencl.cpp`"),
    ]
}

fn limits() -> Vec<Rule> {
    let radeon = gpu() & Text::DeviceVendor.starts_with("AMD");
    vec![
        Rule::new("apple-2gib-buffer", "a buffer of 2 GiB or more aborts the process")
            .on(apple())
            .adds(layers::limit_allocations(Match::always(), 0x7FFF_FFFF))
            .evidence(Reported, HASHCAT),
        Rule::new(
            "apple-cpu-groups",
            "kernels with local memory refuse groups of more than one work-item",
        )
        .amends(apple() & cpu(), |these| layers::limit_work_groups(these, 1))
        .evidence(Reported, "boostorg/compute, `test/quirks.hpp`"),
        Rule::new(
            "apple-radeon-local",
            "a kernel that takes more than 32 KiB of local memory fails",
        )
        .amends(apple() & radeon, |these| layers::limit_local_memory(these, 32 << 10))
        .evidence(Reported, HASHCAT),
    ]
}

fn builds() -> Vec<Rule> {
    vec![
        Rule::new(
            "parameterless-kernel",
            "with argument info, a kernel that has no parameters fails to assemble",
        )
        .on(nvidia())
        .adds(layers::spare_arg_info())
        .evidence(Seen, "NVIDIA 580"),
        Rule::new(
            "remote-linked-binary",
            "loading the binary of an object or a linked program crashes the server or the client",
        )
        .on(pocl_remote())
        .adds(layers::refuse_linked_binaries())
        .evidence(Seen, "PoCL-Remote 6.0"),
        Rule::new("amd-rejects-w", "the standard option `-w` is refused")
            .on(Match::extension("cl_amd_compile_options") | (amd() & !amd_since_app()))
            .adds(layers::drop_option("-w"))
            .evidence(Reported, COMPUTE_SCALA),
        Rule::new("apple-quoted-include", "an include path in quotes is refused")
            .on(apple())
            .adds(layers::unquote_includes())
            .evidence(Reported, "gromacs/gromacs, `src/gromacs/gpu_utils/ocl_compiler.cpp`"),
        Rule::new("pocl-quoted-include", "no header is found in a folder whose name has a space")
            .on(pocl())
            .adds(layers::alias_includes())
            .evidence(Seen, "PoCL 3.1"),
    ]
}

fn choice() -> Vec<Rule> {
    let old_pocl = pocl() & Text::DriverVersion.version_below(Version::new(1, 5));
    vec![
        Rule::new("layered-driver", "the hardware's own driver, where there is one, does more")
            .on(rusticl() | Text::Platform.starts_with("clvk") | (pocl() & gpu()))
            .ranks(Standing::Layered)
            .evidence(Assumed, "a matter of judgement"),
        Rule::new("simulated-device", "the device is simulated, although it claims to be hardware")
            .on(oclgrind() | Text::Platform.contains("FPGA Emulation"))
            .ranks(Standing::Last)
            .evidence(Seen, "Oclgrind 21.10"),
        Rule::new("unreliable-driver", "kernels crash or give wrong results")
            .on(Text::Platform.starts_with("Clover")
                | Text::DeviceVersion.contains("beignet")
                | old_pocl)
            .ranks(Standing::Last)
            .evidence(Reported, HASHCAT),
        Rule::new("second-listing", "it lists GPUs again, over Direct3D")
            .on(Text::Platform.starts_with("OpenCLOn12"))
            .ranks(Standing::Last)
            .evidence(Assumed, "a matter of judgement"),
    ]
}
