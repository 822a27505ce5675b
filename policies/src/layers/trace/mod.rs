//! `trace`: `tracing` spans, and a timeline of commands in a Chrome trace file.

mod chrome;
mod timeline;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cladding_core::backend::{
    Adopted, Backend, Build, EventId, Foreign, KernelId, Layer, Object, Profile, ProgramId,
    QueueFlags, QueueId, QueueInfo, Site, Status, Submission,
};
use cladding_core::{Code, Place, Policy, Result, ensure};
use parking_lot::Mutex;
use tracing::{Span, debug_span};

use crate::pins::discard;
use timeline::{Ending, Timeline};

/// With more commands than this outstanding, the oldest is drawn without its times.
const MOST_PENDING: usize = 1 << 16;
/// How long closing waits for each command that is still running.
const PATIENCE: Duration = Duration::from_secs(2);

/// `trace`: [`trace_to`] the file `cladding-trace.json`.
pub fn trace() -> Policy {
    trace_to("cladding-trace.json")
}

/// `trace`: records commands, builds and waits, as `tracing` spans and in a Chrome trace file.
///
/// Perfetto and `chrome://tracing` show the file with a lane per queue and per host thread, and an
/// arrow for each dependency, including those that automatic ordering added. The first context of a
/// process replaces the file, and later ones add to it. It is written as commands end, and is valid
/// JSON after each write.
///
/// Queues get profiling and commands get events, which slows launches down.
pub fn trace_to(path: impl Into<PathBuf>) -> Policy {
    let path: Arc<Path> = path.into().into();
    let make = move |next: &dyn Backend| Trace {
        timeline: Mutex::new(Timeline::new(Arc::clone(&path), next.devices().ok())),
        collecting: Mutex::new(()),
        has_seen_failure: AtomicBool::new(false),
    };
    Policy::new("trace", make).at(Place::Trace)
}

struct Trace {
    /// Never held across a call to the next backend, which may run callbacks.
    timeline: Mutex<Timeline>,
    collecting: Mutex<()>,
    has_seen_failure: AtomicBool,
}

impl Trace {
    /// Runs a call that blocks the host, and draws it on the thread's lane.
    fn blocking<T>(
        &self,
        span: Span,
        name: &str,
        site: Site,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let outcome = in_span(span, call);
        if outcome
            .as_ref()
            .is_err_and(|error| error.code() == Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        {
            self.has_seen_failure.store(true, Ordering::Relaxed);
        }
        self.timeline.lock().host(name, start, site, outcome.as_ref().err());
        outcome
    }

    /// Draws the oldest commands, as far as they have ended.
    ///
    /// Asking for times, unlike asking for a status, orders nothing. So the mock still sees a race
    /// that the program left in. But a command that has failed never gets times.
    fn collect(&self, next: &dyn Backend) {
        let Some(_alone) = self.collecting.try_lock() else {
            return;
        };
        self.drain(next, |event, waiting| match next.profile(event) {
            Ok(profile) => Some(Ending::Timed(profile)),
            Err(_) if waiting >= MOST_PENDING => Some(Ending::Untimed(next.status(event).ok())),
            Err(_) if self.has_seen_failure.load(Ordering::Relaxed) => match next.status(event) {
                Ok(failed @ Status::Failed(_)) => Some(Ending::Untimed(Some(failed))),
                _ => None,
            },
            Err(_) => None,
        });
    }

    /// Draws commands until `ending`, told how many more there are, has no answer for one.
    fn drain(&self, next: &dyn Backend, mut ending: impl FnMut(EventId, usize) -> Option<Ending>) {
        loop {
            let Some((command, waiting)) = self.timeline.lock().take_oldest() else {
                return;
            };
            let event = command.event;
            let Some(ending) = ending(event, waiting) else {
                return self.timeline.lock().put_back(command);
            };
            self.timeline.lock().draw(&command, ending);
            discard(next, event);
        }
    }
}

impl Layer for Trace {
    fn create_queue(&self, next: &dyn Backend, info: QueueInfo, site: Site) -> Result<QueueId> {
        // A file that cannot be written is reported now, and not after the program's work.
        self.timeline.lock().save()?;
        let flags = info.flags | QueueFlags::PROFILING;
        let queue = next.create_queue(QueueInfo { flags, ..info }, site)?;
        self.timeline.lock().add_queue(queue, info);
        Ok(queue)
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let Submission { queue, after, wants_event, site, .. } = submission;
        let (kind, blocks) = (submission.command.kind(), submission.command.blocks());
        let (name, start) = (self.timeline.lock().describe(&submission.command), Instant::now());
        let span = debug_span!("enqueue", command = name, %queue, ?after, %site);
        let call = || next.enqueue(Submission { wants_event: true, ..submission });
        let outcome =
            if blocks { self.blocking(span, kind.name(), site, call) } else { in_span(span, call) };
        let Some(event) = outcome? else {
            return Ok(None);
        };
        // Without a reference of its own the trace loses the command, but the program loses nothing.
        if !wants_event || next.retain_event(event).is_ok() {
            let waiting =
                self.timeline.lock().submit(event, wants_event, (name, start, site), queue, after);
            if blocks || waiting.is_multiple_of(256) || waiting >= MOST_PENDING {
                self.collect(next);
            }
        }
        Ok(wants_event.then_some(event))
    }

