//! A repeated launch passes the layers by, and they still know all that they need.

use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use cladding::backend::{
    Backend, Command, EventId, Layer, NdRange, Object, Operation, QueueFlags, QueueId, QueueInfo,
    Site, Submission, wrap,
};
use cladding::layers::{auto_flush, buffer_pool, doze, lock, ordering};
use cladding::mock::Mock;
use cladding::{Buffer, Code, Context, Device, Error, Policy, Result, Stack};
use libtest_mimic::Trial;

use super::{MOCK, PLACES, Seen, Spy, beneath, bump, bump_kernel, checked_cases, device_of};
use crate::support::{On, Outcome, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES =>
        a_loop_of_launches_is_seen_once_and_runs_in_full,
        a_layer_that_has_not_said_so_sees_every_launch,
        the_layers_hear_of_the_first_repeat_after_any_other_call,
        a_launch_that_differs_is_validated,
        there_are_none_where_a_command_could_wait_for_the_host_or_for_another_queue,
        the_pool_reuses_no_buffer_that_a_repeat_still_uses,
        a_later_queue_waits_for_the_last_repeat,
        another_threads_calls_lose_no_repeat,
        a_layers_own_queue_is_ordered_with_every_launch,
        a_finish_dozes_behind_a_repeat,
        a_closed_context_refuses_a_repeat,
        a_lock_on_enqueues_sees_every_launch,
        the_pool_makes_room_for_a_repeat,
        a_refused_repeat_is_worded_like_any_launch,
    ];
    let others = cases![
        &[On::Pocl, On::Named] => there_are_none_once_other_code_has_a_raw_handle;
        MOCK => a_call_from_within_a_repeat_does_not_wait_for_it,
            the_stacks_of_the_tested_drivers_allow_them;
    ];
    checked.into_iter().chain(others).collect()
}

/// Counts the launches that it sees, and those that it hears of.
#[derive(Clone, Default)]
struct Launches(Arc<[AtomicUsize; 2]>);

impl Launches {
    fn policy(&self) -> Policy {
        let this = self.clone();
        Policy::new("launches", move |_| this.clone())
    }

    fn take(&self) -> [usize; 2] {
        self.0.each_ref().map(|count| count.swap(0, Relaxed))
    }
}

impl Layer for Launches {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.0[0].fetch_add(matches!(submission.command, Command::Launch(_)).into(), Relaxed);
        next.enqueue(submission)
    }

    fn repeated(&self, _: &Submission<'_>) {
        self.0[1].fetch_add(1, Relaxed);
    }
}

fn open(device: &Device) -> Result<(Context, Launches)> {
    let seen = Launches::default();
    let layers = [seen.policy().allowing_repeats(), auto_flush(), ordering(), buffer_pool()];
    Ok((Context::new(slice::from_ref(device), Stack::from_iter(layers))?, seen))
}

/// How many of ten equal launches the layers see.
fn seen_of_ten(context: &Context, seen: &Launches) -> Result<usize> {
    let (kernel, buffer) = (bump_kernel(context)?, context.zeros::<u32>(4)?);
    (0..10).try_for_each(|_| bump(context.queue(), &kernel, &buffer, 1))?;
    assert_eq!(context.queue().read(&buffer)?, [10; 4]);
    Ok(seen.take()[0])
}

fn a_loop_of_launches_is_seen_once_and_runs_in_full(device: &Device) -> Outcome {
    let (context, seen) = open(device)?;
    let (queue, kernel) = (context.queue(), bump_kernel(&context)?);
    let buffers = [context.zeros::<u32>(4)?, context.zeros(4)?, context.zeros(8)?];
    for amount in 1..=100 {
        buffers.iter().try_for_each(|buffer| bump(queue, &kernel, buffer, amount))?;
    }
    assert_eq!(seen.take(), [buffers.len(); 2]);
    for buffer in &buffers {
        assert_eq!(queue.read(buffer)?, vec![5050; buffer.len()]);
    }
    Ok(())
}

fn a_layer_that_has_not_said_so_sees_every_launch(device: &Device) -> Outcome {
    let seen = Launches::default();
    let stack = Stack::new().with(ordering()).with(seen.policy());
    assert_eq!(seen_of_ten(&Context::new(slice::from_ref(device), stack)?, &seen)?, 10);
    Ok(())
}

