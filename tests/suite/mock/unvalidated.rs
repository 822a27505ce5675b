//! Layers run beneath validation, so the mock must stand any call.

use std::ptr::NonNull;

use cladding::backend::{
    Area, Arg, Backend, Build, Command, Contents, DeviceId, Driver, ImageFormat, ImageInfo,
    ImageKind, Input, KernelId, Launch, MapAccess, MapRequest, MemoryFlags, MemoryId, MemoryInfo,
    NdRange, NewMemory, Pitch, QueueId, QueueInfo, Region, Shape, Site, Source, Submission, Target,
    Unmanaged,
};
use cladding::mock::{Kind, Mock};
use cladding::{Code, Result};
use libtest_mimic::Trial;
use proptest::prelude::*;

use crate::support::{Outcome, plain, property};

pub(super) fn trials() -> Vec<Trial> {
    plain![any_numbers_in_any_call_give_a_result_or_an_error]
}

const HOST_BYTES: usize = 64;

struct Caller {
    backend: Box<dyn Backend>,
    queue: QueueId,
    kernel: KernelId,
    memory: Vec<MemoryId>,
    /// What objects are made over. It outlives the backend.
    host: NonNull<[u8]>,
}

impl Caller {
    fn region(&self, [pick, kind, a, b, c, d]: [usize; 6]) -> Region {
        let (origin, size) = ([a, c % 2, 0], [b, d, 1]);
        let pitch = Pitch { row: c, slice: a };
        let areas = [
            Area::Span { offset: a, bytes: b },
            Area::Rect { origin, size, pitch },
            Area::Pixels { origin, size },
        ];
        Region { memory: self.memory[pick % self.memory.len()], area: areas[kind % 3] }
    }

    fn create(&mut self, [pick, kind, a, b, c, d]: [usize; 6]) -> Result<()> {
        let parent = self.memory[pick % self.memory.len()];
        let image = ImageInfo {
            kind: ImageKind::IMAGE2D,
            format: ImageFormat::RGBA8,
            size: [a, b, 1],
            buffer: (c == 1).then_some(parent),
        };
        let shapes = [
            Shape::Buffer { bytes: a },
            Shape::SubBuffer { parent, offset: b, bytes: a },
            Shape::Image(image),
        ];
        let pitch = Pitch { row: c, slice: 0 };
        // SAFETY: the memory outlives the backend, and nothing else uses it.
        let host = unsafe { Unmanaged::new(self.host) };
        let contents = [
            Contents::Undefined,
            Contents::Copy(&[1; HOST_BYTES], pitch),
            Contents::Use(host, pitch),
        ];
        let info = MemoryInfo { shape: shapes[kind % 3], flags: MemoryFlags::empty() };
        let new = NewMemory { info, contents: contents[d % 3], site: Site::here() };
        self.memory.push(self.backend.create_memory(new)?);
        Ok(())
    }

    fn enqueue(&self, command: Command<'_>, element_bytes: usize) -> Result<()> {
        let submission = Submission::new(self.queue, command);
        self.backend.enqueue(Submission { element_bytes, ..submission }).map(drop)
    }

    fn call(&mut self, which: usize, first: [usize; 6], second: [usize; 6]) -> Result<()> {
        let (from, to, [a, b, c, ..]) = (self.region(first), self.region(second), second);
        let (pitch, mut host, mut mapped) = (Pitch { row: a, slice: 0 }, [7; HOST_BYTES], None);
        let request = MapRequest {
            region: from,
            access: [MapAccess::Read, MapAccess::Write][a % 2],
            blocking: b % 2 == 0,
        };
        let range = NdRange::from(a % 9).local(b).offset(c);
        let args = [Arg::Memory(from.memory), Arg::Local(first[5])];
        let command = match which {
            0 | 1 => return self.create(first),
            2 => return self.backend.release(from.memory.into(), Site::here()),
            3 => Command::Read { from, to: Target::Slice(&mut host), pitch },
            4 => Command::Write { from: Source::Slice(&host), to: from, pitch },
            5 => Command::Copy { from, to },
            6 => Command::Fill { to, pattern: &host[..first[2] % 20] },
            7 => Command::Map { request, mapping: &mut mapped },
            // SAFETY: this runs only on the mock, which checks every access.
            _ => Command::Launch(unsafe { Launch::new(self.kernel, &range, &args) }),
        };
        self.enqueue(command, c)?;
        self.enqueue(Command::Unmap(&mut mapped), 0)
    }
}

fn any_numbers_in_any_call_give_a_result_or_an_error() -> Outcome {
    let huge = [16, usize::MAX >> 24, usize::MAX / 2, usize::MAX];
    let mostly_small = Vec::from_iter((0..5).cycle().take(50).chain(huge));
    let numbers = || prop::array::uniform6(prop::sample::select(mostly_small.clone()));
    let calls = prop::collection::vec((0..9_usize, numbers(), numbers()), 100);
    property(150, calls, |calls| {
        let mut host = [0_u8; HOST_BYTES];
        let mock = Mock::builder().findings_fail_calls(false).build();
        let (backend, site) = (mock.open(&[DeviceId(0)])?, Site::here());
        let program = backend.build(Build {
            input: Input::Source(include_str!("../testing/kernels.cl").into()),
            options: "".into(),
            devices: vec![0],
            site,
        })?;
        let mut caller = Caller {
            queue: backend.create_queue(QueueInfo::default(), site)?,
            kernel: backend.create_kernel(program, "reverse", site)?,
            memory: vec![backend.create_memory(NewMemory::buffer(HOST_BYTES))?],
            host: NonNull::from(&mut host[..]),
            backend,
        };
        for (which, first, second) in calls {
            _ = caller.call(which, first, second);
        }
        caller.backend.close()?;
        let closed = caller.backend.flush(caller.queue).map_err(|error| error.code());
        prop_assert_eq!(closed, Err(Code::INVALID_CONTEXT));
        let findings = mock.findings();
        prop_assert!(!findings.kinds().contains(&Kind::Panic), "{findings}");
        Ok(())
    })
}
