//! What can be passed to a kernel.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::memory::Memory;
use super::types::{BuiltIn, Type};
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
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub(super) arg: Arg<'a>,
    pub(super) object: Option<Named<'a>>,
    /// The type of a value, or of the elements that it points to.
    pub(super) element: Option<Type>,
}

/// The object whose handle an argument carries.
#[derive(Clone, Copy, Debug)]
pub(super) enum Named<'a> {
    Memory(&'a Arc<Memory>),
    Sampler(&'a Sampler),
}

impl<'a> Argument<'a> {
    #[inline]
    pub(super) fn of(object: Named<'a>, element: Option<Type>) -> Self {
        let arg = match object {
            Named::Memory(memory) => Arg::Memory(memory.owned.id),
            Named::Sampler(sampler) => Arg::Sampler(sampler.0.id),
        };
        Self { arg, object: Some(object), element }
    }

    #[inline]
    pub(super) fn built_in(&self) -> Option<BuiltIn> {
        self.element?.built_in
    }

    /// Calls `launch` as [`Args`] do, for a number of arguments that is known only now.
    pub(super) fn lowering<R>(
        typed: impl Iterator<Item = Self>,
        launch: impl FnOnce(&[Argument<'_>], &[Arg<'_>]) -> Result<R>,
    ) -> Result<R> {
        let (mut all, mut args) = (SmallVec::<[_; 32]>::new(), SmallVec::<[_; 32]>::new());
        for argument in typed {
            all.push(argument);
            args.push(argument.arg);
        }
        launch(&all, &args)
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
        let arg = Arg::Bytes(bytemuck::bytes_of(self));
        Argument { arg, object: None, element: Some(Type::of::<T>()) }
    }
}

impl<T: Pod> KernelArg for Local<T> {
    fn argument(&self) -> Argument<'_> {
        // No device has room for a size that saturates, and validation says so.
        let arg = Arg::Local(self.len.saturating_mul(size_of::<T>()));
        Argument { arg, object: None, element: Some(Type::of::<T>()) }
    }
}

impl KernelArg for Null {
    fn argument(&self) -> Argument<'_> {
        Argument { arg: Arg::Null, object: None, element: None }
    }
}

/// Objects are passed by value or by reference alike.
macro_rules! objects {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $object:expr, $element:expr;)*) => {$(
        impl<$($generics)*> KernelArg for $type {
            #[inline]
            fn argument(&self) -> Argument<'_> {
                let $this = self;
                Argument::of($object, $element)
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
    [T: Pod] Buffer<T>: |buffer| Named::Memory(&buffer.memory), Some(buffer.element);
    [] Image: |image| Named::Memory(&image.memory), None;
    [] Sampler: |sampler| Named::Sampler(sampler), None;
}

/// All the arguments of a launch: a tuple of up to 24 [`KernelArg`]s, a slice of `&dyn KernelArg`,
/// or an [`ArgList`](super::ArgList).
pub trait Args: sealed::WithArguments {}

impl<A: sealed::WithArguments> Args for A {}

pub(super) mod sealed {
    use super::{Arg, Argument, Result};

    pub trait WithArguments {
        /// Calls `launch` with the arguments in order, with their types and as a backend takes them.
        fn with_arguments<R>(
            &self,
            launch: impl FnOnce(&[Argument<'_>], &[Arg<'_>]) -> Result<R>,
        ) -> Result<R>;
    }
}

impl sealed::WithArguments for &[&dyn KernelArg] {
    fn with_arguments<R>(
        &self,
        launch: impl FnOnce(&[Argument<'_>], &[Arg<'_>]) -> Result<R>,
    ) -> Result<R> {
        Argument::lowering(self.iter().map(|arg| arg.argument()), launch)
    }
}

macro_rules! tuples {
    () => { tuples!(@impl); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@impl $first $($rest)*);
        tuples!($($rest)*);
    };
    (@impl $($name:ident)*) => {
        impl<$($name: KernelArg),*> sealed::WithArguments for ($($name,)*) {
            #[inline]
            #[allow(non_snake_case, reason = "each binding is named after its type")]
            fn with_arguments<Out>(&self, launch: impl FnOnce(&[Argument<'_>], &[Arg<'_>]) -> Result<Out>) -> Result<Out> {
                let ($($name,)*) = self;
                let typed = [$($name.argument()),*];
                launch(&typed, &typed.map(|argument: Argument<'_>| argument.arg))
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
