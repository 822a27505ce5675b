//! The buffer pool reuses memory only when nothing can tell.

use cladding::backend::{ImageFormat, MemoryFlags, Operation, QueueFlags};
use cladding::layers::{buffer_pool, buffer_pool_within, ordering};
use cladding::mock::{Finding, Kind, Mock};
use cladding::{Buffer, Code, Context, Device, Queue, Result};
use libtest_mimic::Trial;

use super::{
    MOCK, PLACES, Seen, Spy, bump, bump_kernel, checked_cases, device_of, open,
    survives_each_failure,
};
use crate::support::{On, Outcome, Subject, cases};

const LEN: usize = 1024;

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES =>
        reuses_a_buffer_once_the_program_has_seen_its_commands_end,
        waits_for_every_queue_that_used_a_buffer,
        follows_waits_from_queue_to_queue,
        follows_no_wait_that_a_user_event_could_cut_short,
        gives_zeros_and_sizes_as_asked,
        never_reuses_memory_that_another_object_shares,
        releases_nothing_while_a_command_waits_on_a_user_event,
        threads_never_share_a_buffer,
    ];
    let others = cases![
        &[On::Pocl, On::Named] => hands_on_the_drivers_own_buffer_unless_its_handle_escaped;
        MOCK => stays_within_its_bounds, makes_room_when_memory_runs_out,
            hides_no_read_of_unwritten_memory, survives_the_failure_of_any_call;
    ];
    checked.into_iter().chain(others).collect()
}

/// Whether the next new buffer reuses one. It is kept in `held`, so that it is no spare itself.
fn reuses(context: &Context, spy: &Spy, held: &mut Vec<Buffer<u32>>) -> Result<bool> {
    spy.take(Seen::Reuse);
    held.push(context.buffer(LEN)?);
    Ok(spy.take(Seen::Reuse) == 1)
}

fn reuses_a_buffer_once_the_program_has_seen_its_commands_end(device: &Device) -> Outcome {
    let (context, spy) = open(device, [buffer_pool()])?;
    let (queue, other, held) = (context.queue(), context.upload(&[0_u32; 8])?, &mut Vec::new());
    type Way<'a> = &'a dyn Fn(&Queue) -> Result<()>;
    let ways: [Way<'_>; 4] = [
        &|queue| queue.finish(),
        &|queue| queue.read(&other).map(drop),
        &|queue| queue.with_event().fill(&other, 1)?.wait(),
        &|queue| {
            let event = queue.with_event().fill(&other, 1)?;
            queue.flush()?;
            while !event.status()?.has_ended() {}
            Ok(())
        },
    ];
    for see_the_end in ways {
        let earlier = queue.with_event().fill(&other, 2)?;
        queue.fill(&context.buffer::<u32>(LEN)?, 7)?;
        earlier.wait()?;
        assert!(!reuses(&context, &spy, held)?);
        see_the_end(queue)?;
        assert!(reuses(&context, &spy, held)?);
    }
    assert_eq!(spy.take(Seen::Marker), 0);
    Ok(())
}

fn waits_for_every_queue_that_used_a_buffer(device: &Device) -> Outcome {
    let (context, spy) = open(device, [buffer_pool()])?;
    let (first, held) = (context.queue(), &mut Vec::new());
    let unordered = context.new_queue(QueueFlags::OUT_OF_ORDER)?;
    let (buffer, other) = (context.buffer::<u32>(LEN)?, context.upload(&[0_u32; 8])?);
    first.fill(buffer.range(..8), 1)?;
    unordered.fill(buffer.range(8..), 2)?;
    drop(buffer);
    first.finish()?;
    unordered.read(&other)?;
    unordered.with_event().fill(&other, 3)?.wait()?;
    assert!(!reuses(&context, &spy, held)?);
    unordered.finish()?;
    assert!(reuses(&context, &spy, held)?);

    let (buffer, dropped) = (context.buffer::<u32>(LEN)?, context.new_queue(QueueFlags::empty())?);
    dropped.fill(&buffer, 4)?;
    drop((dropped, buffer));
    first.finish()?;
    assert!(!reuses(&context, &spy, held)?);
    Ok(())
}

