//! Every program in piglit's OpenCL tests passes `cladding check`, or fails it, as piglit expects.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::{Completion, Failed, Trial};

use crate::{cladding, missing, run};

pub(crate) fn trials() -> Vec<Trial> {
    vec![Trial::ignorable_test(
        "check::piglit_programs_build_or_fail_as_expected",
        build_or_fail_as_expected,
    )]
}

/// This test's header is not in Debian's package, so no driver builds it either.
const LACKS_ITS_HEADER: &str = "include-directories.cl";

/// Where Debian installs piglit.
pub(crate) fn root() -> Result<PathBuf, String> {
    let root = PathBuf::from(format!("/usr/lib/{}-linux-gnu/piglit", env::consts::ARCH));
    let found = root.is_dir().then_some(root);
    found.ok_or_else(|| "piglit is not installed".into())
}

pub(crate) fn programs_under(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            programs_under(&path, found)?;
        } else if path.extension().is_some_and(|end| end == "cl" || end == "program_test") {
            found.push(path);
        }
    }
    Ok(())
}

/// Why the outcome of a test's build is wrong, if it is.
fn complaint(path: &Path) -> Result<Option<String>, Failed> {
    let text = fs::read_to_string(path)?;
    let setting = |key: &str| {
        let value = text
            .lines()
            .find_map(|line| line.trim().strip_prefix(key)?.trim_start().strip_prefix(':'))?;
        value.split('#').next().map(str::trim)
    };
    // These are for one vendor's processors, in its assembly language.
    if setting("device_regex").is_some() {
        return Ok(None);
    }
    let file =
        setting("program_source_file").map_or(path.to_owned(), |name| path.with_file_name(name));
    let version = if setting("clc_version_min") == Some("20") { "-cl-std=CL2.0" } else { "" };
    let options = format!("{version} {}", setting("build_options").unwrap_or(""));
    let ran = run(cladding(&["check", "--options", &options]).arg(file))?;
    let must_fail =
        setting("expect_build_fail") == Some("true") || path.ends_with(LACKS_ITS_HEADER);
    Ok((ran.code != Some(must_fail.into())).then(|| format!("{ran:?}")))
}

fn build_or_fail_as_expected() -> Result<Completion, Failed> {
    let root = match root() {
        Ok(root) => root,
        Err(why) => return missing(&why),
    };
    let mut programs = Vec::new();
    for folder in ["tests/cl/program", "generated_tests/cl"] {
        programs_under(&root.join(folder), &mut programs)?;
    }
    assert!(programs.len() > 600, "piglit has only {} programs", programs.len());
    let mut complaints = String::new();
    for path in &programs {
        if let Some(why) = complaint(path)? {
            complaints += &format!("{}: {why}\n", path.display());
        }
    }
    if complaints.is_empty() { Ok(Completion::Completed) } else { Err(complaints.into()) }
}
