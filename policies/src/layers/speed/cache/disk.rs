//! The cache's folder: bounded in size, private to the user, and safe between processes.
//!
//! A file is written under another name and then renamed, so a reader sees all of it or none.
//! Nothing is locked or synced: a checksum catches what a crash leaves.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::key::Key;

/// Entries are spread over this many folders, so that making room lists only a part of them.
const SHARDS: u64 = 16;
/// What a file counts for at least, which bounds their number too.
const MIN_CHARGE: u64 = 64 << 10;
/// The ending of every file of ours, finished or not. No other file is ever removed.
const SUFFIX: &str = ".program";
/// How stale the time of an entry's last use may be.
const USE_RESOLUTION: Duration = Duration::from_secs(600);

pub(super) struct Disk<'a> {
    pub(super) folder: &'a Path,
    pub(super) max_bytes: u64,
}

impl Disk<'_> {
    fn shard(&self, key: &Key) -> PathBuf {
        self.folder.join("programs").join(&key.to_hex()[..1])
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.shard(key).join(format!("{key}{SUFFIX}"))
    }

    fn fits(&self, bytes: u64) -> bool {
        bytes <= self.max_bytes / SHARDS
    }

    pub(super) fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        // Opening a pipe would block.
        path.symlink_metadata().ok().filter(Metadata::is_file)?;
        let mut file = File::open(&path).ok()?;
        let facts =
            file.metadata().ok().filter(|facts| is_private(facts) && self.fits(facts.len()))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        if facts.modified().ok()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            // At worst the entry is evicted early.
            _ = File::options()
                .write(true)
                .open(path)
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(bytes)
    }

    pub(super) fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        if !self.fits(bytes.len() as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let shard = self.shard(key);
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&shard)?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&shard)?;
        file.write_all(bytes)?;
        file.persist(self.path(key))?;
        self.evict(&shard)
    }

    /// Removes the entries that were used longest ago, until the shard is within its part.
    fn evict(&self, shard: &Path) -> io::Result<()> {
        // Another process may remove any file at any time.
        let ours = |file: io::Result<fs::DirEntry>| {
            let path = file.ok()?.path();
            let facts = path.symlink_metadata().ok()?;
            let is_ours = path.as_os_str().as_encoded_bytes().ends_with(SUFFIX.as_bytes());
            is_ours.then_some((facts.modified().ok()?, facts.len(), path))
        };
        let mut files: Vec<_> = shard.read_dir()?.filter_map(ours).collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            if !self.fits(kept + bytes) {
                _ = fs::remove_file(path);
            }
            kept += bytes.max(MIN_CHARGE);
        }
        Ok(())
    }
}

/// An entry is code that will run, so nobody else may have been able to write it.
#[cfg(unix)]
fn is_private(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o022 == 0
}

/// The folder's access list, which files inherit, keeps others out.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}
