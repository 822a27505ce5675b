//! The floor: plain calls of the C API, tuned by hand.
//!
//! It asks for no event that it does not need, sets arguments once, keeps its temporary buffers and
//! saves its binaries. It does not stage transfers or preload the compiler.

// Every block here is one call of the C API, on live handles and with memory of the stated size.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ffi::{CString, c_void};
use std::path::PathBuf;
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;
use std::{fs, mem, slice};

use cladding::info::DeviceInfo;
use ocl::ffi::*;

use crate::contender::{Call, Contender, KERNELS, Then, wait_for_callback};
use crate::with_opencl3::find;

/// A handle, and the function that releases it.
pub(crate) struct Handle(*mut c_void, unsafe extern "system" fn(*mut c_void) -> i32);

// SAFETY: OpenCL is thread-safe, except for kernels, of which each thread has its own.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { self.1(self.0) };
    }
}

macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        assert_eq!(unsafe { $function($($argument),*) }, CL_SUCCESS, stringify!($function))
    };
}

/// Calls a function whose last parameter takes the status.
macro_rules! make {
    ($function:ident($($argument:expr),*)) => {{
        let mut status = 0;
        let made = unsafe { $function($($argument),*, &mut status) };
        assert_eq!(status, CL_SUCCESS, stringify!($function));
        made
    }};
}

pub(crate) struct Buffer(Handle, usize);

pub(crate) struct Mapped(Buffer, Arc<Handle>, NonNull<u32>);

// SAFETY: mapped memory may be used from any thread.
unsafe impl Send for Mapped {}

impl Drop for Mapped {
    fn drop(&mut self) {
        unmap(&self.1, &self.0, self.2);
    }
}

fn map(queue: &Handle, buffer: &Buffer, flags: u64) -> NonNull<u32> {
    let start = make!(clEnqueueMapBuffer(
        queue.0,
        buffer.0.0,
        CL_TRUE,
        flags,
        0,
        4 * buffer.1,
        0,
        null(),
        null_mut()
    ));
    NonNull::new(start.cast()).unwrap()
}

fn unmap(queue: &Handle, buffer: &Buffer, start: NonNull<u32>) {
    call!(clEnqueueUnmapMemObject(
        queue.0,
        buffer.0.0,
        start.as_ptr().cast(),
        0,
        null(),
        null_mut()
    ));
    call!(clFinish(queue.0));
}

pub(crate) struct PlainC {
    spares: Vec<Buffer>,
    kernels: Vec<Handle>,
    program: Option<Arc<Handle>>,
    queue: Arc<Handle>,
    context: Arc<Handle>,
    device: Arc<Handle>,
}

impl PlainC {
    fn new(device: Arc<Handle>, context: Arc<Handle>, program: Option<Arc<Handle>>) -> Self {
        let queue = make!(clCreateCommandQueue(context.0, device.0, 0));
        Self {
            spares: Vec::new(),
            kernels: program.as_deref().map(kernels).unwrap_or_default(),
            program,
            queue: Arc::new(Handle(queue, clReleaseCommandQueue)),
            context,
            device,
        }
    }

    fn create(&self, flags: u64, len: usize) -> Buffer {
        let buffer = make!(clCreateBuffer(self.context.0, flags, 4 * len, null_mut()));
        Buffer(Handle(buffer, clReleaseMemObject), len)
    }

    /// Saves the program's binary, for later builds of its source to load.
    pub(crate) fn save(&self, source: &str) {
        let (program, mut bytes) = (self.program.as_ref().unwrap().0, 0_usize);
        let size = size_of::<usize>();
        call!(clGetProgramInfo(
            program,
            CL_PROGRAM_BINARY_SIZES,
            size,
            (&raw mut bytes).cast(),
            null_mut()
        ));
        let mut binary = vec![0_u8; bytes];
        let mut start = binary.as_mut_ptr();
        call!(clGetProgramInfo(
            program,
            CL_PROGRAM_BINARIES,
            size,
            (&raw mut start).cast(),
            null_mut()
        ));
        fs::write(binary_path(source), binary).unwrap();
    }
}

fn binary_path(source: &str) -> PathBuf {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(source);
    PathBuf::from(std::env::var_os("CLADDING_CACHE_DIR").unwrap()).join(format!("{hash:x}.bin"))
}

fn kernels(program: &Handle) -> Vec<Handle> {
    let create = |name| {
        let name = CString::new(name).unwrap();
        Handle(make!(clCreateKernel(program.0, name.as_ptr())), clReleaseKernel)
    };
    KERNELS.map(create).into()
}

impl Contender for PlainC {
    type Buffer = Buffer;
    type Pinned = Mapped;
    type Image = Handle;

    fn open(device: &DeviceInfo) -> Self {
        let device = Handle(find(device).id(), clReleaseDevice);
        let context = make!(clCreateContext(null(), 1, &device.0, None, null_mut()));
        Self::new(Arc::new(device), Arc::new(Handle(context, clReleaseContext)), None)
    }

    fn build(&mut self, source: &str) {
        let (context, device) = (self.context.0, &self.device.0);
        let program = match fs::read(binary_path(source)) {
            Ok(binary) => make!(clCreateProgramWithBinary(
                context,
                1,
                device,
                &binary.len(),
                &binary.as_ptr(),
                null_mut()
            )),
            Err(_) => {
                make!(clCreateProgramWithSource(context, 1, &source.as_ptr().cast(), &source.len()))
            }
        };
        let program = Handle(program, clReleaseProgram);
        call!(clBuildProgram(program.0, 1, device, c"".as_ptr(), None, null_mut()));
        self.kernels = kernels(&program);
        self.program = Some(Arc::new(program));
    }

