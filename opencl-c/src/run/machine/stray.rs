//! What a faulty access does once it has been reported.
//!
//! Programs with such a fault often work on a GPU, where allocations are padded and flags are not
//! enforced. They should work here too when the finding is allowed, and raise no second finding
//! when it is not. So the bytes within the allocation are really read, and written where it is
//! writable. Those just past its end go to a margin that belongs to nothing else.

use std::ops::Range;

use super::Machine;
use super::access::Target;
use crate::run::memory::DEFINED;
use crate::run::plan::RegionId;

/// The padding that the coarsest alignment of a type would leave.
const MARGIN: usize = 128;

/// The margins that a launch has strayed into. They start as zeros.
#[derive(Default)]
pub(super) struct Margins(Vec<(RegionId, Box<[u8; MARGIN]>)>);

impl Margins {
    fn of(&mut self, id: RegionId) -> &mut [u8] {
        let known = self.0.iter().position(|margin| margin.0 == id);
        let index = known.unwrap_or_else(|| {
            self.0.push((id, Box::new([0; MARGIN])));
            self.0.len() - 1
        });
        &mut *self.0[index].1
    }
}

/// The bytes of an access that fall into some stretch of memory.
struct Overlap {
    in_access: Range<usize>,
    /// Where they start in that stretch.
    offset: usize,
}

impl Machine<'_> {
    /// The parts of an access that lie in its allocation, and in the margin.
    fn overlaps(&self, target: &Target) -> [Option<Overlap>; 2] {
        let descriptor = self.descriptor(target.region());
        let is_aimed = target.pointer.taints == 0 && descriptor.address != 0;
        let extent = i128::from(descriptor.readable.max(descriptor.writable));
        let start = i128::from(target.pointer.bits as i64);
        [0..extent, extent..extent + MARGIN as i128].map(|stretch| {
            let low = stretch.start.max(start);
            let high = stretch.end.min(start + i128::from(target.size));
            (is_aimed && low < high).then(|| Overlap {
                in_access: (low - start) as usize..(high - start) as usize,
                offset: (low - stretch.start) as usize,
            })
        })
    }

    /// Bytes that lie nowhere read as zeros.
    pub(super) fn read_astray(&mut self, target: &Target, data: &mut [u8]) {
        data.fill(0);
        let [inside, beyond] = self.overlaps(target);
        if let Some(Overlap { in_access, offset }) = inside {
            let spot = self.spot(target.region(), offset, in_access.len());
            let data = &mut data[in_access];
            // SAFETY: the overlap lies within the allocation.
            unsafe { spot.data.copy_to(data.as_mut_ptr(), data.len()) };
        }
        if let Some(Overlap { in_access, offset }) = beyond {
            let margin = &self.margins.of(target.region())[offset..][..in_access.len()];
            data[in_access].copy_from_slice(margin);
        }
    }

    pub(super) fn write_astray(&mut self, target: &Target, data: &[u8]) {
        if self.descriptor(target.region()).writable == 0 {
            return;
        }
        let [inside, beyond] = self.overlaps(target);
        if let Some(Overlap { in_access, offset }) = inside {
            let mut spot = self.spot(target.region(), offset, in_access.len());
            let data = &data[in_access];
            // SAFETY: the overlap lies within the allocation, which is writable.
            unsafe { spot.data.copy_from(data.as_ptr(), data.len()) };
            let defined = if spot.global { DEFINED } else { 0 };
            spot.states().fill(defined);
        }
        if let Some(Overlap { in_access, offset }) = beyond {
            let margin = &mut self.margins.of(target.region())[offset..][..in_access.len()];
            margin.copy_from_slice(&data[in_access]);
        }
    }

    /// The address for an atomic operation that lies wholly in the margin.
    pub(super) fn atomic_astray(&mut self, target: &Target) -> Option<*mut u8> {
        let [_, beyond] = self.overlaps(target);
        let Overlap { offset, .. } =
            beyond.filter(|it| it.in_access.len() as u64 == target.size)?;
        Some(self.margins.of(target.region())[offset..].as_mut_ptr())
    }
}
