//! Holds: a test holds a command back, then completes or fails it.

use std::sync::{Arc, OnceLock, Weak};

use cladding_core::backend::CommandKind;
use cladding_core::{Code, Result, ensure, error};

use crate::context::{Context, NodeId, Verdict};
use crate::shared::Shared;

/// Lies in wait for one command.
#[derive(Debug)]
pub(crate) struct Trap {
    kind: CommandKind,
    kernel: Option<String>,
    caught: OnceLock<(Weak<Context>, NodeId)>,
}

impl Shared {
    /// Springs the oldest trap that waits for such a command, and says whether there was one.
    pub(crate) fn spring_trap(
        &self,
        kind: CommandKind,
        kernel: Option<&str>,
        (context, node): (&Arc<Context>, NodeId),
    ) -> bool {
        // Under one lock, so that a hold that is being dropped finds its trap either set or sprung.
        let mut traps = self.traps.lock();
        let index = traps.iter().position(|trap| {
            trap.kind == kind && (trap.kernel.is_none() || trap.kernel.as_deref() == kernel)
        });
        index.is_some_and(|it| traps.remove(it).caught.set((Arc::downgrade(context), node)).is_ok())
    }
}

/// Keeps one command from starting, and so all that wait for it. Dropping it lets the command go.
#[derive(Debug)]
#[must_use = "dropping a hold lets the command go"]
pub struct Hold {
    shared: Arc<Shared>,
    trap: Arc<Trap>,
}

impl Hold {
    pub(crate) fn set(shared: &Arc<Shared>, kind: CommandKind, kernel: Option<&str>) -> Self {
        let trap =
            Arc::new(Trap { kind, kernel: kernel.map(str::to_owned), caught: OnceLock::new() });
        shared.traps.lock().push(Arc::clone(&trap));
        Self { shared: Arc::clone(shared), trap }
    }

    /// Whether the command has been enqueued.
    pub fn has_caught(&self) -> bool {
        self.trap.caught.get().is_some()
    }

    /// Runs the command, flushed or not, as soon as all that it waits for has run.
    pub fn complete(self) -> Result<()> {
        self.decide(Verdict::Run)
    }

    /// Like [`complete`](Self::complete), but the command does nothing and its event fails.
    pub fn fail(self, code: Code) -> Result<()> {
        ensure!(code.0 < 0, INVALID_VALUE, "{code} is no error code");
        self.decide(Verdict::Fail(code))
    }

    fn decide(&self, verdict: Verdict) -> Result<()> {
        let kind = self.trap.kind;
        let (context, node) = (self.trap.caught.get())
            .ok_or_else(|| error!(INVALID_OPERATION, "no {kind} to hold has been enqueued"))?;
        if let Some(context) = context.upgrade() {
            context.let_go(*node, verdict);
        }
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let is_other = |trap: &Arc<Trap>| !Arc::ptr_eq(trap, &self.trap);
        self.shared.traps.lock().retain(is_other);
        // With nothing caught there is nothing to let go.
        let _ = self.decide(Verdict::Resume);
    }
}
