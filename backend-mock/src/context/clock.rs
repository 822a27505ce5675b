//! Happens-before: the set of commands that are known to have ended.

use smallvec::SmallVec;

/// Names a command by its queue's lane and its number there. It sorts by lane first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(u64);

const LANE_SHIFT: u32 = 40;

/// An out-of-order queue can leave any number of gaps. Past this many in one lane the oldest is
/// closed, which may hide a race with a command from long ago, but never invents one.
const MOST_RUNS: usize = 64;

impl Stamp {
    pub(super) fn new(lane: usize, number: u64) -> Self {
        Self((lane as u64) << LANE_SHIFT | number)
    }

    pub(super) fn lane(self) -> usize {
        (self.0 >> LANE_SHIFT) as usize
    }
}

/// A set of stamps, as ascending half-open runs. An in-order queue only ever needs one run.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(SmallVec<[(u64, u64); 2]>);

impl Clock {
    pub(super) fn covers(&self, Stamp(stamp): Stamp) -> bool {
        self.covers_run((stamp, stamp + 1))
    }

    pub(super) fn covers_all(&self, other: &Self) -> bool {
        other.0.iter().all(|&run| self.covers_run(run))
    }

    pub(super) fn add(&mut self, Stamp(stamp): Stamp) {
        self.add_run((stamp, stamp + 1));
    }

    pub(super) fn join(&mut self, other: &Self) {
        for &run in other.0.as_slice() {
            self.add_run(run);
        }
    }

    fn covers_run(&self, (start, end): (u64, u64)) -> bool {
        let index = self.0.partition_point(|run| run.1 < end);
        self.0.get(index).is_some_and(|run| run.0 <= start)
    }

    fn add_run(&mut self, (start, end): (u64, u64)) {
        let runs = &mut self.0;
        let first = runs.partition_point(|run| run.1 < start);
        let past = runs.partition_point(|run| run.0 <= end);
        if first < past {
            runs[first] = (start.min(runs[first].0), end.max(runs[past - 1].1));
            if first + 1 < past {
                runs.drain(first + 1..past);
            }
            return;
        }
        runs.insert(first, (start, end));
        let in_lane = |run: &(u64, u64)| run.0 >> LANE_SHIFT == start >> LANE_SHIFT;
        let oldest = runs.partition_point(|run| run.0 < start && !in_lane(run));
        if runs.get(oldest + MOST_RUNS).is_some_and(in_lane) {
            runs[oldest].1 = runs.remove(oldest + 1).1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(lane: usize, numbers: impl IntoIterator<Item = u64>) -> Clock {
        let mut clock = Clock::default();
        for number in numbers {
            clock.add(Stamp::new(lane, number));
        }
        clock
    }

    #[test]
    fn joining_fills_gaps_and_keeps_lanes_apart() {
        let mut joined = clock(0, [0, 2, 5]);
        joined.join(&clock(0, [1]));
        joined.join(&clock(1, [3]));
        let covered = |lane| Vec::from_iter((0..7).filter(|&n| joined.covers(Stamp::new(lane, n))));
        assert_eq!((covered(0), covered(1)), (vec![0, 1, 2, 5], vec![3]));
        assert_eq!(joined.0.len(), 3);
    }

    #[test]
    fn endless_gaps_cost_bounded_memory_and_lose_no_stamp() {
        let even = clock(1, (0..1000).map(|n| 2 * n));
        assert_eq!(even.0.len(), MOST_RUNS);
        assert!((0..1000).all(|n| even.covers(Stamp::new(1, 2 * n))));
        assert!(!even.covers(Stamp::new(1, 1997)));
    }
}
