//! The cache's settings, and its two levels: memory, then disk.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::disk::Disk;
use super::entry::Entry;
use super::key::Key;

const MAX_MEMORY_BYTES: usize = 64 << 20;
const MAX_MEMORY_ENTRIES: usize = 1024;

/// What the whole process holds in memory, the latest used first.
static MEMORY: Mutex<VecDeque<Held>> = Mutex::new(VecDeque::new());

/// An encoded entry of the cache in some folder.
struct Held {
    folder: Option<PathBuf>,
    key: Key,
    bytes: Arc<[u8]>,
}

/// The settings of [`program_cache`](super::program_cache).
///
/// ```
/// # use cladding_core::Stack;
/// # use cladding_policies::layers::ProgramCache;
/// let stack = Stack::new().with(ProgramCache::in_folder("target/kernels").max_bytes(64 << 20));
/// ```
#[derive(Clone, Debug)]
pub struct ProgramCache {
    folder: Option<PathBuf>,
    max_bytes: u64,
    pub(super) on_second_sight: bool,
}

impl Default for ProgramCache {
    /// The user's cache: in `CLADDING_CACHE_DIR` if that is set, or else in `cladding` within the
    /// platform's cache folder.
    fn default() -> Self {
        let chosen = std::env::var_os("CLADDING_CACHE_DIR").filter(|folder| !folder.is_empty());
        Self {
            folder: chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("cladding"))),
            ..Self::in_memory()
        }
    }
}

impl ProgramCache {
    /// A cache that writes nothing to disk.
    pub fn in_memory() -> Self {
        Self { folder: None, max_bytes: 512 << 20, on_second_sight: false }
    }

    /// A cache in this folder, which is made when first needed.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..Self::in_memory() }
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
        Self { on_second_sight: true, ..self }
    }

    fn disk(&self) -> Option<Disk<'_>> {
        Some(Disk { folder: self.folder.as_deref()?, max_bytes: self.max_bytes })
    }

    pub(super) fn get(&self, key: &Key) -> Option<Entry> {
        let decode = |bytes: Arc<[u8]>| Some((Entry::decode(&bytes, key)?, bytes));
        let held = MEMORY
            .lock()
            .iter()
            .find(|held| self.is_entry(held, key))
            .map(|held| held.bytes.clone());
        let (entry, bytes) = match held.and_then(decode) {
            Some(built @ (Entry::Built(_), _)) => built,
            // Another process may have got further.
            seen => self.disk().and_then(|disk| decode(disk.read(key)?.into())).or(seen)?,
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

    fn is_entry(&self, held: &Held, key: &Key) -> bool {
        held.key == *key && held.folder == self.folder
    }

    fn hold(&self, key: &Key, bytes: Arc<[u8]>) {
        let mut memory = MEMORY.lock();
        memory.retain(|held| !self.is_entry(held, key));
        memory.push_front(Held { folder: self.folder.clone(), key: *key, bytes });
        memory.truncate(MAX_MEMORY_ENTRIES);
        let mut room = MAX_MEMORY_BYTES;
        memory.retain(|held| room.checked_sub(held.bytes.len()).map(|left| room = left).is_some());
    }
}
