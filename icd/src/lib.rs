//! cladding's mock as a Khronos installable client driver, `libcladding_icd.so`.
//!
//! A program in any language gets the mock's findings, personas and faults by loading this library
//! through its usual OpenCL loader. `cladding exec` arranges that for one run; a `.icd` file that
//! holds the library's path does so for good.
//!
//! The library only translates. What concerns C alone is here: pointers, counts, handles and
//! reference counts. Every other check is that of `cladding_core::validation`, or of the mock.
//!
//! The Rust items are the two channels between the library and whoever starts the program:
//! [`Settings`] go in through the environment, and findings come back in a [`Journal`].

mod api;
mod c;
mod exit;
mod journal;
mod session;
mod settings;

use std::ffi::{c_char, c_void};

pub use journal::{Finding, Journal};
pub use settings::{Setting, Settings};

/// The symbol by which a loader finds the driver's other functions.
///
/// # Safety
///
/// `name` must be null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller vouches for the name.
    unsafe { c::dispatch::function(name) }
}

/// The symbol by which some loaders list the driver's platforms.
///
/// # Safety
///
/// As for `clGetPlatformIDs`.
#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: u32,
    platforms: *mut *mut c_void,
    count: *mut u32,
) -> i32 {
    let list = c::dispatch::DISPATCH.clGetPlatformIDs;
    // SAFETY: the caller vouches for the pointers.
    list.map_or(opencl_sys::CL_PLATFORM_NOT_FOUND_KHR, |list| unsafe {
        list(room, platforms, count)
    })
}
