//! What each driver is known to get wrong.

use std::time::Duration;

use cladding_core::info::DeviceInfo;

use crate::{Case, Need, Verdict};

/// A known fault of one driver, and the cases that show it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Deviation {
    driver: Driver,
    /// What the driver does and, if no layer mends it, why none does.
    pub explanation: &'static str,
    /// Whether the cases pass under the layers that the driver gets by default.
    pub is_mended: bool,
    /// How it shows.
    pub course: Course,
    /// The names of the cases that fail on the bare driver, or of their groups.
    pub cases: &'static [&'static str],
}

/// How a [`Deviation`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Course {
    /// Its cases fail every time.
    Certain,
    /// They fail in some runs.
    Erratic,
    /// They can take the device down, for other processes too, and so are not to be run.
    Fatal,
}

impl Deviation {
    /// Every known deviation.
    pub const ALL: &[Self] = TABLE;

    /// A time limit that is enough to see a known fault of this case once more, where that can be
    /// said. A build may take any time, and would pass for a hang.
    pub fn time_limit(case: &Case) -> Option<Duration> {
        let builds = |need: &Need| matches!(need, Need::Compiler | Need::Builds | Need::SpirV);
        (!case.needs().iter().any(builds)).then_some(Duration::from_secs(2))
    }

    /// The deviation that explains a fault of this case on any version of this device's driver.
    pub fn find(device: &DeviceInfo, case: &Case) -> Option<&'static Self> {
        let names = |name: &&str| *name == case.name() || *name == case.group();
        Self::ALL.iter().find(|row| row.driver.runs(device) && row.cases.iter().any(names))
    }

    /// The deviation that may explain this verdict whatever the case: a crash that strikes at
    /// random. It does not explain one that a second run repeats.
    pub fn find_stray(device: &DeviceInfo, verdict: &Verdict) -> Option<&'static Self> {
        let is_crash = matches!(verdict, Verdict::Crashed(_));
        (is_crash && STRAY_WRITE.driver.runs(device)).then_some(&STRAY_WRITE)
    }

    /// Whether its cases fail under the default layers or, if `is_layered` is false, under none.
    pub fn shows(&self, is_layered: bool) -> bool {
        !(is_layered && self.is_mended)
    }

    /// Whether the device must show it, having the very driver version on which it always did.
    pub fn is_certain_on(&self, device: &DeviceInfo) -> bool {
        self.course == Course::Certain && device.driver_version.starts_with(self.driver.version)
    }

    const fn with(self, course: Course) -> Self {
        Self { course, ..self }
    }
}

/// How a driver is recognised.
#[derive(Clone, Copy, Debug)]
struct Driver {
    /// How its platform's name starts.
    platform: &'static str,
    /// A part of the device's version, where one platform has several drivers.
    variant: &'static str,
    /// How the driver version starts on which the faults were seen.
    version: &'static str,
}

impl Driver {
    const fn new(platform: &'static str, version: &'static str) -> Self {
        Self { platform, variant: "", version }
    }

    fn runs(&self, device: &DeviceInfo) -> bool {
        device.platform.name.starts_with(self.platform) && device.version.contains(self.variant)
    }
}

const MOCK: Driver = Driver::new("cladding mock", "");
const POCL: Driver = Driver::new("Portable Computing Language", "3.1");
const POCL_REMOTE: Driver = Driver { variant: "pocl-remote", version: "6.0", ..POCL };
const RUSTICL: Driver = Driver::new("rusticl", "22.3");
const NVIDIA: Driver = Driver::new("NVIDIA CUDA", "580.");
const INTEL_CPU: Driver = Driver::new("Intel(R) OpenCL", "2026.");

const fn left(
    driver: Driver,
    explanation: &'static str,
    cases: &'static [&'static str],
) -> Deviation {
    Deviation { driver, explanation, is_mended: false, course: Course::Certain, cases }
}

