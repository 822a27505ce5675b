//! Sets a launch up: checks its arguments, locks its memories and lays out its scratch memory.

use std::ptr;

use smallvec::{SmallVec, smallvec};

use super::{Job, Machine, pages::Pages};
use crate::ir::{ParamKind, Space};
use crate::run::abi::{self, Context, Descriptor, ImageShape, LARGEST_ACCESS, Operand};
use crate::run::cell::WIDE;
use crate::run::memory::lock_all;
use crate::run::plan::{Backing, Region, RegionId, Regions, WIDEST_GRANULE};
use crate::run::zeroed::Zeroed;
use crate::run::{Argument, Image, LaunchError, Memory, Permission, View, limits};

/// Hands out consecutive, aligned parts of a block that is allocated afterwards.
struct Layout(usize);

impl Layout {
    fn take(&mut self, bytes: usize) -> usize {
        let start = self.0;
        self.0 += bytes.next_multiple_of(16);
        start
    }

    /// The data, taints and cells of a local region.
    fn take_local(&mut self, region: &Region, size: usize) -> [usize; 3] {
        [size, size, size.div_ceil(region.granule as usize) * WIDE].map(|bytes| self.take(bytes))
    }
}

impl<'a> Job<'a> {
    /// The view behind a region in global memory.
    pub(super) fn view(&self, id: RegionId) -> Option<View<'a>> {
        match self.plan.regions[id].backing {
            Backing::Argument(index) => self.arguments[index].view().cloned(),
            Backing::Global { writable, .. } => {
                let at = self.globals.binary_search_by_key(&id.index(), |global| global.0.index());
                let permission =
                    if writable { Permission::ReadWrite } else { Permission::ReadOnly };
                Some(View { permission, ..self.globals[at.ok()?].1.into() })
            }
            Backing::Nothing | Backing::Slot => None,
        }
    }

    pub(super) fn size(&self, region: &Region) -> usize {
        match region.backing {
            Backing::Argument(index) => match &self.arguments[index] {
                Argument::Local(size) => *size,
                other => other.view().map_or(region.size as usize, |view| view.range.len()),
            },
            _ => region.size as usize,
        }
    }

    fn check_arguments(&self) -> Result<(), LaunchError> {
        for (index, (param, argument)) in self.kernel.params.iter().zip(self.arguments).enumerate()
        {
            let fault = match (param.kind, argument) {
                (ParamKind::Lanes(lanes), Argument::Bytes(bytes)) => {
                    let size = self.plan.arguments[index].len();
                    let padded = if lanes == 3 { size / 3 * 4 } else { size };
                    (bytes.len() != padded).then_some("has the wrong size")
                }
                (ParamKind::Aggregate(size), Argument::Bytes(bytes)) => {
                    (bytes.len() as u64 != size).then_some("has the wrong size")
                }
                (ParamKind::Pointer { space: Space::Global, .. }, Argument::Buffer(view)) => {
                    view_fault(view)
                }
                (ParamKind::Image, Argument::Image(image)) => {
                    view_fault(&image.view).or(image_fault(image))
                }
                (ParamKind::Pointer { space: Space::Global, .. }, Argument::Null)
                | (ParamKind::Pointer { space: Space::Local, .. }, Argument::Local(_))
                | (ParamKind::Sampler, Argument::Sampler(_)) => None,
                _ => Some("is not the kind of thing that its parameter takes"),
            };
            if let Some(reason) = fault {
                return Err(LaunchError::Argument { index, reason });
            }
        }
        Ok(())
    }

    fn local_regions(&self) -> impl Iterator<Item = &Region> {
        let regions = self.plan.regions.iter().map(|(_, region)| region);
        regions.filter(|region| region.used && region.space == Space::Local)
    }
}

