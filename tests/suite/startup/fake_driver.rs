//! A driver that the tests compile. It has one device, knows next to nothing about it, and refuses
//! a context with a status of its own. A thread that arrives while it starts sees no platform.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{ptr, thread};

type Handle = *const c_void;

const ITS_OWN_STATUS: i32 = -9999;

/// The first entries of the loader's dispatch table.
#[repr(C)]
struct Dispatch(
    usize,
    unsafe extern "system" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32,
    unsafe extern "system" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32,
    unsafe extern "system" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32,
    unsafe extern "system" fn(Handle, u32, Handle, Handle, Handle, *mut i32) -> Handle,
);

/// Both the platform and the device.
static OBJECT: &Dispatch = &Dispatch(0, info, devices, info, create_context);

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
        0x1031 => &platform,                         // CL_DEVICE_PLATFORM
        0x0902 | 0x102B => b"Fake\0",                // CL_PLATFORM_NAME, CL_DEVICE_NAME
        0x1002 => &[1], // CL_DEVICE_MAX_COMPUTE_UNITS, in too few bytes
        0x0901 if cfg!(old) => b"OpenCL 1.0 Fake\0", // CL_PLATFORM_VERSION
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
    _: Handle,
    _: Handle,
    status: *mut i32,
) -> Handle {
    // SAFETY: the backend always asks for the status.
    unsafe { *status = ITS_OWN_STATUS };
    ptr::null()
}
