//! What is checked about a command as it runs: its order, mappings, and what it reads back.

use std::ops::Range;
use std::sync::Arc;

use cladding_opencl_c::run::Origin;

use super::clock::Clock;
use super::graph::Op;
use super::history::{Bytes, Touch, overlap};
use super::host::runs;
use super::memory::{MemoryObject, Part};
use crate::{Finding, Kind};

/// Gathers the findings of one command.
pub(super) struct Checks<'a> {
    op: &'a Arc<Op>,
    clock: &'a Clock,
    findings: Vec<Finding>,
}

impl<'a> Checks<'a> {
    pub(super) fn new(op: &'a Arc<Op>, clock: &'a Clock) -> Self {
        Self { op, clock, findings: Vec::new() }
    }

    pub(super) fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    /// Raises a finding whose last call is this command.
    pub(super) fn raise(&mut self, finding: Finding) {
        self.findings.push(finding.involving(self.op.involved()));
    }

    pub(super) fn raise_on(&mut self, object: &MemoryObject, mut finding: Finding) {
        finding.labels.extend(object.label());
        self.raise(finding);
    }

    /// Notes that the command used these rows.
    pub(super) fn uses(&mut self, part: &Part, writes: bool) {
        if let Some(bytes) = part_bytes(part) {
            self.uses_bytes(&part.object, bytes, writes);
        }
    }

    pub(super) fn uses_bytes(&mut self, object: &MemoryObject, bytes: Bytes, writes: bool) {
        self.check_maps(object, writes);
        self.check_order(object, bytes, writes);
    }

    /// Notes a map or an unmap, which other mappings do not forbid.
    pub(super) fn maps(&mut self, part: &Part, writes: bool) {
        if let Some(bytes) = part_bytes(part) {
            self.check_order(&part.object, bytes, writes);
        }
    }

    fn check_maps(&mut self, object: &MemoryObject, writes: bool) {
        let usage = object.storage.usage.lock();
        for map in &usage.maps {
            if (writes || map.writes) && overlap(&map.extent, &object.extent()).is_some() {
                let purpose = if map.writes { "writing" } else { "reading" };
                let message =
                    format!("a command {} {object} while it is mapped for {purpose}", verb(writes));
                let finding = Finding::new(Kind::UseWhileMapped, message)
                    .involving(map.op.involved())
                    .with_cure("unmap it first, and let the command wait for the unmap");
                self.raise_on(object, finding);
            }
        }
    }

    fn check_order(&mut self, object: &MemoryObject, bytes: Bytes, writes: bool) {
        let op = Arc::clone(self.op);
        let touch = Touch { op, bytes, writes };
        let rivals = object.storage.usage.lock().history.record(touch, self.clock);
        for (rival, bytes) in rivals {
            let mut pair = [(&*rival.op, rival.writes), (&**self.op, writes)];
            pair.sort_by_key(|(op, _)| op.node);
            self.findings.push(missing_wait(object, bytes, pair));
        }
    }

    /// Blames elements that go to the host though none of their bytes was ever written.
    pub(super) fn reads_back(&mut self, part: &Part, element_bytes: usize) {
        if element_bytes == 0 {
            return;
        }
        let (mut first, mut count) = (None, 0);
        for run in runs(part.block) {
            let holes = part.memory().undefined(run.clone());
            for hole in holes.chunk_by(|a, b| a.range.end == b.range.start) {
                let (start, end) = (hole[0].range.start, hole[hole.len() - 1].range.end);
                let start = run.start + (start - run.start).next_multiple_of(element_bytes);
                let whole = end.saturating_sub(start) / element_bytes;
                if whole > 0 {
                    count += whole;
                    let bytes = start..start + whole * element_bytes;
                    first.get_or_insert_with(|| (bytes, hole[0].origin.clone()));
                }
            }
        }
        let Some((bytes, origin)) = first else { return };
        let object = &*part.object;
        let index = (bytes.start - object.offset) / element_bytes;
        let mut message = match count {
            1 => format!("the host reads element {index} of {object}, which was never written"),
            _ => format!(
                "the host reads {count} never-written elements of {object}, from element {index} on"
            ),
        };
        if origin != Origin::Buffer(None) && origin != Origin::Buffer(object.label()) {
            message += &format!("; the contents come from {origin}");
        }
        let mut finding = Finding::new(Kind::UnwrittenRead, message)
            .with_cure("write or fill all that is read, and check the launch's range");
        finding.bytes = Some(bytes);
        self.raise_on(object, finding);
    }
}

fn part_bytes(part: &Part) -> Option<Bytes> {
    match part.block.hull() {
        hull if hull.len() == part.block.bytes() => (!hull.is_empty()).then(|| Bytes::solid(hull)),
        _ => Bytes::of(runs(part.block).collect()),
    }
}

fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}

fn missing_wait(object: &MemoryObject, bytes: Range<usize>, pair: [(&Op, bool); 2]) -> Finding {
    let [(first, first_writes), (second, second_writes)] = pair;
    let message = format!(
        "one command {} bytes {:?} of {object}, another {} them, and nothing orders the two",
        verb(first_writes),
        bytes.start - object.offset..bytes.end - object.offset,
        verb(second_writes),
    );
    let mut cure = format!(
        "give the event of the first ({}) to the wait list of the second ({})",
        first.name(),
        second.name()
    );
    if first.queue != second.queue {
        cure += &format!(", and flush {} in between", first.queue_name());
    }
    let mut finding = Finding::new(Kind::MissingWait, message)
        .involving(first.involved())
        .involving(second.involved())
        .with_cure(cure);
    finding.labels.extend(object.label());
    finding.bytes = Some(bytes);
    finding
}
