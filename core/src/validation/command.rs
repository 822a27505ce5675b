//! Checks on commands, other than launches.

use super::state::State;
use super::{image, launch, memory, queue};
use crate::backend::{
    Access, Area, Command, MapAccess, MapRequest, MemoryInfo, Migration, Object, Pitch, QueueFlags,
    Region, Submission,
};
use crate::info::DeviceInfo;
use crate::{Code, Error, Result, ensure, error};

/// What a valid command amounts to.
pub(super) enum Verdict {
    Run,
    /// It covers no byte or work-item, and only its dependencies count.
    Nothing,
    Map(Access),
    Unmap(Access),
}

impl Verdict {
    fn moving(access: &Access) -> Self {
        if access.block.bytes() == 0 { Self::Nothing } else { Self::Run }
    }
}

/// The object that an error about this command names, unless a check names another.
#[inline]
pub(super) fn subject(submission: &Submission<'_>) -> Object {
    match &submission.command {
        Command::Launch(launch) => launch.kernel().into(),
        Command::Read { from: region, .. }
        | Command::Write { to: region, .. }
        | Command::Copy { to: region, .. }
        | Command::Fill { to: region, .. }
        | Command::Map { request: MapRequest { region, .. }, .. } => region.memory.into(),
        Command::Unmap(Some(mapping)) => mapping.request().region.memory.into(),
        _ => submission.queue.into(),
    }
}

#[inline]
pub(super) fn check(
    state: &State,
    devices: &[DeviceInfo],
    submission: &Submission<'_>,
) -> Result<(QueueFlags, Verdict)> {
    let queue = state.queues.get(submission.queue)?;
    let on_device = queue.flags.contains(QueueFlags::ON_DEVICE);
    ensure!(!on_device, INVALID_COMMAND_QUEUE, "only kernels enqueue to a queue on the device");
    for &event in submission.after {
        state.events.get(event).map_err(|error| match error.code() {
            Code::INVALID_EVENT => Error::new(Code::INVALID_EVENT_WAIT_LIST, error.cause()),
            _ => error,
        })?;
    }
    let checker = Checker { state, device: queue::device(devices, queue.device)? };
    let verdict = match &submission.command {
        Command::Launch(launch) => launch::check(state, checker.device, queue.device, launch)?,
        Command::Read { from, to, pitch } => checker.transfer(*from, false, to.bytes(), *pitch)?,
        Command::Write { from, to, pitch } => checker.transfer(*to, true, from.bytes(), *pitch)?,
        Command::Copy { from, to } => checker.copy(*from, *to)?,
        Command::Fill { to, pattern } => checker.fill(*to, pattern.len())?,
        Command::Map { request, .. } => checker.map(request)?,
        Command::Unmap(mapping) => {
            let unmapped = || error!(INVALID_VALUE, "there is no mapping to end");
            let request = mapping.as_ref().ok_or_else(unmapped)?.request();
            Verdict::Unmap(checker.locate(request.region, request.access.writes())?.0)
        }
        Command::Migrate(objects, migration) => {
            ensure!(!objects.is_empty(), INVALID_VALUE, "there is nothing to migrate");
            ensure!(Migration::all().contains(*migration), INVALID_VALUE, "unknown {migration:?}");
            objects.iter().try_for_each(|&id| state.check(id.into()))?;
            Verdict::Run
        }
        Command::Marker | Command::Barrier => Verdict::Run,
    };
    Ok((queue.flags, verdict))
}

struct Checker<'a> {
    state: &'a State,
    device: &'a DeviceInfo,
}

