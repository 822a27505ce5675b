//! A staged non-blocking transfer hands back what a direct one would, and as early.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use cladding::backend::{
    Backend, Command, EventId, HostMemory, Layer, Loan, Pitch, Region, Site, Stage, Submission,
    Target,
};
use cladding::mock::{Finding, Kind, Mock};
use cladding::{Buffer, Code, Context, Device, Event, Result};
use libtest_mimic::Trial;

use super::staging::{EAGER, numbers};
use super::{MOCK, PLACES, beneath, checked_cases, device_of, open, survives_each_failure};
use crate::support::{Outcome, Subject, cases};

/// More than one thread's piece, and odd.
const LEN: usize = (1 << 19) + 17;

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES =>
        a_block_is_pinned_once_it_has_been_earned_and_then_reused,
        transfers_under_way_together_keep_their_own_data,
        the_memory_is_back_by_whatever_tells_of_the_end,
        the_memory_is_back_before_the_callback_runs,
    ];
    let others = cases![MOCK => a_read_behind_a_failed_user_event_leaves_its_target_alone, hides_no_read_of_unwritten_memory, survives_the_failure_of_any_call];
    checked.into_iter().chain(others).collect()
}

/// Counts pinned allocations, and notes where the last non-blocking read went.
#[derive(Clone, Default)]
struct Watch(Arc<[AtomicUsize; 2]>);

impl Watch {
    fn pinned(&self) -> usize {
        self.0[0].load(Relaxed)
    }

    fn was_staged(&self, target: &[u8]) -> bool {
        self.0[1].load(Relaxed) != target.as_ptr().addr()
    }
}

impl Layer for Watch {
    fn allocate_host(&self, next: &dyn Backend, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.0[0].fetch_add((bytes > EAGER.chunk_bytes).into(), Relaxed);
        next.allocate_host(bytes)
    }

    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Read { to: Target::Owned(loan), .. } = &submission.command {
            self.0[1].store(loan.claim()?.bytes().as_ptr().addr(), Relaxed);
        }
        next.enqueue(submission)
    }
}

/// A context that has a block, and a buffer of `len` numbers.
fn warm(device: &Device, len: usize) -> Result<(Context, Watch, Buffer<u32>)> {
    let watch = Watch::default();
    let (context, _) = open(device, [EAGER.into(), beneath("watch", &watch)])?;
    let buffer = context.buffer(len)?;
    for _ in 0..7 {
        assert_eq!(watch.pinned(), 0);
        context.queue().write_async(&buffer, numbers(len))?.wait()?;
    }
    assert_eq!(watch.pinned(), 1);
    Ok((context, watch, buffer))
}

fn a_block_is_pinned_once_it_has_been_earned_and_then_reused(device: &Device) -> Outcome {
    let (context, watch, buffer) = warm(device, LEN)?;
    let (queue, mut expected) = (context.queue(), numbers(LEN));
    for range in [0..LEN, 3..LEN - 5, 1000..4000] {
        expected[range.clone()].reverse();
        queue.write_async(buffer.range(range.clone()), expected[range.clone()].to_vec())?.wait()?;
        let part = queue.read_async(buffer.range(range.clone()))?.wait()?;
        assert!(part == expected[range] && watch.was_staged(bytemuck::cast_slice(&part)));
    }
    assert_eq!(watch.pinned(), 1);
    let pinned = queue.read_into_async(&buffer, context.pinned::<u32>(LEN)?)?.wait()?;
    assert!(*pinned == expected && !watch.was_staged(bytemuck::cast_slice(&pinned)));
    Ok(())
}

fn transfers_under_way_together_keep_their_own_data(device: &Device) -> Outcome {
    let (context, _, buffer) = warm(device, 3000)?;
    let mut reads = Vec::new();
    for value in 0..40 {
        drop(context.queue().write_async(&buffer, vec![value; 3000])?);
        reads.push((context.queue().read_async(&buffer)?, value));
    }
    for (read, value) in reads.into_iter().rev() {
        assert!(pollster::block_on(read)? == [value; 3000]);
    }
    Ok(())
}

