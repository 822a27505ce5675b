//! The binary operators: their spelling, precedence and meaning on constants.

use crate::lex::{Punct, Token, TokenKind};
use crate::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Binary {
    Mul, Div, Rem, Add, Sub, Shl, Shr, Lt, Gt, Le, Ge, Eq, Ne, And, Xor, Or, LogicalAnd, LogicalOr,
}

/// Each operator with its token, its assigning token and its precedence.
const TABLE: [(Binary, Punct, Option<Punct>, u8); 18] = [
    (Binary::Mul, Punct::Star, Some(Punct::StarAssign), 10),
    (Binary::Div, Punct::Slash, Some(Punct::SlashAssign), 10),
    (Binary::Rem, Punct::Percent, Some(Punct::PercentAssign), 10),
    (Binary::Add, Punct::Plus, Some(Punct::PlusAssign), 9),
    (Binary::Sub, Punct::Minus, Some(Punct::MinusAssign), 9),
    (Binary::Shl, Punct::ShiftLeft, Some(Punct::ShiftLeftAssign), 8),
    (Binary::Shr, Punct::ShiftRight, Some(Punct::ShiftRightAssign), 8),
    (Binary::Lt, Punct::Less, None, 7),
    (Binary::Gt, Punct::Greater, None, 7),
    (Binary::Le, Punct::LessEqual, None, 7),
    (Binary::Ge, Punct::GreaterEqual, None, 7),
    (Binary::Eq, Punct::Equal, None, 6),
    (Binary::Ne, Punct::NotEqual, None, 6),
    (Binary::And, Punct::Amp, Some(Punct::AmpAssign), 5),
    (Binary::Xor, Punct::Caret, Some(Punct::CaretAssign), 4),
    (Binary::Or, Punct::Pipe, Some(Punct::PipeAssign), 3),
    (Binary::LogicalAnd, Punct::AndAnd, None, 2),
    (Binary::LogicalOr, Punct::OrOr, None, 1),
];

impl Binary {
    /// The operator that `token` is, and its precedence.
    pub(crate) fn from_token(token: &Token) -> Option<(Self, u8)> {
        let punct = Self::candidate(token)?;
        TABLE.iter().find(|row| row.1 == punct).map(|row| (row.0, row.3))
    }

    /// The operator of a compound assignment such as `+=`.
    pub(crate) fn from_assignment(token: &Token) -> Option<Self> {
        let punct = Self::candidate(token)?;
        TABLE.iter().find(|row| row.2 == Some(punct)).map(|row| row.0)
    }

    /// Spares the usual ends of an expression a search of the table.
    fn candidate(token: &Token) -> Option<Punct> {
        match token.kind {
            TokenKind::Punct(
                Punct::Comma | Punct::Close | Punct::Semicolon | Punct::CloseSquare,
            ) => None,
            TokenKind::Punct(punct) => Some(punct),
            _ => None,
        }
    }

    pub(crate) fn text(self) -> &'static str {
        TABLE[self as usize].1.text()
    }

    pub(crate) fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Lt | Self::Gt | Self::Le | Self::Ge | Self::Eq | Self::Ne)
    }

    pub(crate) fn needs_integers(self) -> bool {
        self.is_shift() || matches!(self, Self::Rem | Self::And | Self::Xor | Self::Or)
    }

    /// For `&&` and `||`, the truth of the left operand that decides the result.
    pub(crate) fn short_circuit(self) -> Option<bool> {
        match self {
            Self::LogicalAnd => Some(false),
            Self::LogicalOr => Some(true),
            _ => None,
        }
    }

    pub(crate) fn gives_truth(self) -> bool {
        self.is_comparison() || self.short_circuit().is_some()
    }

    /// The result of a comparison, or `None` for another operator.
    pub(crate) fn compare<T: PartialOrd>(self, a: T, b: T) -> Option<bool> {
        Some(match self {
            Self::Lt => a < b,
            Self::Gt => a > b,
            Self::Le => a <= b,
            Self::Ge => a >= b,
            Self::Eq => a == b,
            Self::Ne => a != b,
            _ => return None,
        })
    }

    /// The result for two integers of type `scalar`, or `None` for a division by zero.
    pub(crate) fn on_integers(self, a: i128, b: i128, scalar: Scalar) -> Option<i128> {
        let shift = b & i128::from(scalar.bits() - 1);
        Some(scalar.wrap(match self {
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.checked_div(b)?,
            Self::Rem => a.checked_rem(b)?,
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Shl => a << shift,
            Self::Shr => a >> shift,
            Self::And => a & b,
            Self::Xor => a ^ b,
            Self::Or => a | b,
            Self::LogicalAnd => (a != 0 && b != 0).into(),
            Self::LogicalOr => (a != 0 || b != 0).into(),
            _ => self.compare(a, b)?.into(),
        }))
    }
}
