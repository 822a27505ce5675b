//! `cladding check`

use std::fs;

use libtest_mimic::{Failed, Trial};

use crate::{Ran, cladding, run};

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        Trial::test("check::a_correct_program_passes_silently", a_correct_program_passes_silently),
        Trial::test("check::every_wrong_file_is_reported", every_wrong_file_is_reported),
        Trial::test("check::warnings_fail_only_on_request", warnings_fail_only_on_request),
        Trial::test("check::files_are_linked_on_request", files_are_linked_on_request),
        Trial::test(
            "check::a_reader_that_leaves_changes_no_verdict",
            a_reader_that_leaves_changes_no_verdict,
        ),
    ]
}

/// Runs the command in a folder with these files.
fn check(files: &[(&str, &str)], arguments: &[&str]) -> Result<Ran, Failed> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("my headers"))?;
    for (name, text) in files {
        fs::write(folder.path().join(name), text)?;
    }
    run(cladding(&["check"]).args(arguments).current_dir(&folder))
}

fn a_correct_program_passes_silently() -> Result<(), Failed> {
    let files = [
        ("my headers/real.h", "typedef REAL real;"),
        ("k.cl", "#include <real.h>\nkernel void k(real x) {}"),
    ];
    let ran = check(&files, &["-I", "my headers", "-DREAL=unsigned int", "k.cl"])?;
    assert_eq!((ran.code, &*ran.out, &*ran.err), (Some(0), "", ""));
    Ok(())
}

fn every_wrong_file_is_reported() -> Result<(), Failed> {
    let files = [("a.cl", "\nvoid f() { x; }"), ("b.cl", "void f() { y; }"), ("good.cl", "")];
    let ran = check(&files, &["a.cl", "absent.cl", "b.cl", "good.cl"])?;
    assert_eq!(ran.code, Some(1));
    for part in ["a.cl:2:12", "cannot read `absent.cl`", "b.cl:1:12"] {
        assert!(ran.err.contains(part), "{}", ran.err);
    }
    Ok(())
}

fn warnings_fail_only_on_request() -> Result<(), Failed> {
    let files = [("k.cl", "#warning look")];
    let ran = check(&files, &["k.cl"])?;
    assert!(ran.code == Some(0) && ran.err.starts_with("warning: #warning look"), "{ran:?}");
    assert_eq!(check(&files, &["--options", "-Werror", "k.cl"])?.code, Some(1));
    Ok(())
}

fn files_are_linked_on_request() -> Result<(), Failed> {
    let files = [("k.cl", "void f(); kernel void k() { f(); }"), ("f.cl", "void f() {}")];
    let apart = check(&files, &["k.cl", "f.cl"])?;
    assert!(apart.code == Some(1) && apart.err.contains("`f` is never defined"), "{apart:?}");
    assert_eq!(check(&files, &["--link", "k.cl", "f.cl"])?.code, Some(0));
    Ok(())
}

fn a_reader_that_leaves_changes_no_verdict() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    for (source, code) in [("void f() { x; }", 1), ("#warning look", 0)] {
        fs::write(folder.path().join("k.cl"), source)?;
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let mut command = cladding(&["check", "k.cl"]);
        let status = command.current_dir(&folder).stderr(writer).status()?;
        assert_eq!(status.code(), Some(code), "{source}");
    }
    Ok(())
}
