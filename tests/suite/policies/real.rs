//! The hangs and lost callbacks of real drivers occur bare, and are gone under the default stack.
//!
//! Each scenario runs in a process of its own, which is killed once it has given its verdict.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use cladding::Stack;
use libtest_mimic::{Failed, Trial};

use super::LONG;
use super::scenarios::*;
use crate::support::{On, Outcome, REAL, Subject, on};

/// Makes the process a child, and says whether it runs `bare` or `layered`.
const ROLE: &str = "CLADDING_TEST_ROLE";
/// Silence for this long, in a scenario of a few calls, is a hang.
const HANG: Duration = Duration::from_secs(2);

/// A name, a scenario, and the drivers that hang in it when bare.
const CASES: &[(&str, Scenario, &[On])] = &[
    ("a_failure_calls_back", await_a_failure, &[On::Pocl, On::Rusticl]),
    ("a_command_behind_a_failed_event_fails", enqueue_after_a_failure, &[On::Pocl]),
    ("a_wait_across_queues_ends", wait_across_queues, &[On::Rusticl]),
    ("a_callback_on_unflushed_work_comes", wait_for_a_callback, &[On::Rusticl]),
    ("a_late_callback_hears_of_the_failure", call_back_after_a_failure, &[]),
    ("a_flush_behind_a_gate_returns", flush_behind_a_gate, &[]),
    ("a_failure_does_not_poison_a_buffer", reuse_a_buffer_after_a_failure, &[]),
    ("a_failure_behind_running_work_is_survived", fail_behind_running_work, &[]),
    ("a_finish_waits_for_flushed_work", finish_after_a_flush, &[]),
];

pub(super) fn trials() -> Vec<Trial> {
    let trials = |&(name, scenario, hanging): &(&'static str, Scenario, &'static [On])| {
        let name = format!("policies::real::{name}");
        on(REAL, &name.clone(), move |subject| match env::var(ROLE) {
            Ok(role) => be_the_child(subject, &role, scenario),
            Err(_) => {
                let name = format!("{name}::{:?}", subject.on).to_lowercase();
                if hanging.contains(&subject.on) {
                    assert_eq!(
                        verdict(&name, "bare", HANG)?,
                        None,
                        "the bare driver no longer hangs"
                    );
                }
                assert_eq!(verdict(&name, "layered", LONG)?.as_deref(), Some("Ok(())"));
                Ok(())
            }
        })
    };
    CASES.iter().flat_map(trials).collect()
}

fn be_the_child(subject: &Subject, role: &str, scenario: Scenario) -> Outcome {
    let is_bare = role == "bare";
    let gpu = subject
        .startup()
        .edit_stack(move |stack| if is_bare { Stack::new() } else { stack })
        .open()?;
    // A driver's first command may be slow, and must not pass for a hang.
    gpu.queue().read(&gpu.zeros::<u32>(4)?)?;
    eprintln!("child: ready");
    eprintln!("child: {:?}", scenario(&gpu).and_then(|()| gpu.close()));
    Ok(())
}

/// What the scenario returned, unless it hung.
fn verdict(
    trial: &str,
    role: &str,
    limit: Duration,
) -> std::result::Result<Option<String>, Failed> {
    let mut command = Command::new(env::current_exe()?);
    let mut child = command
        .args([trial, "--exact"])
        .env(ROLE, role)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let (lines, (sender, receiver)) =
        (BufReader::new(child.stderr.take().unwrap()).lines(), mpsc::channel());
    thread::spawn(move || {
        let mut reports = lines
            .map_while(std::io::Result::ok)
            .filter_map(|line| Some(line.strip_prefix("child: ")?.to_owned()));
        reports.try_for_each(|report| sender.send(report))
    });
    let verdict = receiver.recv_timeout(LONG).map(|_ready| receiver.recv_timeout(limit));
    child.kill()?;
    let status = child.wait()?;
    match verdict {
        Ok(Ok(verdict)) => Ok(Some(verdict)),
        Ok(Err(mpsc::RecvTimeoutError::Timeout)) => Ok(None),
        _ => Err(format!("the {role} child ended without a verdict: {status}").into()),
    }
}
