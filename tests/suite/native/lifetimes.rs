//! Host memory, handles and callbacks last exactly as long as the driver needs them.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cl3::context::{CL_CONTEXT_REFERENCE_COUNT, get_context_info};
use cl3::device;
use cladding::backend::{
    Arg, Command, Input, Loan, MapAccess, MapRequest, NewMemory, Partition, RawOf, Region, Site,
    Stage, Status, Target,
};
use cladding::{Code, Context, Stack};
use libtest_mimic::Trial;
use opencl3::memory::{Buffer, ClMem};

use super::{Rig, read, refused};
use crate::support::{On, Outcome, REAL, Subject, cases};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn trials() -> Vec<Trial> {
    // Each object of these drivers holds a reference to its context, and so can be counted.
    let counting = cases![&[On::Pocl, On::Rusticl] =>
        pinned_memory_and_failed_builds_wait_for_the_host_too,
    ];
    let all = cases![REAL =>
        a_loan_is_held_until_a_later_command_has_ended,
        a_loan_is_back_before_its_callback_runs,
        closing_ends_what_waits_in_a_released_queue,
        a_blocking_read_behind_a_failed_event_fails,
        a_callback_that_the_driver_drops_runs_at_release,
        mapped_and_pinned_memory_outlive_the_context,
        nothing_is_released_while_a_command_waits_for_the_host,
        a_release_on_another_thread_is_an_error_at_worst,
    ];
    let parts = cases![&[On::Pocl] => a_sub_device_outlives_the_last_events_of_its_context];
    all.into_iter().chain(counting).chain(parts).collect()
}

fn a_sub_device_outlives_the_last_events_of_its_context(subject: &Subject) -> Outcome {
    let parts = subject.device.partition(Partition::Equally(1))?;
    let context = Context::new(&parts[..1], Stack::new())?;
    let raw = context.raw_device(&parts[0])?;
    // SAFETY: the sub-device is live, and this reference is given up below.
    unsafe { device::retain_device(raw) }.map_err(Code).unwrap();
    drop((context, parts));
    let references = device::get_device_info(raw, device::CL_DEVICE_REFERENCE_COUNT);
    // SAFETY: as above.
    unsafe { device::release_device(raw) }.map_err(Code).unwrap();
    assert_eq!(u32::from(references.map_err(Code).unwrap()), 2);
    Ok(())
}

/// Starts a read of eight sevens that waits for the returned user event.
fn gated_read(rig: &Rig) -> cladding::Result<(Loan, [cladding_core::backend::EventId; 2])> {
    let (loan, gate) =
        (Loan::new(Box::new(vec![0; 8])), rig.backend.create_user_event(Site::here())?);
    let from = Region::span(rig.buffer(8, 7)?, 0, 8);
    rig.backend.finish(rig.queue, Site::here())?;
    let event = rig.start(read(from, Target::Owned(loan.clone())), &[gate])?;
    Ok((loan, [gate, event]))
}

fn a_loan_is_held_until_a_later_command_has_ended(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (loan, [gate, event]) = gated_read(&rig)?;
    rig.backend.release(event.into(), Site::here())?;
    let marker = rig.start(Command::Marker, &[])?;
    refused(loan.take(), Code::INVALID_OPERATION, "still uses");
    rig.backend.set_user_event(gate, Ok(()), Site::here())?;
    rig.backend.wait(&[marker], Site::here())?;
    assert_eq!(loan.take()?.bytes(), [7; 8]);
    Ok(())
}

fn a_loan_is_back_before_its_callback_runs(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let ((loan, [gate, event]), (sender, taken)) = (gated_read(&rig)?, mpsc::channel());
    let callback = Box::new(move |_| drop(sender.send(loan.take())));
    rig.backend.on_stage(event, Stage::Complete, callback, Site::here())?;
    rig.backend.set_user_event(gate, Ok(()), Site::here())?;
    rig.backend.flush(rig.queue)?;
    assert_eq!(taken.recv_timeout(PATIENCE)??.bytes(), [7; 8]);
    Ok(())
}

fn closing_ends_what_waits_in_a_released_queue(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (loan, [gate, _]) = gated_read(&rig)?;
    rig.backend.set_user_event(gate, Ok(()), Site::here())?;
    rig.backend.release(rig.queue.into(), Site::here())?;
    rig.backend.close()?;
    assert_eq!(loan.take()?.bytes(), [7; 8]);

    let rig = Rig::new(subject)?;
    let (loan, _) = gated_read(&rig)?;
    drop(rig);
    assert_eq!(loan.take()?.bytes().len(), 8);
    Ok(())
}

