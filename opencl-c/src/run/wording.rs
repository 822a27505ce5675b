//! The wording of findings.

use std::fmt::{Display, Formatter, Result};

use super::{
    Access, AccessKind, Allocation, Finding, FindingKind, Origin, Place, Problem, Use, WorkItem,
};
use crate::ir::Space;

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "kernel `{}`: {}", self.kernel, self.problem)?;
        if self.count > 1 {
            write!(f, " ({} times)", self.count)?;
        }
        quote(f, &self.work_item, &self.place)?;
        match &self.problem {
            Problem::DataRace { other, .. } => match other.work_item {
                Some(item) => quote(f, &format_args!("{} by {item}", other.kind), &other.place),
                None => quote(f, &format_args!("{} within the group", other.kind), &other.place),
            },
            Problem::BarrierDivergence { other, waits_at } => match waits_at {
                Some(place) => quote(f, &format_args!("while {other} waits"), place),
                None => write!(f, "\n  while {other} has returned"),
            },
            _ => Ok(()),
        }
    }
}

fn quote(f: &mut Formatter<'_>, who: &dyn Display, place: &Place) -> Result {
    write!(f, "\n  {who} at {place}\n      {}", place.excerpt)
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::OutOfBounds { access, array: None } => {
                let Allocation { bytes, element_bytes, .. } = access.allocation;
                match (bytes.checked_div(element_bytes), bytes.checked_rem(element_bytes)) {
                    (Some(1), Some(0)) => write!(f, "out-of-bounds {access}, which has 1 element"),
                    (Some(n), Some(0)) => {
                        write!(f, "out-of-bounds {access}, which has {n} elements")
                    }
                    _ => write!(f, "out-of-bounds {access}, which has {bytes} bytes"),
                }
            }
            Self::OutOfBounds { access, array: Some(array) } => write!(
                f,
                "out-of-bounds {access}: it starts at byte {} of a member array of {} bytes",
                access.offset_bytes.wrapping_sub(array.start),
                array.end.wrapping_sub(array.start),
            ),
            Self::OutsideImage { kind, image, texel, size } => write!(
                f,
                "out-of-bounds {kind} of texel {texel:?} of {image}, whose size is {size:?}"
            ),
            Self::InvalidPointer { kind, null: true } => write!(f, "{kind} through a null pointer"),
            Self::InvalidPointer { kind, null: false } => {
                write!(f, "{kind} through a pointer to no memory of this launch")
            }
            Self::Misaligned { access, align_bytes } => write!(
                f,
                "misaligned {access}: offset {} is not a multiple of {align_bytes} bytes",
                access.offset_bytes
            ),
            Self::Permission(access) => match access.kind {
                AccessKind::Read | AccessKind::AtomicRead => {
                    write!(f, "{access}, which is write-only")
                }
                AccessKind::Write => write!(f, "{access}, which is read-only"),
                AccessKind::AtomicWrite => {
                    write!(f, "{access}, which is not both readable and writable")
                }
            },
            Self::DataRace { access, other } => {
                write!(f, "data race: {access} is not ordered with another's {}", other.kind)
            }
            Self::UndefinedValue { usage, origin } => {
                match usage {
                    Use::Branch => f.write_str("an undefined value decides a branch"),
                    Use::Address => f.write_str("an undefined value decides an address"),
                    Use::Argument => f.write_str("an undefined value is passed to a built-in"),
                    Use::Stored(access) => {
                        write!(f, "an undefined value is stored by the {access}")
                    }
                }?;
                write!(f, "; it comes from {origin}")
            }
            Self::BarrierDivergence { .. } => {
                f.write_str("the work-items of a group do not all reach the same barrier")
            }
            Self::StepBudget { steps } => write!(
                f,
                "stopped after {steps} steps; if this is no endless loop, raise the step budget"
            ),
            Self::InvalidCall(reason) => f.write_str(reason),
        }
    }
}

impl Display for FindingKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(self.name())
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Display for WorkItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let show = |id: &[usize; 3]| match self.dimensions {
            1 => id[0].to_string(),
            used => format!("{:?}", &id[..used.min(3)]),
        };
        write!(f, "work-item {} of group {}", show(&self.global), show(&self.group))
    }
}

fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Local => "local",
        Space::Global => "global",
    }
}

impl Display for Allocation {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{} `{}`", space_name(self.space), self.name)?;
        match &self.label {
            Some(label) => write!(f, " ({label})"),
            None => Ok(()),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self { kind, bytes, allocation, .. } = self;
        write!(f, "{bytes}-byte {kind} at element {} of {allocation}", self.element())
    }
}

impl Display for AccessKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic write",
        })
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Buffer(Some(label)) => write!(f, "never-written bytes of {label}"),
            Self::Buffer(None) => f.write_str("never-written bytes of a buffer"),
            Self::Argument(argument) => write!(f, "never-written bytes of {argument}"),
            Self::Variable { name, space } => {
                write!(f, "{} `{name}`, before it was written", space_name(*space))
            }
            Self::DivisionByZero(place) => write!(f, "a division by zero at {place}"),
            Self::WrongSpace(place) => write!(f, "a cast to the wrong address space at {place}"),
            Self::Unknown => f.write_str("memory that nothing wrote"),
        }
    }
}
