//! The findings of one mock, and which of them the program has been told of.

use crate::{Finding, Findings};

/// More than anyone reads. Further findings of a kind still fail a call, as repeats of its last.
const MOST_OF_A_KIND: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    finding: Finding,
    /// It has yet to fail a blocking call.
    due: bool,
    /// Someone has been handed it.
    read: bool,
}

impl Ledger {
    /// Files a finding, and says whether it is new.
    pub(crate) fn file(&mut self, finding: &Finding, due: bool, read: bool) -> bool {
        let of_kind = |entry: &Entry| entry.finding.kind == finding.kind;
        let is_full = self.entries.iter().filter(|it| of_kind(it)).count() >= MOST_OF_A_KIND;
        let repeated = |entry: &Entry| finding.repeats(&entry.finding);
        let earlier = (self.entries.iter().position(repeated))
            .or_else(|| self.entries.iter().rposition(of_kind).filter(|_| is_full));
        if let Some(index) = earlier {
            self.entries[index].finding.count += 1;
            self.entries[index].due |= due;
            return false;
        }
        let place = if finding.kind.is_symptom() {
            self.entries.len()
        } else {
            (self.entries).partition_point(|entry| !entry.finding.kind.is_symptom())
        };
        let finding = finding.clone();
        self.entries.insert(place, Entry { finding, due, read });
        true
    }

    /// The finding with which a blocking call fails. It stands for all that were due.
    pub(crate) fn take_due(&mut self) -> Option<Finding> {
        let first = self.entries.iter_mut().find(|entry| entry.due)?;
        first.read = true;
        let finding = first.finding.clone();
        self.entries.iter_mut().for_each(|entry| entry.due = false);
        Some(finding)
    }

    pub(crate) fn read_all(&mut self) -> Findings {
        self.read(|_| true)
    }

    pub(crate) fn read_new(&mut self) -> Findings {
        self.read(|entry| !entry.read)
    }

    fn read(&mut self, wanted: impl Fn(&Entry) -> bool) -> Findings {
        let entries = self.entries.iter_mut().filter(|entry| wanted(entry));
        let hand_out = |entry: &mut Entry| {
            entry.read = true;
            entry.finding.clone()
        };
        Findings(entries.map(hand_out).collect())
    }
}
