//! Calls that a driver cannot take on several threads at once, or on its own thread.

use std::thread::{self, ThreadId};
use std::time::Duration;

use cladding_core::Result;
use cladding_core::backend::{Around, Interceptor, Operation};
use parking_lot::Mutex;

use super::Alarm;

/// How long a call lingers once several threads make it, so that a missing lock shows.
const WINDOW: Duration = Duration::from_millis(2);

pub(super) fn race(alarm: Alarm, operation: Operation) -> Around<Race> {
    Around(Race { alarm, operation, callers: Mutex::default() })
}

pub(super) fn reentry(alarm: Alarm, operations: &'static [Operation]) -> Around<Reentry> {
    Around(Reentry { alarm, operations })
}

pub(super) struct Race {
    alarm: Alarm,
    operation: Operation,
    callers: Mutex<Callers>,
}

#[derive(Default)]
struct Callers {
    inside: usize,
    first: Option<ThreadId>,
}

impl Interceptor for Race {
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        if operation != self.operation {
            return call();
        }
        let (mut callers, me) = (self.callers.lock(), thread::current().id());
        if callers.inside > 0 {
            return Err(self
                .alarm
                .crash(&format!("two threads are in `{operation}` at once"), None));
        }
        callers.inside += 1;
        let is_alone = *callers.first.get_or_insert(me) == me;
        drop(callers);
        if !is_alone {
            thread::sleep(WINDOW);
        }
        let result = call();
        self.callers.lock().inside -= 1;
        result
    }
}

pub(super) struct Reentry {
    alarm: Alarm,
    operations: &'static [Operation],
}

impl Interceptor for Reentry {
    fn around<T>(&self, operation: Operation, call: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.alarm.reporter.is_in_callback() && self.operations.contains(&operation) {
            let symptom = format!("`{operation}` was called from inside a callback");
            return Err(self.alarm.crash(&symptom, None));
        }
        call()
    }
}
