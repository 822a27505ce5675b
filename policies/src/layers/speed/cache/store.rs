//! The cache's settings, and its two levels: memory, then disk.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::disk::Disk;
use super::entry::Entry;
use super::key::Key;

const MAX_MEMORY_BYTES: usize = 64 << 20;
const MAX_MEMORY_ENTRIES: usize = 1024;

/// Encoded entries, the latest used first.
type Memory = Mutex<VecDeque<(Key, Arc<[u8]>)>>;

/// The settings of [`program_cache`](super::program_cache). Clones share what is kept in memory.
///
/// ```
/// # use cladding_core::Stack;
/// # use cladding_policies::layers::ProgramCache;
/// let stack = Stack::new().with(ProgramCache::in_folder("target/kernels").max_bytes(64 << 20));
/// ```
#[derive(Clone)]
pub struct ProgramCache {
    folder: Option<PathBuf>,
    max_bytes: u64,
    pub(super) on_second_sight: bool,
    memory: Arc<Memory>,
}

impl Default for ProgramCache {
    /// The user's cache: in `CLADDING_CACHE_DIR` if that is set, or else in `cladding` within the
    /// platform's cache folder.
    fn default() -> Self {
        static MEMORY: LazyLock<Arc<Memory>> = LazyLock::new(Arc::default);
        let chosen = std::env::var_os("CLADDING_CACHE_DIR").filter(|folder| !folder.is_empty());
        Self {
            folder: chosen
                .map(PathBuf::from)
                .or_else(|| Some(dirs::cache_dir()?.join("cladding"))),
            memory: Arc::clone(&MEMORY),
            ..Self::in_memory()
        }
    }
}

impl ProgramCache {
    /// A cache that writes nothing to disk.
    pub fn in_memory() -> Self {
        Self {
            folder: None,
            max_bytes: 512 << 20,
            on_second_sight: false,
            memory: Arc::default(),
        }
    }

    /// A cache in this folder, which is made when first needed.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..Self::in_memory()
        }
    }

    /// Bounds the folder, by default to 512 MiB. An entry may take a sixteenth of that.
    #[must_use]
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Keeps a program only when it is built a second time, for drivers that compile again to give
    /// a binary.
    #[must_use]
    pub fn on_second_sight(self) -> Self {
        Self {
            on_second_sight: true,
            ..self
        }
    }

    fn disk(&self) -> Option<Disk<'_>> {
        Some(Disk {
            folder: self.folder.as_deref()?,
            max_bytes: self.max_bytes,
        })
    }

    pub(super) fn get(&self, key: &Key) -> Option<Entry> {
        let decode = |bytes: Arc<[u8]>| Some((Entry::decode(&bytes, key)?, bytes));
        let held = self
            .memory
            .lock()
            .iter()
            .find(|held| held.0 == *key)
            .map(|held| held.1.clone());
        let (entry, bytes) = match held.and_then(decode) {
            Some(built @ (Entry::Built(_), _)) => built,
            // Another process may have got further.
            seen => self
                .disk()
                .and_then(|disk| decode(disk.read(key)?.into()))
                .or(seen)?,
        };
        self.hold(key, bytes);
        Some(entry)
    }

    pub(super) fn put(&self, key: &Key, entry: &Entry) {
        let Some(bytes) = entry.encode(key) else {
            return;
        };
        if let Some(disk) = self.disk()
            && let Err(error) = disk.write(key, &bytes)
        {
            tracing::debug!(%error, folder = ?disk.folder, "a program is cached in memory only");
        }
        self.hold(key, bytes.into());
    }

    fn hold(&self, key: &Key, bytes: Arc<[u8]>) {
        let mut memory = self.memory.lock();
        memory.retain(|held| held.0 != *key);
        memory.push_front((*key, bytes));
        memory.truncate(MAX_MEMORY_ENTRIES);
        let mut room = MAX_MEMORY_BYTES;
        memory.retain(|held| {
            room.checked_sub(held.1.len())
                .map(|left| room = left)
                .is_some()
        });
    }
}

impl fmt::Debug for ProgramCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramCache")
            .field("folder", &self.folder)
            .field("max_bytes", &self.max_bytes)
            .field("on_second_sight", &self.on_second_sight)
            .finish_non_exhaustive()
    }
}
