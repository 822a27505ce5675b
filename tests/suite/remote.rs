//! PoCL-Remote: what its layers do, and what a server's death does to a program that waits.
//!
//! The tests that kill the servers of `scripts/remote-devices` run only with `--ignored`.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use cladding::backend::Operation;
use cladding::mock::Mock;
use cladding::{Buffer, Code, Error, ImageFormat, Queue, Result, Startup};
use libtest_mimic::{Completion, Failed, Trial};

use crate::support::{Outcome, plain};
use crate::time_limit::assert_lost;

type Wait = fn(&Queue, &Buffer<u32>) -> Result<Vec<u32>>;

const SPIN: &str = "kernel void spin(volatile global uint *go_on) { while (*go_on); }";

pub(crate) fn trials() -> Vec<Trial> {
    let waits: [(&str, Wait); 2] = [
        ("a_blocking_read", |queue, buffer| queue.read(buffer)),
        ("a_future", |queue, buffer| {
            pollster::block_on(async { queue.read_async(buffer)?.await.map_err(Error::from) })
        }),
    ];
    let trial = |(server, (name, wait))| {
        Trial::ignorable_test(format!("remote::a_killed_server_fails_{name}"), move || {
            kill_during(server, wait)
        })
        .with_ignored_flag(true)
    };
    let kills = waits.into_iter().enumerate().map(trial);
    kills
        .chain(plain![
            initial_contents_do_not_wait_for_the_first_command,
            what_the_driver_would_get_wrong_is_refused
        ])
        .collect()
}

/// The mock, with the strings of PoCL on this machine or on another.
pub(crate) fn disguised(is_remote: bool) -> Mock {
    let route = if is_remote { "pocl-remote: " } else { "" };
    let recipe = Mock::builder().amend_devices(|device| {
        device.platform.name = "Portable Computing Language".into();
        device.version = format!("OpenCL 3.0 PoCL HSTR: {route}cpu");
    });
    recipe.build()
}

fn initial_contents_do_not_wait_for_the_first_command() -> Outcome {
    for is_remote in [false, true] {
        let mock = disguised(is_remote);
        let gpu = Startup::new().driver(mock.clone()).open()?;
        let _unset = gpu.user_event()?;
        let (_empty, full) = (gpu.buffer::<u32>(1)?, gpu.upload(&[7])?);
        assert_eq!(mock.count(Operation::Enqueue) > 0, is_remote);
        assert_eq!(gpu.queue().read(&full)?, [7]);
    }
    Ok(())
}

fn what_the_driver_would_get_wrong_is_refused() -> Outcome {
    for refusal in [None, Some(Code::INVALID_OPERATION)] {
        let gpu = Startup::new().driver(disguised(refusal.is_some())).open()?;
        let step = gpu.device().info().sub_buffer_align_bytes();
        let code = |outcome: Result<()>| outcome.err().map(|error| error.code());
        assert_eq!(code(gpu.image([2, 2], ImageFormat::RGBA8).map(drop)), refusal);

        let (buffer, whole) = (gpu.zeros::<u32>(2 * step)?, gpu.build(SPIN)?);
        let (spin, low, high) =
            (whole.only_kernel()?, buffer.slice(..step)?, buffer.slice(step..)?);
        // SAFETY: it reads one element, which is zero.
        let launch = |part| unsafe { gpu.queue().launch(&spin, (), (part,)) };
        assert_eq!([&low, &high].map(launch).map(code), [None, refusal]);
        assert_eq!(gpu.queue().read(&high)?, vec![0; step]);

        let object = gpu.program(SPIN).compile()?;
        let programs = [whole, gpu.link([&object]).build()?, object];
        let saved = programs.map(|program| code(program.binary(gpu.device()).map(drop)));
        assert_eq!(saved, [None, refusal, refusal]);
    }
    Ok(())
}

fn kill_during(server: usize, wait: Wait) -> Result<Completion, Failed> {
    let Ok(servers) = env::var("POCL_SERVERS") else {
        return Ok(Completion::ignored_with("it runs under scripts/remote-devices"));
    };
    let process = servers.split(' ').nth(server).ok_or("there are too few servers")?;
    let variables = [("CLADDING_TIME_LIMIT", "10")];
    let gpu = Startup::new().variables(variables).named(&server.to_string()).open()?;
    let (spin, go_on) = (gpu.build(SPIN)?.only_kernel()?, gpu.upload(&[0_u32])?);
    // SAFETY: it reads one element.
    let launch = || unsafe { gpu.queue().launch(&spin, (), (&go_on,)) };
    launch()?;
    assert_eq!(wait(gpu.queue(), &go_on)?, [0]);

    gpu.queue().write(&go_on, &[1])?;
    launch()?;
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(500));
            assert!(Command::new("kill").args(["-KILL", process]).status().unwrap().success());
        });
        wait(gpu.queue(), &go_on)
    });
    let error = outcome.unwrap_err();
    println!("{error}");
    assert_lost(&error);
    assert_lost(&gpu.close().unwrap_err());
    Ok(Completion::Completed)
}
