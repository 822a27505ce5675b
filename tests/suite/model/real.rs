//! Makes the calls on a context.

use cladding::backend::MapAccess;
use cladding::{
    Buffer, ChannelOrder, ChannelType, Context, Event, Image, ImageFormat, Kernel, KernelArg,
    Mapped, MappedMut, Migration, NdRange, Queue, QueueFlags, Result, Transfer, UserEvent,
};

use super::call::{Call, Flaw, GRID, GUARDS, ITEMS, OBJECTS, Part, QUEUES, View, elements};

const SOURCE: &str = "
    kernel void from_buffer(global uint* to, global const uint* from) {
        size_t i = get_global_id(0);
        to[i] = to[i] * 31 + from[i];
    }
    kernel void from_image(global uint* to, read_only image2d_t from) {
        int i = get_global_id(0), width = get_image_width(from);
        to[i] = to[i] * 31 + as_uint(convert_uchar4(read_imageui(from, (int2)(i % width, i / width))));
    }";

const FORMAT: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);

/// A context with the kernels, on which any number of programs run.
pub(super) struct Machine {
    context: Context,
    from_buffer: Kernel,
    from_image: Kernel,
}

impl Machine {
    pub(super) fn new(context: Context) -> Result<Self> {
        let program = context.build(SOURCE)?;
        let (from_buffer, from_image) =
            (program.kernel("from_buffer")?, program.kernel("from_image")?);
        Ok(Self { context, from_buffer, from_image })
    }

    /// What each call gives.
    pub(super) fn run(&self, calls: &[Call]) -> Result<Vec<Result<Vec<u32>>>> {
        let has = |layer| self.context.stack().get(layer).is_some();
        let mut run = Run {
            machine: self,
            objects: Default::default(),
            queues: (0..QUEUES)
                .map(|_| self.context.new_queue(QueueFlags::empty()))
                .collect::<Result<_>>()?,
            current: 0,
            guards: Default::default(),
            later: Vec::new(),
            gate: None,
            last: None,
            chains: !has("ordering"),
            flushes: !has("auto-flush"),
        };
        let results = calls.iter().map(|&call| run.call(call)).collect();
        run.release()?;
        run.queues.iter().try_for_each(Queue::finish)?;
        Ok(results)
    }
}

#[derive(Clone)]
enum Object {
    Buffer(Buffer<u32>),
    Image(Image),
}

impl Object {
    /// The view, and the width and height of its elements on the host.
    fn view(&self, part: Part) -> (cladding::View<'_, u32>, [usize; 2]) {
        match (self, part) {
            (Self::Buffer(buffer), Part::Whole) => (buffer.into(), [buffer.len(), 1]),
            (Self::Buffer(buffer), Part::Range { start, end }) => {
                (buffer.range(start..end), [end - start, 1])
            }
            (Self::Buffer(buffer), Part::Rect { origin, size }) => {
                (buffer.rect(GRID, origin, size), size)
            }
            (Self::Image(image), Part::Rect { origin, size }) => {
                (image.region(origin, size).cast(), size)
            }
            (Self::Image(image), _) => (image.view(), GRID),
        }
    }

    fn as_argument(&self) -> &dyn KernelArg {
        match self {
            Self::Buffer(buffer) => buffer,
            Self::Image(image) => image,
        }
    }
}

enum Guard {
    Reading(Mapped<u32>),
    Writing(MappedMut<u32>),
}

struct Run<'a> {
    machine: &'a Machine,
    objects: [Option<Object>; OBJECTS],
    queues: Vec<Queue>,
    current: usize,
    /// Each with the indices of its elements, between which an image has gaps.
    guards: [Option<(Guard, Vec<usize>)>; GUARDS],
    later: Vec<Transfer<Vec<u32>>>,
    gate: Option<UserEvent>,
    last: Option<Event>,
    /// Whether each command must wait for the one before, since no layer orders them.
    chains: bool,
    flushes: bool,
}

