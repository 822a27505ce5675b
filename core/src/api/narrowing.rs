//! Passes 64-bit values to the 32-bit parameters of a kernel that asks for it.

use super::types::{BuiltIn, Scalar};
use super::{Argument, Kernel, KernelArg};
use crate::backend::Arg;
use crate::{Result, error};

/// What stands in for a 64-bit value.
pub(super) enum Narrow {
    Int(i32),
    Uint(u32),
    Float(f32),
}

impl Narrow {
    /// The stand-in if there is one, and otherwise `wide`.
    pub(super) fn or<'a>(this: &'a Option<Self>, wide: Argument<'a>) -> Argument<'a> {
        match this {
            Some(Self::Int(value)) => value.argument(),
            Some(Self::Uint(value)) => value.argument(),
            Some(Self::Float(value)) => value.argument(),
            None => wide,
        }
    }
}

impl Kernel {
    pub(super) fn narrow(&self, index: usize, argument: Argument<'_>) -> Result<Option<Narrow>> {
        let given = argument.built_in();
        let (Arg::Bytes(bytes), Some(BuiltIn { scalar, width: 1 })) = (argument.arg, given) else {
            return Ok(None);
        };
        let (Ok(bytes), true) = (<[u8; 8]>::try_from(bytes), self.narrows_to(index, given)) else {
            return Ok(None);
        };
        let too_wide = |value: i128| {
            let param = self.info().describe(index);
            error!(INVALID_ARG_VALUE, "{param}: {value} does not fit in 32 bits")
        };
        let (signed, unsigned) = (i64::from_ne_bytes(bytes), u64::from_ne_bytes(bytes));
        Ok(Some(match scalar {
            Scalar::Long => Narrow::Int(signed.try_into().map_err(|_| too_wide(signed.into()))?),
            Scalar::Ulong => {
                Narrow::Uint(unsigned.try_into().map_err(|_| too_wide(unsigned.into()))?)
            }
            _ => Narrow::Float(f64::from_ne_bytes(bytes) as f32),
        }))
    }

    /// Calls `launch` with the arguments narrowed.
    #[cold]
    pub(super) fn with_narrowed<R>(
        &self,
        typed: &[Argument<'_>],
        launch: impl FnOnce(&[Argument<'_>], &[Arg<'_>]) -> Result<R>,
    ) -> Result<R> {
        let narrow = typed.iter().enumerate().map(|(index, &wide)| self.narrow(index, wide));
        let narrow: Vec<_> =
            narrow.collect::<Result<_>>().map_err(|error| self.blame("launch", error))?;
        let pairs = narrow.iter().zip(typed);
        Argument::lowering(pairs.map(|(narrow, &wide)| Narrow::or(narrow, wide)), launch)
    }
}
