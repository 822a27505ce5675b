//! Sharing objects with a program that uses opencl3, in both directions.

use std::ptr;
use std::sync::Arc;

use cladding::{Code, Device, ImageFormat, OpenCl, Startup};
use libtest_mimic::Trial;
use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use crate::support::{Outcome, REAL, Subject, cases, plain};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = cases![REAL =>
        cladding_works_on_the_objects_of_opencl3,
        the_c_api_works_on_the_objects_of_cladding,
        an_image_is_adopted_with_its_shape,
        memory_that_is_foreign_or_known_already_is_refused,
    ];
    trials.extend(plain![every_code_has_the_name_that_opencl3_gives_it]);
    trials
}

const ADD: &str = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }";

fn cladding_works_on_the_objects_of_opencl3(subject: &Subject) -> Outcome {
    let ours = subject.context()?;
    let context = opencl3::context::Context::from_device(&ours.raw_device(ours.device())?.into())?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, ADD, "-cl-kernel-arg-info")?;
    let kernel = Kernel::create(&program, "add")?;
    // SAFETY: there is no host pointer.
    let mut buffer =
        unsafe { Buffer::<i32>::create(&context, CL_MEM_READ_WRITE, 3, ptr::null_mut()) }?;
    // SAFETY: the write blocks.
    let written =
        unsafe { queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &[1, 2, 3], &[]) }?;

    // SAFETY: the context is live.
    let gpu = Startup::new().driver(unsafe { OpenCl::of_context(context.get()) }?).open()?;
    assert_eq!(gpu.as_raw()?, context.get());
    // SAFETY: each handle is live and of its type, and the kernel stays within the buffer.
    unsafe {
        let (numbers, written) =
            (gpu.adopt_buffer::<i32>(buffer.get())?, gpu.adopt_event(written.get())?);
        let queue = gpu.adopt_queue(queue.get())?.after([&written]);
        queue.launch(&gpu.adopt_kernel(kernel.get())?, numbers.len(), (&numbers, 10))?;
        queue.launch(&gpu.adopt_program(program.get())?.only_kernel()?, 1, (&numbers, 100))?;
    }
    gpu.close()?;

    let mut result = [0; 3];
    // SAFETY: the read blocks.
    unsafe { queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut result, &[]) }?;
    assert_eq!(result, [111, 12, 13]);
    Ok(())
}

fn the_c_api_works_on_the_objects_of_cladding(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    let (numbers, kernel) = (gpu.upload(&[1, 2, 3])?, gpu.build(ADD)?.only_kernel()?);
    let (queue, raw_kernel, memory) = (gpu.queue().as_raw()?, kernel.as_raw()?, numbers.as_raw()?);
    // SAFETY: the handles are live, the arguments suit the kernel, and it stays within the buffer.
    let added = unsafe {
        cl3::kernel::retain_kernel(raw_kernel)?;
        let theirs = Kernel::new(raw_kernel);
        theirs.set_arg(0, &memory)?;
        theirs.set_arg(1, &10_i32)?;
        let (size, none) = ([3_usize], ptr::null());
        let event = cl3::command_queue::enqueue_nd_range_kernel(
            queue,
            raw_kernel,
            1,
            none,
            size.as_ptr(),
            none,
            0,
            ptr::null(),
        )?;
        gpu.adopt_event(opencl3::event::Event::new(event).get())?
    };
    added.wait()?;
    assert_eq!(gpu.queue().read(&numbers)?, [11, 12, 13]);
    Ok(())
}

fn an_image_is_adopted_with_its_shape(subject: &Subject) -> Outcome {
    let owner = subject.context()?;
    let pixels: Vec<u8> = (0..24).collect();
    let image = owner.upload_image([3, 2], ImageFormat::RGBA8, &pixels)?;
    // SAFETY: the context is live.
    let devices = Device::all(Arc::new(unsafe { OpenCl::of_context(owner.as_raw()?) }?))?;
    let guest = Startup::new().on(&devices).open()?;
    // SAFETY: it is a live memory object.
    let mistaken = unsafe { guest.adopt_buffer::<u8>(image.as_raw()?) };
    assert_eq!(mistaken.unwrap_err().cause(), "it is an image, not a buffer");
    // SAFETY: it is a live image.
    let adopted = unsafe { guest.adopt_image(image.as_raw()?) }?;
    drop((image, owner));
    assert_eq!((adopted.size(), adopted.format()), ([3, 2, 1], ImageFormat::RGBA8));
    assert_eq!(guest.queue().read(&adopted)?, pixels);
    Ok(())
}

fn memory_that_is_foreign_or_known_already_is_refused(subject: &Subject) -> Outcome {
    let (gpu, other) = (subject.context()?, subject.context()?);
    let buffer = gpu.upload(&[1_u8; 8])?;
    // SAFETY: it is a live buffer.
    let refusal =
        |context: &cladding::Context| unsafe { context.adopt_buffer::<u8>(buffer.as_raw()?) };
    assert_eq!(refusal(&other).unwrap_err().code(), Code::INVALID_CONTEXT);
    assert!(refusal(&gpu).unwrap_err().cause().contains("shares its memory"));
    Ok(())
}

fn every_code_has_the_name_that_opencl3_gives_it() -> Outcome {
    for code in (-72..=-30).chain(-19..0) {
        assert_eq!(Code(code).name(), Some(cl3::error_codes::error_text(code)));
    }
    Ok(())
}
