//! The commands and user events of a context, and what each waits for.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use cladding_core::Code;
use cladding_core::backend::{
    Callback, CommandKind, HandleMap, Profile, QueueId, Site, Stage, Status,
};
use smallvec::SmallVec;

use super::clock::{Clock, Stamp};
use super::courier::Due;
use super::lanes::Lanes;
use super::work::Work;
use crate::{Action, AfterFailure, Involved, Record};

/// Counts a context's nodes in order of creation.
pub(crate) type NodeId = u64;

/// What findings say about a command.
pub(super) struct Op {
    pub(super) node: NodeId,
    pub(super) stamp: Stamp,
    pub(super) kind: CommandKind,
    pub(super) kernel: Option<Arc<str>>,
    pub(super) queue: QueueId,
    pub(super) queue_label: Option<Arc<str>>,
    pub(super) site: Site,
}

impl Op {
    pub(super) fn name(&self) -> String {
        match &self.kernel {
            Some(kernel) => format!("launch of `{kernel}`"),
            None => self.kind.to_string(),
        }
    }

    pub(super) fn queue_name(&self) -> String {
        match &self.queue_label {
            Some(label) => format!("queue `{label}`"),
            None => self.queue.to_string(),
        }
    }

    pub(super) fn involved(&self) -> Involved {
        Involved {
            what: format!("{} on {}", self.name(), self.queue_name()),
            kernel: self.kernel.clone(),
            site: self.site,
        }
    }

    pub(super) fn record(&self, action: fn(CommandKind) -> Action) -> Record {
        let record = Record::new(action(self.kind), Some(self.site));
        record.on(self.queue).saying(self.kernel.clone())
    }
}

/// A command or a user event. It lives until it has ended and nothing pins it.
pub(super) struct Node {
    /// `None` for a user event.
    pub(super) op: Option<Arc<Op>>,
    pub(super) work: Option<Box<Work>>,
    pub(super) site: Site,
    pub(super) status: Status,
    /// What happens before it and, once it has ended, itself.
    pub(super) clock: Clock,
    pub(super) profile: Profile,
    /// It will fail with this code and do nothing.
    pub(super) doom: Option<Code>,
    pub(super) callbacks: Vec<(Stage, Callback, Site)>,
    /// Someone waits for it, so it runs as soon as it can.
    pub(super) needed: bool,
    pub(super) held: bool,
    pub(super) is_polled: bool,
    /// It is needed and flushed, as is all that it waits for.
    pub(super) is_forced: bool,
    pins: usize,
    before: SmallVec<[NodeId; 2]>,
    /// Those that wait for it, each with whether it fails if this does.
    pub(super) after: SmallVec<[(NodeId, bool); 2]>,
    waiting: usize,
}

impl Node {
    fn new(status: Status, site: Site, clock: Clock) -> Self {
        Self {
            op: None,
            work: None,
            site,
            status,
            clock,
            profile: Profile::default(),
            doom: None,
            callbacks: Vec::new(),
            needed: false,
            held: false,
            is_polled: false,
            is_forced: false,
            pins: 0,
            before: SmallVec::new(),
            after: SmallVec::new(),
            waiting: 0,
        }
    }

    pub(super) fn involved(&self) -> Involved {
        match &self.op {
            Some(op) => op.involved(),
            None => Involved::new("user event made", self.site),
        }
    }

    fn is_ready(&self) -> bool {
        self.status == Status::Submitted && self.waiting == 0 && !self.held && self.op.is_some()
    }

