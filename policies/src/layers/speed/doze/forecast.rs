//! Foretells whether a queue's pending work will end quickly, from how the same work went before.

use std::hash::{BuildHasher, Hasher};

use cladding_core::backend::{Area, Arg, Command, Handle, HandleMap};

/// How many quick waits in a row earn trust. A program's warm-up runs should not.
const STREAK: u8 = 8;
const SLOTS: usize = 64;

/// A fingerprint of some commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Work {
    /// Of their kinds, kernels and sizes.
    shape: u64,
    /// Of their arguments by value, which often count a kernel's loops.
    values: u64,
}

impl Work {
    pub(super) fn is_none(&self) -> bool {
        *self == Self::default()
    }

    #[inline]
    pub(super) fn add(&mut self, command: &Command<'_>) {
        let hasher = |state| {
            let mut hasher = HandleMap::<(), ()>::default().hasher().build_hasher();
            hasher.write_u64(state);
            hasher
        };
        let (mut shape, mut values) = (hasher(self.shape), hasher(self.values));
        shape.write_u64(command.kind() as u64 + 1);
        match command {
            Command::Launch(launch) => {
                shape.write_u64(launch.kernel().serial());
                for &size in launch.range().global_size() {
                    shape.write_u64(size as u64);
                }
                for arg in launch.args() {
                    if let Arg::Bytes(bytes) = arg {
                        values.write(bytes);
                    }
                }
            }
            Command::Read { from: region, .. }
            | Command::Write { to: region, .. }
            | Command::Copy { to: region, .. }
            | Command::Fill { to: region, .. } => {
                let sizes = match region.area {
                    Area::Span { bytes, .. } => [bytes, 1, 1],
                    Area::Rect { size, .. } | Area::Pixels { size, .. } => size,
                };
                // A transfer's time follows its size, so the order of magnitude is enough.
                shape.write_u64(sizes.iter().map(|size| u64::from(size.leading_zeros())).sum());
            }
            _ => {}
        }
        (self.shape, self.values) = (shape.finish(), values.finish());
    }

    fn slot(&self) -> usize {
        (self.shape >> 32) as usize % SLOTS
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    work: Work,
    quick_in_a_row: u8,
    /// How many of those had other values than the one before.
    changes: u8,
}

pub(super) struct Forecast([History; SLOTS]);

impl Default for Forecast {
    fn default() -> Self {
        Self([History::default(); SLOTS])
    }
}

impl Forecast {
    /// New values are trusted only where changing them has made no difference so far.
    pub(super) fn is_quick(&self, work: Work) -> bool {
        let history = &self.0[work.slot()];
        history.work.shape == work.shape
            && history.quick_in_a_row >= STREAK
            && (history.work.values == work.values || history.changes >= STREAK)
    }

    pub(super) fn learn(&mut self, work: Work, was_quick: bool) {
        let history = &mut self.0[work.slot()];
        if !was_quick || history.work.shape != work.shape {
            *history = History { work, ..History::default() };
        }
        let changed = history.work.values != work.values;
        history.work = work;
        history.changes = history.changes.saturating_add(changed.into());
        history.quick_in_a_row = history.quick_in_a_row.saturating_add(was_quick.into());
    }
}
