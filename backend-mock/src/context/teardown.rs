//! Releasing objects, closing a context, and finding what has leaked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cladding_core::Result;
use cladding_core::backend::{Object, Operation, Site};

use super::objects::Objects;
use super::{Context, Guard, Verdict, is_in_callback};
use crate::{Finding, Kind, Record};

/// How long a thread that was handed work by a callback may take to drop the last object.
const HANDOFF: Duration = Duration::from_millis(500);

impl Context {
    pub(super) fn release(&self, state: &mut Guard<'_>, object: Object, site: Site) -> Result<()> {
        let tag = state.objects.tag(object)?.clone();
        let record = Record::new(Operation::Release, Some(site));
        self.shared.record(record.on(object));
        match object {
            Object::Event(id) => {
                let (event, _) = state.objects.events.get_mut(id)?;
                event.references -= 1;
                if event.references > 0 {
                    return Ok(());
                }
                let node = event.node;
                self.abandon_user_event(state, node, "the event has been released");
                state.graph.unpin(node);
                return state.objects.remove(object);
            }
            Object::Queue(id) => {
                let lane = state.objects.lane(id)?;
                self.flush(state, lane);
                let overdue = state.graph.lanes.retire(lane);
                self.force(state, &overdue);
            }
            _ => {}
        }
        if let Some(gate) = state.graph.gates.first().and_then(|it| state.graph.get(*it)) {
            let message =
                format!("{object} is released while a command waits on an unset user event");
            let mut finding = Finding::new(Kind::EarlyRelease, message)
                .involving(gate.involved())
                .at("release", site)
                .with_cure("set the user event before releasing anything but events");
            finding.labels.extend(tag.label);
            self.report(state, &finding);
        }
        state.objects.remove(object)
    }

    /// Lets everything end, reports what is left, and frees it.
    pub(super) fn close(self: &Arc<Self>) -> Result<()> {
        let left = self.call(|state| {
            self.forbid_in_stub(state, "close", Site::here())?;
            self.shared.record(Record::new(Operation::Close, None));
            self.drain(state);
            self.report_leaks(state);
            self.hand_over(state);
            state.is_closed = true;
            self.bell.notify_one();
            let listeners = std::mem::take(&mut state.listeners);
            Ok((std::mem::take(&mut state.objects), listeners))
        });
        left.map(drop)
    }

    /// Closes a context that the test should have dropped.
    pub(crate) fn close_if_forgotten(self: &Arc<Self>) {
        self.shared.await_late_callbacks();
        let mut state = self.state.lock();
        if (state.courier.has_started || state.was_polled) && !state.is_closed {
            // A callback may own the last objects, also one that a layer has made after a poll.
            let pending = Vec::from_iter(state.graph.pending.iter().copied());
            self.force(&mut state, &pending);
            while self.run_needed(&mut state) {}
            self.hand_over(&mut state);
            let deadline = Instant::now() + HANDOFF.min(self.shared.recipe.patience);
            while !state.is_closed && !self.changed.wait_until(&mut state, deadline).timed_out() {}
        }
        drop(state);
        // It fails only if the context is closed already.
        let _ = self.close();
        self.await_callbacks(&mut self.state.lock());
    }

    /// Runs every command and callback, and then fails the user events that are still unset.
    fn drain(self: &Arc<Self>, state: &mut Guard<'_>) {
        // Callbacks may enqueue more, but must not keep the context open for ever.
        let deadline = Instant::now() + self.shared.recipe.patience;
        let mut is_last_round = false;
        loop {
            let pending = Vec::from_iter(state.graph.pending.iter().copied());
            for &id in &pending {
                self.release_hold(state, id, Verdict::Resume);
            }
            self.force(state, &pending);
            while self.run_needed(state) {}
            if state.runner.is_some() {
                self.changed.wait(state);
                continue;
            }
            let before = state.activity;
            self.await_callbacks(state);
            if state.activity != before && Instant::now() < deadline {
                continue;
            }
            if std::mem::replace(&mut is_last_round, true) {
                return;
            }
            let mut nodes = Vec::from_iter(state.objects.events.iter().map(|(_, it)| it.0.node));
            nodes.sort_unstable();
            for node in nodes {
                self.abandon_user_event(state, node, "the context is closed");
            }
        }
    }

    /// Waits longer for callbacks than a call does, since their findings and releases count.
    fn await_callbacks(self: &Arc<Self>, state: &mut Guard<'_>) {
        self.hand_over(state);
        if state.courier.is_delivering() && !is_in_callback() {
            let deadline = Instant::now() + self.shared.recipe.patience;
            while state.courier.is_delivering()
                && !self.changed.wait_until(state, deadline).timed_out()
            {}
        }
    }

    fn report_leaks(&self, state: &mut Guard<'_>) {
        for finding in leaks(&state.objects) {
            self.report(state, &finding);
        }
    }
}

fn leaks(objects: &Objects) -> Vec<Finding> {
    let mapped = objects.maps.values().map(|map| {
        let object = &map.part.object;
        let mut finding = Finding::new(Kind::Leak, format!("{object} was never unmapped"));
        finding.labels.extend(object.label());
        finding.involving(map.op.involved())
    });
    let live = objects.list().into_iter().rev().map(|(object, tag)| {
        let message = match &tag.label {
            Some(label) => format!("{object} (`{label}`) was never released"),
            None => format!("{object} was never released"),
        };
        let mut finding = Finding::new(Kind::Leak, message).at("made", tag.site);
        finding.labels.extend(tag.label);
        finding
    });
    mapped.chain(live).collect()
}
