//! Sixteen threads misuse one context under the default stack, for as long as is asked.
//!
//! `CLADDING_STRESS_SECONDS` sets the time on each device. This is a program of its own so that the
//! memory that it reports is its own.

#[expect(dead_code, unused_imports, unused_macros, reason = "it shares the suite's helpers")]
#[path = "suite/support.rs"]
mod support;

use std::panic::resume_unwind;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};
use std::{env, fs, task, thread};

use cladding::backend::{CommandKind, Generator};
use cladding::faults::{Call, Fault, Faults};
use cladding::mock::Mock;
use cladding::{Code, Context, Event, Kernel, NdRange, QueueFlags, QueuePool, Result};
use support::{On, Outcome, Subject};

const THREADS: u64 = 16;
const ROUND: Duration = Duration::from_millis(500);
/// PoCL compiles a kernel again for each size of group.
const GROUP: usize = 32;
const HANG: Duration = Duration::from_secs(120);
const SOURCE: &str = "kernel void add(global uint *x, uint more) { x[get_global_id(0)] += more; }";

/// What the threads share until it is closed under them.
struct World {
    gpu: Context,
    add: Kernel,
    pool: QueuePool,
    is_closing: AtomicBool,
    /// Read-locked during a map, since the mock rightly reports closing under a live guard.
    mapping: RwLock<()>,
}

impl World {
    fn open(subject: &Subject, seed: u64) -> Result<Self> {
        let faults = Faults::new([
            Fault::by_chance(Call::CreateMemory, 0.01, seed),
            Fault::by_chance(Call::OnStage, 0.01, seed),
            Fault::by_chance(CommandKind::Write, 0.01, seed),
            Fault::by_chance(CommandKind::Launch, 0.01, seed).through_event(),
        ]);
        let gpu = subject.startup().layer(faults.policy()).open()?;
        let (add, pool) =
            (gpu.build(SOURCE)?.only_kernel()?, gpu.queue_pool(4, QueueFlags::empty())?);
        Ok(Self { gpu, add, pool, is_closing: AtomicBool::new(false), mapping: RwLock::default() })
    }

    /// Uploads, adds and downloads over two queues, with one of several abuses on the way.
    /// Returns whether it got as far as checking the answer.
    fn job(&self, random: &mut Generator) -> Result<bool> {
        let (len, value) = (GROUP * (1 + random.below(60) as usize), random.below(1 << 30));
        let (own, lent) = (self.gpu.new_queue(QueueFlags::empty())?, self.pool.acquire()?);
        let buffer = self.gpu.upload(&vec![0_u32; len])?;
        let gate = (random.below(8) == 0).then(|| self.gpu.user_event()).transpose()?;
        let upload = own
            .after(gate.iter().map(|gate| gate.event()))
            .write_async(&buffer, vec![value; len])?;
        // SAFETY: there is one work-item for each element.
        let added = unsafe {
            lent.with_event().launch(&self.add, NdRange::from(len).local(GROUP), (&buffer, 7_u32))
        }?;
        drop(lent);
        match gate {
            Some(gate) if random.below(4) > 0 => gate.complete()?,
            abandoned => drop(abandoned),
        }

        let sums = match random.below(5) {
            0 => {
                let download = pin!(own.read_async(&buffer)?);
                _ = download.poll(&mut task::Context::from_waker(task::Waker::noop()));
                return Ok(false);
            }
            1 => {
                let held = buffer.clone();
                // Unwinds like a panic, without the message.
                added.on_complete(move |_| resume_unwind(Box::new(held.len())))?;
                own.read(&buffer)?
            }
            2 => {
                let _mapping = self.mapping.read();
                own.map(&buffer)?.to_vec()
            }
            3 => pollster::block_on(own.read_async(&buffer)?)?,
            _ => own.read(&buffer)?,
        };
        Event::wait_all([upload.event(), &added])?;
        assert!(sums == vec![value + 7; len], "{len} times {value} + 7 gave {sums:?}");
        Ok(true)
    }
}

fn stress(subject: &Subject) -> Outcome {
    let seconds = env::var("CLADDING_STRESS_SECONDS").map_or(Ok(2), |text| text.parse())?;
    let world = RwLock::new(Some(Arc::new(World::open(subject, 0)?)));
    let current = || world.read().unwrap().clone();
    let [checked, failed] = [(); 2].map(|()| AtomicU64::new(0));
    let progress: Vec<_> = (0..THREADS).map(|_| RwLock::new(Instant::now())).collect();

    let work = |index: u64| {
        let mut random = Generator::new(index);
        while let Some(world) = current() {
            match world.job(&mut random) {
                Ok(was_checked) => _ = checked.fetch_add(was_checked.into(), Relaxed),
                Err(error) => {
                    let code = error.code();
                    let is_due = code.is_exhaustion()
                        || code == Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
                    assert!(is_due || world.is_closing.load(Relaxed), "{error}");
                    failed.fetch_add(1, Relaxed);
                }
            }
            *progress[index as usize].write().unwrap() = Instant::now();
        }
    };
    let rounds = || -> Result<()> {
        let start = Instant::now();
        for round in 1.. {
            thread::sleep(ROUND);
            if round % 60 == 0 {
                println!(
                    "{:4} s: {} checked, {}",
                    start.elapsed().as_secs(),
                    checked.load(Relaxed),
                    resident()
                );
            }
            // One context lives through the second half, to show what builds up within one.
            let elapsed = start.elapsed().as_secs();
            if (seconds / 2..seconds).contains(&elapsed)
                || checked.load(Relaxed) < 200 && elapsed < HANG.as_secs()
            {
                continue;
            }
            let next = (elapsed < seconds)
                .then(|| World::open(subject, round).map(Arc::new))
                .transpose()?;
            let Some(old) = std::mem::replace(&mut *world.write().unwrap(), next) else {
                break;
            };
            old.is_closing.store(true, Relaxed);
            let _mapping = old.mapping.write();
            // Failed commands may be reported here.
            _ = old.gpu.clone().close();
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|index| scope.spawn(move || work(index))).collect();
        let rounds = scope.spawn(|| rounds().inspect_err(|_| *world.write().unwrap() = None));
        while !threads.iter().all(|thread| thread.is_finished()) {
            thread::sleep(ROUND / 5);
            let hangs = |index: usize| {
                !threads[index].is_finished() && progress[index].read().unwrap().elapsed() > HANG
            };
            if (0..threads.len()).any(hangs) {
                eprintln!("a thread has hung");
                std::process::abort();
            }
        }
        rounds.join().unwrap()
    })?;

    let (checked, failed) = (checked.into_inner(), failed.into_inner());
    println!("{checked} answers checked, {failed} jobs failed, {}", resident());
    assert!(checked > failed && failed > 0);
    let mock = Mock::of(&subject.context()?);
    Ok(mock.map_or(Ok(()), |mock| mock.finish())?)
}

fn resident() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    format!("{} resident", line.unwrap_or("unknown").trim())
}

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { support::prepare_environment() };
    let mut arguments = libtest_mimic::Arguments::from_args();
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, support::on(&[On::Mock, On::Pocl, On::Named], "stress", stress))
        .exit_code()
}
