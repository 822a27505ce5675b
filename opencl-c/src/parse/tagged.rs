//! `struct`, `union` and `enum` specifiers.

use super::attribute::Attributes;
use super::{Keyword, Parser};
use crate::check::{Entity, Tag};
use crate::diagnostic::{Result, bail};
use crate::lex::{Punct, Symbol};
use crate::source::Span;
use crate::types::{Member, Record, Scalar, Type};

impl Parser<'_> {
    /// The tag after the keyword, or the empty symbol if a body follows at once.
    fn tag(&mut self, attributes: &mut Attributes) -> Result<(Symbol, Span)> {
        self.attributes(attributes)?;
        match self.peek() {
            next if next.is(Punct::OpenBrace) => Ok((Symbol::EMPTY, next.span)),
            _ => self.name().map(|name| (name.symbol, name.span)),
        }
    }

    pub(super) fn record(&mut self, is_union: bool, start: Span) -> Result<Type> {
        let mut attributes = Attributes::default();
        let (tag, span) = self.tag(&mut attributes)?;
        let is_declaration = self.peek().is(Punct::OpenBrace) || self.peek().is(Punct::Semicolon);
        let id = match self.check.scopes.tag(tag).filter(|&(_, is_here)| is_here || !is_declaration)
        {
            Some((Tag::Record(id), _))
                if self.check.unit.types.records[id].is_union == is_union =>
            {
                id
            }
            Some(_) => bail!(span, "`{}` is the tag of another kind of type", self.check.text(tag)),
            None => {
                let keyword = if is_union { "union" } else { "struct" };
                let name =
                    if tag == Symbol::EMPTY { Record::NAMELESS } else { self.check.text(tag) };
                let record = Record {
                    name: format!("{keyword} {name}"),
                    is_union,
                    align: 1,
                    ..Record::default()
                };
                let id = self.check.unit.types.records.push(record);
                self.check.scopes.bind_tag(tag, Tag::Record(id), span);
                id
            }
        };
        if !self.eat(Punct::OpenBrace) {
            return Ok(Type::Record(id));
        }

        let mut members = Vec::new();
        while !self.eat(Punct::CloseBrace) {
            self.members(&mut members)?;
        }
        self.attributes(&mut attributes)?;
        for member in &mut members {
            member.is_packed |= attributes.is_packed;
        }
        let unit = &mut *self.check.unit;
        if unit.types.records[id].size.is_some() {
            bail!(start.to(span), "`{}` is already defined", unit.types.records[id].name);
        }
        unit.types.lay_out(id, &members, attributes.align.unwrap_or(1), &unit.symbols)?;
        Ok(Type::Record(id))
    }

    /// One declaration inside a structure or union.
    fn members(&mut self, members: &mut Vec<Member>) -> Result<()> {
        if self.keyword(self.peek()) == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        let specifiers = self.plain_specifiers()?;
        loop {
            let declarator = self.object_declarator(&specifiers)?;
            let (declared, attributes) = (declarator.declared, declarator.attributes);
            if self.peek().is(Punct::Colon) {
                bail!(self.peek().span, "OpenCL C has no bit-fields");
            }
            let types = &self.check.unit.types;
            if declared.name == Symbol::EMPTY
                && !matches!(declared.of.ty, Type::Record(id) if types.records[id].is_nameless())
            {
                return Err(self.expected("a field's name"));
            }
            if declared.of.qualifiers.space.is_some() {
                bail!(declared.span, "a field has no address space of its own");
            }
            self.check.require_half(types.innermost(declared.of.ty), declared.span)?;
            members.push(Member {
                name: declared.name,
                of: declared.of,
                span: declared.span,
                is_packed: attributes.is_packed,
                align: attributes.align.unwrap_or(1),
            });
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon);
            }
        }
    }

    /// An enumeration's type: as in Clang, `uint` unless its values need another.
    pub(super) fn enumeration(&mut self) -> Result<Type> {
        let mut attributes = Attributes::default();
        let (tag, span) = self.tag(&mut attributes)?;
        match (self.check.scopes.tag(tag), self.eat(Punct::OpenBrace)) {
            (Some((Tag::Enum(ty), _)), false) => return Ok(ty),
            (_, false) => bail!(span, "`enum {}` is not defined", self.check.text(tag)),
            (Some((_, true)), true) => {
                bail!(span, "the tag `{}` is already defined", self.check.text(tag))
            }
            _ => {}
        }
        let (mut value, mut lowest, mut highest) = (0, 0, 0);
        loop {
            let name = self.name()?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(Punct::Assign) {
                value = self.constant("an enumerator's value")?;
            }
            (lowest, highest) = (value.min(lowest), value.max(highest));
            let scalar = match narrowest(Scalar::Int, lowest, highest) {
                Some(_) if i32::try_from(value).is_ok() => Scalar::Int,
                Some(scalar) => scalar,
                None => bail!(name.span, "no integer type holds this enumerator"),
            };
            let meaning = Entity::Enumerator(scalar.bits_of_integer(value), Type::scalar(scalar));
            self.check.bind(name.symbol, meaning, name.span)?;
            value += 1;
            if !self.eat(Punct::Comma) || self.peek().is(Punct::CloseBrace) {
                break;
            }
        }
        self.expect(Punct::CloseBrace)?;
        self.attributes(&mut attributes)?;
        let from = if attributes.is_packed { Scalar::Char } else { Scalar::Int };
        let ty =
            Type::scalar(narrowest(from, lowest, highest).expect("each enumerator was checked"));
        self.check.scopes.bind_tag(tag, Tag::Enum(ty), span);
        Ok(ty)
    }
}

/// The first integer type, at least as wide as `from`, that holds both values.
fn narrowest(from: Scalar, lowest: i128, highest: i128) -> Option<Scalar> {
    [Scalar::Char, Scalar::Short, Scalar::Int, Scalar::Long]
        .into_iter()
        .filter(|&signed| signed >= from)
        .map(|signed| if lowest < 0 { signed } else { signed.unsigned() })
        .find(|each| each.lowest() <= lowest && highest <= each.highest())
}
