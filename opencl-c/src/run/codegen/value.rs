//! A variable's value in generated code: its bits, its taint, and a pointer's provenance.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::emitter::{Emitter, STEADY};
use crate::ir::Var;
use crate::run::abi::{Context, UNBOUNDED};
use crate::run::plan::{Doubt, Fixed, Regions};
use crate::run::taint::{UNDEFINED, UNFIT, splat};

#[derive(Clone, Copy)]
pub(super) struct Val {
    /// A number, or a pointer's offset.
    pub bits: Value,
    pub taint: Taint,
    /// A pointer's region.
    pub region: Option<Value>,
    /// The offsets that a pointer is confined to.
    pub bounds: Option<[Value; 2]>,
}

/// Whether a value is defined. Each word is zero if it is.
#[derive(Clone, Copy)]
pub(super) enum Taint {
    Clean,
    /// The value was computed, so any taint in the word spoils all of it.
    Whole(Value),
    /// A taint for each byte.
    Bytes(Value),
    /// A taint for each of this many bytes, from which the rest were computed.
    Extended(Value, u64),
}

impl Taint {
    /// The word that is zero just when the value is defined.
    pub(super) fn word(self) -> Option<Value> {
        match self {
            Self::Clean => None,
            Self::Whole(word) | Self::Bytes(word) | Self::Extended(word, _) => Some(word),
        }
    }
}

impl Val {
    pub(super) fn new(bits: Value, taint: Taint) -> Self {
        Self { bits, taint, region: None, bounds: None }
    }
}

impl Emitter<'_> {
    pub(super) fn get(&mut self, var: Var) -> Val {
        let ty = self.type_of(var);
        match self.plan.facts(var).fixed {
            Some(Fixed::Bits(bits)) => Val::new(self.constant(ty, bits), Taint::Clean),
            Some(Fixed::Start(region)) => self.start_of(region),
            Some(Fixed::Argument(offset)) => Val::new(self.argument(ty, offset), Taint::Clean),
            None => self.vals[var.index()].unwrap_or_else(|| self.zero(var)),
        }
    }

    /// Reads from the bytes of the arguments.
    pub(super) fn argument(&mut self, ty: Type, offset: usize) -> Value {
        let (context, field) = (self.context, offset_of!(Context, arguments) as i32);
        let arguments = self.ins().load(I64, STEADY, context, field);
        self.ins().load(ty, STEADY, arguments, offset as i32)
    }

    pub(super) fn get_all(&mut self, vars: &[Var]) -> Vec<Val> {
        vars.iter().map(|&var| self.get(var)).collect()
    }

    pub(super) fn set(&mut self, var: Var, val: Val) {
        self.vals[var.index()] = Some(val);
    }

    /// Zero, or a null pointer.
    pub(super) fn zero(&mut self, var: Var) -> Val {
        if self.is_pointer(var) {
            return self.start_of(Regions::NULL);
        }
        Val::new(self.constant(self.type_of(var), 0), Taint::Clean)
    }

    pub(super) fn taint_word(&mut self, taint: Taint) -> Value {
        taint.word().unwrap_or_else(|| self.word(0))
    }

    /// A taint for each byte of `val`, in a word.
    pub(super) fn taint_bytes(&mut self, val: Val) -> Value {
        let size = u64::from(self.value_type(val.bits).bytes());
        let (word, exact) = match val.taint {
            Taint::Clean => return self.word(0),
            Taint::Bytes(word) => return word,
            Taint::Whole(word) => (word, 0),
            Taint::Extended(word, exact) => (word, splat(0xFF, exact)),
        };
        let spoilt = self.word(splat(UNDEFINED | UNFIT, size) & !exact);
        let spoilt = self.ins().bor(word, spoilt);
        let spoilt = self.mask(spoilt, splat(0xFF, size));
        self.ins().select(word, spoilt, word)
    }

    /// The types of the values that carry `var` from block to block.
    pub(super) fn part_types(&self, var: Var) -> impl Iterator<Item = Type> + use<> {
        let facts = self.plan.facts(var);
        let words = usize::from(facts.doubt != Doubt::None)
            + usize::from(self.is_pointer(var) && facts.region().is_none())
            + 2 * usize::from(facts.narrowed);
        [self.type_of(var)].into_iter().chain(std::iter::repeat_n(I64, words))
    }

    /// Appends the parts of `val`, in the form that `var` is carried in.
    pub(super) fn take_apart(&mut self, var: Var, val: Val, parts: &mut Vec<Value>) {
        let facts = self.plan.facts(var);
        parts.push(val.bits);
        match facts.doubt {
            Doubt::None => {}
            Doubt::Whole => parts.push(self.taint_word(val.taint)),
            Doubt::Bytes => parts.push(self.taint_bytes(val)),
        }
        if self.is_pointer(var) && facts.region().is_none() {
            parts.push(self.region_of(val));
        }
        if facts.narrowed {
            parts.extend(self.bounds_of(val));
        }
    }

    /// Undoes [`take_apart`](Self::take_apart).
    pub(super) fn put_together(
        &mut self,
        var: Var,
        parts: &mut impl Iterator<Item = Value>,
    ) -> Val {
        let facts = self.plan.facts(var);
        let mut next = || parts.next().expect("there is a value for each part");
        let bits = next();
        let taint = match facts.doubt {
            Doubt::None => Taint::Clean,
            Doubt::Whole => Taint::Whole(next()),
            Doubt::Bytes => Taint::Bytes(next()),
        };
        let region = match facts.region() {
            Some(region) => Some(self.word(region.index() as u64)),
            None => self.is_pointer(var).then(&mut next),
        };
        let bounds = facts.narrowed.then(|| [next(), next()]);
        Val { bits, taint, region, bounds }
    }

    pub(super) fn region_of(&mut self, val: Val) -> Value {
        val.region.unwrap_or_else(|| self.word(Regions::NULL.index() as u64))
    }

    pub(super) fn bounds_of(&mut self, val: Val) -> [Value; 2] {
        val.bounds.unwrap_or_else(|| UNBOUNDED.map(|bound| self.word(bound as u64)))
    }
}
