//! The scalar and vector types that generated programs use.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: usize,
}

impl Type {
    pub(super) const INT: Self = Self { kind: Kind::Signed, bits: 32, lanes: 1 };

    pub(super) fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub(super) fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub(super) fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    pub(super) fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    /// What selects `lanes` from a value of this type.
    pub(super) fn swizzle(self, lanes: &[usize]) -> String {
        match self.lanes {
            1 => String::new(),
            2..=4 => {
                lanes.iter().fold(".".to_owned(), |text, &lane| text + ["x", "y", "z", "w"][lane])
            }
            _ => lanes.iter().fold(".s".to_owned(), |text, lane| format!("{text}{lane:x}")),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bits.ilog2() as usize - 3];
        match self.kind {
            Kind::Signed => f.write_str(integer)?,
            Kind::Unsigned => write!(f, "u{integer}")?,
            Kind::Float => f.write_str(if self.bits == 32 { "float" } else { "double" })?,
        }
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
