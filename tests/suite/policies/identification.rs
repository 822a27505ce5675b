//! The strings of real drivers, and the layers that each must get.

use cladding::Rules;
use cladding::info::{DeviceInfo, DeviceType};
use libtest_mimic::Trial;

/// What every device gets.
pub(super) const GENERAL: &str = "auto-flush ordering log-notices complete-callbacks";

const GPU: DeviceType = DeviceType::GPU;
const CPU: DeviceType = DeviceType::CPU;
const AMD: &str = "AMD Accelerated Parallel Processing";
const AMD_INC: &str = "Advanced Micro Devices, Inc.";
const ADRENO: &str =
    "OpenCL 2.0 QUALCOMM build: commit #191610ae03 changeid #Ic907de5ed0 Date: 09/17/20 Thu";
const MALI: &str = "OpenCL 2.1 v1.g6p0-01eac0.efb75e2978d783a80fe78be1bfb0efc1";
const CLOVER: &str = "OpenCL 1.1 Mesa 21.0.0-devel (git-f9ceab7 2020-12-20 groovy-oibaf-ppa)";
const INTEL_MAC: &str = "OpenCL 1.2 (Jun  8 2020 17:36:15)";

/// A name, a type, the GiB of memory, and then the platform's name and version, and the device's
/// name, vendor, version and driver version; last the layers besides the general ones.
type Row = (&'static str, DeviceType, u64, [&'static str; 6], &'static str);

#[rustfmt::skip]
const ROWS: [Row; 19] = [
    ("nvidia", GPU, 4,
     ["NVIDIA CUDA", "OpenCL 3.0 CUDA 12.0.89", "NVIDIA GeForce GTX 1650", "NVIDIA Corporation", "OpenCL 3.0 CUDA", "525.60.11"],
     "skip-migrations refuse-overlaps recheck-callbacks spare-arg-info split-fills allocate-early buffer-pool program-cache bounce-reads preload-compiler take-turns doze outwait-failures"),
    ("amd-app-gpu", GPU, 8,
     [AMD, "OpenCL 2.0 AMD-APP (2261.3)", "Tonga", AMD_INC, "OpenCL 1.2 AMD-APP (2261.3)", "2261.3"],
     "move-callbacks delay-release lock-queue-creation flush-reads drop-option"),
    ("amd-app-cpu", CPU, 24,
     [AMD, "OpenCL 2.0 AMD-APP (2261.3)", "Intel(R) Xeon(R) CPU E5-2682 v4 @ 2.50GHz", "GenuineIntel", "OpenCL 1.2 AMD-APP (2261.3)", "2261.3 (sse2,avx)"],
     "move-callbacks delay-release lock-queue-creation drop-option"),
    ("amd-rocm", GPU, 7,
     [AMD, "OpenCL 2.1 AMD-APP (2982.0)", "gfx902+xnack", AMD_INC, "OpenCL 2.0 ", "2982.0 (HSA1.1,LC)"],
     "move-callbacks settle-callbacks lock-queue-creation flush-reads"),
    ("intel-neo", GPU, 12,
     ["Intel(R) OpenCL Graphics", "", "Intel(R) Iris(R) Xe Graphics", "Intel(R) Corporation", "OpenCL 3.0 NEO ", "23.43.027642"],
     "move-callbacks lock-kernel-creation lock-builds intel-large-buffers"),
    ("intel-cpu", CPU, 16,
     ["Intel(R) OpenCL", "OpenCL 1.2 LINUX", "Intel(R) Core(TM) i7-4800MQ CPU @ 2.70GHz", "Intel(R) Corporation", "OpenCL 1.2 (Build 25)", "1.2.0.25"],
     "move-callbacks lock-kernel-creation lock-builds confirm-status settle-callbacks staged-transfers buffer-pool program-cache"),
    ("apple-m1", GPU, 10,
     ["Apple", "OpenCL 1.2 (Dec 21 2020 17:26:51)", "Apple M1", "Apple", "OpenCL 1.2 ", "1.2 1.0"],
     "fill-events heap-writes limit-allocations unquote-includes scale-profiles"),
    ("apple-m4", GPU, 16,
     ["Apple", "OpenCL 1.2 (Dec 13 2024 23:09:21)", "Apple M4 Pro", "Apple", "OpenCL 1.2 ", "1.2 1.0"],
     "fill-events heap-writes limit-allocations unquote-includes scale-profiles"),
    ("mac-cpu", CPU, 16,
     ["Apple", INTEL_MAC, "Intel(R) Core(TM) i7-8750H CPU @ 2.20GHz", "Intel", "OpenCL 1.2", "1.1"],
     "fill-events limit-allocations unquote-includes limit-work-groups"),
    ("mac-intel-gpu", GPU, 1,
     ["Apple", INTEL_MAC, "Intel(R) UHD Graphics 630", "Intel Inc.", "OpenCL 1.2", "1.2(Jul  6 2020 11:56:19)"],
     "fill-events heap-writes limit-allocations unquote-includes"),
    ("mac-radeon", GPU, 4,
     ["Apple", INTEL_MAC, "AMD Radeon Pro 560X Compute Engine", "AMD", "OpenCL 1.2", "1.2 (Aug  7 2020 15:44:49)"],
     "fill-events heap-writes limit-allocations unquote-includes limit-local-memory"),
    ("mali", GPU, 8,
     ["ARM Platform", MALI, "Mali-LODX r0p0", "ARM", MALI, "2.1"],
     "flush-launches throttle-launches"),
    ("adreno", GPU, 4,
     ["QUALCOMM Snapdragon(TM)", ADRENO, "QUALCOMM Adreno(TM)", "QUALCOMM", "OpenCL 2.0 Adreno(TM) 650", ADRENO],
     "retry-when-full"),
    ("powervr", GPU, 1,
     ["PowerVR Rogue", "OpenCL 1.2 ", "PowerVR Rogue G6230", "Imagination Technologies", "OpenCL 1.2 ", "1.5@3830101"],
     "flush-launches"),
    ("clover", GPU, 1,
     ["Clover", CLOVER, "AMD JUNIPER (DRM 2.50.0 / 5.8.0-33-generic, LLVM 11.0.0)", "AMD", CLOVER, "21.0.0-devel"],
     ""),
    ("rusticl", GPU, 12,
     ["rusticl", "OpenCL 3.0 ", "AMD Radeon RX 6700 XT (navi22, LLVM 15.0.7, DRM 3.54, 6.5.0-1-rt-amd64)", "AMD", "OpenCL 3.0 ", "23.1.7-1"],
     "wait-by-event copy-via-parent move-callbacks"),
    ("clvk", GPU, 8,
     ["clvk", "OpenCL 3.0 clvk", "Intel(R) HD Graphics 4600 (HSW GT2)", "Intel Corporation", "OpenCL 3.0 CLVK on Vulkan v1.2.289 driver 100671495", "3.0 CLVK on Vulkan v1.2.289 driver 100671495"],
     ""),
    ("opencl-on-12", GPU, 4,
     ["OpenCLOn12", "OpenCL 3.0 D3D12 Implementation", "NVIDIA GeForce GTX 1650", "Microsoft", "OpenCL 3.0 D3D12 Implementation", "1.1.0"],
     ""),
    ("pocl", CPU, 8,
     ["Portable Computing Language", "OpenCL 2.0 pocl 1.8  Linux, None+Asserts, RELOC, LLVM 11.1.0, SLEEF, POCL_DEBUG", "pthread-cortex-a55", "ARM", "OpenCL 1.2 pocl HSTR: pthread-aarch64-unknown-linux-gnu-GENERIC", "1.8"],
     "settle-callbacks contain-failures move-callbacks copy-via-parent alias-includes staged-transfers buffer-pool program-cache twin-kernels"),
];

