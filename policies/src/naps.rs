//! How long a thread that polls may sleep, so that it is neither late nor busy.

use std::time::Duration;

/// A sleep overshoots by about 60 µs, which only a wait of this length can absorb.
pub(crate) const SPIN: Duration = Duration::from_millis(2);
/// Each sleep is this fraction of the time waited so far, which bounds how late a wait ends.
const DIVISOR: u32 = 80;
const LONGEST: Duration = Duration::from_millis(10);

/// The sleep before the next poll, or `None` while it is better to spin.
pub(crate) fn nap_after(waited: Duration) -> Option<Duration> {
    (waited >= SPIN).then(|| (waited / DIVISOR).min(LONGEST))
}
