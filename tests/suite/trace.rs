//! The `trace` layer's file.

use std::fs;
use std::path::Path;

use cladding::{Code, QueueFlags, layers};
use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::support::{ALL, On, Outcome, Subject, cases};

pub(crate) fn trials() -> Vec<Trial> {
    cases![
        ALL => queues_are_lanes_and_automatic_waits_are_arrows;
        &[On::Mock, On::Pocl, On::Rusticl] =>
            a_failed_command_is_drawn_with_its_status,
            brief_commands_stay_apart_at_a_viewers_resolution;
        &[On::Mock] =>
            a_long_run_is_written_as_it_goes,
            a_failed_command_does_not_hold_back_later_ones,
            contexts_share_a_file_that_replaces_an_older_one,
            an_unwritable_file_is_reported_at_once,
            tracing_gives_no_times_that_were_not_asked_for,
    ]
}

fn events(path: &Path) -> Result<Vec<Value>, Failed> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn named<'a>(events: &'a [Value], name: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["name"] == name)
}

fn queues_are_lanes_and_automatic_waits_are_arrows(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let path = file.path().to_str().ok_or("the path is not UTF-8")?;
    let gpu = subject.startup().variables([("CLADDING_TRACE_FILE", path)]).open()?;
    let awkward = "\"up\\load\"\n";
    let first = gpu.new_queue(QueueFlags::empty())?.labelled(awkward);
    let second = gpu.new_queue(QueueFlags::empty())?.labelled("second");
    let (a, b) =
        (gpu.buffer::<u32>(1 << 16)?.labelled("a"), gpu.buffer::<u32>(1 << 16)?.labelled("b"));
    let gate = gpu.user_event()?;
    first.after([gate.event()]).fill(&a, 1)?;
    second.copy(&a, &b)?;
    gate.complete()?;
    gpu.close()?;

    let events = events(file.path())?;
    let one = |name| named(&events, name).next().ok_or(format!("no {name} in {events:#?}"));
    let lane = |slice: &Value| {
        named(&events, "thread_name")
            .find(|lane| lane["tid"] == slice["tid"])
            .map(|lane| &lane["args"]["name"])
    };
    let (fill, copy) = (one("fill a")?, one("copy a to b")?);
    assert_eq!((lane(fill), lane(copy)), (Some(&awkward.into()), Some(&"second".into())));
    assert!(fill["args"]["site"].as_str().is_some_and(|site| site.contains("trace.rs")));
    let time = |event: &Value, key| event[key].as_f64().unwrap();
    assert!(time(fill, "ts") + time(fill, "dur") <= time(copy, "ts") + 0.001);
    let arrow: Vec<_> =
        named(&events, "after").map(|end| (end["ph"].as_str(), &end["tid"])).collect();
    let [(_, gate), ..] = arrow[..] else { panic!("no arrow") };
    let ends = [("s", gate), ("f", &fill["tid"]), ("s", &fill["tid"]), ("f", &copy["tid"])];
    assert_eq!(arrow, ends.map(|(phase, lane)| (Some(phase), lane)));
    Ok(())
}

fn a_failed_command_is_drawn_with_its_status(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let gpu = subject.startup().layer(layers::trace_to(file.path())).open()?;
    let (buffer, gate) = (gpu.buffer::<u8>(4)?.labelled("a"), gpu.user_event()?);
    let filled = gpu.queue().after([gate.event()]).with_event().fill(&buffer, 1)?;
    gate.fail(Code(-77))?;
    assert!(filled.wait().is_err());
    drop((filled, buffer, gpu));
    let events = events(file.path())?;
    let fill = named(&events, "fill a").next().ok_or("no fill")?;
    assert!(
        fill["args"]["problem"].as_str().is_some_and(|text| text.starts_with("failed with")),
        "{fill}"
    );
    Ok(())
}

fn brief_commands_stay_apart_at_a_viewers_resolution(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let gpu = subject.startup().layer(layers::trace_to(file.path())).open()?;
    let (buffer, gate) = (gpu.buffer::<u8>(4)?.labelled("a"), gpu.user_event()?);
    (0..5).try_for_each(|value| gpu.queue().after([gate.event()]).fill(&buffer, value))?;
    gate.fail(Code(-77))?;
    drop((buffer, gpu));
    let events = events(file.path())?;
    let times = |fill: &Value| ["ts", "dur"].map(|key| fill[key].as_f64().unwrap());
    let fills: Vec<_> = named(&events, "fill a").map(times).collect();
    assert_eq!(fills.len(), 5);
    for &[[start, length], [next_start, next_length]] in fills.array_windows() {
        assert!(length > 0.0 && next_start + next_length - (start + length) > 0.999, "{fills:?}");
    }
    Ok(())
}

fn a_long_run_is_written_as_it_goes(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let gpu = subject.startup().layer(layers::trace_to(file.path())).open()?;
    let buffer = gpu.buffer::<u32>(1)?.labelled("a");
    for _ in 0..30 {
        (0..100).try_for_each(|value| gpu.queue().fill(&buffer, value))?;
        gpu.queue().finish()?;
    }
    assert!(named(&events(file.path())?, "fill a").count() > 2000);
    gpu.close()?;
    assert_eq!(named(&events(file.path())?, "fill a").count(), 3000);
    Ok(())
}

fn a_failed_command_does_not_hold_back_later_ones(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let gpu = subject.startup().layer(layers::trace_to(file.path())).open()?;
    let (buffer, gate) = (gpu.buffer::<u32>(1)?.labelled("a"), gpu.user_event()?);
    let marker = gpu.new_queue(QueueFlags::empty())?.after([gate.event()]).marker()?;
    drop(gate);
    assert!(marker.wait().is_err());
    (0..1000).try_for_each(|value| gpu.queue().fill(&buffer, value))?;
    gpu.queue().finish()?;
    assert!(named(&events(file.path())?, "fill a").count() > 0);
    Ok(())
}

fn contexts_share_a_file_that_replaces_an_older_one(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, "an older trace")?;
    let plan = subject.startup().layer(layers::trace_to(file.path())).plan()?;
    let contexts = [plan.open()?, plan.open()?];
    for gpu in contexts {
        gpu.queue().fill(&gpu.buffer::<u8>(1)?.labelled("a"), 1)?;
    }
    let events = events(file.path())?;
    let processes: Vec<_> = named(&events, "fill a").map(|fill| &fill["pid"]).collect();
    assert!(matches!(processes[..], [first, second] if first != second));
    Ok(())
}

fn an_unwritable_file_is_reported_at_once(subject: &Subject) -> Outcome {
    let folder = tempfile::tempdir()?;
    let trace = layers::trace_to(folder.path().join("absent/trace.json"));
    let error = subject.startup().layer(trace).open().unwrap_err().to_string();
    assert!(
        error.contains("the trace cannot be written to") && error.contains("absent"),
        "{error}"
    );
    Ok(())
}

fn tracing_gives_no_times_that_were_not_asked_for(subject: &Subject) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    let gpu = subject.startup().layer(layers::trace_to(file.path())).open()?;
    let times = |flags| {
        let marker = gpu.new_queue(flags)?.marker()?;
        marker.wait().and_then(|()| marker.profile())
    };
    assert_eq!(times(QueueFlags::empty()).unwrap_err().code(), Code::PROFILING_INFO_NOT_AVAILABLE);
    times(QueueFlags::PROFILING)?;
    Ok(())
}
