//! The work through cladding's default stack, as its manual does it.

use cladding::backend::{ChannelOrder, ChannelType, ImageFormat, QueueFlags};
use cladding::info::DeviceInfo;
use cladding::{Buffer, Context, Image, Kernel, Pinned, Queue};

use crate::contender::{Call, Contender, KERNELS, Then};

pub(crate) struct Cladding {
    kernels: Vec<Kernel>,
    queue: Queue,
    context: Context,
}

impl Contender for Cladding {
    type Buffer = Buffer<u32>;
    type Pinned = Pinned<u32>;
    type Image = Image;

    fn open(_: &DeviceInfo) -> Self {
        let context = cladding::open().unwrap();
        Self { kernels: Vec::new(), queue: context.queue().clone(), context }
    }

    fn build(&mut self, source: &str) {
        let program = self.context.build(source).unwrap();
        self.kernels = KERNELS.map(|name| program.kernel(name).unwrap()).into();
    }

    fn fork(&self) -> Self {
        Self {
            kernels: self.kernels.clone(),
            queue: self.context.new_queue(QueueFlags::empty()).unwrap(),
            context: self.context.clone(),
        }
    }

    fn buffer(&mut self, len: usize) -> Buffer<u32> {
        self.context.buffer(len).unwrap()
    }

    fn upload(&mut self, data: &[u32]) -> Buffer<u32> {
        self.context.upload(data).unwrap()
    }

    fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) {
        self.queue.write(&*buffer, data).unwrap();
    }

    fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) {
        self.queue.read_into(buffer, data).unwrap();
    }

    fn read_new(&self, buffer: &Buffer<u32>, _: usize) -> Vec<u32> {
        self.queue.read(buffer).unwrap()
    }

    fn round_trip(&self, buffer: &mut Buffer<u32>, data: Vec<u32>) -> Vec<u32> {
        let data = self.queue.write_async(&*buffer, data).unwrap().wait().unwrap();
        self.queue.read_into_async(&*buffer, data).unwrap().wait().unwrap()
    }

    fn pinned(&self, len: usize) -> Pinned<u32> {
        self.context.pinned(len).unwrap()
    }

    fn view(pinned: &mut Pinned<u32>) -> &mut [u32] {
        pinned
    }

    fn inspect(&self, buffer: &mut Buffer<u32>, _: usize, look: impl FnOnce(&[u32])) {
        look(&self.queue.map(&*buffer).unwrap());
        self.finish();
    }

    fn fill_and_copy(&self, from: &mut Buffer<u32>, to: &mut Buffer<u32>, _: usize, value: u32) {
        self.queue.fill(&*from, value).unwrap();
        self.queue.copy(&*from, &*to).unwrap();
    }

    fn image(&self, side: usize) -> Image {
        let format = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);
        self.context.image([side, side], format).unwrap()
    }

    fn write_image(&self, image: &mut Image, _: usize, pixels: &[u32]) {
        self.queue.write(&*image, bytemuck::cast_slice(pixels)).unwrap();
    }

    fn read_image(&self, image: &Image, _: usize, pixels: &mut [u32]) {
        self.queue.read_into(image, bytemuck::cast_slice_mut(pixels)).unwrap();
    }

    fn launch(&self, call: Call<'_, Buffer<u32>>, times: usize, then: Then) {
        let (kernel, args) =
            (&self.kernels[call.kernel as usize], (call.from, call.to, call.value));
        for _ in 0..times {
            // SAFETY: both buffers have an element for each work-item.
            unsafe {
                match then {
                    Then::Continue => self.queue.launch(kernel, call.items, args),
                    Then::Finish => self
                        .queue
                        .launch(kernel, call.items, args)
                        .and_then(|()| self.queue.finish()),
                    Then::WaitForEvent => self
                        .queue
                        .with_event()
                        .launch(kernel, call.items, args)
                        .and_then(|event| event.wait()),
                    Then::WaitForCallback => self
                        .queue
                        .with_event()
                        .launch(kernel, call.items, args)
                        .and_then(pollster::block_on),
                }
            }
            .unwrap();
        }
    }

    fn finish(&self) {
        self.queue.finish().unwrap();
    }
}