    fn flush(&self, next: &dyn Backend, queue: QueueId) -> Result<()> {
        in_span(debug_span!("flush", %queue), || next.flush(queue))
    }

    fn finish(&self, next: &dyn Backend, queue: QueueId, site: Site) -> Result<()> {
        let span = debug_span!("finish", %queue, %site);
        let outcome = self.blocking(span, "finish", site, || next.finish(queue, site));
        self.collect(next);
        outcome
    }

    fn wait(&self, next: &dyn Backend, events: &[EventId], site: Site) -> Result<()> {
        let span = debug_span!("wait", ?events, %site);
        let outcome = self.blocking(span, "wait", site, || next.wait(events, site));
        self.collect(next);
        outcome
    }

    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        let span = debug_span!("build", options = %build.options, site = %build.site);
        self.blocking(span, "build", build.site, || next.build(build))
    }

    fn create_kernel(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        let kernel = next.create_kernel(program, name, site)?;
        self.timeline.lock().label(kernel.into(), name);
        Ok(kernel)
    }

    fn label(&self, next: &dyn Backend, object: Object, label: &str) -> Result<()> {
        next.label(object, label)?;
        self.timeline.lock().label(object, label);
        Ok(())
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        let adopted = next.adopt(foreign, site)?;
        if let Adopted::Queue(queue, info) = adopted {
            self.timeline.lock().add_queue(queue, info);
        }
        Ok(adopted)
    }

    fn create_user_event(&self, next: &dyn Backend, site: Site) -> Result<EventId> {
        let event = next.create_user_event(site)?;
        self.timeline.lock().add_user_event(event);
        Ok(event)
    }

    fn set_user_event(
        &self,
        next: &dyn Backend,
        event: EventId,
        outcome: Result<(), Code>,
        site: Site,
    ) -> Result<()> {
        self.has_seen_failure.fetch_or(outcome.is_err(), Ordering::Relaxed);
        // First, since what waits for the event may be drawn as soon as it is set.
        self.timeline.lock().set_user_event(event, site);
        next.set_user_event(event, outcome, site)
    }

    fn retain_event(&self, next: &dyn Backend, event: EventId) -> Result<()> {
        next.retain_event(event)?;
        self.timeline.lock().retain(event);
        Ok(())
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.timeline.lock().release(object);
        next.release(object, site)
    }

    fn profile(&self, next: &dyn Backend, event: EventId) -> Result<Profile> {
        // A program that works when traced must work when it is not.
        ensure!(
            self.timeline.lock().asked_for_times(event),
            PROFILING_INFO_NOT_AVAILABLE,
            "{event} is not of a profiling queue"
        );
        next.profile(event)
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        let queues = self.timeline.lock().queues();
        queues.into_iter().for_each(|queue| drop(next.flush(queue)));
        let mut patience = PATIENCE;
        self.drain(next, |event, _| {
            let status = poll(next, event, patience);
            if !status.is_some_and(Status::has_ended) {
                patience = Duration::ZERO;
            }
            Some(next.profile(event).map_or(Ending::Untimed(status), Ending::Timed))
        });
        let saved = self.timeline.lock().save();
        next.close().and(saved)
    }
}

fn in_span<T>(span: Span, call: impl FnOnce() -> Result<T>) -> Result<T> {
    span.in_scope(|| call().inspect_err(|error| tracing::debug!(%error)))
}

/// Waits for an event without a blocking call, which might never return, or come from a callback.
fn poll(next: &dyn Backend, event: EventId, patience: Duration) -> Option<Status> {
    let start = Instant::now();
    loop {
        let status = next.status(event).ok()?;
        if status.has_ended() || start.elapsed() >= patience {
            return Some(status);
        }
        thread::sleep(Duration::from_micros(100));
    }
}
