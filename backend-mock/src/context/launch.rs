//! Launches: arguments captured at the enqueue, and handed to the executor or a stub.

use std::sync::Arc;

use cladding_core::backend::{self, Addressing, Arg, Filter, NdRange, SamplerInfo};
use cladding_core::info::DeviceInfo;
use cladding_core::{Code, Error, Result, ensure, error};
use cladding_opencl_c::run::{self, Argument, Footprint, GroupOrder, Permission};
use cladding_opencl_c::{ImageAccess, ImageKind, Parameter, ParameterKind, Signature};
use smallvec::SmallVec;

use super::checks::Checks;
use super::history::Bytes;
use super::memory::MemoryObject;
use super::objects::Objects;
use super::work::Reach;
use crate::kernel::{Entry, Kernel, image_kind};
use crate::shared::Shared;
use crate::{Finding, Kind};

/// The most work-items in a group whose size the mock picks.
const PICKED_GROUP_SIZE: usize = 256;

/// Up to this many work-groups, each of their orders is an option of the schedule.
const MOST_PERMUTED: usize = 4;

/// How many shuffles of more groups there are. A walk over every order tries one.
const SHUFFLES: u32 = 1 << 16;

pub(super) struct Launch {
    kernel: Arc<Kernel>,
    entry: Entry,
    asked: NdRange,
    range: run::NdRange,
    args: Vec<Captured>,
}

enum Captured {
    Bytes(SmallVec<[u8; 16]>),
    Null,
    Local(usize),
    Sampler(run::Sampler),
    Memory {
        object: Arc<MemoryObject>,
        label: Option<Arc<str>>,
        image: Option<ImageKind>,
        may_write: bool,
    },
}

impl Launch {
    pub(super) fn new(
        launch: backend::Launch<'_>,
        objects: &Objects,
        (index, device): (usize, &DeviceInfo),
    ) -> Result<Self> {
        let kernel = Arc::clone(&objects.kernels.get(launch.kernel())?.0);
        let entry = kernel.entries[index].clone().ok_or_else(|| {
            error!(INVALID_PROGRAM_EXECUTABLE, "the kernel was not built for the queue's device")
        })?;
        let signature = entry.signature();
        let (expected, given) = (signature.parameters.len(), launch.args().len());
        ensure!(
            expected == given,
            INVALID_KERNEL_ARGS,
            "the kernel takes {expected} arguments, and {given} were given"
        );
        let pairs = launch.args().iter().zip(&signature.parameters);
        let args = pairs.map(|(arg, parameter)| capture(*arg, parameter, objects));
        Ok(Self {
            args: args.collect::<Result<_>>()?,
            range: whole_range(launch.range(), signature, device)?,
            asked: *launch.range(),
            kernel,
            entry,
        })
    }

