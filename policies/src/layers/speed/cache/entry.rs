//! What is kept of a build, and its form as bytes.

use cladding_core::backend::{KernelInfo, ProgramInfo};
use serde::{Deserialize, Serialize};

use super::key::Key;

pub(super) enum Entry {
    /// The source was built once, and its binary not yet fetched.
    Seen,
    Built(Built),
}

pub(super) struct Built {
    pub(super) facts: Facts,
    /// One for each device of the build.
    pub(super) binaries: Vec<Vec<u8>>,
}

/// What drivers forget about a program when they load its binary.
#[derive(Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) program: ProgramInfo,
    pub(super) kernels: Vec<KernelInfo>,
}

impl Entry {
    /// A checksum, then parts that each have their length before them: the facts as JSON, and the
    /// binaries. The checksum depends on the key, so an entry under another's name is damaged.
    pub(super) fn encode(&self, key: &Key) -> Option<Vec<u8>> {
        let mut body = Vec::new();
        if let Self::Built(Built { facts, binaries }) = self {
            for part in [&serde_json::to_vec(facts).ok()?].into_iter().chain(binaries) {
                body.extend((part.len() as u64).to_le_bytes());
                body.extend(part);
            }
        }
        Some([blake3::keyed_hash(key.as_bytes(), &body).as_bytes(), &body[..]].concat())
    }

    /// `None` if the bytes are damaged.
    pub(super) fn decode(bytes: &[u8], key: &Key) -> Option<Self> {
        let (checksum, mut body) = bytes.split_first_chunk()?;
        (blake3::keyed_hash(key.as_bytes(), body) == *checksum).then_some(())?;
        let mut parts = Vec::new();
        while let Some((length, rest)) = body.split_first_chunk() {
            let part;
            (part, body) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            parts.push(part);
        }
        let Some((facts, binaries)) = parts.split_first() else {
            return Some(Self::Seen);
        };
        Some(Self::Built(Built {
            facts: serde_json::from_slice(facts).ok()?,
            binaries: binaries.iter().map(|binary| binary.to_vec()).collect(),
        }))
    }
}
