//! What a command does when it runs.

use std::ops::Range;
use std::sync::Arc;

use cladding_core::Code;
use cladding_core::backend::Claim;
use smallvec::{SmallVec, smallvec};

use super::checks::Checks;
use super::history::overlap;
use super::host::{HostRows, runs};
use super::launch::Launch;
use super::map::Map;
use super::memory::{MemoryObject, Part};
use crate::shared::Shared;
use crate::{Finding, Kind};

/// How many bytes a transfer moves in a nanosecond of the virtual clock.
const BYTES_PER_NS: usize = 16;

/// A command with everything that it needs, so that releasing its objects does it no harm.
pub(super) enum Work {
    Read { from: Part, to: Lent, element_bytes: usize },
    Write { from: Lent, to: Part },
    Copy { from: Part, to: Part },
    Fill { to: Part, pattern: SmallVec<[u8; 16]> },
    Map(Arc<Map>),
    Unmap(Arc<Map>),
    Discard(Vec<Part>),
    Launch(Launch),
    Nothing,
}

/// Host memory that stays valid until its command has ended: because it is claimed, because the
/// call blocks until then, or because the caller has vouched for it.
pub(super) struct Lent {
    pub(super) rows: HostRows,
    pub(super) _claim: Option<Claim>,
    /// For unmanaged memory, what it held at the enqueue.
    pub(super) snapshot: Option<Vec<u8>>,
}

impl Lent {
    fn check_untouched(&self, part: &Part, checks: &mut Checks<'_>) {
        // SAFETY: lent memory is valid until the command has ended.
        if (self.snapshot.as_ref()).is_some_and(|it| !unsafe { self.rows.equals(it) }) {
            let message = "the host changed memory that a non-blocking transfer was still using";
            let finding = Finding::new(Kind::HostMemoryChanged, message)
                .with_cure("wait for the transfer before reusing or freeing the memory");
            checks.raise_on(&part.object, finding);
        }
    }
}

/// Bytes of a memory object's storage that a command may use, and whether it may write them.
pub(super) type Reach<'a> = (&'a MemoryObject, Range<usize>, bool);

impl Part {
    fn reach(&self, writes: bool) -> Reach<'_> {
        (&self.object, self.block.hull(), writes)
    }

    fn cost_ns(&self) -> u64 {
        (self.block.bytes() / BYTES_PER_NS) as u64
    }
}

impl Work {
    /// Does the work, and returns how long it took on the virtual clock.
    pub(super) fn run(self, shared: &Shared, checks: &mut Checks<'_>) -> Result<u64, Code> {
        Ok(match self {
            Self::Read { from, to, element_bytes } => {
                to.check_untouched(&from, checks);
                checks.uses(&from, false);
                checks.reads_back(&from, element_bytes);
                // SAFETY: lent memory is valid until the command has ended, and a target writable.
                unsafe { to.rows.receive(from.memory(), from.block) };
                from.cost_ns()
            }
            Self::Write { from, to } => {
                from.check_untouched(&to, checks);
                checks.uses(&to, true);
                // SAFETY: lent memory is valid until the command has ended.
                unsafe { from.rows.send(to.memory(), to.block) };
                to.cost_ns()
            }
            Self::Copy { from, to } => {
                checks.uses(&from, false);
                checks.uses(&to, true);
                from.copy_to(&to);
                to.cost_ns()
            }
            Self::Fill { to, pattern } => {
                checks.uses(&to, true);
                runs(to.block).for_each(|run| to.memory().fill(run, &pattern));
                to.cost_ns()
            }
            Self::Map(map) => {
                map.begin(checks);
                map.part.cost_ns()
            }
            Self::Unmap(map) => {
                map.end(checks);
                map.part.cost_ns()
            }
            Self::Discard(parts) => {
                for part in parts {
                    checks.uses(&part, true);
                    part.memory().undefine(part.block.hull());
                }
                0
            }
            Self::Launch(launch) => launch.run(shared, checks)?,
            Self::Nothing => 0,
        })
    }

    /// Fails with `code` instead of doing the work.
    pub(super) fn abandon(self, code: Code) -> Result<u64, Code> {
        if let Self::Unmap(map) = self {
            map.forget();
        }
        Err(code)
    }

    /// Whether the two could race, judged without running them.
    pub(super) fn may_conflict_with(&self, other: &Self) -> bool {
        let theirs = other.reach();
        self.reach().iter().any(|(ours, bytes, writes)| {
            theirs.iter().any(|(object, range, also_writes)| {
                (*writes || *also_writes)
                    && Arc::ptr_eq(&ours.storage, &object.storage)
                    && overlap(bytes, range).is_some()
            })
        })
    }

    fn reach(&self) -> SmallVec<[Reach<'_>; 4]> {
        match self {
            Self::Read { from, .. } => smallvec![from.reach(false)],
            Self::Write { to, .. } | Self::Fill { to, .. } => smallvec![to.reach(true)],
            Self::Copy { from, to } => smallvec![from.reach(false), to.reach(true)],
            Self::Map(map) | Self::Unmap(map) => smallvec![map.part.reach(map.access.writes())],
            Self::Discard(parts) => parts.iter().map(|part| part.reach(true)).collect(),
            Self::Launch(launch) => launch.reach().collect(),
            Self::Nothing => SmallVec::new(),
        }
    }
}
