//! Which driver has which defect. Each is a layer inside the mock's driver.
//!
//! The drivers are recognised here without the rules' help, so that a wrong rule fails a test.

mod alarm;
mod callbacks;
mod events;
mod memory;
mod notes;
mod programs;
mod threads;
mod timing;

use cladding_core::Policy;
use cladding_core::backend::{CommandKind, Layer, Operation};
use cladding_core::info::{DeviceInfo, DeviceType};

use crate::{AfterFailure, Reporter};
use alarm::Alarm;

/// The defects of one mock, in the order of the table.
#[derive(Clone, Default)]
pub(crate) struct Defects(Vec<&'static Defect>);

impl Defects {
    /// Those of whichever drivers the strings of these devices name.
    pub(crate) fn of(devices: &[DeviceInfo]) -> Self {
        let is_theirs = |defect: &&Defect| {
            let is_affected = |it| driver(it).is_some_and(|driver| (defect.affects)(driver, it));
            devices.iter().any(is_affected)
        };
        Self(TABLE.iter().filter(is_theirs).collect())
    }

    pub(crate) fn ids(self) -> impl Iterator<Item = &'static str> {
        self.0.into_iter().map(|defect| defect.id)
    }

    /// Fresh layers, to put around one backend of the mock.
    pub(crate) fn layers(&self, reporter: Reporter) -> impl Iterator<Item = Policy> {
        self.0.iter().filter_map(move |defect| match defect.effect {
            Effect::Layer(make) => Some(make(Alarm { id: defect.id, reporter: reporter.clone() })),
            Effect::AfterFailure(_) => None,
        })
    }

    pub(crate) fn after_failure(&self) -> AfterFailure {
        let stated = self.0.iter().find_map(|defect| match defect.effect {
            Effect::AfterFailure(after_failure) => Some(after_failure),
            Effect::Layer(_) => None,
        });
        stated.unwrap_or_default()
    }
}

struct Defect {
    id: &'static str,
    affects: fn(Driver, &DeviceInfo) -> bool,
    effect: Effect,
}

enum Effect {
    Layer(fn(Alarm) -> Policy),
    AfterFailure(AfterFailure),
}

#[derive(Clone, Copy, PartialEq)]
enum Driver {
    Nvidia,
    AmdApp,
    AmdRocm,
    Intel,
    Apple,
    Mali,
    Adreno,
    PowerVr,
    Pocl,
    Rusticl,
    Oclgrind,
    Minimal,
}

fn driver(device: &DeviceInfo) -> Option<Driver> {
    Some(match device.platform.name.split([' ', '(']).next()? {
        "NVIDIA" => Driver::Nvidia,
        "AMD" if device.driver_version.contains(",LC") => Driver::AmdRocm,
        "AMD" => Driver::AmdApp,
        "Intel" if !device.platform.name.contains("FPGA") => Driver::Intel,
        "Apple" => Driver::Apple,
        "ARM" => Driver::Mali,
        "QUALCOMM" => Driver::Adreno,
        "PowerVR" => Driver::PowerVr,
        "Portable" => Driver::Pocl,
        "rusticl" => Driver::Rusticl,
        "Oclgrind" => Driver::Oclgrind,
        "cladding" if device.name == "minimal" => Driver::Minimal,
        _ => return None,
    })
}

fn policy<L: Layer>(alarm: Alarm, make: fn(Alarm) -> L) -> Policy {
    Policy::new(alarm.id, move |_| make(alarm.clone()))
}

/// Each row has an id, the drivers, perhaps a condition, and an [`Effect`].
macro_rules! defects {
    ($($id:literal: $drivers:pat $(, if |$device:ident| $condition:expr)? => $how:ident $make:expr;)*) => {
        const TABLE: &[Defect] = {
            use Driver::*;
            &[$(Defect {
                id: $id,
                affects: |driver, _device| matches!(driver, $drivers) $(&& { let $device = _device; $condition })?,
                effect: defects!(@$how $make),
            }),*]
        };
    };
    (@layer $make:expr) => { Effect::Layer(|alarm| policy(alarm, $make)) };
    (@after_failure $what:expr) => { Effect::AfterFailure($what) };
}

fn is_gpu(device: &DeviceInfo) -> bool {
    device.kind.contains(DeviceType::GPU)
}

/// Midgard and Bifrost, and the persona's own model, whose name is only a code.
fn is_before_valhall(device: &DeviceInfo) -> bool {
    let model = device.name.split(['-', ' ']).nth(1).unwrap_or_default();
    model.starts_with('T') || ["G31", "G51", "G52", "G71", "G72", "G76", "LODX"].contains(&model)
}

