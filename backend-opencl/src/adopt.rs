//! The way out to the driver's handles, and in from handles that other code made.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cl3::sampler::CL_SAMPLER_CONTEXT;
use cladding_core::backend::{
    Adopted, Foreign, ForeignKind, ImageInfo, ImageKind, MemoryFlags, MemoryInfo, Object,
    QueueFlags, QueueInfo, RawHandle, RawOf, Shape,
};
use cladding_core::{Result, ensure, error};
use opencl3::command_queue::{CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_PROPERTIES};
use opencl3::event::{CL_COMMAND_USER, CL_EVENT_COMMAND_TYPE, CL_EVENT_CONTEXT};
use opencl3::kernel::{CL_KERNEL_CONTEXT, CL_KERNEL_PROGRAM};
use opencl3::memory::{
    CL_IMAGE_ARRAY_SIZE, CL_IMAGE_DEPTH, CL_IMAGE_FORMAT, CL_IMAGE_HEIGHT, CL_IMAGE_WIDTH,
    CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_CONTEXT, CL_MEM_FLAGS, CL_MEM_OBJECT_BUFFER, CL_MEM_OFFSET,
    CL_MEM_SIZE, CL_MEM_TYPE,
};
use opencl3::program::{
    CL_BUILD_SUCCESS, CL_PROGRAM_BUILD_OPTIONS, CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_CONTEXT,
};

use crate::call::{Answer, query};
use crate::context::Context;
use crate::event::Event;
use crate::handle::{ClMemory, ClProgram, ClQueue, Kind, Owned};
use crate::image;
use crate::kernel::Kernel;
use crate::mapping::Storage;
use crate::memory::Memory;
use crate::program::{Program, build_info, kind_of};
use crate::queue::Queue;

impl Context {
    /// An object's handle. This alone does not count as handing it out.
    pub(crate) fn handle_of(&self, object: Object) -> Result<RawHandle> {
        Ok(match object {
            Object::Event(id) => self.event(id)?.handle.raw(),
            Object::Kernel(id) => self.kernel(id)?.handle.raw(),
            Object::Program(id) => self.program(id)?.handle.raw(),
            Object::Sampler(id) => self.sampler(id)?.raw(),
            Object::Memory(id) => self.memory(id)?.handle.raw(),
            Object::Queue(id) => self.queue(id)?.handle.raw(),
        })
    }

    pub(crate) fn raw(&self, of: RawOf) -> Result<RawHandle> {
        let context = self.handle()?;
        self.has_user_events.store(true, Ordering::Relaxed);
        match of {
            RawOf::Context => Ok(context.raw()),
            RawOf::Device(index) => Ok(self.device(index)?.raw()),
            RawOf::Object(object) => {
                match object {
                    Object::Event(id) => {
                        self.event(id)?.is_shared.store(true, Ordering::Relaxed);
                        // Other code may now set it unseen, and takes the rule on releases upon itself.
                        self.open_gate(id);
                    }
                    Object::Kernel(id) => self.kernel(id)?.is_shared.store(true, Ordering::Relaxed),
                    _ => {}
                }
                self.handle_of(object)
            }
        }
    }

    pub(crate) fn adopt(&self, foreign: &Foreign<'_>) -> Result<Adopted> {
        self.has_user_events.store(true, Ordering::Relaxed);
        match foreign.kind() {
            ForeignKind::Queue => self.adopt_queue(self.retain(foreign, CL_QUEUE_CONTEXT)?),
            ForeignKind::Memory => self.adopt_memory(self.retain(foreign, CL_MEM_CONTEXT)?),
            ForeignKind::Sampler => {
                self.add_sampler(self.retain(foreign, CL_SAMPLER_CONTEXT)?).map(Adopted::Sampler)
            }
            ForeignKind::Program => {
                let handle = self.retain(foreign, CL_PROGRAM_CONTEXT)?;
                let devices = self.built_for(&handle)?;
                let first = &self.devices[devices[0]];
                let options = build_info(&handle, first, CL_PROGRAM_BUILD_OPTIONS)?.text();
                let kind = kind_of(&handle, first);
                let program =
                    Program::describe(self, handle, kind, devices, options.as_str().into())?;
                self.add_program(program).map(Adopted::Program)
            }
            ForeignKind::Kernel => {
                let handle = self.retain(foreign, CL_KERNEL_CONTEXT)?;
                // SAFETY: the kernel keeps its program alive.
                let program = unsafe { Owned::retain(handle.query(CL_KERNEL_PROGRAM)?.handle()?) }?;
                let kernel = Kernel::describe(self, handle, &self.built_for(&program)?)?;
                kernel.is_shared.store(true, Ordering::Relaxed);
                self.add_kernel(kernel).map(Adopted::Kernel)
            }
            ForeignKind::Event => {
                let handle = self.retain(foreign, CL_EVENT_CONTEXT)?;
                let event = match handle.query(CL_EVENT_COMMAND_TYPE)?.one()? {
                    CL_COMMAND_USER => Event::of_user(handle),
                    _ => Event::of_command(handle, None),
                };
                event.is_shared.store(true, Ordering::Relaxed);
                self.add_event(Arc::new(event)).map(Adopted::Event)
            }
        }
    }

