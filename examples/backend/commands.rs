//! What each command does to memory.

use std::ptr::NonNull;

use cladding::Result;
use cladding::backend::{Command, HostMemory, Mapping, Pitch, Source, Target};

use crate::agenda::Work;
use crate::backend::Host;
use crate::memory::{Aligned, gather, scatter};
use crate::unsupported;

impl Host {
    /// The work of a command that does not block, which owns all that it needs.
    pub(crate) fn prepare(&self, command: Command<'_>) -> Result<Work> {
        Ok(match command {
            Command::Read { from, to: Target::Owned(loan), pitch } => {
                let (from, mut claim) = (self.rows(from)?, loan.claim()?);
                let layout = from.block.on_host(pitch, claim.bytes_mut()?.len())?;
                Box::new(move || {
                    _ = claim.bytes_mut().map(|host| scatter(host, layout, &from.load()))
                })
            }
            Command::Write { from: Source::Owned(loan), to, pitch } => {
                let (to, claim) = (self.rows(to)?, loan.claim()?);
                let layout = to.block.on_host(pitch, claim.bytes().len())?;
                Box::new(move || to.store(&gather(claim.bytes(), layout)))
            }
            Command::Copy { from, to } => {
                let (from, to) = (self.rows(from)?, self.rows(to)?);
                Box::new(move || to.store(&from.load()))
            }
            Command::Fill { to, pattern } => {
                let to = self.rows(to)?;
                let bytes = pattern.repeat(to.block.bytes() / pattern.len().max(1));
                Box::new(move || to.store(&bytes))
            }
            Command::Unmap(mapping) => {
                let copy =
                    mapping.as_ref().and_then(|map| Some((map.request(), map.keep::<Aligned>()?)));
                let Some((request, copy)) = copy else {
                    return unsupported("such mapping");
                };
                let (to, bytes) = (self.rows(request.region)?, copy.bytes().to_vec());
                *mapping = None;
                Box::new(move || _ = request.access.writes().then(|| to.store(&bytes)))
            }
            Command::Migrate(..) | Command::Marker | Command::Barrier => Box::new(|| {}),
            other => return unsupported(&format!("such {}", other.kind())),
        })
    }

    /// Does the work of a command that blocks, once its turn has come.
    pub(crate) fn perform(&self, command: Command<'_>) -> Result<()> {
        match command {
            Command::Read { from, to: Target::Slice(host), pitch } => {
                let from = self.rows(from)?;
                scatter(host, from.block.on_host(pitch, host.len())?, &from.load());
            }
            Command::Write { from: Source::Slice(host), to, pitch } => {
                let to = self.rows(to)?;
                to.store(&gather(host, to.block.on_host(pitch, host.len())?));
            }
            Command::Map { request, mapping } => {
                let bytes = self.rows(request.region)?.load();
                let mut copy = Box::new(Aligned::zeroed(bytes.len()));
                copy.slice_mut().copy_from_slice(&bytes);
                let memory = NonNull::from(copy.slice_mut());
                // SAFETY: the copy holds the region, and the mapping keeps it alive.
                *mapping = Some(unsafe { Mapping::new(request, memory, Pitch::TIGHT, copy) });
            }
            other => return unsupported(&format!("such {}", other.kind())),
        }
        Ok(())
    }
}