fn follows_waits_from_queue_to_queue(device: &Device) -> Outcome {
    let (context, spy) = open(device, [cladding::layers::auto_flush(), ordering(), buffer_pool()])?;
    let (reader, buffer) = (context.new_queue(QueueFlags::empty())?, context.buffer::<u32>(LEN)?);
    context.queue().fill(&buffer, 5)?;
    assert_eq!(reader.read(&buffer)?, [5; LEN]);
    drop(buffer);
    assert!(reuses(&context, &spy, &mut Vec::new())?);
    Ok(())
}

fn follows_no_wait_that_a_user_event_could_cut_short(device: &Device) -> Outcome {
    let (context, spy) = open(device, [buffer_pool()])?;
    let (second, buffer) = (context.new_queue(QueueFlags::empty())?, context.buffer::<u32>(LEN)?);
    let (filled, gate) = (context.queue().with_event().fill(&buffer, 5)?, context.user_event()?);
    context.queue().flush()?;
    second.after([&filled, gate.event()]).fill(&buffer, 6)?;
    gate.complete()?;
    drop(buffer);
    second.finish()?;
    assert!(!reuses(&context, &spy, &mut Vec::new())?);
    Ok(())
}

fn gives_zeros_and_sizes_as_asked(device: &Device) -> Outcome {
    let (context, spy) = open(device, [buffer_pool()])?;
    let (queue, old) = (context.queue(), context.buffer::<u32>(LEN)?);
    queue.fill(&old, 7)?;
    queue.finish()?;
    let stale = old.id();
    drop(old);
    let error = context.backend().release(stale.into(), cladding::backend::Site::here());
    assert_eq!(error.unwrap_err().code(), Code::INVALID_MEM_OBJECT);

    let _unlike =
        (context.buffer::<u32>(LEN - 1)?, context.buffer_with::<u32>(LEN, MemoryFlags::READ_ONLY)?);
    assert_eq!(spy.take(Seen::Reuse), 0);
    let zeros = context.zeros::<u32>(LEN)?;
    assert_eq!(spy.take(Seen::Reuse), 1);
    assert_ne!(zeros.id(), stale);
    assert_eq!(queue.read(&zeros)?, [0; LEN]);
    Ok(())
}

fn never_reuses_memory_that_another_object_shares(device: &Device) -> Outcome {
    use cladding::backend::{Command, MapAccess, MapRequest, Region, Submission};
    let (context, spy) = open(device, [buffer_pool()])?;
    let (queue, held) = (context.queue(), &mut Vec::new());
    drop(context.buffer::<u32>(LEN)?.slice(..8)?);
    drop(context.buffer::<u32>(LEN)?.as_image(ImageFormat::RGBA8)?);
    assert!(!reuses(&context, &spy, held)?);

    let buffer = context.zeros::<u32>(LEN)?;
    queue.map(&buffer)?.unmap()?;
    drop(buffer);
    queue.finish()?;
    assert!(reuses(&context, &spy, held)?);

    // Beneath the typed API, a mapping can outlive its buffer's handle.
    let mock = Mock::new();
    let (context, spy) = open(&device_of(&mock)?, [buffer_pool()])?;
    let (buffer, mut mapping) = (context.zeros::<u32>(LEN)?, None);
    let request = MapRequest {
        region: Region::span(buffer.id(), 0, 4),
        access: MapAccess::Read,
        blocking: true,
    };
    let map = Command::Map { request, mapping: &mut mapping };
    context.backend().enqueue(Submission::new(context.queue().id(), map))?;
    drop(buffer);
    assert!(!reuses(&context, &spy, &mut Vec::new())?);
    drop((mapping, context));
    _ = mock.finish();
    Ok(())
}

fn hands_on_the_drivers_own_buffer_unless_its_handle_escaped(subject: &Subject) -> Outcome {
    let (context, spy) = open(&subject.device, [buffer_pool()])?;
    let (queue, old) = (context.queue(), context.buffer::<u32>(LEN)?);
    queue.fill(&old, 0xC1AD)?;
    queue.finish()?;
    drop(old);
    let new = context.buffer::<u32>(LEN)?;
    assert_eq!(queue.read(&new)?, [0xC1AD; LEN]);
    new.as_raw()?;
    drop(new);
    assert!(!reuses(&context, &spy, &mut Vec::new())?);
    Ok(())
}

