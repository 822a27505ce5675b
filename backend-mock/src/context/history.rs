//! Who last used each byte of a buffer, from which unordered commands are found.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::clock::Clock;
use super::graph::Op;

/// How many unordered uses of one byte are remembered. The oldest gives way.
const MOST_TOUCHES: usize = 32;

/// Some bytes: all of `hull`, or only the ascending `pieces` of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Bytes {
    pub(super) hull: Range<usize>,
    pieces: Option<Arc<Vec<Range<usize>>>>,
}

impl Bytes {
    pub(super) fn solid(hull: Range<usize>) -> Self {
        Self { hull, pieces: None }
    }

    pub(super) fn of(pieces: Vec<Range<usize>>) -> Option<Self> {
        Some(Self {
            hull: pieces.first()?.start..pieces.last()?.end,
            pieces: (pieces.len() > 1).then(|| Arc::new(pieces)),
        })
    }

    /// The pieces that reach into `window`.
    fn within(&self, window: &Range<usize>) -> &[Range<usize>] {
        let pieces = self.pieces.as_deref();
        let pieces = pieces.map_or(std::slice::from_ref(&self.hull), Vec::as_slice);
        let rest = &pieces[pieces.partition_point(|piece| piece.end <= window.start)..];
        &rest[..rest.partition_point(|piece| piece.start < window.end)]
    }

    /// The first bytes in `window` that both have.
    fn meets(&self, other: &Self, window: &Range<usize>) -> Option<Range<usize>> {
        self.within(window).iter().find_map(|ours| {
            let ours = overlap(ours, window)?;
            overlap(&ours, other.within(&ours).first()?)
        })
    }
}

/// The bytes that two ranges share.
pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Option<Range<usize>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|shared| !shared.is_empty())
}

/// One command's use of some bytes.
#[derive(Clone)]
pub(super) struct Touch {
    pub(super) op: Arc<Op>,
    pub(super) bytes: Bytes,
    pub(super) writes: bool,
}

impl Touch {
    /// Whether anything that conflicts with `earlier` also conflicts with this.
    fn supersedes(&self, earlier: &Self) -> bool {
        (self.writes || !earlier.writes)
            && (self.bytes.pieces.is_none() || self.bytes == earlier.bytes)
    }
}

#[derive(Clone)]
struct Segment {
    end: usize,
    touches: SmallVec<[Touch; 2]>,
}

/// Segments by their first byte. They tile the whole buffer.
pub(super) struct History(BTreeMap<usize, Segment>);

impl History {
    pub(super) fn new(bytes: usize) -> Self {
        let untouched = Segment { end: bytes, touches: SmallVec::new() };
        Self(BTreeMap::from([(0, untouched)]))
    }

    /// Notes a use by a command that comes after all that `clock` covers. Returns the earlier
    /// uses that conflict with it and are not ordered, each with the first bytes in dispute. Of
    /// those that would fold into one finding, it returns only the first.
    pub(super) fn record(&mut self, touch: Touch, clock: &Clock) -> Vec<(Touch, Range<usize>)> {
        let hull = touch.bytes.hull.clone();
        self.split(hull.start);
        self.split(hull.end);
        let mut rivals: Vec<(Touch, Range<usize>)> = Vec::new();
        let (mut segments, mut is_alone) = (0, true);
        for (&start, segment) in self.0.range_mut(hull.clone()) {
            let window = start..segment.end;
            segment.touches.retain(|earlier| {
                // A launch makes one touch for each argument, and these may overlap.
                if clock.covers(earlier.op.stamp) || earlier.op.node == touch.op.node {
                    return !touch.supersedes(earlier);
                }
                let is_known = |(rival, _): &(Touch, _)| {
                    rival.op.site == earlier.op.site && rival.op.kernel == earlier.op.kernel
                };
                if (touch.writes || earlier.writes)
                    && rivals.len() < MOST_TOUCHES
                    && !rivals.iter().any(is_known)
                    && let Some(shared) = touch.bytes.meets(&earlier.bytes, &window)
                {
                    rivals.push((earlier.clone(), shared));
                }
                true
            });
            if segment.touches.len() == MOST_TOUCHES {
                segment.touches.remove(0);
            }
            segments += 1;
            is_alone &= segment.touches.is_empty();
            segment.touches.push(touch.clone());
        }
        if is_alone && segments > 1 {
            self.0.extract_if(hull.clone(), |_, _| true).for_each(drop);
            let (end, touches) = (hull.end, smallvec![touch]);
            self.0.insert(hull.start, Segment { end, touches });
        }
        rivals
    }

    fn split(&mut self, at: usize) {
        if let Some((_, segment)) = self.0.range_mut(..at).next_back()
            && segment.end > at
        {
            let tail = segment.clone();
            segment.end = at;
            self.0.insert(at, tail);
        }
    }
}
