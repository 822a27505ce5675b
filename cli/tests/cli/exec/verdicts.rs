//! The piglit tests that do not pass, or that raise a finding, each with the reason.

/// How a test ends.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Verdict<'a> {
    /// `pass`, `skip` or `fail` as piglit reports it, or `crash`.
    pub(super) result: &'a str,
    /// The kinds of finding, in alphabetical order.
    pub(super) findings: Vec<&'a str>,
}

/// The result, the findings, and the tests' names, in which one `*` stands for anything.
#[rustfmt::skip]
const EXCEPTIONS: &[(&str, &[&str], &[&str])] = &[
    ("fail", &[], &[
        // It makes a kernel from a binary that it has not built, though `clBuildProgram` "must be
        // called" for a program from `clCreateProgramWithBinary` too.
        "api-create-program-with-binary",
        // It asks a host queue for CL_QUEUE_SIZE, which is CL_INVALID_COMMAND_QUEUE by appendix H.
        "api-get-command-queue-info",
        // It takes any version but 1.2 for 1.1, and so rejects "OpenCL 3.0".
        "api-get-device-info",
        // It wants null for a null platform, but ocl-icd puts its default platform in that place.
        "api-get-extension-function-address-for-platform",
        // Its sub-buffer starts at byte 100. CL_DEVICE_MEM_BASE_ADDR_ALIGN is at least the 128
        // bytes of a `long16`, so that is CL_MISALIGNED_SUB_BUFFER_OFFSET.
        "custom-use-sub-buffer-in-kernel",
        // Debian's package lacks the header that it includes.
        "program/build/include-directories.cl",
    ]),
    ("skip", &[], &[
        // These are in the assembly language of AMD's processors.
        "program/execute/amdgcn-callee-saved-registers.cl",
        "program/execute/call-clobbers-amdgcn.cl",
        // These three want 2.0 in CL_DEVICE_OPENCL_C_VERSION. A 3.0 device may say so only if it
        // has every feature of that language, and the mock lacks pipes and device-side enqueue.
        "program/execute/*16-generic.cl",
        // To be skipped is its purpose.
        "program/execute/program-tester-check-local-size-test-should-skip.cl",
    ]),
    ("pass", &["permission"], &[
        // It increments a counter in a CL_MEM_WRITE_ONLY buffer, reading which is undefined.
        "program-bitcoin-phatk",
    ]),
    // An access outside its object is undefined in C99, and so in OpenCL C.
    ("pass", &["out-of-bounds"], &[
        // These launch more work-items than their buffers have elements.
        "program/execute/bswap.cl",
        "program/execute/clz-optimizations.cl",
        // It stores an `int2` in a buffer of one `int`.
        "program/execute/constant-load.cl",
        // It uses two `long`s of local memory, and the tester passes the size of one.
        "program/execute/builtin/atomic/atomic_int64_cmpxchg-local.cl",
        // It stores two digests of 20 bytes in a buffer of 32.
        "program/execute/pyrit-wpa-psk.cl",
        // For vectors of three, these 24 copy eight elements out of a buffer of seven.
        "vload/vload-*-local.cl",
        "vload/vload-*-private.cl",
        "vload/vload_half-float-local.cl",
        "vload/vload_half-float-private.cl",
    ]),
];

pub(super) fn patterns() -> impl Iterator<Item = &'static str> {
    EXCEPTIONS.iter().flat_map(|row| row.2).copied()
}

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    }
}

pub(super) fn of(name: &str) -> Verdict<'static> {
    let row = EXCEPTIONS.iter().find(|row| row.2.iter().any(|pattern| matches(pattern, name)));
    let (result, findings, _) = row.unwrap_or(&("pass", &[], &[]));
    Verdict { result, findings: findings.to_vec() }
}
