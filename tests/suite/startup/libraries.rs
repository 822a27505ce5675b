//! A vendor's library that is absent, is no driver, answers with a status of its own, or is old.

use std::env::consts::DLL_EXTENSION;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Barrier, mpsc};
use std::thread;

use cladding::{Code, OpenCl, QueueFlags, Startup};
use libtest_mimic::{Failed, Trial};

use crate::support::{On, Outcome, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    // These need only the loader, which comes with PoCL.
    cases![&[On::Pocl] =>
        a_path_that_is_no_driver_is_named,
        an_unknown_status_is_reported_as_it_came,
        a_platform_that_is_not_thread_safe_is_refused,
        threads_that_start_together_see_the_same_devices,
        a_driver_of_opencl_1_2_makes_queues_and_its_notices_are_heard,
    ]
}

/// Compiles the fake driver, under a name of its own for each test.
fn library(name: &str, arguments: &[&str]) -> Result<PathBuf, Failed> {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension(DLL_EXTENSION);
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/startup/fake_driver.rs");
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "-Awarnings", source, "-o"])
        .arg(&path)
        .args(arguments);
    assert!(rustc.status()?.success());
    Ok(path)
}

fn a_path_that_is_no_driver_is_named(_: &Subject) -> Outcome {
    for (path, cause) in [
        (PathBuf::from("/no/such/driver"), "could not be opened"),
        (PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")), "could not be opened"),
        (library("no_driver", &["--cfg=closed"])?, "no OpenCL driver"),
    ] {
        // SAFETY: none of them runs any code.
        let error = unsafe { OpenCl::load(&path) }.unwrap_err().to_string();
        assert!(error.contains(&*path.to_string_lossy()) && error.contains(cause), "{error}");
    }
    Ok(())
}

fn an_unknown_status_is_reported_as_it_came(_: &Subject) -> Outcome {
    // SAFETY: it is a driver as far as it goes.
    let driver = unsafe { OpenCl::load(library("fake_driver", &[])?) }?;
    let error = Startup::new().driver(driver).open().unwrap_err();
    assert_eq!(error.code(), Code(-9999));
    let expected = "open: clCreateContext failed: the driver gave a status of its own (unknown OpenCL status -9999)";
    assert_eq!(error.to_string(), expected);
    Ok(())
}

fn a_platform_that_is_not_thread_safe_is_refused(_: &Subject) -> Outcome {
    // SAFETY: it is a driver as far as it goes.
    let driver = unsafe { OpenCl::load(library("old_driver", &["--cfg=old"])?) }?;
    let error = Startup::new().driver(driver).open().unwrap_err();
    assert!(error.to_string().contains("OpenCL 1.0"), "{error}");
    Ok(())
}

fn threads_that_start_together_see_the_same_devices(_: &Subject) -> Outcome {
    let (path, start) = (library("slow_driver", &[])?, Barrier::new(4));
    let devices = || {
        start.wait();
        // SAFETY: it is a driver as far as it goes.
        Startup::new().driver(unsafe { OpenCl::load(&path) }?).devices()
    };
    let seen = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(devices)).map(|thread| thread.join().unwrap())
    });
    let seen = seen.into_iter().collect::<Result<Vec<_>, _>>()?;
    assert!(seen.iter().all(|devices| devices.len() == 1 && *devices == seen[0]), "{seen:?}");
    Ok(())
}

fn a_driver_of_opencl_1_2_makes_queues_and_its_notices_are_heard(_: &Subject) -> Outcome {
    // SAFETY: it is a driver as far as it goes.
    let driver = unsafe { OpenCl::load(library("opening_driver", &["--cfg=opens"])?) }?;
    let (gpu, (sender, notices)) = (Startup::new().driver(driver).open()?, mpsc::channel());
    gpu.on_notice(move |notice| {
        _ = sender.send((notice.message.to_owned(), notice.private.to_vec()));
    })?;
    gpu.new_queue(QueueFlags::PROFILING)?.finish()?;
    let properties = QueueFlags::PROFILING.bits().to_ne_bytes().to_vec();
    assert_eq!(Vec::from_iter(notices.try_iter()), [("a queue was made".into(), properties)]);
    Ok(gpu.close()?)
}