fn view_fault(view: &View<'_>) -> Option<&'static str> {
    if view.range.start > view.range.end || view.range.end > view.memory.len() {
        return Some("is not inside its memory");
    }
    let aligned = view.range.start.is_multiple_of(WIDEST_GRANULE as usize);
    (!aligned).then_some("does not start at a multiple of 16 bytes")
}

fn image_fault(image: &Image<'_>) -> Option<&'static str> {
    let texel = image.format.texel_bytes();
    let pitches = [texel, image.pitch_bytes[0], image.pitch_bytes[1]];
    let end = pitches.iter().zip(image.size).try_fold(texel, |end, (pitch, size)| {
        let span = pitch.checked_mul(size.checked_sub(1)?)?;
        end.checked_add(span).filter(|_| size == 1 || pitch.is_multiple_of(texel))
    });
    let fits = end.is_some_and(|end| end <= image.view.range.len());
    (!fits).then_some("has a size or a pitch that does not fit its memory")
}

fn within(bytes: usize, most: usize, what: &str) -> Result<usize, LaunchError> {
    if bytes > most {
        let reason = format!("it needs {bytes} bytes of {what} memory, and the limit is {most}");
        return Err(LaunchError::TooLarge(reason));
    }
    Ok(bytes)
}

impl<'a> Machine<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Result<Self, LaunchError> {
        job.check_arguments()?;
        let (plan, tables, geometry) = (job.plan, &job.compiled.tables, job.geometry);
        let frames = if tables.meetings.is_empty() { 1 } else { geometry.group_items };
        let variables = tables.frame.size - plan.private_bytes as usize;
        within(frames.saturating_mul(variables), limits::PRIVATE_BYTES, "private")?;
        let local = job.local_regions().fold(0, |sum, it| job.size(it).saturating_add(sum));
        within(local, limits::LOCAL_BYTES, "local")?;

        let mut layout = Layout(0);
        let [descriptors, arguments, operands, stops, frames] = [
            plan.regions.len() * size_of::<Descriptor>(),
            plan.arguments.last().map_or(0, |last| last.end),
            tables.operands * size_of::<Operand>(),
            frames * size_of::<u32>(),
            frames * tables.frame.size,
        ]
        .map(|bytes| layout.take(bytes));
        let locals = Layout(layout.0);
        for region in job.local_regions() {
            layout.take_local(region, job.size(region));
        }
        let scratch = Zeroed::new(layout.0)?;
        let base = scratch.as_ptr();

        let views = job.arguments.iter().filter_map(|argument| Some(argument.view()?.memory));
        let memories: SmallVec<[_; 8]> =
            views.chain(job.globals.iter().map(|global| global.1)).collect();
        let locks = lock_all(&memories);
        let row = |[x, y, z]: [usize; 3], beyond| [x as u64, y as u64, z as u64, beyond];
        let mut machine = Self {
            context: Context {
                steps: 0,
                step_limit: 0,
                step_budget: job.settings.step_budget.min(1 << 62) as i64,
                item: 0,
                items: 0,
                clocks: Default::default(),
                local_id: [0; 4],
                local_size: [1; 4],
                first_id: [0; 4],
                group_id: [0; 4],
                num_groups: row(geometry.groups, 1),
                global_size: row(geometry.range.global, 1),
                global_offset: row(geometry.range.offset, 0),
                enqueued_local_size: row(geometry.range.local, 1),
                dimensions: geometry.range.dimensions as u64,
                descriptors: base.wrapping_add(descriptors).cast(),
                arguments: base.wrapping_add(arguments),
                frames: base.wrapping_add(frames),
                stops: base.wrapping_add(stops).cast(),
                operands: base.wrapping_add(operands).cast(),
                pointer: Operand::default(),
                atomic_address: ptr::null_mut(),
                data: [0; LARGEST_ACCESS],
                taints: [0; LARGEST_ACCESS],
            },
            job,
            code: job.compiled,
            _scratch: scratch,
            pages: Pages::new(locks.len()),
            locks,
            memory_of: smallvec![0; plan.regions.len()],
            group: 0,
            time: Default::default(),
            ordering: Default::default(),
            copies: Vec::new(),
            reports: Default::default(),
            margins: Default::default(),
            printed: Vec::new(),
            charged: 0,
            halted: false,
            failure: None,
        };
        machine.copy_values();
        machine.describe_regions(base, locals);
        Ok(machine)
    }

    fn copy_values(&mut self) {
        for (argument, place) in self.job.arguments.iter().zip(&self.job.plan.arguments) {
            let shape;
            let bytes = match argument {
                Argument::Bytes(bytes) => &bytes[..place.len()],
                Argument::Image(image) => {
                    shape = ImageShape { size: image.size, pitch_bytes: image.pitch_bytes };
                    bytemuck::bytes_of(&shape)
                }
                _ => continue,
            };
            // SAFETY: the scratch memory has room for every argument's place.
            unsafe {
                let to = self.context.arguments.cast_mut().add(place.start);
                ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len());
            }
        }
    }

    fn describe_regions(&mut self, scratch: *mut u8, mut locals: Layout) {
        let job = self.job;
        for (id, region) in job.plan.regions.iter() {
            let size = if region.used { job.size(region) } else { 0 };
            let meant = region.escapes || id == Regions::NULL;
            let mut descriptor = Descriptor {
                data: ptr::null_mut(),
                states: ptr::null_mut(),
                readable: size as u64,
                writable: size as u64,
                records: ptr::null_mut(),
                start: 0,
                address: abi::start_address(id),
                resolves_to: if meant { id } else { Regions::FORGED }.index() as u64,
                taint: region.taint.into(),
                space: region.space as u64,
            };
            match region.space {
                Space::Private => {
                    descriptor.data = ptr::without_provenance_mut(region.frame_offset as usize)
                }
                Space::Local if region.used => {
                    let parts = locals.take_local(region, size).map(|at| scratch.wrapping_add(at));
                    [descriptor.data, descriptor.states, descriptor.records] = parts;
                }
                Space::Local => {}
                Space::Global => match job.view(id) {
                    Some(view) => self.describe_view(id, &view, &mut descriptor),
                    None => descriptor.address = 0,
                },
            }
            // SAFETY: the scratch memory has room for a descriptor of each region.
            unsafe { self.context.descriptors.cast_mut().add(id.index()).write(descriptor) }
        }
    }

    /// Where `memory` is among the locks.
    pub(super) fn position_of(&self, memory: &Memory) -> usize {
        self.locks.partition_point(|lock| ptr::from_ref(lock.0) < ptr::from_ref(memory))
    }

    fn describe_view(&mut self, id: RegionId, view: &View<'_>, descriptor: &mut Descriptor) {
        let job = self.job;
        let memory = self.position_of(view.memory);
        let shadow = &self.locks[memory].1;
        descriptor.data = view.memory.as_ptr().wrapping_add(view.range.start);
        descriptor.states = shadow.states_ptr().wrapping_add(view.range.start);
        descriptor.records = shadow.page_table().cast();
        descriptor.start = view.range.start as u64;
        match view.permission {
            Permission::ReadWrite => {}
            Permission::ReadOnly => descriptor.writable = 0,
            Permission::WriteOnly => descriptor.readable = 0,
        }
        self.memory_of[id.index()] = memory;

        let region = &job.plan.regions[id];
        self.pages.watch(memory, region.granule as usize, region.contended);

        // One buffer passed twice gives equal pointers.
        if job.plan.variant.aliased {
            let same = |other: &View<'_>| {
                ptr::eq(other.memory, view.memory)
                    && (&other.range, other.permission) == (&view.range, view.permission)
            };
            let mut earlier = (0..id.index()).map(RegionId::new);
            let first = earlier.find(|&other| job.view(other).is_some_and(|it| same(&it)));
            descriptor.address = abi::start_address(first.unwrap_or(id));
        }
    }
}
