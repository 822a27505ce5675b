//! The work through opencl3, as its examples do it.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use cladding::info::DeviceInfo;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::event::CL_COMPLETE;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_OBJECT_IMAGE2D,
    CL_MEM_READ_WRITE, CL_RGBA, CL_UNSIGNED_INT8, ClMem, Image,
};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_image_desc, cl_image_format};

use crate::contender::{Call, Contender, KERNELS, Then, wait_for_callback};

pub(crate) struct Opencl3 {
    kernels: Vec<Kernel>,
    program: Option<Arc<Program>>,
    queue: Arc<CommandQueue>,
    context: Arc<Context>,
}

/// The device that cladding chose.
pub(crate) fn find(info: &DeviceInfo) -> Device {
    let platforms = opencl3::platform::get_platforms().unwrap().into_iter();
    platforms
        .filter(|platform| platform.name().unwrap() == info.platform.name)
        .flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap())
        .map(Device::new)
        .find(|device| device.name().unwrap() == info.name)
        .expect("the peers reach only devices that the system's loader lists")
}

pub(crate) struct Mapped {
    buffer: Buffer<u32>,
    queue: Arc<CommandQueue>,
    data: NonNull<[u32]>,
}

// SAFETY: mapped memory may be used from any thread.
unsafe impl Send for Mapped {}

impl Drop for Mapped {
    fn drop(&mut self) {
        unmap(&self.queue, &self.buffer, self.data);
    }
}

fn map(queue: &CommandQueue, buffer: &Buffer<u32>, len: usize, flags: u64) -> NonNull<[u32]> {
    let mut start = ptr::null_mut();
    // SAFETY: the driver checks the range.
    unsafe { queue.enqueue_map_buffer(buffer, CL_BLOCKING, flags, 0, 4 * len, &mut start, &[]) }
        .unwrap();
    NonNull::slice_from_raw_parts(NonNull::new(start.cast()).unwrap(), len)
}

fn unmap(queue: &CommandQueue, buffer: &Buffer<u32>, data: NonNull<[u32]>) {
    // SAFETY: both callers mapped the data from this buffer, and are done with it.
    unsafe { queue.enqueue_unmap_mem_object(buffer.get(), data.as_ptr().cast(), &[]) }.unwrap();
    queue.finish().unwrap();
}

impl Opencl3 {
    fn new(context: Arc<Context>, program: Option<Arc<Program>>) -> Self {
        Self {
            kernels: program.as_deref().map(kernels).unwrap_or_default(),
            program,
            queue: Arc::new(CommandQueue::create_default(&context, 0).unwrap()),
            context,
        }
    }

    fn create(&self, flags: u64, len: usize) -> Buffer<u32> {
        // SAFETY: there is no host pointer.
        unsafe { Buffer::create(&self.context, flags, len, ptr::null_mut()) }.unwrap()
    }
}

fn kernels(program: &Program) -> Vec<Kernel> {
    KERNELS.map(|name| Kernel::create(program, name).unwrap()).into()
}

impl Contender for Opencl3 {
    type Buffer = Buffer<u32>;
    type Pinned = Mapped;
    type Image = Image;

    fn open(device: &DeviceInfo) -> Self {
        Self::new(Arc::new(Context::from_device(&find(device)).unwrap()), None)
    }

    fn build(&mut self, source: &str) {
        let program = Program::create_and_build_from_source(&self.context, source, "").unwrap();
        self.kernels = kernels(&program);
        self.program = Some(Arc::new(program));
    }

    fn fork(&self) -> Self {
        Self::new(self.context.clone(), self.program.clone())
    }

    fn buffer(&mut self, len: usize) -> Buffer<u32> {
        self.create(CL_MEM_READ_WRITE, len)
    }

    fn upload(&mut self, data: &[u32]) -> Buffer<u32> {
        let mut buffer = self.buffer(data.len());
        self.write(&mut buffer, data);
        buffer
    }

    fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) {
        // SAFETY: it blocks.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[]) }.unwrap();
    }

    fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) {
        // SAFETY: it blocks.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, data, &[]) }.unwrap();
    }

    fn round_trip(&self, buffer: &mut Buffer<u32>, mut data: Vec<u32>) -> Vec<u32> {
        // SAFETY: the data is left alone until each transfer has ended.
        unsafe {
            let written = self.queue.enqueue_write_buffer(buffer, CL_NON_BLOCKING, 0, &data, &[]);
            written.unwrap().wait().unwrap();
            let read = self.queue.enqueue_read_buffer(buffer, CL_NON_BLOCKING, 0, &mut data, &[]);
            read.unwrap().wait().unwrap();
        }
        data
    }

    fn pinned(&self, len: usize) -> Mapped {
        let buffer = self.create(CL_MEM_ALLOC_HOST_PTR, len);
        let data = map(&self.queue, &buffer, len, CL_MAP_READ | CL_MAP_WRITE);
        Mapped { buffer, queue: self.queue.clone(), data }
    }

    fn view(pinned: &mut Mapped) -> &mut [u32] {
        // SAFETY: it stays mapped while `pinned` lives.
        unsafe { pinned.data.as_mut() }
    }

    fn inspect(&self, buffer: &mut Buffer<u32>, len: usize, look: impl FnOnce(&[u32])) {
        let data = map(&self.queue, buffer, len, CL_MAP_READ);
        // SAFETY: it is mapped until the next line.
        look(unsafe { data.as_ref() });
        unmap(&self.queue, buffer, data);
    }

    fn fill_and_copy(&self, from: &mut Buffer<u32>, to: &mut Buffer<u32>, len: usize, value: u32) {
        // SAFETY: the driver checks the ranges, and copies the pattern.
        unsafe {
            self.queue.enqueue_fill_buffer(from, &[value], 0, 4 * len, &[]).unwrap();
            self.queue.enqueue_copy_buffer(from, to, 0, 0, 4 * len, &[]).unwrap();
        }
    }

    fn image(&self, side: usize) -> Image {
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT8,
        };
        // SAFETY: zero suits the other fields, and there is no host pointer.
        unsafe {
            let description = cl_image_desc {
                image_type: CL_MEM_OBJECT_IMAGE2D,
                image_width: side,
                image_height: side,
                ..std::mem::zeroed()
            };
            Image::create(&self.context, CL_MEM_READ_WRITE, &format, &description, ptr::null_mut())
                .unwrap()
        }
    }

    fn write_image(&self, image: &mut Image, side: usize, pixels: &[u32]) {
        let (origin, size, host) =
            ([0; 3], [side, side, 1], pixels[..side * side].as_ptr().cast_mut());
        // SAFETY: it blocks, and there are that many pixels.
        unsafe {
            self.queue.enqueue_write_image(
                image,
                CL_BLOCKING,
                origin.as_ptr(),
                size.as_ptr(),
                0,
                0,
                host.cast(),
                &[],
            )
        }
        .unwrap();
    }

    fn read_image(&self, image: &Image, side: usize, pixels: &mut [u32]) {
        let (origin, size, host) = ([0; 3], [side, side, 1], pixels[..side * side].as_mut_ptr());
        // SAFETY: it blocks, and there are that many pixels.
        unsafe {
            self.queue.enqueue_read_image(
                image,
                CL_BLOCKING,
                origin.as_ptr(),
                size.as_ptr(),
                0,
                0,
                host.cast(),
                &[],
            )
        }
        .unwrap();
    }

    fn launch(&self, call: Call<'_, Buffer<u32>>, times: usize, then: Then) {
        for _ in 0..times {
            // SAFETY: both buffers have an element for each work-item.
            let event = unsafe {
                ExecuteKernel::new(&self.kernels[call.kernel as usize])
                    .set_arg(call.from)
                    .set_arg(call.to)
                    .set_arg(&call.value)
                    .set_global_work_size(call.items)
                    .enqueue_nd_range(&self.queue)
                    .unwrap()
            };
            match then {
                Then::Continue => {}
                Then::Finish => self.finish(),
                Then::WaitForEvent => event.wait().unwrap(),
                Then::WaitForCallback => wait_for_callback(|notify, data| {
                    event.set_callback(CL_COMPLETE, notify, data).unwrap();
                    self.queue.flush().unwrap();
                }),
            }
        }
    }

    fn finish(&self) {
        self.queue.finish().unwrap();
    }
}
