//! What the mock costs: a whole small test against the same commands on PoCL, and a long run.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/suite/allocator.rs"]
mod allocator;

use std::time::Instant;

use cladding::mock::Mock;
use cladding::{Buffer, Context, Kernel, Queue, QueueFlags, Result, Stack, Startup};
use cpu_time::ThreadTime;

const SOURCE: &str = "
kernel void bump(global const uint* from, global uint* to) {
    to[get_global_id(0)] = from[get_global_id(0)] + 1;
}";

struct Work {
    kernel: Kernel,
    buffers: [Buffer<u32>; 2],
}

impl Work {
    fn new(gpu: &Context) -> Result<Self> {
        Ok(Self {
            kernel: gpu.build(SOURCE)?.kernel("bump")?,
            buffers: [gpu.upload(&[0; 64])?, gpu.upload(&[0; 64])?],
        })
    }

    /// Three commands, none of which blocks.
    fn round(&self, queue: &Queue, value: u32) -> Result<()> {
        let [from, to] = &self.buffers;
        queue.fill(from, value)?;
        // SAFETY: both buffers have an element for each work-item.
        unsafe { queue.launch(&self.kernel, to.len(), (from, to)) }?;
        queue.copy(to, from)
    }

    /// Five times a fill, a launch, a copy and a blocking read.
    fn twenty_commands(&self, queue: &Queue) -> Result<()> {
        for value in 0..5 {
            self.round(queue, value)?;
            assert_eq!(queue.read(&self.buffers[0])?, [value + 1; 64]);
        }
        Ok(())
    }
}

fn whole_test(stack: &Stack) -> Result<()> {
    let mock = Mock::new();
    let gpu = Context::new(&mock.devices(), stack.clone())?;
    Work::new(&gpu)?.twenty_commands(gpu.queue())?;
    drop(gpu);
    Ok(mock.finish()?)
}

/// The two take turns in short bursts, so that a busy machine slows both, and its best times
/// are still those of a quiet one.
fn small_test(bursts: usize) -> Result<()> {
    let stack = Startup::new().mock().plan()?.stack;
    let pocl = Startup::new().named("Portable Computing Language");
    let pocl = match pocl.edit_stack(|_| Stack::new()).open() {
        Ok(pocl) => pocl,
        Err(why) => {
            println!("the comparison with PoCL is skipped: {why}");
            return Ok(());
        }
    };
    let work = Work::new(&pocl)?;
    let sides: [(&str, &dyn Fn() -> Result<()>); 2] = [
        ("a fresh mock, with teardown", &|| whole_test(&stack)),
        ("an open PoCL context", &|| work.twenty_commands(pocl.queue())),
    ];
    let mut times = [Vec::new(), Vec::new()];
    for side in (0..2 * bursts).flat_map(|burst| [burst % 2; 50]) {
        let start = Instant::now();
        sides[side].1()?;
        times[side].push(start.elapsed());
    }
    for ((name, _), mut times) in sides.into_iter().zip(times) {
        times.sort();
        let (tenth, median) = (times[times.len() / 10], times[times.len() / 2]);
        println!("20 commands on {name}: median {median:.1?}, tenth percentile {tenth:.1?}");
    }
    Ok(())
}

/// Commands that are never flushed or waited for, under the stack that ships.
fn run_ahead(queues: &[QueueFlags], commands: u32) -> Result<()> {
    let gpu = Startup::new().mock().open()?;
    let queues = queues.iter().map(|&flags| gpu.new_queue(flags));
    let (work, queues) = (Work::new(&gpu)?, queues.collect::<Result<Vec<_>>>()?);
    for (value, queue) in (0..commands / 3).zip(queues.iter().cycle()) {
        work.round(queue, value)?;
    }
    gpu.close()
}

fn long_run(name: &str, queues: &[QueueFlags], commands: u32) -> Result<()> {
    let start = ThreadTime::now();
    let (outcome, peak) = allocator::peak_of(|| run_ahead(queues, commands));
    outcome?;
    let (each, peak) = (start.elapsed() / commands, peak as f64 / f64::from(1 << 20));
    println!("{name}, {commands} commands: {each:.2?} of CPU each, at most {peak:.1} MiB");
    Ok(())
}

fn main() -> Result<()> {
    // `cargo test` runs benchmarks too, without this flag.
    let is_measuring = std::env::args().any(|arg| arg == "--bench");
    small_test(if is_measuring { 100 } else { 1 })?;
    let lengths: &[_] = if is_measuring { &[100_000, 1_000_000] } else { &[300] };
    for &commands in lengths {
        long_run("one queue", &[QueueFlags::empty()], commands)?;
        long_run("two queues", &[QueueFlags::empty(); 2], commands)?;
        long_run("out of order", &[QueueFlags::OUT_OF_ORDER], commands)?;
    }
    Ok(())
}
