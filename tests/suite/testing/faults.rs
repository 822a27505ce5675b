//! What each sort of fault does, over the mock and over real drivers.

use std::sync::Barrier;
use std::thread;

use cladding::backend::{Backend, CommandKind, Layer, MemoryId, NewMemory};
use cladding::faults::{Call, Fault, Faults, Injected};
use cladding::mock::Mock;
use cladding::{Code, Context, Place, Policy, Result, Stack, Status};
use libtest_mimic::Trial;

use crate::support::{ALL, Outcome, Subject, cases, plain};

pub(super) fn trials() -> Vec<Trial> {
    let mut trials = cases![ALL =>
        a_call_fails_at_once_and_the_next_succeeds,
        an_allocation_fails_at_its_first_use,
        a_command_fails_through_its_event,
        a_lost_device_stays_lost,
        a_memory_limit_counts_live_buffers,
    ];
    trials.extend(plain![a_memory_limit_counts_a_buffer_that_another_thread_is_making]);
    trials
}

fn with_fault(subject: &Subject, fault: Fault) -> Result<Context> {
    let startup = subject.startup().layer(Faults::new([fault]).policy());
    startup.edit_stack(|stack| stack.without("buffer-pool")).open()
}

fn a_call_fails_at_once_and_the_next_succeeds(subject: &Subject) -> Outcome {
    let fault = Fault::nth(Call::Build, 2);
    let gpu = with_fault(subject, fault)?;
    let build = |n| gpu.build(format!("kernel void k{n}(int unused) {{}}"));
    build(1)?;
    let error = build(2).unwrap_err();
    assert_eq!(
        (error.code(), error.payload()),
        (Code::BUILD_PROGRAM_FAILURE, Some(&Injected(fault)))
    );
    build(3)?;
    Ok(())
}

fn an_allocation_fails_at_its_first_use(subject: &Subject) -> Outcome {
    let gpu = with_fault(subject, Fault::nth(Call::CreateMemory, 2).at_first_use())?;
    let (first, second) = (gpu.buffer::<i32>(4)?, gpu.buffer::<i32>(4)?);
    gpu.queue().fill(&first, 1)?;
    let error = gpu.queue().copy(&first, &second).unwrap_err();
    assert_eq!(error.code(), Code::MEM_OBJECT_ALLOCATION_FAILURE);
    Ok(gpu.close()?)
}

fn a_command_fails_through_its_event(subject: &Subject) -> Outcome {
    let gpu = with_fault(subject, Fault::nth(CommandKind::Fill, 1).through_event())?;
    let numbers = gpu.upload(&[1; 4])?;
    let filled = gpu.queue().with_event().fill(&numbers, 2)?;
    assert!(pollster::block_on(filled.clone()).is_err());
    assert_eq!(filled.status()?, Status::Failed(Code::OUT_OF_RESOURCES));
    assert_eq!(gpu.queue().read(&numbers).unwrap_err().code(), Code::OUT_OF_RESOURCES);
    Ok(())
}

fn a_lost_device_stays_lost(subject: &Subject) -> Outcome {
    let gpu = with_fault(subject, Fault::nth(CommandKind::Fill, 1).losing_device())?;
    let numbers = gpu.upload(&[1; 4])?;
    assert!(gpu.queue().fill(&numbers, 2).is_err());
    assert!(gpu.queue().read(&numbers).is_err() && gpu.buffer::<u8>(1).is_err());
    Ok(())
}

fn a_memory_limit_counts_live_buffers(subject: &Subject) -> Outcome {
    let gpu = with_fault(subject, Fault::memory_limit(1000))?;
    let first = gpu.buffer::<u8>(600)?;
    assert_eq!(gpu.buffer::<u8>(600).unwrap_err().code(), Code::MEM_OBJECT_ALLOCATION_FAILURE);
    drop(first);
    gpu.buffer::<u8>(1000)?;
    Ok(())
}

/// Keeps the creation of a buffer of 600 bytes inside the driver from one meeting to the next.
struct Linger(&'static Barrier);

impl Layer for Linger {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        if new.info.bytes() == 600 {
            self.0.wait();
            self.0.wait();
        }
        next.create_memory(new)
    }
}

fn a_memory_limit_counts_a_buffer_that_another_thread_is_making() -> Outcome {
    static MEETING: Barrier = Barrier::new(2);
    let stack = Stack::new()
        .with(Faults::new([Fault::memory_limit(1000)]).policy())
        .with(Policy::new("linger", |_| Linger(&MEETING)).at(Place::Faults));
    let gpu = Context::new(&Mock::new().devices(), stack)?;
    let fit = thread::scope(|scope| {
        let first = scope.spawn(|| gpu.buffer::<u8>(600));
        MEETING.wait();
        let second = gpu.buffer::<u8>(500);
        MEETING.wait();
        [first.join().unwrap().is_ok(), second.is_ok()]
    });
    assert_eq!(fit, [true, false]);
    Ok(())
}
