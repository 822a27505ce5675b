//! The cases, a group per file. Each file opens with its table.

mod arguments;
mod arrays;
mod buffers;
mod callbacks;
mod closing;
mod devices;
mod events;
mod failure;
mod formats;
mod images;
mod kernels;
mod large;
mod linking;
mod maps;
mod named;
mod pool;
mod profiling;
mod programs;
mod queues;
mod rects;
mod samplers;
mod sub_buffers;
mod transfers;

use crate::Case;

pub(crate) const GROUPS: &[&[Case]] = &[
    buffers::CASES,
    sub_buffers::CASES,
    rects::CASES,
    transfers::CASES,
    maps::CASES,
    queues::CASES,
    events::CASES,
    callbacks::CASES,
    profiling::CASES,
    kernels::CASES,
    arguments::CASES,
    programs::CASES,
    linking::CASES,
    images::CASES,
    formats::CASES,
    samplers::CASES,
    devices::CASES,
    pool::CASES,
    named::CASES,
    arrays::CASES,
    closing::CASES,
    failure::CASES,
    large::CASES,
];

/// What every group uses.
mod prelude {
    pub(super) use cladding_core::Code;

    pub(super) use crate::case::{ALWAYS, cases, given};
    pub(super) use crate::check::{
        Outcome, Stop, during, near, refused, require, same, same_items, still_pending,
    };
    pub(super) use crate::lab::{A_MOMENT, Lab, Run, numbers, on_threads};
    pub(super) use crate::{Hazard, Need};
}
