//! Entry points of absent features, which answer every call with one error code.

use std::ffi::c_void;

/// A type of C function for which a refusal with `CODE` can be made.
pub(super) trait Refusal<const CODE: i32> {
    const REFUSE: Self;
}

macro_rules! refusals {
    () => {};
    ($first:ident $($arg:ident)*) => {
        impl<const CODE: i32, $($arg),*> Refusal<CODE> for unsafe extern "C" fn($($arg),*) -> i32 {
            const REFUSE: Self = {
                extern "C" fn refuse<const CODE: i32, $($arg),*>($(_: $arg),*) -> i32 {
                    CODE
                }
                refuse::<CODE, $($arg),*>
            };
        }

        impl<const CODE: i32, $($arg),*> Refusal<CODE>
            for unsafe extern "C" fn($($arg,)* *mut i32) -> *mut c_void
        {
            const REFUSE: Self = {
                unsafe extern "C" fn refuse<const CODE: i32, $($arg),*>(
                    $(_: $arg,)*
                    code: *mut i32,
                ) -> *mut c_void {
                    // SAFETY: the C caller passes null, or room for the code.
                    if let Some(code) = unsafe { code.as_mut() } {
                        *code = CODE;
                    }
                    std::ptr::null_mut()
                }
                refuse::<CODE, $($arg),*>
            };
        }

        refusals!($($arg)*);
    };
}

refusals!(A B C D E F G H I J K);
