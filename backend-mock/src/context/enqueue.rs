//! Enqueueing: from a borrowed command to work in the graph.

use std::ptr::NonNull;
use std::sync::Arc;

use cladding_core::backend::{
    Area, Claim, Command, EventId, Migration, Pitch, QueueFlags, Site, Source, Submission, Target,
};
use cladding_core::{Result, ensure, error};
use smallvec::SmallVec;

use super::graph::Op;
use super::history::overlap;
use super::host::HostRows;
use super::launch::Launch;
use super::map::Map;
use super::memory::Part;
use super::objects::{Event, tagged};
use super::work::{Lent, Work};
use super::{Context, Guard, NodeId, State};
use crate::Action;
use crate::shared::OVERHEAD_NS;

/// Like a driver whose ring is full, the mock starts a queue's commands once this many wait.
const BACKLOG: usize = 4096;

impl Context {
    pub(super) fn enqueue(
        self: &Arc<Self>,
        state: &mut Guard<'_>,
        submission: &mut Submission<'_>,
    ) -> Result<Option<EventId>> {
        // Refusing an unmap would blame the program for a mapping that it cannot end.
        ensure!(
            !state.graph.is_poisoned || matches!(submission.command, Command::Unmap(_)),
            OUT_OF_RESOURCES,
            "the context is unusable since a command failed"
        );
        let blocks = submission.command.blocks();
        if blocks {
            self.forbid_in_stub(state, submission.command.kind().name(), submission.site)?;
        }
        state.note_thread();
        let waits = submission.after.iter().map(|&it| state.objects.node(it));
        let waits: SmallVec<[_; 4]> = waits.collect::<Result<_>>()?;
        let op = Arc::new(state.describe(submission)?);
        let (id, lane) = (op.node, op.stamp.lane());
        let work = self.prepare(state, &op, submission)?;
        let map = match &work {
            Work::Map(map) => Some(Arc::clone(map)),
            _ => None,
        };

        let node = state.graph.add_command(Arc::clone(&op), work, &waits);
        node.profile.queued_ns = self.shared.spend(OVERHEAD_NS);
        node.held = self.shared.spring_trap(op.kind, op.kernel.as_deref(), (self, id));
        let flags = state.graph.lanes[lane].info.flags;
        let event = submission
            .wants_event
            .then(|| state.add_event(id, flags.contains(QueueFlags::PROFILING), op.site));
        let mut record = op.record(Action::Enqueue);
        (record.after, record.event) = (SmallVec::from_slice(submission.after), event);
        self.shared.record(record);

        if !blocks {
            self.relieve(state, lane);
        } else if let Err(error) = self.await_command(state, &op) {
            if let Some(event) = event
                && state.objects.events.remove(event).is_ok()
            {
                state.graph.unpin(id);
            }
            if let Some(map) = map {
                map.forget();
            }
            return Err(error);
        }
        if let (Some(map), Command::Map { request, mapping }) = (map, &mut submission.command) {
            **mapping = Some(map.mapping(*request));
            state.objects.maps.insert(id, map);
        }
        Ok(event)
    }

    fn await_command(self: &Arc<Self>, state: &mut Guard<'_>, op: &Op) -> Result<()> {
        state.graph.pin(op.node);
        self.flush(state, op.stamp.lane());
        let outcome = self.blocking_call(state, &[op.node], op.kind.name(), op.site);
        state.graph.observe(op.node);
        let status = state.graph.node(op.node).status;
        state.graph.unpin(op.node);
        outcome.and_then(|()| status.check())
    }

    /// Starts a queue whose ring is full.
    fn relieve(&self, state: &mut Guard<'_>, lane: usize) {
        let lane = &state.graph.lanes[lane];
        if lane.pending().len() >= BACKLOG && lane.enqueued.is_multiple_of(BACKLOG as u64) {
            let latest = Vec::from_iter(lane.pending().rev().take(2 * BACKLOG));
            self.force(state, &latest);
        }
    }