impl Run<'_> {
    fn call(&mut self, call: Call) -> Result<Vec<u32>> {
        let context = &self.machine.context;
        match call {
            Call::Upload { slot, len, flags, seed } => {
                self.objects[slot] =
                    Some(Object::Buffer(context.upload_with(&elements(seed, len), flags)?));
            }
            Call::UploadImage { slot, seed } => {
                let pixels = elements(seed, GRID[0] * GRID[1]);
                self.objects[slot] =
                    Some(Object::Image(context.upload_image(GRID, FORMAT, &pixels)?));
            }
            Call::Slice { slot, parent, start, len, flags } => {
                if let Object::Buffer(parent) = self.object(parent) {
                    self.objects[slot] =
                        Some(Object::Buffer(parent.slice_with(start..start + len, flags)?));
                }
            }
            Call::Forget { slot } => self.objects[slot] = None,
            Call::Read(View { slot, part }) => {
                self.release()?;
                return self.queue().read(self.object(slot).view(part).0);
            }
            Call::ReadLater(View { slot, part }) => {
                let read = self.queue().read_async(self.object(slot).view(part).0)?;
                self.follow(read.event().clone())?;
                self.later.push(read);
            }
            Call::Collect { awaits } => {
                self.release()?;
                let end = |read: Transfer<_>| {
                    if awaits { pollster::block_on(read) } else { read.wait() }
                };
                return Ok(self.later.drain(..).map(end).collect::<Result<Vec<_>, _>>()?.concat());
            }
            Call::Write { to, seed, blocks } => self.write(to, seed, blocks)?,
            Call::Copy(from, to) => {
                let (source, target) = (self.object(from.slot), self.object(to.slot));
                let (from, to) = (source.view(from.part).0, target.view(to.part).0);
                self.enqueue(
                    |queue| queue.copy(from.clone(), to.clone()),
                    |queue| queue.copy(from.clone(), to.clone()),
                )?;
            }
            Call::Fill(view, value) => self.fill(view, value)?,
            Call::Migrate(slot, how) => {
                self.follow(
                    self.queue()
                        .with_event()
                        .migrate(self.object(slot).view(Part::Whole).0, how)?,
                )?;
                if how == Migration::DISCARD {
                    self.fill(View { slot, part: Part::Whole }, 0)?;
                }
            }
            Call::Launch { to, from, flaw } => self.launch(to, from, flaw)?,
            Call::Map { guard, view, access, seed } => return self.map(guard, view, access, seed),
            Call::Unmap { guard } => {
                let (guard, indices) = self.guards[guard].take().expect("the model has this guard");
                let seen = guard.load(&indices);
                match guard {
                    Guard::Reading(guard) => guard.unmap()?,
                    Guard::Writing(guard) => guard.unmap()?,
                }
                return Ok(seen);
            }
            Call::Use { queue } => self.current = queue,
            Call::ReplaceQueue { is_unordered } => {
                let offered = context.device().info().queue_on_host_properties;
                let wanted =
                    if is_unordered { QueueFlags::OUT_OF_ORDER } else { QueueFlags::PROFILING };
                self.queues[self.current] = context.new_queue(wanted & offered)?;
            }
            Call::Hold if self.gate.is_none() => self.gate = Some(context.user_event()?),
            Call::Hold => {}
            Call::Barrier => self.follow(self.queue().with_event().barrier()?)?,
            Call::Flush => self.queues[self.current].flush()?,
            Call::Finish => self.release().and_then(|()| self.queues[self.current].finish())?,
        }
        Ok(Vec::new())
    }

    fn object(&self, slot: usize) -> Object {
        self.objects[slot].clone().expect("the model has this object")
    }

    fn queue(&self) -> Queue {
        self.queues[self.current].after(self.gate.iter().map(UserEvent::event).chain(&self.last))
    }

    /// Lets held commands go, as must be done before blocking.
    fn release(&mut self) -> Result<()> {
        self.gate.take().map_or(Ok(()), UserEvent::complete)
    }

    fn follow(&mut self, event: Event) -> Result<()> {
        self.last = self.chains.then_some(event);
        if self.flushes { self.queues[self.current].flush() } else { Ok(()) }
    }

    /// Asks for no event unless one is needed, as programs under an ordering layer do.
    fn enqueue(
        &mut self,
        plainly: impl FnOnce(Queue) -> Result<()>,
        with_event: impl FnOnce(Queue<Event>) -> Result<Event>,
    ) -> Result<()> {
        if self.chains || self.flushes {
            self.follow(with_event(self.queue().with_event())?)
        } else {
            plainly(self.queue())
        }
    }

    fn write(&mut self, to: View, seed: u32, blocks: bool) -> Result<()> {
        let object = self.object(to.slot);
        let (to, [width, height]) = object.view(to.part);
        let data = elements(seed, width * height);
        let event = if blocks {
            self.release()?;
            self.queue().with_event().write(to, &data)?
        } else {
            self.queue().write_async(to, data)?.event().clone()
        };
        self.follow(event)
    }

    fn fill(&mut self, view: View, value: u32) -> Result<()> {
        let object = self.object(view.slot);
        let to = object.view(view.part).0;
        match object {
            Object::Buffer(_) => self.enqueue(
                |queue| queue.fill(to.clone(), value),
                |queue| queue.fill(to.clone(), value),
            ),
            Object::Image(_) => {
                let colour = value.to_ne_bytes().map(u32::from);
                self.follow(self.queue().with_event().fill(to.cast(), colour)?)
            }
        }
    }

    fn launch(&mut self, to: usize, from: usize, flaw: Option<Flaw>) -> Result<()> {
        let (to, from) = (self.object(to), self.object(from));
        let kernel = match from {
            Object::Buffer(_) => &self.machine.from_buffer,
            Object::Image(_) => &self.machine.from_image,
        };
        let args = [to.as_argument(), from.as_argument()];
        let (range, args) = match flaw {
            None => (NdRange::from(ITEMS), &args[..]),
            Some(Flaw::UnevenGroups) => (NdRange::from(ITEMS).local(3), &args[..]),
            Some(Flaw::MissingArgument) => (NdRange::from(ITEMS), &args[..1]),
        };
        // SAFETY: every object has more elements than there are work-items, and the model leaves
        // out launches whose objects overlap or whose target is read-only.
        unsafe {
            self.enqueue(
                |queue| queue.launch(kernel, range, args),
                |queue| queue.launch(kernel, range, args),
            )
        }
    }

    fn map(&mut self, slot: usize, view: View, access: MapAccess, seed: u32) -> Result<Vec<u32>> {
        self.release()?;
        // A map waits for earlier commands by itself, so it takes the plain queue.
        let (queue, object) = (&self.queues[self.current], self.object(view.slot));
        let (view, [width, height]) = object.view(view.part);
        let mut guard = match access {
            MapAccess::Read => Guard::Reading(queue.map(view)?),
            MapAccess::Write => Guard::Writing(queue.map_mut(view)?),
            MapAccess::Overwrite => Guard::Writing(queue.map_overwrite(view)?),
        };
        let row = match &guard {
            Guard::Reading(guard) => guard.pitch_bytes().row / 4,
            Guard::Writing(guard) => guard.pitch_bytes().row / 4,
        };
        let indices: Vec<_> = (0..height).flat_map(|y| y * row..y * row + width).collect();
        let seen = if access == MapAccess::Overwrite { Vec::new() } else { guard.load(&indices) };
        if let Guard::Writing(guard) = &mut guard {
            indices
                .iter()
                .zip(elements(seed, indices.len()))
                .for_each(|(&at, value)| guard[at] = value);
        }
        self.guards[slot] = Some((guard, indices));
        Ok(seen)
    }
}

impl Guard {
    fn load(&self, indices: &[usize]) -> Vec<u32> {
        let mapped: &[u32] = match self {
            Self::Reading(guard) => guard,
            Self::Writing(guard) => guard,
        };
        indices.iter().map(|&at| mapped[at]).collect()
    }
}
