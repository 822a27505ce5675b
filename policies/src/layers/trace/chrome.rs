//! The Chrome trace format, and a file of it that contexts append to.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use cladding_core::backend::Site;
use cladding_core::{Result, error};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// Events are saved once they take this much room, or the last save is this old.
const MOST_UNSAVED_BYTES: usize = 1 << 16;
const SAVE_INTERVAL: Duration = Duration::from_millis(200);
const ENDING: &str = "\n]\n";

/// The files that this process has begun. The lock is held for each write.
static BEGUN: Mutex<BTreeSet<Arc<Path>>> = Mutex::new(BTreeSet::new());
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// What the format calls a thread.
#[derive(Clone, Copy)]
pub(super) struct Lane(u64);

/// A stretch of a lane.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub(super) lane: Lane,
    pub(super) start: Instant,
    pub(super) length: Duration,
}

impl Slice {
    pub(super) fn end(&self) -> Instant {
        self.start + self.length
    }
}

/// One context's part of a file, which the format calls a process.
pub(super) struct Chrome {
    path: Arc<Path>,
    process: u64,
    unsaved: String,
    saved_at: Instant,
    /// The first failure to write, after which the file is left alone.
    failure: Option<io::Error>,
}

impl Chrome {
    pub(super) fn new(path: Arc<Path>, name: &str) -> Self {
        LazyLock::force(&EPOCH);
        // The program may change its directory while it runs.
        let path = std::path::absolute(&path).map_or(path, Arc::from);
        let mut chrome = Self {
            path,
            process: unique(),
            unsaved: String::new(),
            saved_at: Instant::now(),
            failure: None,
        };
        chrome.push(json!({ "ph": "M", "name": "process_name", "args": { "name": name } }));
        chrome
    }

    pub(super) fn lane(&mut self, name: &str) -> Lane {
        let lane = unique();
        self.push(
            json!({ "ph": "M", "name": "thread_name", "tid": lane, "args": { "name": name } }),
        );
        Lane(lane)
    }

    pub(super) fn slice(&mut self, slice: Slice, name: &str, site: Site, problem: Option<String>) {
        let mut args = json!({ "site": site.to_string() });
        if let Some(problem) = problem {
            args["problem"] = problem.into();
        }
        let (tid, ts, dur) = (slice.lane.0, micros(slice.start - *EPOCH), micros(slice.length));
        self.push(
            json!({ "ph": "X", "name": name, "tid": tid, "ts": ts, "dur": dur, "args": args }),
        );
    }

    /// Viewers attach each end to the slice that encloses it, and the middle is in no neighbour.
    pub(super) fn arrow(&mut self, from: Slice, to: Slice) {
        let id = unique();
        for (phase, slice) in [("s", from), ("f", to)] {
            let (tid, ts) = (slice.lane.0, micros(slice.start + slice.length / 2 - *EPOCH));
            self.push(json!({ "ph": phase, "bp": "e", "name": "after", "cat": "after", "id": id, "tid": tid, "ts": ts }));
        }
    }

    fn push(&mut self, mut event: Value) {
        event["pid"] = self.process.into();
        self.unsaved += &format!(",\n{event}");
        if self.unsaved.len() > MOST_UNSAVED_BYTES || self.saved_at.elapsed() > SAVE_INTERVAL {
            // The failure is kept, and reported when the context closes.
            let _ = self.save();
        }
    }

    pub(super) fn save(&mut self) -> Result<()> {
        if self.failure.is_none() && !self.unsaved.is_empty() {
            self.failure = append(&self.path, &self.unsaved).err();
            if let Some(cause) = &self.failure {
                tracing::warn!(path = %self.path.display(), %cause, "the trace cannot be written");
            }
        }
        self.unsaved.clear();
        self.saved_at = Instant::now();
        self.failure.as_ref().map_or(Ok(()), |cause| {
            Err(error!(
                OUT_OF_RESOURCES,
                "the trace cannot be written to {}: {cause}",
                self.path.display()
            ))
        })
    }
}

/// Adds events, each with a comma before it, in front of the file's closing bracket.
fn append(path: &Arc<Path>, events: &str) -> io::Result<()> {
    let mut begun = BEGUN.lock();
    let mut file =
        File::options().write(true).create(true).truncate(!begun.contains(path)).open(path)?;
    begun.insert(Arc::clone(path));
    match file.metadata()?.len().checked_sub(ENDING.len() as u64) {
        Some(end) => {
            file.seek(SeekFrom::Start(end))?;
            file.write_all([events, ENDING].concat().as_bytes())
        }
        None => file.write_all(["[", &events[1..], ENDING].concat().as_bytes()),
    }
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}
