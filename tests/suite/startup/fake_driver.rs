//! A driver that the tests compile. It has one device, and knows next to nothing about it. A thread
//! that arrives while it starts sees no platform.
//!
//! It refuses a context with a status of its own, unless it is built with `--cfg=opens`. Then it is
//! an OpenCL 1.2 driver that makes queues, and gives a notice of each.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{ptr, thread};

type Handle = *const c_void;
type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, usize);

const ITS_OWN_STATUS: i32 = -9999;

/// The loader's dispatch table.
struct Dispatch([*const (); 150]);

// SAFETY: the entries are addresses of functions.
unsafe impl Sync for Dispatch {}

static DISPATCH: Dispatch = {
    let mut table = [refuse as *const (); 150];
    table[1] = info as _; // clGetPlatformInfo
    table[2] = devices as _; // clGetDeviceIDs
    table[3] = info as _; // clGetDeviceInfo
    table[4] = create_context as _; // clCreateContext
    table[7] = succeed as _; // clReleaseContext
    table[9] = create_queue as _; // clCreateCommandQueue
    table[11] = succeed as _; // clReleaseCommandQueue
    table[46] = succeed as _; // clFlush
    table[47] = succeed as _; // clFinish
    Dispatch(table)
};

/// The platform, the device, the context and every queue.
static OBJECT: &Dispatch = &DISPATCH;

/// The context's callback, with its `user_data`.
static LISTENER: OnceLock<(Notify, usize)> = OnceLock::new();

#[cfg(not(closed))]
#[unsafe(no_mangle)]
unsafe extern "system" fn clIcdGetPlatformIDsKHR(
    capacity: u32,
    list: *mut Handle,
    count: *mut u32,
) -> i32 {
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    if IS_BUSY.swap(true, Ordering::SeqCst) {
        return -1001;
    }
    thread::sleep(Duration::from_millis(20));
    IS_BUSY.store(false, Ordering::SeqCst);
    // SAFETY: the arguments are the caller's.
    unsafe { devices(ptr::null(), 0, capacity, list, count) }
}

unsafe extern "system" fn devices(
    _: Handle,
    _: u64,
    _: u32,
    list: *mut Handle,
    count: *mut u32,
) -> i32 {
    // SAFETY: each pointer is null or has room for one value.
    unsafe {
        list.as_mut().map(|first| *first = (&raw const OBJECT).cast());
        count.as_mut().map(|count| *count = 1);
    }
    0
}

unsafe extern "system" fn info(
    _: Handle,
    name: u32,
    room: usize,
    to: *mut u8,
    bytes: *mut usize,
) -> i32 {
    let platform = (&raw const OBJECT).expose_provenance().to_ne_bytes();
    let answer: &[u8] = match name {
        // CL_DEVICE_PLATFORM
        0x1031 => &platform,
        // CL_PLATFORM_NAME, CL_DEVICE_NAME
        0x0902 | 0x102B => b"Fake\0",
        // CL_DEVICE_MAX_COMPUTE_UNITS, in too few bytes
        0x1002 => &[1],
        // CL_PLATFORM_VERSION, CL_DEVICE_VERSION
        0x0901 if cfg!(old) => b"OpenCL 1.0 Fake\0",
        0x0901 | 0x102F if cfg!(opens) => b"OpenCL 1.2 Fake\0",
        // CL_DEVICE_QUEUE_PROPERTIES: profiling
        0x102A => &2_u64.to_ne_bytes(),
        _ => return ITS_OWN_STATUS,
    };
    // SAFETY: `bytes` is null or valid, and `to` has `room` bytes.
    unsafe {
        bytes.as_mut().map(|bytes| *bytes = answer.len());
        to.copy_from(answer.as_ptr(), answer.len().min(room));
    }
    0
}

unsafe extern "system" fn create_context(
    _: Handle,
    _: u32,
    _: Handle,
    notify: Notify,
    user_data: usize,
    status: &mut i32,
) -> Handle {
    if cfg!(not(opens)) {
        *status = ITS_OWN_STATUS;
        return ptr::null();
    }
    LISTENER.get_or_init(|| (notify, user_data));
    *status = 0;
    (&raw const OBJECT).cast()
}

/// The notice's private data are the queue's properties.
unsafe extern "system" fn create_queue(
    context: Handle,
    _: Handle,
    properties: u64,
    status: &mut i32,
) -> Handle {
    let (notify, user_data) = *LISTENER.wait();
    // SAFETY: a string and eight bytes.
    unsafe { notify(c"a queue was made".as_ptr(), (&raw const properties).cast(), 8, user_data) };
    *status = 0;
    context
}

extern "system" fn succeed(_: Handle) -> i32 {
    0
}

extern "system" fn refuse() -> i32 {
    ITS_OWN_STATUS
}
