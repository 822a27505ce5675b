//! The layers that win time must never change what a program sees.

mod allocations;
mod bounce;
mod cache;
mod cache_keys;
mod doze;
mod overlap;
mod polling;
mod pool;
mod relay;
mod repeats;
mod staging;

use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cladding::backend::{
    Around, Backend, Build, Command, Contents, EventId, Input, Interceptor, Layer, MemoryId,
    NewMemory, Operation, ProgramId, Source, Submission, Target,
};
use cladding::mock::Mock;
use cladding::{
    Buffer, Context, Device, Kernel, Outcome, Place, Policy, Queue, Result, Stack, error,
};
use libtest_mimic::Trial;

use crate::support::{self, On, Subject};

/// Rusticl gets none of these layers, and cannot run some of the cases.
const PLACES: &[On] = &[On::Mock, On::Pocl, On::Named];
const MOCK: &[On] = &[On::Mock];

pub(crate) fn trials() -> Vec<Trial> {
    let topics = [
        allocations::trials(),
        bounce::trials(),
        cache::trials(),
        cache_keys::trials(),
        doze::trials(),
        overlap::trials(),
        polling::trials(),
        pool::trials(),
        relay::trials(),
        repeats::trials(),
        staging::trials(),
    ];
    topics.into_iter().flatten().collect()
}

const BUMP: &str =
    "kernel void bump(global uint* data, uint amount) { data[get_global_id(0)] += amount; }";

fn bump_kernel(context: &Context) -> Result<Kernel> {
    context.build(BUMP)?.kernel("bump")
}

fn bump<Out: Outcome>(
    queue: &Queue<Out>,
    kernel: &Kernel,
    data: &Buffer<u32>,
    amount: u32,
) -> Result<Out> {
    // SAFETY: there is an element for each work-item.
    unsafe { queue.launch(kernel, data.len(), (data, amount)) }
}

/// What reaches the backend.
#[derive(Clone, Copy)]
enum Seen {
    Reuse,
    /// A transfer of owned memory, which in these tests is a chunk.
    Piece,
    Marker,
    SourceBuild,
    BinaryBuild,
}

#[derive(Clone, Default)]
struct Spy(Arc<[AtomicUsize; 5]>);

impl Spy {
    /// How often it was seen since this was last asked.
    fn take(&self, what: Seen) -> usize {
        self.0[what as usize].swap(0, Relaxed)
    }

    fn note(&self, what: Seen, happened: bool) {
        self.0[what as usize].fetch_add(happened.into(), Relaxed);
    }
}

impl Layer for Spy {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        self.note(Seen::Reuse, matches!(new.contents, Contents::Leftover(_)));
        next.create_memory(new)
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let command = &submission.command;
        self.note(Seen::Marker, matches!(command, Command::Marker));
        self.note(
            Seen::Piece,
            matches!(
                command,
                Command::Read { to: Target::Owned(_), .. }
                    | Command::Write { from: Source::Owned(_), .. }
            ),
        );
        next.enqueue(submission)
    }

    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        self.note(
            Seen::SourceBuild,
            matches!(build.input, Input::Source(_) | Input::Compile { .. }),
        );
        self.note(Seen::BinaryBuild, matches!(build.input, Input::Binaries(_)));
        next.build(build)
    }
}

fn beneath<L: Layer + Clone>(name: &'static str, layer: &L) -> Policy {
    let layer = layer.clone();
    Policy::new(name, move |_| layer.clone()).at(Place::Faults)
}

/// A context with just these layers, and a spy beneath them.
fn open(device: &Device, layers: impl IntoIterator<Item = Policy>) -> Result<(Context, Spy)> {
    let spy = Spy::default();
    let stack = Stack::from_iter(layers).with(beneath("spy", &spy));
    Ok((Context::new(slice::from_ref(device), stack)?, spy))
}

fn device_of(mock: &Mock) -> Result<Device> {
    Ok(Device::all(Arc::new(mock.clone()))?.remove(0))
}

/// Runs a test on the subject or, for the mock, on a new one that must end with no finding.
fn checked(subject: &Subject, test: impl FnOnce(&Device) -> support::Outcome) -> support::Outcome {
    if subject.on != On::Mock {
        return test(&subject.device);
    }
    let mock = Mock::new();
    test(&device_of(&mock)?)?;
    Ok(mock.finish()?)
}

/// Lists tests that take a device, for [`checked`] to run.
macro_rules! checked_cases {
    ($places:expr => $($test:ident),+ $(,)?) => {{
        $(let $test = |subject: &$crate::support::Subject| $crate::speed::checked(subject, $test);)+
        $crate::support::cases![$places => $($test),+]
    }};
}

use checked_cases;

/// Fails one call, counted down to. Releasing and closing must succeed, or a leak would be due.
struct FailOnce(Arc<AtomicUsize>);

impl Interceptor for FailOnce {
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_exempt = matches!(operation, Operation::Release | Operation::Close);
        if !is_exempt && self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1)
        {
            return Err(error!(OUT_OF_HOST_MEMORY, "injected"));
        }
        call()
    }
}

/// Runs a program once for each call that it makes beneath the layers, failing that call. It must
/// then succeed or give that very error, and leave the mock with no finding.
fn survives_each_failure(
    layers: impl Fn() -> Vec<Policy>,
    program: impl Fn(&Context) -> Result<()>,
) -> support::Outcome {
    for call in 1.. {
        let (mock, countdown) = (Mock::new(), Arc::new(AtomicUsize::new(call)));
        let left = Arc::clone(&countdown);
        let fault =
            Policy::new("fault", move |_| Around(FailOnce(Arc::clone(&left)))).at(Place::Faults);
        let opened = open(&device_of(&mock)?, layers().into_iter().chain([fault]));
        if let Err(error) = opened.and_then(|(context, _)| program(&context)) {
            assert_eq!(error.cause(), "injected", "call {call}: {error}");
        }
        mock.finish().map_err(|findings| format!("call {call}: {findings}"))?;
        if countdown.load(Relaxed) > 0 {
            break;
        }
    }
    Ok(())
}