    fn fork(&self) -> Self {
        Self::new(self.device.clone(), self.context.clone(), self.program.clone())
    }

    fn buffer(&mut self, len: usize) -> Buffer {
        self.spares.retain(|spare| spare.1 == len);
        self.spares.pop().unwrap_or_else(|| self.create(CL_MEM_READ_WRITE, len))
    }

    fn discard(&mut self, buffer: Buffer) {
        self.spares.push(buffer);
    }

    fn upload(&mut self, data: &[u32]) -> Buffer {
        let mut buffer = self.buffer(data.len());
        self.write(&mut buffer, data);
        buffer
    }

    fn write(&self, buffer: &mut Buffer, data: &[u32]) {
        let (bytes, host) = (size_of_val(data), data.as_ptr().cast());
        call!(clEnqueueWriteBuffer(
            self.queue.0,
            buffer.0.0,
            CL_TRUE,
            0,
            bytes,
            host,
            0,
            null(),
            null_mut()
        ));
    }

    fn read(&self, buffer: &Buffer, data: &mut [u32]) {
        let (bytes, host) = (size_of_val(data), data.as_mut_ptr().cast());
        call!(clEnqueueReadBuffer(
            self.queue.0,
            buffer.0.0,
            CL_TRUE,
            0,
            bytes,
            host,
            0,
            null(),
            null_mut()
        ));
    }

    fn round_trip(&self, buffer: &mut Buffer, mut data: Vec<u32>) -> Vec<u32> {
        let (queue, buffer) = (self.queue.0, buffer.0.0);
        let (bytes, host) = (size_of_val(&*data), data.as_mut_ptr().cast::<c_void>());
        call!(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, host, 0, null(), null_mut()));
        self.finish();
        call!(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, bytes, host, 0, null(), null_mut()));
        self.finish();
        data
    }

    fn pinned(&self, len: usize) -> Mapped {
        let buffer = self.create(CL_MEM_ALLOC_HOST_PTR, len);
        let start = map(&self.queue, &buffer, CL_MAP_READ | CL_MAP_WRITE);
        Mapped(buffer, self.queue.clone(), start)
    }

    fn view(pinned: &mut Mapped) -> &mut [u32] {
        unsafe { slice::from_raw_parts_mut(pinned.2.as_ptr(), pinned.0.1) }
    }

    fn inspect(&self, buffer: &mut Buffer, _: usize, look: impl FnOnce(&[u32])) {
        let start = map(&self.queue, buffer, CL_MAP_READ);
        look(unsafe { slice::from_raw_parts(start.as_ptr(), buffer.1) });
        unmap(&self.queue, buffer, start);
    }

    fn fill_and_copy(&self, from: &mut Buffer, to: &mut Buffer, len: usize, value: u32) {
        let (queue, pattern) = (self.queue.0, (&raw const value).cast());
        call!(clEnqueueFillBuffer(queue, from.0.0, pattern, 4, 0, 4 * len, 0, null(), null_mut()));
        call!(clEnqueueCopyBuffer(queue, from.0.0, to.0.0, 0, 0, 4 * len, 0, null(), null_mut()));
    }

    fn image(&self, side: usize) -> Handle {
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT8,
        };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: side,
            image_height: side,
            ..unsafe { mem::zeroed() }
        };
        let image = make!(clCreateImage(
            self.context.0,
            CL_MEM_READ_WRITE,
            &format,
            &description,
            null_mut()
        ));
        Handle(image, clReleaseMemObject)
    }

    fn write_image(&self, image: &mut Handle, side: usize, pixels: &[u32]) {
        let (origin, size, host) = ([0; 3], [side, side, 1], pixels[..side * side].as_ptr().cast());
        call!(clEnqueueWriteImage(
            self.queue.0,
            image.0,
            CL_TRUE,
            origin.as_ptr(),
            size.as_ptr(),
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        ));
    }

    fn read_image(&self, image: &Handle, side: usize, pixels: &mut [u32]) {
        let (origin, size, host) =
            ([0; 3], [side, side, 1], pixels[..side * side].as_mut_ptr().cast());
        call!(clEnqueueReadImage(
            self.queue.0,
            image.0,
            CL_TRUE,
            origin.as_ptr(),
            size.as_ptr(),
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        ));
    }

    fn launch(&self, call: Call<'_, Buffer>, times: usize, then: Then) {
        let (queue, kernel) = (self.queue.0, self.kernels[call.kernel as usize].0);
        call!(clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const call.from.0.0).cast()));
        call!(clSetKernelArg(kernel, 1, size_of::<cl_mem>(), (&raw const call.to.0.0).cast()));
        call!(clSetKernelArg(kernel, 2, 4, (&raw const call.value).cast()));
        let mut event = null_mut();
        let wanted = if then.needs_event() { &raw mut event } else { null_mut() };
        for _ in 0..times {
            call!(clEnqueueNDRangeKernel(
                queue,
                kernel,
                1,
                null(),
                &call.items,
                null(),
                0,
                null(),
                wanted
            ));
            match then {
                Then::Continue => {}
                Then::Finish => self.finish(),
                Then::WaitForEvent => call!(clWaitForEvents(1, wanted)),
                Then::WaitForCallback => wait_for_callback(|notify, data| {
                    call!(clSetEventCallback(*wanted, CL_COMPLETE, Some(notify), data));
                    call!(clFlush(queue));
                }),
            }
            if then.needs_event() {
                call!(clReleaseEvent(*wanted));
            }
        }
    }

    fn finish(&self) {
        call!(clFinish(self.queue.0));
    }
}
