//! The host code: a filter over an endless signal, with no thread blocked while the device works.

use cladding::{Buffer, Context, Kernel, Queue, QueueFlags, Result, Transfer};
use tokio::sync::mpsc::{self, Receiver, Sender};

/// How many chunks may be on their way at once. A slow consumer holds the producer back.
const IN_FLIGHT: usize = 3;

/// A finite impulse response filter that remembers the end of each chunk for the next.
pub(crate) struct Filter {
    gpu: Context,
    kernel: Kernel,
    taps: Buffer<i16>,
    /// The latest samples, ending with as many as the filter has to remember.
    window: Buffer<i16>,
    uploads: Queue,
    downloads: Queue,
}

impl Filter {
    /// Builds the kernel, which blocks: call this before the stream starts.
    pub(crate) fn new(gpu: &Context, taps: &[i16]) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            kernel: gpu.build(include_str!("filter.cl"))?.only_kernel()?,
            taps: gpu.upload(taps)?,
            window: gpu.zeros(taps.len())?,
            uploads: gpu.new_queue(QueueFlags::empty())?.labelled("uploads"),
            downloads: gpu.new_queue(QueueFlags::empty())?.labelled("downloads"),
        })
    }

    /// Filters chunks until either channel closes. Dropping the future at any point is safe.
    pub(crate) async fn run(
        mut self,
        mut input: Receiver<Vec<i16>>,
        output: Sender<Vec<i64>>,
    ) -> Result<()> {
        let (started, mut in_flight) = mpsc::channel(IN_FLIGHT);
        let start = async move {
            while let (Ok(slot), Some(chunk)) = (started.reserve().await, input.recv().await) {
                if !chunk.is_empty() {
                    slot.send(self.start(chunk)?);
                }
            }
            Result::<()>::Ok(())
        };
        let deliver = async move {
            while let Some(transfer) = in_flight.recv().await {
                if output.send(transfer.await?).await.is_err() {
                    break;
                }
            }
            Ok(())
        };
        tokio::try_join!(start, deliver).map(drop)
    }

    /// Enqueues one chunk's upload, kernel and download, each on its own queue, so that those of
    /// neighbouring chunks overlap. The ordering layer adds the waits between them.
    fn start(&mut self, chunk: Vec<i16>) -> Result<Transfer<Vec<i64>>> {
        let (len, history) = (chunk.len(), self.taps.len() - 1);
        let window = self.gpu.buffer(history + len)?.labelled("window");
        let out = self.gpu.buffer(len)?.labelled("out");
        // Dropping a transfer does not stop it, and the chunk lives until it has ended.
        self.uploads.write_async(window.range(history..), chunk)?;
        let kernels = self.gpu.queue();
        kernels.copy(self.window.range(self.window.len() - history..), window.range(..history))?;
        // SAFETY: the window has `history` more samples than the range, and `out` as many.
        unsafe {
            kernels.launch(&self.kernel, len, (&window, &self.taps, self.taps.len() as u32, &out))
        }?;
        self.window = window;
        let download = self.downloads.read_async(&out)?;
        self.downloads.flush()?;
        Ok(download)
    }
}

/// The same filter in plain Rust, over a whole signal.
pub(crate) fn reference(taps: &[i16], signal: &[i16]) -> Vec<i64> {
    let weigh = |(&sample, &tap)| i64::from(sample) * i64::from(tap);
    (1..=signal.len()).map(|end| signal[..end].iter().rev().zip(taps).map(weigh).sum()).collect()
}
