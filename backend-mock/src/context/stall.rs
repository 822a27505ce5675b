//! What happens when the host waits and nothing can run. The mock never waits for ever.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cladding_core::backend::{Site, Status};
use cladding_core::{Code, Result};

use super::graph::{Graph, Node};
use super::{Context, Guard, NodeId, State, Verdict};
use crate::{Finding, Kind};

/// How many times its patience the mock waits when it is less sure of a deadlock: while other
/// threads keep the context busy, or while the host is outside any call.
const MOST_SPELLS: u32 = 10;

/// A host that calls this soon after a rescued callback was waiting for it.
const PROMPT_ANSWER: Duration = Duration::from_millis(100);

/// Fewer polls than this are no busy wait, however far apart.
const LEAST_POLLS: u32 = 8;

/// How many commands with callbacks are looked into after each quiet spell.
const MOST_RESCUES: usize = 64;

/// The code of what the mock fails so as not to hang.
const ABANDONED: Code = Code::INVALID_OPERATION;

/// One blocking call's experience of being stuck.
pub(super) struct Stall<'a> {
    what: &'a str,
    site: Site,
    /// When it gives up, and the context's activity when that was set.
    deadline: Option<(Instant, u64)>,
    extensions: u32,
    deadlock: Option<Finding>,
}

impl<'a> Stall<'a> {
    pub(super) fn new(what: &'a str, site: Site) -> Self {
        Self { what, site, deadline: None, extensions: 0, deadlock: None }
    }

    pub(super) fn outcome(self) -> Result<()> {
        self.deadlock.map_or(Ok(()), |finding| Err(finding.into()))
    }
}

/// The waits that go on outside any call.
#[derive(Default)]
pub(super) struct Stalls {
    /// Since when, at what activity and how often the host has polled in vain.
    polling: Option<(Instant, u64, u32)>,
    /// At what activity the context went quiet, and for how many spells.
    quiet: (u64, u32),
    /// A missing flush, which is a finding if the host calls soon after this time.
    suspicion: Option<(Finding, Instant)>,
}

/// The finding for an unflushed command among those that `goal` waits for.
fn missing_flush(graph: &Graph, goal: NodeId, message: &str) -> Option<Finding> {
    let mut cone = graph.cone(&[goal]).into_iter().filter_map(|id| graph.get(id));
    let op = cone.rfind(|node| node.status == Status::Queued)?.op.as_ref()?;
    let cure = format!("flush {} after the {}", op.queue_name(), op.name());
    let finding = Finding::new(Kind::MissingFlush, message).involving(op.involved());
    Some(finding.with_cure(cure))
}

impl Context {
    /// One round of waiting for what only a callback or another thread can bring about.
    pub(super) fn await_help(
        self: &Arc<Self>,
        state: &mut Guard<'_>,
        goal: NodeId,
        stall: &mut Stall<'_>,
    ) {
        let before = state.activity;
        self.hand_over(state);
        if state.activity != before {
            return;
        }
        let is_alone = !state.has_several_threads && !state.courier.is_delivering();
        if is_alone && self.flush_for(state, goal, stall) {
            return;
        }
        let fresh = (Instant::now() + self.shared.recipe.patience, before);
        let (deadline, activity) = *stall.deadline.get_or_insert(fresh);
        if Instant::now() < deadline {
            self.changed.wait_until(state, deadline);
        } else if activity != before && stall.extensions < MOST_SPELLS {
            stall.extensions += 1;
            stall.deadline = Some(fresh);
        } else if !self.flush_for(state, goal, stall) {
            for finding in self.break_deadlock(state, goal) {
                let finding = finding.at(stall.what, stall.site);
                self.shared.report(&finding, true);
                stall.deadlock.get_or_insert(finding);
            }
        }
    }

    /// Reports a missing flush and makes up for it, if that is what keeps `goal` from ending.
    fn flush_for(&self, state: &mut Guard<'_>, goal: NodeId, stall: &Stall<'_>) -> bool {
        let message = "the host waits for a command of another queue, which was never flushed";
        let Some(finding) = missing_flush(&state.graph, goal, message) else {
            return false;
        };
        self.report(state, &finding.at(stall.what, stall.site));
        self.force(state, &[goal]);
        true
    }

