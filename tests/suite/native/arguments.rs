//! Skipping unchanged arguments never leaves a wrong one in place.

use std::thread;

use cladding::Code;
use cladding::backend::{Arg, NdRange, RawOf, Site};
use libtest_mimic::Trial;

use super::{Rig, refused};
use crate::support::{Outcome, REAL, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    cases![REAL =>
        a_new_buffer_at_an_old_address_is_set_anew,
        an_argument_set_through_the_raw_handle_is_overwritten,
        a_kernel_keeps_no_released_buffer,
        threads_share_a_kernel_and_not_its_arguments,
        a_refused_argument_leaves_the_next_launch_right,
    ]
}

fn a_new_buffer_at_an_old_address_is_set_anew(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let kernel = rig.set_kernel()?;
    for round in 0..40 {
        let (buffer, value) = (rig.buffer(64, 0)?, 1 + round / 2);
        rig.launch(kernel, 64, &[Arg::Memory(buffer), Arg::Bytes(&[value])])?;
        assert_eq!(rig.read(buffer, 64)?, [value; 64]);
        rig.backend.release(buffer.into(), Site::here())?;
    }
    Ok(())
}

fn an_argument_set_through_the_raw_handle_is_overwritten(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (kernel, buffer) = (rig.set_kernel()?, rig.buffer(4, 0)?);
    let raw = rig.backend.raw(RawOf::Object(kernel.into()))?;
    for _ in 0..2 {
        rig.launch(kernel, 4, &[Arg::Memory(buffer), Arg::Bytes(&[7])])?;
        assert_eq!(rig.read(buffer, 4)?, [7; 4]);
        // SAFETY: the kernel is live, and its second parameter is one byte.
        unsafe { cl3::kernel::set_kernel_arg(raw, 1, 1, [9_u8].as_ptr().cast()) }?;
    }
    Ok(())
}

fn a_refused_argument_leaves_the_next_launch_right(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (kernel, first, second) = (rig.set_kernel()?, rig.buffer(4, 0)?, rig.buffer(4, 0)?);
    rig.launch(kernel, 4, &[Arg::Memory(first), Arg::Bytes(&[1])])?;
    let too_wide = rig.launch(kernel, 4, &[Arg::Memory(second), Arg::Bytes(&[1; 8])]);
    refused(too_wide, Code::INVALID_ARG_SIZE, "argument 1 (`uchar value`): clSetKernelArg failed");
    rig.launch(kernel, 4, &[Arg::Memory(first), Arg::Bytes(&[2])])?;
    assert_eq!([rig.read(first, 4)?, rig.read(second, 4)?], [[2; 4], [0; 4]]);
    Ok(())
}

fn a_kernel_keeps_no_released_buffer(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (kernel, buffer) = (rig.set_kernel()?, rig.buffer(4, 0)?);
    let launch = || rig.launch(kernel, 4, &[Arg::Memory(buffer), Arg::Bytes(&[1])]);
    launch()?;
    rig.backend.release(buffer.into(), Site::here())?;
    // The first refusal must leave nothing behind that lets the second through.
    for _ in 0..2 {
        refused(launch(), Code::INVALID_MEM_OBJECT, "released");
    }
    Ok(())
}

fn threads_share_a_kernel_and_not_its_arguments(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let kernel = rig.set_kernel()?;
    let paint = |value: u8| {
        let (backend, queue) =
            (rig.backend.clone(), rig.backend.create_queue(Default::default(), Site::here())?);
        let own = Rig { backend, queue };
        let buffer = own.buffer(200, 0)?;
        for index in 0..200 {
            own.launch(
                kernel,
                NdRange::from(1).offset(index),
                &[Arg::Memory(buffer), Arg::Bytes(&[value])],
            )?;
        }
        own.read(buffer, 200)
    };
    let painted = thread::scope(|scope| {
        let threads = [1, 2, 3].map(|value| scope.spawn(move || paint(value)));
        threads.map(|thread| thread.join().unwrap().unwrap())
    });
    assert_eq!(painted, [[1; 200], [2; 200], [3; 200]]);
    Ok(())
}
