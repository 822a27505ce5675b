//! The time of each public operation, on the device that `CLADDING_DEVICE` names or else the best.

use std::hint::black_box;
use std::time::{Duration, Instant, UNIX_EPOCH};

use cladding::backend::{Backend, Command, EventId, ImageFormat, Layer, QueueFlags, Submission};
use cladding::layers::ProgramCache;
use cladding::{
    Buffer, Context, Kernel, Place, Plan, Policy, Queue, Result, Rules, Stack, Startup,
};
use criterion::{BenchmarkId, Criterion, Throughput};

const SOURCE: &str = "
kernel void bump(global const uint* from, global uint* to, uint amount) {
    to[get_global_id(0)] = from[get_global_id(0)] + amount;
}";

/// A kernel that does next to nothing, with its arguments.
struct Tiny {
    context: Context,
    kernel: Kernel,
    buffers: [Buffer<u32>; 2],
}

impl Tiny {
    fn new(context: Context) -> Result<Self> {
        Ok(Self {
            kernel: context.build(SOURCE)?.kernel("bump")?,
            buffers: [context.zeros(64)?, context.zeros(64)?],
            context,
        })
    }

    fn launch<Out: cladding::Outcome>(&self, queue: &Queue<Out>) -> Out {
        let [from, to] = &self.buffers;
        // SAFETY: both buffers have an element for each work-item.
        unsafe { queue.launch(&self.kernel, to.len(), (from, to, 1_u32)) }.unwrap()
    }

    /// Times launches in batches, so that the queue stays short and its draining counts.
    fn launches(&self, count: u64) -> Duration {
        let (queue, start) = (self.context.queue(), Instant::now());
        for launched in 1..=count {
            self.launch(queue);
            if launched % 1024 == 0 || launched == count {
                queue.finish().unwrap();
            }
        }
        start.elapsed()
    }
}

fn launches(criterion: &mut Criterion, plan: &Plan) -> Result<()> {
    let tiny = Tiny::new(plan.open()?)?;
    let (queue, evented) = (tiny.context.queue(), tiny.context.queue().with_event());
    criterion.bench_function("launch", |timer| timer.iter_custom(|count| tiny.launches(count)));

    let mut group = criterion.benchmark_group("round trip");
    let mut time = |name, trip: &dyn Fn() -> Result<()>| {
        group.bench_function(name, |timer| timer.iter(|| trip().unwrap()));
    };
    time("finish", &|| {
        tiny.launch(queue);
        queue.finish()
    });
    time("event", &|| tiny.launch(&evented).wait());
    time("future", &|| pollster::block_on(tiny.launch(&evented)));
    time("read", &|| {
        tiny.launch(queue);
        queue.read_into(&tiny.buffers[1], &mut [0; 64])
    });
    time("user event", &|| {
        let gate = tiny.context.user_event()?;
        let launched = tiny.launch(&evented.after([gate.event()]));
        gate.complete()?;
        launched.wait()
    });
    let array = tiny.context.array(&[8, 8], &[1.0_f32; 64])?;
    time("array expression", &|| {
        cladding::Array::eval("a * b + a", &[("a", &array), ("b", &array)])?;
        queue.finish()
    });
    time("array element", &|| array.get(&[3, 4]).map(drop));
    // From here on the context has several queues, and orders their commands.
    let pool = tiny.context.queue_pool(2, QueueFlags::empty())?;
    time("queue pool", &|| {
        let lease = pool.acquire()?;
        tiny.launch(&lease);
        lease.finish()
    });
    let other = tiny.context.new_queue(QueueFlags::empty())?;
    time("two queues", &|| {
        tiny.launch(queue);
        other.read_into(&tiny.buffers[1], &mut [0; 64])
    });
    Ok(())
}

