//! Kernels, the type checks on their arguments, and launches.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::args::Value;
use super::queue::Outcome;
use super::shared::Owned;
use super::types::{BuiltIn, Scalar};
use super::{Args, Argument, Device, KernelArg, Program, Queue};
use crate::backend::{
    Extent, KernelId, KernelInfo, KernelLimits, Launch, NdRange, Param, ParamKind, Site,
};
use crate::{Error, Result, error};

/// A kernel function. It holds no arguments, so threads can share it. Clones are cheap and equal.
///
/// It prints as its signature, in which `/* unchecked */` marks each parameter whose type arguments
/// cannot be checked against: a struct or a typedef, which drivers know only by name.
#[derive(Clone)]
pub struct Kernel {
    inner: Arc<Inner>,
    narrows: bool,
}

struct Inner {
    owned: Owned<KernelId>,
    program: Option<Program>,
    info: Arc<KernelInfo>,
    slots: Vec<Slot>,
}

/// What a launch needs to know of a parameter, worked out once.
struct Slot {
    kind: Option<ParamKind>,
    built_in: Option<BuiltIn>,
    writes: bool,
}

impl Kernel {
    pub(super) fn new(owned: Owned<KernelId>, program: Option<Program>) -> Result<Self> {
        let info = owned.backend().kernel_info(owned.id)?;
        let slot = |param: Option<&Param>| Slot {
            kind: param.map(Param::kind),
            built_in: param.and_then(BuiltIn::of_param),
            writes: param.is_none_or(Param::writes),
        };
        let slots = info.params.iter().map(Option::as_ref).map(slot).collect();
        Ok(Self { inner: Arc::new(Inner { owned, program, info, slots }), narrows: false })
    }

    pub(super) fn owned(&self) -> &Owned<KernelId> {
        &self.inner.owned
    }

    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// Its parameters, each `None` if the driver does not describe it.
    pub fn params(&self) -> &[Option<Param>] {
        &self.info().params
    }

    /// All that the driver says about it.
    pub fn info(&self) -> &KernelInfo {
        &self.inner.info
    }

    /// Its work-group sizes and its needs for memory on one device.
    pub fn limits(&self, device: &Device) -> Result<KernelLimits> {
        let index = self.owned().shared.index_of(device)?;
        self.limits_at(index).copied().ok_or_else(|| {
            let name = device.name();
            self.blame(
                "kernel_info",
                error!(INVALID_DEVICE, "its program was not built for {name}"),
            )
        })
    }

    fn limits_at(&self, device: usize) -> Option<&KernelLimits> {
        self.info().limits.get(device)?.as_ref()
    }

    /// Its program, unless the kernel was adopted from a raw handle.
    pub fn program(&self) -> Option<&Program> {
        self.inner.program.as_ref()
    }

    /// Its handle beneath the typed API.
    pub fn id(&self) -> KernelId {
        self.owned().id
    }

    /// This kernel, taking an `f64`, `i64` or `u64` as 32 bits unless the parameter is named as a
    /// 64-bit type. One host program then serves both precisions. An integer must fit.
    #[must_use]
    pub fn narrowing(&self) -> Self {
        Self { narrows: true, ..self.clone() }
    }

    #[cold]
    pub(super) fn blame(&self, operation: &'static str, error: Error) -> Error {
        error.during(operation).on(format_args!("kernel `{}`", self.name()))
    }

