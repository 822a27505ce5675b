//! Handles: the cheap names of a backend's objects.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::Code;

/// What a [`Table`](super::Table) needs of its keys.
pub trait Handle: Copy + Eq + Hash + Ord + fmt::Display + Into<Object> {
    /// The code for a handle of this kind that names nothing.
    const INVALID: Code;

    /// The handle numbered `serial` in the table `owner`.
    fn new(owner: u32, serial: u64) -> Self;

    /// The table that gave it out, which tells contexts apart.
    fn owner(self) -> u32;

    /// Its number, counted from 1 in order of creation and never used again.
    fn serial(self) -> u64;
}

macro_rules! handles {
    ($($variant:ident($type:ident) $noun:literal $invalid:ident,)*) => {
        /// A handle of any kind. They sort in an order in which they can be released.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Object {
            $(#[doc = concat!("Any ", $noun, ".")] $variant($type),)*
        }

        impl fmt::Display for Object {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant(id) => id.fmt(f),)*
                }
            }
        }

        $(
            #[doc = concat!("Names one ", $noun, " of one context, and owns neither.")]
            #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
            pub struct $type {
                serial: u64,
                owner: u32,
            }

            impl Handle for $type {
                const INVALID: Code = Code::$invalid;

                fn new(owner: u32, serial: u64) -> Self {
                    Self { serial, owner }
                }

                fn owner(self) -> u32 {
                    self.owner
                }

                fn serial(self) -> u64 {
                    self.serial
                }
            }

            // Neither the hash nor the text depends on the owner, which varies between runs.
            impl Hash for $type {
                #[inline]
                fn hash<H: Hasher>(&self, state: &mut H) {
                    state.write_u64(self.serial);
                }
            }

            impl fmt::Display for $type {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    write!(f, "{} {}", $noun, self.serial)
                }
            }

            impl fmt::Debug for $type {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    fmt::Display::fmt(self, f)
                }
            }

            impl From<$type> for Object {
                fn from(id: $type) -> Self {
                    Self::$variant(id)
                }
            }
        )*
    };
}

handles! {
    Event(EventId) "event" INVALID_EVENT,
    Kernel(KernelId) "kernel" INVALID_KERNEL,
    Program(ProgramId) "program" INVALID_PROGRAM,
    Sampler(SamplerId) "sampler" INVALID_SAMPLER,
    Memory(MemoryId) "memory object" INVALID_MEM_OBJECT,
    Queue(QueueId) "queue" INVALID_COMMAND_QUEUE,
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
