//! Blocks of bytes, against sets of bytes.

use std::collections::BTreeSet;

use cladding_core::backend::{Block, Pitch};
use proptest::array::uniform3;
use proptest::prelude::*;

/// A block, and its bytes worked out the slow way.
fn block() -> impl Strategy<Value = (Block, BTreeSet<usize>)> {
    (uniform3(0..4_usize), uniform3(1..4_usize), 0..3_usize, 0..3_usize).prop_map(
        |(origin, size, row_gap, slice_gap)| {
            let row = size[0] + row_gap;
            let slice = row * size[1] + slice_gap;
            let axis = |axis: usize| origin[axis]..origin[axis] + size[axis];
            let rows = axis(2).flat_map(|z| axis(1).map(move |y| z * slice + y * row));
            let bytes = rows.flat_map(|start| axis(0).map(move |x| start + x)).collect();
            (Block::new(origin, size, Pitch { row, slice }).unwrap(), bytes)
        },
    )
}

fn extreme() -> impl Strategy<Value = usize> {
    prop_oneof![0..3_usize, usize::MAX - 2.., (0..usize::BITS).prop_map(|bit| 1 << bit)]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn rows_list_exactly_the_bytes_in_order((block, bytes) in block()) {
        prop_assert!(block.rows().flatten().eq(bytes.iter().copied()));
        prop_assert_eq!(block.bytes(), bytes.len());
        prop_assert_eq!(block.hull(), *bytes.first().unwrap()..bytes.last().unwrap() + 1);
    }

    #[test]
    fn blocks_overlap_when_they_share_a_byte((a, a_bytes) in block(), (b, b_bytes) in block()) {
        prop_assert_eq!(a.overlaps(&b), !a_bytes.is_disjoint(&b_bytes));
    }

    #[test]
    fn a_block_that_is_accepted_does_not_overflow(
        origin in uniform3(extreme()), size in uniform3(extreme()), row in extreme(), slice in extreme(),
    ) {
        if let Ok(block) = Block::new(origin, size, Pitch { row, slice }) {
            prop_assert!(block.bytes() <= block.hull().len());
        }
    }
}

#[test]
fn an_empty_span_overlaps_nothing() {
    let (empty, around) = (Block::span(4, 0).unwrap(), Block::span(0, 8).unwrap());
    assert!(!empty.overlaps(&around) && !around.overlaps(&empty));
}

#[test]
fn host_memory_must_reach_the_end_of_the_last_row() {
    let block = Block::new([0; 3], [4, 3, 1], Pitch { row: 64, slice: 0 }).unwrap();
    let pitch = Pitch { row: 10, slice: 0 };
    assert_eq!(block.on_host(pitch, 24).unwrap().hull(), 0..24);
    let error = block.on_host(pitch, 23).unwrap_err();
    assert_eq!(error.cause(), "the host memory has 23 bytes, and 24 are needed");
}