fn the_layers_hear_of_the_first_repeat_after_any_other_call(device: &Device) -> Outcome {
    let (context, seen) = open(device)?;
    let (queue, kernel) = (context.queue(), bump_kernel(&context)?);
    let (buffer, other) = (context.zeros::<u32>(4)?, context.zeros::<u32>(4)?);
    let calls: [&dyn Fn() -> Result<()>; 4] = [
        &|| queue.finish(),
        &|| queue.fill(&other, 1),
        &|| context.buffer::<u32>(1).map(drop),
        &|| queue.marker().map(drop),
    ];
    bump(queue, &kernel, &buffer, 1)?;
    assert_eq!(seen.take(), [1, 0]);
    for call in calls {
        call()?;
        (0..3).try_for_each(|_| bump(queue, &kernel, &buffer, 1))?;
        assert_eq!(seen.take(), [0, 1]);
    }
    let mapped = queue.map(&buffer)?;
    assert_eq!(bump(queue, &kernel, &buffer, 1).unwrap_err().code(), Code::INVALID_OPERATION);
    assert_eq!(*mapped, [13; 4]);
    Ok(())
}

fn a_launch_that_differs_is_validated(device: &Device) -> Outcome {
    let (context, _) = open(device)?;
    let (queue, kernel) = (context.queue(), bump_kernel(&context)?);
    let (buffer, (elsewhere, _)) = (context.zeros::<u32>(4)?, open(device)?);
    let foreign = elsewhere.zeros::<u32>(4)?;
    // SAFETY: each is refused.
    let invalid: [(&dyn Fn() -> Result<()>, _); 4] = unsafe {
        [
            (&|| queue.launch(&kernel, 4, (&buffer,)), "takes 2 arguments, and got 1"),
            (&|| queue.launch(&kernel, NdRange::from(4).local(3), (&buffer, 1_u32)), "not divide"),
            (&|| queue.launch(&kernel, 4, (&buffer, 1_f32)), "it got `f32`"),
            (&|| queue.launch(&kernel, 4, (&foreign, 1_u32)), "belongs to another context"),
        ]
    };
    for (launch, cause) in invalid {
        (0..3).try_for_each(|_| bump(queue, &kernel, &buffer, 1))?;
        let error = launch().unwrap_err();
        assert!(error.cause().contains(cause), "{error}");
    }
    assert_eq!(queue.read(&buffer)?, [12; 4]);
    Ok(())
}

fn there_are_none_where_a_command_could_wait_for_the_host_or_for_another_queue(
    device: &Device,
) -> Outcome {
    let complications: [fn(&Context) -> Result<()>; 3] = [
        |context| context.new_queue(QueueFlags::empty()).map(drop),
        |context| context.user_event()?.complete(),
        |context| context.queue().marker()?.on_complete(|_| ()),
    ];
    for complicate in complications {
        let (context, seen) = open(device)?;
        assert_eq!(seen_of_ten(&context, &seen)?, 1);
        complicate(&context)?;
        assert_eq!(seen_of_ten(&context, &seen)?, 10);
    }
    Ok(())
}

fn the_pool_reuses_no_buffer_that_a_repeat_still_uses(device: &Device) -> Outcome {
    let (seen, spy) = (Launches::default(), Spy::default());
    let layers = [seen.policy(), buffer_pool(), beneath("spy", &spy)].map(Policy::allowing_repeats);
    let context = Context::new(slice::from_ref(device), Stack::from_iter(layers))?;
    let (queue, kernel, buffer) = (context.queue(), bump_kernel(&context)?, context.zeros(4)?);
    bump(queue, &kernel, &buffer, 1)?;
    queue.finish()?;
    bump(queue, &kernel, &buffer, 1)?;
    assert_eq!(seen.take(), [1, 1]);
    drop(buffer);
    let _early = context.buffer::<u32>(4)?;
    assert_eq!(spy.take(Seen::Reuse), 0);
    queue.finish()?;
    let _late = context.buffer::<u32>(4)?;
    assert_eq!(spy.take(Seen::Reuse), 1);
    Ok(())
}

