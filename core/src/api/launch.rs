//! The way of a launch into a queue.

use super::queue::Outcome;
use super::{Args, Argument, Kernel, Queue};
use crate::Result;
use crate::backend::{Arg, Command, Extent, Launch, NdRange, QueueId, Site, Submission};

/// A launch as the program asked for it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) queue: QueueId,
    pub(super) launch: Launch<'a>,
    pub(super) typed: &'a [Argument<'a>],
    pub(super) site: Site,
}

impl Request<'_> {
    #[inline]
    pub(super) fn submission(&self) -> Submission<'_> {
        Submission { site: self.site, ..Submission::new(self.queue, Command::Launch(self.launch)) }
    }
}

impl<Out: Outcome> Queue<Out> {
    /// Enqueues a kernel over a range of work-items.
    ///
    /// The range is a count, an array of up to three, an [`NdRange`] with a local size and offset,
    /// or `()` for one work-item. The arguments are checked against the kernel's signature, and need
    /// not outlive the call.
    ///
    /// # Safety
    ///
    /// On a real device a kernel can write anywhere. With this range and these arguments it must
    /// have no undefined behaviour, nor write through a pointer to `const`. The mock checks that.
    #[track_caller]
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        range: impl Into<NdRange>,
        args: impl Args,
    ) -> Result<Out> {
        let (mut range, site) = (range.into(), Site::here());
        // Drivers before OpenCL 2.0 do not look up a required group size themselves.
        if range.local_size().is_none()
            && let Some(required) = kernel
                .limits_at(self.inner.info.device)
                .and_then(|limits| limits.required_group_size)
            && let Some(local) = Extent::new(&required[..range.global_size().len()])
        {
            range = range.local(local);
        }
        let launch = |typed: &[Argument<'_>], args: &[Arg<'_>]| {
            // SAFETY: the caller vouches for the launch.
            let launch = unsafe { Launch::new(kernel.id(), &range, args) };
            self.launch_or_repeat(kernel, &Request { queue: self.id(), launch, typed, site })
        };
        args.with_arguments(|typed, args| match kernel.narrows {
            true => kernel.with_narrowed(typed, launch),
            false => launch(typed, args),
        })
    }

    fn launch_or_repeat(&self, kernel: &Kernel, request: &Request<'_>) -> Result<Out> {
        let bypass = self.inner.owned.shared.bypass.as_ref();
        let Some(bypass) = bypass.filter(|bypass| self.is_plain::<Out>() && bypass.is_open())
        else {
            return self.launch_checked(kernel, request);
        };
        let admit = || self.enter_express(kernel.uses(request.typed));
        match bypass.repeat(kernel.history(), request, admit) {
            Some(Ok(())) => Out::from_event(None),
            Some(Err(error)) => Err(kernel.blame("launch", error)),
            None => self.launch_checked(kernel, request).inspect(|_| kernel.history().add(request)),
        }
    }

    #[inline(never)]
    fn launch_checked(&self, kernel: &Kernel, request: &Request<'_>) -> Result<Out> {
        let typed = request.typed;
        // With a wrong count, validation's word on that is the more helpful one.
        if typed.len() == kernel.params().len() {
            let mut all = typed.iter().enumerate();
            all.try_for_each(|(index, argument)| kernel.check_type(index, argument))
                .map_err(|error| kernel.blame("launch", error))?;
        }
        self.send(request.submission(), kernel.uses(typed))
    }
}