    /// Retains a foreign handle of kind `K`, if the query `context` shows that it belongs here.
    fn retain<K: Kind>(&self, foreign: &Foreign<'_>, context: u32) -> Result<Owned<K>> {
        ensure!(!foreign.handle().is_null(), INVALID_VALUE, "the handle is null");
        // SAFETY: whoever made the `Foreign` vouches for the handle, and `adopt` picks `K` by its kind.
        let handle = unsafe { Owned::retain(foreign.handle()) }?;
        ensure!(
            handle.query(context)?.handle()? == self.handle()?.raw(),
            INVALID_CONTEXT,
            "the handle belongs to another context"
        );
        Ok(handle)
    }

    fn adopt_queue(&self, handle: Owned<ClQueue>) -> Result<Adopted> {
        let raw = handle.query(CL_QUEUE_DEVICE)?.handle()?;
        let device = self.devices.iter().position(|device| device.raw() == raw);
        let device =
            device.ok_or_else(|| error!(INVALID_DEVICE, "the queue's device was not opened"))?;
        let flags = QueueFlags::from_bits_retain(handle.query(CL_QUEUE_PROPERTIES)?.one()?);
        let (info, version) = (QueueInfo { device, flags }, self.devices[device].version());
        Ok(Adopted::Queue(self.add_queue(Queue { handle, info, version })?, info))
    }

    fn adopt_memory(&self, handle: Owned<ClMemory>) -> Result<Adopted> {
        let shape = match handle.query(CL_MEM_TYPE)?.one()? {
            CL_MEM_OBJECT_BUFFER => Shape::Buffer { bytes: handle.query(CL_MEM_SIZE)?.one()? },
            kind => Shape::Image(image_info(&handle, ImageKind(kind))?),
        };
        let flags = MemoryFlags::from_bits_truncate(handle.query(CL_MEM_FLAGS)?.one()?);
        let (info, (root, offset)) = (MemoryInfo { shape, flags }, locate(&handle)?);
        // The layers above order commands by object, and would take the two for unrelated.
        let overlaps = |other: &Memory| {
            other.storage.root == root.addr()
                && other.offset < offset + info.bytes()
                && offset < other.offset + other.info.bytes()
        };
        let known =
            self.objects()?.memory.iter().find(|(_, other)| overlaps(other)).map(|(id, _)| id);
        if let Some(id) = known {
            return Err(error!(INVALID_MEM_OBJECT, "it shares its memory with {id}")
                .with_cure("use that object, or a sub-buffer of it"));
        }
        let memory = Memory { handle, info, storage: Storage::new(root), offset };
        Ok(Adopted::Memory(self.add_memory(memory)?, info))
    }

    /// The devices for which a program has been built; at least one.
    fn built_for(&self, program: &Owned<ClProgram>) -> Result<Vec<usize>> {
        let is_built = |&index: &usize| {
            let status = build_info(program, &self.devices[index], CL_PROGRAM_BUILD_STATUS);
            matches!(status.and_then(Answer::one), Ok(CL_BUILD_SUCCESS))
        };
        let devices: Vec<_> = (0..self.devices.len()).filter(is_built).collect();
        ensure!(!devices.is_empty(), INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
        Ok(devices)
    }
}

/// The object that owns this one's memory, and the offset in that.
fn locate(memory: &Owned<ClMemory>) -> Result<(RawHandle, usize)> {
    match memory.query(CL_MEM_ASSOCIATED_MEMOBJECT).and_then(Answer::handle) {
        Ok(parent) if !parent.is_null() => {
            // SAFETY: an object keeps its parent alive.
            let (root, start) = locate(&unsafe { Owned::retain(parent) }?)?;
            Ok((root, start + memory.query(CL_MEM_OFFSET)?.one::<usize>()?))
        }
        _ => Ok((memory.raw(), 0)),
    }
}

fn image_info(image: &Owned<ClMemory>, kind: ImageKind) -> Result<ImageInfo> {
    ensure!(kind.type_name().is_some(), INVALID_MEM_OBJECT, "it is neither a buffer nor an image");
    // SAFETY: it is a live image.
    let ask = |name| unsafe { query!(clGetImageInfo(image.raw(), name)) };
    let extent = |name| ask(name)?.one::<usize>();
    let (rows, slices) = match kind {
        ImageKind::IMAGE1D_ARRAY => (extent(CL_IMAGE_ARRAY_SIZE)?, 1),
        ImageKind::IMAGE2D => (extent(CL_IMAGE_HEIGHT)?, 1),
        ImageKind::IMAGE2D_ARRAY => (extent(CL_IMAGE_HEIGHT)?, extent(CL_IMAGE_ARRAY_SIZE)?),
        ImageKind::IMAGE3D => (extent(CL_IMAGE_HEIGHT)?, extent(CL_IMAGE_DEPTH)?),
        _ => (1, 1),
    };
    let format = image::format(ask(CL_IMAGE_FORMAT)?.one()?);
    ensure!(
        format.pixel_bytes() > 0,
        IMAGE_FORMAT_NOT_SUPPORTED,
        "the size of a pixel of {format} is unknown"
    );
    Ok(ImageInfo { kind, format, size: [extent(CL_IMAGE_WIDTH)?, rows, slices], buffer: None })
}
