//! Places commands on lanes and on the host's clock, and joins them with arrows.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use cladding_core::backend::{
    Command, EventId, HandleMap, Object, Profile, QueueFlags, QueueId, QueueInfo, Region, Site,
    Status,
};
use cladding_core::info::DeviceInfo;
use cladding_core::{Error, Result};
use parking_lot::Mutex;

use super::chrome::{Chrome, Lane, Slice};

/// The commands of an out-of-order queue that overlap in time are spread over this many lanes.
const MOST_LANES: usize = 16;

/// `chrome://tracing` rounds to this. It nests a slice that then ends with the one before, and
/// loses its arrows.
const RESOLUTION: Duration = Duration::from_micros(1);

/// A slice of no length shares its instant with the next, and viewers mix up their arrows.
const SHORTEST: Duration = Duration::from_nanos(2);

/// Where a command or a user event was drawn, once it has been.
type Mark = Arc<OnceLock<Slice>>;

/// How a command ended, as far as that is known.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Timed(Profile),
    Untimed(Option<Status>),
}

/// A command that has yet to be drawn. The layer holds a reference to its event.
pub(super) struct Pending {
    pub(super) event: EventId,
    site: Site,
    name: String,
    enqueued: Instant,
    track: Arc<Mutex<Track>>,
    after: Vec<Mark>,
    mark: Mark,
}

/// A queue's lanes, each with the time from which it is free.
struct Track {
    name: String,
    info: QueueInfo,
    lanes: Vec<(Lane, Instant)>,
}

impl Track {
    fn new(queue: QueueId, info: QueueInfo) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { name: queue.to_string(), info, lanes: Vec::new() }))
    }
}

/// An event that the layers above hold.
struct Known {
    mark: Mark,
    references: usize,
    asked_for_times: bool,
}

pub(super) struct Timeline {
    chrome: Chrome,
    devices: Arc<[DeviceInfo]>,
    tracks: HandleMap<QueueId, Arc<Mutex<Track>>>,
    threads: HashMap<ThreadId, Lane>,
    events: HandleMap<EventId, Known>,
    labels: HashMap<Object, String>,
    pending: VecDeque<Pending>,
}

impl Timeline {
    pub(super) fn new(path: Arc<Path>, devices: Option<Arc<[DeviceInfo]>>) -> Self {
        let devices = devices.unwrap_or_default();
        let names: Vec<_> = devices.iter().map(|device| device.name.trim()).collect();
        Self {
            chrome: Chrome::new(path, &names.join(", ")),
            devices,
            tracks: HandleMap::default(),
            threads: HashMap::new(),
            events: HandleMap::default(),
            labels: HashMap::new(),
            pending: VecDeque::new(),
        }
    }

    pub(super) fn save(&mut self) -> Result<()> {
        self.chrome.save()
    }

    pub(super) fn add_queue(&mut self, queue: QueueId, info: QueueInfo) {
        self.tracks.insert(queue, Track::new(queue, info));
    }

    pub(super) fn queues(&self) -> Vec<QueueId> {
        let on_host = self
            .tracks
            .iter()
            .filter(|(_, track)| !track.lock().info.flags.contains(QueueFlags::ON_DEVICE));
        on_host.map(|(queue, _)| *queue).collect()
    }

    pub(super) fn label(&mut self, object: Object, label: &str) {
        match object {
            Object::Queue(queue) => {
                if let Some(track) = self.tracks.get(&queue) {
                    track.lock().name = label.into();
                }
            }
            Object::Kernel(_) | Object::Memory(_) => drop(self.labels.insert(object, label.into())),
            _ => {}
        }
    }

    /// A command in a few words, with its objects' labels.
    pub(super) fn describe(&self, command: &Command<'_>) -> String {
        let name = |object: Object| {
            self.labels.get(&object).cloned().unwrap_or_else(|| object.to_string())
        };
        let (kind, memory) = (command.kind(), |region: &Region| name(region.memory.into()));
        match command {
            Command::Launch(launch) => name(launch.kernel().into()),
            Command::Read { from: region, .. }
            | Command::Write { to: region, .. }
            | Command::Fill { to: region, .. } => format!("{kind} {}", memory(region)),
            Command::Map { request, .. } => format!("{kind} {}", memory(&request.region)),
            Command::Copy { from, to } => format!("{kind} {} to {}", memory(from), memory(to)),
            _ => kind.to_string(),
        }
    }

    pub(super) fn retain(&mut self, event: EventId) {
        self.events.entry(event).and_modify(|known| known.references += 1);
    }

    pub(super) fn release(&mut self, object: Object) {
        match object {
            Object::Event(event) => match self.events.get_mut(&event) {
                Some(known) if known.references > 1 => known.references -= 1,
                _ => drop(self.events.remove(&event)),
            },
            Object::Queue(queue) => drop(self.tracks.remove(&queue)),
            _ => drop(self.labels.remove(&object)),
        }
    }

