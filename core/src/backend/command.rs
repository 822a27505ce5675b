//! Commands: the work of a queue, as data.

use std::fmt;

use super::{
    EventId, Launch, MapRequest, Mapping, MemoryId, Pitch, QueueId, Region, Site, Source, Target,
};

/// A command on its way into a queue.
///
/// A layer amends one with struct update syntax: `Submission { after: &more, ..submission }`.
#[derive(Debug)]
pub struct Submission<'a> {
    /// The queue.
    pub queue: QueueId,
    /// The work.
    pub command: Command<'a>,
    /// The events that must complete first.
    pub after: &'a [EventId],
    /// Whether the caller wants the command's event. Events are costly on real drivers.
    pub wants_event: bool,
    /// For a read or a map, the size of the elements that the host will see, or 0 if it is unknown.
    /// By this a checking backend tells a never-written element from padding.
    pub element_bytes: usize,
    /// Who asks.
    pub site: Site,
}

impl<'a> Submission<'a> {
    /// A submission that waits for nothing and wants no event.
    #[track_caller]
    pub fn new(queue: QueueId, command: Command<'a>) -> Self {
        Self {
            queue,
            command,
            after: &[],
            wants_event: false,
            element_bytes: 0,
            site: Site::here(),
        }
    }

    /// A marker behind all that a queue holds, whose event is wanted.
    pub fn marker(queue: QueueId, site: Site) -> Self {
        Self { wants_event: true, site, ..Self::new(queue, Command::Marker) }
    }

    /// A copy to pass on, so that a layer can look at this one afterwards, or try again.
    #[inline]
    pub fn reborrow(&mut self) -> Submission<'_> {
        Submission { command: self.command.reborrow(), ..*self }
    }
}

/// Work for a queue.
#[derive(Debug)]
pub enum Command<'a> {
    /// Copies from a memory object to the host.
    Read {
        /// What to read.
        from: Region,
        /// Where to put it, from the first byte on.
        to: Target<'a>,
        /// The host memory's layout, unless a span is read.
        pitch: Pitch,
    },
    /// Copies from the host to a memory object.
    Write {
        /// What to write, from the first byte on.
        from: Source<'a>,
        /// Where to put it.
        to: Region,
        /// The host memory's layout, unless a span is written.
        pitch: Pitch,
    },
    /// Copies between two areas of one kind and size, or between pixels and a span.
    Copy {
        /// The source.
        from: Region,
        /// The destination.
        to: Region,
    },
    /// Repeats a pattern over a span, or paints pixels.
    Fill {
        /// The destination.
        to: Region,
        /// For a span, 1, 2, 4 and so on up to 128 bytes. For pixels, a `float4`, `int4` or `uint4`.
        pattern: &'a [u8],
    },
    /// Makes a region visible to the host.
    Map {
        /// What to map.
        request: MapRequest,
        /// Where the backend leaves the result.
        mapping: &'a mut Option<Mapping>,
    },
    /// Ends a mapping. The backend takes it out if it accepts the command.
    Unmap(&'a mut Option<Mapping>),
    /// Moves memory objects to where they will be needed.
    Migrate(&'a [MemoryId], Migration),
    /// Runs a kernel.
    Launch(Launch<'a>),
    /// Completes after its wait list or, if that is empty, after all earlier commands of the queue.
    Marker,
    /// A marker that also holds back all later commands of the queue.
    Barrier,
}

bitflags::bitflags! {
    /// `cl_mem_migration_flags`. With none set, the contents move to the queue's device.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Migration: u64 {
        /// Move to the host instead.
        const TO_HOST = 1;
        /// Leave the contents behind: they become undefined.
        const DISCARD = 1 << 1;
    }
}

impl Command<'_> {
    /// The same command for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> Command<'_> {
        match *self {
            Self::Read { from, ref mut to, pitch } => {
                Command::Read { from, to: to.reborrow(), pitch }
            }
            Self::Write { ref from, to, pitch } => Command::Write { from: from.clone(), to, pitch },
            Self::Copy { from, to } => Command::Copy { from, to },
            Self::Fill { to, pattern } => Command::Fill { to, pattern },
            Self::Map { request, ref mut mapping } => Command::Map { request, mapping },
            Self::Unmap(ref mut mapping) => Command::Unmap(mapping),
            Self::Migrate(memory, migration) => Command::Migrate(memory, migration),
            Self::Launch(launch) => Command::Launch(launch),
            Self::Marker => Command::Marker,
            Self::Barrier => Command::Barrier,
        }
    }

    /// Whether enqueueing it flushes the queue and blocks the caller.
    #[inline]
    pub fn blocks(&self) -> bool {
        matches!(
            self,
            Self::Read { to: Target::Slice(_), .. }
                | Self::Write { from: Source::Slice(_), .. }
                | Self::Map { request: MapRequest { blocking: true, .. }, .. }
        )
    }
}

macro_rules! kinds {
    ($($variant:ident $name:literal,)*) => {
        /// Names one variant of [`Command`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum CommandKind {
            $(#[doc = concat!("[`Command::", stringify!($variant), "`]")] $variant,)*
        }

        impl CommandKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in messages.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl Command<'_> {
            /// Which variant this is.
            #[inline]
            pub fn kind(&self) -> CommandKind {
                match self {
                    $(Self::$variant { .. } => CommandKind::$variant,)*
                }
            }
        }
    };
}

kinds! {
    Read "read", Write "write", Copy "copy", Fill "fill", Map "map", Unmap "unmap",
    Migrate "migrate", Launch "launch", Marker "marker", Barrier "barrier",
}

impl fmt::Display for CommandKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
