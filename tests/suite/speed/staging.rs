//! A staged transfer behaves as the single command that the program asked for.

use std::sync::mpsc::channel;

use cladding::backend::{ImageFormat, MemoryFlags, QueueFlags};
use cladding::layers::{Staging, buffer_pool, doze};
use cladding::mock::{Finding, Kind, Mock};
use cladding::{Code, Device, Policy, Result};
use libtest_mimic::Trial;

use super::{
    MOCK, PLACES, Seen, bump, bump_kernel, checked_cases, device_of, open, survives_each_failure,
};
use crate::support::{Outcome, Subject, cases};

pub(super) const EAGER: Staging = Staging {
    threads: Some(3),
    chunk_bytes: 4096,
    min_bytes: 4096,
    min_contents_bytes: 1024,
    warm_up_bytes: 0,
};
/// Thirty chunks, and an odd rest.
const LEN: usize = 30 * 1024 + 17;

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES =>
        moves_every_byte_at_any_size_and_offset,
        moves_images_by_rows,
        keeps_its_place_among_commands_and_events,
        leaves_alone_what_would_not_gain,
        stands_aside_while_a_command_waits_on_a_user_event,
        does_not_block_a_callback_that_creates_a_buffer,
        other_threads_see_all_of_a_transfer_or_none,
    ];
    let others = cases![MOCK =>
        fails_behind_a_failed_event,
        hides_no_unwritten_element_and_blames_no_padding,
        survives_the_failure_of_any_call,
    ];
    checked.into_iter().chain(others).collect()
}

fn eager() -> [Policy; 1] {
    [EAGER.into()]
}

pub(super) fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32).map(|index| index.wrapping_mul(0x9E37_79B9)).collect()
}

fn moves_every_byte_at_any_size_and_offset(device: &Device) -> Outcome {
    let bytes: Vec<u8> = bytemuck::cast_slice(&numbers(LEN)).into();
    for threads in [1, 2, 7] {
        let (context, spy) = open(device, [Staging { threads: Some(threads), ..EAGER }.into()])?;
        for (offset, len) in [(0, 4096), (1, 4097), (4095, 8191), (13, 3 * 4096), (7, 100_003)] {
            let (queue, buffer) = (context.queue(), context.upload(&bytes)?);
            let mut expected = bytes.clone();
            expected[offset..offset + len].reverse();
            queue.write(buffer.range(offset..offset + len), &expected[offset..offset + len])?;
            assert!(queue.read(&buffer)? == expected, "{len} bytes at {offset}");
            assert!(
                queue.read(buffer.range(offset..offset + len))? == expected[offset..offset + len]
            );
            assert_eq!(
                spy.take(Seen::Piece),
                2 * bytes.len().div_ceil(4096) + 2 * len.div_ceil(4096)
            );
        }
    }
    Ok(())
}

fn moves_images_by_rows(device: &Device) -> Outcome {
    let (context, spy) = open(device, eager())?;
    let (queue, mut pixels) = (context.queue(), numbers(100 * 95));
    let image = context.image([100, 95], ImageFormat::RGBA8)?;
    queue.write(&image, bytemuck::cast_slice(&pixels))?;
    assert_eq!(spy.take(Seen::Piece), 10);
    queue.write(image.region([3, 5], [90, 80]), &[0; 4 * 90 * 80])?;
    assert_eq!(spy.take(Seen::Piece), 8);
    pixels.chunks_mut(100).skip(5).take(80).for_each(|row| row[3..93].fill(0));
    assert!(queue.read(&image)? == bytemuck::cast_slice::<_, u8>(&pixels));
    assert_eq!(spy.take(Seen::Piece), 10);
    Ok(())
}

fn keeps_its_place_among_commands_and_events(device: &Device) -> Outcome {
    let (context, spy) = open(device, eager())?;
    let (queue, kernel, data) = (context.queue(), bump_kernel(&context)?, numbers(LEN));
    let bumped =
        |amount: u32| data.iter().map(|value| value.wrapping_add(amount)).collect::<Vec<_>>();
    let buffer = context.zeros::<u32>(LEN)?;
    queue.write(&buffer, &data)?;
    bump(queue, &kernel, &buffer, 1)?;
    assert!(queue.read(&buffer)? == bumped(1));

    let unordered = context.new_queue(QueueFlags::OUT_OF_ORDER)?;
    let launched = bump(&queue.with_event(), &kernel, &buffer, 2)?;
    queue.flush()?;
    let mut out = vec![0; LEN];
    let read = unordered.after([&launched]).with_event().read_into(&buffer, &mut out)?;
    assert!(out == bumped(3) && read.status()?.has_ended());
    assert_eq!(spy.take(Seen::Piece), 3 * 31);
    Ok(())
}

