//! A bounced read gives what a direct one would.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cladding::backend::{Backend, Command, EventId, Layer, Submission, Target};
use cladding::layers::bounce_reads;
use cladding::mock::{Finding, Kind, Mock};
use cladding::{Context, Device, Result};
use libtest_mimic::Trial;

use super::{MOCK, PLACES, beneath, checked_cases, device_of, open, survives_each_failure};
use crate::support::{Outcome, Subject, cases};

const MIB: usize = 1 << 20;

pub(super) fn trials() -> Vec<Trial> {
    let checked = checked_cases![PLACES =>
        only_small_reads_into_ordinary_memory_are_bounced,
        threads_get_their_own_data,
    ];
    let others =
        cases![MOCK => hides_no_read_of_unwritten_memory, survives_the_failure_of_any_call];
    checked.into_iter().chain(others).collect()
}

/// Notes the address at which the last blocking read landed.
#[derive(Clone, Default)]
struct Landing(Arc<AtomicUsize>);

impl Layer for Landing {
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        if let Command::Read { to: Target::Slice(target), .. } = &submission.command {
            self.0.store(target.as_ptr().addr(), Relaxed);
        }
        next.enqueue(submission)
    }
}

fn warm_up(context: &Context) -> Result<()> {
    let buffer = context.upload(&[7_u8])?;
    (0..70).try_for_each(|_| context.queue().read(&buffer).map(|read| assert_eq!(read, [7])))
}

fn only_small_reads_into_ordinary_memory_are_bounced(device: &Device) -> Outcome {
    let landing = Landing::default();
    let (context, _) = open(device, [bounce_reads(), beneath("landing", &landing)])?;
    let data: Vec<u8> = (0..MIB + 9).map(|index| (index % 251) as u8).collect();
    let buffer = context.upload(&data)?;
    let is_bounced = |target: &mut [u8]| -> Result<bool> {
        let range = 5..5 + target.len();
        context.queue().read_into(buffer.range(range.clone()), target)?;
        assert!(*target == data[range]);
        Ok(landing.0.load(Relaxed) != target.as_ptr().addr())
    };
    assert!(!is_bounced(&mut [0; 3])?, "a few reads do not repay the pinning");
    warm_up(&context)?;
    assert!(is_bounced(&mut vec![0; MIB])?);
    assert!(is_bounced(&mut [0; 3])?);
    assert!(!is_bounced(&mut vec![0; MIB + 1])?);
    assert!(!is_bounced(&mut context.pinned(3)?)?);
    Ok(())
}

fn threads_get_their_own_data(device: &Device) -> Outcome {
    let (context, _) = open(device, [bounce_reads()])?;
    let reads = |value: u32| -> Result<()> {
        let buffer = context.upload(&[value; 100])?;
        (0..100)
            .try_for_each(|_| context.queue().read(&buffer).map(|it| assert_eq!(it, [value; 100])))
    };
    std::thread::scope(|scope| {
        for value in 0..4 {
            scope.spawn(move || reads(value).unwrap());
        }
    });
    Ok(())
}

fn hides_no_read_of_unwritten_memory(_: &Subject) -> Outcome {
    let (context, _) = open(&device_of(&Mock::new())?, [bounce_reads()])?;
    warm_up(&context)?;
    let error = context.queue().read(&context.buffer::<u32>(8)?).unwrap_err();
    assert_eq!(error.payload::<Finding>().map(|finding| finding.kind), Some(Kind::UnwrittenRead));
    Ok(())
}

fn survives_the_failure_of_any_call(_: &Subject) -> Outcome {
    survives_each_failure(|| vec![bounce_reads()], warm_up)
}
