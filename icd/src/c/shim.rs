//! Turns a Rust function into a C entry point, by the shape of its parameters.
//!
//! A shim takes its C types from its field of the dispatch table and its Rust types from the
//! function that it calls, so a wrong number or size of parameters does not compile.

use cladding_core::Result;

use super::handle::Handle;
use super::pointer::{Address, Host, In, Out};

/// A type that can stand for a C parameter of its size.
///
/// # Safety
///
/// Every value that the specification allows for such a parameter must be a value of this type.
pub(super) unsafe trait Parameter {}

macro_rules! parameters {
    ($([$($generic:ident),*] $type:ty,)*) => {$(
        // SAFETY: each is an integer, a transparent pointer or a nullable function pointer.
        unsafe impl<$($generic),*> Parameter for $type {}
    )*};
}

parameters! {
    [] i32, [] u32, [] u64, [] usize, [] Address, [] Host, [T] Handle<T>, [T] In<T>, [T] Out<T>,
    [A, B] Option<extern "C" fn(A, B)>,
    [A, B, C] Option<extern "C" fn(A, B, C)>,
    [A, B, C, D] Option<extern "C" fn(A, B, C, D)>,
}

/// # Safety
///
/// `value` must be an argument from C that is valid as the specification describes it.
pub(super) unsafe fn adopt<C, R: Parameter>(value: &C) -> R {
    const { assert!(size_of::<C>() == size_of::<R>()) };
    // SAFETY: the sizes agree, and `R` admits the value.
    unsafe { std::mem::transmute_copy(value) }
}

/// What a creating call returns. A failed link gives both an error and a program, for its log.
pub(crate) struct Created(pub(crate) Address, pub(crate) Result<()>);

impl From<Address> for Created {
    fn from(address: Address) -> Self {
        Self(address, Ok(()))
    }
}

/// The C function `$name` of a shape:
///
/// - `status` returns a status code;
/// - `create` returns a pointer, and has a last parameter for the code;
/// - `query` ends with the three parameters that collect a [`Reply`](super::reply::Reply);
/// - `listing` ends with the three of a [`Listing`](super::reply::Listing);
/// - `enqueue` starts with a queue and ends with a wait list and an event, which make an
///   [`Order`](crate::api::queue::Order);
/// - `map` is both `enqueue` and `create`.
macro_rules! shim {
    (status $name:ident $function:path, $($arg:ident)*) => {
        shim!(@status $name [$($arg)*] $function($(shim!(@ $arg)),*))
    };
    (create $name:ident $function:path, $($arg:ident)*) => {
        shim!(@create $name [$($arg)*] $function($(shim!(@ $arg)),*))
    };
    (query $name:ident $function:path, $($arg:ident)*) => {
        shim!(@status $name [$($arg)* room value bytes] {
            $function($(shim!(@ $arg)),*)?.deliver(shim!(@ room), shim!(@ value), shim!(@ bytes))
        })
    };
    (listing $name:ident $function:path, $($arg:ident)*) => {
        shim!(@status $name [$($arg)* room items count] {
            let listing = $crate::c::reply::Listing::new(shim!(@ room), shim!(@ items), shim!(@ count));
            $function($(shim!(@ $arg),)* &listing)
        })
    };
    (enqueue $name:ident $function:path, $($arg:ident)*) => {
        shim!(@order status $name $function, $($arg)*)
    };
    (map $name:ident $function:path, $($arg:ident)*) => {
        shim!(@order create $name $function, $($arg)*)
    };
    (@order $shape:ident $name:ident $function:path, $($arg:ident)*) => {
        shim!(@$shape $name [queue $($arg)* count after event] {
            let order = $crate::api::queue::Order::new(
                shim!(@ queue), shim!(@ count), shim!(@ after), shim!(@ event),
            )?;
            $function(&order, $(shim!(@ $arg)),*)
        })
    };
    (@status $name:ident [$($arg:ident)*] $body:expr) => {{
        #[allow(non_camel_case_types)]
        unsafe extern "C" fn shim<$($arg),*>($($arg: $arg),*) -> i32 {
            shim!(@entry $name).run(&mut || $body)
        }
        Some(shim)
    }};
    (@create $name:ident [$($arg:ident)*] $body:expr) => {{
        #[allow(non_camel_case_types)]
        unsafe extern "C" fn shim<$($arg),*>($($arg: $arg,)* code: *mut i32) -> *mut std::ffi::c_void {
            let mut made = $crate::c::pointer::Address::NULL;
            let status = shim!(@entry $name).run(&mut || {
                let $crate::c::Created(address, outcome) = $body?.into();
                made = address;
                outcome
            });
            $crate::c::pointer::Out::set(shim!(@ code), status);
            made.0
        }
        Some(shim)
    }};
    (@entry $name:ident) => {{
        static ENTRY: $crate::c::call::EntryPoint = $crate::c::call::EntryPoint::new(stringify!($name));
        &ENTRY
    }};
    (@ $arg:ident) => {
        // SAFETY: the C caller keeps to the specification.
        unsafe { $crate::c::shim::adopt(&$arg) }
    };
}

pub(super) use shim;
