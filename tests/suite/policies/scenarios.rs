//! Correct programs that some driver gets wrong.

use std::sync::{Barrier, mpsc};
use std::{fs, thread};

use cladding::backend::{Command, QueueFlags, Site, Stage, Submission};
use cladding::{Code, Context, Event, Kernel, Local, Queue, Result};

use super::{LONG, expect};

pub(super) type Scenario = fn(&Context) -> Result<()>;

const SET: &str = "kernel void set(global uint *to) { to[0] = 7; }";

fn set_kernel(gpu: &Context) -> Result<Kernel> {
    gpu.build(SET)?.only_kernel()
}

fn set<O: cladding::Outcome>(
    queue: &Queue<O>,
    kernel: &Kernel,
    to: &cladding::Buffer<u32>,
) -> Result<O> {
    // SAFETY: the kernel writes the first element.
    unsafe { queue.launch(kernel, (), (to,)) }
}

pub(super) fn read_on_another_queue(gpu: &Context) -> Result<()> {
    let data = gpu.zeros::<u32>(4)?;
    gpu.new_queue(QueueFlags::empty())?.read(&data)?;
    gpu.queue().finish()
}

pub(super) fn wait_across_queues(gpu: &Context) -> Result<()> {
    let (other, data) = (gpu.new_queue(QueueFlags::empty())?, gpu.buffer(4)?);
    let filled = gpu.queue().with_event().fill(&data, 1)?;
    other.after([&filled]).marker()?.wait()
}

/// Registers a callback, and returns where its outcome will arrive.
fn listen(event: &Event) -> Result<mpsc::Receiver<Result<()>>> {
    let (sender, receiver) = mpsc::channel();
    event.on_complete(move |outcome| drop(sender.send(outcome)))?;
    Ok(receiver)
}

fn receive(receiver: &mpsc::Receiver<Result<()>>) -> Result<Result<()>> {
    receiver
        .recv_timeout(LONG)
        .map_err(|_| cladding::error!(INVALID_OPERATION, "the callback never came"))
}

pub(super) fn wait_for_a_callback(gpu: &Context) -> Result<()> {
    let data = gpu.buffer(4)?;
    receive(&listen(&gpu.queue().with_event().fill(&data, 1)?)?)?
}

pub(super) fn await_a_failure(gpu: &Context) -> Result<()> {
    let (data, gate) = (gpu.buffer(4)?, gpu.user_event()?);
    let filled = gpu.queue().after([gate.event()]).with_event().fill(&data, 1)?;
    let receivers = [listen(&filled)?, listen(gate.event())?];
    let _kept = gate.event().clone();
    gpu.queue().flush()?;
    gate.fail(Code::OUT_OF_RESOURCES)?;
    receivers.iter().try_for_each(|receiver| {
        expect(receive(receiver)?.is_err(), "the callback was told of success")
    })
}

fn failed_event(gpu: &Context) -> Result<Event> {
    let gate = gpu.user_event()?;
    let event = gate.event().clone();
    gate.fail(Code::OUT_OF_RESOURCES).map(|()| event)
}

pub(super) fn call_back_after_a_failure(gpu: &Context) -> Result<()> {
    let outcome = receive(&listen(&failed_event(gpu)?)?)?;
    expect(outcome.is_err(), "the callback was told of success")
}

pub(super) fn call_back_at_once(gpu: &Context) -> Result<()> {
    let marker = gpu.queue().marker()?;
    marker.wait()?;
    expect(listen(&marker)?.try_recv().is_ok(), "the callback never came")
}