    pub(super) fn reach(&self) -> impl Iterator<Item = Reach<'_>> {
        self.args.iter().filter_map(|arg| match arg {
            Captured::Memory { object, may_write, .. } => {
                Some((&**object, object.extent(), *may_write))
            }
            _ => None,
        })
    }

    /// Returns how long it took on the virtual clock: a nanosecond for each step.
    pub(super) fn run(self, shared: &Shared, checks: &mut Checks<'_>) -> Result<u64, Code> {
        if self.asked.is_empty() {
            return Ok(0);
        }
        let arguments: SmallVec<[_; 8]> = self.args.iter().map(Captured::lend).collect();
        let ran = match &self.kernel.stub {
            Some(stub) => stub(&self.asked, &arguments)
                .map(|footprints| (footprints, 0))
                .map_err(|reason| format!("the stub does not suit the launch: {reason}")),
            None => self.execute(&arguments, shared, checks),
        };
        let (footprints, steps) = ran.map_err(|message| {
            checks.raise(Finding::new(Kind::CannotRun, message));
            Code::OUT_OF_RESOURCES
        })?;
        for (arg, Footprint { read, written }) in self.args.iter().zip(footprints) {
            for (pieces, writes) in [(read, false), (written, true)] {
                if let (Captured::Memory { object, .. }, Some(bytes)) = (arg, Bytes::of(pieces)) {
                    checks.uses_bytes(object, bytes, writes);
                }
            }
        }
        Ok(steps)
    }

    fn execute(
        &self,
        arguments: &[Argument<'_>],
        shared: &Shared,
        checks: &mut Checks<'_>,
    ) -> Result<(Vec<Footprint>, u64), String> {
        let mut settings = shared.recipe.settings.clone();
        let per_axis = (0..3).map(|axis| self.range.global[axis].div_ceil(self.range.local[axis]));
        settings.group_order = group_order(per_axis.fold(1, usize::saturating_mul), shared);
        let Entry { instance, index } = &self.entry;
        let outcome = instance.launch(*index, &self.range, arguments, &settings);
        let outcome = outcome.map_err(|error| error.to_string())?;
        for finding in outcome.findings {
            checks.raise(Finding::of_kernel(finding));
        }
        shared.print(&outcome.printed);
        Ok((outcome.footprints, outcome.steps))
    }
}

fn group_order(groups: usize, shared: &Shared) -> GroupOrder {
    if groups > MOST_PERMUTED {
        return match shared.chooser.lock().choose(SHUFFLES, 2) {
            0 => GroupOrder::Ascending,
            seed => GroupOrder::Seeded(seed.into()),
        };
    }
    let mut number = shared.choose((1..=groups).product());
    if number == 0 {
        return GroupOrder::Ascending;
    }
    let mut left: Vec<_> = (0..groups).collect();
    let pick = |among: usize| {
        let group = left.remove(number % among);
        number /= among;
        group
    };
    GroupOrder::Explicit((1..=groups).rev().map(pick).collect())
}

/// The range with a local size, which is picked here if the caller gave none.
fn whole_range(range: &NdRange, kernel: &Signature, device: &DeviceInfo) -> Result<run::NdRange> {
    let widen = |values: &[usize], unused| [0, 1, 2].map(|i| *values.get(i).unwrap_or(&unused));
    let global = widen(range.global_size(), 1);
    let given = range.local_size().map(|local| widen(local, 1));
    let local = given.or(kernel.required_work_group_size).unwrap_or_else(|| {
        let mut room = device.max_work_group_size.clamp(1, PICKED_GROUP_SIZE);
        let limits = widen(&device.max_work_item_sizes, 1);
        [0, 1, 2].map(|axis| {
            let sizes = 1..=room.min(limits[axis]).min(global[axis]);
            let size = sizes.rev().find(|&size| global[axis].is_multiple_of(size));
            room /= size.unwrap_or(1);
            size.unwrap_or(1)
        })
    });
    let may_be_ragged = device.has_non_uniform_groups() && !kernel.uniform_work_groups;
    let suits = |i: usize| local[i] > 0 && (may_be_ragged || global[i].is_multiple_of(local[i]));
    ensure!(
        (0..3).all(suits),
        INVALID_WORK_GROUP_SIZE,
        "the local size {:?} does not divide the global size {:?}",
        &local[..range.global_size().len()],
        range.global_size()
    );
    Ok(run::NdRange {
        dimensions: range.global_size().len(),
        offset: widen(range.global_offset().unwrap_or_default(), 0),
        global,
        local,
    })
}

