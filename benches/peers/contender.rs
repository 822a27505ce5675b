//! What each library must be able to do, and the kernels that all of them run.

use std::ffi::c_void;
use std::sync::mpsc::{Sender, channel};

use cladding::info::DeviceInfo;

pub(crate) const SOURCE: &str = "
kernel void bump(global const uint* from, global uint* to, uint amount) {
    size_t i = get_global_id(0);
    to[i] = from[i] + amount;
}

kernel void spin(global const uint* from, global uint* to, uint rounds) {
    size_t i = get_global_id(0);
    uint value = from[i];
    for (uint round = 0; round < rounds; round++) value = (value ^ value >> 7) * 5 + round;
    to[i] = value;
}
";

/// The names of [`Kernel`]'s variants in [`SOURCE`].
pub(crate) const KERNELS: [&str; 2] = ["bump", "spin"];

#[derive(Clone, Copy)]
pub(crate) enum Kernel {
    Bump,
    Spin,
}

/// What `spin` computes.
pub(crate) fn spun(start: u32, rounds: u32) -> u32 {
    (0..rounds).fold(start, |value, round| (value ^ value >> 7).wrapping_mul(5).wrapping_add(round))
}

/// A kernel and its arguments.
pub(crate) struct Call<'a, B> {
    pub(crate) kernel: Kernel,
    pub(crate) from: &'a B,
    pub(crate) to: &'a B,
    pub(crate) value: u32,
    pub(crate) items: usize,
}

/// How the host waits for a launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Then {
    Continue,
    Finish,
    WaitForEvent,
    /// Sleeps until the event's callback has come, as a task that awaits it would.
    WaitForCallback,
}

impl Then {
    pub(crate) fn needs_event(self) -> bool {
        matches!(self, Self::WaitForEvent | Self::WaitForCallback)
    }
}

type Notify = extern "C" fn(*mut c_void, i32, *mut c_void);

/// Lets `register` give a callback and its data to the driver, and sleeps until that has been made.
pub(crate) fn wait_for_callback(register: impl FnOnce(Notify, *mut c_void)) {
    extern "C" fn notify(_: *mut c_void, _: i32, sender: *mut c_void) {
        // SAFETY: it is the box below, and the driver calls once.
        _ = unsafe { Box::from_raw(sender.cast::<Sender<()>>()) }.send(());
    }
    let (sender, called) = channel::<()>();
    register(notify, Box::into_raw(Box::new(sender)).cast());
    called.recv().unwrap();
}

/// One library, with a context, a queue and the kernels. Any error panics.
pub(crate) trait Contender: Send + Sized {
    type Buffer: Send;
    type Pinned: Send;
    /// Square, with four 8-bit channels: one `u32` a pixel.
    type Image: Send;

    /// Has no kernels yet.
    fn open(device: &DeviceInfo) -> Self;
    /// Builds a source that has the [`KERNELS`], and uses those from now on.
    fn build(&mut self, source: &str);
    /// The same context and program for another thread, with a queue of its own.
    fn fork(&self) -> Self;

    fn buffer(&mut self, len: usize) -> Self::Buffer;
    /// Gives up a buffer whose commands have ended.
    fn discard(&mut self, _: Self::Buffer) {}
    fn upload(&mut self, data: &[u32]) -> Self::Buffer;
    fn write(&self, buffer: &mut Self::Buffer, data: &[u32]);
    fn read(&self, buffer: &Self::Buffer, data: &mut [u32]);
    fn read_new(&self, buffer: &Self::Buffer, len: usize) -> Vec<u32> {
        let mut data = vec![0; len];
        self.read(buffer, &mut data);
        data
    }

    /// Starts a write and waits for its event, and then the same for a read into that memory.
    fn round_trip(&self, buffer: &mut Self::Buffer, data: Vec<u32>) -> Vec<u32>;

    fn pinned(&self, len: usize) -> Self::Pinned;
    fn view(pinned: &mut Self::Pinned) -> &mut [u32];
    /// Maps all of a buffer for reading, looks at it, and unmaps it.
    fn inspect(&self, buffer: &mut Self::Buffer, len: usize, look: impl FnOnce(&[u32]));
    /// Enqueues a fill of one buffer, and a copy of it to the other.
    fn fill_and_copy(&self, from: &mut Self::Buffer, to: &mut Self::Buffer, len: usize, value: u32);

    fn image(&self, side: usize) -> Self::Image;
    fn write_image(&self, image: &mut Self::Image, side: usize, pixels: &[u32]);
    fn read_image(&self, image: &Self::Image, side: usize, pixels: &mut [u32]);

    /// Makes the same call several times, setting arguments as seldom as the library allows.
    fn launch(&self, call: Call<'_, Self::Buffer>, times: usize, then: Then);
    fn finish(&self);
}