impl Checker<'_> {
    fn locate(&self, region: Region, writes: bool) -> Result<(Access, &MemoryInfo)> {
        let record = self.state.catalog.memory(region.memory)?;
        let located = || {
            let access = self.state.catalog.access(region, writes)?;
            memory::check_alignment(self.device, record.offset)?;
            match region.area {
                Area::Span { .. } => {}
                Area::Rect { .. } => check_rect_pitch(access.block.pitch())?,
                Area::Pixels { .. } => image::check_support(std::slice::from_ref(self.device))?,
            }
            Ok((access, &record.info))
        };
        located().map_err(|error| self.state.blame(region.memory, error))
    }

    fn transfer(&self, region: Region, writes: bool, host: usize, pitch: Pitch) -> Result<Verdict> {
        let (access, info) = self.locate(region, writes)?;
        check_host_access(info, !writes, writes)?;
        let on_host = access.block.on_host(pitch, host)?;
        if let Area::Rect { .. } = region.area {
            check_rect_pitch(on_host.pitch())?;
        }
        Ok(Verdict::moving(&access))
    }

    fn copy(&self, from: Region, to: Region) -> Result<Verdict> {
        let (source, source_info) = self.locate(from, false)?;
        let (target, target_info) = self.locate(to, true)?;
        if let (Some(source), Some(target)) = (source_info.image(), target_info.image()) {
            let (from, to) = (source.format, target.format);
            ensure!(from == to, IMAGE_FORMAT_MISMATCH, "the source holds {from}, not {to}");
        }
        let (from_block, to_block) = (source.block, target.block);
        match (from.area, to.area) {
            (Area::Rect { .. }, Area::Rect { .. }) | (Area::Pixels { .. }, Area::Pixels { .. }) => {
                let (from, to) = (from_block.size(), to_block.size());
                ensure!(from == to, INVALID_VALUE, "the source is {from:?} bytes, not {to:?}");
            }
            (Area::Rect { .. }, _) | (_, Area::Rect { .. }) => {
                return Err(error!(INVALID_VALUE, "a rectangle is copied only to a rectangle"));
            }
            _ => {
                let (from, to) = (from_block.bytes(), to_block.bytes());
                ensure!(from == to, INVALID_VALUE, "the source has {from} bytes, not {to}");
            }
        }
        if from.memory == to.memory && matches!(to.area, Area::Rect { .. }) {
            let (from, to) = (from_block.pitch(), to_block.pitch());
            ensure!(
                from.row == to.row || from.slice == to.slice,
                INVALID_VALUE,
                "one buffer is given two layouts, {from:?} and {to:?}"
            );
        }
        ensure!(
            !source.conflicts_with(&target),
            MEM_COPY_OVERLAP,
            "source and destination overlap"
        );
        Ok(Verdict::moving(&target))
    }

    fn fill(&self, region: Region, pattern: usize) -> Result<Verdict> {
        let (access, _) = self.locate(region, true)?;
        match region.area {
            Area::Span { offset, bytes } => {
                ensure!(
                    pattern.is_power_of_two() && pattern <= 128,
                    INVALID_VALUE,
                    "the pattern has {pattern} bytes, and must have a power of two up to 128"
                );
                ensure!(
                    offset.is_multiple_of(pattern) && bytes.is_multiple_of(pattern),
                    INVALID_VALUE,
                    "{bytes} bytes at offset {offset} are not whole patterns of {pattern} bytes"
                );
            }
            Area::Pixels { .. } => {
                ensure!(pattern == 16, INVALID_VALUE, "a colour has 16 bytes, not {pattern}");
            }
            Area::Rect { .. } => return Err(error!(INVALID_VALUE, "a rectangle cannot be filled")),
        }
        Ok(Verdict::moving(&access))
    }

    fn map(&self, request: &MapRequest) -> Result<Verdict> {
        let MapRequest { region, access: wanted, .. } = *request;
        let (access, info) = self.locate(region, wanted.writes())?;
        ensure!(
            !matches!(region.area, Area::Rect { .. }),
            INVALID_VALUE,
            "a rectangle cannot be mapped"
        );
        ensure!(access.block.bytes() > 0, INVALID_VALUE, "an empty range cannot be mapped");
        check_host_access(info, wanted == MapAccess::Read, wanted.writes())?;
        Ok(Verdict::Map(access))
    }
}

fn check_rect_pitch(Pitch { row, slice }: Pitch) -> Result<()> {
    ensure!(
        slice.is_multiple_of(row),
        INVALID_VALUE,
        "the slice pitch {slice} is no multiple of the row pitch {row}"
    );
    Ok(())
}

fn check_host_access(info: &MemoryInfo, reads: bool, writes: bool) -> Result<()> {
    let flags = info.flags;
    ensure!(!reads || flags.host_reads(), INVALID_OPERATION, "its flags forbid the host to read");
    ensure!(
        !writes || flags.host_writes(),
        INVALID_OPERATION,
        "its flags forbid the host to write"
    );
    Ok(())
}

impl State {
    pub(super) fn map(&mut self, access: Access) -> Result<()> {
        let maps = self.maps.entry(access.root).or_default();
        let clash = |other: &Access| access.writes && other.writes && access.conflicts_with(other);
        ensure!(
            !maps.iter().any(clash),
            INVALID_OPERATION,
            "the region is mapped for writing already"
        );
        maps.push(access);
        Ok(())
    }

    pub(super) fn unmap(&mut self, access: &Access) {
        let Some(maps) = self.maps.get_mut(&access.root) else {
            return;
        };
        let same = |other: &Access| (other.block, other.writes) == (access.block, access.writes);
        if let Some(index) = maps.iter().position(same) {
            maps.swap_remove(index);
        }
        if maps.is_empty() {
            self.maps.remove(&access.root);
        }
    }
}