fn a_later_queue_waits_for_the_last_repeat(device: &Device) -> Outcome {
    let (context, _) = open(device)?;
    let (kernel, buffer) = (bump_kernel(&context)?, context.zeros::<u32>(4)?);
    bump(context.queue(), &kernel, &buffer, 1)?;
    context.queue().finish()?;
    (1..50).try_for_each(|_| bump(context.queue(), &kernel, &buffer, 1))?;
    assert_eq!(context.new_queue(QueueFlags::empty())?.read(&buffer)?, [50; 4]);
    Ok(())
}

fn another_threads_calls_lose_no_repeat(device: &Device) -> Outcome {
    for _ in 0..20 {
        let (context, _) = open(device)?;
        let (kernel, buffer) = (bump_kernel(&context)?, context.zeros::<u32>(4)?);
        let bumps = |queue| (0..100).try_for_each(|_| bump(queue, &kernel, &buffer, 1));
        let mut second = None;
        std::thread::scope(|scope| {
            let first = scope.spawn(|| bumps(context.queue()));
            context.queue().finish()?;
            bumps(second.insert(context.new_queue(QueueFlags::empty())?))?;
            first.join().unwrap()
        })?;
        assert_eq!(context.queue().read(&buffer)?, [200; 4]);
    }
    Ok(())
}

/// Sends every read to a queue of its own.
struct ReadsAside(QueueId);

impl Layer for ReadsAside {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Read { .. } => next.enqueue(Submission { queue: self.0, ..submission }),
            _ => next.enqueue(submission),
        }
    }

    fn close(&self, next: &dyn Backend) -> Result<()> {
        next.release(self.0.into(), Site::here()).and(next.close())
    }
}

fn a_layers_own_queue_is_ordered_with_every_launch(device: &Device) -> Outcome {
    let aside = Policy::new("reads-aside", |next| {
        ReadsAside(next.create_queue(QueueInfo::default(), Site::here()).unwrap())
    });
    let layers = [aside.allowing_repeats(), auto_flush(), ordering()];
    let context = Context::new(slice::from_ref(device), Stack::from_iter(layers))?;
    let (queue, kernel, buffer) = (context.queue(), bump_kernel(&context)?, context.zeros(4)?);
    for round in 1..=5 {
        bump(queue, &kernel, &buffer, 1)?;
        assert_eq!(queue.read(&buffer)?, [round; 4]);
    }
    Ok(())
}

fn a_finish_dozes_behind_a_repeat(device: &Device) -> Outcome {
    let (seen, spy) = (Launches::default(), Spy::default());
    let layers = [seen.policy(), doze(), beneath("spy", &spy)].map(Policy::allowing_repeats);
    let context = Context::new(slice::from_ref(device), Stack::from_iter(layers))?;
    let (queue, kernel, buffer) = (context.queue(), bump_kernel(&context)?, context.upload(&[0])?);
    for launches in [[1, 0], [0, 1]] {
        bump(queue, &kernel, &buffer, 1)?;
        queue.finish()?;
        assert_eq!((seen.take(), spy.take(Seen::Marker)), (launches, 1));
    }
    Ok(())
}

fn a_closed_context_refuses_a_repeat(device: &Device) -> Outcome {
    let (context, _) = open(device)?;
    let (queue, kernel) = (context.queue().clone(), bump_kernel(&context)?);
    let buffer = context.zeros::<u32>(4)?;
    (0..3).try_for_each(|_| bump(&queue, &kernel, &buffer, 1))?;
    context.close()?;
    let error = bump(&queue, &kernel, &buffer, 1).unwrap_err();
    assert_eq!(error.to_string(), "launch: the context is closed (CL_INVALID_CONTEXT)");
    Ok(())
}

fn a_lock_on_enqueues_sees_every_launch(device: &Device) -> Outcome {
    for (operation, expected) in [(Operation::Build, 1), (Operation::Enqueue, 10)] {
        let seen = Launches::default();
        let stack = Stack::from_iter([seen.policy().allowing_repeats(), lock("lock", operation)]);
        assert_eq!(seen_of_ten(&Context::new(slice::from_ref(device), stack)?, &seen)?, expected);
    }
    Ok(())
}

