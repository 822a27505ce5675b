//! Argument lists that are built at run time.

use std::sync::Arc;

use smallvec::SmallVec;

use super::args::Named;
use super::args::sealed::WithArguments;
use super::memory::Memory;
use super::narrowing::Narrow;
use super::types::Type;
use super::{Args, Argument, Kernel, KernelArg, Sampler};
use crate::backend::Arg;
use crate::{Result, error};

/// The arguments for one kernel, set one by one at a cursor or by index, and checked as they are.
///
/// The list keeps its buffers alive. Pass `&list` to any number of launches.
///
/// ```
/// # use cladding_core::{Buffer, Kernel, Queue, Result};
/// # fn demo(queue: &Queue, scale: &Kernel, data: &Buffer<f32>) -> Result<()> {
/// let mut args = scale.args();
/// args.push(data)?.push(2.0_f32)?;
/// unsafe { queue.launch(scale, data.len(), &args) }?;
/// args.set(1, 0.5_f32)?;
/// unsafe { queue.launch(scale, data.len(), &args) }?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct ArgList {
    kernel: Kernel,
    arguments: Vec<Option<(Kept, Option<Type>)>>,
    position: usize,
}

/// An argument's value, owned.
#[derive(Clone, Debug)]
enum Kept {
    Bytes(SmallVec<[u8; 16]>),
    Memory(Arc<Memory>),
    Sampler(Sampler),
    Local(usize),
    Null,
}

impl Kept {
    fn of(argument: Argument<'_>) -> Self {
        match (argument.object, argument.arg) {
            (Some(Named::Memory(memory)), _) => Self::Memory(Arc::clone(memory)),
            (Some(Named::Sampler(sampler)), _) => Self::Sampler(sampler.clone()),
            (None, Arg::Bytes(bytes)) => Self::Bytes(bytes.into()),
            (None, Arg::Local(bytes)) => Self::Local(bytes),
            (None, _) => Self::Null,
        }
    }

    fn argument(&self, element: Option<Type>) -> Argument<'_> {
        let arg = match self {
            Self::Memory(memory) => return Argument::of(Named::Memory(memory), element),
            Self::Sampler(sampler) => return Argument::of(Named::Sampler(sampler), element),
            Self::Bytes(bytes) => Arg::Bytes(bytes),
            Self::Local(bytes) => Arg::Local(*bytes),
            Self::Null => Arg::Null,
        };
        Argument { arg, object: None, element }
    }
}

impl Kernel {
    /// A list for this kernel's arguments, with none set.
    pub fn args(&self) -> ArgList {
        ArgList { kernel: self.clone(), arguments: vec![None; self.params().len()], position: 0 }
    }
}

impl ArgList {
    /// Sets the argument at the cursor, and moves the cursor on.
    pub fn push(&mut self, arg: impl KernelArg) -> Result<&mut Self> {
        self.set(self.position, arg)?.position += 1;
        Ok(self)
    }

    /// Sets one argument, and leaves the cursor where it is.
    pub fn set(&mut self, index: usize, arg: impl KernelArg) -> Result<&mut Self> {
        self.store(index, arg.argument())?;
        Ok(self)
    }

    /// Sets all the arguments, and moves the cursor to the end. A failure changes nothing.
    pub fn set_all(&mut self, args: impl Args) -> Result<&mut Self> {
        let mut list = self.kernel.args();
        args.with_arguments(|typed, _| {
            typed.iter().enumerate().try_for_each(|(index, &arg)| list.store(index, arg))
        })?;
        list.check_complete("set_arg")?;
        *self = Self { position: list.arguments.len(), ..list };
        Ok(self)
    }

    /// The index that [`push`](Self::push) sets next.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves the cursor back to the first argument. The arguments stay set.
    pub fn rewind(&mut self) -> &mut Self {
        self.position = 0;
        self
    }

    fn store(&mut self, index: usize, argument: Argument<'_>) -> Result<()> {
        let kernel = &self.kernel;
        let checked = || {
            let narrow = kernel.narrow(index, argument)?;
            let argument = Narrow::or(&narrow, argument);
            crate::validation::check_argument(kernel.info(), index, &argument.arg)?;
            kernel.check_type(index, &argument)?;
            Ok((Kept::of(argument), argument.element))
        };
        let kept = checked().map_err(|error| kernel.blame("set_arg", error))?;
        self.arguments[index] = Some(kept);
        Ok(())
    }

    fn check_complete(&self, operation: &'static str) -> Result<()> {
        let Some(index) = self.arguments.iter().position(Option::is_none) else {
            return Ok(());
        };
        let unset =
            error!(INVALID_KERNEL_ARGS, "{} is not set", self.kernel.info().describe(index));
        Err(self.kernel.blame(operation, unset))
    }
}

impl WithArguments for &ArgList {
    fn with_arguments<R>(
        &self,
        launch: impl FnOnce(&[Argument<'_>], &[Arg<'_>]) -> Result<R>,
    ) -> Result<R> {
        self.check_complete("launch")?;
        let kept = self.arguments.iter().flatten();
        Argument::lowering(kept.map(|(kept, element)| kept.argument(*element)), launch)
    }
}
