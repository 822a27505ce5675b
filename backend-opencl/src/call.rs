//! Calls into the loader's table of functions, with their statuses turned into errors.
//!
//! The wrappers of opencl3 and cl3 create an event for every command, panic on some inputs and pass
//! lists of strings wrongly. So calls go through cl3's table, and opencl3 supplies the constants.

use std::ffi::{CString, c_void};
use std::ptr;

use bytemuck::Pod;
use cladding_core::info::Version;
use cladding_core::{Code, Error, Result, ensure, error};

use crate::explain::explain;

// cl3 declares its table with Rust's calling convention. For numbers and pointers rustc makes that
// C's, but there OpenCL has another.
#[cfg(all(windows, target_arch = "x86"))]
compile_error!("real OpenCL drivers cannot be called on 32-bit Windows");

pub(crate) const V1_1: Version = Version::new(1, 1);
pub(crate) const V1_2: Version = Version::new(1, 2);
pub(crate) const V2_0: Version = Version::new(2, 0);
pub(crate) const V2_1: Version = Version::new(2, 1);

/// Calls a function and gives whatever it returns. It must be used in an `unsafe` block.
macro_rules! invoke {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match $crate::call::table() {
            Ok(table) => table
                .$function($($argument),*)
                .ok_or_else(|| $crate::call::missing(stringify!($function))),
            Err(error) => Err(error),
        }
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::call::invoke!($function($($argument),*))
            .and_then(|status| $crate::call::check(stringify!($function), status))
    };
}

/// Calls a function that returns a pointer, adding the last argument through which it gives a status.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        $crate::call::invoke!($function($($argument,)* &raw mut status))
            .and_then(|pointer| $crate::call::created(stringify!($function), pointer, status))
    }};
}

/// Calls a `clGet...Info` function, adding its last three arguments, and gives an [`Answer`].
macro_rules! query {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::call::Answer::ask(|bytes, answer, needed| {
            $crate::call::call!($function($($argument,)* bytes, answer, needed))
        })
    };
}

pub(crate) use {call, create, invoke, query};

/// The loader's functions.
///
/// # Safety
///
/// cl3 declares them safe, but each has the preconditions of its C function.
#[inline]
pub(crate) unsafe fn table() -> Result<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().map_err(|cause| {
        error!(PLATFORM_NOT_FOUND_KHR, "no OpenCL loader could be opened: {cause}")
            .with_cure("install an OpenCL driver, which brings a loader with it")
    })
}

#[cold]
pub(crate) fn missing(function: &str) -> Error {
    error!(INVALID_OPERATION, "the OpenCL loader has no {function}").with_cure("update the loader")
}

#[inline]
pub(crate) fn check(function: &str, status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(explain(function, Code(status))),
    }
}

pub(crate) fn created(function: &str, pointer: *mut c_void, status: i32) -> Result<*mut c_void> {
    check(function, status)?;
    ensure!(!pointer.is_null(), OUT_OF_RESOURCES, "{function} reported success and returned null");
    Ok(pointer)
}

/// Fails unless a driver of this version has `function`. An older one may have no entry for it, and
/// the loader would jump there all the same.
pub(crate) fn require(version: Version, needed: Version, function: &str) -> Result<()> {
    ensure!(
        version >= needed,
        INVALID_OPERATION,
        "{function} needs OpenCL {needed}, and the driver has {version}"
    );
    Ok(())
}

/// Text for C, or an error with `code` if C would see only a part of it.
pub(crate) fn c_string(text: &str, what: &str, code: Code) -> Result<CString> {
    CString::new(text).map_err(|_| Error::new(code, format!("there is a NUL in {what} {text:?}")))
}

/// A list's length and address, which is null if it is empty, as OpenCL demands.
#[inline]
pub(crate) fn counted<T>(list: &[T]) -> (u32, *const T) {
    match list {
        [] => (0, ptr::null()),
        _ => (list.len().try_into().unwrap_or(u32::MAX), list.as_ptr()),
    }
}

/// Fetches a list from a function that takes a capacity, an array, and a place for the length.
pub(crate) fn fetch<T: Clone>(
    blank: T,
    ask: impl Fn(u32, *mut T, *mut u32) -> Result<()>,
) -> Result<Vec<T>> {
    // Some drivers leave the count unwritten when it is zero.
    let mut count = 0;
    ask(0, ptr::null_mut(), &raw mut count)?;
    let mut list = vec![blank; count as usize];
    if count > 0 {
        ask(count, list.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(list)
}

/// The bytes with which a driver answered a query.
pub(crate) struct Answer(pub(crate) Vec<u8>);

impl Answer {
    pub(crate) fn ask(ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Self> {
        let mut bytes = 0;
        ask(0, ptr::null_mut(), &raw mut bytes)?;
        let mut words = Vec::new();
        words
            .try_reserve_exact(bytes.div_ceil(8))
            .map_err(|_| error!(OUT_OF_HOST_MEMORY, "the driver's answer has {bytes} bytes"))?;
        // Drivers store numbers through the pointer, so it has to be aligned for them.
        words.resize(bytes.div_ceil(8), 0_u64);
        if bytes > 0 {
            ask(bytes, words.as_mut_ptr().cast(), ptr::null_mut())?;
        }
        Ok(Self(bytemuck::cast_slice(&words)[..bytes].to_vec()))
    }

    pub(crate) fn one<T: Pod>(self) -> Result<T> {
        let (given, expected) = (self.0.len(), size_of::<T>());
        bytemuck::try_pod_read_unaligned(&self.0).map_err(|_| {
            error!(INVALID_VALUE, "the driver answered a query with {given} bytes, not {expected}")
        })
    }

    pub(crate) fn list<T: Pod>(self) -> Vec<T> {
        let items = self.0.chunks_exact(size_of::<T>());
        items.map(bytemuck::pod_read_unaligned).collect()
    }

    pub(crate) fn handle(self) -> Result<*mut c_void> {
        self.one().map(ptr::with_exposed_provenance_mut)
    }

    pub(crate) fn handles(self) -> Vec<*mut c_void> {
        let addresses = self.list().into_iter();
        addresses.map(ptr::with_exposed_provenance_mut).collect()
    }

    pub(crate) fn text(self) -> String {
        let text = self.0.split(|&byte| byte == 0).next();
        String::from_utf8_lossy(text.unwrap_or_default()).into_owned()
    }
}