pub(super) fn enqueue_after_a_failure(gpu: &Context) -> Result<()> {
    let (data, failed) = (gpu.upload(&[1; 4])?, failed_event(gpu)?);
    let doomed = gpu.queue().after([&failed]);
    let code = |result: Result<()>| result.err().map(|error| error.code());
    let refusal = Some(Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    expect(
        code(doomed.with_event().fill(&data, 2).and_then(|fill| fill.wait())) == refusal,
        "the fill did not fail",
    )?;
    expect(code(doomed.read(&data).map(drop)) == refusal, "the read did not fail")?;
    expect(gpu.queue().read(&data)? == [1; 4], "the buffer changed")
}

/// The typed API keeps an event during the call, so this goes beneath it, as a C program would.
pub(super) fn release_in_the_callback(gpu: &Context) -> Result<()> {
    let (backend, site) = (gpu.backend(), Site::here());
    let marker =
        Submission { wants_event: true, ..Submission::new(gpu.queue().id(), Command::Marker) };
    let event = backend.enqueue(marker)?.unwrap();
    backend.wait(&[event], site)?;
    let theirs = cladding::backend::clone_box(backend);
    backend.on_stage(
        event,
        Stage::Complete,
        Box::new(move |_| drop(theirs.release(event.into(), site))),
        site,
    )
}

pub(super) fn drop_a_buffer_in_a_callback(gpu: &Context) -> Result<()> {
    // A pool would keep a plain buffer, and release nothing.
    let data = gpu.buffer::<u32>(4096)?.slice(..4)?;
    let (sender, receiver) = mpsc::channel();
    let filled = gpu.queue().with_event().fill(&data, 1)?;
    filled.on_complete(move |outcome| {
        drop(data);
        drop(sender.send(outcome));
    })?;
    receive(&receiver)?
}

pub(super) fn read_repeatedly(gpu: &Context) -> Result<()> {
    let data = gpu.upload(&[42.0_f32])?;
    (0..100).try_for_each(|_| {
        expect(gpu.queue().read_async(&data)?.wait()? == [42.0], "a read went wrong")
    })
}

fn at_once<T>(call: impl Fn(usize) -> Result<T> + Sync) -> Result<()> {
    let (start, call) = (&Barrier::new(3), &call);
    thread::scope(|scope| {
        let work = move |thread: usize| {
            // No thread leaves early, or the others would wait for it.
            let rounds = (0..20).map(|round| (start.wait(), call(3 * round + thread).map(drop)).1);
            rounds.collect::<Vec<_>>().into_iter().collect::<Result<()>>()
        };
        let threads: Vec<_> = (0..3).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

pub(super) fn create_kernels_at_once(gpu: &Context) -> Result<()> {
    let program = gpu.build(SET)?;
    at_once(|turn| {
        if turn % 2 == 0 { program.kernel("set").map(drop) } else { program.kernels().map(drop) }
    })
}

pub(super) fn build_at_once(gpu: &Context) -> Result<()> {
    at_once(|_| gpu.build(SET))
}

pub(super) fn create_queues_at_once(gpu: &Context) -> Result<()> {
    at_once(|_| gpu.new_queue(QueueFlags::empty()))
}

pub(super) fn finish_at_once(gpu: &Context) -> Result<()> {
    at_once(|_| gpu.queue().finish())
}

pub(super) fn flush_behind_a_gate(gpu: &Context) -> Result<()> {
    let (data, gate) = (gpu.buffer(4)?, gpu.user_event()?);
    let filled = gpu.queue().after([gate.event()]).with_event().fill(&data, 1)?;
    gpu.queue().flush()?;
    gate.complete()?;
    // Only the flush makes this end.
    while !filled.status()?.has_ended() {
        thread::yield_now();
    }
    Ok(())
}

/// Times a launch alone, and again behind some other work.
fn time_behind(
    gpu: &Context,
    work: fn(&Queue, &Kernel, &cladding::Buffer<u32>) -> Result<()>,
) -> Result<()> {
    let (queue, kernel, data) =
        (gpu.new_queue(QueueFlags::PROFILING)?, set_kernel(gpu)?, gpu.buffer(1)?);
    let time = || {
        let event = set(&queue.with_event(), &kernel, &data)?;
        queue.finish().and_then(|()| event.profile()).map(|profile| profile.duration())
    };
    let alone = time()?;
    work(&queue, &kernel, &data)?;
    expect(time()? <= 2 * alone, "the launch stalled")
}

pub(super) fn time_a_long_batch(gpu: &Context) -> Result<()> {
    time_behind(gpu, |queue, kernel, data| (0..100).try_for_each(|_| set(queue, kernel, data)))
}

pub(super) fn time_a_launch_behind_a_read(gpu: &Context) -> Result<()> {
    time_behind(gpu, |queue, _, data| queue.read_async(data).map(drop))
}

pub(super) fn run_far_ahead(gpu: &Context) -> Result<()> {
    let (kernel, data) = (set_kernel(gpu)?, gpu.buffer(1)?);
    (0..4200).try_for_each(|_| set(gpu.queue(), &kernel, &data))
}

pub(super) fn compare_clocks(gpu: &Context) -> Result<()> {
    let time = |gpu: &Context| {
        let (queue, data) = (gpu.new_queue(QueueFlags::PROFILING)?, gpu.buffer(1 << 18)?);
        let event = queue.with_event().fill(&data, 1_u32)?;
        event.wait().and_then(|()| event.profile()).map(|profile| profile.duration().as_secs_f64())
    };
    let ratio = time(gpu)? / super::mock(0).run(|stack| stack, time)?;
    expect((0.95..1.05).contains(&ratio), "the clocks disagree")
}

/// The fill waits behind a gate that fails, so the test need not touch 2 GiB.
pub(super) fn fill_2_gib(gpu: &Context) -> Result<()> {
    let (data, gate) = (gpu.buffer::<u8>(1 << 31)?, gpu.user_event()?);
    let filled = gpu.queue().after([gate.event()]).with_event().fill(&data, 1)?;
    gate.fail(Code::OUT_OF_RESOURCES)?;
    expect(filled.wait().is_err(), "the fill ran")
}

pub(super) fn fill_and_read(gpu: &Context) -> Result<()> {
    expect(gpu.queue().read(&gpu.zeros::<u32>(4)?)? == [0; 4], "the fill was lost")
}

pub(super) fn write_a_static(gpu: &Context) -> Result<()> {
    // Unlike a constant, this is sure to lie where the persona recognises static memory.
    static TABLE: std::sync::Mutex<[u32; 3]> = std::sync::Mutex::new([1, 2, 3]);
    let data = gpu.buffer(3)?;
    gpu.queue().write(&data, &*TABLE.lock().unwrap())?;
    expect(gpu.queue().read(&data)? == [1, 2, 3], "the write was lost")
}

pub(super) fn pass_the_limit(gpu: &Context) -> Result<()> {
    let data = gpu.buffer(1 << 19)?;
    set(gpu.queue(), &set_kernel(gpu)?, &data)?;
    expect(gpu.queue().read(data.range(..1))? == [7], "the kernel missed")
}

/// A program that takes what it can get, and then uses it.
pub(super) fn allocate_until_full(gpu: &Context) -> Result<()> {
    let buffers: Vec<_> = (0..3).map_while(|_| gpu.buffer::<u8>(64 << 20).ok()).collect();
    expect(!buffers.is_empty(), "nothing fits")?;
    buffers.iter().try_for_each(|buffer| gpu.queue().fill(buffer.range(..4), 1))
}

pub(super) fn use_temporaries(gpu: &Context) -> Result<()> {
    (0..10).try_for_each(|_| gpu.queue().fill(gpu.buffer::<u8>(1 << 20)?.range(..4), 1))
}

pub(super) fn take_the_largest_buffer(gpu: &Context) -> Result<()> {
    gpu.buffer::<u8>(gpu.device_infos()[0].max_mem_alloc_bytes as usize).map(drop)
}

pub(super) fn take_the_largest_group(gpu: &Context) -> Result<()> {
    let kernel = gpu
        .build("kernel void own(local uchar *bytes) { bytes[get_local_id(0)] = 1; }")?
        .only_kernel()?;
    let items = kernel.limits(gpu.device())?.max_group_size;
    let bytes = Local::<u8>::new(gpu.device_infos()[0].local_mem_bytes as usize);
    // SAFETY: local memory has more bytes than a group has work-items.
    unsafe {
        gpu.queue().launch(&kernel, cladding::backend::NdRange::from(items).local(items), (bytes,))
    }
}

pub(super) fn build_quietly(gpu: &Context) -> Result<()> {
    gpu.program(SET).options("-w").build().map(drop)
}

pub(super) fn include_from_a_spaced_folder(gpu: &Context) -> Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = &folder.path().join("my  kernels");
    fs::create_dir(folder).and_then(|()| fs::write(folder.join("set.h"), SET)).unwrap();
    gpu.program("#include \"set.h\"").include_dir(folder).build()?.only_kernel().map(drop)
}

pub(super) fn reuse_a_buffer_after_a_failure(gpu: &Context) -> Result<()> {
    let (other, data, gate) =
        (gpu.new_queue(QueueFlags::empty())?, gpu.upload(&[1; 4])?, gpu.user_event()?);
    gpu.queue().after([gate.event()]).fill(&data, 2)?;
    let dependant = other.read_async(&data)?;
    gate.fail(Code::OUT_OF_RESOURCES)?;
    expect(dependant.wait().is_err(), "the read did not fail with the fill")?;
    other.fill(&data, 3)?;
    expect(gpu.queue().read(&data)? == [3; 4], "the second fill was lost")
}

pub(super) fn ask_in_the_callback(gpu: &Context) -> Result<()> {
    let (gate, (sender, receiver)) = (gpu.user_event()?, mpsc::channel());
    let marker = gpu.queue().after([gate.event()]).marker()?;
    let own = marker.clone();
    marker.on_complete(move |_| drop(sender.send(own.status().map(drop))))?;
    gate.complete()?;
    receive(&receiver)?
}

pub(super) fn poll_a_failure(gpu: &Context) -> Result<()> {
    let gate = gpu.user_event()?;
    let marker = gpu.queue().after([gate.event()]).marker()?;
    drop(gate);
    expect(
        marker.wait().is_err() && marker.status()?.check().is_err(),
        "the failed command is complete",
    )
}

pub(super) fn copy_a_rectangle_of_a_part(gpu: &Context) -> Result<()> {
    let (whole, copy) = (gpu.upload(&Vec::from_iter(0..256))?, gpu.buffer(2)?);
    let part = whole.slice(128..)?;
    gpu.queue().copy(part.rect([3, 3], [1, 1], [1, 2]), copy.rect([1, 2], [0, 0], [1, 2]))?;
    expect(gpu.queue().read(&copy)? == [132, 135], "other elements were copied")
}

/// Where overlaps are refused, what merely touches or has been dropped is not.
pub(super) fn slice_with_overlaps(gpu: &Context) -> Result<()> {
    let whole = gpu.zeros::<u32>(512)?;
    let [low, high] = [whole.slice(..128)?, whole.slice(256..384)?];
    drop(whole.slice(128..256)?);
    for range in [0..1, 128..257, 0..512, 256..257] {
        if let Err(error) = whole.slice(range) {
            expect(error.cause().contains("overlap a live sub-buffer"), error.cause())?;
        }
    }
    drop((low, high));
    gpu.queue().fill(&whole.slice(..)?, 1)?;
    expect(gpu.queue().read(&whole)? == [1; 512], "the fill was lost")
}

pub(super) fn migrate_behind_a_gate(gpu: &Context) -> Result<()> {
    let (data, gate) = (gpu.upload(&[1, 2])?, gpu.user_event()?);
    gpu.queue().after([gate.event()]).migrate(&data, cladding::Migration::empty())?;
    gate.complete()?;
    expect(gpu.queue().read(&data)? == [1, 2], "the contents were lost")
}

pub(super) fn build_without_parameters(gpu: &Context) -> Result<()> {
    gpu.build("kernel void nothing(void) {}")?.only_kernel().map(drop)
}

/// A command without an event fails while its predecessor is still running.
pub(super) fn fail_behind_running_work(gpu: &Context) -> Result<()> {
    let (queue, slow, doomed) = (gpu.queue(), gpu.buffer(1 << 18)?, gpu.buffer(4)?);
    (0..20).try_for_each(|round| {
        let gate = gpu.user_event()?;
        queue.fill(&slow, round)?;
        queue.after([gate.event()]).fill(&doomed, 1)?;
        let last = queue.with_event().fill(&doomed, 2)?;
        gate.fail(Code::OUT_OF_RESOURCES)?;
        // Whether this one fails too is up to the driver.
        drop(last.wait());
        expect(queue.read(slow.range(slow.len() - 1..))? == [round], "the queue lost its order")
    })
}

pub(super) fn finish_after_a_flush(gpu: &Context) -> Result<()> {
    let (queue, data) = (gpu.queue().with_event(), gpu.buffer::<u8>(1 << 22)?);
    let fills = (0..4).map(|value| queue.fill(&data, value)).collect::<Result<Vec<_>>>()?;
    queue.flush()?;
    queue.finish()?;
    expect(fills[3].status()?.has_ended(), "a command is still pending")
}
