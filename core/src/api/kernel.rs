//! Kernels, and the type checks on their arguments.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::args::Named;
use super::owned::Owned;
use super::queue::Use;
use super::repeats::History;
use super::types::{BuiltIn, Type};
use super::{Argument, Device, Program};
use crate::backend::{Arg, KernelId, KernelInfo, KernelLimits, Param, ParamKind};
use crate::{Error, Result, error};

/// A kernel function. It holds no arguments, so threads can share it. Clones are cheap and equal.
///
/// It prints as its signature, in which `/* unchecked */` marks each parameter whose type arguments
/// cannot be checked against: a struct or a typedef, which drivers know only by name.
#[derive(Clone)]
pub struct Kernel {
    inner: Arc<Inner>,
    pub(super) narrows: bool,
}

struct Inner {
    owned: Owned<KernelId>,
    program: Option<Program>,
    info: Arc<KernelInfo>,
    slots: Vec<Slot>,
    history: History,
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
        let inner = Inner { owned, program, info, slots, history: History::default() };
        Ok(Self { inner: Arc::new(inner), narrows: false })
    }

    #[inline]
    pub(super) fn owned(&self) -> &Owned<KernelId> {
        &self.inner.owned
    }

    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// Its parameters, each `None` if the driver does not describe it.
    #[inline]
    pub fn params(&self) -> &[Option<Param>] {
        &self.info().params
    }

    /// All that the driver says about it.
    #[inline]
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

    #[inline]
    pub(super) fn limits_at(&self, device: usize) -> Option<&KernelLimits> {
        self.info().limits.get(device)?.as_ref()
    }

    /// Its program, unless the kernel was adopted from a raw handle.
    pub fn program(&self) -> Option<&Program> {
        self.inner.program.as_ref()
    }

    /// Its handle beneath the typed API.
    #[inline]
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

    /// Whether a 64-bit value of this type is to be narrowed for a parameter.
    pub(super) fn narrows_to(&self, index: usize, given: Option<BuiltIn>) -> bool {
        self.narrows && self.inner.slots.get(index).is_some_and(|slot| slot.built_in != given)
    }

    #[inline]
    pub(super) fn history(&self) -> &History {
        &self.inner.history
    }

    /// The memory that a launch with these arguments uses.
    #[inline]
    pub(super) fn uses<'a>(&self, typed: &[Argument<'a>]) -> impl Iterator<Item = Use<'a>> + Clone {
        typed.iter().zip(&self.inner.slots).filter_map(|(argument, slot)| match argument.object {
            Some(Named::Memory(memory)) => {
                Some((&**memory, slot.writes && memory.info.flags.kernel_writes()))
            }
            _ => None,
        })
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
        self.refuse_type(index, argument.arg, given)
    }

    #[cold]
    fn refuse_type(&self, index: usize, arg: Arg<'_>, given: Type) -> Result<()> {
        let (given, cure) = match (self.inner.slots[index].kind, arg) {
            (Some(ParamKind::Value), Arg::Bytes(_)) => (given.to_string(), "convert the value"),
            (Some(ParamKind::Local), Arg::Local(_)) => {
                (format!("Local<{given}>"), "name the element type")
            }
            (Some(ParamKind::Buffer), Arg::Memory(_)) => {
                (format!("Buffer<{given}>"), "if that is meant, cast the buffer")
            }
            _ => return Ok(()),
        };
        Err(error!(INVALID_ARG_VALUE, "{}: it got `{given}`", self.info().describe(index))
            .with_cure(cure))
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
