//! `cladding doctor`, on drivers whose faults are known.

use libtest_mimic::{Failed, Trial};
use serde_json::{Value, json};

use crate::{Ran, cladding, needing, run};

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        Trial::test("doctor::a_sound_driver_passes", a_sound_driver_passes),
        Trial::test(
            "doctor::a_risky_case_waits_to_be_asked_for",
            a_risky_case_waits_to_be_asked_for,
        ),
        Trial::test("doctor::an_unknown_case_lists_the_groups", an_unknown_case_lists_the_groups),
        Trial::test(
            "doctor::a_fault_of_the_layers_is_unexplained",
            a_fault_of_the_layers_is_unexplained,
        ),
        needing(
            "rusticl",
            "doctor::a_hang_and_a_crash_are_survived",
            a_hang_and_a_crash_are_survived,
        ),
    ]
}

fn doctor(device: &str, layers: &str, arguments: &[&str]) -> Result<Ran, Failed> {
    let mut command = cladding(&["doctor"]);
    run(command.args(arguments).env("CLADDING_DEVICE", device).env("CLADDING_LAYERS", layers))
}

fn a_sound_driver_passes() -> Result<(), Failed> {
    let ran = doctor("mock", "", &["An_Upload"])?;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert!(
        ran.out.ends_with("2 cases: 2 passed, 0 skipped, 0 mended, 0 known, 0 unexplained\n"),
        "{ran:?}"
    );
    assert!(ran.err.starts_with("[1/2] buffers::an_upload_reads_back\n"), "{ran:?}");
    Ok(())
}

fn a_risky_case_waits_to_be_asked_for() -> Result<(), Failed> {
    let ran = doctor("mock", "", &["large::"])?;
    assert!(
        ran.out.contains("large::a_fill_passes_2_gib: it may hang a GPU; --risk-gpu-hang runs it"),
        "{ran:?}"
    );
    Ok(())
}

fn an_unknown_case_lists_the_groups() -> Result<(), Failed> {
    let ran = doctor("mock", "", &["bufers"])?;
    assert_eq!(ran.code, Some(1));
    assert!(ran.err.contains(r#""bufers" in its name; the groups are buffers, "#), "{ran:?}");
    Ok(())
}

fn a_fault_of_the_layers_is_unexplained() -> Result<(), Failed> {
    let ran = doctor("mock", "+unquote-includes", &["with_spaces"])?;
    assert_eq!(ran.code, Some(1), "{ran:?}");
    assert!(ran.out.contains("bare:    passed\n    layered: failed: build: "), "{ran:?}");
    Ok(())
}

fn a_hang_and_a_crash_are_survived() -> Result<(), Failed> {
    let ran = doctor(
        "rusticl",
        "",
        &["--json", "an_unflushed_event", "junk_is", "a_dropped_user_event"],
    )?;
    let report: Value = serde_json::from_str(&ran.out)?;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    // Later versions may have mended either.
    if report["driver_version"].as_str().is_some_and(|version| version.starts_with("22.3")) {
        let cases = report["cases"].as_array().ok_or("there are no cases")?;
        let summary = |case: &Value| json!([case["bare"]["verdict"], case["outcome"]]);
        let expected = json!([["hung", "mended"], ["crashed", "known"], ["passed", "passed"]]);
        assert_eq!(Value::from_iter(cases.iter().map(summary)), expected);
    }
    Ok(())
}