fn transfers(criterion: &mut Criterion, plan: &Plan) -> Result<()> {
    let context = plan.open()?;
    let queue = context.queue();
    let mut group = criterion.benchmark_group("transfer");
    for side in [32, 512, 4096] {
        let (len, bytes) = (side * side, 4 * side * side);
        let mut data: Vec<u32> = (0..len as u32).collect();
        let (buffer, other) = (context.upload(&data)?, context.buffer::<u32>(len)?);
        let (mut pinned, mut owned) = (context.pinned::<u32>(len)?, Some(data.clone()));
        group.throughput(Throughput::Bytes(bytes as u64));
        let mut time = |name, transfer: &mut dyn FnMut() -> Result<()>| {
            group.bench_function(BenchmarkId::new(name, bytes), |timer| {
                timer.iter(|| transfer().unwrap())
            });
        };
        time("write", &mut || queue.write(&buffer, &data));
        time("read into", &mut || queue.read_into(&buffer, &mut data));
        time("read", &mut || queue.read(&buffer).map(drop));
        time("pinned write", &mut || queue.write(&buffer, &pinned));
        time("pinned read", &mut || queue.read_into(&buffer, &mut pinned));
        time("async write", &mut || {
            owned = Some(queue.write_async(&buffer, owned.take().unwrap())?.wait()?);
            Ok(())
        });
        time("async read", &mut || queue.read_async(&buffer)?.wait().map(drop).map_err(Into::into));
        time("upload", &mut || {
            queue.copy(&context.upload(&data)?, &other).and_then(|()| queue.finish())
        });
        time("copy", &mut || queue.copy(&buffer, &other).and_then(|()| queue.finish()));
        time("zeros", &mut || context.zeros::<u32>(len).and_then(|_zeros| queue.finish()));
        time("map", &mut || queue.map(&buffer).map(|mapped| _ = black_box(mapped[0])));
        if context.device().info().image_support {
            let (image, pixels) = (
                context.image([side, side], ImageFormat::RGBA8)?,
                bytemuck::cast_slice_mut(&mut data),
            );
            time("image write", &mut || queue.write(&image, pixels));
            time("image read", &mut || queue.read_into(&image, pixels));
        }
    }
    Ok(())
}

fn builds(criterion: &mut Criterion, plan: &Plan) -> Result<()> {
    let uncached = plan.stack.clone().without("program-cache");
    let cached = uncached.clone().with(ProgramCache::in_memory());
    let [uncached, cached] = [uncached, cached].map(|stack| Context::new(&plan.devices, stack));
    let (uncached, cached) = (uncached?, cached?);
    let mut salts = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros()..;
    let mut group = criterion.benchmark_group("build");
    group.bench_function("new source", |timer| {
        timer.iter(|| {
            uncached
                .build(SOURCE.replace("amount", &format!("n{}", salts.next().unwrap())))
                .unwrap()
        });
    });
    group.bench_function("known to the driver", |timer| {
        timer.iter(|| uncached.build(SOURCE).unwrap())
    });
    group.bench_function("cached", |timer| timer.iter(|| cached.build(SOURCE).unwrap()));
    let program = cached.build(SOURCE)?;
    group.bench_function("kernel", |timer| timer.iter(|| program.kernel("bump").unwrap()));
    Ok(())
}

fn start_up(criterion: &mut Criterion, plan: &Plan) -> Result<()> {
    let mut group = criterion.benchmark_group("start-up");
    group.bench_function("choose", |timer| timer.iter(|| Startup::new().or_mock().plan().unwrap()));
    group.bench_function("open and close", |timer| timer.iter(|| plan.open().unwrap()));
    Ok(())
}

/// Swallows the launches that want no event, so that the driver's time does not drown a layer's.
struct Sink;

impl Layer for Sink {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Launch(_) if !submission.wants_event => Ok(None),
            _ => next.enqueue(submission),
        }
    }
}

/// A launch through the typed API, validation and one layer. `none` is the time without any.
fn layers(criterion: &mut Criterion, plan: &Plan) -> Result<()> {
    let rules = Rules::builtin();
    // The trace would write a file of millions of launches.
    let each = rules.layers().iter().filter(|layer| layer.name() != "trace");
    let each = each.map(|layer| (layer.name(), Stack::new().with(layer.clone())));
    let mut group = criterion.benchmark_group("layer");
    for (name, stack) in
        [("none", Stack::new()), ("default stack", plan.stack.clone())].into_iter().chain(each)
    {
        let stack = stack.with(Policy::new("sink", |_| Sink).at(Place::Faults));
        let open = || Tiny::new(Context::new(&plan.devices, stack.clone())?);
        let mut tiny = None;
        group.bench_function(name, |timer| {
            let tiny = tiny.get_or_insert_with(|| open().unwrap());
            timer.iter_custom(|count| tiny.launches(count));
        });
    }
    Ok(())
}

fn main() -> Result<()> {
    let plan = Startup::new().or_mock().plan()?;
    eprintln!("{plan}");
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600))
        .nresamples(10_000)
        .configure_from_args();
    for group in [launches, transfers, builds, start_up, layers] {
        group(&mut criterion, &plan)?;
    }
    criterion.final_summary();
    Ok(())
}
