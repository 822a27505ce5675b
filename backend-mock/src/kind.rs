//! The kinds of finding, with the names that reports and options use.

use std::fmt;
use std::str::FromStr;

use cladding_core::{Error, error};
use cladding_opencl_c::run::FindingKind;

macro_rules! kinds {
    (
        kernel { $($(#[$kernel_doc:meta])* $kernel:ident,)* }
        host { $($(#[$host_doc:meta])* $host:ident $name:literal,)* }
    ) => {
        /// The class of a [`Finding`](crate::Finding).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$kernel_doc])* $kernel,)*
            $($(#[$host_doc])* $host,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kernel,)* $(Self::$host,)*];

            /// Its name, such as `out-of-bounds`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kernel => FindingKind::$kernel.name(),)*
                    $(Self::$host => $name,)*
                }
            }

            pub(crate) fn of_kernel(kind: FindingKind) -> Self {
                match kind {
                    $(FindingKind::$kernel => Self::$kernel,)*
                }
            }

            pub(crate) fn in_kernel(self) -> Option<FindingKind> {
                match self {
                    $(Self::$kernel => Some(FindingKind::$kernel),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    kernel {
        /// A kernel reached outside a buffer, an image or an array.
        OutOfBounds,
        /// A kernel used a pointer to nothing.
        InvalidPointer,
        /// A kernel used an address that does not suit its type.
        Misaligned,
        /// A kernel wrote read-only memory, or read write-only memory.
        Permission,
        /// Two work-items of one launch raced.
        DataRace,
        /// A kernel used a value that nothing had defined.
        UndefinedValue,
        /// The work-items of a group did not all reach one barrier.
        BarrierDivergence,
        /// A kernel ran past its budget.
        StepBudget,
        /// A kernel called a built-in function in a way that is undefined.
        InvalidCall,
    }
    host {
        /// Two commands use the same bytes, one of them writes, and nothing orders them.
        MissingWait "missing-wait",
        /// The host waited for work that it never flushed.
        MissingFlush "missing-flush",
        /// The host or a command waits for something that never happens.
        Deadlock "deadlock",
        /// A command used a memory object while it was mapped.
        UseWhileMapped "use-while-mapped",
        /// The host wrote through a mapping that was made for reading.
        WriteToReadMap "write-to-read-map",
        /// The host read back elements that nothing had written.
        UnwrittenRead "unwritten-read",
        /// The host changed memory that a transfer was still using.
        HostMemoryChanged "host-memory-changed",
        /// A callback made a call that may block.
        BlockingInCallback "blocking-in-callback",
        /// An object was released while a command waited on an unset user event.
        EarlyRelease "early-release",
        /// An object was released more often than it was retained.
        OverRelease "over-release",
        /// An object was used after its last release.
        UseAfterRelease "use-after-release",
        /// A kernel was launched with an argument that had been released.
        ReleasedArgument "released-argument",
        /// An object was never released, or a mapping never ended.
        Leak "leak",
        /// A callback or a stub panicked.
        Panic "panic",
        /// The mock could not run a launch that it had accepted.
        CannotRun "cannot-run",
        /// The driver that is being modelled would crash here.
        DriverCrash "driver-crash",
        /// The driver that is being modelled would hang here.
        DriverHang "driver-hang",
    }
}

impl Kind {
    /// Whether it is often the mere result of another finding.
    pub(crate) fn is_symptom(self) -> bool {
        matches!(self, Self::UnwrittenRead | Self::UndefinedValue | Self::Leak)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let kinds = Self::ALL.iter().copied();
        let named = |kind: &Self| kind.name().eq_ignore_ascii_case(name);
        kinds.clone().find(named).ok_or_else(|| {
            let names: Vec<_> = kinds.map(Self::name).collect();
            error!(INVALID_VALUE, "`{name}` is no kind of finding")
                .with_cure(format!("choose among {}", names.join(", ")))
        })
    }
}
