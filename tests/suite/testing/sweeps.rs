//! The sweep over the library itself: each layer, the queue pool, arrays and the example.

use std::sync::mpsc;
use std::thread;

use cladding::backend::{CommandKind, ImageFormat};
use cladding::faults::{Call, Fault};
use cladding::layers::{ProgramCache, Staging, trace_to};
use cladding::mock::Persona;
use cladding::testing::{self, Check};
use cladding::{Array, Context, Policy, QueueFlags, Rules};
use libtest_mimic::Trial;

use super::{is_search_resized, kernel};
use crate::edges::{pipeline, reference};
use crate::support::{Outcome, plain};

pub(super) fn trials() -> Vec<Trial> {
    let mut trials = plain![
        the_stack_of_every_persona_survives_every_fault,
        the_queue_pool_survives_every_fault,
        arrays_survive_every_fault,
        threads_that_share_a_context_survive_faults_by_chance,
        the_example_survives_every_fault,
    ];
    let rules = Rules::builtin();
    trials.extend(rules.layers().iter().cloned().map(|policy| {
        let name = format!("testing::sweeps::survives_every_fault::{}", policy.name());
        Trial::test(name, move || a_layer_survives_every_fault(policy))
    }));
    trials
}

fn sweep(check: Check, test: impl FnMut(&Context) -> testing::Outcome) -> Outcome {
    let summary = check.seeds(4).sweep().try_run(test)?;
    assert!(summary.faulted > 20 || is_search_resized(), "{summary:?}");
    Ok(())
}

/// Uses every kind of call, on two queues that only the stack orders.
fn workout(gpu: &Context) -> testing::Outcome {
    let flags = gpu.device().info().queue_on_host_properties & QueueFlags::OUT_OF_ORDER;
    let (queue, other) = (gpu.queue(), gpu.new_queue(flags)?);
    let (sum, more) = (gpu.zeros::<i32>(64)?, gpu.buffer::<i32>(64)?);
    let gate = gpu.user_event()?;
    let upload = other.after([gate.event()]).write_async(&more, vec![2; 64])?;
    gate.complete()?;
    // SAFETY: one work-item for each element.
    let added = unsafe { queue.with_event().launch(&kernel(gpu, "add")?, 64, (&sum, &more)) }?;
    let (sender, receiver) = mpsc::channel();
    added.on_complete(move |outcome| _ = sender.send(outcome))?;
    receiver.recv()??;
    upload.wait()?;
    drop(more);

    let copy = gpu.buffer::<i32>(64)?;
    other.copy(&sum, &copy)?;
    let mut mapped = queue.map_mut(&copy.slice(..1)?)?;
    mapped[0] += 1;
    mapped.unmap()?;
    let read = pollster::block_on(other.read_async(copy.range(..2))?)?;
    assert_eq!(read, [3, 2]);

    if gpu.device_infos()[0].image_support {
        let image = gpu.image([2, 2], ImageFormat::RGBA8)?;
        queue.write(image.view(), &[7_u32; 4])?;
        assert_eq!(queue.read(image.view::<u32>())?, [7; 4]);
    }
    Ok(queue.finish()?)
}

fn the_stack_of_every_persona_survives_every_fault() -> Outcome {
    sweep(Check::new().every_persona(), workout)
}

fn a_layer_survives_every_fault(policy: Policy) -> Outcome {
    let folder = tempfile::tempdir()?;
    // These would otherwise write outside the folder, or leave so small a test alone.
    let policy = match policy.name() {
        "trace" => trace_to(folder.path().join("trace.json")),
        "program-cache" => Policy::from(ProgramCache::in_folder(folder.path())).named("cache"),
        "staged-transfers" => Policy::from(Staging {
            threads: Some(2),
            chunk_bytes: 4,
            min_bytes: 8,
            min_contents_bytes: 8,
            warm_up_bytes: 0,
        }),
        _ => policy,
    };
    let check = match policy.name() {
        // No other driver knows the option that it adds.
        "intel-large-buffers" => {
            let persona = Persona::named("intel-gpu")?;
            Check::new().mock(|mock| mock.persona(&persona))
        }
        _ => Check::new(),
    };
    sweep(check.layer(policy), workout)
}

fn threads_that_share_a_context_survive_faults_by_chance() -> Outcome {
    let faults = [
        Fault::by_chance(CommandKind::Fill, 0.1, 1).through_event(),
        Fault::by_chance(Call::CreateMemory, 0.05, 2).at_first_use(),
        Fault::by_chance(Call::Wait, 0.05, 3),
    ];
    let check = faults.into_iter().fold(Check::new().seeds(3), Check::fault);
    let summary = check.try_run(|gpu| {
        let job = |value: i32| {
            let (queue, numbers) = (gpu.new_queue(QueueFlags::empty())?, gpu.buffer(4)?);
            queue.with_event().fill(&numbers, value)?.on_complete(drop)?;
            let read = gpu.queue().read_async(&numbers)?;
            assert_eq!(read.wait()?, [value; 4]);
            testing::Outcome::Ok(())
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..25).for_each(|value| _ = job(value)));
            }
        });
        Ok(())
    })?;
    assert_eq!(summary.faulted, summary.runs);
    Ok(())
}

fn the_queue_pool_survives_every_fault() -> Outcome {
    sweep(Check::new(), |gpu| {
        let pool = gpu.queue_pool(2, QueueFlags::empty())?;
        for value in 0..3 {
            let queue = pool.acquire()?;
            let numbers = gpu.buffer(4)?;
            queue.fill(&numbers, value)?;
            assert_eq!(queue.read(&numbers)?, [value; 4]);
        }
        Ok(())
    })
}

fn arrays_survive_every_fault() -> Outcome {
    sweep(Check::new(), |gpu| {
        let matrix = gpu.array(&[2, 2], &[1, 2, 3, 4])?;
        let mut ones = gpu.constant_array(&[2, 2], 1)?;
        ones.make_actual()?;
        ones.set(&[0, 1], 5)?;
        assert_eq!(ones.to_vec()?, [1, 5, 1, 1]);
        let operands = [("m", &matrix.permuted(&[1, 0])?), ("o", &ones)];
        assert_eq!(Array::eval("m * o + 1", &operands)?.to_vec()?, [2, 16, 3, 5]);
        Ok(())
    })
}

fn the_example_survives_every_fault() -> Outcome {
    let size = [9, 7];
    let picture = Vec::from_iter((0..4 * 9 * 7_u32).map(|i| (i * i % 251) as u8));
    let expected = reference::sketch(&picture, size);
    sweep(Check::new(), |gpu| {
        assert_eq!(pipeline::sketch(gpu, &picture, size)?, expected);
        Ok(())
    })
}