    #[cold]
    fn narrowed<'a>(&self, arguments: &[Argument<'a>]) -> Result<Vec<Argument<'a>>> {
        let mut narrowed = arguments.to_vec();
        for (index, argument) in narrowed.iter_mut().enumerate() {
            self.narrow(index, argument).map_err(|error| self.blame("launch", error))?;
        }
        Ok(narrowed)
    }

    pub(super) fn narrow(&self, index: usize, argument: &mut Argument<'_>) -> Result<()> {
        let given = argument.element.and_then(|element| element.built_in);
        let (Value::Bytes(bytes), Some(BuiltIn { scalar, width: 1 })) = (&argument.value, given)
        else {
            return Ok(());
        };
        let Ok(bytes) = <[u8; 8]>::try_from(&**bytes) else {
            return Ok(());
        };
        if !self.narrows || self.inner.slots.get(index).is_none_or(|slot| slot.built_in == given) {
            return Ok(());
        }
        let too_wide = |value: i128| {
            error!(
                INVALID_ARG_VALUE,
                "{}: {value} does not fit in 32 bits",
                self.info().describe(index)
            )
        };
        let (signed, unsigned) = (i64::from_ne_bytes(bytes), u64::from_ne_bytes(bytes));
        *argument = match scalar {
            Scalar::Long => {
                i32::try_from(signed).map_err(|_| too_wide(signed.into()))?.argument().into_owned()
            }
            Scalar::Ulong => u32::try_from(unsigned)
                .map_err(|_| too_wide(unsigned.into()))?
                .argument()
                .into_owned(),
            _ => (f64::from_ne_bytes(bytes) as f32).argument().into_owned(),
        };
        Ok(())
    }

    /// Compares type names. An argument of the wrong sort altogether is left to validation.
    #[inline]
    pub(super) fn check_type(&self, index: usize, argument: &Argument<'_>) -> Result<()> {
        let (Some(slot), Some(given)) = (self.inner.slots.get(index), argument.element) else {
            return Ok(());
        };
        if slot.built_in.is_none() || slot.built_in == given.built_in {
            return Ok(());
        }
        let (given, cure) = match (slot.kind, &argument.value) {
            (Some(ParamKind::Value), Value::Bytes(_)) => (given.to_string(), "convert the value"),
            (Some(ParamKind::Local), Value::Local(_)) => {
                (format!("Local<{given}>"), "name the element type")
            }
            (Some(ParamKind::Buffer), Value::Memory(_)) => {
                (format!("Buffer<{given}>"), "if that is meant, cast the buffer")
            }
            _ => return Ok(()),
        };
        Err(error!(INVALID_ARG_VALUE, "{}: it got `{given}`", self.info().describe(index))
            .with_cure(cure))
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
        let (range, site) = (range.into(), Site::here());
        args.with_arguments(|arguments| {
            let narrowed = kernel.narrows.then(|| kernel.narrowed(arguments)).transpose()?;
            let arguments = narrowed.as_deref().unwrap_or(arguments);
            // SAFETY: the caller vouches for the launch.
            unsafe { self.launch_erased(kernel, range, arguments, site) }
        })
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    unsafe fn launch_erased(
        &self,
        kernel: &Kernel,
        mut range: NdRange,
        arguments: &[Argument<'_>],
        site: Site,
    ) -> Result<Out> {
        let slots = &kernel.inner.slots;
        // With a wrong count, validation's word on that is the more helpful one.
        if arguments.len() == slots.len() {
            let mut all = arguments.iter().enumerate();
            all.try_for_each(|(index, argument)| kernel.check_type(index, argument))
                .map_err(|error| kernel.blame("launch", error))?;
        }
        let mut args = SmallVec::<[_; 32]>::new();
        args.extend(arguments.iter().map(Argument::lower));
        let uses =
            arguments.iter().zip(slots).filter_map(|(argument, slot)| match &argument.value {
                Value::Memory(memory) => {
                    Some((&***memory, slot.writes && memory.info.flags.kernel_writes()))
                }
                _ => None,
            });
        // Drivers before OpenCL 2.0 do not look up a required group size themselves.
        if range.local_size().is_none()
            && let Some(required) = kernel
                .limits_at(self.inner.info.device)
                .and_then(|limits| limits.required_group_size)
            && let Some(local) = Extent::new(&required[..range.global_size().len()])
        {
            range = range.local(local);
        }
        // SAFETY: the caller vouches for the launch.
        let launch = unsafe { Launch::new(kernel.id(), &range, &args) };
        self.submit_launch(launch, uses, site)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.params().iter().zip(&self.inner.slots).map(|(param, slot)| {
            let checked = slot.built_in.is_some()
                || matches!(slot.kind, Some(ParamKind::Sampler | ParamKind::Image(Some(_))));
            let param = param.as_ref().map_or("?".into(), Param::to_string);
            if checked { param } else { format!("{param} /* unchecked */") }
        });
        write!(f, "{}({})", self.name(), params.collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}