fn leaves_alone_what_would_not_gain(device: &Device) -> Outcome {
    let (context, spy) = open(device, [Staging { warm_up_bytes: 8 * LEN, ..EAGER }.into()])?;
    let (queue, data, buffer) = (context.queue(), numbers(LEN), context.buffer::<u32>(LEN)?);
    queue.write(&buffer, &data)?;
    assert_eq!(spy.take(Seen::Piece), 0, "before the warm-up");
    queue.write(&buffer, &data)?;
    assert_eq!(spy.take(Seen::Piece), 31);

    let mut pinned = context.pinned::<u32>(LEN)?;
    queue.read_into(buffer.range(1..), &mut pinned[1..])?;
    assert!(pinned[1..] == data[1..]);
    queue.write(buffer.range(..1023), &data[..1023])?;
    context.new_queue(QueueFlags::PROFILING)?.with_event().write(&buffer, &data)?.wait()?;
    let unstaged = context.upload(&data[..1000])?;
    assert!(queue.read(&unstaged)? == data[..1000]);
    let sealed = context.upload_with(&data, MemoryFlags::HOST_NO_ACCESS)?;
    assert_eq!(spy.take(Seen::Piece), 0);
    queue.copy(&sealed, &buffer)?;
    assert!(queue.read(&buffer)? == data);
    Ok(())
}

fn stands_aside_while_a_command_waits_on_a_user_event(device: &Device) -> Outcome {
    let (context, spy) = open(device, eager())?;
    let (queue, buffer, small) =
        (context.queue(), context.buffer::<u32>(LEN)?, context.buffer::<u32>(1)?);
    let gate = context.user_event()?;
    queue.after([gate.event()]).fill(&buffer, 9)?;
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| queue.read(&buffer));
        std::thread::sleep(std::time::Duration::from_millis(50));
        queue.fill(&small, 1)?;
        gate.complete()?;
        assert!(reader.join().unwrap()? == [9; LEN]);
        Result::<()>::Ok(())
    })?;
    spy.take(Seen::Piece);
    queue.read(&buffer)?;
    assert_eq!(spy.take(Seen::Piece), 31);
    Ok(())
}

fn does_not_block_a_callback_that_creates_a_buffer(device: &Device) -> Outcome {
    let (context, spy) = open(device, eager())?;
    let ((sender, receiver), inner) = (channel(), context.clone());
    let marker = context.queue().marker()?;
    marker.on_complete(move |_| {
        let uploaded = inner.upload(&numbers(LEN));
        drop(inner);
        sender.send(uploaded).unwrap();
    })?;
    marker.wait()?;
    let uploaded = receiver.recv()??;
    assert_eq!(spy.take(Seen::Piece), 0);
    assert!(context.queue().read(&uploaded)? == numbers(LEN));
    Ok(())
}

fn other_threads_see_all_of_a_transfer_or_none(device: &Device) -> Outcome {
    let (context, spy) = open(device, eager())?;
    let (queue, buffer, kernel) =
        (context.queue(), context.zeros::<u32>(LEN)?, bump_kernel(&context)?);
    let steps: [&(dyn Fn(u32) -> Result<()> + Sync); 3] = [
        &|round| queue.write(&buffer, &vec![1000 * round; LEN]),
        &|_| bump(queue, &kernel, &buffer, 1).and_then(|()| queue.finish()),
        &|_| queue.read(&buffer).map(|seen| assert!(seen.iter().all(|&value| value == seen[0]))),
    ];
    std::thread::scope(|scope| {
        for step in steps {
            scope.spawn(move || (0..12).try_for_each(step).unwrap());
        }
    });
    assert!(spy.take(Seen::Piece) > 0);
    Ok(())
}

fn fails_behind_a_failed_event(_: &Subject) -> Outcome {
    let mock = Mock::new();
    let (context, _) = open(&device_of(&mock)?, eager())?;
    let (buffer, gate) = (context.upload(&numbers(LEN))?, context.user_event()?);
    let doomed = context.queue().after([gate.event()]);
    gate.fail(Code::INVALID_VALUE)?;
    for error in [doomed.read(&buffer).unwrap_err(), doomed.write(&buffer, &[0; LEN]).unwrap_err()]
    {
        assert_eq!(error.code(), Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    assert!(context.queue().read(&buffer)? == numbers(LEN));
    drop((doomed, buffer, context));
    Ok(mock.finish()?)
}

fn hides_no_unwritten_element_and_blames_no_padding(_: &Subject) -> Outcome {
    let mock = Mock::new();
    let (context, spy) = open(&device_of(&mock)?, eager())?;
    let (queue, padded) = (context.queue(), context.buffer::<[u32; 3]>(1000)?);
    let words = padded.cast::<u32>()?;
    (0..999).try_for_each(|index| queue.fill(words.range(3 * index..=3 * index), 1))?;
    queue.read(padded.range(..999))?;
    assert_eq!(spy.take(Seen::Piece), 3);
    let error = queue.read(&padded).unwrap_err();
    assert_eq!(error.payload::<Finding>().map(|finding| finding.kind), Some(Kind::UnwrittenRead));
    Ok(())
}

fn survives_the_failure_of_any_call(_: &Subject) -> Outcome {
    let data = numbers(6000);
    survives_each_failure(
        || vec![EAGER.into(), buffer_pool(), doze()],
        |context| {
            let buffer = context.upload(&data)?;
            context.queue().with_event().write(buffer.range(1..), &data[..5999])?;
            assert!(context.queue().read(&buffer)?[1..] == data[..5999]);
            Ok(())
        },
    )
}