fn releases_nothing_while_a_command_waits_on_a_user_event(device: &Device) -> Outcome {
    let (context, spy) = open(device, [buffer_pool()])?;
    let (queue, held) = (context.queue(), &mut Vec::new());
    drop([context.buffer::<u32>(LEN)?, context.buffer(LEN)?]);
    let (gate, target) = (context.user_event()?, context.buffer::<u32>(8)?);
    assert!(reuses(&context, &spy, held)?);
    queue.after([gate.event()]).fill(&target, 1)?;
    assert!(!reuses(&context, &spy, held)?);
    held.clear();
    gate.complete()?;
    assert!(reuses(&context, &spy, held)?);
    assert_eq!(queue.read(&target)?, [1; 8]);
    Ok(())
}

fn threads_never_share_a_buffer(device: &Device) -> Outcome {
    let (context, spy) = open(device, [buffer_pool()])?;
    let (kernel, own) = (bump_kernel(&context)?, context.new_queue(QueueFlags::empty())?);
    let work = |thread: u32, queue: &Queue| -> Result<()> {
        for round in 0..40 {
            let (kept, abandoned) = (context.buffer::<u32>(64)?, context.buffer::<u32>(64)?);
            queue.fill(&kept, thread)?;
            bump(queue, &kernel, &kept, round)?;
            assert_eq!(queue.read(&kept)?, [thread + round; 64]);
            queue.fill(&abandoned, u32::MAX)?;
        }
        queue.finish()
    };
    std::thread::scope(|scope| {
        for (thread, queue) in [(100, context.queue()), (200, context.queue()), (300, &own)] {
            scope.spawn(move || work(thread, queue).unwrap());
        }
    });
    assert!(spy.take(Seen::Reuse) > 0);
    Ok(())
}

fn stays_within_its_bounds(_: &Subject) -> Outcome {
    let mock = Mock::new();
    let (context, _) = open(&device_of(&mock)?, [buffer_pool_within(10_000)])?;
    let kept = || mock.count(Operation::CreateMemory) - mock.count(Operation::Release);
    drop(context.buffer::<u8>(10_001)?);
    assert_eq!(kept(), 0);
    (3000..3010).try_for_each(|len| context.buffer::<u8>(len).map(drop))?;
    assert_eq!(kept(), 3);
    (1..=100).try_for_each(|len| context.buffer::<u8>(len).map(drop))?;
    assert_eq!(kept(), 64);
    drop(context);
    Ok(mock.finish()?)
}

fn makes_room_when_memory_runs_out(_: &Subject) -> Outcome {
    let mock = Mock::builder().amend_devices(|device| device.global_mem_bytes = 1 << 20).build();
    let (context, _) = open(&device_of(&mock)?, [buffer_pool_within(1 << 20)])?;
    // The last is offered a spare, and the mock finds no room for both.
    for len in [700_000, 800_000, 800_000] {
        assert_eq!(context.queue().read(&context.zeros::<u8>(len)?)?.len(), len);
    }
    let full = context.zeros::<u8>(1 << 20)?;
    assert!(context.zeros::<u8>(1000).unwrap_err().code().is_exhaustion());
    drop((full, context));
    Ok(mock.finish()?)
}

fn hides_no_read_of_unwritten_memory(_: &Subject) -> Outcome {
    let mock = Mock::new();
    let (context, spy) = open(&device_of(&mock)?, [buffer_pool()])?;
    context.queue().read(&context.zeros::<u32>(LEN)?.labelled("predecessor"))?;
    let error = context.queue().read(&context.buffer::<u32>(LEN)?).unwrap_err();
    assert_eq!(spy.take(Seen::Reuse), 1);
    assert_eq!(error.payload::<Finding>().map(|finding| finding.kind), Some(Kind::UnwrittenRead));
    assert!(!error.to_string().contains("predecessor"), "{error}");
    Ok(())
}

fn survives_the_failure_of_any_call(_: &Subject) -> Outcome {
    survives_each_failure(
        || vec![buffer_pool()],
        |context| {
            for value in 0..3 {
                let buffers = [context.buffer::<u32>(8)?, context.buffer(8)?];
                context.queue().fill(&buffers[0], value)?;
                context.queue().copy(&buffers[0], &buffers[1])?;
                assert_eq!(context.queue().read(&buffers[1])?, [value; 8]);
            }
            Ok(())
        },
    )
}
