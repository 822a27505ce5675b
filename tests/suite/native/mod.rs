//! The OpenCL backend on its own, called as a careless layer might call it.

mod arguments;
mod hostile;
mod lifetimes;

use cladding::backend::{
    Arg, Backend, Build, Command, EventId, Input, KernelId, Launch, MemoryId, NdRange, NewMemory,
    Pitch, ProgramId, QueueId, QueueInfo, Region, Site, Submission, Target,
};
use cladding::{Code, Result};
use libtest_mimic::Trial;

use crate::support::Subject;

pub(crate) fn trials() -> Vec<Trial> {
    [arguments::trials(), hostile::trials(), lifetimes::trials()].into_iter().flatten().collect()
}

const SET: &str =
    "kernel void set(global uchar *to, uchar value) { to[get_global_id(0)] = value; }";

/// A bare backend with one queue.
struct Rig {
    backend: Box<dyn Backend>,
    queue: QueueId,
}

impl Rig {
    fn new(subject: &Subject) -> Result<Self> {
        let backend = subject.backend()?;
        let queue = backend.create_queue(QueueInfo::default(), Site::here())?;
        Ok(Self { backend, queue })
    }

    /// A buffer whose every byte is `value`.
    fn buffer(&self, bytes: usize, value: u8) -> Result<MemoryId> {
        let buffer = self.backend.create_memory(NewMemory::buffer(bytes))?;
        self.run(Command::Fill { to: Region::span(buffer, 0, bytes), pattern: &[value] })?;
        Ok(buffer)
    }

    fn build(&self, input: Input, options: &str) -> Result<ProgramId> {
        self.backend.build(Build {
            input,
            options: options.into(),
            devices: vec![0],
            site: Site::here(),
        })
    }

    fn set_kernel(&self) -> Result<KernelId> {
        let program = self.build(Input::Source(SET.into()), "-cl-kernel-arg-info")?;
        self.backend.create_kernel(program, "set", Site::here())
    }

    fn run(&self, command: Command<'_>) -> Result<()> {
        self.backend.enqueue(Submission::new(self.queue, command)).map(drop)
    }

    fn start(&self, command: Command<'_>, after: &[EventId]) -> Result<EventId> {
        let submission =
            Submission { after, wants_event: true, ..Submission::new(self.queue, command) };
        Ok(self.backend.enqueue(submission)?.expect("an event was wanted"))
    }

    fn launch(&self, kernel: KernelId, range: impl Into<NdRange>, args: &[Arg<'_>]) -> Result<()> {
        let range = range.into();
        // SAFETY: these tests either stay within their buffers or are refused.
        self.run(Command::Launch(unsafe { Launch::new(kernel, &range, args) }))
    }

    fn read(&self, buffer: MemoryId, bytes: usize) -> Result<Vec<u8>> {
        let mut host = vec![0xEE; bytes];
        self.run(read(Region::span(buffer, 0, bytes), Target::Slice(&mut host)))?;
        Ok(host)
    }
}

fn read(from: Region, to: Target<'_>) -> Command<'_> {
    Command::Read { from, to, pitch: Pitch::TIGHT }
}

#[track_caller]
fn refused<T>(outcome: Result<T>, code: Code, cause: &str) {
    let error = outcome.map(drop).expect_err("it should have been refused");
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}
