//! Events that the host sets.

use super::objects::ABANDONED;
use super::{Context, Event};
use crate::backend::Site;
use crate::{Code, Result};

/// The right to set an event, once. Dropping it unset fails the event, so nothing waits for ever.
///
/// While a command waits on an unset user event, the specification forbids releasing anything but
/// events. Objects dropped during that time are released when it is set.
#[derive(Debug)]
pub struct UserEvent {
    event: Event,
    site: Site,
    is_set: bool,
}

impl Context {
    /// Creates an event that commands can wait for until the host sets it.
    #[track_caller]
    pub fn user_event(&self) -> Result<UserEvent> {
        let site = Site::here();
        let owned = self.shared.create_user_event(site)?;
        Ok(UserEvent { event: Event::new(owned, None, site), site, is_set: false })
    }
}

impl UserEvent {
    /// The event to wait for.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Lets the commands that wait for it run.
    #[track_caller]
    pub fn complete(mut self) -> Result<()> {
        self.set(Ok(()), Site::here())
    }

    /// Fails it, and the commands that wait for it, with a negative code.
    #[track_caller]
    pub fn fail(mut self, code: Code) -> Result<()> {
        self.set(Err(code), Site::here())
    }

    fn set(&mut self, outcome: Result<(), Code>, site: Site) -> Result<()> {
        self.event.owned().shared.set_user_event(self.event.id(), outcome, site)?;
        self.is_set = true;
        Ok(())
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !self.is_set
            && let Err(error) = self.set(Err(ABANDONED), self.site)
        {
            tracing::debug!(%error, "a dropped user event could not be failed");
        }
    }
}
