//! Packs the rows of host memory for a driver that ignores their pitch.

use cladding_core::backend::{
    Area, Backend, Block, Command, EventId, Layer, Pitch, Region, Source, Submission, Target,
};
use cladding_core::{Place, Policy, Result, error};

use crate::memories::{Memories, watch_memories};

/// `pack-rows`: a blocking transfer whose host memory has gaps between its rows goes through a copy
/// without them. One that does not block is refused.
pub fn pack_rows() -> Policy {
    Policy::new("pack-rows", |_| PackRows::default()).at(Place::Driver).allowing_repeats()
}

#[derive(Default)]
struct PackRows {
    memories: Memories,
}

impl PackRows {
    /// The rows of a transfer in host memory of `bytes` bytes, if there are gaps between them.
    fn spaced(&self, region: Region, pitch: Pitch, bytes: usize) -> Result<Option<Block>> {
        if pitch == Pitch::TIGHT || matches!(region.area, Area::Span { .. }) {
            return Ok(None);
        }
        let rows = self.memories.catalog().access(region, false)?.block.on_host(pitch, bytes)?;
        Ok((rows.hull().len() > rows.bytes()).then_some(rows))
    }
}

impl Layer for PackRows {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        let spaced = match &submission.command {
            Command::Read { from, to, pitch } => self.spaced(*from, *pitch, to.bytes())?,
            Command::Write { from, to, pitch } => self.spaced(*to, *pitch, from.bytes())?,
            _ => None,
        };
        let Some(rows) = spaced else {
            return next.enqueue(submission);
        };
        let pitch = Pitch::TIGHT;
        match submission.command {
            Command::Read { from, to: Target::Slice(host), .. } => {
                let mut packed = vec![0; rows.bytes()];
                let command = Command::Read { from, to: Target::Slice(&mut packed), pitch };
                let event = next.enqueue(Submission { command, ..submission })?;
                for (row, bytes) in rows.rows().zip(packed.chunks(rows.size()[0])) {
                    host[row].copy_from_slice(bytes);
                }
                Ok(event)
            }
            Command::Write { from: Source::Slice(host), to, .. } => {
                let packed = rows.rows().map(|row| &host[row]).collect::<Vec<_>>().concat();
                let command = Command::Write { from: Source::Slice(&packed), to, pitch };
                next.enqueue(Submission { command, ..submission })
            }
            _ => Err(error!(INVALID_OPERATION, "the driver ignores the pitch of host memory")
                .with_cure("use a blocking transfer, or rows with no gaps between them")),
        }
    }

    watch_memories!();
}
