//! A workaround of one's own, proven on a mock that has the defect.
//!
//! The made-up driver "Acme" loses the end of any copy of more than 1 KiB, until version 4.3.
//!
//! `cargo run --example workaround`

use cladding::backend::{Area, Backend, Command, EventId, Layer, Region, Submission};
use cladding::info::Version;
use cladding::mock::{Mock, MockBuilder};
use cladding::{Context, Evidence, Place, Policy, QueueFlags, Result, Rule, Startup, Text};

const MOST_BYTES: usize = 1024;

/// The start of a copy between two spans, and the rest if it is too long for the driver.
fn split(command: &Command<'_>) -> Option<[Command<'static>; 2]> {
    let &Command::Copy { from, to } = command else {
        return None;
    };
    let halves = |region: Region| match region.area {
        Area::Span { offset, bytes } if bytes > MOST_BYTES => Some([
            Region::span(region.memory, offset, MOST_BYTES),
            Region::span(region.memory, offset + MOST_BYTES, bytes - MOST_BYTES),
        ]),
        _ => None,
    };
    let (from, to) = (halves(from)?, halves(to)?);
    Some([0, 1].map(|half| Command::Copy { from: from[half], to: to[half] }))
}

/// The defect, which lives inside the mock.
struct LosesTheEnd;

impl Layer for LosesTheEnd {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        match split(&submission.command) {
            Some([command, _]) => next.enqueue(Submission { command, ..submission }),
            None => next.enqueue(submission),
        }
    }
}

/// The cure. Acme's queues are all in order, so the last piece's event stands for the whole copy.
struct SplitCopies;

impl Layer for SplitCopies {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        while let Some([command, rest]) = split(&submission.command) {
            next.enqueue(Submission { command, wants_event: false, ..submission })?;
            submission.command = rest;
        }
        next.enqueue(submission)
    }
}

fn rule() -> Rule {
    let is_old = Text::DriverVersion.version_below(Version::new(4, 3));
    Rule::new("acme-long-copy", "a copy of more than 1 KiB loses its end")
        .on(Text::Platform.starts_with("Acme") & is_old)
        .adds(Policy::new("split-copies", |_| SplitCopies).at(Place::Driver))
        .evidence(Evidence::Seen, "Acme 4.2")
}

/// A mock with Acme's strings and limits.
fn acme(version: &str) -> MockBuilder {
    Mock::builder().amend_devices(|device| {
        device.platform.name = "Acme OpenCL".into();
        device.driver_version = version.into();
        device.queue_on_host_properties.remove(QueueFlags::OUT_OF_ORDER);
    })
}

fn copies_correctly(gpu: &Context) -> Result<bool> {
    let numbers: Vec<u32> = (0..1000).collect();
    let copy = gpu.zeros(numbers.len())?;
    gpu.queue().copy(&gpu.upload(&numbers)?, &copy)?;
    Ok(gpu.queue().read(&copy)? == numbers)
}

fn main() -> Result<()> {
    let old = acme("4.2 (build 117)").bug(|_| Policy::new("loses-the-end", |_| LosesTheEnd));
    let startup = Startup::new().on(&old.build().devices());
    assert!(!copies_correctly(&startup.open()?)?);
    println!("without the rule, the copy is wrong");

    let plan = startup.rule(rule()).plan()?;
    assert!(copies_correctly(&plan.open()?)?);
    println!("with it, the copy is right\n\n{plan}\n");

    for other in [acme("4.3"), Mock::builder()] {
        let plan = Startup::new().on(&other.build().devices()).rule(rule()).plan()?;
        assert!(plan.stack.get("split-copies").is_none());
    }
    println!("a later version and another vendor's driver are left alone");
    Ok(())
}
