//! Refuses the commands on images that would crash a driver, or give wrong data.

use cladding_core::backend::{
    Adopted, Area, Backend, Command, CommandKind, EventId, Foreign, HandleMap, ImageKind, Layer,
    MemoryId, MemoryInfo, NewMemory, Object, Region, Site, Submission,
};
use cladding_core::{Place, Policy, Result, error};
use parking_lot::Mutex;

/// Given a command, its image's kind and its first pixel, what to do instead if it would go wrong.
type Cure = fn(CommandKind, ImageKind, [usize; 3]) -> Option<&'static str>;

/// `refuse-images`: a command on an image fails with `CL_INVALID_OPERATION` if `cure`, given the
/// command, the image's kind and the first pixel, says what to do instead.
pub fn refuse_images(cure: Cure) -> Policy {
    let make = move |_: &dyn Backend| RefuseImages { cure, kinds: Mutex::default() };
    Policy::new("refuse-images", make).at(Place::Driver)
}

struct RefuseImages {
    cure: Cure,
    kinds: Mutex<HandleMap<MemoryId, ImageKind>>,
}

impl RefuseImages {
    fn note(&self, id: MemoryId, info: &MemoryInfo) {
        self.kinds.lock().extend(info.image().map(|image| (id, image.kind)));
    }

    fn check(&self, command: CommandKind, region: &Region) -> Result<()> {
        if let Area::Pixels { origin, .. } = region.area
            && let Some(kind) = self.kinds.lock().get(&region.memory).copied()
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

    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        next.create_memory(new).inspect(|&id| self.note(id, &new.info))
    }

    fn adopt(&self, next: &dyn Backend, foreign: Foreign<'_>, site: Site) -> Result<Adopted> {
        next.adopt(foreign, site).inspect(|adopted| {
            if let Adopted::Memory(id, info) = adopted {
                self.note(*id, info);
            }
        })
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Memory(id) = object {
            self.kinds.lock().remove(&id);
        }
        next.release(object, site)
    }
}
