//! The call log: what reached the mock, and the order in which commands ran.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use cladding_core::backend::{CommandKind, EventId, Object, Operation, Site};
use smallvec::SmallVec;

/// What a [`Record`] tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// A call that changes something, other than an enqueue. Queries are not logged.
    Call(Operation),
    /// A command was enqueued.
    Enqueue(CommandKind),
    /// A command ran.
    Run(CommandKind),
}

impl From<Operation> for Action {
    fn from(operation: Operation) -> Self {
        Self::Call(operation)
    }
}

impl From<CommandKind> for Action {
    fn from(kind: CommandKind) -> Self {
        Self::Enqueue(kind)
    }
}

/// One line of the call log. It prints alike in every run of one schedule.
#[derive(Clone)]
#[non_exhaustive]
pub struct Record {
    /// What happened.
    pub action: Action,
    /// The object that the call made or named. For a command, its queue.
    pub object: Option<Object>,
    /// A kernel's name, or a build's options.
    pub text: Option<Arc<str>>,
    /// The events that it waits for.
    pub after: SmallVec<[EventId; 1]>,
    /// The command's event, if one was wanted.
    pub event: Option<EventId>,
    /// Who asked, if the operation says.
    pub site: Option<Site>,
}

impl Record {
    pub(crate) fn new(action: impl Into<Action>, site: Option<Site>) -> Self {
        Self {
            action: action.into(),
            object: None,
            text: None,
            after: SmallVec::new(),
            event: None,
            site,
        }
    }

    pub(crate) fn on(mut self, object: impl Into<Object>) -> Self {
        self.object = Some(object.into());
        self
    }

    pub(crate) fn saying(self, text: Option<Arc<str>>) -> Self {
        Self { text, ..self }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.action {
            Action::Call(operation) => write!(f, "{operation}"),
            Action::Enqueue(kind) => write!(f, "enqueue {kind}"),
            Action::Run(kind) => write!(f, "run {kind}"),
        }?;
        if let Some(text) = &self.text {
            write!(f, " `{text}`")?;
        }
        if let Some(object) = self.object {
            write!(f, ": {object}")?;
        }
        if !self.after.is_empty() {
            write!(f, " after {:?}", self.after)?;
        }
        match self.event {
            Some(event) => write!(f, " as {event}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The latest records, and a count of all.
#[derive(Debug)]
pub(crate) struct Log {
    latest: VecDeque<Record>,
    capacity: usize,
    counts: [u64; Self::ACTIONS],
}

impl Log {
    const CALLS: usize = Operation::ALL.len();
    const ACTIONS: usize = Self::CALLS + 2 * CommandKind::ALL.len();

    pub(crate) fn new(capacity: usize) -> Self {
        Self { latest: VecDeque::new(), capacity, counts: [0; Self::ACTIONS] }
    }

    pub(crate) fn push(&mut self, record: Record) {
        self.counts[Self::slot(record.action)] += 1;
        if let Action::Enqueue(_) = record.action {
            self.counts[Self::slot(Operation::Enqueue.into())] += 1;
        }
        if self.capacity == 0 {
            return;
        }
        if self.latest.len() == self.capacity {
            self.latest.pop_front();
        }
        self.latest.push_back(record);
    }

    pub(crate) fn latest(&self) -> Vec<Record> {
        self.latest.iter().cloned().collect()
    }

    pub(crate) fn count(&self, action: Action) -> u64 {
        self.counts[Self::slot(action)]
    }

    fn slot(action: Action) -> usize {
        match action {
            Action::Call(operation) => operation as usize,
            Action::Enqueue(kind) => Self::CALLS + 2 * kind as usize,
            Action::Run(kind) => Self::CALLS + 2 * kind as usize + 1,
        }
    }
}