// Outermost first. A defect that looks at the calls made to the driver stands before those that
// make calls of their own.
defects! {
    "callback-reentry": AmdApp => layer |alarm| threads::reentry(alarm, Operation::ALL);
    "callback-reentry": Intel => layer |alarm| threads::reentry(alarm, &[Operation::Release]);
    "locked-callback-event": Rusticl => layer |alarm| threads::reentry(alarm, &[Operation::Status]);
    "create-kernel-race": Intel => layer |alarm| threads::race(alarm, Operation::CreateKernel);
    "build-race": Intel => layer |alarm| threads::race(alarm, Operation::Build);
    "create-queue-race": AmdApp | AmdRocm => layer |alarm| threads::race(alarm, Operation::CreateQueue);
    "concurrent-kernels": Oclgrind => layer |alarm| threads::race(alarm, Operation::Finish);

    "inline-callback": Pocl | AmdRocm => layer callbacks::ReleasedInline::new;
    "late-callback": Pocl => layer |_| callbacks::Late::ClaimsSuccess;
    "late-callback": Oclgrind => layer |_| callbacks::Late::IsLost;
    "lost-callback": Pocl | Rusticl => layer callbacks::LostOnFailure::new;
    "wait-after-failure": Pocl => layer events::WaitAfterFailure;
    "failure-shown-as-complete": Intel, if |it| !is_gpu(it) => layer |_| events::FailureShownAsComplete::default();
    "lingering-failure": Nvidia => layer |_| events::LingeringFailure::default();
    "failed-event-freed": Pocl => layer events::FreedOnFailure::new;
    "early-finish": Rusticl => layer |_| events::EarlyFinish::default();
    "early-event-release": AmdApp => layer events::ReadEventFreed::new;
    "blocking-flush": Oclgrind => layer events::BlockingFlush::new;
    "failure-spreads-along-a-queue": Pocl => after_failure AfterFailure::FailsQueue;
    "failure-ends-the-context": Minimal => after_failure AfterFailure::Poisoned;

    "mali-long-batch": Mali => layer |_| timing::LongBatch::new(24, CommandKind::Launch);
    "mobile-long-batch": PowerVr => layer |_| timing::LongBatch::new(16, CommandKind::Launch);
    "amd-unflushed-read": AmdApp | AmdRocm, if |it| is_gpu(it) => layer |_| timing::LongBatch::new(1, CommandKind::Read);
    "mali-launch-backlog": Mali, if |it| is_before_valhall(it) => layer |_| timing::Backlog::default();
    "apple-profile-ticks": Apple, if |it| it.name.starts_with("Apple M") => layer |_| timing::Clock::Ticks;
    "constant-profiles": Rusticl, if |it| it.driver_version.starts_with("22.") => layer |_| timing::Clock::Constants;

    "nvidia-large-fill": Nvidia => layer memory::LargeFill;
    "late-allocation": Nvidia => layer |_| memory::LateAllocation::default();
    "fatal-migration": Nvidia => layer memory::GatedMigration::new;
    "overlapping-sub-buffers": Nvidia => layer memory::Overlaps::new;
    "callback-told-of-success": Nvidia => layer |_| callbacks::AlwaysSuccess;
    "parameterless-kernel": Nvidia => layer |_| programs::Misassembly;
    "sub-buffer-copy": Pocl | Rusticl => layer memory::SubBufferCopy::new;
    "apple-eventless-fill": Apple => layer memory::EventlessFill;
    "apple-static-write": Apple, if |it| is_gpu(it) => layer |_| memory::StaticWrite;
    "apple-2gib-buffer": Apple => layer memory::LargeBuffer;

    "intel-over-4gib": Intel, if |it| is_gpu(it) => layer programs::WideAddresses::new;
    "apple-cpu-groups": Apple, if |it| !is_gpu(it) => layer |_| programs::LocalMemory::SingleItems;
    "apple-radeon-local": Apple, if |it| it.vendor == "AMD" => layer |_| programs::LocalMemory::UpTo32Kib;
    "amd-rejects-w": AmdApp => layer |_| programs::Dialect::RefusesW;
    "apple-quoted-include": Apple => layer |_| programs::Dialect::EscapesSpaces;
    "pocl-quoted-include": Pocl => layer |_| programs::Dialect::KeepsQuotes;
}
