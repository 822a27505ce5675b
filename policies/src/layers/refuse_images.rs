//! Refuses the commands on images that would crash a driver, or give wrong data.

use cladding_core::backend::{
    Area, Backend, Command, CommandKind, EventId, ImageKind, Layer, Region, Submission,
};
use cladding_core::{Place, Policy, Result, error};

use crate::memories::{Memories, watch_memories};

/// Given a command, its image's kind and its first pixel, what to do instead if it would go wrong.
type Cure = fn(CommandKind, ImageKind, [usize; 3]) -> Option<&'static str>;

/// `refuse-images`: a command on an image fails with `CL_INVALID_OPERATION` if `cure`, given the
/// command, the image's kind and the first pixel, says what to do instead.
pub fn refuse_images(cure: Cure) -> Policy {
    let make = move |_: &dyn Backend| RefuseImages { cure, memories: Memories::default() };
    Policy::new("refuse-images", make).at(Place::Driver).allowing_repeats()
}

struct RefuseImages {
    cure: Cure,
    memories: Memories,
}

impl RefuseImages {
    fn check(&self, command: CommandKind, region: &Region) -> Result<()> {
        if let Area::Pixels { origin, .. } = region.area
            && let Some(kind) =
                self.memories.catalog().memory(region.memory)?.info.image().map(|it| it.kind)
            && let Some(cure) = (self.cure)(command, kind, origin)
        {
            return Err(error!(
                INVALID_OPERATION,
                "the driver gets this {command} of a {kind} wrong"
            )
            .with_cure(cure));
        }
        Ok(())
    }
}

impl Layer for RefuseImages {
    #[inline]
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let check = |region| self.check(submission.command.kind(), region);
        match &submission.command {
            Command::Read { from, .. } => check(from)?,
            Command::Write { to, .. } | Command::Fill { to, .. } => check(to)?,
            Command::Copy { from, to } => check(from).and(check(to))?,
            Command::Map { request, .. } => check(&request.region)?,
            _ => {}
        }
        next.enqueue(submission)
    }

    watch_memories!();
}