fn a_blocking_read_behind_a_failed_event_fails(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (from, gate) =
        (Region::span(rig.buffer(8, 7)?, 0, 8), rig.backend.create_user_event(Site::here())?);
    let failed = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    thread::scope(|scope| {
        let reader = scope.spawn(|| rig.start(read(from, Target::Slice(&mut [0; 8])), &[gate]));
        thread::sleep(Duration::from_millis(200));
        rig.backend.set_user_event(gate, Err(Code(-77)), Site::here()).unwrap();
        refused(reader.join().unwrap(), failed, "fail");
    });
    refused(rig.start(read(from, Target::Slice(&mut [0; 8])), &[gate]), failed, "-77");
    Ok(())
}

fn a_callback_that_the_driver_drops_runs_at_release(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (event, (sender, heard)) = (rig.backend.create_user_event(Site::here())?, mpsc::channel());
    let listen = || {
        let sender = sender.clone();
        let callback = Box::new(move |status| sender.send(status).unwrap_or(()));
        rig.backend.on_stage(event, Stage::Complete, callback, Site::here())
    };
    listen()?;
    rig.backend.set_user_event(event, Err(Code(-77)), Site::here())?;
    listen()?;
    rig.backend.release(event.into(), Site::here())?;
    for _ in 0..2 {
        assert!(matches!(heard.recv_timeout(PATIENCE)?, Status::Failed(_)));
    }
    Ok(())
}

fn mapped_and_pinned_memory_outlive_the_context(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (region, mut mapping) = (Region::span(rig.buffer(1 << 20, 9)?, 0, 1 << 20), None);
    let request = MapRequest { region, access: MapAccess::Read, blocking: true };
    rig.run(Command::Map { request, mapping: &mut mapping })?;
    let mut pinned = rig.backend.allocate_host(1 << 20)?;
    drop(rig);
    let mapping = mapping.ok_or("no mapping")?;
    // SAFETY: the map has completed, and `mapping` lives.
    let mapped = unsafe { mapping.as_ptr().as_ref() };
    assert!(mapped.iter().all(|&byte| byte == 9));
    let bytes = pinned.bytes_mut().ok_or("read-only")?;
    assert_eq!((bytes.len(), bytes.as_ptr().addr() % 128), (1 << 20, 0));
    assert!(bytes.iter().all(|&byte| byte == 0));
    bytes.fill(1);
    Ok(())
}

fn nothing_is_released_while_a_command_waits_for_the_host(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let unrelated = rig.backend.create_memory(NewMemory::buffer(8))?;
    let raw = rig.backend.raw(RawOf::Object(unrelated.into()))?;
    // SAFETY: the buffer is live, and `observer` gives the new reference up.
    let observer =
        unsafe { cl3::memory::retain_mem_object(raw) }.map(|()| Buffer::<u8>::new(raw))?;
    let (_loan, [gate, _]) = gated_read(&rig)?;
    rig.backend.release(unrelated.into(), Site::here())?;
    assert_eq!(observer.reference_count()?, 2);
    rig.backend.set_user_event(gate, Ok(()), Site::here())?;
    assert_eq!(observer.reference_count()?, 1);
    Ok(())
}

fn pinned_memory_and_failed_builds_wait_for_the_host_too(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let context = rig.backend.raw(RawOf::Context)?;
    let objects = || get_context_info(context, CL_CONTEXT_REFERENCE_COUNT).map(u32::from);
    let pinned = [8; 6].map(|bytes| rig.backend.allocate_host(bytes).unwrap());
    let (_loan, [gate, _]) = gated_read(&rig)?;
    let before = objects()?;
    for memory in pinned {
        assert!(rig.build(Input::Source("no C".into()), "").is_err());
        drop(memory);
    }
    thread::sleep(Duration::from_millis(100));
    // There are six more, less the last events of the two queues, which a driver frees late.
    assert!(objects()? >= before + 3);
    Ok(rig.backend.set_user_event(gate, Ok(()), Site::here())?)
}

fn a_release_on_another_thread_is_an_error_at_worst(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let kernel = rig.set_kernel()?;
    for _ in 0..50 {
        let buffer = rig.buffer(64, 0)?;
        thread::scope(|scope| {
            scope.spawn(|| rig.backend.release(buffer.into(), Site::here()).unwrap());
            let launch = || rig.launch(kernel, 64, &[Arg::Memory(buffer), Arg::Bytes(&[1])]);
            let first_error = std::iter::repeat_with(launch).find(Result::is_err).unwrap();
            refused(first_error, Code::INVALID_MEM_OBJECT, "released");
        });
    }
    Ok(rig.backend.close()?)
}