    /// After this has succeeded, the command is enqueued.
    fn prepare(
        &self,
        state: &mut State,
        op: &Arc<Op>,
        submission: &mut Submission<'_>,
    ) -> Result<Work> {
        let element_bytes = submission.element_bytes;
        let objects = &state.objects;
        Ok(match &mut submission.command {
            Command::Read { from, to, pitch } => {
                let pitch = host_pitch(from.area, *pitch);
                let from = objects.part(*from)?;
                let (memory, claim) = match to {
                    Target::Slice(slice) => (NonNull::from(&mut **slice), None),
                    Target::Unmanaged(memory) => (memory.as_ptr(), None),
                    Target::Owned(loan) => {
                        let mut claim = loan.claim()?;
                        (NonNull::from(claim.bytes_mut()?), Some(claim))
                    }
                };
                let rows = HostRows::new(memory, from.block, pitch)?;
                let is_unmanaged = matches!(to, Target::Unmanaged(_));
                let to = state.lend(rows, claim, is_unmanaged);
                if is_unmanaged {
                    state.filling.push((op.node, rows.addresses()));
                }
                Work::Read { from, to, element_bytes }
            }
            Command::Write { from, to, pitch } => {
                let pitch = host_pitch(to.area, *pitch);
                let to = objects.part(*to)?;
                let (memory, claim) = match from {
                    Source::Slice(slice) => (NonNull::from(*slice), None),
                    Source::Unmanaged(memory) => (memory.as_ptr(), None),
                    Source::Owned(loan) => {
                        let claim = loan.claim()?;
                        (NonNull::from(claim.bytes()), Some(claim))
                    }
                };
                let rows = HostRows::new(memory, to.block, pitch)?;
                let from = state.lend(rows, claim, matches!(from, Source::Unmanaged(_)));
                Work::Write { from, to }
            }
            Command::Copy { from, to } => {
                let (from, to) = (objects.part(*from)?, objects.part(*to)?);
                let sizes = (from.block.bytes(), to.block.bytes());
                ensure!(sizes.0 == sizes.1, INVALID_VALUE, "the regions have {sizes:?} bytes");
                Work::Copy { from, to }
            }
            Command::Fill { to, pattern } => {
                let to = objects.part(*to)?;
                let pattern = fill_pattern(&to, pattern)?;
                Work::Fill { to, pattern }
            }
            Command::Map { request, .. } => {
                let part = objects.part(request.region)?;
                let map = Map::new(Arc::clone(op), part, *request, element_bytes)?;
                state.filling.push((op.node, map.rows.addresses()));
                Work::Map(map)
            }
            Command::Unmap(mapping) => {
                let map = mapping.as_ref().and_then(|it| it.keep::<Arc<Map>>());
                let is_ours = |map: &&Arc<Map>| {
                    (objects.maps.get(&map.op.node)).is_some_and(|ours| Arc::ptr_eq(ours, map))
                };
                let map = (map.filter(is_ours).cloned())
                    .ok_or_else(|| error!(INVALID_VALUE, "it is no mapping of this context"))?;
                state.objects.maps.remove(&map.op.node);
                **mapping = None;
                Work::Unmap(map)
            }
            Command::Migrate(memory, migration) => {
                let whole = |&id| {
                    let object = objects.memory(id)?;
                    Part::new(object, Area::whole(&object.info))
                };
                let parts = memory.iter().map(whole).collect::<Result<_>>()?;
                if migration.contains(Migration::DISCARD) {
                    Work::Discard(parts)
                } else {
                    Work::Nothing
                }
            }
            Command::Launch(launch) => {
                let device = state.graph.lanes[op.stamp.lane()].info.device;
                Work::Launch(Launch::new(*launch, objects, (device, &self.devices[device]))?)
            }
            Command::Marker | Command::Barrier => Work::Nothing,
        })
    }
}

impl State {
    fn describe(&self, submission: &Submission<'_>) -> Result<Op> {
        let (lane, tag) = self.objects.queues.get(submission.queue)?;
        let (node, stamp) = self.graph.next_command(*lane);
        let kernel = match &submission.command {
            Command::Launch(launch) => Some(self.objects.kernels.get(launch.kernel())?),
            _ => None,
        };
        Ok(Op {
            node,
            stamp,
            kind: submission.command.kind(),
            kernel: kernel.map(|(kernel, _)| Arc::clone(&kernel.name)),
            queue: submission.queue,
            queue_label: tag.label.clone(),
            site: submission.site,
        })
    }

    pub(super) fn add_event(&mut self, node: NodeId, is_profiled: bool, site: Site) -> EventId {
        self.graph.pin(node);
        let event = Event { node, references: 1, is_profiled };
        self.objects.events.add(tagged(event, site))
    }

    fn lend(&self, rows: HostRows, claim: Option<Claim>, is_unmanaged: bool) -> Lent {
        // Memory that an earlier command has yet to fill will rightly change.
        let is_apart = |(_, filled): &_| overlap(filled, &rows.addresses()).is_none();
        let is_watched = is_unmanaged && self.filling.iter().all(is_apart);
        Lent {
            rows,
            _claim: claim,
            // SAFETY: the caller has vouched for unmanaged memory, and no command of this context
            // is filling it.
            snapshot: is_watched.then(|| unsafe { rows.snapshot() }),
        }
    }
}

fn host_pitch(area: Area, pitch: Pitch) -> Pitch {
    match area {
        Area::Span { .. } => Pitch::TIGHT,
        _ => pitch,
    }
}

/// The bytes to repeat: the pattern itself, or for an image the texel of that colour.
fn fill_pattern(to: &Part, pattern: &[u8]) -> Result<SmallVec<[u8; 16]>> {
    let Some(format) = to.object.format else {
        ensure!(!pattern.is_empty(), INVALID_VALUE, "the pattern is empty");
        return Ok(SmallVec::from_slice(pattern));
    };
    let colour = bytemuck::try_pod_read_unaligned(pattern)
        .map_err(|_| error!(INVALID_VALUE, "a colour has 16 bytes, not {}", pattern.len()))?;
    Ok(SmallVec::from_slice(&format.pack(colour)[..format.texel_bytes()]))
}
