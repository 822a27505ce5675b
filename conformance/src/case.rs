//! A case: its name, what it needs, what it risks, and its function.

use cladding_core::QueueFlags;
use cladding_core::info::{DeviceInfo, PartitionProperty, Version};

use crate::Subject;
use crate::check::Outcome;
use crate::lab::Lab;

/// One behaviour that a backend must have.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    path: &'static str,
    terms: Terms,
    pub(crate) run: fn(&Lab<'_>) -> Outcome,
}

impl Case {
    pub(crate) const fn new(
        path: &'static str,
        terms: Terms,
        run: fn(&Lab<'_>) -> Outcome,
    ) -> Self {
        Self { path, terms, run }
    }

    /// Every case, group by group.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        crate::cases::GROUPS.iter().copied().flatten()
    }

    /// The case of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|case| case.name() == name)
    }

    /// Its group and the behaviour, such as `buffers::a_fill_takes_every_pattern_size`.
    pub fn name(&self) -> &'static str {
        self.path.trim_start_matches("cladding_conformance::cases::")
    }

    /// The part of its name before the `::`.
    pub fn group(&self) -> &'static str {
        self.name().split_once("::").unwrap_or_default().0
    }

    /// What a subject must have for it to run.
    pub fn needs(&self) -> &'static [Need] {
        self.terms.needs
    }

    /// What it has been seen to do to some driver.
    pub fn hazard(&self) -> Hazard {
        self.terms.hazard
    }

    /// Whether a bare backend must pass it. The others are what programs commonly assume and the
    /// specification leaves open, so it is the default layers that promise them.
    pub fn is_required(&self) -> bool {
        self.terms.is_required
    }
}

/// The worst that a case has been seen to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    /// It fails at worst.
    None,
    /// It may hang or abort the process.
    Process,
    /// It takes gigabytes, and may hang a GPU beyond the end of the process.
    Device,
}

/// Something that the specification makes optional, and a case depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// A compiler for OpenCL C.
    Compiler,
    /// A compiler and a linker, for programs of its own rather than those that the cases share.
    /// These cases are the slow ones.
    Builds,
    /// SPIR-V with 64-bit addresses.
    SpirV,
    /// Images and samplers.
    Images,
    /// An extension of the device.
    Extension(&'static str),
    /// Double precision.
    Doubles,
    /// At least this version of OpenCL.
    Version(u32, u32),
    /// Queues with these properties.
    Queues(QueueFlags),
    /// Two compute units that can be split in this way.
    Partition(PartitionProperty),
    /// The host and device timers.
    Timers,
    /// A [second device](Subject::beside), or two sub-devices in its place.
    TwoDevices,
    /// Buffers of this many bytes.
    Allocation(u64),
    /// Sub-buffers that overlap each other, which a layer refuses for one driver.
    Overlaps,
    /// The layer of this name.
    Layer(&'static str),
}

impl Need {
    /// Why a subject whose device has these facts does not meet the need, if it does not.
    pub(crate) fn lack(self, subject: &Subject, info: &DeviceInfo) -> Option<String> {
        let splits = |how| {
            let mut known = info.partition_properties.iter().flatten();
            info.max_compute_units >= 2 && known.any(|&other| other == how)
        };
        let (is_met, what): (bool, String) = match self {
            Self::Compiler => (info.compiler_available, "a compiler".into()),
            Self::Builds => (
                info.compiler_available && info.linker_available == Some(true),
                "a compiler and a linker".into(),
            ),
            Self::SpirV => (
                info.address_bits == 64 && info.il_version.iter().any(|il| il.contains("SPIR-V")),
                "SPIR-V".into(),
            ),
            Self::Images => (info.image_support, "images".into()),
            Self::Extension(name) => (info.has_extension(name), name.into()),
            Self::Doubles => (info.has_fp64(), "double precision".into()),
            Self::Version(major, minor) => (
                info.opencl_version() >= Version::new(major, minor),
                format!("OpenCL {major}.{minor}"),
            ),
            Self::Queues(flags) => (
                info.queue_on_host_properties.contains(flags),
                flags.iter_names().map(|(name, _)| format!("{name} queues")).collect(),
            ),
            Self::Partition(how) => (splits(how), format!("two compute units and {how}")),
            Self::Timers => {
                (info.platform.host_timer_resolution_ns > Some(0), "a host timer".into())
            }
            Self::TwoDevices => (
                subject.second.is_some() || splits(PartitionProperty::EQUALLY),
                "a second device, or sub-devices".into(),
            ),
            Self::Allocation(bytes) => {
                (info.max_mem_alloc_bytes >= bytes, format!("buffers of {} MiB", bytes >> 20))
            }
            Self::Overlaps => {
                (subject.stack.get("refuse-overlaps").is_none(), "overlapping sub-buffers".into())
            }
            Self::Layer(name) => (subject.stack.get(name).is_some(), format!("the layer `{name}`")),
        };
        (!is_met).then(|| format!("it needs {what}"))
    }
}

/// What the cases in one row of a table have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    needs: &'static [Need],
    hazard: Hazard,
    is_required: bool,
}

/// The terms of a case that runs anywhere.
pub(crate) const ALWAYS: Terms = given(&[]);

pub(crate) const fn given(needs: &'static [Need]) -> Terms {
    Terms { needs, hazard: Hazard::None, is_required: true }
}

impl Terms {
    pub(crate) const fn risking(self, hazard: Hazard) -> Self {
        Self { hazard, ..self }
    }

    /// The specification lets a driver fail these, commonly by hanging.
    pub(crate) const fn unspecified(self) -> Self {
        Self { is_required: false, ..self.risking(Hazard::Process) }
    }
}

/// A group's table: rows of `terms => function, function;`.
macro_rules! cases {
    ($($terms:expr => $($run:ident),+ $(,)?;)+) => {
        pub(super) const CASES: &[$crate::Case] = &[$($(
            $crate::Case::new(concat!(module_path!(), "::", stringify!($run)), $terms, $run),
        )+)+];
    };
}

pub(crate) use cases;