    pub(super) fn asked_for_times(&self, event: EventId) -> bool {
        self.events.get(&event).is_none_or(|known| known.asked_for_times)
    }

    pub(super) fn add_user_event(&mut self, event: EventId) {
        let known = Known { mark: Mark::default(), references: 1, asked_for_times: true };
        self.events.insert(event, known);
    }

    pub(super) fn set_user_event(&mut self, event: EventId, site: Site) {
        let slice = self.host(&format!("set {event}"), Instant::now(), site, None);
        if let Some(known) = self.events.get(&event) {
            let _ = known.mark.set(slice);
        }
    }

    /// Draws a call that has just returned, on its thread's lane.
    pub(super) fn host(
        &mut self,
        name: &str,
        start: Instant,
        site: Site,
        error: Option<&Error>,
    ) -> Slice {
        let thread = thread::current();
        // Threads that have ended cannot be told from the others. A live one just gets a new lane.
        if self.threads.len() > 1024 {
            self.threads.clear();
        }
        let lane = *self.threads.entry(thread.id()).or_insert_with(|| {
            self.chrome.lane(&format!("host: {}", thread.name().unwrap_or("thread")))
        });
        let slice = Slice { lane, start, length: start.elapsed() };
        self.chrome.slice(slice, name, site, error.map(Error::to_string));
        slice
    }

    /// Notes an enqueued command, and returns how many are waiting to be drawn.
    pub(super) fn submit(
        &mut self,
        event: EventId,
        is_handed_out: bool,
        (name, enqueued, site): (String, Instant, Site),
        queue: QueueId,
        after: &[EventId],
    ) -> usize {
        let track = self.tracks.get(&queue).cloned();
        let track = track.unwrap_or_else(|| Track::new(queue, QueueInfo::default()));
        let mark = Mark::default();
        if is_handed_out {
            let asked_for_times = track.lock().info.flags.contains(QueueFlags::PROFILING);
            self.events
                .insert(event, Known { mark: Arc::clone(&mark), references: 1, asked_for_times });
        }
        let after = after.iter().filter_map(|event| self.events.get(event));
        let after = after.map(|known| Arc::clone(&known.mark)).collect();
        self.pending.push_back(Pending { event, site, name, enqueued, track, after, mark });
        self.pending.len()
    }

    /// The oldest command, and how many others there are. Drawing in this order draws each command
    /// after those that it waited for.
    pub(super) fn take_oldest(&mut self) -> Option<(Pending, usize)> {
        self.pending.pop_front().map(|command| (command, self.pending.len()))
    }

    pub(super) fn put_back(&mut self, command: Pending) {
        self.pending.push_front(command);
    }

    pub(super) fn draw(&mut self, command: &Pending, ending: Ending) {
        // Devices have clocks of their own, which drift. So only the differences are the device's.
        let (delay, length, problem) = match ending {
            Ending::Timed(times) => {
                let delay = Duration::from_nanos(times.started_ns.saturating_sub(times.queued_ns));
                (delay, times.duration(), None)
            }
            Ending::Untimed(status) => (
                Duration::ZERO,
                Duration::ZERO,
                Some(match status {
                    Some(Status::Failed(code)) => format!("failed with {code}"),
                    Some(Status::Complete) | None => "the driver gave no times".into(),
                    Some(_) => "it had not ended".into(),
                }),
            ),
        };
        let causes: Vec<_> = command.after.iter().filter_map(|mark| mark.get().copied()).collect();
        let start = causes.iter().map(Slice::end).fold(command.enqueued + delay, Instant::max);
        let slice = self.place(&mut command.track.lock(), start, length.max(SHORTEST));
        self.chrome.slice(slice, &command.name, command.site, problem);
        causes.into_iter().for_each(|cause| self.chrome.arrow(cause, slice));
        let _ = command.mark.set(slice);
    }

    /// Finds a lane that is free at `start`, or else starts later on the one that is free first.
    fn place(&mut self, track: &mut Track, start: Instant, length: Duration) -> Slice {
        let most = if track.info.is_in_order() { 1 } else { MOST_LANES };
        if track.lanes.len() < most && track.lanes.iter().all(|(_, free)| *free > start) {
            let name = match self.devices.get(track.info.device) {
                Some(device) if self.devices.len() > 1 => {
                    format!("{} on {}", track.name, device.name.trim())
                }
                _ => track.name.clone(),
            };
            track.lanes.push((self.chrome.lane(&name), start));
        }
        let lanes = track.lanes.iter_mut();
        let (lane, free) =
            lanes.min_by_key(|(_, free)| start.max(*free)).expect("there is a lane by now");
        let earliest = *free + RESOLUTION.saturating_sub(length);
        let slice = Slice { lane: *lane, start: start.max(earliest), length };
        *free = slice.end();
        slice
    }
}