/// Validation checks arguments only as far as the driver describes them, so sizes are ours to check.
fn capture(arg: Arg<'_>, parameter: &Parameter, objects: &Objects) -> Result<Captured> {
    let refusal = |code, takes: &str| {
        let Parameter { name, type_name, .. } = parameter;
        Err(Error::new(code, format!("`{type_name} {name}` takes {takes}")))
    };
    let memory = match arg {
        Arg::Memory(id) => Some(objects.memory(id)?),
        _ => None,
    };
    let image = memory.and_then(|object| object.info.image());
    let captured = |object: &Arc<MemoryObject>, image, may_write: bool| Captured::Memory {
        object: Arc::clone(object),
        label: object.label(),
        image,
        may_write: may_write && object.info.flags.kernel_writes(),
    };
    match (parameter.kind, arg, memory) {
        (ParameterKind::Value { bytes }, Arg::Bytes(value), _) if value.len() == bytes => {
            Ok(Captured::Bytes(SmallVec::from_slice(value)))
        }
        (ParameterKind::Value { bytes }, ..) => {
            refusal(Code::INVALID_ARG_SIZE, &format!("a value of {bytes} bytes"))
        }
        (ParameterKind::Global | ParameterKind::Constant, Arg::Null, _) => Ok(Captured::Null),
        (ParameterKind::Global | ParameterKind::Constant, _, Some(object)) if image.is_none() => {
            Ok(captured(object, None, !parameter.is_const))
        }
        (ParameterKind::Global | ParameterKind::Constant, ..) => {
            refusal(Code::INVALID_MEM_OBJECT, "a buffer")
        }
        (ParameterKind::Local, Arg::Local(bytes @ 1..), _) => Ok(Captured::Local(bytes)),
        (ParameterKind::Local, ..) => refusal(Code::INVALID_ARG_SIZE, "a size of local memory"),
        (ParameterKind::Sampler, Arg::Sampler(id), _) => {
            Ok(Captured::Sampler(sampler(objects.samplers.get(id)?.0)))
        }
        (ParameterKind::Sampler, ..) => refusal(Code::INVALID_SAMPLER, "a sampler"),
        (ParameterKind::Image(kind, access), _, Some(object))
            if image.is_some_and(|image| image.kind == image_kind(kind)) =>
        {
            let may_write = access != ImageAccess::ReadOnly;
            Ok(captured(object, Some(kind), may_write))
        }
        (ParameterKind::Image(..), ..) => refusal(Code::INVALID_MEM_OBJECT, "such an image"),
    }
}

fn sampler(info: SamplerInfo) -> run::Sampler {
    run::Sampler {
        normalized: info.normalized,
        addressing: match info.addressing {
            Addressing::CLAMP_TO_EDGE => run::Addressing::ClampToEdge,
            Addressing::CLAMP => run::Addressing::Clamp,
            Addressing::REPEAT => run::Addressing::Repeat,
            Addressing::MIRRORED_REPEAT => run::Addressing::MirroredRepeat,
            _ => run::Addressing::None,
        },
        filter: match info.filter {
            Filter::LINEAR => run::Filter::Linear,
            _ => run::Filter::Nearest,
        },
    }
}

impl Captured {
    fn lend(&self) -> Argument<'_> {
        let (object, label, image) = match self {
            Self::Bytes(bytes) => return Argument::Bytes(bytes),
            Self::Null => return Argument::Null,
            Self::Local(bytes) => return Argument::Local(*bytes),
            Self::Sampler(sampler) => return Argument::Sampler(*sampler),
            Self::Memory { object, label, image, .. } => (object, label, image),
        };
        let flags = object.info.flags;
        let view = run::View {
            memory: &object.storage.memory,
            range: object.extent(),
            permission: match (flags.kernel_reads(), flags.kernel_writes()) {
                (true, true) => Permission::ReadWrite,
                (true, false) => Permission::ReadOnly,
                (false, _) => Permission::WriteOnly,
            },
            label: label.as_deref(),
        };
        let (Some(kind), Some(format), Some(info)) = (*image, object.format, object.info.image())
        else {
            return Argument::Buffer(view);
        };
        let row = info.size[0] * format.texel_bytes();
        Argument::Image(run::Image {
            view,
            kind,
            format,
            size: info.size,
            pitch_bytes: [row, row * info.size[1]],
        })
    }
}