pub(super) fn trials() -> Vec<Trial> {
    let trial = |&(name, .., expected): &Row| {
        Trial::test(
            format!("policies::identification::{name}_gets_exactly_its_layers"),
            move || {
                let stack = Rules::builtin().stack([&device(name)]);
                let mut chosen: Vec<_> =
                    stack.policies().iter().map(|policy| policy.name()).collect();
                let mut expected: Vec<_> =
                    GENERAL.split(' ').chain(expected.split_whitespace()).collect();
                chosen.sort_unstable();
                expected.sort_unstable();
                assert_eq!(chosen, expected);
                Ok(())
            },
        )
    };
    ROWS.iter().map(trial).collect()
}

/// A device with a row's strings.
pub(super) fn device(name: &str) -> DeviceInfo {
    disguise(DeviceInfo::default(), name)
}

/// Gives a device a row's strings, type and memory.
pub(super) fn disguise(mut device: DeviceInfo, name: &str) -> DeviceInfo {
    let &(_, kind, gib, texts, _) = ROWS.iter().find(|row| row.0 == name).expect("a row's name");
    (device.kind, device.global_mem_bytes) = (kind, gib << 30);
    (device.available, device.compiler_available) = (true, true);
    rename(&mut device, texts.map(String::from));
    device
}

pub(super) fn rename(device: &mut DeviceInfo, texts: [String; 6]) {
    [
        device.platform.name,
        device.platform.version,
        device.name,
        device.vendor,
        device.version,
        device.driver_version,
    ] = texts;
}
