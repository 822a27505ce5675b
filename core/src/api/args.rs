//! What can be passed to a kernel.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::memory::Memory;
use super::types::Type;
use super::{Buffer, Image, Sampler};
use crate::Result;
use crate::backend::Arg;

/// One argument: any [`Pod`] value, a buffer, an image, a sampler, [`Local`] or [`Null`].
///
/// A wrapper of your own implements it by passing on the [`argument`](Self::argument) of its field.
pub trait KernelArg {
    /// The argument with its type erased.
    fn argument(&self) -> Argument<'_>;
}

/// A [`KernelArg`] that remembers its type's name instead of having it.
#[derive(Clone, Debug)]
pub struct Argument<'a> {
    pub(super) value: Value<'a>,
    /// The type of a value, or of the elements that it points to.
    pub(super) element: Option<Type>,
}

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Bytes(Cow<'a, [u8]>),
    Memory(Cow<'a, Arc<Memory>>),
    Sampler(Cow<'a, Sampler>),
    Local(usize),
    Null,
}

impl Argument<'_> {
    #[inline]
    pub(super) fn lower(&self) -> Arg<'_> {
        match &self.value {
            Value::Bytes(bytes) => Arg::Bytes(bytes),
            Value::Memory(memory) => Arg::Memory(memory.owned.id),
            Value::Sampler(sampler) => Arg::Sampler(sampler.0.id),
            Value::Local(bytes) => Arg::Local(*bytes),
            Value::Null => Arg::Null,
        }
    }

    /// A copy that keeps its buffer, image or sampler alive.
    pub(super) fn into_owned(self) -> Argument<'static> {
        let value = match self.value {
            Value::Bytes(bytes) => Value::Bytes(Cow::Owned(bytes.into_owned())),
            Value::Memory(memory) => Value::Memory(Cow::Owned(memory.into_owned())),
            Value::Sampler(sampler) => Value::Sampler(Cow::Owned(sampler.into_owned())),
            Value::Local(bytes) => Value::Local(bytes),
            Value::Null => Value::Null,
        };
        Argument { value, element: self.element }
    }
}

/// The argument for a `local T*`: room for some elements, which each work-group gets afresh.
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    len: usize,
    marker: PhantomData<fn() -> T>,
}

impl<T: Pod> Local<T> {
    /// Room for `len` elements.
    pub fn new(len: usize) -> Self {
        Self { len, marker: PhantomData }
    }
}

/// A null pointer, for a `global` or `constant` parameter.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl<T: Pod> KernelArg for T {
    #[inline]
    fn argument(&self) -> Argument<'_> {
        Argument {
            value: Value::Bytes(bytemuck::bytes_of(self).into()),
            element: Some(Type::of::<T>()),
        }
    }
}

impl<T: Pod> KernelArg for Local<T> {
    fn argument(&self) -> Argument<'_> {
        // No device has room for a size that saturates, and validation says so.
        let value = Value::Local(self.len.saturating_mul(size_of::<T>()));
        Argument { value, element: Some(Type::of::<T>()) }
    }
}

impl KernelArg for Null {
    fn argument(&self) -> Argument<'_> {
        Argument { value: Value::Null, element: None }
    }
}

/// Objects are passed by value or by reference alike.
macro_rules! objects {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $value:expr, $element:expr;)*) => {$(
        impl<$($generics)*> KernelArg for $type {
            #[inline]
            fn argument(&self) -> Argument<'_> {
                let $this = self;
                Argument { value: $value, element: $element }
            }
        }

        impl<$($generics)*> KernelArg for &$type {
            #[inline]
            fn argument(&self) -> Argument<'_> {
                <$type>::argument(self)
            }
        }
    )*};
}

objects! {
    [T: Pod] Buffer<T>: |buffer| Value::Memory(Cow::Borrowed(&buffer.memory)), Some(buffer.element);
    [] Image: |image| Value::Memory(Cow::Borrowed(&image.memory)), None;
    [] Sampler: |sampler| Value::Sampler(Cow::Borrowed(sampler)), None;
}

/// All the arguments of a launch: a tuple of up to 24 [`KernelArg`]s, a slice of `&dyn KernelArg`,
/// or an [`ArgList`](super::ArgList).
pub trait Args {
    /// Calls `launch` with the arguments, in order.
    fn with_arguments<R>(&self, launch: impl FnOnce(&[Argument<'_>]) -> Result<R>) -> Result<R>;
}

impl Args for &[&dyn KernelArg] {
    fn with_arguments<R>(&self, launch: impl FnOnce(&[Argument<'_>]) -> Result<R>) -> Result<R> {
        launch(&self.iter().map(|arg| arg.argument()).collect::<SmallVec<[_; 32]>>())
    }
}

macro_rules! tuples {
    () => { tuples!(@impl); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@impl $first $($rest)*);
        tuples!($($rest)*);
    };
    (@impl $($name:ident)*) => {
        impl<$($name: KernelArg),*> Args for ($($name,)*) {
            #[inline]
            #[allow(non_snake_case, reason = "each binding is named after its type")]
            fn with_arguments<Out>(&self, launch: impl FnOnce(&[Argument<'_>]) -> Result<Out>) -> Result<Out> {
                let ($($name,)*) = self;
                launch(&[$($name.argument()),*])
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
