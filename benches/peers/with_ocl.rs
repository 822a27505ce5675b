//! The work through ocl, as its examples do it.

use cladding::info::DeviceInfo;
use ocl::core::DeviceId;
use ocl::enums::{ImageChannelDataType, ImageChannelOrder, MemObjectType};
use ocl::{
    Buffer, Context, Device, Event, Image, Kernel, MemFlags, MemMap, Platform, Program, Queue,
};

use crate::contender::{Call, Contender, KERNELS, Then, wait_for_callback};
use crate::with_opencl3::find;

pub(crate) struct Ocl {
    kernels: Vec<Kernel>,
    program: Option<Program>,
    queue: Queue,
    context: Context,
}

impl Ocl {
    fn new(context: Context, program: Option<Program>) -> Self {
        let queue = Queue::new(&context, context.devices()[0], None).unwrap();
        Self {
            kernels: program.iter().flat_map(|program| kernels(program, &queue)).collect(),
            program,
            queue,
            context,
        }
    }

    fn create(&self, flags: MemFlags, len: usize) -> Buffer<u32> {
        Buffer::builder().queue(self.queue.clone()).flags(flags).len(len).build().unwrap()
    }
}

fn kernels(program: &Program, queue: &Queue) -> [Kernel; 2] {
    KERNELS.map(|name| {
        Kernel::builder()
            .program(program)
            .name(name)
            .queue(queue.clone())
            .arg(None::<&Buffer<u32>>)
            .arg(None::<&Buffer<u32>>)
            .arg(0_u32)
            .build()
            .unwrap()
    })
}

impl Contender for Ocl {
    type Buffer = Buffer<u32>;
    type Pinned = (MemMap<u32>, Buffer<u32>);
    type Image = Image<u8>;

    fn open(device: &DeviceInfo) -> Self {
        let mut platforms = Platform::list().into_iter();
        let platform = platforms.find(|platform| platform.name().unwrap() == device.platform.name);
        // SAFETY: it is a root device of the same loader.
        let device = Device::from(unsafe { DeviceId::from_raw(find(device).id()) });
        let context = Context::builder().platform(platform.unwrap()).devices(device).build();
        Self::new(context.unwrap(), None)
    }

    fn build(&mut self, source: &str) {
        let program = Program::builder().src(source).build(&self.context).unwrap();
        self.kernels = kernels(&program, &self.queue).into();
        self.program = Some(program);
    }

    fn fork(&self) -> Self {
        Self::new(self.context.clone(), self.program.clone())
    }

    fn buffer(&mut self, len: usize) -> Buffer<u32> {
        self.create(MemFlags::new().read_write(), len)
    }

    fn upload(&mut self, data: &[u32]) -> Buffer<u32> {
        Buffer::builder()
            .queue(self.queue.clone())
            .len(data.len())
            .copy_host_slice(data)
            .build()
            .unwrap()
    }

    fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) {
        buffer.write(data).enq().unwrap();
    }

    fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) {
        buffer.read(data).enq().unwrap();
    }

    fn round_trip(&self, buffer: &mut Buffer<u32>, mut data: Vec<u32>) -> Vec<u32> {
        let (mut written, mut read) = (Event::empty(), Event::empty());
        // SAFETY: the data is left alone until each transfer has ended.
        unsafe {
            buffer.write(&data).block(false).enew(&mut written).enq().unwrap();
            written.wait_for().unwrap();
            buffer.read(&mut data).block(false).enew(&mut read).enq().unwrap();
            read.wait_for().unwrap();
        }
        data
    }

    fn pinned(&self, len: usize) -> Self::Pinned {
        let buffer = self.create(MemFlags::new().alloc_host_ptr(), len);
        // SAFETY: nothing else uses the buffer.
        (unsafe { buffer.map().write().enq() }.unwrap(), buffer)
    }

    fn view(pinned: &mut Self::Pinned) -> &mut [u32] {
        &mut pinned.0
    }

    fn inspect(&self, buffer: &mut Buffer<u32>, _: usize, look: impl FnOnce(&[u32])) {
        // SAFETY: nothing else uses the buffer.
        let mut mapped = unsafe { buffer.map().read().enq() }.unwrap();
        look(&mapped);
        mapped.unmap().enq().unwrap();
        self.finish();
    }

    fn fill_and_copy(&self, from: &mut Buffer<u32>, to: &mut Buffer<u32>, _: usize, value: u32) {
        from.cmd().fill(value, None).enq().unwrap();
        from.copy(to, None, None).enq().unwrap();
    }

    fn image(&self, side: usize) -> Image<u8> {
        Image::builder()
            .channel_order(ImageChannelOrder::Rgba)
            .channel_data_type(ImageChannelDataType::UnsignedInt8)
            .image_type(MemObjectType::Image2d)
            .dims((side, side))
            .queue(self.queue.clone())
            .build()
            .unwrap()
    }

    fn write_image(&self, image: &mut Image<u8>, _: usize, pixels: &[u32]) {
        image.write(bytemuck::cast_slice(pixels)).enq().unwrap();
    }

    fn read_image(&self, image: &Image<u8>, _: usize, pixels: &mut [u32]) {
        image.read(bytemuck::cast_slice_mut(pixels)).enq().unwrap();
    }

    fn launch(&self, call: Call<'_, Buffer<u32>>, times: usize, then: Then) {
        let kernel = &self.kernels[call.kernel as usize];
        kernel.set_arg(0, call.from).unwrap();
        kernel.set_arg(1, call.to).unwrap();
        kernel.set_arg(2, call.value).unwrap();
        for _ in 0..times {
            let (command, mut event) = (kernel.cmd().global_work_size(call.items), Event::empty());
            let command = if then.needs_event() { command.enew(&mut event) } else { command };
            // SAFETY: both buffers have an element for each work-item.
            unsafe { command.enq() }.unwrap();
            match then {
                Then::Continue => {}
                Then::Finish => self.finish(),
                Then::WaitForEvent => event.wait_for().unwrap(),
                Then::WaitForCallback => wait_for_callback(|notify, data| {
                    // SAFETY: the data is what the callback expects.
                    unsafe { event.set_callback(notify, data) }.unwrap();
                    self.queue.flush().unwrap();
                }),
            }
        }
    }

    fn finish(&self) {
        self.queue.finish().unwrap();
    }
}
