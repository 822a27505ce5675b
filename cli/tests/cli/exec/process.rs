//! What `cladding exec` passes between its caller and the program, and how it finds its library.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use libtest_mimic::Trial;

use super::{Outcome, exec, expect, given, library};
use crate::{program, run};

macro_rules! trials {
    ($($test:ident),*) => {
        vec![$(Trial::test(concat!("exec::", stringify!($test)), $test)),*]
    };
}

pub(super) fn trials() -> Vec<Trial> {
    let blocking = || match run(&mut program("timeout", &["9", "env", "--block-signal", "true"])) {
        Ok(ran) if ran.code == Some(0) => Ok(()),
        _ => Err("GNU's env and timeout are needed".to_owned()),
    };
    let mut trials = trials![
        output_and_status_are_the_programs,
        every_run_gets_the_whole_input,
        a_signal_reaches_the_program,
        a_signal_ends_a_series_of_runs,
        the_signal_that_killed_the_program_ends_the_command,
        bad_options_are_refused_before_the_program_runs,
        a_program_that_cannot_start_gives_a_shells_status,
        the_library_is_found_beside_the_command_or_in_lib
    ];
    trials.push(given("blocked_signals_do_not_hide_the_programs_end", blocking, |()| {
        let mut command = program("timeout", &["-s", "KILL", "20", "env", "--block-signal"]);
        let inner = exec(&[]);
        command.arg(inner.get_program()).args(inner.get_args());
        expect(command.args(["sh", "-c", "exit 7"]), 7, &[]).map(drop)
    }));
    trials
}

fn output_and_status_are_the_programs() -> Outcome {
    let script = r#"echo "$@"; echo oops >&2; exit 7"#;
    let mut command = exec(&[]);
    let ran = expect(
        command.args(["sh", "-c", script, "sh", "--seeds", "--"]),
        7,
        &["oops", "never loaded the driver"],
    )?;
    assert_eq!(ran.out, "--seeds --\n");
    Ok(())
}

fn every_run_gets_the_whole_input() -> Outcome {
    let mut command = exec(&["--seeds", "3"]);
    command.args(["wc", "-c"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    child.stdin.take().ok_or("no pipe")?.write_all(&vec![0; 300_000])?;
    let output = String::from_utf8(child.wait_with_output()?.stdout)?;
    assert_eq!(output.split_whitespace().collect::<Vec<_>>(), ["300000"; 3]);
    Ok(())
}

/// The exit code after a SIGTERM to the command, whose program answers that by exiting with `status`.
fn terminated(options: &[&str], status: i32) -> std::io::Result<Option<i32>> {
    let script =
        format!("trap 'exit {status}' TERM; echo; for i in $(seq 100); do sleep 0.1; done; exit 1");
    let mut command = exec(options);
    command
        .args(["sh", "-c", &script])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut lines = child.stdout.take().map(|out| BufReader::new(out).lines());
    lines.as_mut().and_then(Iterator::next);
    program("sh", &["-c", "kill $0", &child.id().to_string()]).status()?;
    Ok(child.wait()?.code())
}

fn a_signal_reaches_the_program() -> Outcome {
    assert_eq!(terminated(&[], 9)?, Some(9));
    Ok(())
}

fn a_signal_ends_a_series_of_runs() -> Outcome {
    assert_eq!(terminated(&["--seeds", "2"], 0)?, None);
    Ok(())
}

fn the_signal_that_killed_the_program_ends_the_command() -> Outcome {
    for signal in ["TERM", "SEGV", "KILL", "PIPE"] {
        let script = ["-c", "ulimit -c 0; kill -s $0 $$", signal];
        let status = exec(&[]).arg("sh").args(script).output()?.status;
        assert_eq!(status, program("sh", &script).status()?, "{signal}");
    }
    Ok(())
}

fn bad_options_are_refused_before_the_program_runs() -> Outcome {
    for (options, status, mention) in [
        (["--allow", "races"], 125, "data-race"),
        (["--check", "data-race"], 125, "unwritten-read"),
        (["--seed", "x"], 125, "CLADDING_SEED"),
        (["--persona", "voodoo"], 125, "choices"),
        (["--fault", "lunch@1"], 125, "launch"),
        (["--seeds", "0"], 2, "no seed"),
        (["--layer", "nonsense"], 125, "trace"),
        (["--patience", "nan"], 125, "seconds"),
        (["--report", "no/such/folder"], 125, "no/such/folder"),
    ] {
        let ran = expect(exec(&options).args(["echo", "ran"]), status, &[mention])?;
        assert_eq!(ran.out, "");
    }
    Ok(())
}

fn a_program_that_cannot_start_gives_a_shells_status() -> Outcome {
    expect(exec(&[]).arg("./no-such-program"), 127, &["no-such-program"])?;
    let (_, unread) = std::io::pipe()?;
    expect(exec(&[]).arg("./no-such-program").stderr(unread), 127, &[])?;
    expect(exec(&[]).arg("./Cargo.toml"), 126, &["Cargo.toml"]).map(drop)
}

fn the_library_is_found_beside_the_command_or_in_lib() -> Outcome {
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let [bin, lib] = ["bin", "lib"].map(|folder| prefix.path().join(folder));
    fs::create_dir(&bin)?;
    fs::create_dir(&lib)?;
    fs::hard_link(env!("CARGO_BIN_EXE_cladding"), bin.join("cladding"))?;
    let arguments = ["exec", "--", "sh", "-c", r#"cat "$OCL_ICD_VENDORS"/*.icd"#];
    let command = || program(&bin.join("cladding").to_string_lossy(), &arguments);
    expect(&mut command(), 125, &["scripts/install"])?;
    for folder in [&lib, &bin] {
        let installed = folder.join(library().file_name().ok_or("no name")?);
        fs::hard_link(library(), &installed)?;
        let registered = expect(&mut command(), 0, &[])?.out;
        assert_eq!(fs::canonicalize(registered.trim())?, installed.canonicalize()?);
    }
    Ok(())
}
