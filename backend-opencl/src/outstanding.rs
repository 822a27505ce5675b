//! Commands that are followed until the driver says that they have ended: transfers that hold host
//! memory, and the last command of each released queue.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cladding_core::backend::{Claim, Loan, QueueId, Status};
use parking_lot::Mutex;

use crate::event::Event;

/// Host memory that the driver may be using. It leaks unless the command is seen to end.
pub(crate) struct Lent(Mutex<Option<Claim>>);

impl Lent {
    pub(crate) fn new(claim: Claim) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(claim))))
    }

    /// Gives the memory back to its loan, if `status` is the end of its command.
    pub(crate) fn settle(this: Option<&Self>, status: Status) {
        if let Some(this) = this.filter(|_| status.has_ended()) {
            // Under the lock, so that no other thread reports the end before the memory is back.
            *this.0.lock() = None;
        }
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        mem::forget(self.0.get_mut().take());
    }
}

struct Followed {
    event: Arc<Event>,
    in_order: bool,
    /// Keeps the memory's own `Drop` from running under a lock or on the driver's thread.
    _loan: Option<Loan>,
}

/// The followed commands, by queue and then by age.
#[derive(Default)]
pub(crate) struct Outstanding {
    commands: Mutex<BTreeMap<(QueueId, u64), Followed>>,
    count: AtomicU64,
    /// Whether `commands` may hold any, which spares most waits the lock.
    has_any: AtomicBool,
}

impl Outstanding {
    pub(crate) fn follow(
        &self,
        queue: QueueId,
        in_order: bool,
        event: Arc<Event>,
        loan: Option<Loan>,
    ) {
        // A program that never waits must not pile up ended transfers.
        self.sweep(false);
        let age = self.count.fetch_add(1, Ordering::Relaxed);
        let mut commands = self.commands.lock();
        commands.insert((queue, age), Followed { event, in_order, _loan: loan });
        self.has_any.store(true, Ordering::Release);
    }

    /// Lets go of every command that has ended. Whoever has heard that one command ended may
    /// conclude that others have, so this precedes any such news.
    #[inline]
    pub(crate) fn settle(&self) {
        if self.has_any.load(Ordering::Acquire) {
            self.sweep(true);
        }
    }

    /// The age that the next command to be followed will have.
    #[inline]
    pub(crate) fn now(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }

    /// [`settle`](Self::settle) after a call that has waited for what a queue held at `age`. The
    /// status of such a command may lag behind that call, so each is waited for.
    #[inline]
    pub(crate) fn settle_drained(&self, queue: QueueId, age: u64) {
        if self.has_any.load(Ordering::Acquire) {
            let commands = self.commands.lock();
            let older = commands.range((queue, 0)..(queue, age));
            let events: Vec<_> = older.map(|(_, command)| Arc::clone(&command.event)).collect();
            drop(commands);
            events.iter().for_each(|event| _ = event.wait());
            self.sweep(true);
        }
    }

    /// Blocks until all have ended.
    pub(crate) fn wait(&self) {
        let commands = mem::take(&mut *self.commands.lock());
        for command in commands.into_values() {
            let _ = command.event.wait();
        }
    }

    /// Asks the driver with the lock released: it may be running a callback that wants the lock.
    fn sweep(&self, is_thorough: bool) {
        let mut cursor = Bound::Unbounded;
        loop {
            let next = self
                .commands
                .lock()
                .range((cursor, Bound::Unbounded))
                .next()
                .map(|(key, command)| (*key, Arc::clone(&command.event), command.in_order));
            let Some((key, event, in_order)) = next else {
                return;
            };
            cursor = Bound::Excluded(key);
            if event.status().is_ok_and(Status::has_ended) {
                let mut commands = self.commands.lock();
                let command = commands.remove(&key);
                self.has_any.store(!commands.is_empty(), Ordering::Release);
                drop(commands);
                drop(command);
            } else if in_order || !is_thorough {
                cursor = Bound::Excluded((key.0, u64::MAX));
            }
        }
    }
}
