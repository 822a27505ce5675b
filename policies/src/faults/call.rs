//! The calls that can be made to fail, and the codes that the specification gives each.

use std::fmt;
use std::str::FromStr;

use cladding_core::backend::CommandKind;
use cladding_core::{Code, Error, error};

macro_rules! calls {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// A kind of call that can fail.
        ///
        /// Giving something up is not among them, since no program could recover from that.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Call {
            $($(#[$doc])* $variant,)*
            /// Enqueueing a command of this kind.
            Command(CommandKind),
        }

        impl Call {
            /// Every kind.
            pub fn all() -> impl Iterator<Item = Self> {
                let commands = CommandKind::ALL.iter().copied().map(Self::Command);
                [$(Self::$variant),*].into_iter().chain(commands)
            }

            /// Its name in the text of a fault.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Command(kind) => kind.name(),
                }
            }
        }
    };
}

calls! {
    /// Creating a queue.
    CreateQueue "queue",
    /// Creating a buffer, a sub-buffer or an image.
    CreateMemory "memory",
    /// Allocating pinned host memory.
    AllocateHost "pinned",
    /// Creating a sampler.
    CreateSampler "sampler",
    /// Building, compiling or linking.
    Build "build",
    /// Creating a kernel.
    CreateKernel "kernel",
    /// Creating a user event.
    CreateUserEvent "user-event",
    /// Registering a callback.
    OnStage "callback",
    /// Flushing a queue.
    Flush "flush",
    /// Finishing a queue.
    Finish "finish",
    /// Waiting for events.
    Wait "wait",
}

impl Call {
    /// The codes with which a valid call of this kind can fail, the most usual first.
    pub fn codes(self) -> &'static [Code] {
        use CommandKind::{Barrier, Map, Marker, Unmap};
        const DEVICE: Code = Code::OUT_OF_RESOURCES;
        const HOST: Code = Code::OUT_OF_HOST_MEMORY;
        const MEMORY: Code = Code::MEM_OBJECT_ALLOCATION_FAILURE;
        match self {
            Self::Build => &[Code::BUILD_PROGRAM_FAILURE, DEVICE, HOST],
            Self::CreateMemory | Self::AllocateHost => &[MEMORY, DEVICE, HOST],
            Self::Command(Map) => &[Code::MAP_FAILURE, MEMORY, DEVICE, HOST],
            Self::Command(Marker | Barrier | Unmap) => &[DEVICE, HOST],
            Self::Command(_) => &[DEVICE, MEMORY, HOST],
            _ => &[DEVICE, HOST],
        }
    }
}

impl From<CommandKind> for Call {
    fn from(kind: CommandKind) -> Self {
        Self::Command(kind)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Call {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named = |call: &Self| call.name().eq_ignore_ascii_case(name);
        Self::all().find(named).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            error!(INVALID_VALUE, "`{name}` is no call that can fail")
                .with_cure(format!("choose among {}", names.join(", ")))
        })
    }
}
