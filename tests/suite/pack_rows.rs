//! The `pack-rows` layer, over a stand-in for the driver that needs it, and on real drivers.

use cladding::backend::{Backend, Command, EventId, Layer, Pitch, Submission};
use cladding::{Context, ImageFormat, Place, Policy, Result, layers};
use libtest_mimic::Trial;

use crate::support::{On, Outcome, REAL, Subject, cases};

pub(crate) fn trials() -> Vec<Trial> {
    cases![
        &[On::Mock] => spaced_rows_need_the_layer_where_pitches_are_ignored;
        REAL => spaced_rows_arrive_under_the_default_stack;
    ]
}

struct IgnorePitch;

impl Layer for IgnorePitch {
    fn enqueue(
        &self,
        next: &dyn Backend,
        mut submission: Submission<'_>,
    ) -> Result<Option<EventId>> {
        if let Command::Read { pitch, .. } | Command::Write { pitch, .. } = &mut submission.command
        {
            *pitch = Pitch::TIGHT;
        }
        next.enqueue(submission)
    }
}

/// Writes a column of a buffer from spaced rows, and reads a column of an image into them.
fn columns(gpu: &Context) -> Result<[Vec<u8>; 2]> {
    let (queue, buffer) = (gpu.queue(), gpu.upload(&[0_u8; 4])?);
    queue.write(buffer.rect([2, 2], [1, 0], [1, 2]).host_pitch(3, 0), &[1, 9, 9, 2])?;
    let image = gpu.upload_image([1, 2], ImageFormat::RGBA8, &[[1_u8; 4], [2; 4]])?;
    let mut spaced = vec![9; 12];
    queue.read_into(image.region([0, 0], [1, 2]).host_pitch(8, 0), &mut spaced)?;
    Ok([queue.read(&buffer)?, spaced])
}

fn expected() -> [Vec<u8>; 2] {
    [vec![0, 1, 0, 2], [[1; 4], [9; 4], [2; 4]].concat()]
}

fn spaced_rows_need_the_layer_where_pitches_are_ignored(subject: &Subject) -> Outcome {
    let startup = subject.startup().layer(Policy::new("bug", |_| IgnorePitch).at(Place::Faults));
    assert_ne!(columns(&startup.open()?)?, expected());
    let gpu = startup.layer(layers::pack_rows()).open()?;
    assert_eq!(columns(&gpu)?, expected());
    let buffer = gpu.upload(&[0_u8; 4])?;
    let column = buffer.rect([2, 2], [1, 0], [1, 2]).host_pitch(3, 0);
    let refusal = gpu.queue().write_async(column, vec![0; 4]).map(drop).unwrap_err();
    assert!(refusal.to_string().contains("use a blocking transfer"), "{refusal}");
    Ok(())
}

fn spaced_rows_arrive_under_the_default_stack(subject: &Subject) -> Outcome {
    assert_eq!(columns(&subject.context()?)?, expected());
    Ok(())
}
