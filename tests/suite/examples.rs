//! Property tests of the `matmul` and `stream` examples, written as their users would write them.

#[path = "../../examples/stream/filter.rs"]
mod filter;
#[path = "../../examples/matmul/product.rs"]
mod product;

use cladding::mock::default_device;
use cladding::testing::{self, Check, strategies};
use cladding::{Context, Partition, Result, Startup};
use filter::Filter;
use libtest_mimic::Trial;
use product::Matrix;
use proptest::collection::vec;
use proptest::prelude::*;
use tokio::sync::mpsc;

use crate::support::{On, Outcome, REAL, Subject, cases, plain, property};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = plain![
        any_product_is_right_on_three_devices,
        the_product_is_right_on_every_persona,
        any_way_to_cut_a_signal_gives_the_same_stream,
        a_stream_whose_reader_leaves_stops_cleanly,
    ];
    trials.extend(cases![
        REAL => the_stream_is_right;
        &[On::Pocl] => the_product_is_right_on_sub_devices;
    ]);
    trials
}

/// Small whole numbers, whose sums are exact in any order.
fn matrix(rows: usize, columns: usize) -> Matrix {
    let values = (0..rows * columns).map(|index| (index * index % 13) as f32 - 6.0).collect();
    Matrix { columns, values }
}

fn multiply(gpus: &Context, [rows, inner, columns]: [usize; 3], band: usize) -> testing::Outcome {
    let (a, b) = (matrix(rows, inner), matrix(inner, columns));
    assert_eq!(product::product(gpus, &a, &b, band)?, product::reference(&a, &b));
    Ok(())
}

fn any_product_is_right_on_three_devices() -> Outcome {
    let inputs = (strategies::cases(), [1..40_usize, 1..40, 1..40], 1..20_usize);
    property(48, inputs, |(case, sizes, band)| {
        let check = Check::new().mock(|mock| mock.devices(vec![default_device(); 3]));
        check.case(case).run(|gpus| multiply(gpus, sizes, band));
        Ok(())
    })
}

fn the_product_is_right_on_every_persona() -> Outcome {
    Check::new().seeds(1).every_persona().try_run(|gpus| multiply(gpus, [19, 17, 18], 4))?;
    Ok(())
}

fn the_product_is_right_on_sub_devices(subject: &Subject) -> Outcome {
    let parts = subject.device.partition(Partition::Equally(1))?;
    Ok(multiply(&Startup::new().on(&parts).open()?, [70, 33, 50], 16)?)
}

/// Streams the chunks through the filter, and stops reading after `wanted` results.
fn stream(gpu: &Context, taps: &[i16], chunks: &[Vec<i16>], wanted: usize) -> Result<Vec<i64>> {
    let ((samples, input), (output, mut results)) = (mpsc::channel(1), mpsc::channel(1));
    let feed = async move {
        for chunk in chunks {
            _ = samples.send(chunk.clone()).await;
        }
    };
    let collect = async move {
        let mut filtered = Vec::new();
        for _ in 0..wanted {
            filtered.extend(results.recv().await.unwrap_or_default());
        }
        filtered
    };
    let run = Filter::new(gpu, taps)?.run(input, output);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (outcome, (), filtered) = runtime.block_on(async { tokio::join!(run, feed, collect) });
    outcome.map(|()| filtered)
}

fn filter_whole(gpu: &Context, taps: &[i16], chunks: &[Vec<i16>]) -> testing::Outcome {
    assert_eq!(stream(gpu, taps, chunks, chunks.len())?, filter::reference(taps, &chunks.concat()));
    Ok(())
}

fn any_way_to_cut_a_signal_gives_the_same_stream() -> Outcome {
    let inputs =
        (strategies::cases(), vec(any::<i16>(), 1..8), vec(vec(any::<i16>(), 0..12), 0..8));
    property(96, inputs, |(case, taps, chunks)| {
        Check::new().case(case).run(|gpu| filter_whole(gpu, &taps, &chunks));
        Ok(())
    })
}

fn a_stream_whose_reader_leaves_stops_cleanly() -> Outcome {
    Check::new().try_run(|gpu| {
        assert_eq!(stream(gpu, &[1, 1], &vec![vec![1, 2]; 20], 1)?, [1, 3]);
        Ok(())
    })?;
    Ok(())
}

fn the_stream_is_right(subject: &Subject) -> Outcome {
    let chunks: Vec<_> = (0..12).map(|len| Vec::from_iter(0..len * len)).collect();
    Ok(filter_whole(&subject.context()?, &[3, -1, 4, 1, -5], &chunks)?)
}
