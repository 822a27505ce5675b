//! Layers that have settings or hold objects: build options, delayed release, split fills, failures.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cladding::backend::{Area, QueueFlags};
use cladding::layers::{self, Delay};
use cladding::mock::{Mock, Persona};
use cladding::{Context, Result, Stack};
use libtest_mimic::Trial;

use super::spy::Spy;
use super::{Rig, mock};
use crate::support::{ALL, Outcome, Subject, cases, plain};

pub(super) fn trials() -> Vec<Trial> {
    let mut trials = cases![ALL => extra_options_reach_the_compiler_and_not_the_linker, a_split_fill_writes_the_same_bytes];
    trials.extend(plain![
        the_ready_made_options_reach_the_driver_unless_it_refuses_them,
        a_reads_event_is_kept_for_a_second_after_its_release,
        delayed_release_is_bounded_and_does_not_delay_closing,
        a_failure_behind_two_gates_does_not_keep_later_events_held,
    ]);
    trials
}

fn extra_options_reach_the_compiler_and_not_the_linker(subject: &Subject) -> Outcome {
    const SOURCE: &str = "kernel void uses(global int *to) { to[0] = EXTRA; }";
    assert!(subject.context()?.build(SOURCE).is_err());
    let gpu = subject.startup().layer(layers::build_options("-D EXTRA=3")).open()?;
    gpu.build(SOURCE)?;
    let linked = gpu.link([&gpu.program(SOURCE).compile()?]).build()?;
    assert!(!linked.options().contains("EXTRA"));
    Ok(())
}

fn the_ready_made_options_reach_the_driver_unless_it_refuses_them() -> Result<()> {
    let options = |rig: Rig| {
        let options = rig.run(
            |stack| stack.with(layers::fast_math()).with(layers::no_warnings()),
            |gpu| Ok(gpu.build("")?.options()),
        )?;
        Result::<_>::Ok(
            ["-cl-unsafe-math-optimizations", "-w"]
                .map(|option| options.split(' ').any(|word| word == option)),
        )
    };
    assert_eq!(options(mock(0))?, [true, true]);
    assert_eq!(options(Rig(Mock::builder().persona(&Persona::named("amd-app")?)))?, [true, false]);
    let listed = Mock::builder()
        .amend_devices(|device| device.platform.extensions = "cl_amd_compile_options".into());
    assert_eq!(options(Rig(listed))?, [true, false]);
    Ok(())
}

fn read(gpu: &Context) -> Result<cladding::Event> {
    gpu.queue().with_event().read_into(&gpu.upload(&[1])?, &mut [0])
}

fn a_reads_event_is_kept_for_a_second_after_its_release() -> Result<()> {
    let (spy, now) = (Spy::default(), Arc::new(Mutex::new(Instant::now())));
    let clock = Arc::clone(&now);
    let delay = Delay { clock: Arc::new(move || *clock.lock().unwrap()), ..Delay::default() };
    mock(0).run(
        |stack| stack.with(layers::delay_release(delay)).with(spy.policy()),
        |gpu| {
            let kept_after = |milliseconds| {
                *now.lock().unwrap() += Duration::from_millis(milliseconds);
                gpu.queue().marker().map(drop).map(|()| spy.seen().events.len())
            };
            let event = read(gpu)?;
            assert_eq!(kept_after(5000)?, 1);
            drop(event);
            assert_eq!((kept_after(999)?, kept_after(1)?), (1, 0));
            Ok(())
        },
    )
}

fn delayed_release_is_bounded_and_does_not_delay_closing() -> Result<()> {
    let spy = Spy::default();
    let delay = Delay { duration: Duration::MAX, capacity: 8, ..Delay::default() };
    mock(0).run(
        |stack| stack.with(layers::delay_release(delay)).with(spy.policy()),
        |gpu| (0..50).try_for_each(|_| read(gpu).map(drop)),
    )?;
    let seen = spy.seen();
    assert_eq!((seen.most_events, seen.events.len()), (9, 0));
    Ok(())
}

fn a_split_fill_writes_the_same_bytes(subject: &Subject) -> Outcome {
    let spy = Spy::default();
    let gpu = subject.startup().layer(layers::split_fills(300)).layer(spy.policy()).open()?;
    let flags = subject.device.info().queue_on_host_properties & QueueFlags::OUT_OF_ORDER;
    let (queue, data) = (gpu.new_queue(flags)?, gpu.upload(&[[0_u32; 4]; 50])?);
    queue.fill(data.range(3..43), [1, 2, 3, 4])?;
    let expected: Vec<_> =
        (0..50).map(|index| if (3..43).contains(&index) { [1, 2, 3, 4] } else { [0; 4] }).collect();
    assert_eq!(queue.read(&data)?, expected);
    let pieces: Vec<_> = spy.seen().commands.iter().filter_map(|sent| sent.filled).collect();
    assert_eq!(
        pieces,
        [(48, 256), (304, 256), (560, 128)].map(|(offset, bytes)| Area::Span { offset, bytes })
    );
    Ok(())
}

fn a_failure_behind_two_gates_does_not_keep_later_events_held() -> Result<()> {
    let mock = Mock::new();
    let gpu = Context::new(&mock.devices(), Stack::new().with(layers::contain_failures()))?;
    let (data, first, second) = (gpu.buffer(1)?, gpu.user_event()?, gpu.user_event()?);
    gpu.queue().after([first.event(), second.event()]).fill(&data, 0)?;
    first.fail(cladding::Code::OUT_OF_RESOURCES)?;
    second.complete()?;
    for round in 0..100 {
        let gate = gpu.user_event()?;
        gpu.queue().after([gate.event()]).fill(&data, round)?;
        gate.complete()?;
        gpu.queue().finish()?;
    }
    assert!(mock.live_objects() < 20, "{} objects", mock.live_objects());
    Ok(())
}
