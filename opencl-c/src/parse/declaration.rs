//! Whole declarations: of variables, typedefs and functions.

use super::attribute::Attributes;
use super::specifier::Specifiers;
use super::{Keyword, Parser};
use crate::check::{Declared, Entity, ParameterDeclaration, Prototype, Storage};
use crate::diagnostic::{Result, bail};
use crate::lex::{Punct, Symbol};
use crate::types::Type;

impl Parser<'_> {
    pub(super) fn declaration(&mut self) -> Result<()> {
        while self.eat_keyword(Keyword::Extension) {}
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        if self.keyword(self.peek()) == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        let start = self.at;
        let specifiers = self.specifiers()?;
        if self.eat(Punct::Semicolon) {
            let has_tag = |token| {
                matches!(
                    self.keyword(token),
                    Some(Keyword::Struct | Keyword::Union | Keyword::Enum)
                )
            };
            if !self.tokens[start..self.at].iter().any(has_tag) {
                self.check.log.warn(self.since(self.tokens[start].span), "this declares nothing");
            }
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers)?;
            let declared @ Declared { name, span, .. } = declarator.declared;
            match (specifiers.storage, declarator.parameters) {
                _ if name == Symbol::EMPTY && span == self.peek().span => {
                    return Err(self.expected("a name"));
                }
                _ if name == Symbol::EMPTY => bail!(span, "this declaration has no name"),
                (Some(Storage::Typedef), Some(_)) => {
                    bail!(span, "a typedef of a function is not supported")
                }
                (_, Some(parameters)) => {
                    if self.function(&specifiers, declared, parameters, declarator.attributes)? {
                        return Ok(());
                    }
                }
                _ if specifiers.is_kernel || specifiers.is_inline => {
                    bail!(span, "only a function can be `kernel` or `inline`")
                }
                (Some(Storage::Typedef), _) => {
                    self.typedef(declared, declarator.attributes.align)?
                }
                (storage, _) => self.variable(declared, storage)?,
            }
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon);
            }
        }
    }

    fn typedef(
        &mut self,
        Declared { name, mut of, span }: Declared,
        align: Option<u64>,
    ) -> Result<()> {
        of.qualifiers.align = align.map(|align| align.ilog2() as u8).or(of.qualifiers.align);
        if let Type::Record(id) = of.ty
            && self.check.unit.types.records[id].is_nameless()
        {
            self.check.unit.types.records[id].name = self.check.text(name).to_owned();
        }
        self.check.bind(name, Entity::Typedef(of), span)
    }

    fn variable(&mut self, declared: Declared, storage: Option<Storage>) -> Result<()> {
        let variable = self.check.declare_variable(declared, storage)?;
        let (ty, initializer) = match self.eat(Punct::Assign) {
            true => self.initializer(declared.of.ty).map(|(ty, values)| (ty, Some(values)))?,
            false => (declared.of.ty, None),
        };
        let statement = self.check.define_variable(variable, ty, initializer, declared.span)?;
        self.flow.statements.extend(statement);
        Ok(())
    }

    /// Declares a function and reads its body, saying whether it had one.
    fn function(
        &mut self,
        specifiers: &Specifiers,
        declared: Declared,
        parameters: Vec<ParameterDeclaration>,
        attributes: Attributes,
    ) -> Result<bool> {
        let prototype = Prototype {
            declared,
            parameters,
            storage: specifiers.storage,
            is_inline: specifiers.is_inline,
            is_kernel: specifiers.is_kernel,
            is_overloadable: attributes.is_overloadable,
            attributes: attributes.kernel,
        };
        let id = self.check.declare_function(&prototype)?;
        if !self.peek().is(Punct::OpenBrace) {
            return Ok(false);
        }
        if self.check.function.is_some() {
            bail!(declared.span, "a function cannot be defined inside another");
        }
        if self.check.unit.functions[id].is_kernel {
            self.check.add_kernel(id, &prototype)?;
        }
        let parameters: Vec<_> = prototype.parameters.iter().map(|each| each.declared).collect();
        self.function_body(id, &parameters, declared.span)?;
        Ok(true)
    }

    pub(super) fn static_assertion(&mut self) -> Result<()> {
        let start = self.bump().span;
        self.expect(Punct::Open)?;
        let holds = self.nested(|this| this.constant("an assertion"))? != 0;
        let message = if self.eat(Punct::Comma) { self.strings()? } else { Vec::new() };
        self.expect(Punct::Close)?;
        if !holds {
            bail!(self.since(start), "this assertion fails: {}", String::from_utf8_lossy(&message));
        }
        self.expect(Punct::Semicolon)
    }
}