/// Stands for a driver that, while the flag is up, refuses launches until a buffer is released.
struct Cramped(Arc<AtomicBool>, Code);

impl Layer for Cramped {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        match submission.command {
            Command::Launch(_) if self.0.load(Relaxed) => Err(Error::new(self.1, "it is refused")),
            _ => next.enqueue(submission),
        }
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        self.0.fetch_and(!matches!(object, Object::Memory(_)), Relaxed);
        next.release(object, site)
    }
}

/// A context with a pool over a [`Cramped`] driver, and that driver's flag.
fn cramped(device: &Device, code: Code) -> Result<(Context, Arc<AtomicBool>)> {
    let (devices, is_full) = (slice::from_ref(device), Arc::default());
    let backend = wrap(Cramped(Arc::clone(&is_full), code), Device::open_backend(devices)?);
    Ok((Context::over(backend, devices, Stack::new().with(buffer_pool()))?, is_full))
}

fn the_pool_makes_room_for_a_repeat(device: &Device) -> Outcome {
    let (context, is_full) = cramped(device, Code::MEM_OBJECT_ALLOCATION_FAILURE)?;
    let (queue, kernel, buffer) = (context.queue(), bump_kernel(&context)?, context.zeros(4)?);
    bump(queue, &kernel, &buffer, 1)?;
    drop(context.buffer::<u32>(100)?);
    is_full.store(true, Relaxed);
    bump(queue, &kernel, &buffer, 1)?;
    assert_eq!(queue.read(&buffer)?, [2; 4]);
    Ok(())
}

fn a_refused_repeat_is_worded_like_any_launch(device: &Device) -> Outcome {
    for code in [Code::OUT_OF_RESOURCES, Code::INVALID_COMMAND_QUEUE] {
        let (context, is_full) = cramped(device, code)?;
        let (queue, kernel, buffer) = (context.queue(), bump_kernel(&context)?, context.zeros(4)?);
        bump(queue, &kernel, &buffer, 1)?;
        is_full.store(true, Relaxed);
        assert_eq!(
            bump(queue, &kernel, &buffer, 1).unwrap_err().to_string(),
            bump(&queue.with_event(), &kernel, &buffer, 1).unwrap_err().to_string(),
        );
    }
    Ok(())
}

/// That code may make user events and register callbacks, unseen.
fn there_are_none_once_other_code_has_a_raw_handle(subject: &Subject) -> Outcome {
    let (context, seen) = open(&subject.device)?;
    assert_eq!(seen_of_ten(&context, &seen)?, 1);
    context.queue().as_raw()?;
    assert_eq!(seen_of_ten(&context, &seen)?, 10);
    Ok(())
}

/// Host memory whose drop releases a buffer.
struct Owner {
    data: Vec<u32>,
    _buffer: Buffer<u32>,
}

impl AsRef<[u32]> for Owner {
    fn as_ref(&self) -> &[u32] {
        &self.data
    }
}

/// A launch into a full queue makes the mock run the transfer, and so drop its memory.
fn a_call_from_within_a_repeat_does_not_wait_for_it(_: &Subject) -> Outcome {
    let mock = Mock::builder().stub("bump", |_: &NdRange, _: &mut [u32], _: u32| ()).build();
    let context = Context::new(&[device_of(&mock)?], Stack::new())?;
    let (queue, kernel, buffer) = (context.queue(), bump_kernel(&context)?, context.buffer(4)?);
    drop(queue.write_async(&buffer, Owner { data: vec![0; 4], _buffer: context.buffer(4)? })?);
    let released = mock.count(Operation::Release);
    (0..5000).try_for_each(|_| bump(queue, &kernel, &buffer, 1))?;
    assert_eq!(mock.count(Operation::Release), released + 1);
    Ok(())
}

fn the_stacks_of_the_tested_drivers_allow_them(_: &Subject) -> Outcome {
    for persona in ["nvidia-h100", "pocl", "intel-cpu", "rusticl"] {
        let variables = [("CLADDING_DEVICE", &*format!("mock:{persona}"))];
        let stack = cladding::Startup::new().variables(variables).plan()?.stack;
        assert!(stack.allows_repeats(), "{stack}");
    }
    Ok(())
}