    /// Fails whatever keeps `goal` from ending, and gives a finding for each.
    fn break_deadlock(&self, state: &mut Guard<'_>, goal: NodeId) -> Vec<Finding> {
        let mut findings = Vec::new();
        for id in state.graph.cone(&[goal]) {
            let node = state.graph.node(id);
            let (obstacle, cure) = match node {
                Node { op: None, .. } => (
                    "a user event that nobody sets",
                    "set the event first, or give the mock more patience if another thread will",
                ),
                Node { held: true, .. } => {
                    ("a command that the test holds back", "complete, fail or drop the hold first")
                }
                _ => continue,
            };
            let finding = Finding::new(Kind::Deadlock, format!("the host waits on {obstacle}"));
            findings.push(finding.involving(node.involved()).with_cure(cure));
            if node.held {
                self.release_hold(state, id, Verdict::Fail(ABANDONED));
            } else {
                node.doom = Some(ABANDONED);
                state.graph.end(id, Err(ABANDONED));
            }
        }
        findings
    }

    /// Fails a user event that can no longer be set, unless it is set already.
    pub(super) fn abandon_user_event(&self, state: &mut State, id: NodeId, why: &str) {
        let Some(node) = state.graph.get(id) else {
            return;
        };
        if node.op.is_some() || node.status.has_ended() {
            return;
        }
        if let Some(waiter) = node.after.first().and_then(|it| state.graph.get(it.0)) {
            let message = format!("a command waits on an unset user event, and {why}");
            let finding = Finding::new(Kind::Deadlock, message)
                .involving(node.involved())
                .involving(waiter.involved())
                .with_cure("complete or fail the user event first");
            self.report(state, &finding);
        }
        state.graph.end(id, Err(ABANDONED));
    }

    /// Notes a poll that made no progress. A host that does nothing else is waiting.
    pub(super) fn note_vain_poll(&self, state: &mut Guard<'_>, id: NodeId) -> Result<()> {
        // A layer's own thread may poll for as long as it likes.
        if !state.may_be_host_thread() && state.runner != Some(std::thread::current().id()) {
            return Ok(());
        }
        let fresh = (Instant::now(), state.activity, 0);
        let polling = state.stalls.polling.filter(|it| it.1 == state.activity);
        let (since, activity, polls) = polling.unwrap_or(fresh);
        state.stalls.polling = Some((since, activity, polls.saturating_add(1)));
        if polls < LEAST_POLLS || since.elapsed() < self.shared.recipe.patience {
            return Ok(());
        }
        state.stalls.polling = None;
        let site = state.graph.node(id).site;
        self.forbid_in_stub(state, "polled event made", site)?;
        let message = "the host polls for a command that was never flushed";
        if let Some(finding) = missing_flush(&state.graph, id, message) {
            self.report(state, &finding);
            self.force(state, &[id]);
        } else if state.is_quiet_for_too_long() {
            self.break_unseen_deadlock(state, id, "polled event made", site);
        }
        Ok(())
    }

    /// After a quiet spell, helps the events that have callbacks. The host may be blocked on one
    /// of those or merely busy. If it only lacked a flush, how soon it calls again will tell.
    pub(super) fn rescue_callbacks(self: &Arc<Self>, state: &mut Guard<'_>) {
        let message = "the host waits for the callback of a command that was never flushed";
        let what = "callback registered";
        let is_hopeless = state.is_quiet_for_too_long();
        // The newest waits for the most, and each search costs as much as it finds.
        for (id, site) in state.graph.watched().into_iter().rev().take(MOST_RESCUES) {
            if let Some(finding) = missing_flush(&state.graph, id, message) {
                self.force(state, &[id]);
                while self.run_needed(state) {}
                if state.graph.has_ended(id) {
                    state.stalls.suspicion = Some((finding.at(what, site), Instant::now()));
                }
            } else if is_hopeless {
                self.break_unseen_deadlock(state, id, what, site);
                while self.run_needed(state) {}
            }
        }
        self.hand_over(state);
    }

    /// Ends a wait that goes on outside the mock's calls.
    fn break_unseen_deadlock(&self, state: &mut Guard<'_>, goal: NodeId, what: &str, site: Site) {
        for finding in self.break_deadlock(state, goal) {
            self.report(state, &finding.at(what, site));
        }
    }

    /// At the start of a call, blames a host that was waiting for a rescued callback.
    pub(super) fn confirm_suspicion(&self, state: &mut State) {
        if let Some((finding, since)) = state.stalls.suspicion.take_if(|_| !super::is_in_callback())
            && since.elapsed() < PROMPT_ANSWER
        {
            self.report(state, &finding);
        }
    }
}

impl State {
    /// Counts a spell of the mock's patience in which nothing happened.
    fn is_quiet_for_too_long(&mut self) -> bool {
        let (activity, spells) = self.stalls.quiet;
        let spells = if activity == self.activity { spells + 1 } else { 1 };
        self.stalls.quiet = (self.activity, spells % MOST_SPELLS);
        spells == MOST_SPELLS
    }
}
