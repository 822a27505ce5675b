//! Other people's OpenCL stacks on the driver: clinfo, pyopencl, opencl3 and ocl.

use std::env;
use std::error::Error;
use std::process::ExitCode;

use cladding::mock::{Persona, default_device};
use libtest_mimic::Trial;

use super::{Outcome, exec, expect, given, source};
use crate::{program, run};

/// Makes the test binary act as a program on the crate that this variable names.
const ROLE: &str = "EXEC_TEST_ROLE";
const SOURCE: &str = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }";

type Doubling = fn(&mut [i32]) -> Result<(), Box<dyn Error>>;

const CRATES: &[(&str, Doubling)] = &[
    ("opencl3", on_opencl3),
    #[cfg(feature = "peers")]
    ("ocl", on_ocl),
];

pub(super) fn trials() -> Vec<Trial> {
    // Each of these needs the system's loader, which clinfo brings along.
    let clinfo = || working(&["clinfo"], &["--version"]);
    let python = || working(&["python3", "/usr/bin/python3"], &["-c", "import pyopencl"]);
    let mut trials = vec![
        given("clinfo_gets_an_answer_to_every_query", clinfo, clinfo_gets_answers),
        given("a_missing_wait_in_pyopencl_is_found", python, missing_wait),
    ];
    trials.extend(CRATES.iter().map(|&(name, _)| {
        given(&format!("a_program_on_{name}_runs"), clinfo, move |_| {
            let mut command = exec(&["--check", "leak,unwritten-read"]);
            let ran = expect(command.arg(env::current_exe()?).env(ROLE, name), 0, &[])?;
            assert_eq!((&*ran.out, &*ran.err), ("[2, 4, 6]\n", ""));
            Ok(())
        })
    }));
    trials
}

/// The first of the programs that succeeds with these arguments.
fn working(programs: &[&'static str], arguments: &[&str]) -> Result<&'static str, String> {
    let works =
        |name: &&str| run(&mut program(name, arguments)).is_ok_and(|ran| ran.code == Some(0));
    let found = programs.iter().copied().find(works);
    found.ok_or_else(|| format!("{} {arguments:?} fails", programs[0]))
}

fn clinfo_gets_answers(clinfo: &str) -> Outcome {
    let personas = Persona::all().map(|it| (it.name().to_owned(), it.devices()[0].clone()));
    for (persona, device) in personas.chain([(String::new(), default_device())]) {
        let out = expect(exec(&["--persona", &persona]).arg(clinfo), 0, &[])?.out;
        assert!(out.lines().next().is_some_and(|platforms| platforms.ends_with(" 1")), "{out}");
        assert!(out.contains(&device.name) && !out.contains(": error"), "{out}");
    }
    Ok(())
}

fn missing_wait(python: &str) -> Outcome {
    let script = || {
        let mut command = exec(&[]);
        command.arg(python).arg(source("missing_wait.py")).env("PYOPENCL_NO_CACHE", "1");
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    };
    let both = [
        "missing-wait",
        "`twice`",
        "call 1 of clEnqueueNDRangeKernel",
        "call 1 of clEnqueueReadBuffer",
    ];
    expect(&mut script(), 86, &both)?;
    assert_eq!(expect(script().arg("mended"), 0, &[])?.out, "2046\n");
    Ok(())
}

/// Runs the program that [`ROLE`] asks for, if it is set.
pub(crate) fn act_as_program() -> Option<ExitCode> {
    let role = env::var(ROLE).ok()?;
    let (_, double) = CRATES.iter().find(|(name, _)| *name == role)?;
    let mut numbers = [1, 2, 3];
    double(&mut numbers).unwrap();
    println!("{numbers:?}");
    Some(ExitCode::SUCCESS)
}

fn on_opencl3(numbers: &mut [i32]) -> Result<(), Box<dyn Error>> {
    use opencl3::command_queue::CommandQueue;
    use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
    use opencl3::kernel::{ExecuteKernel, Kernel};
    use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
    use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

    let device = Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]);
    let context = opencl3::context::Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = opencl3::program::Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "twice")?;
    // SAFETY: the kernel stays within the buffer, and the blocking read ends every use of `numbers`.
    unsafe {
        let mut buffer =
            Buffer::create(&context, CL_MEM_READ_WRITE, numbers.len(), std::ptr::null_mut())?;
        queue.enqueue_write_buffer(&mut buffer, CL_NON_BLOCKING, 0, numbers, &[])?;
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&buffer).set_global_work_size(numbers.len()).enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, numbers, &[])?;
    }
    Ok(())
}

#[cfg(feature = "peers")]
fn on_ocl(numbers: &mut [i32]) -> Result<(), Box<dyn Error>> {
    let queue = ocl::ProQue::builder().src(SOURCE).dims(numbers.len()).build()?;
    let buffer = queue.buffer_builder().copy_host_slice(numbers).build()?;
    let kernel = queue.kernel_builder("twice").arg(&buffer).build()?;
    // SAFETY: the kernel stays within the buffer.
    unsafe { kernel.enq() }?;
    Ok(buffer.read(numbers).enq()?)
}
