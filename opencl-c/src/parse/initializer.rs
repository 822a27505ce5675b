//! Initialisers, with C's designators and its braces that may be left out.

use super::Parser;
use crate::diagnostic::{Result, bail, nested_too_deeply};
use crate::lex::{Punct, Symbol, TokenKind};
use crate::limits;
use crate::source::Span;
use crate::tree::{Expr, Initializer};
use crate::types::{Scalar, Type};

/// An aggregate that is being filled, and the index of its next part.
#[derive(Clone, Copy)]
struct Level {
    ty: Type,
    offset: u64,
    index: u64,
}

impl Parser<'_> {
    /// Reads what follows `=`. The type comes back with its length, if it is an array without one.
    pub(super) fn initializer(&mut self, ty: Type) -> Result<(Type, Initializer)> {
        let start = self.peek().span;
        if !matches!(ty, Type::Array(..)) {
            self.check.size(ty, start)?;
        }
        let mut values = Vec::new();
        let length = if self.peek().is(Punct::OpenBrace) {
            self.nested(|this| this.braces(ty, 0, &mut values))?
        } else if self.takes_string(ty) {
            self.characters(ty, 0, &mut values)?
        } else if let Type::Array(..) = ty {
            return Err(self.expected("a list in braces"));
        } else {
            let value = self.assignment()?;
            values.push((0, self.leaf(value, ty)?));
            0
        };
        match ty {
            Type::Array(element, None) => {
                let element = self.check.unit.types.inner(element).ty;
                Ok((self.check.array(element, Some(length), start)?, values))
            }
            _ => Ok((ty, values)),
        }
    }

    fn leaf(&mut self, value: Expr, ty: Type) -> Result<Expr> {
        self.check
            .coerce(value, if let Type::Atomic(scalar) = ty { Type::scalar(scalar) } else { ty })
    }

    /// Whether a string is next, as the whole of an array of characters.
    fn takes_string(&self, ty: Type) -> bool {
        let Type::Array(element, _) = ty else {
            return false;
        };
        self.peek().kind == TokenKind::String
            && !self.peek_second().is(Punct::OpenSquare)
            && matches!(
                self.check.unit.types.inner(element).ty,
                Type::Number(Scalar::Char | Scalar::UChar, 1)
            )
    }

    /// Reads a string into an array, and returns the length that holds it.
    fn characters(&mut self, array: Type, offset: u64, values: &mut Initializer) -> Result<u64> {
        let span = self.peek().span;
        let bytes = self.strings()?;
        if self.check.unit.types.size(array).is_some_and(|room| bytes.len() as u64 > room) {
            bail!(span, "this string is too long for `{}`", self.check.name(array));
        }
        let character = |&byte: &u8| Expr::constant(byte.into(), Type::scalar(Scalar::Char), span);
        values.extend((offset..).zip(bytes.iter().map(character)));
        Ok(bytes.len() as u64 + 1)
    }

    /// Calls `item` for each item of a list in braces.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(Punct::OpenBrace)?;
        while !self.eat(Punct::CloseBrace) {
            item(self)?;
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::CloseBrace);
            }
        }
        Ok(())
    }

    /// Reads a list in braces, and returns how many parts of `ty` it reaches.
    fn braces(&mut self, ty: Type, offset: u64, values: &mut Initializer) -> Result<u64> {
        if !ty.is_aggregate() {
            values.push((offset, self.braced_value(ty)?));
            return Ok(1);
        }
        let mut levels = vec![Level { ty, offset, index: 0 }];
        let mut length = 0;
        self.list(|this| {
            if length == 0 && this.takes_string(ty) {
                length = this.characters(ty, offset, values)?;
                levels.clear();
                return Ok(());
            }
            if this.peek().is(Punct::Dot) || this.peek().is(Punct::OpenSquare) {
                levels = vec![Level { ty, offset, index: 0 }];
                this.designators(&mut levels)?;
                this.expect(Punct::Assign)?;
            }
            let reach = levels.first().map_or(0, |top| top.index + 1);
            let may_replace = reach <= length || length > 0 && this.is_union(ty);
            length = length.max(reach);
            this.item(&mut levels, values, may_replace)
        })?;
        Ok(length)
    }

    /// A scalar or a vector in braces.
    fn braced_value(&mut self, ty: Type) -> Result<Expr> {
        let start = self.peek().span;
        let mut parts = Vec::new();
        self.list(|this| {
            parts.push(match this.peek().is(Punct::OpenBrace) {
                true => {
                    this.nested(|this| this.braced_value(ty.element().map_or(ty, Type::scalar)))?
                }
                false => this.assignment()?,
            });
            Ok(())
        })?;
        let span = self.since(start);
        match parts[..] {
            [] => self.leaf(Expr::constant(0, Type::INT, span), ty),
            _ if ty.is_vector() => self.check.vector(ty, parts, span),
            [value] => self.leaf(value, ty),
            _ => bail!(span, "too many initialisers for `{}`", self.check.name(ty)),
        }
    }

    fn is_union(&self, ty: Type) -> bool {
        matches!(ty, Type::Record(id) if self.check.unit.types.records[id].is_union)
    }

    /// The type and offset of a level's next part, if it has one.
    fn part(&self, level: &Level) -> Option<(Type, u64)> {
        let types = &self.check.unit.types;
        match level.ty {
            Type::Array(element, length)
                if level.index < length.map_or(limits::OBJECT_BYTES, u64::from) =>
            {
                let element = types.inner(element).ty;
                Some((element, level.offset + level.index * types.size(element)?))
            }
            Type::Record(record) => {
                let field = types.records[record].fields.get(usize::try_from(level.index).ok()?)?;
                types.size(field.of.ty).map(|_| (field.of.ty, level.offset + field.offset))
            }
            _ => None,
        }
    }

    /// Enters the next part of the innermost level.
    fn descend(&self, levels: &mut Vec<Level>, span: Span) -> Result<()> {
        let Some((ty, offset)) = levels.last().and_then(|level| self.part(level)) else {
            bail!(span, "there is nothing here to initialise");
        };
        if levels.len() == limits::NESTING {
            return Err(nested_too_deeply(span));
        }
        levels.push(Level { ty, offset, index: 0 });
        Ok(())
    }

    /// Reads `.field` and `[index]` parts, and leaves `levels` pointing at what they name.
    fn designators(&mut self, levels: &mut Vec<Level>) -> Result<()> {
        loop {
            let start = self.bump();
            if start.is(Punct::Dot) {
                let name = self.name()?;
                self.designate_field(levels, name.symbol, name.span)?;
            } else {
                let index = self.constant("an index")?;
                if self.peek().is(Punct::Ellipsis) {
                    bail!(self.peek().span, "ranges of elements are not supported");
                }
                self.expect(Punct::CloseSquare)?;
                let level = levels.last_mut().expect("a list has its own level");
                level.index = index.try_into().unwrap_or(u64::MAX);
                if !matches!(level.ty, Type::Array(..)) || self.part(level).is_none() {
                    bail!(
                        self.since(start.span),
                        "`{}` has no element {index}",
                        self.check.name(level.ty)
                    );
                }
            }
            if !self.peek().is(Punct::Dot) && !self.peek().is(Punct::OpenSquare) {
                return Ok(());
            }
            self.descend(levels, start.span)?;
        }
    }

    fn designate_field(&self, levels: &mut Vec<Level>, name: Symbol, span: Span) -> Result<()> {
        loop {
            let level = levels.last_mut().expect("a list has its own level");
            let record = match level.ty {
                Type::Record(id) => Some(&self.check.unit.types.records[id]),
                _ => None,
            };
            let Some((record, &index)) =
                record.and_then(|record| Some((record, record.index.get(&name)?)))
            else {
                bail!(
                    span,
                    "`{}` has no field `{}`",
                    self.check.name(level.ty),
                    self.check.text(name)
                );
            };
            level.index = index as u64;
            if record.fields[index].name == name {
                return Ok(());
            }
            self.descend(levels, span)?;
        }
    }

    /// Passes over the rest of a list. Other compilers only warn of this, so programs have it.
    fn excess(&mut self, span: Span) -> Result<()> {
        self.check.log.warn(span, "the initialisers from here on have nothing to initialise");
        let mut depth = 0_usize;
        loop {
            match self.peek().kind {
                TokenKind::End => return Ok(()),
                TokenKind::Punct(Punct::CloseBrace) if depth == 0 => return Ok(()),
                TokenKind::Punct(Punct::CloseBrace) => depth -= 1,
                TokenKind::Punct(Punct::OpenBrace) => depth += 1,
                _ => {}
            }
            self.bump();
        }
    }

    /// Reads one item of a list into the part that `levels` points at, and steps past that.
    /// If it `may_replace` an earlier item, what its braces or its string leave out is zeroed.
    fn item(
        &mut self,
        levels: &mut Vec<Level>,
        values: &mut Initializer,
        may_replace: bool,
    ) -> Result<()> {
        let span = self.peek().span;
        let mut value = None;
        loop {
            let Some((ty, offset)) = levels.last().and_then(|level| self.part(level)) else {
                return self.excess(span);
            };
            let has_braces = self.peek().is(Punct::OpenBrace);
            if value.is_none() && (has_braces || self.takes_string(ty)) {
                if may_replace && ty.is_aggregate() {
                    values.push((offset, Expr::constant(0, ty, span)));
                }
                match has_braces {
                    true => self.nested(|this| this.braces(ty, offset, values))?,
                    false => self.characters(ty, offset, values)?,
                };
                break;
            }
            // A string may still be meant for an array further in.
            if value.is_none() && !(ty.is_aggregate() && self.peek().kind == TokenKind::String) {
                value = Some(self.assignment()?);
            }
            if let Some(value) = value.filter(|value| {
                !ty.is_aggregate() || matches!(ty, Type::Record(_)) && value.ty == ty
            }) {
                values.push((offset, self.leaf(value, ty)?));
                break;
            }
            self.descend(levels, span)?;
        }

        while let Some(level) = levels.last_mut() {
            level.index += 1;
            if !self.is_union(level.ty) && self.part(level).is_some() {
                break;
            }
            levels.pop();
        }
        Ok(())
    }
}
