//! Spares a large new allocation most of its page faults, where the system offers a way.

/// Asks for huge pages beneath memory that is about to be written in full. Faulting it in 4 KiB at
/// a time would take several times as long as the transfer that fills it.
#[cfg(target_os = "linux")]
pub(super) fn prefer_huge(memory: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let bytes = memory.len().saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        let start = memory[skipped..].as_mut_ptr().cast();
        // SAFETY: the range lies within `memory`, and this advice changes no contents. If it is
        // refused, the pages stay small.
        unsafe { libc::madvise(start, bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn prefer_huge(_: &mut [u8]) {}
