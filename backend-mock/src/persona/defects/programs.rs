//! Options that a driver refuses or needs, and launches that it cannot make.

use cladding_core::backend::{
    Arg, Backend, Build, Command, EventId, HandleMap, Input, KernelId, Launch, Layer, MemoryFlags,
    MemoryId, NewMemory, Object, Options, ProgramId, Shape, Site, Submission,
};
use cladding_core::{BuildLog, Result, ensure, error};
use parking_lot::Mutex;

use super::Alarm;
use super::memory::named_by;
use crate::Kind;

/// How a driver departs from the standard's build options.
pub(super) enum Dialect {
    RefusesW,
    /// A space in an include path takes a backslash, and quotes are refused.
    EscapesSpaces,
    /// The quotes around an include path count as a part of it, so nothing is found there.
    KeepsQuotes,
}

impl Layer for Dialect {
    fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
        let mut follows_include = false;
        for word in build.options.words_mut() {
            let is_path = follows_include || word.starts_with("-I");
            follows_include = word == "-I";
            let is_refused = match self {
                Self::RefusesW => word == "-w",
                Self::EscapesSpaces => is_path && word.contains('"'),
                Self::KeepsQuotes => false,
            };
            ensure!(!is_refused, INVALID_BUILD_OPTIONS, "the driver refuses the option {word}");
            match self {
                Self::EscapesSpaces if is_path => *word = word.replace("\\ ", "\" \""),
                // The mock's compiler strips quotes, so the folder is spoiled in another way.
                Self::KeepsQuotes if is_path && word.contains('"') => word.push_str("%22"),
                _ => {}
            }
        }
        next.build(build)
    }
}

/// What a kernel that uses local memory is really limited to.
pub(super) enum LocalMemory {
    SingleItems,
    UpTo32Kib,
}

fn local_bytes(next: &dyn Backend, launch: &Launch<'_>) -> Result<u64> {
    let info = next.kernel_info(launch.kernel())?;
    let own = info.limits.iter().flatten().map(|limits| limits.local_bytes).max();
    let passed =
        launch.args().iter().map(|arg| if let Arg::Local(bytes) = *arg { bytes as u64 } else { 0 });
    Ok(passed.fold(own.unwrap_or(0), u64::saturating_add))
}

impl Layer for LocalMemory {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Launch(launch) = &submission.command {
            let bytes = local_bytes(next, launch)?;
            let is_group =
                launch.range().local_size().is_some_and(|size| size.iter().any(|&items| items > 1));
            match self {
                Self::SingleItems => ensure!(
                    bytes == 0 || !is_group,
                    INVALID_WORK_GROUP_SIZE,
                    "the driver runs kernels with local memory in groups of one"
                ),
                Self::UpTo32Kib => ensure!(
                    bytes <= 32 << 10,
                    OUT_OF_RESOURCES,
                    "the driver cannot give a kernel {bytes} bytes of local memory"
                ),
            }
        }
        next.enqueue(submission)
    }
}

/// A buffer past the reported limit needs a flag, and a kernel that uses one needs a build option.
pub(super) struct WideAddresses {
    alarm: Alarm,
    /// The large buffers, and the programs and kernels that can address them.
    wide: Mutex<HandleMap<Object, ()>>,
}

impl WideAddresses {
    const FLAG: MemoryFlags = MemoryFlags::from_bits_retain(1 << 23);
    const OPTION: &str = "-cl-intel-greater-than-4GB-buffer-required";

    pub(super) fn new(alarm: Alarm) -> Self {
        Self { alarm, wide: Mutex::default() }
    }

    fn is_wide(&self, object: impl Into<Object>) -> bool {
        self.wide.lock().contains_key(&object.into())
    }

    fn note<H: Copy + Into<Object>>(&self, is_wide: bool, made: Result<H>) -> Result<H> {
        made.inspect(|&id| self.wide.lock().extend(is_wide.then(|| (id.into(), ()))))
    }
}

impl Layer for WideAddresses {
    fn create_memory(&self, next: &dyn Backend, mut new: NewMemory<'_>) -> Result<MemoryId> {
        let limit = next.devices()?[0].max_mem_alloc_bytes;
        let is_wide = matches!(new.info.shape, Shape::Buffer { bytes } if bytes as u64 > limit);
        ensure!(
            !is_wide || new.info.flags.contains(Self::FLAG),
            INVALID_BUFFER_SIZE,
            "a buffer may have up to {limit} bytes"
        );
        new.info.flags.remove(Self::FLAG);
        self.note(is_wide, next.create_memory(new))
    }

    fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
        let is_wide = match &build.input {
            Input::Link(parts) => parts.iter().all(|&part| self.is_wide(part)),
            _ => build.options.contains(Self::OPTION),
        };
        build.options.remove(Self::OPTION);
        self.note(is_wide, next.build(build))
    }

    fn create_kernel(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        self.note(self.is_wide(program), next.create_kernel(program, name, site))
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Launch(launch) = &submission.command
            && !self.is_wide(launch.kernel())
            && named_by(&submission.command).into_iter().any(|memory| self.is_wide(memory))
        {
            let symptom =
                "the kernel was built for 32-bit offsets, and would silently use the wrong bytes";
            self.alarm.report(Kind::OutOfBounds, symptom, submission.site);
        }
        next.enqueue(submission)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.wide.lock().remove(&object);
        next.release(object, site)
    }
}

/// With argument info, a kernel that has no parameters gives assembly that does not parse.
pub(super) struct Misassembly;

impl Layer for Misassembly {
    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        // Looking at the text costs no kernel object, which a call log would show.
        let lacks_parameters = |kernel: &str| {
            let parameters = kernel.split_once('(').and_then(|(_, rest)| rest.split_once(')'));
            parameters.is_some_and(|(list, _)| matches!(list.trim(), "" | "void"))
        };
        if let Input::Source(source) = &build.input
            && build.options.contains(Options::ARG_INFO)
            && source.split("kernel void").skip(1).any(lacks_parameters)
        {
            let device = next.devices()?[0].name.clone();
            let text = "ptxas fatal: Parsing error near '}': syntax error".into();
            let error = error!(BUILD_PROGRAM_FAILURE, "the program has errors");
            return Err(error.with_logs(vec![BuildLog { device, text }]));
        }
        next.build(build)
    }
}