const fn mended(
    driver: Driver,
    explanation: &'static str,
    cases: &'static [&'static str],
) -> Deviation {
    Deviation { is_mended: true, ..left(driver, explanation, cases) }
}

const STRAY_WRITE: Deviation = left(
    POCL_REMOTE,
    "now and then a thread of the driver writes to the stack of a call that has returned",
    &[],
)
.with(Course::Erratic);

const LOST_CALLBACKS: &[&str] = &[
    "failure::a_callback_comes_for_a_failed_command",
    "failure::a_callback_comes_for_a_failed_user_event",
    "failure::a_future_resolves_when_its_command_fails",
];

/// The first row that fits is used, so a variant comes before its platform's other rows.
const TABLE: &[Deviation] = &[
    left(
        MOCK,
        "its clock counts work done, and not time passed, so that a seed replays exactly",
        &["profiling::times_are_nanoseconds"],
    ),
    mended(
        POCL_REMOTE,
        "the pitch of host memory is ignored",
        &["rects::gaps_in_host_memory_are_left_alone"],
    ),
    mended(
        POCL_REMOTE,
        "a buffer loses its initial contents if its first command fails",
        &["failure::a_failed_write_changes_nothing_and_hands_its_memory_back"],
    )
    .with(Course::Erratic),
    mended(
        POCL_REMOTE,
        "arrays and maps hold wrong pixels and buffer images are missing, so a layer hides images",
        &["images", "formats", "samplers"],
    )
    .with(Course::Erratic),
    left(
        POCL_REMOTE,
        "a kernel is given the start of a sub-buffer's parent, so a layer refuses the launch",
        &["sub_buffers::a_kernel_sees_only_the_part"],
    ),
    left(
        POCL_REMOTE,
        "a kernel's required group size, preferred multiple and local memory are all given as 0",
        &["kernels::a_kernel_knows_its_limits", "kernels::a_required_group_size_is_known_and_used"],
    ),
    left(
        POCL_REMOTE,
        "headers in memory do not reach the server's compiler",
        &["linking::headers_are_given_in_memory"],
    ),
    left(
        POCL_REMOTE,
        "a linked program has no argument info, so its arguments go unchecked",
        &["linking::objects_are_linked"],
    ),
    left(POCL_REMOTE, "a link that takes a library fails", &["linking::a_library_is_linked_again"]),
    left(
        POCL_REMOTE,
        "the binary of an object or a linked program can kill the server, so a layer refuses it",
        &[
            "linking::the_binary_of_a_linked_program_loads",
            "linking::the_binary_of_an_object_is_linked",
        ],
    )
    .with(Course::Fatal),
    left(
        POCL_REMOTE,
        "the platform claims a host timer, and the device cannot read it",
        &["devices::both_timers_advance"],
    ),
    mended(
        POCL_REMOTE,
        "the bare driver hangs, and ending its process can kill the server",
        &["failure::a_command_behind_a_failed_event_fails"],
    )
    .with(Course::Fatal),
    mended(POCL, "the callbacks of an event that fails are never made", LOST_CALLBACKS),
    mended(
        POCL,
        "a command behind an event that has failed already stays queued for ever",
        &["failure::a_command_behind_a_failed_event_fails"],
    ),
    mended(
        POCL,
        "no header is found in a folder whose name has a space",
        &["programs::a_folder_with_spaces_is_searched_for_includes"],
    ),
    mended(
        POCL,
        "a copy of a rectangle or of pixels crashes the process if it names a sub-buffer",
        &[
            "rects::a_rectangle_is_copied_between_sub_buffers",
            "rects::a_box_is_copied_between_siblings_of_two_layouts",
            "images::pixels_are_copied_to_and_from_a_sub_buffer",
        ],
    ),
    left(
        POCL,
        "filling a 1D buffer image crashes the process, so a layer refuses it",
        &["images::a_buffer_image_transfers"],
    ),
    mended(RUSTICL, "the callbacks of an event that fails are never made", LOST_CALLBACKS),
    mended(
        RUSTICL,
        "a callback runs with its event locked, so asking about that deadlocks",
        &["callbacks::a_callback_asks_about_its_own_event"],
    ),
    mended(
        RUSTICL,
        "a command starts only once its own queue is flushed",
        &[
            "queues::an_unflushed_event_orders_another_queue",
            "callbacks::a_callback_comes_without_a_flush",
        ],
    ),
    mended(
        RUSTICL,
        "a copy to an image counts a sub-buffer's offset twice",
        &["images::pixels_are_copied_to_and_from_a_sub_buffer"],
    ),
    left(
        RUSTICL,
        "the times of every command are 0, 1, 2 and 3, and only the driver knows better",
        &["profiling::a_command_starts_after_the_one_before", "profiling::times_are_nanoseconds"],
    ),
    left(
        RUSTICL,
        "the compiler's warnings never reach the log of a build that succeeds",
        &["programs::a_warning_is_logged"],
    ),
    left(
        RUSTICL,
        "an unknown option fails the build with the code for an error in the source",
        &["programs::an_unknown_option_is_refused"],
    ),
    left(
        RUSTICL,
        "the compiler gives objects different versions of SPIR-V, which its linker then refuses",
        &[
            "linking::objects_are_linked",
            "linking::a_library_is_linked_again",
            "linking::the_binary_of_a_linked_program_loads",
            "linking::the_binary_of_an_object_is_linked",
        ],
    ),
    left(
        RUSTICL,
        "a damaged binary aborts the process, which is why loading one is `unsafe`",
        &["linking::junk_is_no_binary"],
    ),
    left(
        RUSTICL,
        "a map of a 1D array points at the wrong place, so a layer refuses it",
        &["images::a_1d_array_transfers"],
    ),
    left(
        RUSTICL,
        "a transfer takes the offset in a 1D buffer image as bytes, so a layer refuses one",
        &["images::a_buffer_image_transfers", "images::a_buffer_image_shares_the_buffers_memory"],
    ),
    left(
        RUSTICL,
        "`get_image_channel_order` gives no `CLK_` constant, inside the compiled kernel",
        &["samplers::a_kernel_knows_the_channel_order"],
    ),
    mended(
        INTEL_CPU,
        "a command that failed with a user event has the status of a complete one",
        &[
            "failure::a_failure_reaches_the_commands_that_wait",
            "failure::a_callback_added_after_a_failure_gets_the_failure",
            "failure::a_future_resolves_when_its_command_fails",
        ],
    ),
    mended(
        NVIDIA,
        "for a moment after a command has failed, a finish of its queue fails too",
        &[
            "closing::closing_fails_an_unset_user_event",
            "failure::a_dropped_user_event_fails",
            "failure::a_failure_reaches_the_commands_that_wait",
            "failure::a_failure_reaches_another_queue",
            "failure::a_callback_added_after_a_failure_gets_the_failure",
        ],
    )
    .with(Course::Erratic),
    mended(
        NVIDIA,
        "the callback of an event that fails is told of success",
        &[
            "failure::a_callback_comes_for_a_failed_command",
            "failure::a_callback_comes_for_a_failed_user_event",
        ],
    ),
    left(
        NVIDIA,
        "sub-buffers that overlap lose data and crash, so a layer refuses them",
        &[
            "sub_buffers::a_copy_runs_between_siblings",
            "sub_buffers::overlapping_parts_are_dropped_oldest_first",
        ],
    ),
    mended(
        NVIDIA,
        "with argument info, a kernel that has no parameters fails to assemble",
        &["kernels::a_kernel_without_arguments_runs"],
    ),
    left(
        NVIDIA,
        "logs ignore `#line`, so each macro that is defined in front of the source shifts their lines",
        &["programs::a_syntax_error_is_logged_with_its_line"],
    ),
    left(
        NVIDIA,
        "an unknown option fails the build with the code for an error in the source",
        &["programs::an_unknown_option_is_refused"],
    ),
];
