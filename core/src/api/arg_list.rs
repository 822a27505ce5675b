//! Argument lists that are built at run time.

use super::{Args, Argument, Kernel, KernelArg};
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
    arguments: Vec<Argument<'static>>,
    is_set: Vec<bool>,
    position: usize,
}

impl Kernel {
    /// A list for this kernel's arguments, with none set.
    pub fn args(&self) -> ArgList {
        let count = self.params().len();
        let arguments = vec![super::Null.argument().into_owned(); count];
        ArgList { kernel: self.clone(), arguments, is_set: vec![false; count], position: 0 }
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
        args.with_arguments(|arguments| {
            arguments
                .iter()
                .cloned()
                .enumerate()
                .try_for_each(|(index, arg)| list.store(index, arg))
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

    fn store(&mut self, index: usize, mut argument: Argument<'_>) -> Result<()> {
        let kernel = &self.kernel;
        kernel
            .narrow(index, &mut argument)
            .and_then(|()| {
                crate::validation::check_argument(kernel.info(), index, &argument.lower())
            })
            .and_then(|()| kernel.check_type(index, &argument))
            .map_err(|error| kernel.blame("set_arg", error))?;
        self.arguments[index] = argument.into_owned();
        self.is_set[index] = true;
        Ok(())
    }

    fn check_complete(&self, operation: &'static str) -> Result<()> {
        let Some(index) = self.is_set.iter().position(|is_set| !is_set) else {
            return Ok(());
        };
        let unset =
            error!(INVALID_KERNEL_ARGS, "{} is not set", self.kernel.info().describe(index));
        Err(self.kernel.blame(operation, unset))
    }
}

impl Args for &ArgList {
    fn with_arguments<R>(&self, launch: impl FnOnce(&[Argument<'_>]) -> Result<R>) -> Result<R> {
        self.check_complete("launch")?;
        launch(&self.arguments)
    }
}
