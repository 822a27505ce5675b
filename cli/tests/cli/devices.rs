//! `cladding devices`, on machines with and without drivers.

use std::fs;
use std::path::Path;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::{Ran, cladding, needing, run};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        Trial::test("devices::the_mock_is_listed_on_request", the_mock_is_listed_on_request),
        Trial::test("devices::a_bad_driver_path_is_named", a_bad_driver_path_is_named),
        needing("rusticl", "devices::the_chosen_device_is_marked", the_chosen_device_is_marked),
        needing("pocl", "devices::a_wrong_name_lists_the_devices", a_wrong_name_lists_the_devices),
    ];
    // These hide drivers in the ways of Linux's loaders.
    if cfg!(target_os = "linux") {
        trials.extend([
            Trial::test("devices::a_missing_loader_is_named", a_missing_loader_is_named),
            needing("pocl", "devices::a_missing_vendor_is_named", a_missing_vendor_is_named),
            needing(
                "pocl",
                "devices::an_unlisted_library_is_opened",
                an_unlisted_library_is_opened,
            ),
            needing("rusticl", "devices::an_empty_platform_is_named", an_empty_platform_is_named),
        ]);
    }
    trials
}

#[track_caller]
fn assert_fails(ran: &Ran, cause: &str) {
    assert!(
        ran.code == Some(1) && ran.err.starts_with("error: ") && ran.err.contains(cause),
        "{ran:?}"
    );
}

/// The command on a machine whose loader lists the `.icd` files of this folder.
fn with_vendors(folder: &Path) -> std::process::Command {
    let mut command = cladding(&["devices"]);
    command.env("OCL_ICD_VENDORS", folder).env_remove("OCL_ICD_FILENAMES");
    command
}

fn the_mock_is_listed_on_request() -> Result<(), Failed> {
    let ran = run(cladding(&["devices", "--json", "--all"])
        .envs([("CLADDING_DEVICE", "mock"), ("CLADDING_LAYERS", "none,+fast-math")]))?;
    let listing: Value = serde_json::from_str(&ran.out)?;
    let device = &listing["platforms"][0]["devices"][0];
    assert_eq!(device["chosen"], true);
    assert_eq!(
        device["layers"],
        serde_json::json!([{ "name": "fast-math", "reason": "asked for with +fast-math" }])
    );
    assert_eq!(device["info"]["max_compute_units"], device["compute_units"]);
    Ok(())
}

fn the_chosen_device_is_marked() -> Result<(), Failed> {
    let ran = run(cladding(&["devices"]).env("CLADDING_DEVICE", "LLVMpipe"))?;
    let marked: Vec<_> = ran.out.lines().filter(|line| line.starts_with('*')).collect();
    assert!(matches!(marked[..], [line] if line.contains("llvmpipe")), "{ran:?}");
    Ok(())
}

fn a_wrong_name_lists_the_devices() -> Result<(), Failed> {
    let ran = run(cladding(&["devices"]).env("CLADDING_DEVICE", "abacus"))?;
    assert_fails(
        &ran,
        "CLADDING_DEVICE: there is no device or platform with \"abacus\" in its name",
    );
    assert!(ran.out.contains("Portable Computing Language") && !ran.out.contains("\n* "));
    Ok(())
}

fn a_bad_driver_path_is_named() -> Result<(), Failed> {
    let ran = run(cladding(&["devices"]).env("CLADDING_DRIVER", "/no/such/driver"))?;
    assert_fails(&ran, "CLADDING_DRIVER on the driver /no/such/driver: it could not be opened");
    Ok(())
}

fn a_missing_loader_is_named() -> Result<(), Failed> {
    // The search for a library stops at the first file of that name, however useless.
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("libOpenCL.so.1"), "")?;
    let ran = run(cladding(&["devices"])
        .env("LD_LIBRARY_PATH", folder.path())
        .env_remove("OPENCL_DYLIB_PATH"))?;
    assert_fails(&ran, "no OpenCL loader could be opened");
    assert_fails(&ran, "libOpenCL.so.1");
    Ok(())
}

fn a_missing_vendor_is_named() -> Result<(), Failed> {
    let ran = run(&mut with_vendors(tempfile::tempdir()?.path()))?;
    assert_fails(&ran, "the OpenCL loader lists no driver");
    Ok(())
}

fn an_unlisted_library_is_opened() -> Result<(), Failed> {
    let ran =
        run(with_vendors(tempfile::tempdir()?.path()).env("CLADDING_DRIVER", "libpocl.so.2"))?;
    assert!(ran.code == Some(0) && ran.out.starts_with("Portable Computing Language"), "{ran:?}");
    Ok(())
}

fn an_empty_platform_is_named() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("rusticl.icd"), "libRusticlOpenCL.so.1\n")?;
    let ran = run(with_vendors(folder.path()).env("RUSTICL_ENABLE", ""))?;
    assert_fails(&ran, "no platform has a device (tried rusticl)");
    assert!(ran.out.contains("no device"));
    Ok(())
}
