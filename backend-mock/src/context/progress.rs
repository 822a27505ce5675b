//! Running commands, and blocking until they have ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cladding_core::backend::{EventId, Site, Status};
use cladding_core::{Code, Result};
use parking_lot::MutexGuard;

use super::checks::Checks;
use super::graph::Need;
use super::stall::Stall;
use super::{Context, Guard, NodeId};
use crate::shared::OVERHEAD_NS;
use crate::{Action, Finding, Record};

/// Among how many ready commands the schedule chooses.
const WINDOW: usize = 16;

/// How many earlier commands are searched for one that a command overtakes.
const LOOKBACK: usize = 32;

/// What a test decides about a held command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Resume,
    Run,
    Fail(Code),
}

impl Context {
    /// Runs one command if a needed one is ready. The schedule may pick an idle one instead.
    pub(super) fn run_needed(&self, state: &mut Guard<'_>) -> bool {
        let is_needed = matches!(state.graph.ready.first(), Some((Need::Needed, _)));
        is_needed && self.run_one(state).is_some()
    }

    fn run_one(&self, state: &mut Guard<'_>) -> Option<Record> {
        if state.runner.is_some() {
            return None;
        }
        let graph = &mut state.graph;
        let index = self.shared.choose(graph.ready.len().min(WINDOW));
        let key @ (_, id) = *graph.ready.iter().nth(index)?;
        graph.ready.remove(&key);
        let poison = graph.is_poisoned.then_some(Code::OUT_OF_RESOURCES);
        let node = graph.node(id);
        let (op, work) = node.op.clone().zip(node.work.take())?;
        let (doom, clock) = (node.doom.or(poison), std::mem::take(&mut node.clock));
        node.status = Status::Running;
        node.profile.started_ns = self.shared.spend(OVERHEAD_NS);

        let earlier = graph.pending.range(..id).rev().take(LOOKBACK).copied();
        let may_conflict = |other: &NodeId| {
            let other = graph.get(*other).and_then(|other| other.work.as_ref());
            other.is_some_and(|other| work.may_conflict_with(other))
        };
        let overtaken: Vec<_> = earlier.filter(may_conflict).collect();
        if state.overtaken.len() < LOOKBACK {
            state.overtaken.extend(overtaken);
        }

        // The work, with its claim on host memory, is dropped before anyone hears of the end.
        state.runner = Some(std::thread::current().id());
        let mut checks = Checks::new(&op, &clock);
        let outcome = MutexGuard::unlocked(state, || {
            let run = AssertUnwindSafe(|| match doom {
                Some(code) => work.abandon(code),
                None => work.run(&self.shared, &mut checks),
            });
            catch_unwind(run).unwrap_or_else(|payload| {
                checks.raise(Finding::of_panic(&format!("the {}", op.name()), &*payload));
                Err(Code::OUT_OF_RESOURCES)
            })
        });
        state.runner = None;
        state.activity += 1;
        state.filling.retain(|(filler, _)| *filler != id);
        for finding in checks.into_findings() {
            self.report(state, &finding);
        }

        let record = op.record(Action::Run);
        if outcome.is_ok() {
            self.shared.record(record.clone());
        }
        let node = state.graph.node(id);
        node.clock = clock;
        node.profile.ended_ns = self.shared.spend(OVERHEAD_NS + outcome.unwrap_or(0));
        state.graph.end(id, outcome.map(drop));
        self.changed.notify_all();
        Some(record)
    }

    pub(super) fn flush(&self, state: &mut Guard<'_>, lane: usize) {
        state.graph.flush(lane, self.shared.spend(OVERHEAD_NS));
    }

    pub(super) fn flush_own_queue(&self, state: &mut Guard<'_>, id: NodeId) {
        if let Some(lane) = state.graph.node(id).op.as_ref().map(|op| op.stamp.lane()) {
            self.flush(state, lane);
        }
    }

    /// Answers a poll. Polling makes a flushed command run, though not always at the first time.
    pub(super) fn poll(self: &Arc<Self>, event: EventId) -> Result<Status> {
        self.shared.await_late_callbacks();
        let state = &mut self.lock()?;
        self.catch_up(state);
        let id = state.objects.node(event)?;
        state.graph.pin(id);
        state.was_polled = true;
        let mut outcome = Ok(());
        let node = state.graph.node(id);
        // A layer's thread may poll a watched command at any time, which must change nothing.
        if !node.status.has_ended() && node.callbacks.is_empty() {
            let is_first = !std::mem::replace(&mut node.is_polled, true);
            if node.needed || node.op.is_none() {
                outcome = self.note_vain_poll(state, id);
                self.settle(state);
            } else if !is_first || self.shared.choose(2) == 1 {
                state.graph.need(id);
                self.settle(state);
            }
        }
        let status = state.graph.node(id).status;
        if status.has_ended() {
            state.graph.observe(id);
        }
        state.graph.unpin(id);
        outcome.map(|()| status)
    }

    /// Makes nodes run as soon as they can, flushed or not, as a driver is free to.
    pub(super) fn force(&self, state: &mut Guard<'_>, goals: &[NodeId]) {
        // Leaving out what was forced before keeps a long queue behind a user event linear.
        for id in state.graph.cone_where(goals, |node| !node.is_forced) {
            state.graph.node(id).is_forced = true;
            state.graph.need(id);
            if state.graph.node(id).status == Status::Queued {
                self.flush_own_queue(state, id);
            }
        }
    }

    /// Blocks until every goal has ended. A finding fails the call, but only once they have.
    pub(super) fn blocking_call(
        self: &Arc<Self>,
        state: &mut Guard<'_>,
        goals: &[NodeId],
        what: &str,
        site: Site,
    ) -> Result<()> {
        if !goals.iter().all(|&goal| state.graph.has_ended(goal)) {
            self.forbid_in_stub(state, what, site)?;
        }
        state.note_thread();
        self.forbid_in_callback(state, what, site);
        goals.iter().for_each(|&goal| state.graph.need(goal));
        state.blocked += 1;
        let mut stall = Stall::new(what, site);
        for &goal in goals {
            while !state.graph.has_ended(goal) {
                if state.runner.is_some() {
                    self.changed.wait(state);
                } else if !self.run_needed(state) {
                    self.await_help(state, goal, &mut stall);
                }
            }
        }
        state.blocked -= 1;

        // A race shows when the second of its commands runs, and should fail the call that it spoils.
        if !state.overtaken.is_empty() {
            let overtaken = std::mem::take(&mut state.overtaken);
            self.force(state, &overtaken);
            while self.run_needed(state) {}
        }
        stall.outcome()?;
        let finding = self.shared.ledger.lock().take_due();
        finding.map_or(Ok(()), |finding| Err(finding.into()))
    }

    pub(crate) fn step(self: &Arc<Self>) -> Option<Record> {
        self.call(|state| Ok(self.run_one(state))).ok()?
    }

    pub(crate) fn let_go(self: &Arc<Self>, id: NodeId, verdict: Verdict) {
        // A closed context has let everything go already.
        let _ = self.call(|state| {
            self.release_hold(state, id, verdict);
            Ok(())
        });
    }

    pub(super) fn release_hold(&self, state: &mut Guard<'_>, id: NodeId, verdict: Verdict) {
        if !state.graph.get(id).is_some_and(|node| node.held) {
            return;
        }
        let node = state.graph.node(id);
        node.held = false;
        if let Verdict::Fail(code) = verdict {
            node.doom = Some(code);
        }
        state.graph.offer(id);
        if verdict != Verdict::Resume {
            self.force(state, &[id]);
        }
    }
}
