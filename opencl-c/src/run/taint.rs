//! Taints: the byte that travels beside each byte of a value and says whether it is defined.
//!
//! Zero is defined. Any other taint has [`UNDEFINED`] set, and in its low bits the number of its
//! [`Cause`]. Registers, private memory and local memory hold taints as they are. Global memory
//! outlives a kernel's causes, so it keeps states of its own.

use std::sync::Arc;

use super::plan::RegionId;
use crate::ir::Location;

/// Set in the taint of every undefined byte.
pub(super) const UNDEFINED: u8 = 0x80;

/// Set unless the byte is a plain copy of a buffer's, which global memory may be given.
pub(super) const UNFIT: u8 = 0x40;

const CAUSE: u8 = 0x3F;

/// Why a value is undefined.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cause {
    /// It was read from a part of this region that nothing wrote.
    Region(RegionId),
    /// It is this variable, before any assignment.
    Variable(Arc<str>),
    /// It was divided by zero here.
    Division(Location),
    /// It was cast here to an address space that it does not point into.
    Cast(Location),
}

/// A kernel's causes, numbered from 1. Those that do not fit share the number 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Causes(Vec<Cause>);

impl Causes {
    /// The taint of a byte that is undefined for this `cause`.
    pub(super) fn taint(&mut self, cause: Cause, fit: bool) -> u8 {
        let known = self.0.iter().position(|known| *known == cause);
        let number = match known {
            Some(index) => index + 1,
            None if self.0.len() == usize::from(CAUSE) => 0,
            None => {
                self.0.push(cause);
                self.0.len()
            }
        };
        UNDEFINED | if fit { 0 } else { UNFIT } | number as u8
    }

    pub(super) fn of(&self, taint: u8) -> Option<&Cause> {
        self.0.get(usize::from(taint & CAUSE).checked_sub(1)?)
    }
}

/// The one of `taints` that says most: zero only if all are, and with a cause if any has one.
pub(super) fn telling(taints: &[u8]) -> u8 {
    let rank = |taint: &u8| (taint & CAUSE != 0, *taint);
    taints.iter().copied().max_by_key(rank).unwrap_or(0)
}

/// The taint of a byte that is computed from one with `taint`.
pub(super) fn computed(taint: u8) -> u8 {
    if taint == 0 { 0 } else { taint | UNFIT }
}

/// `byte` in each of the low `bytes` bytes of a word.
pub(super) const fn splat(byte: u8, bytes: u64) -> u64 {
    u64::from_le_bytes([byte; 8]) >> (64 - 8 * bytes)
}
