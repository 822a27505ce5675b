//! Takes pixels on a detour if the host's memory is not aligned for them.
//!
//! Appendix C of the specification wants host memory for an image aligned to a whole pixel, which
//! a slice of its channels need not be.

use cladding_core::Result;
use cladding_core::backend::{
    Claim, Command, EventId, HostMemory, Loan, MemoryInfo, Source, Submission, Target,
};

use crate::context::Context;

/// An aligned copy of host memory.
pub(crate) struct Detour {
    padded: Vec<u8>,
    start: usize,
    /// The memory that gets the bytes on drop.
    target: Option<Claim>,
}

impl Detour {
    /// A copy of `host`, unless that will do for this memory object as it is.
    pub(crate) fn around(host: &[u8], memory: &MemoryInfo) -> Option<Self> {
        let pixel = memory.image()?.format.pixel_bytes();
        // A pixel of three channels is aligned like one of them.
        let alignment = (pixel & pixel.wrapping_neg()).max(1);
        let shortfall = |bytes: &[u8]| bytes.as_ptr().addr().wrapping_neg() % alignment;
        (shortfall(host) > 0).then(|| {
            let mut padded = Vec::with_capacity(host.len() + alignment);
            let start = shortfall(&padded);
            padded.resize(start, 0);
            padded.extend_from_slice(host);
            Self { padded, start, target: None }
        })
    }
}

impl HostMemory for Detour {
    fn bytes(&self) -> &[u8] {
        &self.padded[self.start..]
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(&mut self.padded[self.start..])
    }
}

impl Drop for Detour {
    fn drop(&mut self) {
        let pixels = &self.padded[self.start..];
        if let Some(Ok(host)) = self.target.as_mut().map(Claim::bytes_mut)
            && host.len() == pixels.len()
        {
            host.copy_from_slice(pixels);
        }
    }
}

/// Claims a loan, as aligned memory. A target has its bytes by the time that it is given back.
pub(crate) fn claim(loan: &Loan, memory: &MemoryInfo, is_target: bool) -> Result<Claim> {
    let mut claim = loan.claim()?;
    let host = if is_target { claim.bytes_mut()? } else { claim.bytes() };
    let Some(mut detour) = Detour::around(host, memory) else {
        return Ok(claim);
    };
    detour.target = is_target.then_some(claim);
    // Nobody keeps this loan, so the detour ends with the claim.
    Loan::new(Box::new(detour)).claim()
}

impl Context {
    /// Enqueues a command, with an aligned stand-in for a slice that needs one.
    pub(crate) fn realigned(&self, mut submission: Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Read { from, to: Target::Slice(host), pitch } => {
                let mut detour = Detour::around(host, &self.memory(from.memory)?.info);
                let stand_in = detour.as_mut().and_then(Detour::bytes_mut);
                let to = Target::Slice(stand_in.unwrap_or(host));
                let command = Command::Read { from, to, pitch };
                let event = self.command(&mut Submission { command, ..submission })?;
                detour.inspect(|detour| host.copy_from_slice(detour.bytes()));
                Ok(event)
            }
            Command::Write { from: Source::Slice(host), to, pitch } => {
                let detour = Detour::around(host, &self.memory(to.memory)?.info);
                let from = Source::Slice(detour.as_ref().map_or(host, Detour::bytes));
                let command = Command::Write { from, to, pitch };
                self.command(&mut Submission { command, ..submission })
            }
            _ => self.command(&mut submission),
        }
    }
}

#[cfg(test)]
mod tests {
    use cladding_core::backend::{ImageFormat, ImageInfo, ImageKind, MemoryFlags, Shape};

    use super::*;

    #[test]
    fn only_misaligned_pixels_are_copied_and_the_copy_is_aligned() {
        let (kind, format) = (ImageKind::IMAGE1D, ImageFormat::RGBA32F);
        let shape = Shape::Image(ImageInfo { kind, format, size: [1; 3], buffer: None });
        let image = MemoryInfo { shape, flags: MemoryFlags::empty() };
        let buffer = MemoryInfo { shape: Shape::Buffer { bytes: 16 }, ..image };
        let bytes: Vec<u8> = (0..32).collect();
        for host in bytes.windows(16) {
            let detour = Detour::around(host, &image);
            assert_eq!(detour.is_none(), host.as_ptr().addr() % 16 == 0);
            let pixel = detour.as_ref().map_or(host, Detour::bytes);
            assert_eq!((pixel, pixel.as_ptr().addr() % 16), (host, 0));
            assert!(Detour::around(host, &buffer).is_none());
        }
    }
}
