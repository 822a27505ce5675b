//! The rules that win time, each for the drivers on which that was measured.

use cladding_core::info::DeviceType;

use super::Evidence::Seen;
use super::drivers::{gpu, intel, nvidia, pocl, pocl_remote};
use super::{Match, Rule};
use crate::layers::{self, ProgramCache, Staging};

const SOURCE: &str = "the `peers` benchmark";
const FRESH_PAGES: &str = "a new buffer with contents gets fresh pages, which fault one by one";

pub(super) fn rules(cache: ProgramCache) -> Vec<Rule> {
    let intel_cpu = || intel() & Match::kind(DeviceType::CPU);
    let own_memory =
        Match::when("it has memory of its own", |device| device.host_unified_memory == Some(false));
    let contents_only = Staging { threads: Some(0), ..Staging::default() };
    vec![
        Rule::new(
            "slow-pageable-transfers",
            "transfers of ordinary memory run far below the speed of the bus",
        )
        .on(gpu() & own_memory)
        .adds(layers::staged_transfers())
        .evidence(Seen, SOURCE),
        Rule::new("intel-slow-upload", FRESH_PAGES)
            .on(intel_cpu())
            .adds(contents_only)
            .evidence(Seen, SOURCE),
        Rule::new("pocl-slow-upload", FRESH_PAGES)
            .on(pocl() & !pocl_remote() & Match::kind(DeviceType::CPU))
            .adds(Staging { min_contents_bytes: 16 << 20, ..contents_only })
            .evidence(Seen, SOURCE),
        Rule::new("slow-allocation", "a new buffer costs more than a short kernel that uses it")
            .on(nvidia() | intel_cpu() | pocl())
            .adds(layers::buffer_pool())
            .evidence(Seen, SOURCE),
        Rule::new(
            "slow-rebuild",
            "building a known source takes far longer than loading its binary",
        )
        .on(nvidia() | intel_cpu())
        .adds(cache.clone())
        .evidence(Seen, SOURCE),
        Rule::new(
            "pocl-slow-rebuild",
            "a known source is preprocessed again, and asking for its binary compiles it again",
        )
        .on(pocl())
        .adds(cache.on_second_sight())
        .evidence(Seen, SOURCE),
        Rule::new(
            "nvidia-slow-small-reads",
            "a small read into ordinary memory takes longer than one into pinned memory and a copy",
        )
        .on(nvidia())
        .adds(layers::bounce_reads())
        .evidence(Seen, SOURCE),
        Rule::new(
            "nvidia-late-compiler",
            "the first program of a process waits for the compiler to load, even if it is a binary",
        )
        .on(nvidia())
        .adds(layers::preload_compiler())
        .evidence(Seen, SOURCE),
        Rule::new(
            "nvidia-contended-launches",
            "threads that launch at once are slower than in turn",
        )
        .on(nvidia())
        .adds(layers::take_turns())
        .evidence(Seen, SOURCE),
        Rule::new(
            "nvidia-slow-callbacks",
            "a callback comes up to 20 ms late, and a core spins until then",
        )
        .on(nvidia())
        .adds(layers::complete_callbacks_by_polling())
        .evidence(Seen, SOURCE),
        Rule::new("pocl-shared-kernel", "threads that launch one kernel run at half the rate")
            .on(pocl() & !pocl_remote())
            .adds(layers::twin_kernels())
            .evidence(Seen, SOURCE),
        Rule::new("nvidia-busy-wait", "a blocking call keeps one core spinning")
            .on(nvidia())
            .adds(layers::doze())
            .evidence(Seen, SOURCE),
    ]
}
