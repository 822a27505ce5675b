//! `time-limit`: turns a call that never returns into an error.

mod helpers;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cladding_core::backend::{
    Backend, Build, Callback, Command, Contents, EventId, HostMemory, KernelId, Layer, MemoryId,
    NewMemory, Object, ProgramId, QueueId, QueueInfo, SamplerId, SamplerInfo, Site, Source, Stage,
    Status, Submission, Target, clone_box,
};
use cladding_core::{Code, Place, Policy, Result, error};

use helpers::Helpers;
use watchdog::Watchdog;

/// The code of every failure that the limit causes.
const LOST: Code = Code::DEVICE_NOT_AVAILABLE;

/// `time-limit`: gives the device up for lost once a call or a callback has waited for `limit`.
///
/// That call fails with `CL_DEVICE_NOT_AVAILABLE`, and so does all later work of the context. A
/// driver cannot be interrupted, so its thread and the context's objects are left behind. Set the
/// limit well above the longest wait that the program expects.
///
/// Calls that may block run on helper threads, and blocking transfers cost one more copy.
pub fn time_limit(limit: Duration) -> Policy {
    let make = move |next: &dyn Backend| {
        let (next, verdict) =
            (clone_box(next).into(), Arc::new(Verdict { limit, is_lost: false.into() }));
        let watchdog = Watchdog::new(Arc::clone(&next), Arc::clone(&verdict));
        TimeLimit { next, verdict, helpers: Helpers::default(), watchdog }
    };
    Policy::new("time-limit", make).at(Place::Driver)
}

struct Verdict {
    limit: Duration,
    is_lost: AtomicBool,
}

impl Verdict {
    fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    fn give_up(&self) {
        self.is_lost.store(true, Ordering::Relaxed);
    }

    fn error(&self) -> cladding_core::Error {
        error!(
            DEVICE_NOT_AVAILABLE,
            "the device did not answer within the time limit of {:?}", self.limit
        )
        .with_cure("open a new context, or raise the limit if the work takes that long")
    }

    fn check(&self) -> Result<()> {
        if self.is_lost() { Err(self.error()) } else { Ok(()) }
    }
}

struct TimeLimit {
    next: Arc<dyn Backend>,
    verdict: Arc<Verdict>,
    helpers: Helpers,
    watchdog: Watchdog,
}

impl TimeLimit {
    /// Makes a call on a helper thread. It owns all that it uses, since it may outlive the caller.
    fn limited<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Backend) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.verdict.check()?;
        let next = Arc::clone(&self.next);
        self.helpers.run(self.verdict.limit, move || call(&*next))?.unwrap_or_else(|| {
            self.verdict.give_up();
            Err(self.verdict.error())
        })
    }

    /// Enqueues the command that `make` builds around `data`, and gives the data back.
    fn blocking<D: Send + 'static>(
        &self,
        submission: &Submission<'_>,
        mut data: D,
        make: impl FnOnce(&mut D) -> Command<'_> + Send + 'static,
    ) -> Result<(Option<EventId>, D)> {
        let Submission { queue, wants_event, site, element_bytes, .. } = *submission;
        let after = submission.after.to_vec();
        self.limited(move |next| {
            let (command, after) = (make(&mut data), &after);
            let event = next.enqueue(Submission {
                queue,
                command,
                after,
                wants_event,
                site,
                element_bytes,
            })?;
            Ok((event, data))
        })
    }
}

/// Forwards operations whose arguments are all owned, within the limit.
macro_rules! limited {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&self, _: &dyn Backend, $($argument: $type),*) -> Result<$output> {
            self.limited(move |next| next.$name($($argument),*))
        }
    )*};
}

impl Layer for TimeLimit {
    limited! {
        fn create_queue(info: QueueInfo, site: Site) -> QueueId;
        fn flush(queue: QueueId) -> ();
        fn finish(queue: QueueId, site: Site) -> ();
        fn allocate_host(bytes: usize) -> Box<dyn HostMemory>;
        fn create_sampler(info: SamplerInfo, site: Site) -> SamplerId;
        fn build(build: Build) -> ProgramId;
        fn program_binary(program: ProgramId, device: usize) -> Vec<u8>;
    }

    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        self.verdict.check()?;
        if !submission.command.blocks() {
            return next.enqueue(submission);
        }
        match std::mem::replace(&mut submission.command, Command::Marker) {
            Command::Read { from, to: Target::Slice(slice), pitch } => {
                // A copy, since the read may leave gaps between its rows as they are.
                let (event, copy) = self.blocking(&submission, slice.to_vec(), move |copy| {
                    Command::Read { from, to: Target::Slice(copy), pitch }
                })?;
                slice.copy_from_slice(&copy);
                Ok(event)
            }
            Command::Write { from: Source::Slice(slice), to, pitch } => {
                let written = self.blocking(&submission, slice.to_vec(), move |copy| {
                    Command::Write { from: Source::Slice(copy), to, pitch }
                });
                Ok(written?.0)
            }
            Command::Map { request, mapping } => {
                let event;
                (event, *mapping) = self.blocking(&submission, None, move |mapping| {
                    Command::Map { request, mapping }
                })?;
                Ok(event)
            }
            command => next.enqueue(Submission { command, ..submission }),
        }
    }

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        let NewMemory { info, contents, site } = new;
        let create = move |next: &dyn Backend, contents: Contents<'_>| {
            next.create_memory(NewMemory { info, contents, site })
        };
        match contents {
            Contents::Undefined => self.limited(move |next| create(next, Contents::Undefined)),
            Contents::Leftover(old) => {
                self.limited(move |next| create(next, Contents::Leftover(old)))
            }
            Contents::Copy(bytes, pitch) => {
                let copy = bytes.to_vec();
                self.limited(move |next| create(next, Contents::Copy(&copy, pitch)))
            }
            // The caller may free this memory once the call has failed.
            Contents::Use(..) => self.verdict.check().and_then(|()| next.create_memory(new)),
        }
    }

    fn create_kernel(
        &self,
        _: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        let name = name.to_owned();
        self.limited(move |next| next.create_kernel(program, &name, site))
    }

    fn wait(&self, _: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        let events = events.to_vec();
        self.limited(move |next| next.wait(&events, site))
    }

    fn status(&self, next: &dyn Backend, event: EventId) -> Result<Status> {
        if self.verdict.is_lost() { Ok(Status::Failed(LOST)) } else { next.status(event) }
    }

    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        self.verdict.check()?;
        next.on_stage(event, stage, self.watchdog.watch(event, stage, callback)?, site)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        match object {
            _ if self.verdict.is_lost() => Ok(()),
            Object::Event(_) => next.release(object, site),
            _ => self.limited(move |next| next.release(object, site)),
        }
    }

    fn close(&self, _: &dyn Backend) -> Result<()> {
        self.watchdog.stop();
        self.limited(|next| next.close())
    }
}

impl Drop for TimeLimit {
    fn drop(&mut self) {
        // A backend that is dropped waits for its commands, and so may never return.
        if self.verdict.is_lost() {
            std::mem::forget(Arc::clone(&self.next));
        }
    }
}
