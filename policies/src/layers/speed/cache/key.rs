//! The key of a build: a hash of everything that its result depends on.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use blake3::Hasher;
use cladding_core::backend::Options;
use cladding_core::info::DeviceInfo;

use super::directives;

pub(super) type Key = blake3::Hash;

/// Changes whenever an entry's format does.
const FORMAT: &str = "cladding program cache 1";
/// Past either of these, a source is not cached.
const MAX_INCLUDED_FILES: usize = 4096;
const MAX_INCLUDED_BYTES: u64 = 64 << 20;

/// How the names of variables begin that change what a driver compiles.
const DRIVER_VARIABLES: [&str; 11] = [
    "AMD_OCL_",
    "CL_CONFIG_",
    "CLVK_",
    "CPATH",
    "C_INCLUDE_PATH",
    "CUDA_FORCE_",
    "GPU_",
    "IGC_",
    "OCLGRIND_",
    "POCL_",
    "RUSTICL_",
];

/// How the options begin that name no file.
const PLAIN_OPTIONS: [&str; 7] = ["-D", "-U", "-cl-", "-W", "-w", "-g", "-O"];

/// The key of building a source on these devices, or `None` if that depends on something unknown.
pub(super) fn of<'a>(
    source: &str,
    options: &Options,
    devices: impl Iterator<Item = &'a DeviceInfo>,
) -> Option<Key> {
    let mut hash = Fields(Hasher::new_derive_key(FORMAT));
    for device in devices {
        hash.add_device(device);
    }
    hash.add_environment();
    hash.add(options.to_string());
    hash.add(source);
    hash.add_includes(source, &search_path(options)?)?;
    Some(hash.0.finalize())
}

/// The folders given with `-I`, or `None` if an option might read files in some other way.
fn search_path(options: &Options) -> Option<Vec<PathBuf>> {
    let mut folders = Vec::new();
    let mut words = options.words().iter().map(String::as_str);
    while let Some(word) = words.next() {
        if let Some(joined) = word.strip_prefix("-I") {
            let folder = if joined.is_empty() { words.next()? } else { joined };
            // Drivers differ on quotes and backslashes, so every reading is searched.
            let unquoted = folder.replace('"', "");
            folders.extend([folder.into(), unquoted.replace("\\ ", " ").into(), unquoted.into()]);
        } else if matches!(word, "-D" | "-U") {
            words.next()?;
        } else if word.starts_with("-Wp,")
            || !PLAIN_OPTIONS.iter().any(|start| word.starts_with(start))
        {
            return None;
        }
    }
    folders.dedup();
    (!directives::is_unkeyable(&options.to_string())).then_some(folders)
}

struct Fields(Hasher);

impl Fields {
    /// Each field has its length before it, so that no two lists hash alike.
    fn add(&mut self, field: impl AsRef<[u8]>) {
        let field = field.as_ref();
        self.0.update(&(field.len() as u64).to_le_bytes()).update(field);
    }

    /// No single string identifies a driver, so this takes them all.
    fn add_device(&mut self, device: &DeviceInfo) {
        let platform = &device.platform;
        for text in [
            &platform.name,
            &platform.vendor,
            &platform.version,
            &platform.profile,
            &platform.extensions,
            &device.name,
            &device.vendor,
            &device.version,
            &device.driver_version,
            &device.profile,
            &device.extensions,
        ] {
            self.add(text);
        }
        self.add(format!(
            "{:?}",
            (
                (device.vendor_id, device.kind, device.address_bits, device.endian_little),
                (device.max_work_group_size, device.local_mem_bytes, device.image_support),
                (&device.opencl_c_version, &device.opencl_c_features),
            )
        ));
    }

    fn add_environment(&mut self) {
        let mut variables: Vec<_> = std::env::vars_os()
            .filter(|(name, _)| {
                let name = name.to_string_lossy();
                DRIVER_VARIABLES.iter().any(|start| name.starts_with(start))
                    && !name.contains("CACHE")
            })
            .collect();
        variables.sort();
        self.add(variables.len().to_le_bytes());
        for (name, value) in variables {
            self.add(name.as_encoded_bytes());
            self.add(value.as_encoded_bytes());
        }
    }

    /// Adds every file that any driver could take for each include, and the absence of the others.
    /// The key then holds whatever order the driver searches in.
    fn add_includes(&mut self, source: &str, folders: &[PathBuf]) -> Option<()> {
        let mut pending = vec![(PathBuf::new(), directives::includes(source)?)];
        let mut seen = HashSet::new();
        let mut room = MAX_INCLUDED_BYTES;
        while let Some((beside, names)) = pending.pop() {
            for name in names {
                let mut found = false;
                let nearby = [beside.as_path(), Path::new(".")];
                for folder in nearby.into_iter().chain(folders.iter().map(PathBuf::as_path)) {
                    let Some((path, size)) = locate(&folder.join(&name))? else {
                        self.add("absent");
                        continue;
                    };
                    found = true;
                    self.add(path.as_os_str().as_encoded_bytes());
                    if seen.insert(path.clone()) {
                        room =
                            room.checked_sub(size).filter(|_| seen.len() <= MAX_INCLUDED_FILES)?;
                        let text = std::fs::read(&path).ok()?;
                        self.add(&text);
                        let names = directives::includes(&String::from_utf8_lossy(&text))?;
                        pending.push((path.parent()?.into(), names));
                    }
                }
                // The driver may find it where we cannot look.
                found.then_some(())?;
            }
        }
        Some(())
    }
}

/// A file's path from the root and its size; `Some(None)` if there is no such file; and `None` for
/// something that cannot be read twice alike, such as a pipe.
fn locate(path: &Path) -> Option<Option<(PathBuf, u64)>> {
    let facts = match path.metadata() {
        Ok(facts) if facts.is_dir() => return Some(None),
        Ok(facts) => Some(facts).filter(|facts| facts.is_file())?,
        Err(error) => {
            return matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                .then_some(None);
        }
    };
    // A link is not followed, since its own includes are looked for beside the link.
    let folder = Path::new(".").join(path.parent()?).canonicalize().ok()?;
    Some(Some((folder.join(path.file_name()?), facts.len())))
}