    fn inherit(&mut self, earlier: &Clock, failed: bool) {
        self.clock.join(earlier);
        if failed {
            (self.doom).get_or_insert(Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    }

    /// Moves on to `status`, which makes some callbacks due.
    pub(super) fn reach(&mut self, status: Status, due: &mut VecDeque<Due>) {
        self.status = status;
        if self.callbacks.is_empty() {
            return;
        }
        let reached = (self.callbacks).extract_if(.., |(stage, ..)| status.has_reached(*stage));
        due.extend(reached.map(|(stage, callback, site)| Due {
            callback,
            status: status.check().map_or(status, |()| stage.into()),
            proves: (stage == Stage::Complete).then(|| self.clock.clone()),
            site,
        }));
    }
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: HandleMap<NodeId, Box<Node>>,
    made: NodeId,
    pub(super) lanes: Lanes,
    /// Every command that has not ended.
    pub(super) pending: BTreeSet<NodeId>,
    /// The commands that can run, the needed ones first.
    pub(super) ready: BTreeSet<(Need, NodeId)>,
    /// The unset user events that a command waits on.
    pub(super) gates: BTreeSet<NodeId>,
    /// What the host knows to have ended. All of its threads count as one.
    pub(super) host: Clock,
    pub(super) due: VecDeque<Due>,
    pub(super) after_failure: AfterFailure,
    pub(super) is_poisoned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Needed,
    Idle,
}

impl Graph {
    pub(super) fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(&id).map(|node| &**node)
    }

    /// A node that is pinned or has not ended.
    pub(super) fn node(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(&id).expect("the node is still alive")
    }

    pub(super) fn has_ended(&self, id: NodeId) -> bool {
        self.get(id).is_none_or(|node| node.status.has_ended())
    }

    pub(super) fn pin(&mut self, id: NodeId) {
        self.node(id).pins += 1;
    }

    pub(super) fn unpin(&mut self, id: NodeId) {
        let node = self.node(id);
        node.pins -= 1;
        if node.pins == 0 && node.status.has_ended() {
            self.nodes.remove(&id);
        }
    }

    /// Tells the host that a pinned node has ended.
    pub(super) fn observe(&mut self, id: NodeId) {
        self.host.join(&self.nodes[&id].clock);
    }

    /// The names that the next command of a lane will have.
    pub(super) fn next_command(&self, lane: usize) -> (NodeId, Stamp) {
        (self.made + 1, Stamp::new(lane, self.lanes[lane].enqueued))
    }

    pub(super) fn add_user_event(&mut self, site: Site) -> NodeId {
        self.made += 1;
        let node = Node::new(Status::Submitted, site, Clock::default());
        self.nodes.insert(self.made, Box::new(node));
        self.made
    }

    pub(super) fn add_command(&mut self, op: Arc<Op>, work: Work, waits: &[NodeId]) -> &mut Node {
        let id = op.node;
        let lane = &mut self.lanes[op.stamp.lane()];
        let mut node = Box::new(Node::new(Status::Queued, op.site, self.host.clone()));
        let earlier = lane.admit(id, op.kind, !waits.is_empty(), &mut node.clock);
        let fails_queue = self.after_failure == AfterFailure::FailsQueue;
        let implicit = earlier.into_iter().map(|other| (other, fails_queue));
        for (other_id, shares_fate) in implicit.chain(waits.iter().map(|&other| (other, true))) {
            let other = self.node(other_id);
            if other.status.has_ended() {
                node.inherit(&other.clock, other.status != Status::Complete);
                continue;
            }
            other.after.push((id, shares_fate));
            node.before.push(other_id);
            node.waiting += 1;
            if other.op.is_none() {
                self.gates.insert(other_id);
            }
        }
        (node.op, node.work) = (Some(op), Some(Box::new(work)));
        self.made = id;
        self.pending.insert(id);
        self.nodes.entry(id).or_insert(node)
    }

    pub(super) fn flush(&mut self, lane: usize, now_ns: u64) {
        for id in self.lanes[lane].flush() {
            let node = self.nodes.get_mut(&id).expect("it has not run");
            node.profile.submitted_ns = now_ns;
            node.reach(Status::Submitted, &mut self.due);
            self.offer(id);
        }
    }

    /// Lists a node as ready if it is.
    pub(super) fn offer(&mut self, id: NodeId) {
        let node = self.node(id);
        if node.is_ready() {
            let need = if node.needed { Need::Needed } else { Need::Idle };
            self.ready.insert((need, id));
        }
    }

    /// Marks a node and all that it waits for as needed. Each is marked only once.
    pub(super) fn need(&mut self, id: NodeId) {
        let mut open = SmallVec::<[NodeId; 8]>::from_slice(&[id]);
        while let Some(id) = open.pop() {
            let Some(node) = self.nodes.get_mut(&id) else {
                continue;
            };
            if std::mem::replace(&mut node.needed, true) || node.status.has_ended() {
                continue;
            }
            open.extend_from_slice(&node.before);
            if node.is_ready() && self.ready.remove(&(Need::Idle, id)) {
                self.ready.insert((Need::Needed, id));
            }
        }
    }

    /// Adds a callback to a pinned node, which is needed from now on.
    pub(super) fn watch(&mut self, id: NodeId, callback: Option<(Stage, Callback, Site)>) {
        let node = self.nodes.get_mut(&id).expect("the node is pinned");
        node.callbacks.extend(callback);
        if node.status != Status::Running {
            node.reach(node.status, &mut self.due);
        }
        self.need(id);
    }

    /// The nodes whose callbacks are not yet due, oldest first, with where the first was registered.
    pub(super) fn watched(&self) -> Vec<(NodeId, Site)> {
        let nodes = self.nodes.iter();
        let mut watched =
            Vec::from_iter(nodes.filter_map(|(&id, node)| Some((id, node.callbacks.first()?.2))));
        watched.sort_unstable_by_key(|(id, _)| *id);
        watched
    }

    /// The nodes that have not ended among `goals` and all that they wait for, oldest first.
    pub(super) fn cone(&self, goals: &[NodeId]) -> BTreeSet<NodeId> {
        self.cone_where(goals, |_| true)
    }

    /// The same, without those that `enters` refuses and what only they wait for.
    pub(super) fn cone_where(
        &self,
        goals: &[NodeId],
        enters: fn(&Node) -> bool,
    ) -> BTreeSet<NodeId> {
        let (mut cone, mut open) = (BTreeSet::new(), goals.to_vec());
        while let Some(id) = open.pop() {
            if !self.has_ended(id) && enters(&self.nodes[&id]) && cone.insert(id) {
                open.extend_from_slice(&self.nodes[&id].before);
            }
        }
        cone
    }

    /// Ends a node, which makes its callbacks due and may make those that wait for it ready.
    pub(super) fn end(&mut self, id: NodeId, outcome: Result<(), Code>) {
        let node = self.nodes.get_mut(&id).expect("it has not ended");
        match &node.op {
            Some(op) => {
                node.clock.add(op.stamp);
                self.lanes[op.stamp.lane()].end(id, &node.clock);
                self.pending.remove(&id);
                self.is_poisoned |=
                    outcome.is_err() && self.after_failure == AfterFailure::Poisoned;
            }
            None => {
                node.clock.join(&self.host);
                self.gates.remove(&id);
            }
        }
        node.reach(outcome.map_or_else(Status::Failed, |()| Status::Complete), &mut self.due);
        let (later, clock) = (std::mem::take(&mut node.after), node.clock.clone());
        if node.pins == 0 {
            self.nodes.remove(&id);
        }
        for (id, shares_fate) in later {
            let node = self.node(id);
            node.inherit(&clock, shares_fate && outcome.is_err());
            node.waiting -= 1;
            self.offer(id);
        }
    }
}