/// Starts a read beneath the typed API, where its memory can be asked for at any time.
fn start_read(
    context: &Context,
    buffer: &Buffer<u32>,
    wants_event: bool,
) -> Result<(Loan, Option<EventId>)> {
    let loan = Loan::new(Box::new(vec![0; buffer.size_bytes()]));
    let from = Region::span(buffer.id(), 0, buffer.size_bytes());
    let read = Command::Read { from, to: Target::Owned(loan.clone()), pitch: Pitch::TIGHT };
    let submission = Submission { wants_event, ..Submission::new(context.queue().id(), read) };
    Ok((loan, context.backend().enqueue(submission)?))
}

fn the_memory_is_back_by_whatever_tells_of_the_end(device: &Device) -> Outcome {
    type Taken = Result<Box<dyn HostMemory>>;
    let ways: [fn(&Context, Event, Loan) -> Taken; 5] = [
        |_, later, loan| later.wait().and_then(|()| loan.take()),
        |context, _, loan| context.queue().finish().and_then(|()| loan.take()),
        |context, _, loan| context.queue().read(&context.upload(&[0])?).and_then(|_| loan.take()),
        |context, _, loan| context.clone().close().and_then(|()| loan.take()),
        |context, later, loan| {
            context.queue().flush()?;
            while !later.status()?.has_ended() {}
            loan.take()
        },
    ];
    for way in ways {
        let (context, watch, buffer) = warm(device, 3000)?;
        let (loan, _) = start_read(&context, &buffer, false)?;
        let memory = way(&context, context.queue().marker()?, loan)?;
        assert!(memory.bytes() == bytemuck::cast_slice::<_, u8>(&numbers(3000)));
        assert_eq!(watch.pinned(), 1);
    }
    Ok(())
}

fn the_memory_is_back_before_the_callback_runs(device: &Device) -> Outcome {
    let ((context, _, buffer), (sender, taken)) = (warm(device, 3000)?, mpsc::channel());
    let (backend, site) = (context.backend(), Site::here());
    let (loan, event) = start_read(&context, &buffer, true)?;
    let callback = Box::new(move |_| drop(sender.send(loan.take())));
    backend.on_stage(event.unwrap(), Stage::Complete, callback, site)?;
    context.queue().flush()?;
    assert!(taken.recv()??.bytes() == bytemuck::cast_slice::<_, u8>(&numbers(3000)));
    Ok(backend.release(event.unwrap().into(), site)?)
}

fn a_read_behind_a_failed_user_event_leaves_its_target_alone(_: &Subject) -> Outcome {
    let (context, _, buffer) = warm(&device_of(&Mock::new())?, 3000)?;
    let gate = context.user_event()?;
    let read = context.queue().after([gate.event()]).read_into_async(&buffer, vec![7; 3000])?;
    gate.fail(Code::OUT_OF_RESOURCES)?;
    assert!(read.wait().unwrap_err().data.unwrap() == [7; 3000]);
    Ok(())
}

fn hides_no_read_of_unwritten_memory(_: &Subject) -> Outcome {
    let (context, ..) = warm(&device_of(&Mock::new())?, 3000)?;
    let error =
        context.queue().read_async(&context.buffer::<u32>(3000)?)?.wait().unwrap_err().error;
    assert_eq!(error.payload::<Finding>().map(|finding| finding.kind), Some(Kind::UnwrittenRead));
    Ok(())
}

fn survives_the_failure_of_any_call(_: &Subject) -> Outcome {
    survives_each_failure(
        || vec![EAGER.into()],
        |context| {
            let buffer = context.buffer(3000)?;
            for value in 0..6_u32 {
                context.queue().write_async(&buffer, vec![value; 3000])?.wait()?;
                assert!(context.queue().read_async(&buffer)?.wait()? == [value; 3000]);
            }
            Ok(())
        },
    )
}
