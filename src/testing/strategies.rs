//! Strategies for proptest, which shrink together with a test's own data.
//!
//! ```
//! use cladding::testing::strategies;
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(8), |(
//!     case in strategies::cases(),
//!     numbers in prop::collection::vec(any::<u32>(), 1..100),
//! )| {
//!     case.try_run(|gpu| {
//!         assert_eq!(gpu.queue().read(&gpu.upload(&numbers)?)?, numbers);
//!         Ok(())
//!     })?;
//! });
//! ```

use cladding_core::backend::{CommandKind, Extent, NdRange};
use cladding_core::info::DeviceInfo;
use cladding_mock::Schedule;
use cladding_policies::faults::{Call, Fault};
use proptest::prelude::*;
use proptest::{collection, option, sample};

use super::{Case, Limits};

/// The layers that the rules add on some drivers, and under which a correct program stays correct.
const OPTIONAL_LAYERS: &[&str] = &[
    "buffer-pool",
    "allocate-early",
    "delay-release",
    "fill-events",
    "heap-writes",
    "lock-builds",
    "lock-kernel-creation",
    "lock-queue-creation",
    "move-callbacks",
    "retry-when-full",
    "settle-callbacks",
    "contain-failures",
    "split-fills",
    "throttle-launches",
];

/// Cases with any schedule, fault, layers and limits. They shrink towards the default case.
pub fn cases() -> impl Strategy<Value = Case> {
    cases_of(schedules(), faults(), layers(), limits())
}

/// Cases made of these parts. Give [`Just`] the default for a part that should not vary.
pub fn cases_of(
    schedules: impl Strategy<Value = Schedule>,
    faults: impl Strategy<Value = Vec<Fault>>,
    layers: impl Strategy<Value = String>,
    limits: impl Strategy<Value = Limits>,
) -> impl Strategy<Value = Case> {
    // The schedule shrinks last, since its choices mean something else once the rest has changed.
    (layers, limits, faults, schedules).prop_map(|(layers, limits, faults, schedule)| Case {
        schedule,
        faults,
        persona: None,
        layers,
        limits,
    })
}

/// Schedules of up to 256 explicit choices, which shrink to fewer and plainer ones.
pub fn schedules() -> impl Strategy<Value = Schedule> {
    // Each number of options up to 6 divides the bound, so that none of them is favoured.
    collection::vec(0..120_u32, 0..256).prop_map(Schedule::Choices)
}

/// Up to two faults among the first calls of each kind, or none in about half the cases.
pub fn faults() -> impl Strategy<Value = Vec<Fault>> {
    // Most kinds of call are rare, and a fault in a call that is never made tests nothing.
    const COMMON: [Call; 4] = [
        Call::CreateMemory,
        Call::Command(CommandKind::Launch),
        Call::Command(CommandKind::Read),
        Call::Command(CommandKind::Write),
    ];
    let calls =
        prop_oneof![sample::select(&COMMON[..]), sample::select(Vec::from_iter(Call::all())),];
    let numbers = prop_oneof![3 => 1..4_u64, 1 => 1..33_u64];
    let fault = (calls, numbers, any::<sample::Index>())
        .prop_map(|(call, n, way)| *way.get(&Vec::from_iter(Fault::all(call, n))));
    option::of(collection::vec(fault, 1..=2)).prop_map(Option::unwrap_or_default)
}

/// Additions to the stack from among the layers that some driver gets, for [`Case::layers`].
pub fn layers() -> impl Strategy<Value = String> {
    collection::btree_set(sample::select(OPTIONAL_LAYERS), 0..6).prop_map(|names| {
        let edits: Vec<_> = names.iter().map(|name| format!("+{name}")).collect();
        edits.join(",")
    })
}

/// Limits within the range of real devices. Each shrinks towards the mock's own.
pub fn limits() -> impl Strategy<Value = Limits> {
    fn sometimes<T: Clone + std::fmt::Debug>(
        values: &'static [T],
    ) -> impl Strategy<Value = Option<T>> {
        option::weighted(0.3, sample::select(values))
    }
    let parts = (
        sometimes(&[512, 256, 128, 64, 1]),
        sometimes(&[64 << 10, 32 << 10, 16 << 10]),
        sometimes(&[256 << 20, 128 << 20]),
        sometimes(&[256, 512, 4096]),
    );
    parts.prop_map(|(group, local, alloc, align)| Limits {
        max_group_size: group,
        local_bytes: local,
        max_alloc_bytes: alloc,
        align_bytes: align,
    })
}

/// Ranges of `N` dimensions, from 1 to 3, that are valid on `device`: at most `most` work-items
/// along each axis, with a local size that divides them or with none.
pub fn launch_shapes<const N: usize>(
    device: &DeviceInfo,
    most: [usize; N],
) -> impl Strategy<Value = NdRange> + use<N>
where
    [usize; N]: Into<Extent>,
{
    let (group_limit, axis_limits) =
        (device.max_work_group_size, device.max_work_item_sizes.clone());
    let axes = most.map(|most| (1..=most.max(1), any::<sample::Index>()));
    (axes, any::<bool>()).prop_map(move |(axes, has_local)| {
        let range = NdRange::from(axes.map(|(global, _)| global));
        let mut room = group_limit.max(1);
        let local: [usize; N] = std::array::from_fn(|axis| {
            let (global, pick) = axes[axis];
            let limit = axis_limits.get(axis).map_or(1, |&limit| limit.clamp(1, room));
            let sizes = Vec::from_iter((1..=limit).filter(|&size| global.is_multiple_of(size)));
            room /= pick.get(&sizes);
            *pick.get(&sizes)
        });
        if has_local { range.local(local) } else { range }
    })
}
