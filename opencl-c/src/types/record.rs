//! Structures and unions, and their layout.

use rustc_hash::FxHashMap;

use super::{Qualified, Scalar, Type, Types};
use crate::arena::Id;
use crate::diagnostic::{Result, bail, object_too_large};
use crate::lex::{Symbol, Symbols};
use crate::limits;
use crate::source::Span;

#[derive(Debug, Default)]
pub(crate) struct Record {
    /// What messages call it.
    pub name: String,
    pub is_union: bool,
    /// Unknown until its definition ends.
    pub size: Option<u64>,
    pub align: u64,
    pub fields: Vec<Field>,
    /// The index of the field that has each name, or is a nameless record that holds it.
    pub index: FxHashMap<Symbol, usize>,
    /// Whether a field at any depth is `const`.
    pub has_const: bool,
    /// Whether a field at any depth is a pointer.
    pub has_pointer: bool,
    /// Whether a field at any depth has a size that the host cannot know.
    pub has_unportable: bool,
}

impl Record {
    /// What stands for the tag in the name of a record that has none.
    pub(crate) const NAMELESS: &str = "{...}";

    pub(crate) fn is_nameless(&self) -> bool {
        self.name.ends_with(Self::NAMELESS)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub name: Symbol,
    pub of: Qualified,
    pub offset: u64,
}

/// A field as it was declared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub name: Symbol,
    pub of: Qualified,
    pub span: Span,
    pub is_packed: bool,
    /// The least alignment that an attribute asks for.
    pub align: u64,
}

impl Types {
    /// Completes a record whose own alignment must be at least `align`.
    pub(crate) fn lay_out(
        &mut self,
        id: Id<Record>,
        members: &[Member],
        align: u64,
        symbols: &Symbols,
    ) -> Result<()> {
        let Record { name, is_union, .. } = &self.records[id];
        let mut record =
            Record { name: name.clone(), is_union: *is_union, align, ..Record::default() };
        let mut size = 0_u64;
        for (index, member) in members.iter().enumerate() {
            let Member { name, mut of, span, .. } = *member;
            let bytes = match self.size(of.ty) {
                Some(bytes) => bytes,
                None if matches!(of.ty, Type::Array(..)) && index + 1 == members.len() => 0,
                None => {
                    bail!(span, "a field cannot have the incomplete type `{}`", self.name(of.ty))
                }
            };
            let natural = self.align(of);
            let align = member.align.max(if member.is_packed { 1 } else { natural });
            if align < natural {
                of.qualifiers.align = Some(align.ilog2() as u8);
            }
            let offset = if record.is_union { 0 } else { size.next_multiple_of(align) };
            size = size.max(offset + bytes);
            record.align = record.align.max(align);
            if size.next_multiple_of(record.align) > limits::OBJECT_BYTES {
                return Err(object_too_large(span));
            }

            let mut names = vec![name];
            record.has_const |= of.qualifiers.is_const;
            record.has_unportable |= of.qualifiers.is_address_sized;
            match self.innermost(of.ty) {
                Type::Pointer(_) => record.has_pointer = true,
                Type::Number(Scalar::Bool, _) => record.has_unportable = true,
                Type::Record(inner) => {
                    let inner = &self.records[inner];
                    record.has_const |= inner.has_const;
                    record.has_pointer |= inner.has_pointer;
                    record.has_unportable |= inner.has_unportable;
                    if name == Symbol::EMPTY {
                        names = inner.index.keys().copied().collect();
                    }
                }
                Type::Image(..) | Type::Sampler | Type::Event => {
                    bail!(span, "a field cannot have the type `{}`", self.name(of.ty))
                }
                _ => {}
            }
            for name in names {
                if record.index.insert(name, index).is_some() {
                    bail!(span, "there is already a field named `{}`", &symbols[name]);
                }
            }
            record.fields.push(Field { name, of, offset });
        }
        record.size = Some(size.next_multiple_of(record.align));
        self.records[id] = record;
        Ok(())
    }
}
