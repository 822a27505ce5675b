//! The pointers that a C caller passes.
//!
//! These types are made only from the arguments of an entry point, whose caller promises that each
//! is null or points to as much memory as the specification says for that parameter. Entry points
//! must ask for no more than that; null is handled here.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::ptr::{self, NonNull};

use cladding_core::backend::Unmanaged;
use cladding_core::{Code, Error, Result, ensure, error};

/// A pointer that is only compared or handed back: a handle, or a callback's `user_data`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address(pub(crate) *mut c_void);

// SAFETY: it is never dereferenced.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    pub(crate) const NULL: Self = Self(ptr::null_mut());

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses `user_data` that no callback would receive.
    pub(crate) fn check_user_data<F>(self, callback: Option<F>) -> Result<()> {
        ensure!(
            callback.is_some() || self.is_null(),
            INVALID_VALUE,
            "`user_data` is given without a callback"
        );
        Ok(())
    }
}

/// The error for a parameter that must not be null.
pub(crate) fn null(name: &str) -> Error {
    error!(INVALID_VALUE, "`{name}` is null")
}

/// A pointer to input.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub(crate) const NULL: Self = Self(ptr::null());

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub(crate) fn get(self) -> Option<T> {
        self.items().next()
    }

    pub(crate) fn required(self, name: &str) -> Result<T> {
        self.get().ok_or_else(|| null(name))
    }

    /// The items from here on; none if it is null. The caller knows where they end.
    pub(crate) fn items(self) -> impl Iterator<Item = T> {
        let indices = if self.is_null() { 0..0 } else { 0..usize::MAX };
        // SAFETY: see the module's documentation.
        indices.map(move |index| unsafe { self.0.add(index).read_unaligned() })
    }

    /// A list that is null exactly if it is empty; `code` is the error otherwise.
    pub(crate) fn list(self, count: u32, name: &str, code: Code) -> Result<Vec<T>> {
        if self.is_null() != (count == 0) {
            let state = if self.is_null() { "null" } else { "not null" };
            let cause = format!("`{name}` is {state}, but its length is given as {count}");
            return Err(Error::new(code, cause));
        }
        Ok(self.items().take(count as usize).collect())
    }

    /// A list of at least one item.
    pub(crate) fn some(self, count: u32, name: &str) -> Result<Vec<T>> {
        ensure!(count > 0, INVALID_VALUE, "`{name}` is empty");
        self.list(count, name, Code::INVALID_VALUE)
    }
}

impl In<u8> {
    /// A string that ends with a NUL.
    pub(crate) fn text(self) -> Option<String> {
        // SAFETY: see the module's documentation.
        let text = (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast()) });
        text.map(|text| text.to_string_lossy().into_owned())
    }

    pub(crate) fn bytes(&self, count: usize, name: &str) -> Result<&[u8]> {
        let memory = span(self.0.cast_mut(), 0..count, name)?;
        // SAFETY: see the module's documentation. The borrow ends with the call.
        Ok(unsafe { memory.as_ref() })
    }
}

/// A pointer to room for results, which is null if the caller does not want them.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub(crate) const NULL: Self = Self(ptr::null_mut());

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// What the caller left there.
    pub(crate) fn input<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub(crate) fn set(self, value: T) {
        self.fill(&[value]);
    }

    pub(crate) fn fill(self, values: &[T]) {
        if !self.is_null() {
            let from = values.as_ptr().cast::<u8>();
            // SAFETY: see the module's documentation. Bytes need no alignment.
            unsafe { ptr::copy_nonoverlapping(from, self.0.cast(), size_of_val(values)) };
        }
    }
}

/// The host's side of a transfer or of a new memory object.
#[repr(transparent)]
pub(crate) struct Host(*mut u8);

impl Host {
    pub(crate) const NULL: Self = Self(ptr::null_mut());

    pub(crate) fn address(&self) -> Address {
        Address(self.0.cast())
    }

    pub(crate) fn bytes(&self, range: Range<usize>) -> Result<&[u8]> {
        // SAFETY: see the module's documentation. The borrow ends with the call.
        span(self.0, range, "ptr").map(|memory| unsafe { memory.as_ref() })
    }

    pub(crate) fn bytes_mut(&mut self, range: Range<usize>) -> Result<&mut [u8]> {
        // SAFETY: as above; the memory of a read is writable.
        span(self.0, range, "ptr").map(|mut memory| unsafe { memory.as_mut() })
    }

    pub(crate) fn unmanaged(&self, range: Range<usize>) -> Result<Unmanaged<'_>> {
        // SAFETY: the specification has the caller keep this memory until the command has ended or
        // the memory object is deleted.
        span(self.0, range, "ptr").map(|memory| unsafe { Unmanaged::new(memory) })
    }
}

fn span(base: *mut u8, range: Range<usize>, name: &str) -> Result<NonNull<[u8]>> {
    ensure!(
        isize::try_from(range.end).is_ok(),
        INVALID_VALUE,
        "no memory at `{name}` can hold {} bytes",
        range.end
    );
    let start = NonNull::new(base).and_then(|_| NonNull::new(base.wrapping_add(range.start)));
    let start = start.ok_or_else(|| null(name))?;
    Ok(NonNull::slice_from_raw_parts(start, range.len()))
}
